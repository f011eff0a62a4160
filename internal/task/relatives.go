package task

import (
	"cmp"
	"context"
	"slices"

	"gangway/internal/fault"
)

const maxDependencies = 32

// relative returns a task that another is to build on.
func (e *Engine) relative(ctx context.Context, by Actor, t *Task, id string) (Task, error) {
	other, err := e.Get(ctx, by, id)
	if err == nil && other.Authority.Workspace != t.Authority.Workspace {
		return Task{}, fault.New(fault.InvalidRequest, "other_workspace", "%s belongs to another workspace.", id).
			WithHint("Create the task in that workspace, or wait for the other with get_task.")
	}
	return other, err
}

// checkDependencies need not look for cycles, as a task can name only older ones.
func (e *Engine) checkDependencies(ctx context.Context, by Actor, t *Task) error {
	if len(t.DependsOn) > maxDependencies {
		return fault.New(fault.LimitExceeded, "dependency_limit", "A task has at most %d dependencies.", maxDependencies).WithHint("Name fewer.")
	}
	for _, id := range t.DependsOn {
		other, err := e.relative(ctx, by, t, id)
		switch {
		case err != nil:
			return err
		case other.givenUp():
			return fault.New(fault.Conflict, "dependency_failed", "%s is %s, and its work will not arrive.", id, other.Status).
				WithHint("Leave it out of depends_on.")
		case t.Isolation == InPlace && !other.delivered():
			// Its lease would keep the dependency from being merged.
			return fault.New(fault.Conflict, "dependency_not_merged", "An in-place task cannot wait for %s.", id).
				WithHint(`Merge that task first, or use isolation "worktree".`)
		}
	}
	return nil
}

// delivered reports whether the task succeeded, and nothing of it is left to merge.
func (t Task) delivered() bool {
	return t.MergedCommit != "" || t.succeeded() && !t.AwaitsMerge()
}

// succeeded still holds once a completed task is closed.
func (t Task) succeeded() bool {
	return t.Status == Completed || t.Status == Closed && t.Receipt.PreviousStatus == Completed
}

func (t Task) givenUp() bool { return t.Status == Cancelled || t.Status == Closed && !t.delivered() }

// AwaitsMerge reports whether the task has a verified change that the user's branch lacks.
func (t Task) AwaitsMerge() bool {
	return t.VerifiedCommit != "" && t.MergedCommit == "" && t.Site != nil && !t.Site.InPlace && t.VerifiedCommit != t.Site.Base
}

// follow makes t continue the conversation of the task that it names.
func (e *Engine) follow(ctx context.Context, by Actor, t *Task) error {
	if t.ContinuesFrom == "" {
		return nil
	}
	earlier, err := e.relative(ctx, by, t, t.ContinuesFrom)
	switch {
	case err != nil:
		return err
	case earlier.Status == Running:
		return fault.New(fault.Conflict, "task_running", "%s is still running.", earlier.ID).
			WithHint("Steer it with reply_to_task, or wait for it with get_task.")
	case earlier.Conversation.ID == "":
		return fault.New(fault.Conflict, "session_not_resumable", "%s left no conversation to continue.", earlier.ID).
			WithHint("Create a task that stands alone. list_worker_profiles shows which agents can continue.")
	case cmp.Or(t.WorkerProfile, earlier.Conversation.Profile) != earlier.Conversation.Profile:
		return otherProfile(earlier)
	}
	t.WorkerProfile, t.Conversation, t.HomeOf = earlier.Conversation.Profile, earlier.Conversation, earlier.HomeOf
	t.Authority.Profile = t.Authority.Profile.Narrow(earlier.Authority.Profile)
	// The agent remembers its change, so it must find it there.
	if earlier.Status == Completed && earlier.AwaitsMerge() && !slices.Contains(t.DependsOn, earlier.ID) {
		t.DependsOn = append(t.DependsOn, earlier.ID)
	}
	return nil
}

func otherProfile(t Task) error {
	return fault.New(fault.InvalidRequest, "other_worker_profile", "The conversation of %s belongs to the worker profile %q.", t.ID, t.Conversation.Profile).
		WithHint("Leave worker_profile out.")
}

// checkConversation refuses a second run in one conversation. The caller holds the lock of its home.
func (e *Engine) checkConversation(ctx context.Context, t Task) error {
	running, err := e.stored(ctx, Running)
	for _, other := range running {
		// Without the other's lock, which its holder may keep while it waits for this one.
		if other.HomeOf == t.HomeOf && other.ID != t.ID && e.underWay(ctx, other) {
			return fault.New(fault.Conflict, "conversation_busy", "%s is running in the same conversation.", other.ID).
				WithHint("Wait for it with get_task, then send the call again.").WithRetry(true)
		}
	}
	return err
}
