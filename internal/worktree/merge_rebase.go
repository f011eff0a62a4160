package worktree

import (
	"context"
	"path"
	"slices"
	"strings"

	"gangway/internal/fault"
	"gangway/internal/git"
	"gangway/internal/platform/atomicfile"
)

// The lines around a conflict that Combine has marked.
const (
	ConflictStart = "<<<<<<< branch"
	ConflictEnd   = ">>>>>>> task"
)

// Carried is work from an earlier base, with which a site starts.
type Carried struct {
	// Commit is the work on top of the site's base.
	Commit string `json:"commit"`
	// Conflicts are names.
	Conflicts []string `json:"conflicts,omitempty"`
}

// mark is the private file which says that the worktree has been given the work.
func (c *Carried) mark() string { return "carried-" + c.Commit }

// carriedRef keeps the work, as it was and as it is combined, while no worktree has it.
func (s Site) carriedRef() string { return "refs/gangway/carried/" + s.ID }

// Rebase moves the work to a commit on top of the user's HEAD, and removes the worktree.
// The site that it returns is made by Create, Baseline and TakeCarried. It may be repeated after a crash.
func (s Site) Rebase(ctx context.Context) (Site, error) {
	g, err := s.Repo.Open(ctx)
	if err != nil {
		return s, err
	}
	head, err := headOf(ctx, g, "HEAD")
	if err != nil {
		return s, err
	}
	work, err := s.keepWork(ctx, g)
	if err != nil {
		return s, err
	}
	combined, err := s.Repo.Combine(ctx, s.Private, s.Base, head.Commit, work)
	if err != nil {
		return s, err
	}
	commit, err := g.AsGangway().Line(ctx, "commit-tree", "--no-gpg-sign", "-m", "Carried work of "+s.ID, "-p", head.Commit, "-p", work, combined.Tree)
	if err == nil {
		err = s.Repo.Pin(ctx, s.carriedRef(), commit)
	}
	if err != nil {
		return s, err
	}
	// After a crash, the worktree may hold any part of the work that it was being given.
	switch removal, err := s.Remove(ctx, Disposal{Merged: work, Rescue: s.awaitsCarried()}); {
	case err != nil:
		return s, err
	case removal.Kept != "":
		return s, fault.New(fault.Conflict, "worktree_kept", "The worktree cannot be moved to the new base. %s", removal.Why).
			WithHint("Take that out of the worktree, then resume the task.")
	}
	s.Base, s.Branch, s.Carried = head.Commit, head.Branch, &Carried{commit, combined.Conflicts}
	return s, removeAll(s.private(s.Carried.mark()))
}

func (s Site) awaitsCarried() bool { return s.Carried != nil && !s.has(s.Carried.mark()) }

// WorkInTransit is the commit of the task's work while a Rebase that was cut short leaves the worktree without it, or else "".
func (s Site) WorkInTransit(ctx context.Context) (string, error) {
	if !s.awaitsCarried() && s.has(baselineFile) {
		return "", nil
	}
	g, err := s.Repo.Open(ctx)
	if err != nil {
		return "", err
	}
	return s.keepWork(ctx, g)
}

// keepWork returns a commit of the task's latest work, which a ref holds.
func (s Site) keepWork(ctx context.Context, g git.Plumbing) (string, error) {
	if s.awaitsCarried() {
		return s.Carried.Commit, nil
	}
	if !exists(s.Dir) || !s.has(baselineFile) {
		return g.Line(ctx, "rev-parse", "--verify", s.Ref())
	}
	verdict, err := s.Snapshot(ctx)
	if err != nil {
		return "", err
	}
	return verdict.Commit, s.Repo.Pin(ctx, s.Ref(), verdict.Commit)
}

// TakeCarried writes the carried work into the worktree, once. It follows
// Baseline, so that the work counts as the task's change.
func (s Site) TakeCarried(ctx context.Context, fresh bool) error {
	if s.Carried == nil || s.has(s.Carried.mark()) && !fresh {
		return nil
	}
	if err := removeAll(s.private(s.Carried.mark())); err != nil {
		return err
	}
	g, err := s.ownGit(ctx)
	if err != nil {
		return err
	}
	v, err := s.visit(ctx, baselineFile)
	if err != nil {
		return err
	}
	defer v.close()
	st, err := v.newStage(ctx)
	if err != nil {
		return err
	}
	changed := func(filter string) (files []string, err error) {
		err = g.Records(ctx, func(file string) error {
			files = append(files, file)
			return nil
		}, "diff-tree", "-r", "-z", "--name-only", "--no-renames", "--diff-filter="+filter, s.Base, s.Carried.Commit)
		return files, err
	}
	deleted, err := changed("D")
	if err != nil {
		return err
	}
	for _, file := range deleted {
		// A repeat may find it gone, or a folder in its place. The diff shows whatever stays.
		for file != "." && v.root.Remove(native(file)) == nil {
			file = path.Dir(file)
		}
	}
	written, err := changed("d")
	if err != nil {
		return err
	}
	g = g.WithIndex(st.dir + ".index")
	if err := g.Run(ctx, "read-tree", s.Carried.Commit); err != nil {
		return err
	}
	if err := g.WithFields(written).Run(ctx, "checkout-index", "--force", "-z", "--stdin"); err != nil {
		return err
	}
	return atomicfile.WriteNew(s.private(s.Carried.mark()), nil, 0o600)
}

// ForgetCarried is for a task that is merged.
func (s Site) ForgetCarried(ctx context.Context) error {
	if s.Carried == nil {
		return nil
	}
	g, err := s.Repo.Open(ctx)
	if err != nil {
		return err
	}
	return s.Repo.dropRef(ctx, g, s.carriedRef())
}

// Unresolved names the carried conflicts whose markers are still in a commit.
func (s Site) Unresolved(ctx context.Context, commit string) (names []string, err error) {
	if s.Carried == nil || len(s.Carried.Conflicts) == 0 {
		return nil, nil
	}
	g, err := s.Repo.Open(ctx)
	if err != nil {
		return nil, err
	}
	err = g.Records(ctx, func(record string) error {
		if name := s.Repo.Name(strings.TrimPrefix(record, commit+":")); slices.Contains(s.Carried.Conflicts, name) {
			names = append(names, name)
		}
		return nil
	}, "grep", "-z", "--files-with-matches", "--no-color", "--no-textconv", "--basic-regexp", "-e", "^<*"+ConflictStart, "-e", "^>*"+ConflictEnd, commit, "--")
	if git.AnsweredNo(err) {
		err = nil
	}
	return names, err
}

// Untouched names the carried conflicts that a commit has as they were carried, as may happen to those with
// no markers. That can be the right resolution, so they are named only once.
func (s Site) Untouched(ctx context.Context, commit string) ([]string, error) {
	if s.Carried == nil || len(s.Carried.Conflicts) == 0 {
		return nil, nil
	}
	named := "named-" + s.Carried.Commit
	if s.has(named) {
		return nil, nil
	}
	changed, err := s.Repo.Changed(ctx, s.Carried.Commit, commit)
	names := slices.DeleteFunc(slices.Clone(s.Carried.Conflicts), func(name string) bool { return slices.Contains(changed, name) })
	if err != nil || len(names) == 0 {
		return nil, err
	}
	return names, s.leaveMark(named)
}
