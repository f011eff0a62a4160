//go:build hosts

package traces_test

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"testing"

	"gangway/e2e/harness"
	"gangway/internal/overview"
)

type args = harness.Args

const toolsets = "--toolsets=files,jobs,agents,telemetry"

type event struct {
	Sequence                      int64
	Type, Status, Tool, Workspace string
	Account                       string
	RunID                         string `json:"run_id"`
	TraceID                       string `json:"trace_id"`
	SpanID                        string `json:"span_id"`
	ParentSpanID                  string `json:"parent_span_id"`
	RequestID                     string `json:"request_id"`
	Data                          json.RawMessage
}

func (e event) traceparent() string { return "00-" + e.TraceID + "-" + e.SpanID + "-01" }

type page struct {
	Events []event
	Next   int64 `json:"next_before"`
}

// events are oldest first.
func events(s *harness.Server, filter args) []event {
	s.Machine.T.Helper()
	var p page
	s.OK("runtime_recent_events", filter).Decode(&p)
	slices.Reverse(p.Events)
	return p.Events
}

// await waits for a number of events, which another process may have yet to write.
func await(s *harness.Server, count int, filter args) (found []event) {
	s.Machine.T.Helper()
	harness.Eventually(s.Machine.T, fmt.Sprint(count, " events match ", filter), func() bool {
		found = events(s, filter)
		return len(found) >= count
	})
	return found
}

func story(all []event) string {
	var words []string
	for _, e := range all {
		words = append(words, e.Type+"/"+e.Status)
	}
	return strings.Join(words, " ")
}

func expect(t testing.TB, got any, want string) {
	t.Helper()
	if fmt.Sprint(got) != want {
		t.Errorf("got  %v\nwant %s", got, want)
	}
}

func expectChild(t testing.TB, parent event, children ...event) {
	t.Helper()
	for _, child := range children {
		if child.TraceID != parent.TraceID || child.RunID != parent.RunID || child.ParentSpanID != parent.SpanID || child.SpanID == "" || child.SpanID != children[0].SpanID {
			t.Errorf("%+v\nis not one span below %+v", child, parent)
		}
	}
}

type entry struct{ Kind, Status string }

type snapshot struct {
	Summary                  map[string]int
	Running, Waiting, Leases []entry
	Interrupted              []event
	Health                   overview.Health `json:"execution_runtime_health"`
	Truncated                bool
}

func look(s *harness.Server) (now snapshot) {
	s.Machine.T.Helper()
	s.OK("runtime_snapshot", args{}).Decode(&now)
	return now
}

func crash(s *harness.Server) {
	harness.Check(s.Machine.T, s.Process.Process.Kill())
	_ = s.Wait()
}
