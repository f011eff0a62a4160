package agents

import (
	"context"

	"gangway/internal/policy"
	"gangway/internal/task"
	"gangway/internal/tool"
)

type createInput struct {
	Goal               string   `json:"goal" required:"true" doc:"One objective, when to stop, and what to return. Reaches the agent unaltered"`
	AllowedScope       []string `json:"allowed_scope" doc:"Files, folders or globs that may change; default everything"`
	ForbiddenScope     []string `json:"forbidden_scope"`
	AcceptanceCriteria []string `json:"acceptance_criteria"`
	Checks             []string `json:"checks" doc:"Registered commands that Gangway runs on the result"`
	MaxChangedLines    int      `json:"max_changed_lines" min:"1"`
	ContextFiles       []string `json:"context_files"`
	DependsOn          []string `json:"depends_on" doc:"Task ids; it waits for them and starts from their changes"`
	ContinueFrom       string   `json:"continue_from_task_id" doc:"Follow up in that task's conversation"`
	Type               string   `json:"type" enum:"implementation|diagnosis"`
	CheckpointID       string   `json:"checkpoint_id" doc:"What a diagnosis examines"`
	Isolation          string   `json:"isolation" enum:"worktree|in_place" default:"worktree"`
	Start              bool     `json:"start" doc:"Also delegate it"`
	WaitMS             int      `json:"wait_ms" min:"0"`
	WorkerProfile      string   `json:"worker_profile"`
	IdempotencyKey     string   `json:"idempotency_key" record:"digest"`
	CorrelationID      string   `json:"correlation_id"`
	Background         notes    `json:"background"`
	tool.InWorkspace
}

// notes are a task's background.
type notes struct {
	ParentIntent           string   `json:"parent_intent"`
	Risk                   string   `json:"risk"`
	ValidationRequirements []string `json:"validation_requirements"`
	KnowledgeRefs          []string `json:"knowledge_refs"`

	DesiredOutcome      string   `json:"desired_outcome"`
	ConfirmedFacts      []string `json:"confirmed_facts"`
	EvidenceRefs        []string `json:"evidence_refs"`
	DisprovedHypotheses []string `json:"disproved_hypotheses"`
	OpenQuestions       []string `json:"open_questions"`
	Constraints         []string `json:"constraints"`
}

func (in createInput) spec() task.Spec {
	return task.Spec{
		Payload: task.Payload{
			Goal: in.Goal, AllowedScope: in.AllowedScope, ForbiddenScope: in.ForbiddenScope, AcceptanceCriteria: in.AcceptanceCriteria,
			Checks: in.Checks, MaxChangedLines: in.MaxChangedLines,
			Background: task.Background{
				ContextFiles: in.ContextFiles, ParentIntent: in.Background.ParentIntent, Risk: in.Background.Risk,
				ValidationRequirements: in.Background.ValidationRequirements, KnowledgeRefs: in.Background.KnowledgeRefs,
				DesiredOutcome: in.Background.DesiredOutcome, ConfirmedFacts: in.Background.ConfirmedFacts, EvidenceRefs: in.Background.EvidenceRefs,
				DisprovedHypotheses: in.Background.DisprovedHypotheses, OpenQuestions: in.Background.OpenQuestions, Constraints: in.Background.Constraints,
			},
		},
		Isolation: task.Isolation(in.Isolation), WorkerProfile: in.WorkerProfile, DependsOn: in.DependsOn, ContinuesFrom: in.ContinueFrom,
		Type: task.Type(in.Type), CheckpointID: in.CheckpointID, CorrelationID: in.CorrelationID, Start: in.Start, Key: in.IdempotencyKey,
	}
}

func (h handlers) createTask() *tool.Tool {
	return tool.Structured(tool.Spec{
		Name:        "create_task",
		Description: "Define work for a coding agent. It works in its own git worktree from HEAD, and Gangway verifies the scope and runs the checks. Nothing is merged until merge_task.",
		Toolset:     tool.Agents, Effect: policy.Execute, Destructive: true, OpenWorld: true, Lane: tool.Wait,
	}, func(ctx context.Context, call *tool.Call, in createInput) (taskResult, error) {
		view, err := call.View(in.Workspace)
		if err != nil {
			return taskResult{}, err
		}
		t, err := h.engine.Create(ctx, actor(call), view, in.spec())
		if err != nil {
			return taskResult{}, err
		}
		return h.awaitStarted(ctx, call, t, in.WaitMS)
	})
}

type delegateInput struct {
	taskID
	WorkerProfile  string `json:"worker_profile"`
	Revision       int    `json:"revision" min:"1"`
	IdempotencyKey string `json:"idempotency_key" record:"digest"`
	WaitMS         int    `json:"wait_ms" min:"0"`
}

func (h handlers) delegateTask() *tool.Tool {
	return tool.Structured(tool.Spec{
		Name:        "delegate_task",
		Description: "Start a ready task. The run outlives this connection.",
		Toolset:     tool.Agents, Effect: policy.Execute, Destructive: true, OpenWorld: true, Lane: tool.Wait,
	}, func(ctx context.Context, call *tool.Call, in delegateInput) (taskResult, error) {
		t, err := h.engine.Delegate(ctx, actor(call), task.Ref{ID: in.TaskID, Revision: in.Revision},
			task.Delegation{WorkerProfile: in.WorkerProfile, Key: in.IdempotencyKey})
		if err != nil {
			return taskResult{}, err
		}
		return h.awaitStarted(ctx, call, t, in.WaitMS)
	})
}

func (h handlers) awaitStarted(ctx context.Context, call *tool.Call, t task.Task, waitMS int) (taskResult, error) {
	if waitMS == 0 {
		return h.reportAdvised(ctx, call, t), nil
	}
	// The advisor is asked during the wait, and not on top of it.
	defer h.engine.Preflight(ctx, t)()
	t, err := h.engine.Wait(ctx, t, patience(waitMS))
	if err != nil {
		return taskResult{}, err
	}
	return h.reportAdvised(ctx, call, t), nil
}

// reportAdvised is the report for a task that has just come into play.
func (h handlers) reportAdvised(ctx context.Context, call *tool.Call, t task.Task) taskResult {
	advice := h.engine.Preflight(ctx, t)
	result := h.reportOverlaps(ctx, call, t)
	result.advise(advice())
	return result
}

func (h handlers) reportOverlaps(ctx context.Context, call *tool.Call, t task.Task) taskResult {
	result := h.report(ctx, t)
	// A notice that cannot be given must not hide that the call took effect.
	result.Overlaps, _ = h.engine.Overlaps(ctx, actor(call), t)
	return result
}
