//go:build hosts

package telemetry_test

import (
	"bytes"
	"encoding/hex"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync"
	"testing"

	tracepb "go.opentelemetry.io/proto/otlp/trace/v1"
	"google.golang.org/protobuf/proto"

	"gangway/e2e/harness"
)

// collector is a mock, which decodes with the protocol's own messages.
type collector struct {
	*httptest.Server
	mu sync.Mutex
	// refusals are the statuses of its first replies.
	refusals []int
	requests []*http.Request
	spans    []*tracepb.Span
}

func newCollector(t *testing.T, refusals ...int) *collector {
	c := &collector{refusals: refusals}
	c.Server = httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		c.mu.Lock()
		defer c.mu.Unlock()
		if c.requests = append(c.requests, r); len(c.requests) <= len(c.refusals) {
			w.Header().Set("Location", "/elsewhere")
			w.WriteHeader(c.refusals[len(c.requests)-1])
			return
		}
		body, _ := io.ReadAll(r.Body)
		var data tracepb.TracesData
		if err := proto.Unmarshal(body, &data); err != nil || r.URL.Path != "/v1/traces" || r.Header.Get("Content-Type") != "application/x-protobuf" {
			t.Errorf("%v from %+v", err, r)
		}
		for _, resource := range data.GetResourceSpans() {
			for _, scope := range resource.GetScopeSpans() {
				c.spans = append(c.spans, scope.GetSpans()...)
			}
		}
	}))
	t.Cleanup(c.Close)
	return c
}

func (c *collector) seen() ([]*http.Request, []*tracepb.Span) {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.requests, c.spans
}

func TestNothingIsExportedUnlessAskedFor(t *testing.T) {
	m, c := harness.NewMachine(t), newCollector(t)
	m.Env = append(m.Env, "OTEL_EXPORTER_OTLP_ENDPOINT="+c.URL, "OTEL_TRACES_EXPORTER=otlp")
	m.Gangway("call", "list_files")
	m.Configure(fmt.Sprintf("[telemetry]\notlp_endpoint = %q", c.URL))
	m.Env = append(m.Env, "TRACEPARENT=00-"+traceID+"-"+parentID+"-00")
	m.Gangway("call", "list_files")
	if requests, _ := c.seen(); len(requests) > 0 || len(events(m, "--type=tool.completed")) != 2 {
		t.Fatalf("%d requests", len(requests))
	}
}

func TestSpansReachACollectorWithTheLedgersIDs(t *testing.T) {
	m, c := harness.NewMachine(t), newCollector(t, http.StatusServiceUnavailable)
	m.AddResource("collector", "\ufeffAuthorization: Bearer for-the-collector\r\n\r\nX-Team: a\r\n", "--grant", "agent")
	m.Configure(fmt.Sprintf("[telemetry]\notlp_endpoint = %q\notlp_headers_resource = 'collector'", c.URL))
	_, err := send(m.Start(), map[string]any{"traceparent": traceparent}, "read_file", args{"path": "private-name"})
	harness.Check(t, err)
	harness.Eventually(t, "the span is sent again", func() bool {
		_, spans := c.seen()
		return len(spans) > 0
	})
	requests, spans := c.seen()
	e, span := awaitEvent(m, "--type=tool.failed"), spans[0]
	got := fmt.Sprintf("%s %x %x %x %s", span.GetName(), span.GetTraceId(), span.GetParentSpanId(), span.GetSpanId(), span.GetStatus().GetCode())
	if got != "tools/call read_file "+traceID+" "+parentID+" "+e.SpanID+" STATUS_CODE_ERROR" ||
		span.GetEndTimeUnixNano()-span.GetStartTimeUnixNano() != uint64(e.Duration) || strings.Contains(span.String(), "private-name") {
		t.Errorf("%v for %+v", span, e)
	}
	if header := requests[1].Header; header.Get("Authorization") != "Bearer for-the-collector" || header.Get("X-Team") != "a" {
		t.Errorf("%v", header)
	}

	m.Gangway("call", "list_files")
	harness.Eventually(t, "a short process sends its span as it ends", func() bool {
		_, spans = c.seen()
		return len(spans) == 2
	})
	if e, root := awaitEvent(m, "--tool=list_files"), spans[1]; hex.EncodeToString(root.GetTraceId()) != e.TraceID || len(root.GetParentSpanId()) > 0 {
		t.Errorf("%v for %+v", root, e)
	}
}

func TestAJobsSpanIsTheParentThatItsCommandWasGiven(t *testing.T) {
	m, c := harness.NewMachine(t), newCollector(t)
	m.Configure(fmt.Sprintf("[telemetry]\notlp_endpoint = %q", c.URL))
	m.Gangway("call", "run_command", `{"command":"printf %s $TRACEPARENT >parent; sleep 600","timeout_seconds":1}`)
	byName := map[string]*tracepb.Span{}
	_, spans := c.seen()
	for _, span := range spans {
		byName[span.GetName()] = span
	}
	call, job := byName["tools/call run_command"], byName["job.finished"]
	m.Expect("parent", fmt.Sprintf("00-%x-%x-01", call.GetTraceId(), job.GetSpanId()))
	if !bytes.Equal(job.GetParentSpanId(), call.GetSpanId()) || job.GetStatus().GetCode() != tracepb.Status_STATUS_CODE_ERROR {
		t.Errorf("%v", spans)
	}
}

func TestACollectorThatRedirectsOrHangsCostsNoCall(t *testing.T) {
	redirecting, release := newCollector(t, http.StatusTemporaryRedirect), make(chan struct{})
	hanging := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) { <-release }))
	defer hanging.Close()
	defer close(release)
	for _, address := range []string{redirecting.URL, hanging.URL} {
		m := harness.NewMachine(t)
		m.Configure(fmt.Sprintf("[telemetry]\notlp_endpoint = %q", address))
		if out := m.Gangway("call", "list_files"); out.Exit != 0 || strings.Count(out.Stderr, "not reaching the collector") != 1 || len(events(m, "--type=tool.completed")) != 1 {
			t.Errorf("%+v", out)
		}
	}
	if requests, _ := redirecting.seen(); len(requests) != 1 {
		t.Errorf("%d requests", len(requests))
	}
}
