package task

import (
	"cmp"
	"context"
	"errors"
	"time"

	"gangway/internal/agent"
	"gangway/internal/clock"
	"gangway/internal/run"
)

func (t Task) ref() run.Ref { return run.Ref{TaskID: t.ID, RunID: t.Run.ID, JobID: t.Run.JobID} }

// hasLiveRun reports whether the ledger has yet to hear how the task's run ended.
func (t Task) hasLiveRun() bool { return t.Status == Running && t.Run != nil && t.Run.Outcome == nil }

// Get returns a task that the caller covers, as it stands now.
func (e *Engine) Get(ctx context.Context, by Actor, id string) (Task, error) {
	e.pruneIfDue(ctx)
	t, err := e.authorized(ctx, by, id)
	if err == nil {
		t, err = e.observe(ctx, t)
	}
	if err == nil && t.hasLiveRun() {
		e.refresh(ctx, t.Run.WaitingFor)
	}
	return t, err
}

// Wait returns a task once it has stopped running or has a pending request, or as it stands after patience.
func (e *Engine) Wait(ctx context.Context, t Task, patience time.Duration) (Task, error) {
	waiting, stop := context.WithTimeout(ctx, patience)
	defer stop()
	if t.Merge.UnderWay() {
		return e.awaitMerge(ctx, t, patience)
	}
	for t.Status == Running && waiting.Err() == nil {
		if !t.hasLiveRun() {
			_ = clock.Sleep(waiting, lookEvery) // A worker that claimed the task tells only the ledger.
		} else if t.Run.Pending != nil {
			break
		} else if _, err := e.Runner.Wait(waiting, t.ref()); err != nil {
			_ = clock.Sleep(waiting, lookEvery) // Looking again meets the error, if it lasts.
		}
		var err error
		if t, err = e.reload(context.WithoutCancel(ctx), t.ID); err != nil {
			return Task{}, err
		}
	}
	return t, nil
}

// lookEvery is how soon a wait notices what only the ledger is told.
const lookEvery = 100 * time.Millisecond

func (e *Engine) reload(ctx context.Context, id string) (Task, error) {
	t, err := e.load(ctx, id)
	if err != nil {
		return Task{}, err
	}
	return e.observe(ctx, t)
}

// observe adds what a task's run is at, and takes the lock only if the ledger must hear of it.
// With an error it returns the task as it was.
func (e *Engine) observe(ctx context.Context, t Task) (Task, error) {
	if t.Merge.UnderWay() || t.checkpointPending() {
		return e.settled(ctx, t)
	}
	if !t.hasLiveRun() {
		return t, nil
	}
	switch state, err := e.Runner.State(ctx, t.ref()); {
	case err == nil && !state.Status.Final():
		if t.Run.Asked.differs(state.Pending) {
			// A ledger that cannot hear of a request must not hide it.
			if settled, err := e.settled(ctx, t); err == nil {
				return settled, nil
			}
		}
		t.absorb(state)
		return t, nil
	case err != nil && !errors.Is(err, run.ErrNotStarted):
		return t, err
	}
	return e.settled(ctx, t)
}

func (e *Engine) settled(ctx context.Context, t Task) (Task, error) {
	settled, err := e.hold(ctx, t.ID, func(*Task) error { return nil })
	if err != nil {
		return t, err
	}
	return settled, nil
}

// underWay reports whether a task's run is starting or has started, and is not known to have ended.
func (e *Engine) underWay(ctx context.Context, t Task) bool {
	if !t.hasLiveRun() {
		return false
	}
	state, err := e.Runner.State(ctx, t.ref())
	return !errors.Is(err, run.ErrNotStarted) && !state.Status.Final()
}

