package atomicfile

import (
	"bytes"
	"crypto/rand"
	"encoding/json"
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
)

// ErrHardLinked says that replacing a file would part it from its other names.
var ErrHardLinked = errors.New("the file has other hard links")

// SpareName is a fresh name for content on its way into or out of a folder.
func SpareName() string { return ".gangway-" + strings.ToLower(rand.Text()[:12]) + ".tmp" }

// Create writes and syncs a file that must not exist yet.
func Create(dir *os.Root, name string, content io.Reader, metadata Metadata) error {
	file, err := dir.OpenFile(name, os.O_WRONLY|os.O_CREATE|os.O_EXCL, metadata.creationMode(0o600))
	if err != nil {
		return err
	}
	_, err = io.Copy(file, content)
	if err == nil {
		err = metadata.Apply(file)
	}
	if err == nil {
		err = file.Sync()
	}
	return errors.Join(err, file.Close())
}

// WriteNew makes the file at path appear whole, or fails with fs.ErrExist.
// The umask applies to mode.
func WriteNew(path string, content []byte, mode fs.FileMode) error {
	return stageBeside(path, content, Fresh(mode), func(dir *os.Root, spare, name string) error {
		return Rename(dir, spare, dir, name, nil)
	})
}

// Replace gives the file at path new content, if it still holds old. A
// symbolic link stays, and its target changes.
func Replace(path string, old, content []byte) error {
	path, err := filepath.EvalSymlinks(path)
	if err != nil {
		return err
	}
	metadata, err := replaceableMetadata(path)
	if err != nil {
		return err
	}
	return stageBeside(path, content, metadata, func(dir *os.Root, spare, name string) error {
		return Swap(dir, spare, name, func(entry string) bool {
			current, err := dir.ReadFile(entry)
			return err == nil && bytes.Equal(current, old)
		})
	})
}

func replaceableMetadata(path string) (Metadata, error) {
	file, err := os.Open(path)
	if err != nil {
		return Metadata{}, err
	}
	defer file.Close()
	if err := CheckReplaceable(file); err != nil {
		return Metadata{}, err
	}
	return ReadMetadata(file)
}

func stageBeside(path string, content []byte, metadata Metadata, install func(dir *os.Root, spare, name string) error) error {
	dir, err := os.OpenRoot(filepath.Dir(path))
	if err != nil {
		return err
	}
	defer dir.Close()
	spare := SpareName()
	defer func() { _ = dir.Remove(spare) }() // It is gone already after a rename.
	if err := Create(dir, spare, bytes.NewReader(content), metadata); err != nil {
		return err
	}
	if err := install(dir, spare, filepath.Base(path)); err != nil {
		return err
	}
	return SyncDir(dir)
}

// WriteUnsynced makes a private file of Gangway's own appear whole or not at
// all, over whatever was there. It outlasts a crash, but not a loss of power.
func WriteUnsynced(path string, write func(*os.File) error) error {
	file, err := os.CreateTemp(filepath.Dir(path), ".new")
	if err != nil {
		return err
	}
	if err = errors.Join(write(file), file.Close()); err == nil {
		err = os.Rename(file.Name(), path)
	}
	if err != nil {
		return errors.Join(err, os.Remove(file.Name()))
	}
	return nil
}

// WritePrivate is [WriteUnsynced] for a file that must outlast a loss of power too.
func WritePrivate(path string, content []byte) error {
	return stageBeside(path, content, Fresh(0o600), func(dir *os.Root, spare, name string) error {
		return dir.Rename(spare, name)
	})
}

// WriteJSON is [WritePrivate] for a value.
func WriteJSON(path string, value any) error {
	encoded, err := json.Marshal(value)
	if err != nil {
		return err
	}
	return WritePrivate(path, append(encoded, '\n'))
}
