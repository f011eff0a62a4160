package jobs

import (
	"context"

	"gangway/internal/fault"
	"gangway/internal/job"
	"gangway/internal/policy"
	"gangway/internal/tool"
)

type writeInput struct {
	JobID      string `json:"job_id" required:"true"`
	Data       string `json:"data" doc:"End a line with \\n; Ctrl-C is \\u0003" record:"masked"`
	CloseStdin bool   `json:"close_stdin" doc:"On a terminal, Ctrl-D"`
	WaitMS     int    `json:"wait_ms" default:"10000" min:"0"`
}

func (h handlers) writeJob() *tool.Tool {
	return tool.Structured(tool.Spec{
		Name:        "write_job",
		Description: "Send input to an interactive or keep_stdin job; returns its new output once it goes quiet.",
		Toolset:     tool.Jobs, Effect: policy.Execute, Destructive: true, OpenWorld: true, Lane: tool.Wait,
	}, func(ctx context.Context, call *tool.Call, in writeInput) (jobResult, error) {
		waiting, stop := waitingFor(ctx, in.WaitMS)
		defer stop()
		j, err := h.find(ctx, call, in.JobID)
		if err == nil && !j.Status.Final() {
			err = call.Workspaces.CheckFree(j.Authority.Workspace)
		}
		if err == nil {
			err = h.engine.CheckFeeder(ctx, j, call.Caller)
		}
		if err != nil {
			return jobResult{}, err
		}
		cue := h.engine.NextCue(j)
		if err := h.engine.Write(ctx, j, []byte(in.Data), in.CloseStdin); err != nil {
			return jobResult{}, err
		}
		result, err := h.answer(ctx, waiting, j, cue, in.CloseStdin)
		if err != nil {
			return result, fault.From(err).WithHint("The input was sent: call read_job, and do not send it again.").WithRetry(false).AfterSideEffects()
		}
		return result, nil
	})
}

// answer also shows what came between the last reply and this write.
func (h handlers) answer(ctx, waiting context.Context, j job.Job, cue job.Cue, closed bool) (_ jobResult, err error) {
	switch {
	case !closed:
		j, err = h.engine.WaitForPause(waiting, j, cue)
	case h.engine.Input(j) == job.Terminal:
		j, err = h.awaitCtrlD(ctx, waiting, j, cue)
	default:
		j, err = h.engine.Wait(waiting, j) // No more can be fed.
	}
	if err != nil {
		return jobResult{}, err
	}
	return h.report(ctx, j, job.Selection{After: h.engine.Shown(j), Budget: outputBudget})
}

// awaitCtrlD types the key again if it came before the program's first prompt,
// because the system drops it when a line editor takes over the terminal.
func (h handlers) awaitCtrlD(ctx, waiting context.Context, j job.Job, cue job.Cue) (job.Job, error) {
	early := !cue.Patient && h.engine.Shown(j) == job.Offsets{}
	j, err := h.engine.WaitForPause(waiting, j, job.Cue{After: cue.After, Patient: true})
	if err != nil || !early || j.Status.Final() || !h.engine.Prompts(j) {
		return j, err
	}
	cue = h.engine.NextCue(j)
	_ = h.engine.Write(ctx, j, nil, true) // The job may just have ended, which the wait shows.
	return h.engine.WaitForPause(waiting, j, cue)
}

func (in runInput) inputKind() job.Input {
	switch {
	case in.Interactive:
		return job.Terminal
	case in.KeepStdin:
		return job.OpenStdin
	// A caller that does not wait may mean to feed it. One that waits would hang on a program that reads.
	case in.WaitMS <= quickMS && in.Stdin == "" && in.StdinResource == "":
		return job.SpareStdin
	}
	return ""
}

// awaitStart waits for the end of a job, or until one that takes input is ready for it.
func (h handlers) awaitStart(waiting context.Context, j job.Job, input job.Input) (job.Job, error) {
	if !input.Converses() {
		return h.engine.Wait(waiting, j)
	}
	return h.engine.WaitForPause(waiting, j, job.Cue{Patient: true})
}

// awaitNews waits for the end of a job, or until one that takes input has said something new.
func (h handlers) awaitNews(waiting context.Context, j job.Job, selection job.Selection) (job.Job, error) {
	if !h.engine.Input(j).Converses() {
		return h.engine.Wait(waiting, j)
	}
	cue := job.Cue{After: h.engine.Shown(j), NeedsOutput: true, Patient: true}
	if selection.StdoutOffset != nil {
		cue.After.Stdout = *selection.StdoutOffset
	}
	if selection.StderrOffset != nil {
		cue.After.Stderr = *selection.StderrOffset
	}
	return h.engine.WaitForPause(waiting, j, cue)
}
