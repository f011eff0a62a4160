package atomicfile

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
)

// RemoveTree is RemoveAll that also removes folders which are closed to their
// owner, as those of Go's module cache are.
func RemoveTree(dir *os.Root, name string) error {
	// Opening folders answers no other failure, and for a name such as "." would change all of dir.
	if err := dir.RemoveAll(name); !errors.Is(err, fs.ErrPermission) {
		return err
	}
	openFolders(dir, name)
	return dir.RemoveAll(name)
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
