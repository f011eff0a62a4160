package worktree

import (
	"context"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path"
	"path/filepath"

	"github.com/bmatcuk/doublestar/v4"

	"gangway/internal/fault"
	"gangway/internal/policy"
)

// copyIn brings in the user's untracked files that the configuration names,
// secrets included. It replaces nothing, and leaves out what is denied.
func (v *visit) copyIn(ctx context.Context) (warnings []string, err error) {
	if len(v.CopyIn) == 0 {
		return nil, nil
	}
	guard, err := v.Repo.guardFor(policy.Full)
	if err != nil {
		return nil, err
	}
	root, err := os.OpenRoot(v.Repo.Top)
	if err != nil {
		return nil, fault.FromOS(err, ".")
	}
	defer root.Close()
	inWorkspace, err := fs.Sub(root.FS(), v.Repo.Prefix)
	if err != nil {
		return nil, fault.FromOS(err, ".")
	}
	wanted := map[string]bool{}
	for _, pattern := range v.CopyIn {
		pattern = path.Clean(filepath.ToSlash(pattern))
		names := []string{pattern}
		if _, err := fs.Lstat(inWorkspace, pattern); err != nil {
			names, _ = doublestar.Glob(inWorkspace, pattern, doublestar.WithNoFollow()) // A bad pattern matches nothing.
		}
		found := false
		for _, name := range names {
			if file := path.Join(v.Repo.Prefix, name); !guard.hidden(file) {
				wanted[file], found = true, true
			}
		}
		if !found {
			warnings = append(warnings, fmt.Sprintf("Nothing was copied in for %q: there is no such file, or it is denied.", pattern))
		}
	}
	return warnings, v.copyWanted(ctx, reader{root, v.name, v.sha256}, guard, wanted)
}

// copyWanted scans from the top of the repository, so that it passes through no link.
func (v *visit) copyWanted(ctx context.Context, from reader, guard guard, wanted map[string]bool) error {
	onTheWay := foldersOf(wanted)
	s := scanner{root: from.root, name: v.name, skip: func(file string, folder bool) bool {
		if isGitName(path.Base(file)) || !folder && v.base.Tracked[file] || guard.hidden(file) {
			return true
		}
		for dir := file; dir != "."; dir = path.Dir(dir) {
			if wanted[dir] {
				return false
			}
		}
		return !wanted["."] && (!folder || !onTheWay[file])
	}}
	found, err := s.scan(ctx, 0)
	if err != nil {
		return err
	}
	for file, e := range found {
		if _, err := v.root.Lstat(native(file)); err == nil {
			continue
		}
		switch {
		case e.isFolder():
			err = v.root.MkdirAll(native(file), 0o777)
		case e.hasContent():
			_, err = from.copyTo(ctx, v.root, file, e, io.Discard)
		}
		if err != nil {
			return fault.FromOS(err, v.name(file))
		}
	}
	return nil
}
