package agents

import (
	"context"

	"gangway/internal/policy"
	"gangway/internal/tool"
)

type getInput struct {
	taskID
}

func (h handlers) getTask() *tool.Tool {
	return tool.Structured(tool.Spec{
		Name:        "get_task",
		Description: "Read a task, its evidence and any pending request.",
		Toolset:     tool.Agents, Effect: policy.Read, MinProfile: policy.Agent, Lane: tool.Wait,
	}, func(ctx context.Context, call *tool.Call, in getInput) (taskResult, error) {
		t, err := h.engine.Get(ctx, actor(call), in.TaskID)
		if err != nil {
			return taskResult{}, err
		}
		return h.report(ctx, call, t)
	})
}
