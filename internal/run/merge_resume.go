package run

import (
	"context"
	"fmt"
	"strings"

	"gangway/internal/worktree"
)

// tellOfRebase adds what the agent cannot know from its conversation.
func (r *runner) tellOfRebase() {
	if r.Brief != nil {
		r.Brief.Feedback = strings.TrimSpace(r.Brief.Feedback + "\n\n" + RebaseFeedback(r.Site))
	}
}

// RebaseFeedback tells a worker that its work was moved onto the branch, or is empty.
func RebaseFeedback(site worktree.Site) string {
	carried := site.Carried
	if carried == nil {
		return ""
	}
	told := "The files now hold the branch as it has become, with your earlier changes on top."
	if len(carried.Conflicts) > 0 {
		told += fmt.Sprintf(" The two conflicted in %q. Make each of these right for both sides. In a text file, edit the parts from %q to %q, and remove the markers.",
			carried.Conflicts, worktree.ConflictStart, worktree.ConflictEnd)
	}
	return told
}

// unresolved is nil unless the worker has passed over a conflict that it was given.
func (r *runner) unresolved(ctx context.Context, commit string) *halt {
	names, err := r.Site.Unresolved(ctx, commit)
	if len(names) > 0 {
		return stop(Blocked, "unresolved_conflicts", ReasonRepositoryDiverged, "Conflict markers are left in %s.", strings.Join(names, ", ")).needs(resumeNeed)
	}
	if err == nil {
		names, err = r.Site.Untouched(ctx, commit)
	}
	if len(names) == 0 {
		return haltOf(ctx, err)
	}
	return stop(Blocked, "unresolved_conflicts", ReasonRepositoryDiverged, "The worker left these conflicts, which have no markers, with one side's version: %s.", strings.Join(names, ", ")).
		needs("Resume the task and say which version is right. The next run may leave them as they are.")
}
