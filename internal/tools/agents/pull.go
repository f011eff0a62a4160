package agents

import (
	"context"
	"strings"
	"time"

	"gangway/internal/config"
	"gangway/internal/policy"
	"gangway/internal/run"
	"gangway/internal/task"
	"gangway/internal/tool"
)

// pullWait is how long a claim waits for its tree, and a report for its verdict.
const pullWait = 40 * time.Second

type puller struct {
	handlers
	claimer *task.Claimer
}

// ToolsFor declares the toolset of a --task-role. A junior and a principal get the pull side alone.
func ToolsFor(role string, engine *task.Engine) []*tool.Tool {
	if role == config.RoleOwner {
		return Tools(engine)
	}
	p := puller{handlers{engine: engine}, engine.Claimer(role)}
	report := reportResult[task.Work](p, "Hand in your task. Gangway then verifies the scope and runs the checks, and its verdict stands.")
	if role == config.RolePrincipal {
		report = reportResult[task.Findings](p, "Hand in your diagnosis.")
	}
	return []*tool.Tool{p.inspect(), p.claim(), p.claimNext(), report, p.reportBlocked(), p.get()}
}

type taskRef struct {
	taskID
	Revision int `json:"revision" doc:"Refuse unless still current" min:"1"`
}

func (r taskRef) ref() task.Ref { return task.Ref{ID: r.TaskID, Revision: r.Revision} }

// assignment is a task as its claimer sees it.
type assignment struct {
	taskResult
	// Workspace is where to work, while there is work to do.
	Workspace string  `json:"workspace,omitempty"`
	Payload   *object `json:"payload,omitempty"`
	Feedback  string  `json:"feedback,omitempty"`
}

// show waits for what Gangway is doing to a task of the caller's.
func (p puller) show(ctx context.Context, call *tool.Call, id string, wait time.Duration) (assignment, error) {
	t, err := p.claimer.Await(ctx, actor(call), id, wait)
	if err != nil {
		return assignment{}, err
	}
	shown := assignment{taskResult: p.report(ctx, t)}
	switch {
	case t.Status != task.Running:
		shown.Hint = "It is with its owner now. Take another with claim_next_task."
	case t.Run.Outcome == nil:
		shown.Hint = "Gangway is at work on its tree: change nothing, and wait with get_task."
	default:
		shown.Workspace, shown.Payload, shown.Feedback = t.ID, objectOf(&t.Payload), strings.TrimSpace(t.Feedback+"\n\n"+run.RebaseFeedback(*t.Site))
		if t.Isolation == task.InPlace {
			shown.Workspace = call.Workspaces.AliasOf(t.Authority.Workspace)
		}
		shown.Hint = "Pass this workspace to every tool, and do not commit. End with report_result or report_blocked."
	}
	return shown, nil
}

// pulling declares a tool that takes a step with a task.
func pulling[In any](p puller, name, description string, step func(context.Context, task.Actor, In) (task.Task, error)) *tool.Tool {
	return tool.Structured(tool.Spec{Name: name, Description: description, Toolset: tool.Agents, Effect: policy.Execute, OpenWorld: true, Lane: tool.Wait},
		func(ctx context.Context, call *tool.Call, in In) (assignment, error) {
			began := time.Now()
			t, err := step(ctx, actor(call), in)
			if err != nil {
				return assignment{}, err
			}
			return p.show(ctx, call, t.ID, pullWait-time.Since(began))
		})
}

func (p puller) claim() *tool.Tool {
	return pulling(p, "claim_task", "Take a ready task. The reply has its payload and the workspace to work in.",
		func(ctx context.Context, by task.Actor, in taskRef) (task.Task, error) {
			return p.claimer.Claim(ctx, by, in.ref())
		})
}

func (p puller) claimNext() *tool.Tool {
	return pulling(p, "claim_next_task", "Take the oldest task that is ready for your role.",
		func(ctx context.Context, by task.Actor, _ struct{}) (task.Task, error) {
			return p.claimer.ClaimNext(ctx, by)
		})
}

