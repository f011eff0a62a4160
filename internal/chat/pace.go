package chat

import (
	"time"

	"gangway/internal/config"
)

// backoff is how long everyone halts after each rate limit in a row. The last step repeats.
var backoff = [...]time.Duration{5 * time.Minute, 10 * time.Minute, 20 * time.Minute, 30 * time.Minute}

// pace is shared by all agents, because their tabs share one login.
type pace struct {
	SentAt time.Time `json:"sent_at,omitzero"`
	// Strikes counts the rate limits since the last success, and LimitedAt is the time of the last.
	Strikes     int       `json:"strikes,omitempty"`
	LimitedAt   time.Time `json:"limited_at,omitzero"`
	HaltedUntil time.Time `json:"halted_until,omitzero"`
}

// Hold keeps a message from being sent. The zero Hold does not.
type Hold struct {
	// Status is Cooldown or RateLimited.
	Status Status
	Until  time.Time
}

func (p *pace) hold(a *Agent, limits config.Chat, now time.Time) (h Hold) {
	for _, cooldown := range []struct {
		since   time.Time
		seconds int
	}{{p.SentAt, limits.CooldownSeconds}, {a.SentAt, limits.AgentCooldownSeconds}} {
		length := time.Duration(cooldown.seconds) * time.Second
		// Abs, so that a clock which was set far back holds nothing up.
		if until := cooldown.since.Add(length); now.Sub(cooldown.since).Abs() < length && until.After(h.Until) {
			h = Hold{Cooldown, until}
		}
	}
	if p.HaltedUntil.After(now) {
		h = Hold{RateLimited, later(h.Until, p.HaltedUntil)}
	}
	return h
}

// limited halts everyone for the next step, or for as long as the service asked.
// Messages that were under way together take one step between them.
func (p *pace) limited(sentAt, now time.Time, asked time.Duration) {
	if p.Strikes == 0 || sentAt.After(p.LimitedAt) {
		p.Strikes, p.LimitedAt = p.Strikes+1, now
	}
	p.HaltedUntil = later(p.HaltedUntil, now.Add(max(asked, backoff[min(p.Strikes, len(backoff))-1])))
}

// succeeded starts the backoff afresh, unless the message is older than the last rate limit.
func (p *pace) succeeded(sentAt time.Time) {
	if sentAt.After(p.LimitedAt) {
		p.Strikes = 0
	}
}

func later(a, b time.Time) time.Time {
	if a.After(b) {
		return a
	}
	return b
}
