package agents

import (
	"context"

	"gangway/internal/task"
	"gangway/internal/tool"
)

// taskResult is the contract's Task.
type taskResult struct {
	Task    shownTask    `json:"task"`
	Receipt task.Receipt `json:"receipt"`
}

type shownTask struct {
	TaskID   string      `json:"task_id"`
	Status   task.Status `json:"status"`
	Revision int         `json:"revision"`
}

func (h handlers) report(_ context.Context, _ *tool.Call, t task.Task) (taskResult, error) {
	return taskResult{Task: shownTask{TaskID: t.ID, Status: t.Status, Revision: t.Revision}, Receipt: t.Receipt}, nil
}
