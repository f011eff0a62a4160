package worktree

import (
	"context"
	"os"
	"path/filepath"
	"strings"

	"gangway/internal/git"
	"gangway/internal/workspace"
)

// submodulesOf lists the checked-out submodules that the git tools would serve.
// One that fails is left out, and Create then warns of its empty folder.
func submodulesOf(ctx context.Context, client *git.Client, view *workspace.View, outer git.Frozen) (found []git.Frozen) {
	if info, err := os.Lstat(filepath.Join(outer.Top, ".gitmodules")); err != nil || !info.Mode().IsRegular() {
		return nil
	}
	g, err := outer.Open(ctx)
	if err != nil {
		return nil
	}
	seen := map[string]bool{}
	_ = g.Records(ctx, func(record string) error {
		_, file, _ := strings.Cut(record, "\n")
		dir := under(outer.Top, file)
		if at, err := view.Resolve(dir); err == nil && at.Abs == dir && filepath.IsLocal(file) && dir != outer.Top && !seen[dir] {
			seen[dir] = true
			if inner, err := client.Open(ctx, view, at); err == nil && inner.Top() == dir {
				found = append(append(found, inner.Freeze()), submodulesOf(ctx, client, view, inner.Freeze())...)
			}
		}
		return nil
	}, "config", "--file", ".gitmodules", "--no-includes", "-z", "--get-regexp", `^submodule\..*\.path$`)
	return found
}
