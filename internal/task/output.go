package task

import (
	"context"
	"encoding/json"
	"slices"
	"time"

	"gangway/internal/fault"
	"gangway/internal/git"
	"gangway/internal/run"
	"gangway/internal/workspace"
)

// History is what a task asks for, and all that has happened to it.
type History struct {
	Payload  Payload   `json:"definition"`
	Feedback string    `json:"feedback,omitempty"`
	Runs     []Attempt `json:"runs"`
	Receipts []Receipt `json:"receipts"`
}

// Attempt sums up a run.
type Attempt struct {
	RunID         string     `json:"run_id"`
	Status        run.Status `json:"status"`
	WorkerProfile string     `json:"worker_profile,omitempty"`
	CreatedAt     time.Time  `json:"created_at"`
	Deadline      time.Time  `json:"deadline_at"`
	*run.Outcome
}

// History reads that of a task which the caller got from [Engine.Get], as do the other methods here.
func (e *Engine) History(ctx context.Context, t Task) (History, error) {
	runs, err := e.runsOf(ctx, t)
	if err != nil {
		return History{}, err
	}
	history := History{Payload: t.Payload, Feedback: t.Feedback, Runs: []Attempt{}}
	for _, r := range runs {
		history.Runs = append(history.Runs, Attempt{r.ID, r.Status, r.WorkerProfile, r.CreatedAt, r.Deadline, r.Outcome})
	}
	history.Receipts, err = decodeAll[Receipt](e.Ledger.TaskReceipts(ctx, t.ID))
	return history, err
}

// runsOf lists a task's runs, oldest first.
func (e *Engine) runsOf(ctx context.Context, t Task) ([]Run, error) {
	runs, err := decodeAll[Run](e.Ledger.TaskRuns(ctx, t.ID))
	// An earlier one with no outcome never started.
	runs = slices.DeleteFunc(runs, func(r Run) bool { return r.Outcome == nil || t.Run != nil && t.Run.ID == r.ID })
	if t.Run != nil {
		runs = append(runs, *t.Run)
	}
	return runs, err
}

func decodeAll[T any](records []string, err error) ([]T, error) {
	all := make([]T, len(records))
	for i := 0; err == nil && i < len(records); i++ {
		err = json.Unmarshal([]byte(records[i]), &all[i])
	}
	return all, err
}

// AsOf returns t with one of its earlier runs in the place of the latest, for reading that run's output.
func (e *Engine) AsOf(ctx context.Context, t Task, runID string) (Task, error) {
	if runID == "" {
		return t, nil
	}
	runs, err := e.runsOf(ctx, t)
	if i := slices.IndexFunc(runs, func(r Run) bool { return r.ID == runID }); i >= 0 || err != nil {
		if err == nil {
			t.Run = &runs[i]
		}
		return t, err
	}
	return Task{}, fault.New(fault.NotFound, "run_not_found", "%s has no run %.64q.", t.ID, runID).
		WithHint(`read_task_output with kind "history" lists its runs.`)
}

// Events is a page of the events of the task's run, after the one with that id.
func (e *Engine) Events(t Task, after int64, limit, maxBytes int) (run.EventPage, error) {
	if t.Run == nil {
		return run.EventPage{}, nil
	}
	return e.Runner.Events(t.ref(), after, limit, maxBytes)
}

// Result is a page of the worker's last words.
func (e *Engine) Result(t Task, offset int64, maxBytes int) (run.ResultPage, error) {
	if t.Run == nil {
		return run.ResultPage{}, fault.New(fault.NotFound, "result_not_retrievable", "%s has not run.", t.ID).WithHint("%s", t.NextStep())
	}
	return e.Runner.Result(t.ref(), offset, maxBytes)
}

// Diff is a page of the changes that the run was judged by, or else of the work as it stands.
func (e *Engine) Diff(ctx context.Context, by Actor, t Task, window git.Window) (git.Page, error) {
	if t.Run == nil || t.Site == nil || !t.Prepared {
		return git.Page{}, nil
	}
	view, err := e.Workspaces.View(by.Caller, e.Workspaces.AliasOf(t.Authority.Workspace))
	if err != nil {
		return git.Page{}, err
	}
	if t.Run.Outcome != nil && t.Run.Outcome.Snapshot != "" {
		site := *t.Site
		site.Base = t.Run.Base
		return site.Diff(ctx, e.Git, view, t.Run.Outcome.Snapshot, window)
	}
	return e.liveDiff(ctx, view, t, window)
}

func (e *Engine) liveDiff(ctx context.Context, view *workspace.View, t Task, window git.Window) (git.Page, error) {
	if t.Removed {
		return git.Page{}, fault.New(fault.NotFound, "worktree_removed", "The worktree of %s is gone, and this run left no snapshot.", t.ID).
			WithHint("If get_task shows rescued_to, read that ref with git_show.")
	}
	verdict, err := t.Site.Snapshot(ctx)
	switch {
	case err != nil:
		return git.Page{}, err
	case verdict.Commit == "":
		return git.Page{}, fault.New(fault.Conflict, "cannot_inspect", "The files of %s cannot be inspected. %s", t.ID, verdict.Finding.Summary).
			WithHint("Look at them with list_files, with the task's id as the workspace.")
	}
	return t.Site.Diff(ctx, e.Git, view, verdict.Commit, window)
}
