package agents

import (
	"context"

	"gangway/internal/fault"
	"gangway/internal/policy"
	"gangway/internal/task"
	"gangway/internal/tool"
)

type updateInput struct {
	taskID
	Action   string `json:"action" required:"true" enum:"checkpoint|resume|recover|cancel|close"`
	Revision int    `json:"revision" doc:"Refuse unless still current" min:"1"`
	Feedback string `json:"feedback" doc:"For the agent on resume; otherwise a note"`
	Start    bool   `json:"start" doc:"resume: also delegate it"`

	AllowedScope    []string `json:"allowed_scope" doc:"resume: this and the next three replace the task's"`
	ForbiddenScope  []string `json:"forbidden_scope"`
	Checks          []string `json:"checks"`
	MaxChangedLines *int     `json:"max_changed_lines" min:"0"`

	Purpose string `json:"purpose" enum:"resume|review"`
	Discard bool   `json:"discard" doc:"close: remove a worktree with unmerged work"`
}

func (h handlers) updateTask() *tool.Tool {
	return tool.Structured(tool.Spec{
		Name: "update_task",
		Description: "checkpoint saves a stopped task's work as a commit. resume makes a stopped task ready again, in the same worktree. recover stops a stuck or crashed run and blocks the task. " +
			"cancel stops it for good. close ends a finished task. Work stays on disk.",
		Toolset: tool.Agents, Effect: policy.Execute, Destructive: true, OpenWorld: true, Lane: tool.Control,
	}, func(ctx context.Context, call *tool.Call, in updateInput) (taskResult, error) {
		t, err := h.update(ctx, actor(call), in)
		switch {
		case err != nil:
			return taskResult{}, err
		case in.Action == "resume":
			return h.reportAdvised(ctx, call, t), nil
		}
		return h.report(ctx, t), nil
	})
}

func (h handlers) update(ctx context.Context, by task.Actor, in updateInput) (task.Task, error) {
	resumes := in.Start || in.AllowedScope != nil || in.ForbiddenScope != nil || in.Checks != nil || in.MaxChangedLines != nil
	if resumes && in.Action != "resume" || in.Discard && in.Action != "close" || in.Purpose != "" && in.Action != "checkpoint" {
		return task.Task{}, fault.New(fault.InvalidRequest, "argument_not_for_action", "An argument does not go with %s.", in.Action).
			WithHint("discard is for close, and purpose for checkpoint. start, the scopes, checks and max_changed_lines are for resume.")
	}
	ref := task.Ref{ID: in.TaskID, Revision: in.Revision}
	switch in.Action {
	case "resume":
		return h.engine.Resume(ctx, by, ref, task.Resumption{
			Feedback: in.Feedback, Start: in.Start,
			AllowedScope: in.AllowedScope, ForbiddenScope: in.ForbiddenScope, Checks: in.Checks, MaxChangedLines: in.MaxChangedLines,
		})
	case "checkpoint":
		return h.engine.Checkpoint(ctx, by, ref, task.Purpose(in.Purpose))
	case "recover":
		return h.engine.Recover(ctx, by, ref, in.Feedback)
	case "cancel":
		return h.engine.Cancel(ctx, by, ref, in.Feedback)
	default:
		return h.engine.Close(ctx, by, ref, in.Feedback, in.Discard)
	}
}
