//go:build hosts && linux

package docs

import (
	"errors"
	"fmt"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/pelletier/go-toml/v2"
	"mvdan.cc/sh/v3/syntax"

	"gangway/e2e/harness"
)

const (
	brokenSum = "package sum\n\n// Sum adds.\nfunc Sum(a, b int) int { return a - b }\n"
	sumTest   = "package sum\n\nimport \"testing\"\n\nfunc TestSum(t *testing.T) {\n\tif Sum(2, 1) != 3 {\n\t\tt.Fail()\n\t}\n}\n"
	// fixer stands in for a coding agent.
	fixer = `#!/bin/sh
[ "${1-}" != --version ] || exit 0
cat >/dev/null
sed -i 's/a - b/a + b/' sum.go
echo '{"protocol":"engineering-worker/1","outcome":"completed","summary":"Sum adds.","changed_files":["sum.go"],"validation":[],"known_limitations":[],"exit_code":0}'
`
)

// reader is someone who types a page's commands into one shell, and adds its TOML to their configuration.
type reader struct {
	*harness.Machine
	settings map[string]any
}

func newReader(t *testing.T) reader {
	m := harness.NewMachine(t)
	m.Work = filepath.Join(m.Home, "src", "app")
	m.Env = append(m.Env, "PATH="+filepath.Dir(harness.Binary(t))+":"+os.Getenv("PATH"))
	for name, content := range map[string]string{
		"go.mod": "module example.com/sum\n\ngo 1.26\n", "sum.go": brokenSum, "sum_test.go": sumTest,
		"customers/list.csv": "name\n", "../../notes/old.md": "Old\n", "../../.config/go/telemetry/mode": "off",
	} {
		m.Write(name, content)
	}
	m.Git("init")
	m.Git("add", ".")
	m.Git("commit", "-m", "Start")
	workers := filepath.Join(m.Home, "gangway-workers", "generic")
	harness.Check(t, errors.Join(
		os.CopyFS(workers, os.DirFS(filepath.Join(harness.Root(), "examples", "workers", "generic"))),
		os.WriteFile(filepath.Join(workers, "worker.sh"), []byte(fixer), 0o755),
	))
	// The agents that are installed here must not be started.
	m.Write("../../gangway-workers/generic/profiles.yaml", m.Read("../../gangway-workers/generic/profiles.yaml")+"builtins: false\n")
	// With a cache of its own, each page would compile the standard library.
	printed, err := exec.Command("go", "env", "GOCACHE", "GOFLAGS").Output()
	harness.Check(t, err)
	cache, flags, _ := strings.Cut(strings.TrimSuffix(string(printed), "\n"), "\n")
	m.CancelJobsAtEnd()
	return reader{m, map[string]any{
		"worker_profiles": filepath.Join(workers, "profiles.yaml"),
		"sandbox":         map[string]any{"write": []string{cache}, "env": []string{"GOCACHE=" + cache, "GOFLAGS=" + flags, "CGO_ENABLED=0"}},
	}}
}

// configuring adds TOML to the settings, and returns the command that saves them.
func (r reader) configuring(text string) string {
	var added map[string]any
	harness.Check(r.T, toml.Unmarshal([]byte(text), &added))
	for key, value := range added {
		table, isTable := value.(map[string]any)
		if before, ok := r.settings[key].(map[string]any); ok && isTable {
			maps.Copy(before, table)
		} else {
			r.settings[key] = value
		}
	}
	whole, err := toml.Marshal(r.settings)
	harness.Check(r.T, err)
	return fmt.Sprintf("mkdir -p ~/.config/gangway; cat >~/.config/gangway/config.toml <<'END'\n%sEND\n", whole)
}

// follow stops at the first command that fails, and returns all that was printed.
func (r reader) follow(blocks []block) string {
	script := "set -xo pipefail\n" + r.configuring("")
	for _, b := range blocks {
		switch b.language {
		case "toml":
			script += r.configuring(b.text)
		case "sh":
			file, err := syntax.NewParser().Parse(strings.NewReader(b.text), "")
			harness.Check(r.T, err)
			// set -e would pass over a command after ! or before &&.
			for _, command := range file.Stmts {
				script += b.text[command.Pos().Offset():command.End().Offset()] + " || exit 1\n"
			}
		}
	}
	ended := r.Finish(r.Command(harness.Need(r.T, "bash"), "-c", script))
	if ended.Exit != 0 {
		r.T.Fatalf("%s\n%s", ended.Stdout, ended.Stderr)
	}
	return ended.Stdout
}

func TestGuidesWorkAsTyped(t *testing.T) {
	fixed := []string{`"exit_code":0`, `ok  \texample.com/sum`}
	for _, c := range []struct {
		page, heading string
		prints        []string
		commitsFix    bool
	}{
		{"README.md", "Fix a bug", fixed, true},
		{"README.md", "Delegate", []string{"+func Sum(a, b int) int { return a + b }"}, true},
		{"docs/guides/everyday.md", "", append([]string{"started\n", "cancelled"}, fixed...), true},
		{"docs/guides/delegate.md", "", []string{"+func Sum(a, b int) int { return a + b }", "passed"}, true},
		{"docs/guides/limits.md", "", []string{"is denied by the workspace", "workspace_read_only"}, false},
		{"docs/guides/trouble.md", "", []string{"ledger"}, false},
	} {
		t.Run(c.page+" "+c.heading, func(t *testing.T) {
			t.Parallel()
			r := newReader(t)
			printed := r.follow(slices.DeleteFunc(readPage(t, c.page).blocks, func(b block) bool { return c.heading != "" && b.heading != c.heading }))
			for _, want := range c.prints {
				if !strings.Contains(printed, want) {
					t.Errorf("%q was not printed:\n%s", want, printed)
				}
			}
			if fixed := strings.Contains(r.Git("show", "HEAD:sum.go"), "a + b"); fixed != c.commitsFix {
				t.Errorf("the fix is committed: %v", fixed)
			}
			r.Expect("sum_test.go", sumTest)
		})
	}
}

func TestConfigurationsShownLoad(t *testing.T) {
	t.Parallel()
	for _, p := range manual(t) {
		m := harness.NewMachine(t)
		for _, b := range slices.Backward(p.blocks) {
			if b.language != "toml" {
				continue
			}
			// Another file is named in its first line, and comes after the configuration that uses it.
			first, _, _ := strings.Cut(b.text, "\n")
			if name, named := strings.CutPrefix(first, "# "); named && strings.HasSuffix(name, ".toml") && name != "config.toml" {
				m.Write("../"+name, b.text)
				continue
			}
			m.Configure(b.text)
			if ended := m.Gangway("status"); ended.Exit != 0 {
				t.Errorf("%s, under %q: %s", p.name, b.heading, ended.Stderr)
			}
		}
	}
}
