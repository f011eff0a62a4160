//go:build release

package release_test

import (
	"debug/buildinfo"
	"debug/elf"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"gangway/e2e/harness"
)

func TestChecksums(t *testing.T) {
	check := exec.Command("sha256sum", "--check", "--strict", "checksums.txt")
	check.Dir = dist("")
	verdicts := output(t, check)
	downloads, err := filepath.Glob(dist("gangway_*"))
	harness.Check(t, err)
	for _, path := range downloads {
		if info, err := os.Stat(path); err != nil || !info.IsDir() {
			expect(t, verdicts, filepath.Base(path)+": OK")
		}
	}
}

func TestContents(t *testing.T) {
	for _, target := range targets {
		t.Run(target, func(t *testing.T) {
			dir := unpack(t, target, t.TempDir())
			for _, name := range []string{"README.md", "docs/install.md", "docs/guides/everyday.md", "man/man1/gangway.1", "completions/_gangway", "completions/gangway.ps1"} {
				_, err := os.Stat(filepath.Join(dir, name))
				harness.Check(t, err)
			}
			system, processor, _ := strings.Cut(target, "_")
			binary := filepath.Join(dir, "gangway")
			switch system {
			case "windows":
				binary += ".exe"
			case "linux":
				expectStatic(t, binary)
			}
			built, err := buildinfo.ReadFile(binary)
			harness.Check(t, err)
			for _, setting := range []string{"GOOS=" + system, "GOARCH=" + processor, "CGO_ENABLED=0", "-trimpath=true"} {
				expect(t, built.String(), "\t"+setting+"\n")
			}
			notices, err := os.ReadFile(filepath.Join(dir, "THIRD_PARTY_NOTICES.txt"))
			harness.Check(t, err)
			for _, module := range built.Deps {
				expect(t, string(notices), "\n"+module.Path+" "+module.Version+"\n")
				if strings.Contains(module.Path, "md2man") {
					t.Error("the binary holds the generator of man pages")
				}
			}
		})
	}
}

func TestContentsOfDebs(t *testing.T) {
	dpkgDeb := harness.Need(t, "dpkg-deb")
	for _, processor := range []string{"amd64", "arm64"} {
		t.Run(processor, func(t *testing.T) {
			deb, root, archive := download(t, "_"+processor+".deb"), t.TempDir(), unpack(t, "linux_"+processor, t.TempDir())
			expect(t, output(t, exec.Command(dpkgDeb, "--field", deb)), "\nArchitecture: "+processor+"\n")
			output(t, exec.Command(dpkgDeb, "--extract", deb, root))
			expectSame(t, filepath.Join(root, "usr/bin/gangway"), filepath.Join(archive, "gangway"))
			expectSame(t, filepath.Join(root, "usr/share/doc/gangway/docs"), filepath.Join(archive, "docs"))
		})
	}
}

func expectStatic(t *testing.T, binary string) {
	file, err := elf.Open(binary)
	harness.Check(t, err)
	defer file.Close()
	if slices.ContainsFunc(file.Progs, func(p *elf.Prog) bool { return p.Type == elf.PT_INTERP }) {
		t.Error("the binary needs a dynamic loader")
	}
}
