// Packaging makes the parts of a release that GoReleaser does not. scripts/release runs it.
package main

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
)

func main() {
	if err := run(os.Args[1:]); err != nil {
		fmt.Fprintln(os.Stderr, "packaging:", err)
		os.Exit(1)
	}
}

func run(args []string) error {
	if len(args) != 3 || args[0] != "before" && args[0] != "after" {
		return errors.New("usage: packaging before|after SHARE_DIR DIST_DIR; scripts/release sets the environment")
	}
	share, dist := args[1], args[2]
	r, err := releaseFrom(os.Getenv)
	if err != nil {
		return err
	}
	if args[0] == "before" {
		return errors.Join(writeManPages(share, r), writeCompletions(share), writeNotices(share, r.Targets))
	}
	if err := writeBundle(share, dist, r); err != nil {
		return err
	}
	if err := writeServerJSON(dist, r); err != nil {
		return err
	}
	return writeChecksums(dist)
}

func writeFile(path string, content []byte) error {
	if err := os.MkdirAll(filepath.Dir(path), 0o755); err != nil {
		return err
	}
	return os.WriteFile(path, content, 0o644)
}
