// Package job runs commands so that they outlive whoever asked for them.
//
// A job is a process tree under a supervisor: this binary, started again and
// detached. The two sides share the job's spool, a folder in the state
// directory. An [Engine] accepts, watches and cancels jobs, and keeps the
// ledger. [Supervise] runs one job, and knows no ledger and no configuration.
package job

import (
	"time"

	"gangway/internal/confine"
	"gangway/internal/ident"
	"gangway/internal/policy"
	"gangway/internal/shell"
)

// Status is how far a job got.
type Status string

// The statuses. Those from Succeeded on are final, and Skipped is for steps alone.
const (
	Staged      Status = "staged"
	Queued      Status = "queued"
	Running     Status = "running"
	Cleaning    Status = "cleaning"
	Succeeded   Status = "succeeded"
	Failed      Status = "failed"
	TimedOut    Status = "timed_out"
	Cancelled   Status = "cancelled"
	Interrupted Status = "interrupted"
	Skipped     Status = "skipped"
)

// Final reports whether a job with this status has ended.
func (s Status) Final() bool {
	switch s {
	case Succeeded, Failed, TimedOut, Cancelled, Interrupted:
		return true
	default:
		return false
	}
}

// Reason says what a job waits for, or why it ended other than by its own exit.
type Reason string

// The reasons.
const (
	StartFailed           Reason = "start_failed"
	SupervisorStopped     Reason = "supervisor_stopped"
	SupervisorDied        Reason = "supervisor_died"
	OutcomeDamaged        Reason = "outcome_damaged"
	SlotWait              Reason = "slot_wait"
	DependencyWait        Reason = "dependency_wait"
	DependencyFailed      Reason = "dependency_failed"
	DependencyUnavailable Reason = "dependency_unavailable"
	CleanupFailed         Reason = "cleanup_failed"
	DraftExpired          Reason = "draft_expired"
	InputsLost            Reason = "inputs_lost"
)

// NoSandbox is the sandbox of a command that runs with all the user's rights.
const NoSandbox = "none"

const idPrefix = "job"

// Job is a job as it stood at one moment.
type Job struct {
	ID string `json:"job_id"`
	// Label is the start of the command, for lists.
	Label     string           `json:"label"`
	Authority policy.Authority `json:"authority"`
	CreatedAt time.Time        `json:"created_at"`
	// Plan is false for a one-shot command.
	Plan bool `json:"plan,omitempty"`
	// CallID is the call that started it.
	CallID string `json:"-"`
	// Span is the job's own, below that of the call or run that started it.
	Span ident.Span `json:"-"`
	// TaskID is set for a run or a merge. ShellName is set for any other job, unless an earlier version accepted it.
	TaskID    string `json:"-"`
	ShellName string `json:"-"`
	Outcome

	delivered bool
}

// Outcome is how a job ended. Until then it is the job's progress.
type Outcome struct {
	Status Status `json:"status"`
	// ExitCode is set if the command ended by itself.
	ExitCode *int   `json:"exit_code,omitempty"`
	Signal   string `json:"signal,omitempty"`
	Reason   Reason `json:"reason,omitempty"`
	// Cause is the system's word on a failed start, or the id of a failed dependency. It holds no path.
	Cause   string `json:"cause,omitempty"`
	Sandbox string `json:"sandbox"`
	// WorkKind is set for a job that does [Work].
	WorkKind string `json:"work,omitempty"`
	confine.Findings
	// Leftovers were still running when the command exited or its supervisor died.
	Leftovers int `json:"leftovers,omitempty"`
	// Survivors are processes that could not be ended.
	Survivors int `json:"survivors,omitempty"`
	// OutputLost says that the disk did not take all the output.
	OutputLost bool      `json:"output_lost,omitempty"`
	FinishedAt time.Time `json:"finished_at,omitzero"`
	// Shell is stored, so that every later read, by any server, says the same.
	Shell shell.Report `json:"shell,omitzero"`

	// Steps and Finally are set for a plan. Until it ends they hold only the steps that have started.
	Steps   []StepResult `json:"steps,omitempty"`
	Finally []StepResult `json:"finally_steps,omitempty"`
	// CleanupFailed says that a finally step failed, or never ran to its end.
	CleanupFailed bool `json:"cleanup_failed,omitempty"`
	// WaitingFor are the dependencies that have not succeeded yet.
	WaitingFor []string `json:"waiting_for,omitempty"`
	// Recoveries counts the fresh supervisors that were given the finally steps.
	Recoveries int `json:"recoveries,omitempty"`
}

// Duration is the time from the job's acceptance to its end, or to now.
func (j Job) Duration() time.Duration {
	if j.Status.Final() {
		return max(0, j.FinishedAt.Sub(j.CreatedAt))
	}
	return max(0, time.Since(j.CreatedAt))
}
