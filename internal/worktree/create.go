package worktree

import (
	"context"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"gangway/internal/fault"
	"gangway/internal/git"
	"gangway/internal/workspace"
)

// Create makes the worktree at Base and copies files in, unless an earlier run
// has. In place it requires a clean tree, or the one that an earlier run left.
func (s Site) Create(ctx context.Context) (Created, error) {
	if err := removeAll(s.private(scratchDir)); err != nil {
		return Created{}, err
	}
	g, err := s.Repo.Open(ctx)
	if err != nil {
		return Created{}, err
	}
	switch {
	case s.InPlace:
		return s.createInPlace(ctx, g)
	case exists(s.Dir) && s.has(baselineFile):
		return Created{}, s.reopen(ctx)
	case !s.has(draftFile) && holdsFiles(s.Dir):
		return Created{}, fault.New(fault.Conflict, "worktree_exists", "The task's folder holds files of which Gangway has no record.").
			WithHint("Create the task again. Ask the owner to look at the old folder.")
	}
	if err := s.discard(ctx, g); err != nil {
		return Created{}, err
	}
	warnings, err := s.build(ctx, g)
	return Created{Fresh: true, Warnings: warnings}, err
}

func holdsFiles(dir string) bool {
	entries, _ := os.ReadDir(dir) // What cannot be listed fails when git writes there.
	return len(entries) > 0
}

func (s Site) reopen(ctx context.Context) error {
	v, err := s.visit(ctx, baselineFile)
	if err != nil {
		return err
	}
	defer v.close()
	return v.putBack(ctx)
}

func (s Site) createInPlace(ctx context.Context, g git.Plumbing) (Created, error) {
	if head, err := s.head(ctx, g); err != nil {
		return Created{}, err
	} else if want := (Head{s.Base, s.Branch}); head != want {
		return Created{}, fault.New(fault.Conflict, "head_moved", "HEAD is %s, and the task starts from %s.", head, want).
			WithHint("Resume the task, so that it starts from where HEAD is.")
	}
	err := s.Repo.RequireClean(ctx)
	if err == nil && s.has(rejectedFile) || err != nil && fault.From(err).Details.Reason == "dirty_worktree" {
		if earlier, _ := loadBaseline(s.private(baselineFile)); earlier.Base == s.Base {
			return Created{}, nil
		}
	}
	if err != nil {
		return Created{}, err
	}
	draft, _, err := listBase(ctx, g, s.Base)
	if err == nil {
		err = draft.save(s.private(draftFile), false)
	}
	if err == nil {
		err = removeAll(s.private(baselineFile), s.private(rejectedFile))
	}
	return Created{Fresh: true}, err
}

func (s Site) build(ctx context.Context, g git.Plumbing) (warnings []string, err error) {
	draft, objects, err := listBase(ctx, g, s.Base)
	if err != nil {
		return nil, err
	}
	if err := (baseline{}).save(s.private(draftFile), false); err != nil {
		return nil, err
	}
	own, err := s.register(ctx, g)
	if err != nil {
		return nil, err
	}
	if err := checkOut(ctx, own, s.Base); err != nil {
		return nil, err
	}
	v, err := s.visitWith(g, draft)
	if err != nil {
		return nil, err
	}
	defer v.close()
	// Nothing but git has been here yet, so its objects say what the files hold.
	if v.base.Files, err = v.scan(ctx); err != nil {
		return nil, err
	}
	for file, e := range v.base.Files {
		if e.hasContent() && draft.Tracked[file] {
			v.base.Files[file] = entry{Stamp: e.Stamp, Digest: objects[file], CheckedOut: true}
		}
	}
	if err := v.base.Files.settle(ctx); err != nil {
		return nil, err
	}
	if own.FillLFSPointers(ctx) {
		warnings = append(warnings, "Some Git LFS files may hold only pointers, as their content is not on this machine.")
	}
	warnings = append(warnings, v.fillSubmodules(ctx, s.Repo.Top, draft.Gitlinks)...)
	skipped, err := v.copyIn(ctx)
	if err != nil {
		return nil, err
	}
	return append(warnings, skipped...), v.base.save(s.private(draftFile), false)
}

