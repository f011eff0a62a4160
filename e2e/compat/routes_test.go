package compat_test

import (
	"bufio"
	"encoding/json"
	"io"
	"net/http"
	"net/url"
	"strings"
	"testing"

	"gangway/e2e/harness"
)

// routes are asked of every listener. Those that it answers are its surface.
var routes = []string{
	"GET /", "GET /healthz",
	"POST /mcp", "GET /mcp", "DELETE /mcp", "POST /mcp/", "GET /sse", "POST /sse",
	"GET /.well-known/oauth-protected-resource", "GET /.well-known/oauth-protected-resource/mcp", "GET /.well-known/oauth-protected-resource/sse",
	"GET /.well-known/oauth-authorization-server",
	"GET /oauth/authorize", "POST /oauth/authorize", "POST /oauth/register", "POST /oauth/token", "POST /oauth/revoke",
	"GET /link", "POST /link/enrol",
	"GET /dashboard/", "GET /dashboard/calls", "GET /dashboard/events", "GET /dashboard/jobs", "GET /dashboard/tasks", "GET /dashboard/changes",
	"GET /dashboard/leases", "GET /dashboard/machines", "GET /dashboard/plugins", "GET /dashboard/search",
	"GET /dashboard/login", "POST /dashboard/login", "POST /dashboard/logout",
}

// send makes one request, and follows no redirect.
func send(t testing.TB, method, address, contentType, body string) (*http.Response, []byte) {
	t.Helper()
	request, err := http.NewRequestWithContext(t.Context(), method, address, strings.NewReader(body))
	harness.Check(t, err)
	request.Header.Set("Content-Type", contentType)
	request.Close = true
	reply, err := new(http.Transport).RoundTrip(request)
	harness.Check(t, err)
	defer reply.Body.Close()
	text, err := io.ReadAll(reply.Body)
	harness.Check(t, err)
	return reply, text
}

// startDashboard returns its origin, and the query that opens its pages.
func startDashboard(m *harness.Machine) (origin, query string) {
	cmd := m.Command(harness.Binary(m.T), "dashboard", "--listen", "127.0.0.1:0")
	out, err := cmd.StdoutPipe()
	harness.Check(m.T, err)
	harness.Check(m.T, cmd.Start())
	m.T.Cleanup(func() { _, _ = cmd.Process.Kill(), cmd.Wait() })
	line, err := bufio.NewReader(out).ReadString('\n')
	harness.Check(m.T, err)
	address, err := url.Parse(strings.TrimSpace(line))
	harness.Check(m.T, err)
	return "http://" + address.Host, "?" + address.RawQuery
}

func TestRoutes(t *testing.T) {
	t.Parallel()
	s := surface{}
	s.addRoutes(t, "serve", harness.NewMachine(t).Serve().Origin, "")
	s.addRoutes(t, "gateway", harness.NewMachine(t).Gateway().Origin, "")
	origin, query := startDashboard(harness.NewMachine(t))
	s.addRoutes(t, "dashboard", origin, query)
	keeps(t, "routes", s)
}

func (s surface) addRoutes(t *testing.T, listener, origin, query string) {
	for _, route := range routes {
		method, path, _ := strings.Cut(route, " ")
		reply, body := send(t, method, origin+path+query, "application/json", "")
		if reply.StatusCode == http.StatusNotFound || reply.StatusCode == http.StatusMethodNotAllowed {
			continue
		}
		subject := listener + " " + route
		media, _, _ := strings.Cut(reply.Header.Get("Content-Type"), ";")
		s[subject] = traits{"status": reply.StatusCode, "media": media}
		if !strings.HasPrefix(path, "/.well-known/") {
			continue
		}
		var metadata traits
		harness.Check(t, json.Unmarshal([]byte(strings.ReplaceAll(string(body), origin, "ORIGIN")), &metadata))
		for name, value := range metadata {
			trait := "value"
			if _, isList := value.([]any); isList {
				trait = includes
			}
			s[subject+"."+name] = traits{trait: value}
		}
	}
}
