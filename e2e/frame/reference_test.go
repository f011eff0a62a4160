package frame_test

import (
	"flag"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"gangway/e2e/harness"
)

//go:generate go test -count=1 -run TestTheReferenceIsCurrent . -update

var update = flag.Bool("update", false, "rewrite docs/tools.md")

// readSource reads a file of the checkout.
func readSource(t *testing.T, name string) string {
	content, err := os.ReadFile(filepath.Join(harness.Root(), name))
	harness.Check(t, err)
	return strings.ReplaceAll(string(content), "\r\n", "\n")
}

func TestTheReferenceIsCurrent(t *testing.T) {
	const page = "docs/tools.md"
	current := harness.NewMachine(t).Gangway("tools", "--markdown", "--profile", "full")
	if *update && current.Exit == 0 {
		harness.Check(t, os.WriteFile(filepath.Join(harness.Root(), page), []byte(current.Stdout), 0o644))
	}
	if current.Stdout != readSource(t, page) {
		t.Fatal("run: go generate ./...\n" + current.Stderr)
	}
}
