package frame_test

import (
	"encoding/binary"
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"testing"
	"unicode/utf16"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"gangway/e2e/harness"
)

func TestABrokenConfigurationNamesItsLine(t *testing.T) {
	for text, want := range map[string]string{
		"\nprofile =\u00a0'edit'":                        "config.toml:2: unexpected character U+00A0",
		"profile = “edit”":                               "config.toml:1: unexpected character U+201C",
		"\nprofle = 'edit'":                              `config.toml:2: unknown key "profle"; the nearest valid key is "profile"`,
		"[workspaces.a]\npath = '.'\n\nreadonly = true":  `config.toml:4: unknown key "workspaces.a.readonly"; the nearest valid key is "read_only"`,
		"[workspaces.a]\npath = '.'\nRead_Only = true":   `config.toml:3: unknown key`,
		"workspaces.a = { path = '.', denny = [] }":      `nearest valid key is "deny"`,
		"[workspaces.a]\npath = '.'\nread_only = 'yes'":  `config.toml:3:`,
		"[workspaces.a]\npath = '.'\ndeny = ['[broken']": `config.toml:3: workspaces.a.deny`,
		"[workspaces.a]\npath = \"C:\\src\"":             `single quotes`,
		"[workspaces.a]\nread_only = true":               `path is missing`,
		"profile = 'root'":                               `config.toml:1: profile: unknown profile`,
		"[commands.test]\nargv = []":                     `argv must name a program`,
		"[undo]\nmax_changes = 0":                        `config.toml:2: undo.max_changes`,
		"# " + strings.Repeat("x", 1<<20):                `larger than 1 MiB`,
		strings.Repeat("k = 1\n", 10_001):                `over 10,000 keys`,
	} {
		m := harness.NewMachine(t)
		m.Configure(text)
		if output := m.Gangway("stdio"); output.Exit != 1 || output.Stdout != "" || !strings.Contains(output.Stderr, want) || !strings.Contains(output.Stderr, "invalid_config") {
			t.Errorf("%.60q: want %s, got %+v", text, want, output)
		}
	}
}

func TestAConfigurationSavedOnWindowsWorks(t *testing.T) {
	const text = "[workspaces.app]\r\npath = 'café'\r\n"
	wide, err := binary.Append([]byte("\xff\xfe"), binary.LittleEndian, utf16.Encode([]rune(text)))
	harness.Check(t, err)
	for _, saved := range []string{text, "\ufeff" + text, string(wide)} {
		m := harness.NewMachine(t)
		m.Write("../café/file", "found")
		m.Configure(saved)
		if got := m.Start().OK("read_file", args{"workspace": "app", "path": "file"}).Text; got != "found" {
			t.Errorf("%q: read %q", saved, got)
		}
	}
}

func TestFlagBeatsEnvironmentBeatsFileBeatsDefault(t *testing.T) {
	m := harness.NewMachine(t)
	for _, source := range []string{"work", "file", "environment", "flag"} {
		m.Write("../"+source+"/source", source)
	}
	expect := func(want string, flags ...string) {
		t.Helper()
		if got := m.Start(flags...).OK("read_file", args{"path": "source"}).Text; got != want {
			t.Errorf("the workspace came from %s, want %s", got, want)
		}
	}
	expect("work")
	m.Configure("profile = 'review'\n[workspaces.z]\npath = 'file'\n[workspaces.a]\npath = 'work'")
	expect("file")
	m.Env = append(m.Env, "GANGWAY_WORKSPACE="+m.Path("../environment"))
	expect("environment")
	expect("flag", "--workspace", "../flag")

	canWrite := func(flags ...string) bool {
		return slices.ContainsFunc(listTools(m.Start(flags...)), func(tool *mcp.Tool) bool { return tool.Name == "write_file" })
	}
	if canWrite() || !canWrite("--profile", "edit") {
		t.Error("the profile does not follow the file, then the flag")
	}
}

func TestAFlagDoesNotLiftAFoldersRules(t *testing.T) {
	m := harness.NewMachine(t)
	m.Write("vendor/private/file", "x")
	m.Configure(fmt.Sprintf("[workspaces.vendor]\npath = %q\nread_only = true\ndeny = ['private']", m.Path("vendor")))
	s := m.Start("--workspace", "outer=.", "--workspace", "inner=vendor/private")
	s.Fails("write_file", args{"path": "vendor/new", "content": ""}, "policy_denied/workspace_read_only")
	s.Fails("read_file", args{"path": "vendor/private/file"}, "policy_denied/denied_path")
	s.Fails("read_file", args{"workspace": "inner", "path": "file"}, "policy_denied/denied_path")
}

