package telemetry

import (
	"context"
	"encoding/json"
	"log/slog"
	"slices"
	"time"

	"gangway/internal/fault"
	"gangway/internal/ident"
	"gangway/internal/policy"
	"gangway/internal/store"
)

// slowCall is how long a call that changes nothing runs before it is shown as running.
const slowCall = 200 * time.Millisecond

// Request is a tool call as it arrived.
type Request struct {
	ID, Tool, Transport string
	Caller              policy.Caller
	// Arguments must not change after [Recorder.Begin].
	Arguments json.RawMessage
	Private   Private
	// Strays, if set, is asked about the names that Private lacks.
	Strays      func() Private
	Traceparent string
}

// Outcome is how a call ended.
type Outcome struct {
	Workspace  string
	ReplyBytes int
	Err        *fault.Error
}

// CallData is the data of a call's events. A result is never recorded: only its size.
type CallData struct {
	Arguments  json.RawMessage `json:"arguments,omitempty"`
	ErrorCode  string          `json:"error_code,omitempty"`
	Reason     string          `json:"reason,omitempty"`
	Message    string          `json:"message,omitempty"`
	ReplyBytes int             `json:"reply_bytes,omitempty"`
}

// DataOfCall decodes the data of a tool.* event.
func DataOfCall(e Event) (data CallData) {
	_ = json.Unmarshal(e.Data, &data) // Damage is for the chain to report.
	return data
}

// Call is the record of a call under way.
type Call struct {
	ID, Tool  string
	Span      Span
	StartedAt time.Time

	recorder *Recorder
	request  Request

	// These belong to whoever masks the call's events, which is one goroutine at a time.
	scrubber  *scrubber
	arguments json.RawMessage
}

// Begin opens a call's run and span. End must follow.
func (r *Recorder) Begin(request Request) *Call {
	c := &Call{
		ID: request.ID, Tool: request.Tool, Span: ident.ParseTraceparent(request.Traceparent).Run(request.ID),
		StartedAt: time.Now(), recorder: r, request: request,
	}
	if r == nil {
		return c
	}
	if len(request.Arguments) > maxQueuedBytes {
		c.scrub(r.options.Masker.current())
	}
	if len(c.Tool) > maxQueuedBytes {
		c.Tool = r.options.Masker.current().name(c.Tool)
	}
	c.request.Tool = c.Tool
	r.mu.Lock()
	defer r.mu.Unlock()
	r.quiet[c] = true
	r.schedule(flushDelay)
	return c
}

// Commit returns once the ledger holds the call's start.
func (c *Call) Commit(ctx context.Context) error {
	r := c.recorder
	if r == nil {
		return nil
	}
	r.mu.Lock()
	r.announce(c)
	r.mu.Unlock()
	return r.Flush(ctx)
}

// announce needs r.mu.
func (r *Recorder) announce(c *Call) {
	if r.quiet[c] {
		delete(r.quiet, c)
		r.unsaved = append(r.unsaved, c.event(store.ToolStarted, store.CallRunning, CallData{}))
	}
}

// announceSlowCalls needs r.mu.
func (r *Recorder) announceSlowCalls() {
	var slow []*Call
	for c := range r.quiet {
		if time.Since(c.StartedAt) >= slowCall {
			slow = append(slow, c)
		}
	}
	slices.SortFunc(slow, func(a, b *Call) int { return a.StartedAt.Compare(b.StartedAt) })
	for _, c := range slow {
		r.announce(c)
	}
	if len(r.quiet) > 0 {
		r.schedule(flushDelay)
	}
}

// End records how the call ended.
func (c *Call) End(outcome Outcome) {
	r := c.recorder
	if r == nil {
		return
	}
	kind, status, severity, data := store.ToolCompleted, store.CallSucceeded, store.Info, CallData{ReplyBytes: outcome.ReplyBytes}
	if err := outcome.Err; err != nil {
		kind, status, severity = store.ToolFailed, store.CallFailed, store.Warning
		data.ErrorCode, data.Reason, data.Message = string(err.Code), err.Details.Reason, err.Message
		switch err.Code {
		case fault.Cancelled:
			kind, status, severity = store.ToolCancelled, store.CallCancelled, store.Info
		case fault.Internal, fault.IntegrityError:
			severity = store.Error
		default:
		}
	}
	p := c.event(kind, status, data)
	p.Duration = time.Since(c.StartedAt).Truncate(time.Microsecond)
	p.Time, p.Severity, p.Workspace = c.StartedAt.Add(p.Duration), severity, outcome.Workspace
	if log := r.options.Log; log.Enabled(context.Background(), slog.LevelDebug) {
		log.Debug("call", "tool", r.options.Masker.current().name(c.Tool), "status", status, "reason", data.Reason, "duration", p.Duration, "trace", c.Span.TraceID)
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	p.WasStarted = !r.quiet[c]
	delete(r.quiet, c)
	r.unsaved = append(r.unsaved, p)
	r.schedule(flushDelay)
	// Some hosts kill their server right after its last reply, and this call would then read as interrupted.
	if p.WasStarted && r.timer != nil && r.timer.Stop() {
		r.timer.Reset(0)
	}
}

func (c *Call) event(kind string, status store.CallStatus, data CallData) *pending {
	return &pending{
		Event: Event{
			Time: c.StartedAt, Type: kind, Source: c.request.Transport, Span: c.Span, Tool: c.Tool, Status: string(status),
			Authority: policy.Authority{Account: c.request.Caller.Account, Profile: c.request.Caller.Profile},
		},
		fill: func(k *known) json.RawMessage {
			c.scrub(k)
			// An error may quote an argument.
			data.Arguments, data.Message, data.Reason = c.arguments, c.scrubber.text(data.Message, maxText), k.name(data.Reason)
			return encode(data)
		},
	}
}

func (c *Call) scrub(k *known) {
	if c.scrubber == nil {
		c.scrubber = k.scrubber(c.request.Private)
		c.scrubber.strays = c.request.Strays
		if len(c.request.Arguments) > 0 {
			c.arguments = c.scrubber.object(c.request.Arguments)
		}
		c.request.Arguments = nil
	}
}
