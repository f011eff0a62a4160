package relay

import (
	"context"
	"errors"
	"time"

	"github.com/nats-io/nats.go"

	"gangway/internal/fault"
	"gangway/internal/identity"
)

// Only the bucket's leader answers reads. But one that is cut off from the
// other servers goes on answering for up to 20 seconds, and they elect another
// after 4 at the least. So a read counts only if a majority took a write from
// this connection less than leaseTime+attemptTime before it came back.
const (
	leaseTime   = time.Second
	attemptTime = 2 * time.Second
	// leaseKey has a slash, which no identity key has.
	leaseKey   = "/lease"
	reasonAway = "identity_unavailable"
)

var errLeaseOver = errors.New("the answer came too late to be trusted")

// lease is a moment at which the leader had its majority.
type lease struct {
	at         time.Time
	reconnects uint64
}

func (s *store) within(l *lease, age time.Duration) bool {
	return l != nil && time.Since(l.at) < age && l.reconnects == s.bus.conn.Stats().Reconnects
}

// confirm returns a fresh lease. Callers share one write.
func (s *store) confirm(ctx context.Context) (*lease, error) {
	if l := s.lease.Load(); s.within(l, leaseTime) {
		return l, nil
	}
	select {
	case s.confirming <- struct{}{}:
		defer func() { <-s.confirming }()
	case <-ctx.Done():
		return nil, ctx.Err()
	}
	if l := s.lease.Load(); s.within(l, leaseTime) {
		return l, nil
	}
	l := &lease{time.Now(), s.bus.conn.Stats().Reconnects}
	if _, err := s.js.Publish(ctx, keyPrefix+leaseKey, nil); err != nil {
		return nil, err
	}
	s.lease.Store(l)
	return l, nil
}

// patiently repeats attempt through an election. It ends with the attempt's
// verdict or with "unavailable": a store that is away never reads as empty.
func (s *store) patiently(ctx context.Context, attempt func(context.Context) error) error {
	for began, tries := time.Now(), 0; ; tries++ {
		one, cancel := context.WithTimeout(ctx, attemptTime)
		err := attempt(one)
		cancel()
		switch {
		case err == nil, errors.Is(err, identity.ErrConflict), errors.Is(err, errOvertaken):
			return err
		case ctx.Err() != nil:
			return ctx.Err()
		case errors.Is(err, nats.ErrMaxPayload):
			return fault.New(fault.LimitExceeded, "identity_too_large", "The record is larger than NATS takes.").
				WithHint("Raise max_payload on the NATS servers.")
		case time.Since(began) > s.bus.timing.election, errors.Is(err, nats.ErrConnectionClosed):
			return away(err)
		}
		pause(ctx, time.Millisecond<<min(tries, 8))
	}
}

func away(err error) error {
	return fault.New(fault.Unavailable, reasonAway, "The identity store does not answer.").
		WithHint("Try again shortly; your login still holds. If it lasts, ask the owner to check the NATS cluster.").WithCause(err)
}
