package task

import (
	"cmp"
	"context"
	"errors"
	"os"
	"path/filepath"
	"slices"
	"time"

	"gangway/internal/fault"
	"gangway/internal/platform/filelock"
	"gangway/internal/run"
)

const lockName = "lock"

// lockPatience is within the time that hosts give a call.
const lockPatience = 30 * time.Second

// step is one transition of a task.
type step struct {
	// action names it in the receipt and in errors, as a verb.
	action string
	// from lists the statuses that allow it.
	from []Status
	// to is the status after it. If empty, the status stays or apply sets it.
	to   Status
	note string
	// apply, if set, changes the other fields. An error leaves the task as it was.
	apply func(*Task) error
}

// locked runs act on a task that the caller covers, and returns the task as
// act left it. No process changes the task meanwhile, and a crash frees it.
// It must not be nested for one task, and other calls wait for act.
func (e *Engine) locked(ctx context.Context, by Actor, ref Ref, act func(*Task) error) (Task, error) {
	if _, err := e.authorized(ctx, by, ref.ID); err != nil {
		return Task{}, err
	}
	return e.hold(ctx, ref.ID, func(t *Task) error {
		if err := ref.check(*t); err != nil {
			return err
		}
		return act(t)
	})
}

// hold is locked for Gangway itself. act gets the task with its run's outcome taken in.
func (e *Engine) hold(ctx context.Context, id string, act func(*Task) error) (Task, error) {
	unlock, err := e.lock(ctx, id)
	if err != nil {
		return Task{}, err
	}
	defer unlock()
	t, err := e.load(ctx, id)
	if err == nil {
		err = e.settle(ctx, &t)
	}
	if err == nil {
		err = act(&t)
	}
	return t, err
}

func (ref Ref) check(t Task) error {
	if ref.Revision == 0 || ref.Revision == t.Revision {
		return nil
	}
	return fault.New(fault.Conflict, "revision_mismatch", "%s is %s at revision %d, not %d.", t.ID, t.Status, t.Revision, ref.Revision).
		WithHint("Read it with get_task, and decide again.")
}

func (e *Engine) lock(ctx context.Context, id string) (unlock func(), err error) {
	if err := os.MkdirAll(e.dir(id), 0o700); err != nil {
		return nil, err
	}
	unlock, err = filelock.Take(ctx, filepath.Join(e.dir(id), lockName), lockPatience)
	if errors.Is(err, filelock.ErrBusy) {
		return nil, fault.New(fault.Conflict, "task_busy", "Another call is changing %s.", id).WithHint("Send the call again.").WithRetry(true)
	}
	return unlock, err
}

// advance is the one way in which a task gets a new revision. The caller holds its lock.
func (e *Engine) advance(ctx context.Context, by Actor, t *Task, s step) error {
	if err := t.allows(s.action, s.from...); err != nil {
		return err
	}
	next := *t
	if t.Run != nil {
		next.Run = new(*t.Run)
	}
	next.Status = cmp.Or(s.to, t.Status)
	if s.apply != nil {
		if err := s.apply(&next); err != nil {
			return err
		}
	}
	if next.Status == Ready {
		next.Claim = nil
	}
	if next.Run != nil {
		next.Assignment = nil
	}
	next.stamp(by, s, t.Status)
	next.Rested = t.Rested || next.Status != Ready && next.Status != Running
	rows, err := next.rows()
	// Dependents hear first: if this process dies now, they at worst wait or are blocked, and never build on withdrawn work.
	if err == nil && next.standing() != t.standing() {
		err = run.WriteStanding(e.Settings.StateDir, t.ID, next.standing())
	}
	if err != nil {
		return err
	}
	// What apply did must be recorded, even if the caller has gone.
	revised, err := e.Ledger.ReviseTask(context.WithoutCancel(ctx), rows)
	if err != nil || !revised {
		return cmp.Or(err, changedMeanwhile(t.ID))
	}
	e.emitRunEnd(&next)
	e.emitRevision(next, next.Rested && !t.Rested)
	*t = next
	return nil
}

// amend stores bookkeeping, such as the stage of a checkpoint, without a new
// revision. The caller holds the task's lock, and leaves its status alone.
func (e *Engine) amend(ctx context.Context, t *Task) error {
	rows, err := t.rows()
	if err != nil {
		return err
	}
	if amended, err := e.Ledger.AmendTask(context.WithoutCancel(ctx), rows.Task); err != nil || !amended {
		return cmp.Or(err, changedMeanwhile(t.ID))
	}
	e.emitRunEnd(t)
	return nil
}

func changedMeanwhile(id string) error {
	return fault.New(fault.Conflict, "revision_mismatch", "%s changed meanwhile.", id).WithHint("Read it with get_task, and decide again.")
}

func (t *Task) stamp(by Actor, s step, previous Status) {
	t.Revision++
	t.UpdatedAt = now()
	t.Receipt = Receipt{
		TaskID: t.ID, Action: s.action, PreviousStatus: previous, Status: t.Status, Revision: t.Revision,
		Note: s.note, Account: by.Account, CallID: by.CallID, At: t.UpdatedAt,
	}
	if t.Run != nil {
		t.Receipt.RunID = t.Run.ID
	}
}

// allows refuses an action unless the task has one of the statuses.
func (t Task) allows(action string, from ...Status) error {
	if slices.Contains(from, t.Status) {
		return t.checkNoMerge()
	}
	hint := t.NextStep()
	if action == "close" {
		hint = `To give it up, call update_task "cancel" first.`
	}
	return fault.New(fault.Conflict, "illegal_transition", "%s is %s, which rules out %s.", t.ID, t.Status, action).WithHint("%s", hint)
}
