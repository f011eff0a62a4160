package agents

import (
	"context"

	"gangway/internal/advisor"
	"gangway/internal/run"
	"gangway/internal/task"
)

// advise adds what the advisor says of a run that has just begun, if anything.
func (r *taskResult) advise(advice *advisor.TaskAdvice) {
	if advice != nil {
		r.Preflight, r.RoutingAdvice = objectOf(&advice.Preflight), objectOf(&advice.Routing)
	}
}

// advisedRequest is the task's pending request, with any advice on it.
func (h handlers) advisedRequest(ctx context.Context, t task.Task) *object {
	return &object{struct {
		*run.Request
		Advice *advisor.ApprovalAdvice `json:"approval_advice,omitempty"`
	}{t.Run.Pending, h.engine.ApprovalAdvice(ctx, t)}}
}
