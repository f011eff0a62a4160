package job

import (
	"context"

	"gangway/internal/fault"
	"gangway/internal/platform/proc"
)

// Presence says whether any process of a job may still run.
type Presence int

// The answers of [Engine.Presence].
const (
	Present Presence = iota
	Gone
	InDoubt
	// Unknown is for a job that never started, or was dropped.
	Unknown
)

// stopped reports whether the outcome shows that none of the job's processes is left.
func (o Outcome) stopped() bool {
	return o.Survivors == 0 && (o.Status != Interrupted || proc.FindsAbandoned())
}

// Presence ends what a job has left behind, and says why if it cannot be sure that nothing is.
func (e *Engine) Presence(ctx context.Context, id string) (_ Presence, why string) {
	j, err := e.Get(ctx, id)
	switch {
	case fault.Is(err, fault.NotFound):
		return Unknown, "its job is no longer on record"
	case err != nil:
		return InDoubt, "its job's record cannot be read"
	case !j.Status.Final():
		return Present, ""
	case j.Status != Interrupted && j.Survivors == 0:
		return Gone, ""
	case !proc.FindsAbandoned():
		return InDoubt, "processes cannot be listed here"
	case proc.EndAbandoned(treeName(id, j.Recoveries)).Survivors > 0:
		return InDoubt, "some of its processes could not be ended"
	}
	return Gone, ""
}
