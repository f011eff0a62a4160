package lease

import (
	"context"
	"path/filepath"
	"slices"

	"gangway/internal/store"
	"gangway/internal/telemetry"
)

// How a lease can end, beside expiring and going stale.
const (
	released = "released"
	renewed  = "renewed"
	revoked  = "revoked"
)

// edit keeps the events of a transaction until it has committed.
type edit struct {
	store.LeaseEdit
	cause telemetry.Span
	news  []news
}

type news struct {
	lease  store.Lease
	status string
}

func (l *Leases) edit(ctx context.Context, advisory bool, change func(*edit) error) error {
	e := &edit{cause: telemetry.SpanFrom(ctx)}
	err := l.ledger.EditLeases(ctx, advisory, func(inner store.LeaseEdit) error {
		e.LeaseEdit = inner
		e.note("expired", inner.Expired...)
		return change(e)
	})
	if err == nil {
		for _, n := range e.news {
			l.Recorder.EmitLease(n.lease, n.status)
		}
	}
	return err
}

func (e *edit) note(status string, leases ...store.Lease) {
	for _, lease := range leases {
		e.news = append(e.news, news{lease, status})
	}
}

func (e *edit) add(lease store.Lease) (token int64, err error) {
	lease.Span = e.cause.Child()
	e.note("held", lease)
	return e.Add(lease)
}

// drop says nothing of a lease that another process has ended first.
func (e *edit) drop(token int64, why string) error {
	if i := slices.IndexFunc(e.Present, func(lease store.Lease) bool { return lease.Token == token }); i >= 0 {
		e.note(why, e.Present[i])
	}
	return e.Drop(token)
}

// AllClaims lists every caller's claims, oldest first. On the way it records those that have expired or gone stale.
func (l *Leases) AllClaims(ctx context.Context) ([]store.Lease, error) {
	claims, err := l.ledger.Leases(ctx, true)
	if err != nil {
		return nil, err
	}
	alive := map[string]bool{"": true}
	var dead []string
	for _, claim := range claims {
		if _, known := alive[claim.BootID]; !known {
			if alive[claim.BootID] = telemetry.Alive(filepath.Dir(l.dir), claim.BootID); !alive[claim.BootID] {
				dead = append(dead, claim.BootID)
			}
		}
	}
	if expired, err := l.ledger.HasExpiredLeases(ctx); err != nil || !expired && len(dead) == 0 {
		return claims, err
	}
	// Whoever can write the ledger records it, and the claims can be read meanwhile.
	_ = l.edit(ctx, true, func(e *edit) error {
		for _, bootID := range dead {
			lost, err := e.Disown(bootID, true)
			if err != nil {
				return err
			}
			e.note(telemetry.Stale, lost...)
		}
		return nil
	})
	return l.ledger.Leases(ctx, true)
}

// Close leaves this process's claims to their expiry, so that its exit is not taken for a crash.
func (l *Leases) Close() error {
	if !l.claimed.Load() {
		return nil
	}
	return l.edit(context.Background(), true, func(e *edit) error {
		_, err := e.Disown(l.Recorder.BootID(), false)
		return err
	})
}
