//go:build release

package release_test

import (
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"runtime"
	"testing"

	"gangway/e2e/harness"
)

func TestArchive(t *testing.T) {
	u := newUser(t)
	binary := filepath.Join(unpack(t, "linux_"+runtime.GOARCH, u.Dir), "gangway")
	expect(t, u.run(binary, "--version"), "gangway "+version(t)+"\n")
	u.firstDay(binary)
}

func TestDeb(t *testing.T) {
	const binary = "/usr/bin/gangway"
	if os.Geteuid() != 0 {
		harness.Lacking(t, "installing the .deb takes root")
	}
	dpkg := harness.Need(t, "dpkg")
	if _, err := os.Lstat(binary); err == nil {
		t.Fatalf("%s is there already, and this test would remove it", binary)
	}
	deb := download(t, "_"+runtime.GOARCH+".deb")
	t.Cleanup(func() {
		output(t, exec.Command(dpkg, "--purge", "gangway"))
		if _, err := os.Lstat(binary); err == nil {
			t.Errorf("%s is left behind", binary)
		}
	})
	// Container images tell dpkg to leave manuals out.
	output(t, exec.Command(dpkg, "--path-include=/usr/share/*", "--install", deb))

	u := newUser(t)
	expect(t, u.run(binary, "--version"), "gangway "+version(t)+"\n")
	expect(t, u.run(harness.Need(t, "man"), "gangway-setup"), "[ALIAS=]DIR")
	expect(t, u.run("cat", "/usr/share/doc/gangway/copyright"), "PDFium")
	expect(t, u.run("bash", "-c", "source /usr/share/bash-completion/completions/gangway && complete -p gangway"), "__start_gangway")
	u.firstDay(binary)
}

func TestClone(t *testing.T) {
	readme, err := os.ReadFile(filepath.Join(harness.Root(), "README.md"))
	harness.Check(t, err)
	line := regexp.MustCompile(`CGO_ENABLED=0 go install [^&\n]+`).Find(readme)
	if line == nil {
		t.Fatal("the README has no go install command")
	}
	u, clone := newUser(t), t.TempDir()
	output(t, exec.Command("git", "clone", "--quiet", "file://"+harness.Root(), clone))
	// It is built with the tester's own Go caches, which spares downloading and compiling every module.
	install := exec.Command("sh", "-c", string(line))
	install.Dir, install.Env = clone, append(os.Environ(), "GOBIN="+filepath.Join(u.Dir, "bin"))
	output(t, install)
	harness.Check(t, os.Rename(clone, clone+".gone"))
	u.firstDay(filepath.Join(u.Dir, "bin", "gangway"))
}
