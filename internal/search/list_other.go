//go:build !linux

package search

import "os"

func listAndClose(dir *os.File) ([]dirent, error) {
	defer dir.Close()
	found, err := dir.ReadDir(-1)
	entries := make([]dirent, len(found))
	for i, entry := range found {
		entries[i] = dirent{name: entry.Name(), kind: entry.Type()}
	}
	return entries, err
}
