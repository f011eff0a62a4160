package cli

import (
	"cmp"
	"context"

	"gangway/internal/app"
	"gangway/internal/run"
	"gangway/internal/task"
)

type taskStatus struct {
	TaskID    string      `json:"task_id"`
	Status    task.Status `json:"status"`
	RunID     string      `json:"run_id,omitempty"`
	RunStatus run.Status  `json:"run_status,omitempty"`
	Workspace string      `json:"workspace"`
	Goal      string      `json:"goal"`
	Worktree  string      `json:"worktree,omitempty"`
	Kept      string      `json:"kept,omitempty"`
}

// tasksOfNote are those that run, and those that hold work for their owner to deal with.
func tasksOfNote(ctx context.Context, a *app.App) ([]taskStatus, error) {
	all, err := a.Tasks.Outstanding(ctx)
	noted := []taskStatus{}
	for _, t := range all {
		if t.Status == task.Ready {
			continue
		}
		status := taskStatus{TaskID: t.ID, Status: t.Status, Workspace: t.Authority.Workspace, Goal: t.Title(), Worktree: t.Worktree(), Kept: t.Kept}
		if t.Run != nil {
			status.RunID, status.RunStatus = t.Run.ID, t.Run.Status
		}
		noted = append(noted, status)
	}
	return noted, err
}

func (t taskStatus) cells() []string {
	state := string(t.Status)
	// The run of a claimed task has ended once it has made the tree.
	if t.Status == task.Running && t.RunStatus != "" && t.RunStatus != run.Completed {
		state = string(t.RunStatus)
	}
	return []string{t.TaskID, state + when(t.Kept != "", " (kept)"), cmp.Or(t.Worktree, t.Workspace), t.Goal}
}
