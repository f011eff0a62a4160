// Package overview is the read model behind the telemetry tools and the dashboard:
// what is running, what waits for a person, and how commands have fared.
package overview

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"strings"
	"time"

	"gangway/internal/approval"
	"gangway/internal/charset"
	"gangway/internal/job"
	"gangway/internal/lease"
	"gangway/internal/policy"
	"gangway/internal/store"
	"gangway/internal/task"
	"gangway/internal/telemetry"
)

const maxTitleBytes = 120

// Reader sees the work of every process that shares a state directory.
type Reader struct {
	Ledger    *store.Ledger
	Recorder  *telemetry.Recorder
	Jobs      *job.Engine
	Tasks     *task.Engine
	Leases    *lease.Leases
	Approvals *approval.Desk

	history history
}

// Visible says whose work a reader may see. Nil stands for the owner, who sees all.
type Visible func(policy.Authority) bool

// Snapshot is the present. Its lists are oldest first, and their texts are masked.
type Snapshot struct {
	Running []Work
	Waiting []Wait
	Leases  []Lease
	Health  Health
}

// Item is what the entries of all the lists have.
type Item struct {
	// ID is that of a call, job, task or remote request. For a lease it is the holder.
	ID            string
	Title, Status string
	Since         time.Time
	// Span is zero for uncorrelated work.
	Span      telemetry.Span
	Authority policy.Authority
}

// Work is under way.
type Work struct {
	// Kind is call, job or task. The job of a run or a merge shows as its task.
	Kind string
	Item
	// Worker and RunID are set for a task.
	Worker, RunID string
}

// Wait is something that only a person can move on.
type Wait struct {
	// Kind is approval, question, blocked, merge, draft, lease or claim.
	Kind string
	Item
	RequestID string
	// Detail may have several lines. Command is what to run in a terminal.
	Detail, Command string
	ExpiresAt       time.Time
}

// Lease is a hold on a path, which is its Title. Its status is held, stale or in_doubt.
type Lease struct {
	// Kind is writer or claim.
	Kind string
	Item
	ExpiresAt time.Time
}

// live is the work that has not ended, whoever began it.
type live struct {
	calls     []store.Event
	jobs      []job.Job
	tasks     []task.Task
	writers   []lease.Standing
	claims    []store.Lease
	approvals []approval.Request
}

// CatchUp records what has ended or been lost with no process to see it, so that the events are current.
func (r *Reader) CatchUp(ctx context.Context) error {
	_, err := r.look(ctx)
	return err
}

// look leans on the engines, each of which takes outcomes in as it lists, and leaves alone whatever holds its lock.
func (r *Reader) look(ctx context.Context) (l live, _ error) {
	var errs [6]error
	l.jobs, errs[0] = r.Jobs.Active(ctx, nil)
	l.tasks, errs[1] = r.Tasks.Outstanding(ctx)
	l.writers, errs[2] = r.Leases.List(ctx)
	l.claims, errs[3] = r.Leases.AllClaims(ctx)
	l.approvals, errs[4] = r.Approvals.Waiting(ctx)
	// A ledger that cannot be written can still be read, and the recorder reports it.
	_, _ = r.Recorder.InterruptLost(ctx), r.Recorder.Flush(ctx)
	l.calls, errs[5] = r.Ledger.RunningCalls(ctx)
	return l, errors.Join(errs[:]...)
}

// Snapshot catches up first. Its cost does not depend on the number of events.
func (r *Reader) Snapshot(ctx context.Context, visible Visible) (s Snapshot, err error) {
	if visible == nil {
		visible = func(policy.Authority) bool { return true }
	}
	l, err := r.look(ctx)
	if err != nil {
		return s, err
	}
	s.Running = present(r, visible, r.running(l), func(w *Work) *Item { return &w.Item })
	s.Waiting = present(r, visible, r.waiting(l), func(w *Wait) *Item { return &w.Item })
	s.Leases = present(r, visible, leases(l), func(l *Lease) *Item { return &l.Item })
	for i := range s.Waiting {
		s.Waiting[i].Detail = r.Recorder.Mask(s.Waiting[i].Detail)
	}
	s.Health, err = r.health(ctx, l.jobs, visible)
	return s, err
}

// present keeps what is visible, masks it and puts it in order.
func present[T any](r *Reader, visible Visible, all []T, itemOf func(*T) *Item) []T {
	all = slices.DeleteFunc(all, func(entry T) bool { return !visible(itemOf(&entry).Authority) })
	for i := range all {
		item := itemOf(&all[i])
		item.ID = r.Recorder.Mask(item.ID)
		item.Title = charset.Head(strings.Join(strings.Fields(r.Recorder.Mask(item.Title)), " "), maxTitleBytes)
	}
	slices.SortStableFunc(all, func(a, b T) int { return itemOf(&a).Since.Compare(itemOf(&b).Since) })
	return all
}

func (r *Reader) running(l live) (all []Work) {
	for _, e := range l.calls {
		all = append(all, Work{Kind: "call", Item: Item{e.RunID, e.Tool, e.Status, e.Time, e.Span, e.Authority}})
	}
	for _, j := range l.jobs {
		if j.Status != job.Staged && j.WorkKind == "" {
			all = append(all, Work{Kind: "job", Item: jobItem(j)})
		}
	}
	for _, t := range l.tasks {
		if t.Status != task.Running && !t.Merge.UnderWay() || r.Tasks.Abandoned(t) {
			continue
		}
		work := Work{Kind: "task", Item: taskItem(t), Worker: t.Worker()}
		switch {
		case t.Merge.UnderWay():
			work.Status = "merging"
		case t.Run != nil && !t.Run.Status.Final():
			work.Status, work.RunID, work.Since = string(t.Run.Status), t.Run.ID, t.Run.CreatedAt
		}
		all = append(all, work)
	}
	return all
}

func jobItem(j job.Job) Item {
	return Item{j.ID, j.Label, string(j.Status), j.CreatedAt, j.Span, j.Authority}
}

// taskItem has the span of the latest run, whose trace is the one that is still growing.
func taskItem(t task.Task) Item {
	return Item{t.ID, t.Payload.Goal, string(t.Status), t.UpdatedAt, cmp.Or(t.Run, &task.Run{Span: t.Span}).Span, t.Authority}
}

func leases(l live) (all []Lease) {
	for _, w := range l.writers {
		all = append(all, Lease{Kind: "writer", Item: writerItem(w)})
	}
	for _, c := range l.claims {
		claim := Lease{"claim", Item{c.Holder, telemetry.LeasePath(c), "held", c.CreatedAt, c.Span, c.Authority}, c.ExpiresAt}
		if c.Stale {
			claim.Status = telemetry.Stale
		}
		all = append(all, claim)
	}
	return all
}

func writerItem(w lease.Standing) Item {
	item := Item{w.Holder, telemetry.LeasePath(store.Lease{Path: w.Path, Authority: w.Authority}), "held", w.Since, w.Span, w.Authority}
	if w.Doubt != "" {
		item.Status = "in_doubt"
	}
	return item
}
