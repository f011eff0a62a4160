package task

import (
	"cmp"
	"context"
	"errors"
	"slices"

	"gangway/internal/fault"
	"gangway/internal/ident"
	"gangway/internal/lease"
	"gangway/internal/run"
	"gangway/internal/telemetry"
)

// conversationSuffix makes the name of a conversation's lock from the task that began it.
const conversationSuffix = ".conversation"

// Delegation asks for a run.
type Delegation struct {
	WorkerProfile string
	// Key, if set, starts one run of the task, however often it is sent.
	Key string
}

// Delegate starts a ready task. Asked again for a run that is under way, it returns that.
func (e *Engine) Delegate(ctx context.Context, by Actor, ref Ref, d Delegation) (Task, error) {
	return e.locked(ctx, by, Ref{ID: ref.ID}, func(t *Task) error {
		// Before the revision is checked, which the first call has outdated.
		if repeated, err := e.delegatedWith(ctx, *t, d); repeated || err != nil {
			return err
		}
		if err := ref.check(*t); err != nil {
			return err
		}
		if r := t.Run; t.Status == Running && d.Key == "" && r != nil && r.WorkerProfile != "" && cmp.Or(d.WorkerProfile, r.WorkerProfile) == r.WorkerProfile {
			return nil
		}
		return e.delegate(ctx, by, t, d)
	})
}

func (e *Engine) delegatedWith(ctx context.Context, t Task, d Delegation) (bool, error) {
	if d.Key == "" {
		return false, nil
	}
	runs, err := e.runsOf(ctx, t)
	i := slices.IndexFunc(runs, func(r Run) bool { return r.KeyHash == ident.Digest(d.Key) })
	if i >= 0 && cmp.Or(d.WorkerProfile, runs[i].WorkerProfile) != runs[i].WorkerProfile {
		return false, fault.New(fault.Conflict, "idempotency_key_reused", "That idempotency_key started %s, with another worker profile.", runs[i].ID).
			WithHint("Send a new key for a new run.")
	}
	return i >= 0, err
}

// delegate is for a caller that holds the task's lock.
func (e *Engine) delegate(ctx context.Context, by Actor, t *Task, d Delegation) error {
	if err := t.allows("delegate", Ready); err != nil {
		return err
	}
	m, err := e.prepare(ctx, *t, d.WorkerProfile)
	if err != nil {
		return err
	}
	if m.Brief.Conversation != "" {
		unlock, err := e.lock(ctx, t.HomeOf+conversationSuffix)
		if err != nil {
			return err
		}
		defer unlock()
		if err := e.checkConversation(ctx, *t); err != nil {
			return err
		}
	}
	return e.launch(ctx, by, t, m, step{action: "delegate", from: []Status{Ready}, to: Running, apply: func(t *Task) error {
		t.WorkerProfile, t.Run.WorkerProfile = m.Brief.Profile.ID, m.Brief.Profile.ID
		if d.Key != "" {
			t.Run.KeyHash = ident.Digest(d.Key)
		}
		return nil
	}})
}

// launch takes a step that gives the task a new run, and then starts the run. In
// that order no run is ever without a record, and [Engine.settle] undoes a record without a run.
func (e *Engine) launch(ctx context.Context, by Actor, t *Task, m run.Manifest, s step) error {
	m.CallID = by.CallID
	span := t.spanOfRun(telemetry.SpanFrom(ctx))
	ctx = telemetry.WithSpan(ctx, span)
	grant, err := e.grant(ctx, &m)
	if err == nil {
		err = e.noteReach(m.Ref, grant)
	}
	if err != nil {
		return err
	}
	e.refresh(ctx, m.DependsOn)
	held, err := e.Leases.Take(ctx, lease.Request{Dir: m.Site.Top(), Holder: t.ID, Job: m.JobID, CallID: by.CallID, Authority: m.Authority})
	if err != nil {
		return err
	}
	if m.Site.InPlace {
		if err := e.checkNoMergeInto(ctx, m.Site.Repo.Top); err != nil {
			held.Release(ctx)
			return err
		}
	}
	ctx, apply := context.WithoutCancel(ctx), s.apply
	s.apply = func(t *Task) error {
		t.Site, t.Prepared = &m.Site, t.Prepared && m.Site.Base != ""
		t.Run = &Run{ID: m.RunID, JobID: m.JobID, CallID: by.CallID, Authority: m.Authority, CreatedAt: now(), Deadline: m.DeadlineAt, Status: run.Queued, Span: span}
		if apply == nil {
			return nil
		}
		return apply(t)
	}
	if err := e.advance(ctx, by, t, s); err != nil {
		held.Release(ctx)
		return err
	}
	if err := e.Runner.Start(ctx, m, grant); err != nil {
		held.Release(ctx)
		return errors.Join(err, e.settle(ctx, t))
	}
	held.HandOver(ctx)
	e.emitRunStart(*t)
	return nil
}