// register has git add an empty worktree, and returns a git for it. That is for
// use before any worker has been there.
func (s Site) register(ctx context.Context, g git.Plumbing) (git.Plumbing, error) {
	if err := os.MkdirAll(filepath.Dir(s.Dir), 0o700); err != nil {
		return g, fault.FromOS(err, "the worktree")
	}
	release, err := s.Repo.takeWorktreesTurn(ctx, g)
	if err != nil {
		return g, err
	}
	defer release()
	// The lock stops a git that cannot see the folder, as in a sandbox, from pruning it.
	if err := g.Run(ctx, "worktree", "add", "--quiet", "--detach", "--no-checkout", "--lock", s.Dir, s.Base); err != nil {
		s.Repo.sweepHalfMade()
		return g, err
	}
	return s.ownGit(ctx)
}

func (s Site) ownGit(ctx context.Context) (git.Plumbing, error) {
	// Conditional includes can give a worktree other settings, so it gets a fence of its own.
	return s.Repo.At(git.Folders{Top: s.Dir, GitDir: s.gitDir(), CommonDir: s.Repo.CommonDir}).Open(ctx)
}

func checkOut(ctx context.Context, g git.Plumbing, commit string) error {
	return g.Run(ctx, "read-tree", "--reset", "-u", "--no-recurse-submodules", commit)
}

// gitDir is the worktree's folder in the shared repository, or "". The worktree's own .git has no say.
func (s Site) gitDir() string {
	all := filepath.Join(s.Repo.CommonDir, "worktrees")
	entries, _ := os.ReadDir(all) // Then there is none.
	want := workspace.RealPath(s.Dir)
	for _, entry := range entries {
		dir := filepath.Join(all, entry.Name())
		if top, found := git.WorktreeOf(dir); found && top == want {
			return dir
		}
	}
	return ""
}

// fillSubmodules checks out, as plain files, the submodules whose commits the user has.
func (v *visit) fillSubmodules(ctx context.Context, outerTop string, gitlinks map[string]string) (warnings []string) {
	for _, inner := range slices.Sorted(maps.Keys(gitlinks)) {
		top := under(outerTop, inner)
		file, _ := workspace.Within(v.Repo.Top, top)
		if dir := under(v.Dir, file); !exists(dir) || workspace.RealPath(dir) != under(workspace.RealPath(v.Dir), file) {
			continue // A sparse checkout leaves it out.
		}
		nested, err := v.fillSubmodule(ctx, top, file, gitlinks[inner])
		if err != nil {
			why := "the workspace has not checked out its commit"
			if strings.HasPrefix(v.name(file), "../") {
				why = "it is outside the workspace"
			}
			warnings = append(warnings, fmt.Sprintf("The submodule %q is empty, as %s.", v.name(file), why))
		}
		warnings = append(warnings, v.fillSubmodules(ctx, top, nested)...)
	}
	return warnings
}

func (v *visit) fillSubmodule(ctx context.Context, top, file, commit string) (gitlinks map[string]string, err error) {
	i := slices.IndexFunc(v.Repo.Submodules, func(sub git.Frozen) bool { return sub.Top == top })
	if i < 0 {
		return nil, os.ErrNotExist
	}
	g, err := v.Repo.Submodules[i].Open(ctx)
	if err != nil {
		return nil, err
	}
	listed, _, err := listBase(ctx, g, commit)
	if err != nil {
		return nil, err
	}
	index := v.private("submodule.index")
	defer func() { _ = os.Remove(index) }() // It is only in the way of the next one.
	return listed.Gitlinks, checkOut(ctx, g.In(under(v.Dir, file)).WithIndex(index), commit)
}
