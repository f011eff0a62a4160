package dashboard

import (
	"cmp"
	"encoding/json"
	"fmt"
	"math"
	"net/http"
	"slices"
	"time"

	"gangway/internal/dashboard/view"
	"gangway/internal/fault"
	"gangway/internal/store"
	"gangway/internal/telemetry"
)

const (
	traceEvents = 500
	// thinnestBar is a percentage, and keeps an instant in sight.
	thinnestBar = 0.4
)

func (s *source) trace(r *http.Request, page *view.Page) error {
	id := r.PathValue("id")
	s.catchUp(r.Context())
	events, err := s.Ledger.Events(r.Context(), store.EventFilter{TraceID: id, Oldest: true, Limit: traceEvents + 1})
	if err != nil {
		return err
	}
	if len(events) == 0 {
		return fault.New(fault.NotFound, "trace_not_found", "There is no trace %.64q.", id).
			WithHint("Old events are pruned. A relayed call's trace is on the machine that did the work.")
	}
	body := &view.Trace{ID: id}
	if len(events) > traceEvents {
		events, body.More = events[:traceEvents], href("events", "trace", id)
	}
	// Each process records in batches, so the sequence is not the order of things.
	slices.SortStableFunc(events, func(a, b store.Event) int { return a.Time.Compare(b.Time) })
	body.Spans, body.Events = s.timeline(events), each(events, s.eventRow)
	layOut(body, time.Now())
	page.Name, page.Title, page.Body = view.TracePage, "Trace of "+body.Spans[0].Text, body
	return nil
}

// timeline has a span for each span id, in the order of a walk from the roots.
func (s *source) timeline(events []store.Event) (ordered []view.Span) {
	spans, parents := map[string]*view.Span{}, map[string]string{}
	var all []*view.Span
	ended := map[string]bool{}
	for _, e := range events {
		if spans[e.SpanID] == nil {
			spans[e.SpanID], parents[e.SpanID] = s.beginSpan(e), e.ParentSpanID
			all = append(all, spans[e.SpanID])
		}
		if text := headline(e); text != "" {
			spans[e.SpanID].Text = s.line(text, titleRunes)
		}
		// A quick job can end before its start is noted. Only a task can go on after an end.
		if !ended[e.SpanID] {
			extend(spans[e.SpanID], e)
		}
		ended[e.SpanID] = ended[e.SpanID] || e.Duration > 0 && family(e) != "task"
	}
	slices.SortStableFunc(all, func(a, b *view.Span) int { return a.Start.Compare(b.Start) })
	placed := map[*view.Span]bool{}
	var walk func(*view.Span, int)
	walk = func(span *view.Span, depth int) {
		if placed[span] {
			return
		}
		placed[span], span.Depth = true, depth
		ordered = append(ordered, *span)
		for _, child := range all {
			if parents[child.ID] == span.ID {
				walk(child, depth+1)
			}
		}
	}
	for _, span := range all {
		if spans[parents[span.ID]] == nil {
			walk(span, 0)
		}
	}
	// Callers name their own parents, and so could close a ring.
	for _, span := range all {
		walk(span, 0)
	}
	return ordered
}

func (s *source) beginSpan(e store.Event) *view.Span {
	span := &view.Span{ID: e.SpanID, Kind: family(e), Start: e.StartedAt()}
	if span.Kind == "tool" {
		span.Kind, span.Text = "call", e.Tool
		return span
	}
	span.Link = view.Link{Text: cmp.Or(subject(e), e.Type), Href: pageOf(subject(e))}
	span.Facts = facts(linked("Task", e.TaskID), linked("Job", e.JobID), fact("Agent", e.AgentID), code("Request", e.RequestID))
	return span
}

func extend(span *view.Span, e store.Event) {
	end := span.Start.Add(span.Duration)
	if e.StartedAt().Before(span.Start) {
		span.Start = e.StartedAt()
	}
	span.Duration = max(end.Sub(span.Start), e.Time.Sub(span.Start))
	span.Status = cmp.Or(view.Status(e.Status), span.Status)
	span.Open = goesOn(span.Status)
	if span.Kind == "call" {
		data := telemetry.DataOfCall(e)
		span.Arguments = indented(data.Arguments)
		span.Facts = facts(
			fact("Error", failure(data)), fact("Message", data.Message), fact("Account", accountName(e.Account)), fact("Profile", string(e.Profile)),
			fact("Transport", e.Source), code("Workspace", e.Workspace), counted("Reply bytes", data.ReplyBytes), code("Call", e.RunID),
		)
	}
}

// goesOn is false for what rests until somebody acts, such as a blocked task.
func goesOn(status view.Status) bool {
	return status.Tone() == view.Busy || status.Tone() == view.Waiting && !slices.Contains([]view.Status{"blocked", "staged", "stale"}, status)
}

// layOut gives a trace its extent and status, and each span its place.
func layOut(t *view.Trace, now time.Time) {
	t.Start, t.Status = t.Spans[0].Start, t.Spans[0].Status
	for _, span := range t.Spans {
		if span.Start.Before(t.Start) {
			t.Start = span.Start
		}
	}
	for i := range t.Spans {
		span := &t.Spans[i]
		if span.Open {
			span.Duration = max(span.Duration, now.Truncate(time.Second).Sub(span.Start))
		}
		// A claim on paths outlasts the work.
		if span.Kind != "lease" && urgency(*span) > urgency(view.Span{Status: t.Status, Open: goesOn(t.Status)}) {
			t.Status = span.Status
		}
		t.Duration = max(t.Duration, span.Start.Add(span.Duration).Sub(t.Start))
	}
	percent := func(d time.Duration) float64 { return math.Round(1e4*float64(d)/float64(max(t.Duration, 1))) / 100 }
	for i := range t.Spans {
		span := &t.Spans[i]
		span.Width = max(percent(span.Duration), thinnestBar)
		span.Left = min(percent(span.Start.Sub(t.Start)), 100-span.Width)
	}
}

// urgency decides which span gives a trace its status.
func urgency(span view.Span) int {
	switch tone := span.Status.Tone(); {
	case span.Open && tone == view.Waiting:
		return 4
	case span.Open:
		return 3
	case tone == view.Bad:
		return 2
	case tone == view.Waiting:
		return 1
	}
	return 0
}

// headline is what an event's data calls its subject.
func headline(e store.Event) string {
	var data struct{ Label, Goal, Title, Summary, Path any }
	_ = json.Unmarshal(e.Data, &data) // Damage is for the chain to report.
	for _, text := range []any{data.Label, data.Goal, data.Title, data.Summary, data.Path} {
		if text != nil {
			return fmt.Sprint(text)
		}
	}
	return ""
}
