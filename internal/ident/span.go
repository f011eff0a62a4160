package ident

import (
	"crypto/rand"
	"encoding/binary"
	"encoding/hex"
	"strings"
	"time"
)

// Span places one piece of work in a trace. The zero Span is uncorrelated work.
type Span struct {
	// RunID is the id of the tool call that began the work on this machine.
	RunID        string `json:"run_id,omitempty"`
	TraceID      string `json:"trace_id,omitempty"`
	SpanID       string `json:"span_id,omitempty"`
	ParentSpanID string `json:"parent_span_id,omitempty"`
	// Unsampled is the caller's wish that the trace not be exported. It is recorded all the same.
	Unsampled bool `json:"unsampled,omitempty"`
}

// Correlated reports whether the work belongs to a trace.
func (s Span) Correlated() bool { return s.TraceID != "" }

// Child is the span of work that s causes. Uncorrelated work has only uncorrelated children.
func (s Span) Child() Span {
	if !s.Correlated() {
		return Span{}
	}
	var id [8]byte
	rand.Read(id[:])
	s.SpanID, s.ParentSpanID = hex.EncodeToString(id[:]), s.SpanID
	return s
}

// Run is the span of a new tool call: a child of s, or else the root of a new trace.
func (s Span) Run(callID string) Span {
	if !s.Correlated() {
		// The time comes first, so that an index of traces grows at its end.
		var id [16]byte
		binary.BigEndian.PutUint64(id[:], uint64(time.Now().UnixMilli())<<16)
		rand.Read(id[6:])
		s = Span{TraceID: hex.EncodeToString(id[:])}
	}
	s.RunID = callID
	return s.Child()
}

// Traceparent is the W3C header that makes s the parent of other work, or "" if s is uncorrelated.
func (s Span) Traceparent() string {
	switch {
	case !s.Correlated():
		return ""
	case s.Unsampled:
		return "00-" + s.TraceID + "-" + s.SpanID + "-00"
	}
	return "00-" + s.TraceID + "-" + s.SpanID + "-01"
}

// ParseTraceparent returns the span that a W3C header names. As the standard
// asks, a header that is not valid counts as none, and gives the zero Span.
func ParseTraceparent(header string) Span {
	fields := strings.SplitN(strings.Trim(header, " \t"), "-", 5)
	if len(fields) < 4 {
		return Span{}
	}
	for i, length := range []int{2, 32, 16, 2} {
		if len(fields[i]) != length || strings.Trim(fields[i], "0123456789abcdef") != "" {
			return Span{}
		}
	}
	version, trace, span := fields[0], fields[1], fields[2]
	// Only a later version may have more fields.
	if version == "ff" || version == "00" && len(fields) > 4 || strings.Trim(trace, "0") == "" || strings.Trim(span, "0") == "" {
		return Span{}
	}
	flags, _ := hex.DecodeString(fields[3]) // Checked above.
	return Span{TraceID: trace, SpanID: span, Unsampled: flags[0]&1 == 0}
}
