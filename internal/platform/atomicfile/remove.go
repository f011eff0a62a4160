package atomicfile

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
)

// RemoveTree is RemoveAll that also removes folders which are closed to their
// owner, as those of Go's module cache are. It refuses dir itself.
func RemoveTree(dir *os.Root, name string) error {
	if filepath.Clean(name) == "." {
		return &fs.PathError{Op: "remove", Path: name, Err: fs.ErrInvalid}
	}
	if err := dir.RemoveAll(name); !errors.Is(err, fs.ErrPermission) {
		return err
	}
	openFolders(dir, name)
	return dir.RemoveAll(name)
}

// RemovePath is RemoveTree for an absolute path that is no root, and may be gone already.
func RemovePath(path string) error {
	if path = filepath.Clean(path); !filepath.IsAbs(path) || filepath.Dir(path) == path {
		return &fs.PathError{Op: "remove", Path: path, Err: fs.ErrInvalid}
	}
	parent, err := os.OpenRoot(filepath.Dir(path))
	if err == nil {
		defer parent.Close()
		err = RemoveTree(parent, filepath.Base(path))
	}
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	return err
}

// openFolders ignores its failures: the second removal reports what is still in the way.
func openFolders(dir *os.Root, name string) {
	if info, err := dir.Lstat(name); err != nil || !info.IsDir() {
		return
	}
	_ = dir.Chmod(name, 0o700)
	folder, err := dir.Open(name)
	if err != nil {
		return
	}
	entries, _ := folder.Readdirnames(-1)
	_ = folder.Close()
	for _, entry := range entries {
		openFolders(dir, filepath.Join(name, entry))
	}
}
