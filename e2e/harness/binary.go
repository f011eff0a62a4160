// Package harness runs the built binary for tests, in a scratch home and
// through a real MCP client.
package harness

import (
	"bytes"
	"crypto/sha256"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"sync"
	"testing"

	"github.com/gofrs/flock"
)

// Root is the top of the checkout.
func Root() string {
	dir, _ := os.Getwd()
	for ; dir != filepath.Dir(dir); dir = filepath.Dir(dir) {
		if _, err := os.Stat(filepath.Join(dir, "go.mod")); err == nil {
			break
		}
	}
	return dir
}

// BinaryVariable names a binary to test in place of a fresh build.
const BinaryVariable = "GANGWAY_TEST_BINARY"

// build uses one path for every test package, so the binary is linked once.
var build = sync.OnceValues(func() (string, error) {
	if given := os.Getenv(BinaryVariable); given != "" {
		_, err := os.Stat(given) // This makes go test's cache depend on it.
		return given, err
	}
	root := Root()
	sources, err := stampSources(root)
	if err != nil {
		return "", err
	}
	binary := filepath.Join(root, ".cache", "test", "gangway")
	if runtime.GOOS == "windows" {
		binary += ".exe"
	}
	if err := os.MkdirAll(filepath.Dir(binary), 0o755); err != nil {
		return "", err
	}
	lock := flock.New(binary + ".lock")
	if err := lock.Lock(); err != nil {
		return "", err
	}
	defer lock.Close()
	// Even with nothing to do, go build would cost every package a second.
	stamp, _ := os.ReadFile(binary + ".stamp") // With none it is built.
	if _, err := os.Stat(binary); err == nil && bytes.Equal(stamp, sources) {
		return binary, nil
	}
	// go build touches a binary that is up to date, which running servers would take for an upgrade.
	built := binary + ".built"
	cmd := exec.Command("go", "build", "-o", built, "./cmd/gangway")
	cmd.Dir, cmd.Env = root, append(os.Environ(), "CGO_ENABLED=0")
	if output, err := cmd.CombinedOutput(); err != nil {
		return "", fmt.Errorf("%w\n%s", err, output)
	}
	if err := installIfChanged(built, binary); err != nil {
		return "", err
	}
	return binary, os.WriteFile(binary+".stamp", sources, 0o644)
})

// stampSources changes with whatever the binary is made of. Looking at that also makes go test's cache depend on it.
func stampSources(root string) ([]byte, error) {
	sum := sha256.New()
	fmt.Fprintln(sum, runtime.Version(), runtime.GOARCH, os.Getenv("GOFLAGS"))
	for _, top := range []string{"go.mod", "cmd", "internal", "extension"} {
		err := filepath.Walk(filepath.Join(root, top), func(path string, info fs.FileInfo, err error) error {
			if err == nil && !info.IsDir() && !strings.HasSuffix(path, "_test.go") {
				fmt.Fprintln(sum, path, info.Size(), info.ModTime().UnixNano())
			}
			return err
		})
		if err != nil {
			return nil, err
		}
	}
	return sum.Sum(nil), nil
}

func installIfChanged(built, binary string) error {
	content, err := os.ReadFile(built)
	if installed, _ := os.ReadFile(binary); err != nil || bytes.Equal(installed, content) {
		return err
	}
	if err := os.WriteFile(binary+".new", content, 0o755); err != nil {
		return err
	}
	return os.Rename(binary+".new", binary)
}

// Binary builds gangway and returns its path.
func Binary(t testing.TB) string {
	t.Helper()
	binary, err := build()
	if err != nil {
		t.Fatalf("building gangway: %v", err)
	}
	return binary
}

// Need returns the path of a program that a test cannot do without. If it is
// missing the test is skipped, or fails under CI=true.
func Need(t testing.TB, program string) string {
	t.Helper()
	path, err := exec.LookPath(program)
	if err != nil {
		Lacking(t, program+" is not on PATH; scripts/test installs it")
	}
	return path
}

// Lacking skips a test that this machine cannot run, or fails it under CI=true.
func Lacking(t testing.TB, what string) {
	t.Helper()
	if os.Getenv("CI") == "true" {
		t.Fatal(what)
	}
	t.Skip(what)
}
