// Package change is the one way that tools alter files: under a lock, all or
// nothing even across a crash, and with what it takes to undo them.
//
// A change is recorded first. Then new content is written to spare files
// beside its targets, and renamed into place. What it displaces stays under
// the spare names until the change is marked as applied, so rolling back needs
// only renames, which work on a full disk too.
package change

import (
	"context"
	"log/slog"
	"path/filepath"
	"time"

	"gangway/internal/platform/atomicfile"
	"gangway/internal/store"
	"gangway/internal/telemetry"
	"gangway/internal/workspace"
)

// Limits bound the journal. The oldest changes are forgotten first.
type Limits struct {
	Changes                 int
	ChangeBytes, TotalBytes int64
	Age                     time.Duration
}

// Journal makes and undoes changes.
type Journal struct {
	Recorder *telemetry.Recorder

	dir    string
	ledger *store.Ledger
	limits Limits
	log    *slog.Logger
	// turn queues this process's writers, so that only one polls the file lock.
	turn chan struct{}
}

// NewJournal returns the journal of a state directory.
func NewJournal(stateDir string, ledger *store.Ledger, limits Limits, log *slog.Logger) *Journal {
	limits.ChangeBytes = min(limits.ChangeBytes, limits.TotalBytes)
	return &Journal{dir: filepath.Join(stateDir, "undo"), ledger: ledger, limits: limits, log: log, turn: make(chan struct{}, 1)}
}

// Request says who wants a change, and how.
type Request struct {
	CallID, Tool string
	View         *workspace.View
	// DryRun checks the plan and does nothing.
	DryRun bool
	// Permanent allows removing what the journal cannot hold.
	Permanent bool
}

// Receipt is embedded in the result of every tool that changes files.
type Receipt struct {
	ChangeID string `json:"change_id,omitempty"`
	Undoable bool   `json:"undoable"`
	DryRun   bool   `json:"dry_run,omitempty"`
}

// Apply carries out all that describe puts in the plan, or none of it.
// describe runs under the write lock, and may be called twice.
func (j *Journal) Apply(ctx context.Context, request Request, describe func(*Plan) error) (Receipt, error) {
	unlock, err := j.lockWorkspace(ctx, request.View.Workspace().Dir)
	if err != nil {
		return Receipt{}, err
	}
	defer unlock()
	if err := j.recoverAll(ctx); err != nil {
		return Receipt{}, err
	}
	receipt, err := j.attempt(j.newPlan(ctx, request, false), describe)
	// Only trying can tell, because one device may be mounted twice.
	if atomicfile.CrossesDevices(err) {
		receipt, err = j.attempt(j.newPlan(ctx, request, true), describe)
	}
	if atomicfile.CrossesDevices(err) {
		err = cannotRename(err)
	}
	return receipt, err
}

func (j *Journal) attempt(plan *Plan, describe func(*Plan) error) (Receipt, error) {
	if err := describe(plan); err != nil {
		return Receipt{}, err
	}
	if err := plan.finish(); err != nil {
		return Receipt{}, err
	}
	if plan.DryRun {
		return Receipt{Undoable: plan.undoable(), DryRun: true}, nil
	}
	c := plan.change()
	if err := j.commit(plan.ctx, c); err != nil {
		return Receipt{}, err
	}
	j.prune(context.WithoutCancel(plan.ctx))
	return Receipt{ChangeID: c.ID, Undoable: c.Undoable}, nil
}

// prune only logs a failure, because the change before it has succeeded.
func (j *Journal) prune(ctx context.Context) {
	beyond, err := j.ledger.ChangesBeyond(ctx, j.limits.Changes, j.limits.TotalBytes, time.Now().Add(-j.limits.Age))
	for ; err == nil && len(beyond) > 0; beyond = beyond[1:] {
		err = j.forget(ctx, beyond[0])
	}
	if err != nil {
		j.log.Warn("pruning the undo journal", "error", err)
	}
}
