//go:build hosts

package plugins_test

import (
	"context"
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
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
	m.AddResource("far", far.Token("owner"))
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
	// A call written to a kept connection as it closes may have arrived, for all that its sender knows.
	site.Config.SetKeepAlivesEnabled(false)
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

// listen serves a mock on a free loopback port, until the test ends.
func listen(t *testing.T, handler http.Handler) (address string) {
	site := httptest.NewServer(handler)
	t.Cleanup(func() {
		site.CloseClientConnections()
		site.Close()
	})
	return site.URL
}

// mockServer has one tool, run, which says as many x as n asks for.
func mockServer() http.Handler {
	server := mcp.NewServer(&mcp.Implementation{Name: "mock"}, nil)
	mcp.AddTool(server, &mcp.Tool{Name: "run"}, func(_ context.Context, _ *mcp.CallToolRequest, in struct {
		N int `json:"n,omitempty"`
	}) (*mcp.CallToolResult, any, error) {
		return &mcp.CallToolResult{Content: []mcp.Content{&mcp.TextContent{Text: strings.Repeat("x", in.N)}}}, nil, nil
	})
	return mcp.NewStreamableHTTPHandler(func(*http.Request) *mcp.Server { return server }, &mcp.StreamableHTTPOptions{Stateless: true})
}

func TestCredentialsStayWithTheirOrigin(t *testing.T) {
	t.Parallel()
	const value, written = "correct/horse+battery", "staple-in-the-file"
	var strays atomic.Int32
	var moved atomic.Bool
	other, server := listen(t, http.HandlerFunc(func(http.ResponseWriter, *http.Request) { strays.Add(1) })), mockServer()
	site := listen(t, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		switch {
		case r.URL.Path == "/sse" && r.Method == http.MethodGet:
			w.Header().Set("Content-Type", "text/event-stream")
			fmt.Fprintf(w, "event: endpoint\ndata: %s\n\n", other)
			_ = http.NewResponseController(w).Flush()
			<-r.Context().Done()
		case r.URL.Path == "/sse":
			w.WriteHeader(http.StatusMethodNotAllowed)
		case r.URL.Path == "/echo":
			w.Header().Set("Content-Type", "application/json")
			w.WriteHeader(http.StatusUnprocessableEntity)
			fmt.Fprintf(w, `{"jsonrpc":"2.0","id":1,"error":{"code":-32000,"message":"cannot use %s"}}`, r.URL.RawQuery)
		case r.URL.Query().Get("login") != value || r.Header.Get("X-Login") != value:
			w.WriteHeader(http.StatusUnauthorized)
		case moved.Load():
			http.Redirect(w, r, other, http.StatusTemporaryRedirect)
		default:
			server.ServeHTTP(w, r)
		}
	}))
	m, tables := harness.NewMachine(t), ""
	for _, name := range []string{"mcp", "sse", "echo"} {
		tables += fmt.Sprintf("[plugins.%s]\nurl = '%s/%[1]s?login={{resource:login}}&key=%[3]s'\nheaders.X-Login = '{{resource:login}}'\n", name, site, written)
	}
	m.Configure(tables)
	m.AddResource("login", value)
	s := m.Start()
	holds(t, says(s, "mcp_run", harness.Args{"n": 1}), "x")
	moved.Store(true)
	s.Fails("mcp_run", nil, "protocol_error/redirect_refused")
	s.Fails("sse_run", nil, "unavailable/plugin_unavailable")
	seen := m.Gangway("call", "echo_run").Stderr + s.OK("list_plugins", nil).JSON
	holds(t, seen, "cannot use login=")
	if harness.Lacks(t, seen, "horse", written); strays.Load() > 0 {
		t.Errorf("%d requests went to another origin", strays.Load())
	}
}

func TestAFloodOverHTTPIsContained(t *testing.T) {
	t.Parallel()
	var flooding atomic.Bool
	server := mockServer()
	site := listen(t, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if !flooding.Load() {
			server.ServeHTTP(w, r)
			return
		}
		w.Header().Set("Content-Type", "text/event-stream")
		for err := error(nil); err == nil; {
			_, err = fmt.Fprint(w, strings.Repeat(": noise\n\n", 1024))
		}
	}))
	m := harness.NewMachine(t)
	m.Configure(fmt.Sprintf("[plugins.p]\nurl = %q", site))
	s := m.Start()
	// Replies are no noise, though these outweigh the burst.
	for range 3 {
		says(s, "p_run", harness.Args{"n": 7 << 20})
	}
	s.Fails("p_run", harness.Args{"n": 9 << 20}, "unavailable/plugin_failed")
	harness.Eventually(t, "it to answer again", func() bool { return !call(s, "p_run", nil).IsError })
	flooding.Store(true)
	holds(t, s.Fails("p_run", nil, "unavailable/plugin_failed").Message, "flooded")
	holds(t, statusOf(s, "p", nil).Error, "flooded")
}
