package worktree

import (
	"context"
	"errors"
	"strconv"

	"gangway/internal/git"
)

// CheckpointRef holds the checkpoint that was asked for at a revision of the site's task.
func (s Site) CheckpointRef(revision int) string {
	return "refs/gangway/checkpoints/" + s.ID + "/" + strconv.Itoa(revision)
}

// SameFiles reports whether two commits have one tree.
func (r Repo) SameFiles(ctx context.Context, a, b string) (bool, error) {
	g, err := r.Open(ctx)
	if err != nil {
		return false, err
	}
	if err = g.Run(ctx, "diff-tree", "--quiet", a, b); git.AnsweredNo(err) {
		return false, nil
	}
	return err == nil, err
}

// ComposeCheckpoint makes a snapshot of an in-place site into a commit fit for the user's branch.
func (s Site) ComposeCheckpoint(ctx context.Context, state, snapshot, message string) (string, error) {
	target, err := s.Repo.Target(ctx, state)
	if err != nil {
		return "", err
	}
	return target.Compose(ctx, snapshot+"^{tree}", s.Base, message)
}

// Pin keeps a commit at a ref that only the caller writes. It may be repeated.
func (r Repo) Pin(ctx context.Context, ref, commit string) error {
	g, err := r.Open(ctx)
	if err != nil {
		return err
	}
	return r.setRef(ctx, g, ref, commit)
}

// Advance moves an in-place site's branch to a checkpoint, and reports whether
// the branch has it. One that has gone elsewhere stays there. It may be repeated.
func (s Site) Advance(ctx context.Context, state, commit string) (bool, error) {
	target, err := s.Repo.Target(ctx, state)
	if err != nil {
		return false, err
	}
	if err = target.Adopt(ctx, s.Branch, s.Base, commit); errors.Is(err, git.ErrBranchMoved) {
		return target.Holds(ctx, s.Branch, commit)
	}
	return err == nil, err
}
