package agents

import (
	"context"

	"gangway/internal/agent"
	"gangway/internal/fault"
	"gangway/internal/policy"
	"gangway/internal/task"
	"gangway/internal/tool"
)

type respondInput struct {
	taskID
	RequestID            string   `json:"request_id" required:"true"`
	Decision             string   `json:"decision" required:"true" enum:"approve_once|approve_session|deny|cancel_task"`
	GrantedPermissionIDs []string `json:"granted_permission_ids" doc:"Default all requested"`
}

func (h handlers) respondToApproval() *tool.Tool {
	return tool.Structured(tool.Spec{
		Name:        "respond_to_approval",
		Description: "Decide a task's pending approval. approve_session lasts for this run.",
		Toolset:     tool.Agents, Effect: policy.Execute, Destructive: true, OpenWorld: true, Lane: tool.Control,
	}, func(ctx context.Context, call *tool.Call, in respondInput) (taskResult, error) {
		t, err := h.respond(ctx, call, in.TaskID, task.Response{
			RequestID: in.RequestID, Answer: agent.Answer{Decision: agent.Decision(in.Decision), GrantedPermissionIDs: in.GrantedPermissionIDs},
		})
		if err != nil {
			return taskResult{}, err
		}
		return h.report(ctx, t), nil
	})
}

type replyInput struct {
	taskID
	Answers   []agent.Reply `json:"answers" doc:"One for each pending question" record:"masked"`
	RequestID string        `json:"request_id" doc:"Default the pending one"`
	Message   string        `json:"message"`
}

func (h handlers) replyToTask() *tool.Tool {
	return tool.Structured(tool.Spec{
		Name:        "reply_to_task",
		Description: "Answer a running agent's questions, or steer it with a message.",
		Toolset:     tool.Agents, Effect: policy.Execute, Destructive: true, OpenWorld: true, Lane: tool.Control,
	}, func(ctx context.Context, call *tool.Call, in replyInput) (taskResult, error) {
		var t task.Task
		var err error
		switch {
		case (len(in.Answers) == 0) == (in.Message == ""):
			err = fault.New(fault.InvalidRequest, "answers_or_message", "Send either answers or a message.").
				WithHint("answers settle a pending question, and a message steers the agent.")
		case in.Message != "":
			t, err = h.engine.Steer(ctx, actor(call), in.TaskID, in.Message)
		default:
			t, err = h.engine.Respond(ctx, actor(call), in.TaskID, task.Response{RequestID: in.RequestID, Answer: agent.Answer{Answers: in.Answers}})
		}
		if err != nil {
			return taskResult{}, err
		}
		return h.report(ctx, t), nil
	})
}
