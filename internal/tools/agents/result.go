package agents

import (
	"context"
	"time"

	"gangway/internal/plainjson"
	"gangway/internal/run"
	"gangway/internal/task"
)

// taskResult is the contract's Task.
type taskResult struct {
	Task          shownTask      `json:"task"`
	Run           *shownRun      `json:"run,omitempty"`
	Receipt       shownReceipt   `json:"receipt"`
	Overlaps      []task.Overlap `json:"overlaps,omitempty"`
	Preflight     *object        `json:"preflight,omitempty"`
	RoutingAdvice *object        `json:"routing_advice,omitempty"`
	Hint          string         `json:"hint,omitempty"`
}

type shownTask struct {
	TaskID           string         `json:"task_id"`
	Type             task.Type      `json:"type,omitempty"`
	Status           task.Status    `json:"status"`
	Revision         int            `json:"revision"`
	Isolation        task.Isolation `json:"isolation,omitempty"`
	CorrelationID    string         `json:"correlation_id,omitempty"`
	DependsOn        []string       `json:"depends_on,omitempty"`
	Worktree         string         `json:"worktree,omitempty"`
	Kept             string         `json:"kept,omitempty"`
	RescuedTo        string         `json:"rescued_to,omitempty"`
	MergedCommit     string         `json:"merged_commit,omitempty"`
	Merge            *object        `json:"merge,omitempty"`
	Checkpoint       *object        `json:"checkpoint,omitempty"`
	SourceCheckpoint *object        `json:"source_checkpoint,omitempty"`
	AssigneeRole     string         `json:"assignee_role,omitempty"`
	ChatAgent        string         `json:"chat_agent,omitempty"`
	Abandoned        bool           `json:"abandoned,omitempty"`
	Blocker          *run.Blocker   `json:"blocker,omitempty"`
	Evidence         *shownEvidence `json:"evidence,omitempty"`
}

type shownEvidence struct {
	WorkerReported      *object       `json:"worker_reported,omitempty"`
	RunnerObserved      *run.Observed `json:"runner_observed,omitempty"`
	ServerAuthoritative *object       `json:"server_authoritative"`
}

type shownRun struct {
	RunID          string     `json:"run_id"`
	Status         run.Status `json:"status"`
	Phase          string     `json:"phase,omitempty"`
	JobID          string     `json:"job_id,omitempty"`
	WorkerProfile  string     `json:"worker_profile,omitempty"`
	ErrorCode      string     `json:"error_code,omitempty"`
	PendingRequest *object    `json:"pending_request,omitempty"`
	Result         *object    `json:"result,omitempty"`
	Warnings       []string   `json:"warnings,omitempty"`
	DeadlineAt     string     `json:"deadline_at,omitempty"`
}

type shownReceipt struct {
	TaskID         string      `json:"task_id"`
	Action         string      `json:"action"`
	PreviousStatus task.Status `json:"previous_status,omitempty"`
	Status         task.Status `json:"status"`
	Revision       int         `json:"revision"`
}

// object is a part of a result whose members the schema leaves open.
type object struct{ value any }

func (o object) MarshalJSON() ([]byte, error) { return plainjson.Marshal(o.value) }

func objectOf[T any](value *T) *object {
	if value == nil {
		return nil
	}
	return &object{value}
}

// unusual leaves out a value that goes without saying.
func unusual[T comparable](value, usual T) (shown T) {
	if value != usual {
		return value
	}
	return shown
}

func (h handlers) report(ctx context.Context, t task.Task) taskResult {
	result := taskResult{
		Task: shownTask{
			TaskID: t.ID, Type: unusual(t.Type, task.Implementation), Status: t.Status, Revision: t.Revision,
			Isolation: unusual(t.Isolation, task.InWorktree), CorrelationID: t.CorrelationID, DependsOn: t.DependsOn,
			Worktree: t.Worktree(), Kept: t.Kept, RescuedTo: t.RescuedTo, MergedCommit: t.MergedCommit, Blocker: t.Blocker,
			Merge: objectOf(t.Merge), Checkpoint: objectOf(t.LastCheckpoint()), SourceCheckpoint: objectOf(t.SourceCheckpoint),
		},
		Receipt: shownReceipt{t.ID, t.Receipt.Action, t.Receipt.PreviousStatus, t.Receipt.Status, t.Receipt.Revision},
		Hint:    t.Hint(),
	}
	if e := t.Evidence; e != nil {
		result.Task.Evidence = &shownEvidence{objectOf(e.WorkerReported), e.RunnerObserved, objectOf(&e.ServerAuthoritative)}
	}
	if t.Run != nil {
		if result.Run = showRun(t.Run); result.Run.PendingRequest != nil {
			result.Run.PendingRequest = h.advisedRequest(ctx, t)
		}
	}
	if t.Assignment != nil {
		result.Task.ChatAgent = t.Assignment.Agent
	}
	h.showClaim(&result, t)
	return result
}

func showRun(r *task.Run) *shownRun {
	shown := &shownRun{RunID: r.ID, Status: r.Status, JobID: r.JobID, WorkerProfile: r.WorkerProfile, Warnings: r.Warnings}
	if r.Outcome == nil {
		shown.Phase, shown.PendingRequest, shown.DeadlineAt = r.Phase, objectOf(r.Pending), r.Deadline.Format(time.RFC3339)
	} else {
		shown.ErrorCode, shown.Result = r.Outcome.ErrorCode, objectOf(r.Outcome.Result)
	}
	return shown
}
