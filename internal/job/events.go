package job

import (
	"cmp"
	"slices"

	"gangway/internal/secret/mask"
	"gangway/internal/shell"
	"gangway/internal/store"
	"gangway/internal/telemetry"
)

const traceparent = "TRACEPARENT"

// traced makes the job the parent of whatever a program traces.
func (m manifest) traced(env []string) []string {
	if !m.Span.Correlated() {
		return env
	}
	return append(slices.Clip(env), traceparent+"="+m.Span.Traceparent())
}

// maskedLabel hides the secret variables and arguments that the caller set, which no later reader knows.
func (r Request) maskedLabel() string {
	var secrets []mask.Secret
	for _, step := range slices.Concat(r.Steps, r.Finally) {
		secrets = slices.Concat(secrets, mask.InEnvironment(step.ownEnv()), mask.InArguments(step.Argv))
	}
	if len(secrets) == 0 {
		return r.Label
	}
	return mask.NewSet(secrets...).Text(r.Label)
}

func shellOf(steps []Step) (name string) {
	for _, step := range steps {
		own := cmp.Or(step.shellName, "none")
		if name != "" && name != own {
			return "mixed"
		}
		name = own
	}
	return name
}

func (j Job) event(kind string, status Status) telemetry.Event {
	return telemetry.Event{Type: kind, Status: string(status), Span: j.Span, Authority: j.Authority, JobID: j.ID, TaskID: j.TaskID}
}

// emitAccepted takes the uncut label, so that no cut leaves half a secret.
func (e *Engine) emitAccepted(j Job, label string) {
	kind := "job.started"
	if j.Status == Staged {
		kind = "job.staged"
	}
	e.Recorder.Emit(j.event(kind, j.Status), struct {
		Label   string `json:"label"`
		Shell   string `json:"shell,omitempty"`
		Sandbox string `json:"sandbox"`
	}{label, j.ShellName, j.Sandbox})
}

func (e *Engine) emitReleased(j Job, leases []store.Lease) {
	status := "released"
	if j.Status == Interrupted {
		status = telemetry.Stale
	}
	for _, lease := range leases {
		e.Recorder.EmitLease(lease, status)
	}
}

func (e *Engine) emitFinished(j Job) {
	e.Recorder.Emit(telemetry.Ended(j.event("job.finished", j.Status), j.CreatedAt, j.FinishedAt), struct {
		ExitCode       *int       `json:"exit_code,omitempty"`
		Signal         string     `json:"signal,omitempty"`
		Reason         Reason     `json:"reason,omitempty"`
		Classification shell.Code `json:"classification,omitempty"`
	}{j.ExitCode, j.Signal, j.Reason, j.Shell.Classification.Code})
}
