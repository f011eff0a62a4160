package jobs

import (
	"context"
	"encoding/json"

	"gangway/internal/fault"
	"gangway/internal/job"
	"gangway/internal/policy"
	"gangway/internal/tool"
)

const maxKeyBytes = 256

type runInput struct {
	commandInput
	Interactive    bool   `json:"interactive" doc:"Run in a terminal; type with write_job"`
	KeepStdin      bool   `json:"keep_stdin" doc:"Keep stdin open for write_job"`
	WaitMS         int    `json:"wait_ms" doc:"Up to 50000" default:"30000" min:"0"`
	IdempotencyKey string `json:"idempotency_key" doc:"A repeat returns the first job" record:"digest"`
	tool.InWorkspace
}

func (h handlers) runCommand() *tool.Tool {
	return tool.Structured(tool.Spec{
		Name: "run_command",
		Description: "Run one of command, argv or name; returns its exit code and output. After wait_ms the status is running " +
			"and the job goes on: use read_job. Background children end with the command, so run a server in the foreground with a short wait_ms.",
		Toolset: tool.Jobs, Effect: policy.Execute, Destructive: true, OpenWorld: true, Lane: tool.Wait, Announce: h.engine.Announce,
	}, func(ctx context.Context, call *tool.Call, in runInput) (jobResult, error) {
		in.input = in.inputKind()
		// As a task, a job that takes input would wait for a caller that waits for it.
		deferrable := mayDefer(call, &in.WaitMS) && in.input == ""
		if deferrable {
			in.WaitMS = quickMS
		}
		waiting, stop := waitingFor(ctx, in.WaitMS)
		defer stop()
		request, err := h.request(call, in)
		if err != nil {
			return jobResult{}, err
		}
		result, err := h.launch(ctx, waiting, request)
		result.deferred = deferrable && !result.Status.Final()
		return result, err
	})
}

// launch starts a job, and reports on it when it ends or waiting does.
func (h handlers) launch(ctx, waiting context.Context, request job.Request) (jobResult, error) {
	if len(request.Key) > maxKeyBytes {
		return jobResult{}, fault.New(fault.InvalidRequest, "out_of_range", "idempotency_key takes at most %d bytes.", maxKeyBytes).WithHint("Send a shorter key.")
	}
	j, started, err := h.engine.Start(ctx, request)
	if err != nil {
		return jobResult{}, err
	}
	result, err := h.follow(ctx, waiting, j, started, request.Steps[0].Input)
	if err != nil {
		return result, fault.From(err).WithHint("The command was started as %s: call read_job, and do not run it again.", j.ID).AfterSideEffects()
	}
	result.Replayed = !started
	return result, nil
}

// follow stops only a job that this very request started and then withdrew.
func (h handlers) follow(ctx, waiting context.Context, j job.Job, started bool, input job.Input) (jobResult, error) {
	j, err := h.awaitStart(waiting, j, input)
	if err == nil && started && tool.Withdrawn(ctx) {
		j, err = h.engine.Cancel(ctx, j)
	}
	if err != nil {
		return jobResult{}, err
	}
	return h.report(ctx, j, job.Selection{Budget: outputBudget})
}

func (h handlers) request(call *tool.Call, in runInput) (job.Request, error) {
	view, err := call.View(in.Workspace)
	if err != nil {
		return job.Request{}, err
	}
	built, err := h.step(view, in.commandInput)
	if err != nil {
		return job.Request{}, err
	}
	request := job.Request{CallID: call.ID, Authority: built.authority, Label: built.label, Steps: []job.Step{built.Step}, Key: in.IdempotencyKey, Announced: true}
	if request.Key != "" {
		// A spare stdin comes of wait_ms, which a repeat may change.
		if in.input == job.SpareStdin {
			in.input = ""
		}
		request.Arguments, err = json.Marshal(struct {
			commandInput
			Input job.Input `json:"input,omitempty"`
		}{built.identity, in.input})
	}
	return request, err
}
