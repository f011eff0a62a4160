package task

import (
	"context"
	"encoding/json"
	"errors"
	"log/slog"

	"gangway/internal/advisor"
	"gangway/internal/config"
	"gangway/internal/confine"
	"gangway/internal/fault"
	"gangway/internal/git"
	"gangway/internal/ident"
	"gangway/internal/job"
	"gangway/internal/lease"
	"gangway/internal/policy"
	"gangway/internal/run"
	"gangway/internal/store"
	"gangway/internal/telemetry"
	"gangway/internal/worker"
	"gangway/internal/workspace"
)

const idPrefix = "task"

// Engine is one process's way to all the tasks of a state directory.
type Engine struct {
	Settings   *config.Settings
	Ledger     *store.Ledger
	Workspaces *workspace.Set
	Git        *git.Client
	Jobs       *job.Engine
	Runner     *run.Engine
	Confiner   *confine.Confiner
	Workers    *worker.Registry
	Leases     *lease.Leases
	Log        *slog.Logger
	Recorder   *telemetry.Recorder
	// Advisor is nil unless the owner has a key for one.
	Advisor *advisor.Advisor
}

// Actor is who acts on a task, and in which call.
type Actor struct {
	policy.Caller
	CallID string
}

// Ref names a task. A Revision other than 0 must be its current one.
type Ref struct {
	ID       string
	Revision int
}

// dir holds what must outlive the jobs of a task.
func (e *Engine) dir(id string) string { return run.TaskDir(e.Settings.StateDir, id) }

// load reads a task as the ledger has it, and checks no authority.
func (e *Engine) load(ctx context.Context, id string) (Task, error) {
	row, err := store.Task{}, store.ErrNotFound
	if ident.Valid(idPrefix, id) {
		row, err = e.Ledger.Task(ctx, id)
	}
	if errors.Is(err, store.ErrNotFound) {
		return Task{}, fault.New(fault.NotFound, "task_not_found", "There is no task %.64q.", id).
			WithHint("Find its id with list_tasks. Finished tasks are kept for a limited time.")
	}
	if err != nil {
		return Task{}, err
	}
	return decode(row)
}

// authorized is load for a caller.
func (e *Engine) authorized(ctx context.Context, by Actor, id string) (Task, error) {
	t, err := e.load(ctx, id)
	if err == nil && !e.Workspaces.Covers(by.Caller, t.Authority) {
		return Task{}, fault.New(fault.AuthorizationDenied, "task_authority", "%s was created with more authority than this caller has, or in another workspace.", id).
			WithHint("Use the server that created it, or ask the owner to run `gangway task`.")
	}
	return t, err
}

func decode(row store.Task) (Task, error) {
	t := Task{seq: row.Seq}
	if err := json.Unmarshal([]byte(row.Record), &t); err != nil {
		return Task{}, fault.New(fault.IntegrityError, "task_damaged", "The ledger's record of %s is damaged.", row.ID).
			WithHint("Ask the owner to restore %s in the state directory.", store.FileName).WithCause(err)
	}
	return t, nil
}

// rows encodes all that the current revision of t writes.
func (t Task) rows() (store.TaskRevision, error) {
	record, recordErr := json.Marshal(t)
	receipt, receiptErr := json.Marshal(t.Receipt)
	latest, runErr := json.Marshal(t.Run)
	rows := store.TaskRevision{
		Task: store.Task{
			ID: t.ID, Authority: t.Authority, Status: string(t.Status), Revision: t.Revision, Pending: t.open() || t.Kept != "", Record: string(record),
		},
		Receipt: string(receipt), Run: string(latest),
	}
	if t.Run != nil {
		rows.RunID = t.Run.ID
	}
	return rows, errors.Join(recordErr, receiptErr, runErr)
}
