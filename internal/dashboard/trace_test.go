package dashboard

import (
	"fmt"
	"slices"
	"testing"
	"time"

	"gangway/internal/app"
	"gangway/internal/dashboard/view"
	"gangway/internal/ident"
	"gangway/internal/store"
	"gangway/internal/telemetry"
)

func TestATimelineNestsAndScalesItsSpans(t *testing.T) {
	start := time.Unix(1_800_000_000, 0)
	event := func(span, parent, kind, status string, at, took time.Duration) store.Event {
		return store.Event{Span: ident.Span{SpanID: span, ParentSpanID: parent}, Type: kind, Status: status, Time: start.Add(at * time.Second), Duration: took * time.Second}
	}
	s := &source{App: &app.App{Recorder: telemetry.New(telemetry.Options{StateDir: t.TempDir()})}}
	trace := view.Trace{Spans: s.timeline([]store.Event{
		event("job", "call", "job.started", "running", 1, 0),
		event("call", "outside", "tool.completed", "succeeded", 2, 2),
		event("ring1", "ring2", "tool.failed", "failed", 4, 1),
		event("ring2", "ring1", "tool.completed", "succeeded", 5, 1),
		event("ask", "job", "approval.requested", "pending", 5, 0),
		event("job", "call", "job.finished", "succeeded", 6, 5),
	})}
	layOut(&trace, start.Add(10*time.Second))
	got := each(trace.Spans, func(s view.Span) string { return fmt.Sprint(s.ID, " ", s.Depth, s.Left, s.Width, s.Open) })
	want := []string{"call 0 0 20 false", "job 1 10 50 false", "ask 2 50 50 true", "ring1 0 30 10 false", "ring2 1 40 10 false"}
	if !slices.Equal(got, want) || trace.Status != "pending" || trace.Duration != 10*time.Second {
		t.Errorf("%s for %s: %q", trace.Status, trace.Duration, got)
	}
}
