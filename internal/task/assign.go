package task

import (
	"cmp"
	"context"
	"fmt"

	"gangway/internal/fault"
	"gangway/internal/ident"
	"gangway/internal/lease"
	"gangway/internal/run"
	"gangway/internal/store"
	"gangway/internal/telemetry"
	"gangway/internal/workspace"
)

// Assignment says which chat agent a task was given to. Such a task has no run:
// the agent works in the workspace with tools of its own, and nothing is verified.
type Assignment struct {
	Agent string `json:"agent"`
	// WorkingPath is a folder of the workspace.
	WorkingPath string `json:"working_path"`
	// MessageID names the latest attempt to tell the agent.
	MessageID string `json:"message_id"`
	// Orphaned says that the agent was unregistered while it had the task.
	Orphaned bool `json:"orphaned,omitempty"`
	// Summary is the word of whoever ended the assignment.
	Summary string `json:"summary,omitempty"`
}

// Assigned reports whether a chat agent has the task now.
func (t Task) Assigned() bool { return t.Status == Running && t.Assignment != nil }

// Worker names who has the task: a chat agent, or else a worker profile.
func (t Task) Worker() string {
	if t.Assignment != nil {
		return lease.ChatHolder(t.Assignment.Agent)
	}
	return t.WorkerProfile
}

func (t Task) assignedHint() string {
	return fmt.Sprintf("The chat agent %s has it. Follow it with list_agent_tasks, and end it with complete_agent_task.", t.Assignment.Agent)
}

// unobserved refuses what needs to know which changes are the task's.
func (t Task) unobserved() error {
	return fault.New(fault.Conflict, "wrong_task_type", "%s was a chat agent's, so Gangway does not know what it changed.", t.ID).
		WithHint("Review the workspace with git_status and git_diff, and commit with git_commit.")
}

// Peek reads a task for a process that has no engine, and writes nothing.
func Peek(ctx context.Context, ledger *store.Ledger, id string) (Task, error) {
	return (&Engine{Ledger: ledger}).load(ctx, id)
}

// Assigned returns the tasks that chat agents have now.
func (e *Engine) Assigned(ctx context.Context) (assigned []Task, err error) {
	running, err := e.stored(ctx, Running)
	for _, t := range running {
		if t.Assigned() {
			assigned = append(assigned, t)
		}
	}
	return assigned, err
}

// CheckAssignable refuses what a chat agent could not be asked in the view's workspace.
func (e *Engine) CheckAssignable(view *workspace.View, p Payload, correlationID string) error {
	if view.Mirror() != nil {
		return fault.New(fault.InvalidRequest, "task_in_worktree", "A task cannot be created in another task's worktree.").
			WithHint("Name a workspace by its alias.")
	}
	return cmp.Or(e.checkPayload(p), checkCorrelation(correlationID))
}

// Assign records a task that has passed [Engine.CheckAssignable]. It is never ready, so no other worker can take it first.
func (e *Engine) Assign(ctx context.Context, by Actor, view *workspace.View, p Payload, correlationID string, a Assignment) (Task, error) {
	t := Task{
		ID: ident.New(idPrefix), Type: Implementation, Status: Running, Authority: view.Authority(workspace.Path{}), CallID: by.CallID,
		CorrelationID: correlationID, Payload: p, Isolation: InPlace, Assignment: &a,
	}
	t.HomeOf, t.Span = t.ID, telemetry.SpanFrom(ctx).Child()
	t.stamp(by, step{action: "assign", note: a.Agent}, "")
	t.CreatedAt = t.UpdatedAt
	rows, err := t.rows()
	if err == nil {
		_, err = e.Ledger.AddTask(context.WithoutCancel(ctx), rows)
	}
	if err != nil {
		return Task{}, err
	}
	e.emitRevision(t, false)
	return t, nil
}

// Reassign gives a chat agent's task to one again. ref must hold the revision that the caller decided on.
func (e *Engine) Reassign(ctx context.Context, by Actor, ref Ref, p Payload, a Assignment) (Task, error) {
	return e.locked(ctx, by, ref, func(t *Task) error {
		return e.advance(ctx, by, t, step{action: "assign", from: []Status{Ready, Running, Blocked}, to: Running, note: a.Agent, apply: func(t *Task) error {
			t.Payload, t.Assignment, t.Blocker = p, &a, nil
			return nil
		}})
	})
}

// Ending is how an assignment ends.
type Ending struct {
	// Status is Completed, Cancelled or Blocked.
	Status   Status
	Summary  string
	Orphaned bool
}

// EndAssignment takes a task from its chat agent, and frees the agent's claims.
func (e *Engine) EndAssignment(ctx context.Context, by Actor, ref Ref, end Ending) (Task, error) {
	return e.locked(ctx, by, ref, func(t *Task) error {
		if err := checkLength("The summary", end.Summary); err != nil {
			return err
		}
		if err := e.freeAssignee(ctx, *t); err != nil {
			return err
		}
		return e.advance(ctx, by, t, step{action: "finish", from: []Status{Running}, to: end.Status, note: end.Summary, apply: func(t *Task) error {
			t.Assignment = new(*t.Assignment)
			t.Assignment.Summary, t.Assignment.Orphaned = end.Summary, end.Orphaned
			if end.Status == Blocked {
				t.Blocker = &run.Blocker{Reason: run.ReasonOther, Summary: cmp.Or(end.Summary, "The chat agent cannot go on.")}
			}
			return nil
		}})
	})
}

// freeAssignee comes before the step that ends an assignment. After it, the agent's claims may be those of its next task.
func (e *Engine) freeAssignee(ctx context.Context, t Task) error {
	if !t.Assigned() {
		return nil
	}
	_, err := e.Leases.UnclaimAll(ctx, lease.ChatHolder(t.Assignment.Agent))
	return err
}
