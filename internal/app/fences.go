package app

import (
	"context"
	"errors"

	"gangway/internal/git"
	"gangway/internal/lease"
	"gangway/internal/policy"
	"gangway/internal/store"
	"gangway/internal/workspace"
)

// fence makes the workspaces' rules heed leases, and serve tasks' worktrees.
func (a *App) fence(rules *workspace.Rules) {
	a.Leases = lease.New(a.Settings.StateDir, a.Ledger, a.Jobs, a.drain)
	rules.Busy = a.Leases.Checker
	rules.Tasks = workspace.Tasks{Work: workspace.WorkOf(a.Settings.StateDir), Find: a.findTask}
}

func (a *App) drain(ctx context.Context, dir string) error {
	if err := a.Journal.Drain(ctx, dir); err != nil {
		return err
	}
	return git.Drain(ctx, dir)
}

func (a *App) findTask(id string) (_ policy.Authority, top string, _ error) {
	row, err := a.Ledger.Task(context.Background(), id)
	if errors.Is(err, store.ErrNotFound) {
		return policy.Authority{}, "", nil
	} else if err != nil {
		return policy.Authority{}, "", err
	}
	return row.Authority, git.TopAround(row.Workspace), nil
}
