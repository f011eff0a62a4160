package worktree

import (
	"context"

	"gangway/internal/git"
)

// Combined is a task's change on top of another commit.
type Combined struct {
	// Commit is in Gangway's name and on no branch. It is the tip itself if the change adds nothing.
	Commit string
	Tree   string
	// Conflicts are names. The text files among them have conflict markers in Commit.
	Conflicts []string
}

// Combine applies what changed from base to change onto tip, as a three-way
// merge in the object store alone. A conflict is no error. private is a folder
// out of every worker's reach.
func (r Repo) Combine(ctx context.Context, private, base, tip, change string) (Combined, error) {
	g, err := r.Open(ctx)
	if err != nil {
		return Combined{}, err
	}
	merged, err := g.Combine(ctx, private, base, tip, change)
	if err != nil {
		return Combined{}, err
	}
	combined := Combined{Commit: tip, Tree: merged.Tree, Conflicts: r.names(merged.Conflicts)}
	if tree, err := g.Line(ctx, "rev-parse", tip+"^{tree}"); err != nil || tree == merged.Tree {
		return combined, err
	}
	combined.Commit, err = g.AsGangway().Line(ctx, "commit-tree", "--no-gpg-sign", "-m", "Add the changes of a task", "-p", tip, merged.Tree)
	return combined, err
}

// Changed names the files that differ between two commits.
func (r Repo) Changed(ctx context.Context, from, to string) (names []string, err error) {
	g, err := r.Open(ctx)
	if err != nil {
		return nil, err
	}
	err = g.Records(ctx, func(file string) error {
		names = append(names, r.Name(file))
		return nil
	}, "diff-tree", "-r", "-z", "--name-only", "--no-renames", from, to)
	return names, err
}

// Target is the user's working tree as a merge changes it, under the rules that
// hold for every worker. state is the state directory.
func (r Repo) Target(ctx context.Context, state string) (*git.Repo, error) {
	g, err := r.Open(ctx)
	if err != nil {
		return nil, err
	}
	rules, err := r.guard()
	if err != nil {
		return nil, err
	}
	return g.ForLanding(rules.view, state), nil
}

const trialSuffix = "-merge"

// Trial is a second worktree beside the site's, for checks on a combined result. It needs a Base.
func (s Site) Trial() Site {
	return Site{Repo: s.Repo, ID: s.ID + trialSuffix, Dir: s.Dir + trialSuffix, Private: s.Private + trialSuffix, CopyIn: s.CopyIn, Caches: s.Caches}
}

// Discard removes a Trial, in which nobody has work.
func (s Site) Discard(ctx context.Context) error {
	if !exists(s.Private) {
		return nil
	}
	g, err := s.Repo.Open(ctx)
	if err != nil {
		return err
	}
	if err := s.discard(ctx, g); err != nil {
		return err
	}
	return removeAll(s.Private)
}
