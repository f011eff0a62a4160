package link

import (
	"time"

	"gangway/internal/fault"
)

const (
	// callLife is how long a signed call is good, and maxSkew how far the clocks
	// of two gateways may differ. The machine's own clock plays no part.
	callLife = time.Minute
	maxSkew  = time.Minute
	// bootSkew is less than any machine takes to come back from a loss of power.
	bootSkew = 10 * time.Second

	// A generation of nonces ends at either bound.
	generationLife = 10 * time.Minute
	generationSize = 100_000
)

// replayGuard takes each call once. It refuses whatever was issued before the
// calls that it remembers, so forgetting, by age or by a restart, lets none in twice.
type replayGuard struct {
	// clock is the gateway's time at clockAt, which is monotonic.
	clock   int64
	clockAt time.Time
	// floor is the latest issue time of a forgotten call.
	floor         int64
	young, old    generation
	youngSince    time.Time
	latest        int64
	rememberUntil func(latest int64) error
}

type generation struct {
	nonces map[nonce]struct{}
	latest int64
}

func (g *replayGuard) setClock(clock int64) {
	if g.clockAt.IsZero() {
		// A loss of power may have taken the last writes of latest with it.
		g.floor = max(g.latest, clock-bootSkew.Microseconds())
	}
	g.clock, g.clockAt = clock, time.Now()
	// A gateway's clock that was put back must not bar calls until it catches up.
	ahead := clock + maxSkew.Microseconds()
	g.floor, g.latest = min(g.floor, ahead), min(g.latest, ahead)
	g.young.latest, g.old.latest = min(g.young.latest, ahead), min(g.old.latest, ahead)
}

// timely judges a call as it began to arrive, so that a slow link may take its time.
func (g *replayGuard) timely(head callHead, arrived time.Time) bool {
	now := g.clock + arrived.Sub(g.clockAt).Microseconds()
	return head.Issued <= now+maxSkew.Microseconds() && now <= head.Expires+maxSkew.Microseconds()
}

// spend reports a failure to write as well as a refusal.
func (g *replayGuard) spend(head callHead) error {
	if len(head.Nonce) != len(nonce{}) {
		return replayed()
	}
	n := nonce(head.Nonce)
	_, young := g.young.nonces[n]
	if _, old := g.old.nonces[n]; young || old {
		return replayed()
	}
	if head.Issued <= g.floor {
		// It may have run before a restart, or never.
		return fault.New(fault.Unavailable, "call_too_old", "The call was signed before the machine last started, and was refused.").
			WithHint("Send it again. If that fails too, the gateways' clocks disagree.")
	}
	if head.Issued > g.latest {
		if err := g.rememberUntil(head.Issued); err != nil {
			return err
		}
		g.latest = head.Issued
	}
	if g.young.nonces == nil || len(g.young.nonces) >= generationSize || time.Since(g.youngSince) > generationLife {
		g.floor = max(g.floor, g.old.latest)
		g.old, g.young, g.youngSince = g.young, generation{nonces: map[nonce]struct{}{}}, time.Now()
	}
	g.young.nonces[n], g.young.latest = struct{}{}, max(g.young.latest, head.Issued)
	return nil
}

func replayed() *fault.Error {
	return fault.New(fault.AuthenticationFailed, "call_replayed", "The machine has had this signed call already.").
		WithHint("Check what the first one did before sending another.").AfterSideEffects()
}
