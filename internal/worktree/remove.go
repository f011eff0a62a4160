package worktree

import (
	"cmp"
	"context"
	"slices"

	"gangway/internal/fault"
	"gangway/internal/git"
)

// Remove removes the worktree, unless work would be lost: then the Removal has
// its path and the reason. Doubt keeps it too. Refs stay; see Forget.
func (s Site) Remove(ctx context.Context, disposal Disposal) (removal Removal, err error) {
	if s.InPlace {
		return removal, removeAll(s.private(baselineFile), s.private(draftFile), s.private(scratchDir))
	}
	g, err := s.Repo.Open(ctx)
	switch {
	case err != nil && !exists(s.Dir):
		return removal, nil
	case err != nil:
	case s.has(baselineFile) || !s.has(draftFile):
		removal, err = s.secure(ctx, g, disposal)
	}
	if err != nil {
		removal.Why = "Its work could not be shown to be safe. " + fault.From(err).Message
	}
	if removal.Why != "" {
		removal.Kept = s.Dir
		return removal, ctx.Err()
	}
	if err := s.discard(ctx, g); err != nil {
		return Removal{Kept: s.Dir, Why: "It could not be removed whole. " + fault.From(err).Message, Rescued: removal.Rescued}, ctx.Err()
	}
	return removal, nil
}

// secure makes sure that the worktree holds nothing that is nowhere else, or says why not.
func (s Site) secure(ctx context.Context, g git.Plumbing, disposal Disposal) (Removal, error) {
	head, err := s.head(ctx, g)
	if err != nil {
		return Removal{}, err
	}
	tip := cmp.Or(head.Commit, s.Base)
	switch {
	case tip != s.Base && tip != disposal.Merged && !disposal.Rescue:
		return Removal{Why: "It holds a commit that was not merged."}, nil
	case !exists(s.Dir) && tip == s.Base:
		return Removal{}, nil
	case !exists(s.Dir):
		return s.rescue(ctx, g, tip)
	}
	v, err := s.visit(ctx, baselineFile)
	if err != nil {
		return Removal{}, err
	}
	defer v.close()
	tree, why, err := v.remains(ctx, disposal)
	if err != nil || why != "" {
		return Removal{Why: why}, err
	}
	safe, err := v.treeOf(ctx, cmp.Or(disposal.Merged, s.Base))
	switch {
	case err != nil:
		return Removal{}, err
	case tree == safe && (tip == s.Base || tip == disposal.Merged):
		return Removal{}, nil
	case !disposal.Rescue:
		return Removal{Why: "It holds changes that were not merged."}, nil
	}
	commit, err := v.commit(ctx, tree, "Rescued work of", tip)
	if err != nil {
		return Removal{}, err
	}
	return s.rescue(ctx, g, commit)
}

// remains is a tree of all the work in the worktree, or else why there can be none.
// After a merge, ignored files go as they do with git worktree remove.
func (v *visit) remains(ctx context.Context, disposal Disposal) (tree, why string, err error) {
	if err := v.putBack(ctx); err != nil {
		return "", "", err
	}
	guard, err := v.Repo.guard()
	if err != nil {
		return "", "", err
	}
	s, err := v.survey(ctx, guard)
	if err != nil {
		return "", "", err
	}
	files := s.held
	if disposal.Merged == "" {
		files = append(files, slices.DeleteFunc(s.ignored, func(file string) bool { return !s.now.holds(file) })...)
	}
	stuck := slices.Concat(s.leftOut, slices.DeleteFunc(slices.Clone(files), func(file string) bool { return v.base.Tracked[file] || !guard.hidden(file) }))
	// A mere pointer to a repository is nobody's work.
	stuck = slices.DeleteFunc(stuck, func(file string) bool { return file == ".git" && !s.now[file].isFolder() })
	switch {
	case len(stuck) > 0:
		return "", "It holds what a commit cannot or must not: " + v.some(stuck) + ".", nil
	case len(files) == 0:
		tree, err = v.treeOf(ctx, v.Base)
		return tree, "", err
	}
	snap, err := v.takeSnapshot(ctx, s.now, files)
	return snap.tree, "", err
}

// rescue names the ref after its commit, so that no rescue replaces another.
func (s Site) rescue(ctx context.Context, g git.Plumbing, commit string) (Removal, error) {
	ref := "refs/gangway/rescued/" + s.ID + "-" + commit[:12]
	if err := s.Repo.setRef(ctx, g, ref, commit); err != nil {
		return Removal{}, err
	}
	return Removal{Rescued: ref}, nil
}

// discard removes the worktree whatever it holds. After a crash, the draft lets the next call finish.
func (s Site) discard(ctx context.Context, g git.Plumbing) error {
	if s.has(baselineFile) {
		if err := (baseline{}).save(s.private(draftFile), false); err != nil {
			return err
		}
	}
	gitDir := s.gitDir()
	if err := removeAll(s.private(baselineFile), s.Dir, s.asideDir(), s.private(scratchDir)); err != nil {
		return err
	}
	if gitDir != "" || s.has(draftFile) {
		release, err := s.Repo.takeWorktreesTurn(ctx, g)
		if err != nil {
			return err
		}
		defer release()
		if gitDir != "" {
			if err := removeAll(gitDir); err != nil {
				return err
			}
		}
	}
	return removeAll(s.private(draftFile))
}

// Forget deletes Ref. It is for a task that is merged or holds no work.
func (s Site) Forget(ctx context.Context) error {
	g, err := s.Repo.Open(ctx)
	if err != nil {
		return err
	}
	return s.Repo.dropRef(ctx, g, s.Ref())
}
