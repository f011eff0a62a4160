package frame_test

import (
	"go/parser"
	"go/token"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"gangway/e2e/harness"
)

// layers lists the folders of internal/ from the top down. A package imports
// its own layer and those below.
var layers = [][]string{
	{"cli"},
	{"dashboard"},
	{"app"},
	{"remote"},
	{"mcpserver", "tools"},
	{"dispatch"},
	{"tool"},
	{"health", "overview"},
	{"chat"},
	{"task"},
	{"advisor", "run", "worker"},
	{"agent", "approval", "browser", "change", "confine", "content", "daemon", "desktop", "git", "hostconfig", "job", "lease", "patch", "pdf", "plugin", "project", "search", "shell", "secret", "telemetry", "upload", "worktree"},
	{"config", "store"},
	{"identity", "workspace"},
	{"charset", "policy", "screen", "tomltext"},
	{"platform"},
	{"clock", "fault", "ident"},
}

// soleUsers lists the packages that alone may import something.
var soleUsers = map[string][]string{
	"database/sql":                           {"store"},
	"github.com/ncruces/go-sqlite3":          {"store"},
	"github.com/modelcontextprotocol/go-sdk": {"mcpserver", "cli", "plugin"},
	"go.opentelemetry.io":                    {"telemetry/otlp"},
	"github.com/nats-io":                     {"remote/relay"},
	"gangway/internal/tools":                 {"app"},
}

func layerOf(pkg string) int {
	top, _, _ := strings.Cut(pkg, "/")
	return slices.IndexFunc(layers, func(layer []string) bool { return slices.Contains(layer, top) })
}

func TestImportsPointDown(t *testing.T) {
	sources := os.DirFS(filepath.Join(harness.Root(), "internal"))
	harness.Check(t, fs.WalkDir(sources, ".", func(name string, _ fs.DirEntry, err error) error {
		if err != nil || !strings.HasSuffix(name, ".go") || strings.HasSuffix(name, "_test.go") {
			return err
		}
		source, err := fs.ReadFile(sources, name)
		harness.Check(t, err)
		file, err := parser.ParseFile(token.NewFileSet(), name, source, parser.ImportsOnly)
		harness.Check(t, err)
		pkg := path.Dir(name)
		if layerOf(pkg) < 0 {
			t.Errorf("%s has no layer", pkg)
		}
		if pkg != "platform/proc" && (strings.Contains(string(source), "exec.Command") || strings.Contains(string(source), "StartProcess(")) {
			t.Errorf("%s starts a process", name)
		}
		for _, spec := range file.Imports {
			if imported := strings.Trim(spec.Path.Value, `"`); !mayImport(pkg, imported) {
				t.Errorf("%s imports %s", name, imported)
			}
		}
		return nil
	}))
}

func mayImport(pkg, imported string) bool {
	for prefix, users := range soleUsers {
		if strings.HasPrefix(imported+"/", prefix+"/") && !slices.Contains(users, pkg) {
			return false
		}
	}
	own, isOwn := strings.CutPrefix(imported, "gangway/internal/")
	return !isOwn || layerOf(own) >= layerOf(pkg)
}
