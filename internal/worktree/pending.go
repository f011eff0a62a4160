package worktree

import (
	"context"

	"gangway/internal/fault"
	"gangway/internal/git"
	"gangway/internal/workspace"
)

type survey struct{}

func unbuilt() error {
	return fault.New(fault.Unavailable, "not_built", "Worktrees are not built yet.")
}

// Create makes the worktree at Base and copies files in, unless an earlier run has. In place it requires a clean tree.
func (s Site) Create(context.Context) (Created, error) { return Created{}, unbuilt() }

// Baseline records the files as they are after set-up. Later calls do nothing.
func (s Site) Baseline(context.Context) error { return unbuilt() }

// Verify snapshots the site and judges its changes. What cannot be inspected is a Finding, not an error.
func (s Site) Verify(context.Context, Rules) (Verdict, error) { return Verdict{}, unbuilt() }

// Snapshot is Verify with no rules and no trace, for a look at work in progress.
func (s Site) Snapshot(context.Context) (Verdict, error) { return Verdict{}, unbuilt() }

// Checking calls run while the site holds exactly the verified tree and what
// set-up makes. If setUpAgain, run must first repeat the set-up command.
func (s Site) Checking(_ context.Context, _ Verdict, _ func(setUpAgain bool) error) (*Finding, error) {
	return nil, unbuilt()
}

// Diff is a page of the changes from Base to commit that the view may see.
func (s Site) Diff(_ context.Context, _ *git.Client, _ *workspace.View, _ string, _ git.Window) (git.Page, error) {
	return git.Page{}, unbuilt()
}

// Remove removes the worktree, unless work would be lost.
func (s Site) Remove(context.Context, Disposal) (Removal, error) { return Removal{}, unbuilt() }

// Forget deletes the site's snapshot ref.
func (s Site) Forget(context.Context) error { return unbuilt() }
