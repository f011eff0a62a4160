package job

import (
	"cmp"
	"context"
	"errors"
	"math"
	"time"

	"gangway/internal/fault"
	"gangway/internal/ident"
	"gangway/internal/policy"
	"gangway/internal/store"
)

// cancelPatience covers a tree that has to be killed.
const cancelPatience = 10 * time.Second

// Get returns a job as it stands now.
func (e *Engine) Get(ctx context.Context, id string) (Job, error) {
	if !ident.Valid(idPrefix, id) {
		return Job{}, unknown(id)
	}
	row, err := e.ledger.Job(ctx, id)
	if err != nil {
		// The spool is enough to read and cancel a job, whatever became of the ledger.
		m, spoolErr := e.spool(id).manifest()
		switch {
		case spoolErr == nil:
			row = m.row()
		case errors.Is(err, store.ErrNotFound):
			return Job{}, unknown(id)
		default:
			return Job{}, err
		}
	}
	return e.observe(ctx, row)
}

// Find is Get for a caller, who must have at least the job's authority.
func (e *Engine) Find(ctx context.Context, id string, covers func(policy.Authority) bool) (Job, error) {
	j, err := e.Get(ctx, id)
	if err == nil && !covers(j.Authority) {
		return Job{}, fault.New(fault.AuthorizationDenied, "job_authority", "That job belongs to a higher profile, or to another account or workspace.").
			WithHint("Use the connection that started it. list_jobs shows the jobs within reach.")
	}
	return j, err
}

func unknown(id string) error {
	return fault.New(fault.NotFound, "job_not_found", "There is no job %.64q. That does not prove that it never ran: old jobs are dropped.", id).
		WithHint("Look for it with list_jobs, and check what the command did before you run it again.")
}

// observe brings a row up to date from its spool.
func (e *Engine) observe(ctx context.Context, row store.Job) (j Job, err error) {
	j = jobOf(row)
	if row.Outcome != "" {
		j.Outcome, err = decodeOutcome(row.ID, []byte(row.Outcome))
		return j, err
	}
	s := e.spool(row.ID)
	if j.Outcome, err = e.state(s); err != nil || !j.Status.Final() {
		return j, err
	}
	row.Status, row.Outcome, row.FinishedAt = string(j.Status), string(encodeOutcome(j.ID, j.Outcome)), j.FinishedAt
	if stdout, stderr, err := s.streams(); err == nil {
		row.StoredBytes = stdout.storedBytes() + stderr.storedBytes()
	}
	if first, released, err := e.ledger.FinishJob(ctx, row, j.stopped()); err != nil {
		// The outcome waits in the spool for a server that can write.
		e.log.Debug("a job's outcome was not recorded", "job", j.ID, "error", err)
	} else {
		if first {
			e.emitFinished(j)
		}
		e.emitReleased(j, released)
		e.pruneIfDue(row.StoredBytes)
	}
	return j, nil
}

// Wait returns a job once it has ended, or as it stands when ctx ends.
func (e *Engine) Wait(ctx context.Context, j Job) (_ Job, err error) {
	// A job may go through several supervisors.
	for again := true; again && err == nil && !j.Status.Final(); {
		again = e.awaitSupervisor(ctx, j.ID)
		if outcome := e.unrecorded(j.ID, false); outcome != nil {
			j.Outcome = *outcome
			break
		}
		j, err = e.Get(context.WithoutCancel(ctx), j.ID)
	}
	return j, err
}

// awaitSupervisor reports whether it saw the job's supervisor go.
func (e *Engine) awaitSupervisor(ctx context.Context, id string) bool {
	e.mu.Lock()
	c, ours := e.children[id]
	e.mu.Unlock()
	if !ours {
		// Get reports what is wrong with the spool.
		return ctx.Err() == nil && e.spool(id).attend(ctx, watchAction) == nil && ctx.Err() == nil
	}
	select {
	case <-c.gone:
		return true
	case <-ctx.Done():
		return false
	}
}

// Cancel ends a job's whole tree. It returns the job once that has ended, or
// while its finally steps are still at work.
func (e *Engine) Cancel(ctx context.Context, j Job) (Job, error) { return e.stop(ctx, j, cancelAction) }

// Abort is Cancel for the finally steps too.
func (e *Engine) Abort(ctx context.Context, j Job) (Job, error) { return e.stop(ctx, j, abortAction) }

func (e *Engine) stop(ctx context.Context, j Job, how action) (_ Job, err error) {
	ctx = context.WithoutCancel(ctx)
	patience, stop := context.WithTimeout(ctx, cancelPatience)
	defer stop()
	if j.Status == Staged {
		if err = e.spool(j.ID).discardDraft(); err == nil {
			j, err = e.Get(ctx, j.ID)
		}
	}
	var failure error
	for err == nil && !j.Status.Final() && failure == nil && patience.Err() == nil {
		failure = e.spool(j.ID).attend(patience, how)
		j, err = e.Get(ctx, j.ID)
	}
	if err != nil || j.Status.Final() || j.Status == Cleaning && how == cancelAction && failure == nil {
		return j, err
	}
	return j, fault.New(fault.Timeout, "supervisor_unresponsive", "Job %s has not stopped: its supervisor does not answer.", j.ID).
		WithHint("Call cancel_job again. If that fails too, ask the owner to kill the `gangway %s` process that names this job.", SupervisorCommand).
		WithCause(failure)
}

// MarkDelivered notes that a caller has been given a job's outcome, so that
// retention need no longer spare it.
func (e *Engine) MarkDelivered(ctx context.Context, j Job) {
	if !j.Status.Final() || j.delivered || e.unrecorded(j.ID, true) != nil {
		return
	}
	if err := e.ledger.MarkJobDelivered(ctx, j.ID); err != nil {
		e.log.Debug("a job's delivery was not recorded", "job", j.ID, "error", err)
	}
}

// Query selects jobs, newest first.
type Query struct {
	// Visible says whose jobs to list. With none, all are listed.
	Visible    func(policy.Authority) bool
	OnlyActive bool
	// Matches, if set, picks among the jobs as they stand now.
	Matches func(Job) bool
	// Cursor is 0, or what the previous page returned.
	Cursor int64
	Limit  int
}

const listBatch = 128

// List returns a page of jobs, and the cursor of the next page or 0.
func (e *Engine) List(ctx context.Context, query Query) (jobs []Job, next int64, err error) {
	for before := cmp.Or(query.Cursor, math.MaxInt64); ; {
		rows, err := e.ledger.JobsBefore(ctx, before, query.OnlyActive, listBatch)
		if err != nil {
			return nil, 0, err
		}
		for _, row := range rows {
			before = row.Seq
			if query.Visible != nil && !query.Visible(row.Authority) {
				continue
			}
			j, err := e.observe(ctx, row)
			if err != nil {
				// One unreadable job must not hide the others. Reading it says what is wrong.
				j.Outcome = Outcome{Status: Status(row.Status), FinishedAt: row.FinishedAt}
			}
			if query.OnlyActive && j.Status.Final() || query.Matches != nil && !query.Matches(j) {
				continue
			}
			if len(jobs) == query.Limit {
				return jobs, row.Seq + 1, nil
			}
			jobs = append(jobs, j)
		}
		if len(rows) < listBatch {
			return jobs, 0, nil
		}
	}
}

// Active returns the jobs that have not ended. visible is as in a [Query].
func (e *Engine) Active(ctx context.Context, visible func(policy.Authority) bool) ([]Job, error) {
	jobs, _, err := e.List(ctx, Query{Visible: visible, OnlyActive: true, Limit: math.MaxInt})
	return jobs, err
}
