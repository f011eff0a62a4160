package jobs

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	"gangway/internal/fault"
	"gangway/internal/job"
	"gangway/internal/policy"
	"gangway/internal/tool"
	"gangway/internal/workspace"
)

const stepNameRunes = 40

type stepInput struct {
	commandInput
	Name          string `json:"name,omitempty" doc:"Label, or registered command"`
	AllowFailure  bool   `json:"allow_failure,omitempty"`
	CaptureOutput string `json:"capture_output,omitempty" enum:"redacted|discard"`
}

type fileInput struct {
	Name       string `json:"name" required:"true"`
	Content    string `json:"content" record:"masked"`
	Executable bool   `json:"executable,omitempty"`
}

// planInput is what two requests with one key must share, so every field is omitempty.
type planInput struct {
	Name           string      `json:"name,omitempty"`
	Steps          []stepInput `json:"steps,omitempty" required:"true" max:"32"`
	FinallySteps   []stepInput `json:"finally_steps,omitempty" doc:"Like steps; always run" shows:"command|argv" max:"16"`
	DependsOn      []string    `json:"depends_on,omitempty" doc:"Job ids to succeed first" max:"16"`
	TemporaryFiles []fileInput `json:"temporary_files,omitempty" doc:"Path: \"{{temp:NAME}}\"" max:"16"`
	Stage          bool        `json:"stage,omitempty" doc:"Draft for the owner to start"`
}

type startInput struct {
	planInput
	WaitMS         *int   `json:"wait_ms" min:"0"`
	IdempotencyKey string `json:"idempotency_key" record:"digest"`
	tool.InWorkspace
}

func (h handlers) startJob() *tool.Tool {
	return tool.Structured(tool.Spec{
		Name:        "start_job",
		Description: "Queue steps that run in turn until one fails. Follow with read_job.",
		Toolset:     tool.Jobs, Effect: policy.Execute, Destructive: true, OpenWorld: true, Lane: tool.Wait,
	}, func(ctx context.Context, call *tool.Call, in startInput) (jobResult, error) {
		if in.Stage {
			in.WaitMS = new(0)
		}
		deferrable := mayDefer(call, in.WaitMS)
		if deferrable || in.WaitMS == nil {
			in.WaitMS = new(0)
		}
		waiting, stop := waitingFor(ctx, *in.WaitMS)
		defer stop()
		request, err := h.plan(call, in)
		if err != nil {
			return jobResult{}, err
		}
		result, err := h.launch(ctx, waiting, request)
		result.deferred = deferrable
		return result, err
	})
}

func (h handlers) plan(call *tool.Call, in startInput) (request job.Request, err error) {
	if in.IdempotencyKey == "" && call.Caller.Account != policy.LocalAccount {
		return request, fault.New(fault.InvalidRequest, "missing_argument", "idempotency_key is required of remote callers.").
			WithHint("Send a key of your own, and the same one if you have to send the call again.")
	}
	view, err := call.View(in.Workspace)
	if err != nil {
		return request, err
	}
	request = job.Request{CallID: call.ID, Plan: true, Stage: in.Stage, Key: in.IdempotencyKey}
	for i := range in.Steps {
		in.Steps[i].later = i > 0 || len(in.DependsOn) > 0 || in.Stage
	}
	for i := range in.FinallySteps {
		in.FinallySteps[i].later = true
	}
	var labels []string
	if request.Steps, labels, err = h.steps(view, "steps", in.Steps, &request.Authority); err != nil {
		return request, err
	}
	if request.Finally, _, err = h.steps(view, "finally_steps", in.FinallySteps, &request.Authority); err != nil {
		return request, err
	}
	request.Label = cmp.Or(in.Name, strings.Join(labels, "; "))
	for _, file := range in.TemporaryFiles {
		request.Files = append(request.Files, job.File{Name: file.Name, Content: []byte(file.Content), Executable: file.Executable})
	}
	in.DependsOn = slices.Compact(slices.Sorted(slices.Values(in.DependsOn)))
	request.DependsOn, request.Covers = in.DependsOn, call.Covers
	if request.Key != "" {
		request.Arguments, err = json.Marshal(in.planInput)
	}
	return request, err
}

// steps builds a list of steps, and leaves each input as its identity. The first step settles the authority.
func (h handlers) steps(view *workspace.View, list string, inputs []stepInput, authority *policy.Authority) (steps []job.Step, labels []string, err error) {
	for i, in := range inputs {
		if in.Command == "" && len(in.Argv) == 0 {
			in.commandInput.Name = in.Name
		}
		built, err := h.step(view, in.commandInput)
		if *authority == (policy.Authority{}) {
			*authority = built.authority
		}
		if err == nil && built.authority != *authority && authority.Profile != policy.Full {
			err = fault.New(fault.InvalidRequest, "invalid_cwd", "cwd is in another workspace than the first step's.").
				WithHint("Start one job for each workspace, and join them with depends_on.")
		}
		if err != nil {
			return nil, nil, job.InStep(list, i, err)
		}
		built.Name = fmt.Sprintf("%.*s", stepNameRunes, in.Name)
		built.AllowFailure, built.Discard = in.AllowFailure, in.CaptureOutput == "discard"
		steps, labels = append(steps, built.Step), append(labels, cmp.Or(in.Name, built.label))
		inputs[i].commandInput = built.identity
	}
	return steps, labels, nil
}
