package tool

import (
	"context"
	"errors"

	"gangway/internal/policy"
	"gangway/internal/workspace"
)

// Call is what a handler knows about the request that it serves.
type Call struct {
	// ID is the call's row in the ledger.
	ID string
	// Caller's profile is already narrowed to the machine's.
	Caller     policy.Caller
	Workspaces *workspace.Set
	// MayDefer says that the caller can follow a [Task] to its result.
	MayDefer bool
	Person   Person

	workspace string
}

// View is the file system as the caller sees it from the named workspace.
func (c *Call) View(alias string) (*workspace.View, error) {
	view, err := c.Workspaces.View(c.Caller, alias)
	if err != nil {
		return nil, err
	}
	if c.workspace == "" {
		c.workspace = view.Workspace().Dir
	}
	// A task's worktree stays open, for a call that spans two workspaces.
	c.Workspaces = view.Set()
	return view, nil
}

// Workspace is the folder of the first workspace that the call looked at, if any.
func (c *Call) Workspace() string { return c.workspace }

// Covers reports whether the caller may touch work stored with this authority.
func (c *Call) Covers(stored policy.Authority) bool {
	return c.Workspaces.Covers(c.Caller, stored)
}

// InWorkspace is embedded in the input of every tool that takes a path.
type InWorkspace struct {
	Workspace string `json:"workspace" doc:"Alias; default the first"`
}

// ErrWithdrawn is the cause of a context whose caller cancelled the request
// on purpose. Any other end of the context may be just a lost link.
var ErrWithdrawn = errors.Join(errors.New("the caller withdrew the request"), context.Canceled)

// Withdrawn reports whether ctx ended with [ErrWithdrawn].
func Withdrawn(ctx context.Context) bool { return errors.Is(context.Cause(ctx), ErrWithdrawn) }
