package task

import (
	"context"
	"sync"

	"gangway/internal/advisor"
	"gangway/internal/agent"
)

// Preflight starts to ask for advice on a task whose run has begun, and returns
// the wait for it. That yields nil where there is no advisor, or no agent was started.
func (e *Engine) Preflight(ctx context.Context, t Task) (await func() *advisor.TaskAdvice) {
	var advice *advisor.TaskAdvice
	var asking sync.WaitGroup
	if e.Advisor != nil && t.Status != Ready && t.Run != nil && t.Run.WorkerProfile != "" {
		asking.Go(func() {
			var settled bool
			advice = new(advisor.TaskAdvice)
			if *advice, settled = e.Advisor.Preflight(ctx, e.occasion(t, t.Run.ID), e.submission(t), e.Workers.Installed); settled {
				e.noteAdvice(t, "task.preflight", advice.Preflight)
				e.noteAdvice(t, "task.routing_advice", advice.Routing)
			}
		})
	}
	return func() *advisor.TaskAdvice {
		asking.Wait()
		return advice
	}
}

// ApprovalAdvice is nil unless there is an advisor, and the task waits for an approval.
func (e *Engine) ApprovalAdvice(ctx context.Context, t Task) *advisor.ApprovalAdvice {
	if e.Advisor == nil || t.Run == nil || t.Run.Pending == nil || t.Run.Pending.Kind != agent.KindApproval {
		return nil
	}
	request := t.Run.Pending
	advice, settled := e.Advisor.Approval(ctx, e.occasion(t, t.Run.ID+request.ID), e.submission(t), request.Payload)
	if settled {
		e.noteAdvice(t, "approval.advice", struct {
			RequestID string `json:"request_id"`
			advisor.ApprovalAdvice
		}{request.ID, advice})
	}
	return &advice
}

// DescribeAdvised is [Task.DescribePending] after any advice, where the agent's words cannot pass for it.
func (e *Engine) DescribeAdvised(ctx context.Context, t Task) string {
	return e.ApprovalAdvice(ctx, t).Sentence() + t.DescribePending()
}

func (e *Engine) occasion(t Task, id string) advisor.Occasion {
	return advisor.Occasion{Dir: e.dir(t.ID), ID: id}
}

func (e *Engine) submission(t Task) advisor.Submission {
	access := "workspace-write"
	if e.Workers.ReadOnly(t.Run.WorkerProfile) || t.Type == Diagnosis {
		access = "review"
	}
	return advisor.Submission{
		Runtime: t.Run.WorkerProfile, Workdir: e.Workspaces.AliasOf(t.Authority.Workspace), Profile: access, IsContinuation: t.ContinuesFrom != "",
		Prompt: t.Payload.Goal, AllowedScope: t.Payload.AllowedScope, ForbiddenScope: t.Payload.ForbiddenScope,
		AcceptanceCriteria: t.Payload.AcceptanceCriteria, Checks: t.Payload.Checks,
	}
}

func (e *Engine) noteAdvice(t Task, event string, advice any) {
	if err := e.Runner.Note(t.ref(), event, advice); err != nil {
		e.Log.Warn("recording advice", "task", t.ID, "error", err)
	}
}
