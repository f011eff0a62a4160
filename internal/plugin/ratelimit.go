package plugin

import (
	"math"
	"net/http"

	"gangway/internal/fault"
	"gangway/internal/platform/outbound"
)

const (
	// DefaultWaitSeconds stands in for a wait that the server does not state.
	DefaultWaitSeconds = 60
	// MaxWaitSeconds is a week.
	MaxWaitSeconds = 7 * 24 * 60 * 60
)

// RateLimited is the error for an HTTP 429 with these headers.
func RateLimited(h http.Header) *fault.Error {
	return RateLimitedFor(outbound.RetryAfter(h, DefaultWaitSeconds))
}

// RateLimitedFor is the error for an HTTP 429 whose wait is known.
func RateLimitedFor(seconds float64) *fault.Error {
	wait := int(math.Ceil(min(max(seconds, 1), MaxWaitSeconds)))
	refusal := fault.New(fault.LimitExceeded, "rate_limited", "The service asks for fewer calls.").
		WithHint("Wait %d s before the next one. Nothing is retried for you.", wait).WithRetry(true)
	refusal.Details.RetryAfterSeconds = wait
	return refusal
}
