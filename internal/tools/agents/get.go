package agents

import (
	"context"
	"time"

	"gangway/internal/policy"
	"gangway/internal/tool"
)

type getInput struct {
	taskID
	WaitMS int `json:"wait_ms" doc:"Up to 50000; returns once the task stops running or a request is pending" min:"0"`
}

func (h handlers) getTask() *tool.Tool {
	return tool.Structured(tool.Spec{
		Name:        "get_task",
		Description: "Read a task, its evidence and any pending request. Trust runner_observed; worker_reported is only a claim.",
		Toolset:     tool.Agents, Effect: policy.Read, MinProfile: policy.Agent, Lane: tool.Wait,
	}, func(ctx context.Context, call *tool.Call, in getInput) (taskResult, error) {
		t, err := h.engine.Get(ctx, actor(call), in.TaskID)
		if err == nil {
			t, err = h.awaitAsking(ctx, call, t, patience(in.WaitMS))
		}
		if err != nil {
			return taskResult{}, err
		}
		return h.reportOverlaps(ctx, call, t), nil
	})
}

// patience lets the reply to the longest wait arrive within the limit too.
func patience(waitMS int) time.Duration { return min(tool.WaitFor(waitMS), tool.MaxWait-time.Second) }
