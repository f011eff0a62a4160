package frame_test

import (
	"cmp"
	"go/ast"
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
	{"mcpserver"},
	{"tools"},
	{"dispatch"},
	{"tool"},
	{"health", "overview", "transfer"},
	{"chat"},
	{"task"},
	{"advisor", "run", "worker"},
	{"agent", "approval", "browser", "change", "confine", "content", "daemon", "desktop", "git", "hostconfig", "job", "lease", "patch", "pdf", "plugin", "project", "search", "shell", "secret", "telemetry", "upload", "worktree"},
	{"config", "store"},
	{"identity", "workspace"},
	{"charset", "jsontext", "policy", "screen", "tomltext"},
	{"platform"},
	{"clock", "fault", "ident", "plainjson"},
}

// soleUsers lists the packages that alone may import something.
var soleUsers = map[string][]string{
	"database/sql":                           {"store"},
	"github.com/ncruces":                     {"store"},
	"github.com/modelcontextprotocol/go-sdk": {"mcpserver", "cli", "plugin"},
	"go.opentelemetry.io":                    {"telemetry/otlp"},
	"github.com/nats-io":                     {"remote/relay"},
	"github.com/charmbracelet/x/xpty":        {"platform/proc"},
	"gangway/internal/tools":                 {"app"},
}

// starters are the ways to start a process, which only platform/proc may name.
var starters = map[string][]string{
	"os":                       {"StartProcess"},
	"os/exec":                  {"Cmd", "Command", "CommandContext"},
	"syscall":                  {"CreateProcess", "CreateProcessAsUser", "Exec", "ForkExec", "StartProcess"},
	"golang.org/x/sys/unix":    {"Exec"},
	"golang.org/x/sys/windows": {"CreateProcess", "CreateProcessAsUser", "ShellExecute"},
}

func layerOf(pkg string) int {
	top, _, _ := strings.Cut(pkg, "/")
	return slices.IndexFunc(layers, func(layer []string) bool { return slices.Contains(layer, top) })
}

// breaches lists the rules that a file of a package in internal/ breaks, on any system.
func breaches(t *testing.T, pkg string, source []byte) (found []string) {
	file, err := parser.ParseFile(token.NewFileSet(), "", source, parser.SkipObjectResolution)
	harness.Check(t, err)
	if layerOf(pkg) < 0 {
		return []string{"has no layer"}
	}
	barred := map[string][]string{}
	for _, spec := range file.Imports {
		imported := strings.Trim(spec.Path.Value, `"`)
		if !mayImport(pkg, imported) {
			found = append(found, "imports "+imported)
		}
		barred[cmp.Or(spec.Name, ast.NewIdent(path.Base(imported))).Name] = starters[imported]
	}
	for node := range ast.Preorder(file) {
		if use, ok := node.(*ast.SelectorExpr); ok && pkg != "platform/proc" {
			if from, ok := use.X.(*ast.Ident); ok && slices.Contains(barred[from.Name], use.Sel.Name) {
				found = append(found, "starts a process")
			}
		}
	}
	return found
}

func TestImportsPointDown(t *testing.T) {
	sources := os.DirFS(filepath.Join(harness.Root(), "internal"))
	harness.Check(t, fs.WalkDir(sources, ".", func(name string, _ fs.DirEntry, err error) error {
		if err != nil || !strings.HasSuffix(name, ".go") || strings.HasSuffix(name, "_test.go") {
			return err
		}
		source, err := fs.ReadFile(sources, name)
		harness.Check(t, err)
		for _, breach := range breaches(t, path.Dir(name), source) {
			t.Error(name, breach)
		}
		return nil
	}))
}

func TestEachRuleCatchesItsBreach(t *testing.T) {
	for _, c := range []struct{ pkg, code, want string }{
		{"store", `import "gangway/internal/job"`, "imports"},
		{"tools/git", `import "gangway/internal/tools/files"`, "imports"},
		{"tools/git", `import "gangway/internal/mcpserver"`, "imports"},
		{"tools/git", `import "github.com/modelcontextprotocol/go-sdk/mcp"`, "imports"},
		{"job", `import "github.com/modelcontextprotocol/go-sdk/mcp"`, "imports"},
		{"job", `import "gangway/internal/tool"`, "imports"},
		{"job", `import _ "github.com/ncruces/go-sqlite3/driver"`, "imports"},
		{"job", `import "database/sql"`, "imports"},
		{"remote/gateway", `import "github.com/nats-io/nats.go"`, "imports"},
		{"git", `import "os/exec"; var _ = exec.Command("git")`, "starts"},
		{"git", `import run "os/exec"; var _ = &run.Cmd{}`, "starts"},
		{"platform/sandbox", `import "syscall"; var _ = syscall.Exec`, "starts"},
		{"util", ``, "has no layer"},
	} {
		if found := breaches(t, c.pkg, []byte("package p; "+c.code)); len(found) != 1 || !strings.HasPrefix(found[0], c.want) {
			t.Errorf("%s with %s: %q", c.pkg, c.code, found)
		}
	}
}

func TestTheArchitectureNamesEveryPackage(t *testing.T) {
	_, table, _ := strings.Cut(readSource(t, "ARCHITECTURE.md"), "## Packages")
	for _, name := range slices.Concat(layers...) {
		if !strings.Contains(table, "`"+name+"`") && !strings.Contains(table, "`"+name+"/*`") {
			t.Errorf("ARCHITECTURE.md does not list %s", name)
		}
	}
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
