package jobs

import (
	"cmp"
	"context"
	"fmt"
	"time"

	"gangway/internal/job"
	"gangway/internal/policy"
	"gangway/internal/tool"
)

// listedRunes of each command keep the longest page within a reply, even if all are escaped.
const listedRunes = 120

type listInput struct {
	Active bool  `json:"active" doc:"Only jobs that have not ended"`
	Limit  int   `json:"limit" default:"20" min:"1" max:"50"`
	Cursor int64 `json:"cursor" doc:"A reply's next_cursor" min:"0"`
}

type listedJob struct {
	JobID      string     `json:"job_id"`
	Status     job.Status `json:"status"`
	ExitCode   *int       `json:"exit_code" nullable:"true" min:"0"`
	Command    string     `json:"command"`
	Workspace  string     `json:"workspace,omitempty"`
	StartedAt  string     `json:"started_at"`
	DurationMS int64      `json:"duration_ms"`
}

type listResult struct {
	Jobs       []listedJob `json:"jobs"`
	NextCursor int64       `json:"next_cursor,omitempty"`
}

func (h handlers) listJobs() *tool.Tool {
	return tool.Structured(tool.Spec{
		Name:        "list_jobs",
		Description: "List jobs, newest first, including those of earlier connections.",
		Toolset:     tool.Jobs, Effect: policy.Read, MinProfile: policy.Agent, Lane: tool.Control,
	}, func(ctx context.Context, call *tool.Call, in listInput) (listResult, error) {
		found, next, err := h.engine.List(ctx, job.Query{Visible: call.Covers, OnlyActive: in.Active, Cursor: in.Cursor, Limit: in.Limit})
		aliases := map[string]string{}
		for _, w := range call.Workspaces.All() {
			aliases[w.Dir] = w.Alias
		}
		result := listResult{Jobs: make([]listedJob, len(found)), NextCursor: next}
		for i, j := range found {
			result.Jobs[i] = listedJob{
				JobID: j.ID, Status: j.Status, ExitCode: j.ExitCode, Command: fmt.Sprintf("%.*s", listedRunes, j.Label),
				Workspace: cmp.Or(aliases[j.Authority.Workspace], call.Workspaces.TaskAt(j.Authority.Workspace)), StartedAt: j.CreatedAt.UTC().Format(time.RFC3339), DurationMS: j.Duration().Milliseconds(),
			}
		}
		return result, err
	})
}
