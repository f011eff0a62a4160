package telemetry

import (
	"cmp"
	"time"

	"gangway/internal/ident"
	"gangway/internal/store"
	"gangway/internal/workspace"
)

// Stale is the status of a claim, lease or wait whose process is gone.
const Stale = "stale"

// Ended makes e the one event that closes its span, and rates it by its status.
func Ended(e Event, began, ended time.Time) Event {
	// Without a duration it would read as a moment within the span.
	e.Time, e.Duration = ended, max(ended.Sub(began), time.Microsecond)
	switch e.Status {
	case "failed", "timed_out", "interrupted", "blocked", "rolled_back", Stale:
		e.Severity = store.Warning
	}
	return e
}

type leaseData struct {
	Kind   string `json:"kind"`
	Path   string `json:"path"`
	Holder string `json:"holder"`
}

// LeaseKind tells a claim from a lease that stops writes.
func LeaseKind(l store.Lease) string {
	if l.Advisory {
		return "claim"
	}
	return "writer"
}

// LeasePath is relative to the lease's workspace, and so names nothing outside it.
func LeasePath(l store.Lease) string {
	if name, inside := workspace.Within(l.Workspace, l.Path); inside {
		return cmp.Or(name, ".")
	}
	if _, around := workspace.Within(l.Path, l.Workspace); around {
		return "<repository>"
	}
	return "<worktree>"
}

// EmitLease records what became of a lease: held, released, renewed, revoked, expired or [Stale].
func (r *Recorder) EmitLease(l store.Lease, status string) {
	e := Event{Type: "lease." + status, Status: status, Span: l.Span, Authority: l.Authority, JobID: l.Job}
	if ident.Valid("task", l.Holder) && !l.Advisory {
		e.TaskID = l.Holder
	}
	switch {
	case status == "held":
	case status == Stale && l.Advisory:
		// It lasts until it expires.
		e.Severity = store.Warning
	case status == "expired":
		e = Ended(e, l.CreatedAt, l.ExpiresAt)
	default:
		e = Ended(e, l.CreatedAt, time.Now())
	}
	r.Emit(e, leaseData{LeaseKind(l), LeasePath(l), l.Holder})
}