func TestAFlagForASubfolderKeepsTheRulesAroundIt(t *testing.T) {
	m := harness.NewMachine(t)
	m.Write("vendor/sub/file", "x")
	m.Write("site/docs/file", "x")
	m.Configure("[workspaces.vendor]\npath = 'work/vendor'\nread_only = true\n[workspaces.site]\npath = 'work/site'\nwritable = ['docs/*.md']")
	s := m.Start("--workspace", "vendor/sub", "--workspace", "site/docs")
	s.Fails("write_file", args{"workspace": "sub", "path": "new", "content": ""}, "policy_denied/workspace_read_only")
	s.Fails("write_file", args{"workspace": "docs", "path": "new", "content": ""}, "policy_denied/not_writable")
	s.OK("write_file", args{"workspace": "docs", "path": "new.md", "content": ""})
}

func TestAPatternThatCouldHideNothingIsRefused(t *testing.T) {
	m := harness.NewMachine(t)
	for _, pattern := range []string{m.Path("private"), "~/private", "../work/private", `private\**`, `a\b`, "a//b", "a/./b", "."} {
		for _, table := range []string{"", "[secrets]", "[protected]"} {
			m.Configure(fmt.Sprintf("[workspaces.a]\npath = 'work'\n%s\ndeny = ['%s']", table, pattern))
			if output := m.Gangway("tools"); output.Exit != 1 || !strings.Contains(output.Stderr, "config.toml:4:") {
				t.Errorf("%s %s: exit %d, %s", table, pattern, output.Exit, output.Stderr)
			}
		}
	}
	m.Configure(`secrets.deny = ['~$*', './a/', '/b', 'app/\[id\]']`)
	m.Start().Fails("read_file", args{"path": "app/[id]/page"}, "policy_denied/denied_path")
}

func TestABrokenLinkIsNotTakenForNoConfiguration(t *testing.T) {
	for _, depth := range []string{".", ".."} {
		m := harness.NewMachine(t)
		m.Env = append(m.Env, "APPDATA="+m.Home)
		folder := map[string]string{"darwin": "Library/Application Support", "linux": ".config"}[runtime.GOOS]
		link := filepath.Join(m.Home, folder, "gangway", "config.toml", depth)
		harness.Check(t, os.MkdirAll(filepath.Dir(link), 0o755))
		harness.Check(t, os.Symlink("gone", link))
		if output := m.Gangway("tools"); output.Exit != 1 || !strings.Contains(output.Stderr, "invalid_config") {
			t.Errorf("%s: exit %d, %s", link, output.Exit, output.Stderr)
		}
	}
}

func TestTheDefaultWorkspace(t *testing.T) {
	m := harness.NewMachine(t)
	m.Write("sub/file", "")
	m.Git("init")
	listFrom := func(dir string) harness.Output {
		cmd := m.Command(harness.Binary(t), "call", "list_files")
		cmd.Dir = dir
		return m.Finish(cmd)
	}
	if output := listFrom(m.Path("sub")); !strings.HasPrefix(output.Stdout, "sub/\n") {
		t.Errorf("not the top of the repository: %+v", output)
	}
	for _, dir := range []string{m.Home, "/"} {
		if output := listFrom(dir); output.Exit != 1 || !strings.Contains(output.Stderr, "--workspace") {
			t.Errorf("%s: %+v", dir, output)
		}
	}
}

func TestAMissingWorkspaceIsReportedAndTheOthersServed(t *testing.T) {
	m := harness.NewMachine(t)
	m.Write("file", "x")
	s := m.Start("--workspace", "gone=../gone", "--workspace", ".")
	s.OK("read_file", args{"workspace": "work", "path": "file"})
	s.Fails("write_file", args{"path": "file", "content": ""}, "unavailable/workspace_missing")
	s.Fails("list_files", args{"workspace": "typo"}, "not_found/workspace_not_found")
	m.Write("../gone/file", "mounted")
	s.OK("read_file", args{"path": "file"})
}

func TestCallFromATerminal(t *testing.T) {
	m := harness.NewMachine(t)
	m.Write("file", "text\n")
	if output := m.Gangway("call", "read_file", `{"path":"file"}`); output.Exit != 0 || !strings.HasPrefix(output.Stdout, "text\n{") {
		t.Errorf("%+v", output)
	}
	for _, arguments := range []string{`{"path":"absent"}`, `{path}`, `[]`} {
		if output := m.Gangway("call", "read_file", arguments); output.Exit != 1 || !strings.Contains(output.Stdout, `"hint"`) {
			t.Errorf("%s: %+v", arguments, output)
		}
	}
	if output := m.Gangway("--version"); !strings.HasPrefix(output.Stdout, "gangway ") {
		t.Errorf("%+v", output)
	}
}
