package jobs

import (
	"context"
	"fmt"
	"strings"

	"gangway/internal/job"
	"gangway/internal/plainjson"
	"gangway/internal/shell"
	"gangway/internal/tool"
)

// outputBudget leaves room in a reply for all that is not output.
const outputBudget = tool.DefaultReplyBytes - 2<<10

type jobResult struct {
	JobID      string     `json:"job_id"`
	Status     job.Status `json:"status"`
	ExitCode   *int       `json:"exit_code" nullable:"true" min:"0"`
	Signal     string     `json:"signal,omitempty"`
	Reason     job.Reason `json:"reason,omitempty"`
	Stdout     string     `json:"stdout"`
	Stderr     string     `json:"stderr"`
	Truncated  bool       `json:"truncated"`
	DurationMS int64      `json:"duration_ms"`
	Sandbox    string     `json:"sandbox"`
	// SetAside names the protected files that the job created or changed.
	SetAside []string `json:"set_aside,omitempty"`
	// The offsets are where the next read_job goes on.
	StdoutOffset  int64   `json:"stdout_offset"`
	StderrOffset  int64   `json:"stderr_offset"`
	StdoutOmitted []int64 `json:"stdout_omitted,omitempty"`
	StderrOmitted []int64 `json:"stderr_omitted,omitempty"`
	StdoutBytes   int64   `json:"stdout_bytes,omitempty"`
	StderrBytes   int64   `json:"stderr_bytes,omitempty"`
	// OutputLost is not Truncated, because no further read would bring it back.
	OutputLost bool `json:"output_lost,omitempty"`
	planResult
	// Replayed says that an idempotency key found the job, and nothing was started.
	Replayed bool   `json:"replayed,omitempty"`
	Note     string `json:"note,omitempty"`
	shell.Report

	job job.Job
	// deferred gives the caller a task in place of this result.
	deferred bool
}

func (h handlers) report(ctx context.Context, j job.Job, selection job.Selection) (jobResult, error) {
	plan := planResultOf(j)
	advice := shownReport(j, &selection)
	if j.Plan {
		selection.Budget = max(selection.Budget-plainjson.Size(plan), cancelBudget)
	}
	output, err := h.engine.Output(j, selection)
	if err != nil {
		return jobResult{}, err
	}
	stdout, stderr := output.Stdout, output.Stderr
	result := jobResult{
		JobID: j.ID, Status: j.Status, ExitCode: j.ExitCode, Signal: j.Signal, Reason: j.Reason,
		Stdout: stdout.Text, Stderr: stderr.Text, Truncated: stdout.Truncated() || stderr.Truncated(),
		DurationMS: j.Duration().Milliseconds(), Sandbox: j.Sandbox, SetAside: j.SetAside,
		StdoutOffset: stdout.Next, StderrOffset: stderr.Next, StdoutOmitted: stdout.Omitted, StderrOmitted: stderr.Omitted,
		OutputLost: j.OutputLost || output.Gone, planResult: plan, Report: advice, job: j,
		Note: strings.TrimSpace(h.planNote(j) + " " + note(j, output)),
	}
	result.Note = strings.TrimSpace(result.Note + " " + h.sandboxNote(j, output))
	if j.WorkKind != "" {
		result.Note = fmt.Sprintf("This job is the %s, and has no output: get_task tells how that stands.", j.Label)
	}
	if result.Truncated {
		result.StdoutBytes, result.StderrBytes = stdout.Size, stderr.Size
	}
	// A reply to a caller that has gone delivers nothing.
	if ctx.Err() == nil {
		h.engine.MarkDelivered(ctx, j)
		h.engine.MarkShown(j, output)
	}
	return result, nil
}

// note tells a model what the fields alone would not.
func note(j job.Job, output job.Output) string {
	var notes []string
	add := func(applies bool, format string, args ...any) {
		if applies {
			notes = append(notes, fmt.Sprintf(format, args...))
		}
	}
	add(j.Status == job.TimedOut, "Stopped at its time limit; timeout_seconds raises that.")
	add(j.Status == job.Interrupted, "Gangway lost the command and did not rerun it. Check what it did before you run it again.")
	add(j.Reason == job.StartFailed, "The command could not start: %s.", j.Cause)
	add(j.Leftovers > 0 && j.ExitCode != nil,
		"Ended %d background process(es) left at exit. To keep a server up, run it in the foreground with a short wait_ms.", j.Leftovers)
	add(j.Survivors > 0, "%d process(es) could not be ended.", j.Survivors)
	add(j.OutputLost, "The disk did not take the end of the output.")
	add(output.Gone, "The output is no longer kept.")
	return strings.Join(notes, " ")
}
