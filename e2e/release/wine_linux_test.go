//go:build release

package release_test

import (
	"cmp"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"gangway/e2e/harness"
)

// underWine prepares a shell command whose /tmp is the machine's folder. It has no network, and its processes end with it.
func underWine(m *harness.Machine, script string, args ...string) *exec.Cmd {
	return exec.Command(harness.Need(m.T, "bwrap"), append([]string{
		"--ro-bind", cmp.Or(os.Getenv("WINE_ROOT"), "/"), "/", "--dev", "/dev", "--proc", "/proc", "--tmpfs", "/run",
		"--bind", m.Dir, "/tmp", "--chdir", "/tmp/work", "--unshare-net", "--unshare-pid", "--unshare-ipc", "--die-with-parent", "--clearenv",
		"--setenv", "PATH", "/usr/bin:/bin", "--setenv", "HOME", "/tmp/home", "--setenv", "LANG", "C.UTF-8",
		"--setenv", "WINEDEBUG", "-all", "--setenv", "WINEDLLOVERRIDES", "mscoree,mshtml,winemenubuilder.exe=",
		"sh", "-c", script, "sh",
	}, args...)...)
}

func newWineMachine(t *testing.T) *harness.Machine {
	m := harness.NewMachine(t)
	if found := m.Finish(underWine(m, "wine --version")); found.Exit != 0 || !strings.HasPrefix(found.Stdout, "wine-1") {
		harness.Lacking(t, "this needs Wine 10 or later, on this system or in WINE_ROOT: docs/releasing.md")
	}
	output(t, underWine(m, "wine wineboot --init && wineserver --wait"))
	return m
}

func TestWineFiles(t *testing.T) {
	m := newWineMachine(t)
	binary := "/tmp/" + filepath.Base(unpack(t, "windows_amd64", m.Dir)) + "/gangway.exe"
	expect(t, output(t, underWine(m, `wine "$@"`, binary, "--version")), "gangway "+version(t)+"\n")

	// With a broken configuration, doctor reads the null device, which Windows spells in two ways.
	m.Write("../broken.toml", "misspelt = true")
	expect(t, m.Finish(underWine(m, `wine "$@"`, binary, "doctor", "--config", `Z:\tmp\broken.toml`)).Stdout, "takes writes")

	const before = "package sum\r\n\r\n// Größe\r\nfunc Sum(a, b int) int { return a - b }\r\n"
	m.Write("sum.go", before)
	s := m.Connect(underWine(m, `wine "$@"`, binary, "stdio"))
	expect(t, s.OK("read_file", harness.Args{"path": "sum.go"}).Text, "Größe")
	change := s.OK("edit_file", fixSum).Field("change_id")
	m.Expect("sum.go", strings.Replace(before, "a - b", "a + b", 1))
	expect(t, s.OK("search_text", harness.Args{"query": "a + b"}).Text, "sum.go:4:")
	expect(t, s.OK("search_text", harness.Args{"query": `func \w+\(`, "regex": true}).Text, "sum.go:4:")
	s.OK("undo_change", harness.Args{"change_id": change})
	m.Expect("sum.go", before)
}
