package main

import (
	"crypto/sha256"
	"fmt"
	"os"
	"path/filepath"
	"strings"
)

func sumOf(path string) (string, error) {
	content, err := os.ReadFile(path)
	return fmt.Sprintf("%x", sha256.Sum256(content)), err
}

// writeServerJSON writes the MCP registry's entry, which pins the bundle by its checksum.
func writeServerJSON(dist string, r release) (err error) {
	if r.BundleSum, err = sumOf(filepath.Join(dist, r.Bundle())); err != nil {
		return err
	}
	entry, err := r.render("server.json.tmpl")
	if err != nil {
		return err
	}
	if r.Home == "" {
		fmt.Println("server.json has placeholders, because neither GANGWAY_REPOSITORY nor the remote origin is on GitHub.")
	}
	return writeFile(filepath.Join(dist, "server.json"), entry)
}

// writeChecksums lists every download as sha256sum does.
func writeChecksums(dist string) error {
	entries, err := os.ReadDir(dist)
	if err != nil {
		return err
	}
	var list []byte
	for _, entry := range entries {
		if !entry.Type().IsRegular() || !strings.HasPrefix(entry.Name(), "gangway_") {
			continue
		}
		sum, err := sumOf(filepath.Join(dist, entry.Name()))
		if err != nil {
			return err
		}
		list = fmt.Appendf(list, "%s  %s\n", sum, entry.Name())
	}
	return writeFile(filepath.Join(dist, "checksums.txt"), list)
}