// settle brings a task up to date with its run. The caller holds its lock, so no start is under way.
func (e *Engine) settle(ctx context.Context, t *Task) error {
	if !t.hasLiveRun() {
		return cmp.Or(e.settleMerge(ctx, t), e.settleCheckpoint(ctx, t))
	}
	state, err := e.Runner.State(ctx, t.ref())
	if errors.Is(err, run.ErrNotStarted) {
		return e.withdrawRun(ctx, t)
	}
	if err != nil {
		return err
	}
	e.hearRequests(ctx, t, state)
	switch t.absorb(state); {
	case !state.Status.Final():
		return nil
	case t.Run.Recovered:
		return e.advance(ctx, Actor{}, t, recovery(""))
	case t.Claim != nil:
		return e.finishClaimed(ctx, t)
	}
	return e.advance(ctx, Actor{}, t, step{action: "finish", from: []Status{Running}, to: Status(state.Status.OfTask())})
}

// withdrawRun puts back a task whose run was recorded and never started.
func (e *Engine) withdrawRun(ctx context.Context, t *Task) error {
	runs, err := e.runsOf(ctx, *t)
	if err != nil {
		return err
	}
	return e.advance(ctx, Actor{}, t, step{action: "withdraw", from: []Status{Running}, to: Ready, note: "Its run never started.", apply: func(t *Task) error {
		if t.Run = nil; len(runs) > 1 {
			t.Run = &runs[len(runs)-2]
		}
		return nil
	}})
}

// absorb copies a run's state into its task.
func (t *Task) absorb(state run.State) {
	r := *t.Run
	t.Run, r.endIsNews = &r, r.endIsNews || r.Outcome == nil && state.Outcome != nil
	r.Status, r.Phase, r.WaitingFor, r.Pending, r.Outcome = state.Status, state.Phase, state.WaitingFor, state.Pending, state.Outcome
	r.ManifestSHA256, r.Warnings = state.ManifestSHA256, state.Warnings
	t.Rebase = t.Rebase && !state.Prepared
	if state.Site != nil {
		t.Site, t.Includes, t.Prepared, r.Base = state.Site, state.Includes, t.Prepared || state.Prepared, state.Site.Base
	}
	if state.Conversation != "" {
		t.Conversation = Conversation{ID: state.Conversation, Profile: r.WorkerProfile}
	}
	if o := state.Outcome; o != nil {
		t.Blocker, t.Evidence, t.VerifiedCommit = o.Blocker, &o.Evidence, o.VerifiedCommit
		if o.ErrorCode == agent.ReasonNotResumable {
			t.Conversation = Conversation{} // The next run starts a new one.
		}
	}
}

// stop ends the task's run, if it has one. The caller holds its lock, and takes the next step.
func (e *Engine) stop(ctx context.Context, t *Task) error {
	if t.Claimed() && !t.hasLiveRun() {
		return e.Leases.Revoke(ctx, t.ID)
	}
	if !t.hasLiveRun() {
		return e.freeAssignee(ctx, *t)
	}
	state, err := e.Runner.Cancel(ctx, t.ref())
	if err == nil {
		e.hearRequests(ctx, t, state)
		t.absorb(state)
	}
	return err
}

// standing is what the runs that depend on the task are told.
func (t Task) standing() run.Standing {
	standing := run.Standing{Status: string(t.Status), Merged: t.MergedCommit != "" || t.Status == Closed && t.delivered()}
	if t.Status == Completed {
		standing.VerifiedCommit = t.VerifiedCommit
	}
	return standing
}

// refresh mends the standing of dependencies, which a crash may have left behind the ledger or ahead of it.
// Locks are thus taken from a task to older ones only.
func (e *Engine) refresh(ctx context.Context, ids []string) {
	for _, id := range ids {
		t, err := e.reload(ctx, id)
		if err == nil && !t.hasLiveRun() && !e.published(t) {
			_, err = e.hold(ctx, id, func(t *Task) error {
				if t.hasLiveRun() {
					return nil
				}
				return run.WriteStanding(e.Settings.StateDir, id, t.standing())
			})
		}
		if err != nil {
			e.Log.Warn("a dependency cannot be read", "task", id, "error", err)
		}
	}
}

func (e *Engine) published(t Task) bool {
	standing, err := run.ReadStanding(e.Settings.StateDir, t.ID)
	return err == nil && standing == t.standing()
}
