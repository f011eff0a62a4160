package task

import (
	"cmp"
	"fmt"
	"strings"

	"gangway/internal/run"
)

// NextStep says what the owner can do with the task as it stands.
func (t Task) NextStep() string {
	switch t.Status {
	case Ready:
		return "Start it with delegate_task."
	case Running:
		return cmp.Or(t.awaited(), "Wait with get_task, or cancel it with update_task.")
	case Blocked, Failed:
		return t.remedy()
	case Closed:
		return "Create a new task."
	default:
		if t.Status == Completed && t.AwaitsMerge() {
			return `Read its diff with read_task_output, then call merge_task, or update_task "resume" with feedback.`
		}
		return `Create a follow-up task, or call update_task "close".`
	}
}

// Hint is NextStep where the task waits for its owner, and otherwise empty.
func (t Task) Hint() string {
	switch {
	case t.mergeHint() != "":
		return t.mergeHint()
	case t.Status == Running:
		return t.awaited()
	case t.Kept != "" && t.Status != Completed:
		return `Take what you need from the worktree. update_task "close" with discard removes it.`
	case t.leftUncommitted():
		return "Its changes are in the workspace, with nothing to merge. Review them with git_status and git_diff, and commit them with git_commit."
	case t.Status == Cancelled, t.Status == Closed, t.Status == Completed && !t.AwaitsMerge():
		return ""
	}
	return t.NextStep()
}

func (t Task) leftUncommitted() bool {
	return t.Status == Completed && t.Isolation == InPlace && t.LastCheckpoint() == nil &&
		t.Evidence != nil && t.Evidence.RunnerObserved != nil && len(t.Evidence.RunnerObserved.ChangedFiles) > 0
}

func (t Task) awaited() string {
	switch {
	case t.Assigned():
		return t.assignedHint()
	case t.Run == nil:
		return ""
	case t.Run.Status == run.WaitingForApproval:
		return "Decide with respond_to_approval."
	case t.Run.Status == run.WaitingForQuestion:
		return "Answer with reply_to_task."
	case len(t.Run.WaitingFor) > 0:
		return fmt.Sprintf("It waits for %s to complete.", strings.Join(t.Run.WaitingFor, ", "))
	}
	return ""
}

func (t Task) remedy() string {
	if t.Assignment != nil {
		return `Give it to a chat agent again with assign_agent_task, or call update_task "cancel".`
	}
	const resume = `update_task "resume" with start`
	blocker := cmp.Or(t.Blocker, &run.Blocker{})
	if blocker.NeedFromOwner == run.NeedPackages {
		return "Read the check's output and need_from_owner. Then call " + resume + "."
	}
	switch blocker.Reason {
	case run.ReasonScopeConflict:
		if t.Run != nil && t.Run.Outcome != nil {
			switch t.Run.Outcome.ErrorCode {
			case "too_many_changed_lines":
				return "Call " + resume + ", and feedback or a higher max_changed_lines."
			case "submodule_changed":
				return "No scope admits that: a submodule takes a task of its own, with its folder as the workspace. Call " + resume + ": the agent is told what was rejected."
			case "protected_path", "embedded_repository", "cannot_inspect":
				return "No scope admits that. Call " + resume + ": the agent is told what was rejected."
			}
		}
		return "Call " + resume + ", and feedback or a wider allowed_scope."
	case run.ReasonTestFailure:
		return "Call " + resume + ": the agent is told what failed."
	case run.ReasonContextStale:
		return "Read its diff with read_task_output, then call " + resume + `, or "cancel".`
	case run.ReasonToolFailure:
		return `Read its events with read_task_output. Then call update_task "resume", and delegate_task, perhaps with another worker_profile.`
	}
	return "Remove the cause, then call " + resume + ` and feedback. Or "cancel" it.`
}
