//go:build release

package release_test

import (
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path"
	"path/filepath"
	"strings"
	"testing"

	"github.com/santhosh-tekuri/jsonschema/v6"

	"gangway/e2e/harness"
)

// launchOf asks the bundle format's own library, as a host does, how to start an unpacked bundle.
func launchOf(t *testing.T, dir, platform string, choices map[string]string) (l launch) {
	const script = `import { getMcpConfigForManifest } from "@anthropic-ai/mcpb";
const { platform, ...options } = JSON.parse(process.argv[1]);
Object.defineProperty(process, "platform", { value: platform });
console.log(JSON.stringify(await getMcpConfigForManifest(options)));`
	var manifest json.RawMessage
	readJSON(t, filepath.Join(dir, "manifest.json"), &manifest)
	options, err := json.Marshal(harness.Args{"platform": platform, "manifest": manifest, "extensionPath": dir, "userConfig": choices, "pathSeparator": "/"})
	harness.Check(t, err)
	harness.Check(t, json.Unmarshal([]byte(output(t, exec.Command(harness.Need(t, "node"), "--input-type=module", "-e", script, string(options)))), &l))
	return l
}

func unpackBundle(t *testing.T, dir string) {
	mcpb := harness.Need(t, "./node_modules/.bin/mcpb")
	output(t, exec.Command(mcpb, "unpack", download(t, ".mcpb"), dir))
	output(t, exec.Command(mcpb, "validate", filepath.Join(dir, "manifest.json")))
}

func TestBundle(t *testing.T) {
	u := newUser(t)
	dir := filepath.Join(u.Dir, "My Extensions")
	unpackBundle(t, dir)
	start := func(choices map[string]string) *harness.Server {
		l := launchOf(t, dir, "linux", choices)
		cmd := u.command(l.Command, l.Args...)
		cmd.Dir = "/"
		return u.Connect(cmd)
	}
	s := start(map[string]string{"workspace": u.Work})
	if got := s.InitializeResult().ServerInfo.Version; got != version(t) {
		t.Errorf("the server says that it is %s, want %s", got, version(t))
	}
	s.OK("edit_file", fixSum)
	expect(t, finish(s, harness.Args{"command": "cat sum.go"}), "a + b")

	// A profile that is left empty must not widen the configured one.
	u.Configure(`profile = "review"`)
	write := harness.Args{"path": "new.txt", "content": "new"}
	start(map[string]string{"workspace": u.Work}).Fails("write_file", write, "policy_denied/profile")
	start(map[string]string{"workspace": u.Work, "profile": "edit"}).OK("write_file", write)
}

// Only one of the binaries can run here, so each is held against its archive's, and then replaced by a script that names it.
func TestBundleChoosesEachSystemsBinary(t *testing.T) {
	dir, choices := t.TempDir(), map[string]string{"workspace": "/a b"}
	const args = "stdio --workspace=/a b --profile="
	unpackBundle(t, dir)
	for _, c := range []struct{ target, platform, uname string }{
		{"linux_amd64", "linux", "Linux x86_64"},
		{"linux_arm64", "linux", "Linux aarch64"},
		{"darwin_amd64", "darwin", "Darwin x86_64"},
		{"darwin_arm64", "darwin", "Darwin arm64"},
	} {
		t.Run(c.target, func(t *testing.T) {
			binary, bin := filepath.Join(dir, "server", c.target, "gangway"), t.TempDir()
			expectSame(t, binary, filepath.Join(unpack(t, c.target, t.TempDir()), "gangway"))
			harness.Check(t, os.WriteFile(binary, []byte("#!/bin/sh\necho "+c.target+` "$@"`), 0o644))
			// Some hosts unpack it so.
			harness.Check(t, os.Chmod(binary, 0o644))
			harness.Check(t, os.WriteFile(filepath.Join(bin, "uname"), []byte("#!/bin/sh\necho "+c.uname), 0o755))
			l := launchOf(t, dir, c.platform, choices)
			cmd := exec.Command(l.Command, l.Args...)
			cmd.Env = []string{"PATH=" + bin + ":/usr/bin:/bin"}
			expect(t, output(t, cmd), c.target+" "+args+"\n")
		})
	}
	t.Run("windows_amd64", func(t *testing.T) {
		l := launchOf(t, dir, "win32", choices)
		expectSame(t, l.Command, filepath.Join(unpack(t, "windows_amd64", t.TempDir()), "gangway.exe"))
		if got := strings.Join(l.Args, " "); got != args {
			t.Errorf("the arguments are %q, want %q", got, args)
		}
	})
}

// registry is the MCP registry's own server, a Go module that holds the schemas that it enforces.
const registry = "github.com/modelcontextprotocol/registry@v1.8.1"

func TestServerJSON(t *testing.T) {
	fetch := exec.Command("go", "mod", "download", "-json", registry)
	fetch.Dir = t.TempDir()
	var module struct{ Dir string }
	harness.Check(t, json.Unmarshal([]byte(output(t, fetch)), &module))
	var entry struct {
		Schema   string `json:"$schema"`
		Version  string
		Packages []struct{ Identifier, FileSHA256 string }
	}
	var whole any
	readJSON(t, dist("server.json"), &entry)
	readJSON(t, dist("server.json"), &whole)

	compiler := jsonschema.NewCompiler()
	compiler.AssertFormat()
	schema, err := compiler.Compile(filepath.Join(module.Dir, "internal/validators/schemas", path.Base(path.Dir(entry.Schema))+".json"))
	harness.Check(t, err)
	harness.Check(t, schema.Validate(whole))

	bundle := download(t, ".mcpb")
	content, err := os.ReadFile(bundle)
	harness.Check(t, err)
	if p := entry.Packages[0]; entry.Version != version(t) || p.FileSHA256 != fmt.Sprintf("%x", sha256.Sum256(content)) ||
		!strings.HasSuffix(p.Identifier, "/v"+version(t)+"/"+filepath.Base(bundle)) {
		t.Errorf("%+v does not describe %s", entry, bundle)
	}
}
