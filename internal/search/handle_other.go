//go:build !unix

package search

import (
	"io/fs"
	"os"
)

// dirHandle is an open folder. os.Root follows a link that stays inside it, so
// each open is checked against a look at the entry itself.
type dirHandle struct{ root *os.Root }

func adopt(root *os.Root) (dirHandle, error) { return dirHandle{root}, nil }

func (h dirHandle) openDir(name string) (dirHandle, error) {
	root, err := h.root.OpenRoot(name)
	if err != nil {
		return dirHandle{}, err
	}
	if opened, err := root.Stat("."); err != nil || !h.holds(name, opened) {
		_ = root.Close()
		return dirHandle{}, errReplaced
	}
	return dirHandle{root}, nil
}

func (h dirHandle) openFile(name string) (openedFile, error) {
	file, err := h.root.Open(name)
	if err != nil {
		return nil, err
	}
	if opened, err := file.Stat(); err != nil || !opened.Mode().IsRegular() || !h.holds(name, opened) {
		_ = file.Close()
		return nil, errReplaced
	}
	return file, nil
}

func (h dirHandle) holds(name string, opened fs.FileInfo) bool {
	entry, err := h.root.Lstat(name)
	return err == nil && os.SameFile(entry, opened)
}

func (h dirHandle) list() ([]dirent, error) {
	dir, err := h.root.Open(".")
	if err != nil {
		return nil, err
	}
	return listAndClose(dir)
}

func (h dirHandle) close() { _ = h.root.Close() }

func (h dirHandle) stat(name string) (Details, error) {
	info, err := h.root.Lstat(name)
	if err != nil {
		return Details{}, err
	}
	return Details{Size: info.Size(), Modified: info.ModTime()}, nil
}
