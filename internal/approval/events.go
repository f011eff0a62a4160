package approval

import (
	"context"
	"time"

	"gangway/internal/policy"
	"gangway/internal/telemetry"
)

// Authority has no workspace, because the call has not looked at one yet.
func (r Request) Authority() policy.Authority {
	return policy.Authority{Account: r.Account, Profile: r.Profile}
}

func (r Request) expired() bool { return !time.Now().Before(r.ExpiresAt) }

func (r Request) waits() bool { return r.Decision == "" && !r.expired() }

func (d *Desk) expire(ctx context.Context, key string, r Request, revision uint64) error {
	err := d.requests.Delete(ctx, key, revision)
	if err == nil && r.Decision == "" {
		d.emitResolved(r, "expired", r.ExpiresAt)
	}
	return err
}

func (r Request) event(kind, status string) telemetry.Event {
	return telemetry.Event{Type: kind, Status: status, Span: r.Span, Authority: r.Authority(), RequestID: r.ID}
}

// emit leaves the arguments to the call's own event.
func (d *Desk) emit(r Request, e telemetry.Event) {
	d.Recorder.Emit(e, map[string]string{"title": r.Tool})
}

func (d *Desk) emitResolved(r Request, status string, at time.Time) {
	d.emit(r, telemetry.Ended(r.event("approval.resolved", status), r.CreatedAt, at))
}
