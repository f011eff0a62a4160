package plugin

import (
	"encoding/json"
	"math"
	"net/http"
	"strconv"
	"time"

	"gangway/internal/fault"
)

const (
	// DefaultWaitSeconds stands in for a wait that the server does not state.
	DefaultWaitSeconds = 60
	// MaxWaitSeconds is a week.
	MaxWaitSeconds = 7 * 24 * 60 * 60
)

// RateLimited is the error for an HTTP 429 with these headers.
func RateLimited(h http.Header) *fault.Error {
	return RateLimitedFor(RetryAfter(h, DefaultWaitSeconds))
}

// RateLimitedFor is the error for an HTTP 429 whose wait is known.
func RateLimitedFor(seconds float64) *fault.Error {
	wait := int(math.Ceil(min(max(seconds, 1), MaxWaitSeconds)))
	refusal := fault.New(fault.LimitExceeded, "rate_limited", "The service asks for fewer calls.").
		WithHint("Wait %d s before the next one. Nothing is retried for you.", wait).WithRetry(true)
	refusal.Details.RetryAfterSeconds = wait
	return refusal
}

// AskedWait is the longer of the header's wait, or fallback, and that in a member of the JSON body.
func AskedWait(h http.Header, fallback float64, body []byte, member string) float64 {
	seconds := RetryAfter(h, fallback)
	var members map[string]json.RawMessage
	var stated json.Number
	if member != "" && json.Unmarshal(body, &members) == nil && json.Unmarshal(members[member], &stated) == nil {
		asked, _ := stated.Float64() // Null is zero, and too much is infinite.
		seconds = max(seconds, asked)
	}
	return seconds
}

// RetryAfter is the wait in seconds that the header of that name states, or else fallback.
func RetryAfter(h http.Header, fallback float64) float64 {
	stated := h.Get("Retry-After")
	if seconds, err := strconv.ParseFloat(stated, 64); err == nil && seconds >= 0 {
		return seconds
	}
	until, err := http.ParseTime(stated)
	if err != nil {
		return fallback
	}
	// The two clocks may differ.
	if now, err := http.ParseTime(h.Get("Date")); err == nil {
		return until.Sub(now).Seconds()
	}
	return time.Until(until).Seconds()
}
