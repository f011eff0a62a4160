package task

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"reflect"
	"slices"
	"time"

	"gangway/internal/fault"
	"gangway/internal/ident"
	"gangway/internal/policy"
	"gangway/internal/store"
	"gangway/internal/telemetry"
	"gangway/internal/workspace"
)

// Spec asks for a task. What it leaves empty has its default.
type Spec struct {
	Type          Type
	Payload       Payload
	Isolation     Isolation
	WorkerProfile string
	DependsOn     []string
	ContinuesFrom string
	CorrelationID string
	// CheckpointID pins a diagnosis.
	CheckpointID string
	// Start also delegates it.
	Start bool
	// Key, if set, makes one task for this authority, however often the same Spec is sent.
	Key string
}

// Create records a task in the view's workspace.
func (e *Engine) Create(ctx context.Context, by Actor, view *workspace.View, spec Spec) (Task, error) {
	spec.Type, spec.Isolation = cmp.Or(spec.Type, Implementation), cmp.Or(spec.Isolation, InWorktree)
	authority := view.Authority(workspace.Path{})
	// The key comes before any check, because the first call may have changed what they look at.
	t, err := e.byKey(ctx, spec, authority)
	if errors.Is(err, store.ErrNotFound) {
		e.pruneIfDue(ctx)
		t, err = e.add(ctx, by, view, spec, authority)
	}
	if err != nil {
		return Task{}, err
	}
	if !spec.Start {
		return e.observe(ctx, t)
	}
	id := t.ID
	t, err = e.locked(ctx, by, Ref{ID: id}, func(t *Task) error {
		if t.Status != Ready || t.Run != nil {
			return nil // An earlier call got this far.
		}
		return e.delegate(ctx, by, t, Delegation{})
	})
	if err != nil {
		return Task{}, leftReady(id, err)
	}
	return t, nil
}

func (e *Engine) add(ctx context.Context, by Actor, view *workspace.View, spec Spec, authority policy.Authority) (Task, error) {
	t := Task{
		ID: ident.New(idPrefix), Type: spec.Type, Status: Ready, Authority: authority, CallID: by.CallID, CorrelationID: spec.CorrelationID,
		Payload: spec.Payload.relativeTo(authority.Workspace), Isolation: spec.Isolation, WorkerProfile: spec.WorkerProfile, ContinuesFrom: spec.ContinuesFrom,
		DependsOn: slices.Compact(slices.Sorted(slices.Values(spec.DependsOn))),
	}
	t.HomeOf, t.Span = t.ID, telemetry.SpanFrom(ctx).Child()
	if err := e.admit(ctx, by, view, &t, spec); err != nil {
		// A call with the same key may have got ahead, and be the reason.
		if earlier, keyErr := e.byKey(ctx, spec, authority); keyErr == nil {
			return earlier, nil
		}
		return Task{}, err
	}
	t.stamp(by, step{action: "create"}, "")
	t.CreatedAt = t.UpdatedAt
	rows, err := t.rows()
	if err != nil {
		return Task{}, err
	}
	// A follow-up may have less authority than its caller, whose key it is.
	rows.Authority = authority
	rows.KeyHash, rows.RequestHash = spec.hashes()
	added, err := e.Ledger.AddTask(context.WithoutCancel(ctx), rows)
	if err == nil && !added {
		return e.byKey(ctx, spec, authority)
	}
	if err == nil {
		e.emitRevision(t, false)
	}
	return t, err
}

// admit refuses a task that could not be done, and if it is to start, one that could not start now.
func (e *Engine) admit(ctx context.Context, by Actor, view *workspace.View, t *Task, spec Spec) error {
	if view.Mirror() != nil {
		return fault.New(fault.InvalidRequest, "task_in_worktree", "A task cannot be created in another task's worktree.").
			WithHint("Create it in that task's workspace, with depends_on.")
	}
	if err := cmp.Or(e.checkPayload(t.Payload), checkCorrelation(t.CorrelationID), e.follow(ctx, by, t), e.checkDependencies(ctx, by, t), e.pin(ctx, by, t, spec.CheckpointID)); err != nil {
		return err
	}
	if t.WorkerProfile != "" {
		if _, err := e.Workers.Get(t.WorkerProfile); err != nil {
			return err
		}
	}
	if spec.Start {
		_, err := e.prepare(ctx, *t, t.WorkerProfile)
		return err
	}
	_, err := e.site(ctx, view, *t)
	return err
}

// hashes are empty for a Spec with no key.
func (s Spec) hashes() (key, request string) {
	if s.Key == "" {
		return "", ""
	}
	// Only what was given, so that a field of a later release does not make a repeat look different.
	given := map[string]any{}
	for field, value := range reflect.ValueOf(s).Fields() {
		if !value.IsZero() {
			given[field.Name] = value.Interface()
		}
	}
	encoded, _ := json.Marshal(given) // It holds only text and numbers.
	return ident.Digest(s.Key), ident.Digest(encoded)
}

// byKey returns the task that already holds the key, or store.ErrNotFound.
func (e *Engine) byKey(ctx context.Context, spec Spec, authority policy.Authority) (Task, error) {
	key, request := spec.hashes()
	if key == "" {
		return Task{}, store.ErrNotFound
	}
	row, err := e.Ledger.TaskByKey(ctx, key, authority)
	if err != nil {
		return Task{}, err
	}
	if row.RequestHash != request {
		return Task{}, fault.New(fault.Conflict, "idempotency_key_reused", "That idempotency_key created %s, with other arguments.", row.ID).
			WithHint("Read that task with get_task, or send a new key for a new task.")
	}
	return decode(row)
}

func now() time.Time { return time.Now().UTC().Truncate(time.Millisecond) }
