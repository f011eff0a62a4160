package confine

import (
	"errors"
	"os"
	"path/filepath"
	"syscall"

	"gangway/internal/workspace"
)

// realPaths resolves the many paths of one layout, and looks only once at the folders that they share.
type realPaths map[string]realPath

type realPath struct {
	path string
	// named says that there is an entry of that name, and there that it leads to something.
	named, there bool
}

// of is [workspace.RealPath].
func (known realPaths) of(path string) string { return known.look(filepath.Clean(path)).path }

// exists is true of a link to nothing too.
func (known realPaths) exists(path string) bool { return known.look(filepath.Clean(path)).named }

func (known realPaths) look(path string) realPath {
	if filepath.Dir(path) == path {
		return realPath{path, true, true}
	}
	found, seen := known[path]
	if seen {
		return found
	}
	parent := known.look(filepath.Dir(path))
	if found.path = filepath.Join(parent.path, filepath.Base(path)); parent.there {
		_, err := os.Readlink(found.path)
		found.named = err == nil || errors.Is(err, syscall.EINVAL)
		if found.there = found.named; err == nil {
			found.path, found.there = followed(found.path)
		}
	}
	known[path] = found
	return found
}

func followed(link string) (target string, there bool) {
	if target, err := filepath.EvalSymlinks(link); err == nil {
		return target, true
	}
	return workspace.RealPath(link), false
}

// existing is [filepath.EvalSymlinks].
func (known realPaths) existing(path string) (string, error) {
	if filepath.Clean(path) != path {
		return filepath.EvalSymlinks(path)
	}
	if found := known.look(path); found.there {
		return found.path, nil
	}
	return "", os.ErrNotExist
}