func reportResult[Body any, Result interface {
	*Body
	task.Result
}](p puller, description string) *tool.Tool {
	type input struct {
		taskRef
		Outcome string `json:"outcome" required:"true" enum:"completed|failed"`
		Result  Body   `json:"result" required:"true"`
	}
	return pulling(p, "report_result", description, func(ctx context.Context, by task.Actor, in input) (task.Task, error) {
		return p.claimer.ReportResult(ctx, by, in.ref(), task.Status(in.Outcome), Result(&in.Result))
	})
}

type blockedInput struct {
	taskRef
	Blocker struct {
		Reason        string   `json:"reason" required:"true" doc:"code, test_failure, validation_environment, permission, tool_failure, external_dependency, scope_conflict, plan_conflict, decision_required, context_stale, repository_diverged or other"`
		Summary       string   `json:"summary" required:"true"`
		NeedFromOwner string   `json:"need_from_owner"`
		EvidenceRefs  []string `json:"evidence_refs"`
	} `json:"blocker" required:"true"`
}

func (p puller) reportBlocked() *tool.Tool {
	return pulling(p, "report_blocked", "Give your task back because you need something from its owner. Your changes are kept.",
		func(ctx context.Context, by task.Actor, in blockedInput) (task.Task, error) {
			return p.claimer.ReportBlocked(ctx, by, in.ref(), run.Blocker(in.Blocker))
		})
}

func (p puller) get() *tool.Tool {
	type input struct {
		taskID
		WaitMS int `json:"wait_ms" doc:"Up to 50000; returns once Gangway has prepared or verified the tree" min:"0"`
	}
	return tool.Structured(tool.Spec{
		Name: "get_task", Description: "Read a task that you claimed, and Gangway's verdict on it.",
		Toolset: tool.Agents, Effect: policy.Read, MinProfile: policy.Agent, Lane: tool.Wait,
	}, func(ctx context.Context, call *tool.Call, in input) (assignment, error) {
		return p.show(ctx, call, in.TaskID, patience(in.WaitMS))
	})
}

type claimable struct {
	Task struct {
		TaskID       string         `json:"task_id"`
		Type         task.Type      `json:"type"`
		Status       task.Status    `json:"status"`
		Revision     int            `json:"revision"`
		AssigneeRole string         `json:"assignee_role"`
		Isolation    task.Isolation `json:"isolation"`
		Workspace    string         `json:"workspace"`
		BaseCommit   string         `json:"base_commit"`
		Branch       string         `json:"branch,omitempty"`
	} `json:"task"`
}

func (p puller) inspect() *tool.Tool {
	return tool.Structured(tool.Spec{
		Name: "inspect_claimable_task", Description: "See whether you can claim a task, with its revision and base commit. It shows no payload.",
		Toolset: tool.Agents, Effect: policy.Read, MinProfile: policy.Agent,
	}, func(ctx context.Context, call *tool.Call, in taskID) (shown claimable, err error) {
		t, err := p.claimer.Inspect(ctx, actor(call), in.TaskID)
		if err != nil {
			return shown, err
		}
		s := &shown.Task
		s.TaskID, s.Type, s.Status, s.Revision, s.AssigneeRole, s.Isolation = t.ID, t.Type, t.Status, t.Revision, p.claimer.Role, t.Isolation
		s.Workspace, s.BaseCommit, s.Branch = call.Workspaces.AliasOf(t.Authority.Workspace), t.Site.Base, t.Site.Branch
		return shown, nil
	})
}

// showClaim adds what an outside worker has to do with a task.
func (h handlers) showClaim(result *taskResult, t task.Task) {
	if t.Claim == nil {
		return
	}
	result.Task.AssigneeRole = t.Claim.Role
	if t.Claimed() && t.Run.Outcome != nil {
		result.Run = nil // It only prepared the tree, and its status would pass for the task's.
	}
	if result.Task.Evidence != nil && t.Claim.Report != nil {
		result.Task.Evidence.WorkerReported = objectOf(&t.Claim.Report)
	}
	if result.Task.Abandoned = h.engine.Abandoned(t); result.Task.Abandoned {
		result.Hint = `The server that claimed it has gone, and nobody can report it. Call update_task "recover", then "resume". Its work is kept.`
	}
}
