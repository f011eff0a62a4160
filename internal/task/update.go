package task

import (
	"cmp"
	"context"
	"fmt"
	"strings"

	"gangway/internal/fault"
	"gangway/internal/run"
)

// Resumption is what the next run gets. A nil field leaves the task's own.
type Resumption struct {
	Feedback                             string
	AllowedScope, ForbiddenScope, Checks []string
	MaxChangedLines                      *int
	// Start also delegates the task.
	Start bool
}

func (r Resumption) revise(p Payload) Payload {
	for field, replacement := range map[*[]string][]string{&p.AllowedScope: r.AllowedScope, &p.ForbiddenScope: r.ForbiddenScope, &p.Checks: r.Checks} {
		if replacement != nil {
			*field = replacement
		}
	}
	p.MaxChangedLines = *cmp.Or(r.MaxChangedLines, &p.MaxChangedLines)
	return p
}

// Resume makes a task that has stopped ready for another run, on the work that is there.
func (e *Engine) Resume(ctx context.Context, by Actor, ref Ref, r Resumption) (Task, error) {
	return e.locked(ctx, by, ref, func(t *Task) error {
		err := e.advance(ctx, by, t, step{action: "resume", from: []Status{Blocked, Failed, Completed}, to: Ready, apply: func(next *Task) error {
			next.Payload = r.revise(t.Payload).relativeTo(t.Authority.Workspace)
			next.Feedback = strings.TrimSpace(t.shortcomings() + t.mergeFeedback() + "\n\n" + r.Feedback)
			next.Blocker, next.Evidence, next.VerifiedCommit, next.Kept, next.Merge = nil, nil, "", "", nil
			err := cmp.Or(t.unmerged("resume"), checkLength("The feedback", r.Feedback), e.checkPayload(next.Payload))
			if err == nil && r.Start {
				_, err = e.prepare(ctx, *next, "")
			}
			return err
		}})
		if err != nil || !r.Start {
			return err
		}
		return leftReady(t.ID, e.delegate(ctx, by, t, Delegation{}))
	})
}

// leftReady is the failure, if any, of a start that followed another step.
func leftReady(id string, err error) error {
	if err == nil {
		return nil
	}
	cause := fault.From(err)
	return cause.WithHint("%s %s is ready: start it with delegate_task.", cause.Hint, id).AfterSideEffects()
}

// shortcomings tells an agent why its last run was not enough.
func (t Task) shortcomings() string {
	if t.Blocker == nil {
		return ""
	}
	told := fmt.Sprintf("The last attempt stopped (%s): %s", t.Blocker.Reason, t.Blocker.Summary)
	if t.Evidence == nil || t.Evidence.RunnerObserved == nil {
		return told
	}
	if rejected := t.Evidence.RunnerObserved.RejectedFiles; len(rejected) > 0 {
		told += fmt.Sprintf("\nRejected changes: %q", rejected)
	}
	return told + "\n" + run.CheckFeedback(t.Evidence.RunnerObserved.Checks)
}

func (t Task) unmerged(action string) error {
	if t.MergedCommit == "" {
		return nil
	}
	return fault.New(fault.Conflict, "illegal_transition", "%s is merged, which rules out %s.", t.ID, action).WithHint("%s", t.NextStep())
}

// Cancel ends a task, and every process of its run. Its work stays.
func (e *Engine) Cancel(ctx context.Context, by Actor, ref Ref, note string) (Task, error) {
	return e.locked(ctx, by, ref, func(t *Task) error {
		if err := cmp.Or(checkLength("The note", note), e.stopMerge(ctx, t), t.unmerged("cancel")); err != nil || t.Status == Cancelled {
			return err
		}
		if err := e.stop(ctx, t); err != nil {
			return err
		}
		return e.advance(ctx, by, t, step{action: "cancel", from: []Status{Ready, Running, Blocked, Failed, Completed}, to: Cancelled, note: note,
			apply: func(next *Task) error {
				next.Blocker = nil
				return nil
			}})
	})
}

// Recover stops a run that is stuck, or makes sure that one which crashed has
// stopped. Whatever the run achieved, the task is then blocked.
func (e *Engine) Recover(ctx context.Context, by Actor, ref Ref, note string) (Task, error) {
	return e.locked(ctx, by, ref, func(t *Task) error {
		if t.Status != Running && t.Run != nil && t.Run.unclean() {
			return e.Leases.Settle(ctx, t.ID)
		}
		if err := cmp.Or(t.allows("recover", Running), checkLength("The note", note)); err != nil {
			return err
		}
		if t.Run != nil {
			// If this process dies, whoever takes the outcome in must not read it as a cancellation.
			t.Run.Recovered = true
			if err := e.amend(ctx, t); err != nil {
				return err
			}
			if err := e.Runner.MarkRecovered(t.ref()); err != nil {
				return err
			}
		}
		if err := e.stop(ctx, t); err != nil {
			return err
		}
		if err := e.advance(ctx, by, t, recovery(note)); err != nil {
			return err
		}
		return e.Leases.Settle(ctx, t.ID)
	})
}

func recovery(note string) step {
	return step{action: "recover", from: []Status{Running}, to: Blocked, note: note, apply: func(t *Task) error {
		t.VerifiedCommit = ""
		t.Blocker = &run.Blocker{Reason: run.ReasonContextStale, Summary: "The owner stopped the run. What it left is not verified."}
		return nil
	}}
}

// unclean reports whether the run may have left a process behind.
func (r *Run) unclean() bool {
	return r.Recovered || r.Status == run.Interrupted || r.Outcome != nil && r.Outcome.Survivors > 0
}

// Close ends a finished task. Its worktree goes unless it holds unmerged work, which discard moves to a ref.
func (e *Engine) Close(ctx context.Context, by Actor, ref Ref, note string, discard bool) (Task, error) {
	return e.locked(ctx, by, ref, func(t *Task) error {
		if t.Status != Closed {
			err := e.advance(ctx, by, t, step{action: "close", from: []Status{Completed, Failed, Cancelled}, to: Closed, note: note,
				apply: func(*Task) error { return checkLength("The note", note) }})
			if err != nil {
				return err
			}
		}
		e.dispose(context.WithoutCancel(ctx), t, discard)
		return e.amend(ctx, t)
	})
}
