package worktree

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"gangway/internal/git"
	"gangway/internal/ident"
)

// setRef writes a ref that only the caller writes, so any lock on it is that of a git which was killed.
func (r Repo) setRef(ctx context.Context, g git.Plumbing, ref, commit string) error {
	r.unlockRef(ref)
	defer r.unlockRef(ref)
	return g.Run(ctx, "update-ref", "--no-deref", ref, commit)
}

func (r Repo) unlockRef(ref string) {
	_ = os.Remove(under(r.CommonDir, ref+".lock")) // If it stays, git names it.
}

// dropRef spares git the removal of a loose ref: a kill would leave packed-refs.lock, which stops the user's git too.
func (r Repo) dropRef(ctx context.Context, g git.Plumbing, ref string) error {
	r.unlockRef(ref)
	_ = os.Remove(under(r.CommonDir, ref)) // Whatever is left is git's to remove.
	if err := g.Run(ctx, "show-ref", "--verify", "--quiet", ref); git.AnsweredNo(err) {
		return nil
	}
	return g.Run(ctx, "update-ref", "--no-deref", "-d", ref)
}

// Mend clears away what a killed Create has left in the repository.
func (r Repo) Mend(ctx context.Context) error {
	g, err := r.Open(ctx)
	if err != nil {
		return err
	}
	release, err := r.takeWorktreesTurn(ctx, g)
	if err == nil {
		release()
	}
	return err
}

func (r Repo) takeWorktreesTurn(ctx context.Context, g git.Plumbing) (release func(), err error) {
	if release, err = g.TakeWorktreesTurn(ctx); err == nil {
		r.sweepHalfMade()
	}
	return release, err
}

// sweepHalfMade removes the records of tasks' worktrees that a kill has cut short. They are
// locked, so git never prunes them, and they make git gc and git fsck fail. It is for the holder of the turn.
func (r Repo) sweepHalfMade() {
	all := filepath.Join(r.CommonDir, "worktrees")
	entries, _ := os.ReadDir(all) // Then there is none.
	for _, entry := range entries {
		dir := filepath.Join(all, entry.Name())
		unwritten := func(name string) bool {
			content, err := os.ReadFile(filepath.Join(dir, name))
			// HEAD is all zeros at first.
			return errors.Is(err, fs.ErrNotExist) || err == nil && strings.Trim(string(content), "0\n") == ""
		}
		if ident.Valid("task", strings.TrimSuffix(entry.Name(), trialSuffix)) && slices.ContainsFunc([]string{"HEAD", "gitdir", "commondir"}, unwritten) {
			_ = removeAll(dir) // The next holder tries again.
		}
	}
}
