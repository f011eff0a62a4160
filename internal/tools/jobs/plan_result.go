package jobs

import (
	"fmt"
	"slices"

	"gangway/internal/job"
)

// planResult is what a plan adds to a job's result.
type planResult struct {
	Steps         []job.StepResult `json:"steps,omitempty"`
	FinallySteps  []job.StepResult `json:"finally_steps,omitempty"`
	CleanupFailed bool             `json:"cleanup_failed,omitempty"`
	WaitingFor    []string         `json:"waiting_for,omitempty"`
}

func planResultOf(j job.Job) planResult {
	return planResult{Steps: j.Steps, FinallySteps: j.Finally, CleanupFailed: j.CleanupFailed, WaitingFor: j.WaitingFor}
}

// planNote says what a job waits for, or what kept its steps from running.
func (h handlers) planNote(j job.Job) string {
	switch {
	case j.Status == job.Staged:
		return fmt.Sprintf("Nothing runs until the owner checks it with `gangway job inspect %[1]s` and runs `gangway job start %[1]s`.", j.ID)
	case j.Reason == job.SlotWait:
		kind := "commands"
		if j.Plan {
			kind = "plans"
		}
		return fmt.Sprintf("Waiting for a slot behind %d other %[2]s; list_jobs shows them. It starts by itself. The owner's limit is jobs.max_%[2]s.", h.engine.Ahead(j), kind)
	case j.Reason == job.DependencyFailed:
		return fmt.Sprintf("No step ran, because %s did not succeed.", j.Cause)
	case j.Reason == job.DependencyUnavailable:
		return fmt.Sprintf("No step ran, because the files of %s cannot be read.", j.Cause)
	case j.Reason == job.DraftExpired:
		return "The draft expired before the owner started it. Nothing ran."
	case slices.ContainsFunc(j.Finally, func(step job.StepResult) bool { return step.Reason == job.InputsLost }):
		return "A finally step was skipped, because its env or stdin was lost with the supervisor. Run it again yourself."
	case j.CleanupFailed:
		return "The clean-up did not succeed: see finally_steps."
	}
	return ""
}
