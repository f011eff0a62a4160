package relay

import (
	"context"
	"errors"
	"math/rand/v2"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	"gangway/internal/clock"
	"gangway/internal/fault"
	"gangway/internal/identity"
)

// Only the bucket's leader answers reads. But one that is cut off from the
// other servers goes on answering for up to 20 seconds, and they elect another
// after 4 at the least. So a read counts only if a majority took a write from
// this connection less than leaseTime+attemptTime before it came back.
// And when the cut heals, both leaders may answer for a moment. So until such
// writes have gone on for settleTime, with no gap that an election would fit
// in, a majority must vouch for each value.
const (
	leaseTime   = time.Second
	attemptTime = 2 * time.Second
	settleTime  = 25 * time.Second
	// leaseKey has a slash, which no identity key has.
	leaseKey   = "/lease"
	reasonAway = "identity_unavailable"
)

var errLeaseOver = errors.New("the answer came too late to be trusted")

// lease is a moment at which the leader had its majority.
type lease struct {
	at time.Time
	// since is when the unbroken run of leases began.
	since      time.Time
	reconnects uint64
	// sequence is that of the write.
	sequence uint64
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
	l := &lease{at: time.Now(), reconnects: s.bus.conn.Stats().Reconnects}
	ack, err := s.js.Publish(ctx, keyPrefix+leaseKey, nil)
	if err != nil {
		return nil, err
	}
	l.since, l.sequence = time.Now(), ack.Sequence
	if before := s.lease.Load(); s.within(before, leaseTime+attemptTime) {
		l.since = before.since
	}
	s.lease.Store(l)
	return l, nil
}

// vouch fails if a key may have gone on from the sequence that was read.
func (s *store) vouch(ctx context.Context, key string, sequence uint64) error {
	if time.Since(s.lease.Load().since) > settleTime {
		return nil
	}
	_, err := s.js.Publish(ctx, keyPrefix+leaseKey, nil, jetstream.WithExpectLastSequenceForSubject(sequence, keyPrefix+key))
	return err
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
		_ = clock.Sleep(ctx, rand.N(time.Millisecond<<min(tries, 9)))
	}
}

func away(err error) error {
	return fault.New(fault.Unavailable, reasonAway, "The identity store does not answer.").
		WithHint("Try again shortly; your login still holds. If it lasts, ask the owner to check the NATS cluster.").WithCause(err)
}
