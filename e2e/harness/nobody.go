package harness

import (
	"os"
	"path/filepath"
	"slices"
	"testing"
)

// AsNobody starts a command line that drops root, and opens the private folders
// on the way to the checkout and the toolchains.
func AsNobody(t testing.TB) []string {
	home, err := os.UserHomeDir()
	Check(t, err)
	argv := []string{Need(t, "bwrap"), "--dev-bind", "/", "/"}
	needed := append(filepath.SplitList(os.Getenv("PATH")), filepath.Dir(Binary(t)), os.TempDir(), filepath.Join(home, ".rustup"))
	var reopened []string
	for _, path := range needed {
		for ; path != filepath.Dir(path); path = filepath.Dir(path) {
			if above, err := os.Stat(filepath.Dir(path)); err == nil && above.Mode()&0o001 == 0 {
				reopened = append(reopened, path)
			}
		}
	}
	covered := map[string]bool{}
	for _, path := range slices.Compact(slices.Sorted(slices.Values(reopened))) {
		if closed := filepath.Dir(path); !covered[closed] {
			argv, covered[closed] = append(argv, "--tmpfs", closed), true
		}
		argv = append(argv, "--bind-try", path, path)
	}
	return append(argv, "--cap-add", "ALL", Need(t, "setpriv"), "--reuid=65534", "--regid=65534", "--clear-groups", "--inh-caps=-all", "--ambient-caps=-all")
}
