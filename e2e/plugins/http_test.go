package plugins_test

import (
	"context"
	"fmt"
	"net/http"
	"net/http/httptest"
	"sync/atomic"
	"testing"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"gangway/e2e/harness"
)

func TestAnotherGangwayIsAPluginOverHTTP(t *testing.T) {
	t.Parallel()
	m, far := harness.NewMachine(t), harness.NewMachine(t)
	far.Write("note.txt", "from afar")
	front := far.Serve()
	addResource(m, "far", far.Token("owner"))
	m.Configure(fmt.Sprintf("[plugins.far]\nurl = %q\nheaders.authorization = 'Bearer {{resource:far}}'\n[plugins.bare]\nurl = %[1]q", front.URL))
	s := m.Start()
	holds(t, says(s, "far_read_file", harness.Args{"path": "note.txt"}), "from afar")
	holds(t, s.Fails("far_read_file", harness.Args{"path": "none"}, "execution_failed/plugin_error").Message, "not_found")
	holds(t, s.Fails("bare_read_file", nil, "unavailable/plugin_unavailable").Message, "HTTP 401")
}

func TestAServerThatRestartsOrRefuses(t *testing.T) {
	t.Parallel()
	var handler atomic.Pointer[mcp.StreamableHTTPHandler]
	var refusal, runs atomic.Int32
	restart := func() {
		server := mcp.NewServer(&mcp.Implementation{Name: "mock"}, &mcp.ServerOptions{SupportedProtocolVersions: []string{"2025-11-25"}})
		server.AddTool(&mcp.Tool{Name: "run", InputSchema: object{"type": "object"}}, func(_ context.Context, r *mcp.CallToolRequest) (*mcp.CallToolResult, error) {
			return &mcp.CallToolResult{Content: []mcp.Content{&mcp.TextContent{Text: fmt.Sprint("run ", runs.Add(1), " ", r.Extra.Header.Get("Traceparent"))}}}, nil
		})
		handler.Store(mcp.NewStreamableHTTPHandler(func(*http.Request) *mcp.Server { return server }, nil))
	}
	restart()
	site := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.Method != http.MethodPost {
			w.WriteHeader(http.StatusMethodNotAllowed)
		} else if status := int(refusal.Load()); status != 0 {
			w.Header().Set("Retry-After", "42")
			w.WriteHeader(status)
		} else {
			handler.Load().ServeHTTP(w, r)
		}
	}))
	t.Cleanup(site.Close)
	m := harness.NewMachine(t)
	m.Configure(fmt.Sprintf("[plugins.p]\nurl = %q", site.URL))
	s := m.Start()
	holds(t, says(s, "p_run", nil), "run 1 00-")
	restart()
	holds(t, says(s, "p_run", nil), "run 2 ")
	refusal.Store(http.StatusTooManyRequests)
	holds(t, encoded(call(s, "p_run", nil)), "rate_limited", "42")
	refusal.Store(0)
	holds(t, says(s, "p_run", nil), "run 3 ")
	site.Close()
	if gone := s.Fails("p_run", nil, "unavailable/plugin_unavailable"); gone.SideEffectsStarted {
		t.Errorf("a call that was never sent: %s", encoded(gone))
	}
}
