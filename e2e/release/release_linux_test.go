//go:build release

package release_test

import (
	"encoding/json"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"gangway/e2e/harness"
)

var targets = []string{"linux_amd64", "linux_arm64", "darwin_amd64", "darwin_arm64", "windows_amd64", "windows_arm64"}

func dist(name string) string { return filepath.Join(harness.Root(), "dist", name) }

func readJSON(t *testing.T, path string, target any) {
	t.Helper()
	encoded, err := os.ReadFile(path)
	harness.Check(t, err)
	harness.Check(t, json.Unmarshal(encoded, target))
}

func version(t *testing.T) string {
	t.Helper()
	var built struct{ Version string }
	readJSON(t, dist("metadata.json"), &built)
	return built.Version
}

// download is the path of the file whose name goes on, after the version, with ending.
func download(t *testing.T, ending string) string {
	t.Helper()
	path := dist("gangway_" + version(t) + ending)
	if _, err := os.Stat(path); err != nil {
		t.Fatalf("%v; scripts/release builds it", err)
	}
	return path
}

// unpack returns the folder that a target's archive holds.
func unpack(t *testing.T, target, into string) string {
	t.Helper()
	if strings.HasPrefix(target, "windows") {
		output(t, exec.Command(harness.Need(t, "unzip"), "-q", download(t, "_"+target+".zip"), "-d", into))
	} else {
		output(t, exec.Command("tar", "-xzf", download(t, "_"+target+".tar.gz"), "-C", into))
	}
	return filepath.Join(into, "gangway_"+version(t)+"_"+target)
}

// expectSame compares two files, or two folders with all that they hold.
func expectSame(t *testing.T, a, b string) {
	t.Helper()
	output(t, exec.Command("diff", "--recursive", "--brief", a, b))
}

// output is what a program that must succeed wrote to stdout.
func output(t *testing.T, cmd *exec.Cmd) string {
	t.Helper()
	var stderr strings.Builder
	cmd.Stderr = &stderr
	stdout, err := cmd.Output()
	if err != nil {
		t.Fatalf("%s: %v\n%s%s", cmd, err, stdout, &stderr)
	}
	return string(stdout)
}

func expect(t *testing.T, text, part string) {
	t.Helper()
	if !strings.Contains(text, part) {
		t.Fatalf("want %q in:\n%.2000s", part, text)
	}
}
