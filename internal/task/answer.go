package task

import (
	"context"
	"time"

	"gangway/internal/agent"
	"gangway/internal/fault"
	"gangway/internal/policy"
	"gangway/internal/run"
)

// cancelPatience is how long an answer that cancels the task waits for its end.
const cancelPatience = 20 * time.Second

// Response settles a request of a task's agent.
type Response struct {
	// RequestID is the pending request if empty.
	RequestID string
	Answer    agent.Answer
	// LocalPerson says that somebody at this machine gave it, and no model.
	LocalPerson bool
}

// Respond gives the agent its answer. A request takes only one.
func (e *Engine) Respond(ctx context.Context, by Actor, id string, r Response) (Task, error) {
	t, err := e.Get(ctx, by, id)
	if err != nil {
		return Task{}, err
	}
	if t.Run != nil && r.RequestID == "" && t.Run.Pending != nil {
		r.RequestID = t.Run.Pending.ID
	}
	if t.Run == nil || r.RequestID == "" {
		return Task{}, fault.New(fault.NotFound, "request_not_found", "%s has no pending request.", id).WithHint("%s", t.NextStep())
	}
	if r.Answer.Decision != agent.Deny && r.Answer.Decision != agent.CancelTask {
		if err := e.checkDirector(ctx, by, t); err != nil {
			return Task{}, err
		}
	}
	answer := run.Answer{RequestID: r.RequestID, Answer: r.Answer, MayLeaveSandbox: r.LocalPerson || by.Profile == policy.Full, By: by.Account}
	if err := e.Runner.Answer(ctx, t.ref(), answer); err != nil {
		return Task{}, err
	}
	if t, err = e.reload(ctx, id); err == nil && r.Answer.Decision == agent.CancelTask {
		return e.Wait(ctx, t, cancelPatience)
	}
	return t, err
}

// Steer gives a message to the agent of a running task.
func (e *Engine) Steer(ctx context.Context, by Actor, id, message string) (Task, error) {
	t, err := e.Get(ctx, by, id)
	if err != nil {
		return Task{}, err
	}
	if !t.hasLiveRun() {
		return Task{}, fault.New(fault.Conflict, "task_not_active", "No agent of Gangway's is at work on %s, so the message was not sent.", id).WithHint("%s", t.NextStep())
	}
	if err := e.checkDirector(ctx, by, t); err != nil {
		return Task{}, err
	}
	return t, e.Runner.Steer(ctx, t.ref(), message)
}
