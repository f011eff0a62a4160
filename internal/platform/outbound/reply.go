package outbound

import (
	"encoding/json"
	"errors"
	"net"
	"net/http"
	"strconv"
	"time"
)

// NoRedirect is the CheckRedirect of a client that talks only to the address that it was given.
func NoRedirect(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }

// NotSent reports whether a request failed before it had a connection, and so surely did not arrive.
func NotSent(err error) bool {
	failed, ok := errors.AsType[*net.OpError](err)
	return ok && failed.Op == "dial"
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
