//go:build unix && !linux

package search

import "os"

func (h dirHandle) list() ([]dirent, error) {
	own, err := h.openDir(".")
	if err != nil {
		return nil, err
	}
	return listAndClose(os.NewFile(uintptr(own.fd), "."))
}
