//go:build hosts

package telemetry_test

import (
	"net/http"
	"strings"
	"testing"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"gangway/e2e/harness"
)

const (
	traceID, parentID = "0af7651916cd43dd8448eb211c80319c", "b7ad6b7169203331"
	traceparent       = "00-" + traceID + "-" + parentID + "-01"
)

func send(s *harness.Server, meta mcp.Meta, tool string, arguments args) (*mcp.CallToolResult, error) {
	return s.CallTool(s.Machine.T.Context(), &mcp.CallToolParams{Meta: meta, Name: tool, Arguments: arguments})
}

func TestTraceparentInMetaIsHonoured(t *testing.T) {
	harness.OnEveryTransport(t, func(t *testing.T, via harness.Transport) {
		m := harness.NewMachine(t)
		s := via.Open(m, via.Revision, nil)
		for i, parent := range []any{traceparent, nil, 7, strings.ToUpper(traceparent)} {
			_, err := send(s, mcp.Meta{"traceparent": parent}, "read_file", args{"path": strings.Repeat("a", i+1)})
			harness.Check(t, err)
		}
		awaitEvent(m, "--search", `"aaaa"`, "--status=failed")
		traces := map[string]bool{}
		for i, e := range events(m, "--type=tool.failed") {
			traces[e.TraceID] = true
			if (e.TraceID == traceID) != (i == 0) || (e.ParentSpanID == parentID) != (i == 0) || len(e.SpanID) != 16 || e.RunID == "" || e.BootID == "" {
				t.Errorf("call %d: %+v", i, e)
			}
		}
		if len(traces) != 4 {
			t.Errorf("%v", traces)
		}
	})
}

type withTraceparent struct{ next http.RoundTripper }

func (w withTraceparent) RoundTrip(r *http.Request) (*http.Response, error) {
	r = r.Clone(r.Context())
	r.Header.Set("Traceparent", traceparent)
	return w.next.RoundTrip(r)
}

func TestTraceparentInAHeaderIsHonoured(t *testing.T) {
	for name, open := range map[string]func(*harness.Machine) (url, token string){
		"serve": func(m *harness.Machine) (string, string) { return m.Serve().URL, m.Token("owner") },
		"gateway": func(m *harness.Machine) (string, string) {
			g := harness.NewMachine(m.T).Gateway()
			g.Enrol("laptop", m)
			return g.Origin + "/mcp", g.Token("owner")
		},
	} {
		t.Run(name, func(t *testing.T) {
			m := harness.NewMachine(t)
			url, token := open(m)
			client := &http.Client{Transport: harness.Bearer{Token: token, Next: withTraceparent{http.DefaultTransport}}}
			session, err := mcp.NewClient(&mcp.Implementation{Name: "test"}, nil).Connect(t.Context(), &mcp.StreamableClientTransport{Endpoint: url, HTTPClient: client}, nil)
			harness.Check(t, err)
			defer session.Close()
			s, other := &harness.Server{ClientSession: session, Machine: m}, strings.Repeat("a", 32)
			for _, meta := range []mcp.Meta{nil, {"traceparent": "00-" + other + "-" + parentID + "-01"}} {
				_, err = send(s, meta, "list_files", args{})
				harness.Check(t, err)
			}
			if byHeader, byMeta := awaitEvent(m, "--trace", traceID), awaitEvent(m, "--trace", other); byHeader.ParentSpanID != parentID || byMeta.Account == "local" {
				t.Errorf("%+v and %+v", byHeader, byMeta)
			}
		})
	}
}
