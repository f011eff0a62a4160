package agents

import (
	"context"

	"gangway/internal/policy"
	"gangway/internal/task"
	"gangway/internal/tool"
)

type mergeInput struct {
	taskID
	Revision int `json:"revision" min:"1"`
}

func (h handlers) mergeTask() *tool.Tool {
	return tool.Structured(tool.Spec{
		Name: "merge_task",
		Description: "Commit a completed task's verified change to the current branch, keeping uncommitted work. Checks rerun if the branch has moved. " +
			"On a conflict or failed check nothing changes: resume the task. Safe to repeat.",
		Toolset: tool.Agents, Effect: policy.Execute, Destructive: true, OpenWorld: true, Lane: tool.Wait,
	}, func(ctx context.Context, call *tool.Call, in mergeInput) (taskResult, error) {
		t, err := h.engine.Merge(ctx, actor(call), task.Ref{ID: in.TaskID, Revision: in.Revision}, patience(int(tool.MaxWait.Milliseconds())))
		if err != nil {
			return taskResult{}, err
		}
		return h.report(ctx, t), nil
	})
}
