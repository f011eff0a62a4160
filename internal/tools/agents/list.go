package agents

import (
	"context"
	"time"

	"gangway/internal/policy"
	"gangway/internal/run"
	"gangway/internal/task"
	"gangway/internal/tool"
)

type listInput struct {
	Status        string `json:"status" enum:"ready|running|blocked|failed|completed|cancelled|closed"`
	Active        bool   `json:"active" doc:"All but closed"`
	CorrelationID string `json:"correlation_id"`
	Workspace     string `json:"workspace"`
	Limit         int    `json:"limit" default:"20" min:"1" max:"50"`
	Cursor        int64  `json:"cursor" doc:"A reply's next_cursor" min:"0"`
}

type listedTask struct {
	TaskID        string      `json:"task_id"`
	Type          task.Type   `json:"type,omitempty"`
	Status        task.Status `json:"status"`
	Revision      int         `json:"revision"`
	Goal          string      `json:"goal"`
	Workspace     string      `json:"workspace,omitempty"`
	RunStatus     run.Status  `json:"run_status,omitempty"`
	Reason        string      `json:"reason,omitempty"`
	MergedCommit  string      `json:"merged_commit,omitempty"`
	CorrelationID string      `json:"correlation_id,omitempty"`
	Kept          string      `json:"kept,omitempty"`
	Worktree      string      `json:"worktree,omitempty"`
	UpdatedAt     string      `json:"updated_at"`
}

type listResult struct {
	Tasks      []listedTask `json:"tasks"`
	NextCursor int64        `json:"next_cursor,omitempty"`
}

func (h handlers) listTasks() *tool.Tool {
	return tool.Structured(tool.Spec{
		Name:        "list_tasks",
		Description: "List tasks, newest first, including those of earlier connections.",
		Toolset:     tool.Agents, Effect: policy.Read, MinProfile: policy.Agent, Lane: tool.Control,
	}, func(ctx context.Context, call *tool.Call, in listInput) (listResult, error) {
		query, err := in.query(call)
		if err != nil {
			return listResult{}, err
		}
		found, next, err := h.engine.List(ctx, query)
		result := listResult{Tasks: make([]listedTask, len(found)), NextCursor: next}
		for i, t := range found {
			result.Tasks[i] = listed(t, call.Workspaces.AliasOf(t.Authority.Workspace))
		}
		return result, err
	})
}

func (in listInput) query(call *tool.Call) (task.Query, error) {
	if in.Workspace != "" {
		if _, err := call.View(in.Workspace); err != nil {
			return task.Query{}, err
		}
	}
	query := task.Query{Cursor: in.Cursor, Limit: in.Limit, Visible: func(t task.Task) bool {
		return call.Covers(t.Authority) && (!in.Active || t.Status != task.Closed) &&
			(in.CorrelationID == "" || in.CorrelationID == t.CorrelationID) && (in.Workspace == "" || call.Workspace() == t.Authority.Workspace)
	}}
	if in.Status != "" {
		query.Statuses = []task.Status{task.Status(in.Status)}
	}
	return query, nil
}

func listed(t task.Task, alias string) listedTask {
	entry := listedTask{
		TaskID: t.ID, Type: unusual(t.Type, task.Implementation), Status: t.Status, Revision: t.Revision, Goal: t.Title(), Workspace: alias,
		MergedCommit: t.MergedCommit, CorrelationID: t.CorrelationID, Kept: t.Kept, UpdatedAt: t.UpdatedAt.Format(time.RFC3339),
	}
	if t.Status == task.Running && t.Run != nil {
		entry.RunStatus = t.Run.Status
	}
	if t.Blocker != nil {
		entry.Reason = t.Blocker.Reason
	}
	if t.Kept != "" {
		entry.Worktree = t.Worktree()
	}
	return entry
}
