package app

import (
	"context"
	"errors"
	"os"
	"sync"

	"gangway/internal/confine"
	"gangway/internal/git"
	"gangway/internal/policy"
	"gangway/internal/store"
	"gangway/internal/worker"
	"gangway/internal/workspace"
)

// wireWorkspaces opens the workspaces under all the rules that the engines add to the settings', and confines jobs to them.
func (a *App) wireWorkspaces() (err error) {
	if a.Workers, err = worker.Load(a.Settings, a.Git.SearchPath); err != nil {
		return err
	}
	a.Settings.Rules = a.Workers.Guard(a.Settings.Rules)
	rules := a.Settings.Rules
	rules.Registered = a.Resources.Files
	rules.Busy = a.Leases.Checker
	rules.Tasks = workspace.Tasks{Work: workspace.WorkOf(a.Settings.StateDir), Find: a.findTask}
	// Hosts start this binary unasked, and so does every job.
	binary := sync.OnceValue(func() string {
		path, _ := os.Executable()
		return policy.Fold(workspace.RealPath(path))
	})
	rules.RunsUnasked = func() func(string) bool {
		byGit := a.Git.Unasked()
		return func(abs string) bool { return policy.Fold(abs) == binary() || byGit(abs) }
	}
	if a.Workspaces, err = workspace.NewSet(a.Settings.Workspaces, rules); err != nil {
		return err
	}
	a.Confiner = confine.New(a.Settings, a.Workspaces, a.Git)
	a.Jobs.Confiner = a.Confiner
	return nil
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
