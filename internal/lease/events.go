package lease

import (
	"context"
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
