package telemetry

import (
	"context"
	"encoding/json"
	"time"

	"gangway/internal/policy"
	"gangway/internal/store"
	"gangway/internal/telemetry"
	"gangway/internal/tool"
)

// searchedEvents is how far back one call looks, so that a caller who may see little cannot hold up the ledger.
const searchedEvents = 20_000

type eventsInput struct {
	Limit   int    `json:"limit" default:"100" min:"1" max:"500"`
	Before  int64  `json:"before" doc:"A reply's next_before" min:"0"`
	Type    string `json:"type" doc:"Such as tool.failed, or a family: tool, job, task, run, approval, question, lease, change"`
	TraceID string `json:"trace_id" doc:"Or uncorrelated"`
	JobID   string `json:"job_id"`
	TaskID  string `json:"task_id"`
	Tool    string `json:"tool"`
	Status  string `json:"status"`
}

type eventsResult struct {
	Events     []event `json:"events"`
	NextBefore int64   `json:"next_before,omitempty"`
}

// event leaves out the hash, and names a workspace by its alias.
type event struct {
	ID           string    `json:"event_id"`
	Sequence     int64     `json:"sequence"`
	Time         time.Time `json:"timestamp"`
	Type         string    `json:"type"`
	Source       string    `json:"source"`
	Severity     string    `json:"severity"`
	Status       string    `json:"status,omitempty"`
	DurationMS   int64     `json:"duration_ms,omitempty"`
	BootID       string    `json:"boot_id,omitempty"`
	RunID        string    `json:"run_id,omitempty"`
	TraceID      string    `json:"trace_id"`
	SpanID       string    `json:"span_id,omitempty"`
	ParentSpanID string    `json:"parent_span_id,omitempty"`
	Tool         string    `json:"tool,omitempty"`
	JobID        string    `json:"job_id,omitempty"`
	TaskID       string    `json:"task_id,omitempty"`
	AgentID      string    `json:"agent_id,omitempty"`
	RequestID    string    `json:"request_id,omitempty"`
	Account      string    `json:"account,omitempty"`
	Workspace    string    `json:"workspace,omitempty"`
	Data         *object   `json:"data,omitempty"`
}

// object is JSON whose members no schema knows.
type object struct{ encoded json.RawMessage }

func (o object) MarshalJSON() ([]byte, error) { return o.encoded, nil }

func (h handlers) recentEvents() *tool.Tool {
	return tool.Structured(tool.Spec{
		Name:        "runtime_recent_events",
		Description: "The audit trail that you may see, newest first: calls, and the work that they caused. Secrets are masked.",
		Toolset:     tool.Telemetry, Effect: policy.Read,
	}, func(ctx context.Context, call *tool.Call, in eventsInput) (eventsResult, error) {
		if err := h.CatchUp(ctx); err != nil {
			return eventsResult{}, err
		}
		return h.events(ctx, call, in, tool.DefaultReplyBytes-1<<10)
	})
}

func (h handlers) events(ctx context.Context, call *tool.Call, in eventsInput, room int) (out eventsResult, _ error) {
	last, err := h.Ledger.LastSequence(ctx)
	if err != nil {
		return out, err
	}
	filter := store.EventFilter{
		Before: last + 1, Limit: in.Limit + 1, Type: in.Type, TraceID: in.TraceID, JobID: in.JobID, TaskID: in.TaskID, Tool: in.Tool, Status: in.Status,
		Visible: visibleTo(call),
	}
	if in.Before > 0 {
		filter.Before = min(in.Before, filter.Before)
	}
	if in.TraceID == telemetry.Uncorrelated {
		filter.TraceID, filter.Uncorrelated = "", true
	}
	if call.Caller.Profile != policy.Full {
		filter.Account = call.Caller.Account
		// An id leads straight to its few events.
		if filter.TraceID+filter.JobID+filter.TaskID == "" {
			filter.After = max(0, filter.Before-1-searchedEvents)
		}
	}
	found, err := h.Ledger.Events(ctx, filter)
	out.Events = []event{}
	for _, e := range found[:min(len(found), in.Limit)] {
		out.Events = append(out.Events, h.shown(call, e))
	}
	if out.Events = fitting(out.Events, room); len(out.Events) < len(found) {
		out.NextBefore = out.Events[len(out.Events)-1].Sequence
	} else if filter.After > 0 {
		out.NextBefore = filter.After + 1
	}
	return out, err
}

func (h handlers) shown(call *tool.Call, e store.Event) event {
	out := event{
		ID: e.ID, Sequence: e.Sequence, Time: e.Time.UTC(), Type: e.Type, Source: e.Source, Severity: string(e.Severity), Status: e.Status,
		DurationMS: e.Duration.Milliseconds(), BootID: e.BootID, RunID: e.RunID, TraceID: traceOf(e.Span), SpanID: e.SpanID, ParentSpanID: e.ParentSpanID,
		Tool: e.Tool, JobID: e.JobID, TaskID: e.TaskID, AgentID: e.AgentID, RequestID: e.RequestID, Account: e.Account, Workspace: aliasOf(call, e.Authority),
	}
	// An event with no workspace may come from a server for other folders, and quote what is in them.
	if (call.Covers(e.Authority) || e.BootID == h.Recorder.BootID()) && json.Valid(e.Data) {
		out.Data = &object{e.Data}
	}
	return out
}
