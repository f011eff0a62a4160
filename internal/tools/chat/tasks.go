package chat

import (
	"context"
	"fmt"

	"gangway/internal/chat"
	"gangway/internal/policy"
	"gangway/internal/task"
	"gangway/internal/tool"
)

type shownTask struct {
	TaskID string `json:"task_id"`
	// CorrelationID is the task_id that the caller chose.
	CorrelationID  string `json:"correlation_id,omitempty"`
	Name           string `json:"name"`
	Status         string `json:"status"`
	Objective      string `json:"objective"`
	Workspace      string `json:"workspace,omitempty"`
	WorkingPath    string `json:"working_path"`
	Summary        string `json:"summary,omitempty"`
	DispatchStatus string `json:"dispatch_status,omitempty"`
	DispatchError  string `json:"dispatch_error,omitempty"`
	MessageID      string `json:"message_id,omitempty"`
	wait
	Hint string `json:"hint,omitempty"`
}

func (h handlers) showTask(call *tool.Call, t task.Task) shownTask {
	m := h.engine.Dispatch(t)
	shown := shownTask{
		TaskID: t.ID, CorrelationID: t.CorrelationID, Name: t.Assignment.Agent, Status: chat.StatusOf(t), Objective: t.Title(),
		Workspace: call.Workspaces.AliasOf(t.Authority.Workspace), WorkingPath: t.Assignment.WorkingPath,
		Summary: fmt.Sprintf("%.200s", t.Assignment.Summary), DispatchStatus: string(m.Status), MessageID: m.ID,
	}
	switch {
	case m.Status == chat.OK:
		shown.DispatchStatus = "dispatched"
	case m.Status != "" && m.Status.Final():
		shown.DispatchStatus, shown.DispatchError = "dispatch_failed", m.Failure()
		if t.Assigned() {
			shown.wait, shown.Hint = waitUntil(m.Until), hintOf(m)+" To send the task again, call assign_agent_task with only name and task_id."
		}
	}
	return shown
}

type taskOutput struct {
	Task shownTask `json:"task"`
	// Overlaps are the open tasks of other workers that may change the same paths.
	Overlaps []task.Overlap `json:"overlaps,omitempty"`
}

type assignInput struct {
	agentName
	TaskID    string `json:"task_id" doc:"A name of your own, or an earlier task to give again"`
	Objective string `json:"objective" doc:"Needed for a new task"`
	tool.InWorkspace
	WorkingPath        string   `json:"working_path" doc:"The folder from which the scopes start"`
	ReadScopes         []string `json:"read_scopes"`
	WriteScopes        []string `json:"write_scopes" doc:"Files or folders, which are claimed for the agent"`
	AcceptanceCriteria []string `json:"acceptance_criteria"`
}

func (h handlers) assignAgentTask() *tool.Tool {
	return tool.Structured(tool.Spec{
		Name: "assign_agent_task", Effect: policy.Execute, Destructive: true, OpenWorld: true,
		Description: "Give a chat agent its one open task. It is sent in the background: wait with read_agent_reply. Gangway does not verify the work.",
	}, func(ctx context.Context, call *tool.Call, in assignInput) (taskOutput, error) {
		t, err := h.engine.Assign(ctx, actor(call), chat.Order{
			Agent: in.Name, TaskID: in.TaskID, Objective: in.Objective, Workspace: in.Workspace, WorkingPath: in.WorkingPath,
			ReadScopes: in.ReadScopes, WriteScopes: in.WriteScopes, AcceptanceCriteria: in.AcceptanceCriteria,
		})
		if err != nil {
			return taskOutput{}, err
		}
		return taskOutput{h.showTask(call, t), h.engine.Overlaps(ctx, actor(call), t)}, nil
	})
}

type completeInput struct {
	agentName
	TaskID  string `json:"task_id" required:"true"`
	Status  string `json:"status" enum:"completed|cancelled|blocked" default:"completed"`
	Summary string `json:"summary"`
}

func (h handlers) completeAgentTask() *tool.Tool {
	return tool.Structured(tool.Spec{
		Name: "complete_agent_task", Effect: policy.Write, Idempotent: true,
		Description: "End a chat agent's open task, and free its claims. A blocked or orphaned one can be cancelled.",
	}, func(ctx context.Context, call *tool.Call, in completeInput) (taskOutput, error) {
		t, err := h.engine.Complete(ctx, actor(call), in.Name, in.TaskID, task.Ending{Status: task.Status(in.Status), Summary: in.Summary})
		if err != nil {
			return taskOutput{}, err
		}
		return taskOutput{Task: h.showTask(call, t)}, nil
	})
}

type listTasksInput struct {
	Status string `json:"status" enum:"assigned|completed|cancelled|blocked|orphaned|ready|closed"`
	Name   string `json:"name" doc:"Only this agent's"`
	Limit  int    `json:"limit" default:"20" min:"1" max:"25"`
	Cursor int64  `json:"cursor" doc:"A reply's next_cursor" min:"0"`
}

type listTasksOutput struct {
	Count      int         `json:"count"`
	Tasks      []shownTask `json:"tasks"`
	NextCursor int64       `json:"next_cursor,omitempty"`
}

func (h handlers) listAgentTasks() *tool.Tool {
	return tool.Structured(tool.Spec{
		Name: "list_agent_tasks", Effect: policy.Read, Lane: tool.Control,
		Description: "List the chat agents' tasks, newest first, and how far each has been dispatched.",
	}, func(ctx context.Context, call *tool.Call, in listTasksInput) (listTasksOutput, error) {
		found, next, err := h.engine.Tasks.List(ctx, task.Query{Limit: in.Limit, Cursor: in.Cursor, Visible: func(t task.Task) bool {
			return t.Assignment != nil && (in.Status == "" || in.Status == chat.StatusOf(t)) && (in.Name == "" || chat.SameName(in.Name, t.Assignment.Agent))
		}})
		out := listTasksOutput{Count: len(found), Tasks: make([]shownTask, len(found)), NextCursor: next}
		for i, t := range found {
			out.Tasks[i] = h.showTask(call, t)
		}
		return out, err
	})
}
