//go:build hosts

package httpapi_test

import (
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync"
	"testing"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"gangway/e2e/harness"
)

type args = harness.Args

// service is a mock on a free loopback port, which keeps what reached it.
type service struct {
	*httptest.Server
	mu     sync.Mutex
	lines  []string
	header http.Header
}

func serve(t *testing.T, handle http.HandlerFunc) *service {
	s := &service{}
	s.Server = httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		s.mu.Lock()
		s.lines, s.header = append(s.lines, strings.TrimSpace(r.Method+" "+r.RequestURI+" "+string(body))), r.Header
		s.mu.Unlock()
		handle(w, r)
	}))
	t.Cleanup(s.Close)
	return s
}

// take returns the requests since it was last called, and the headers of the latest.
func (s *service) take() (string, http.Header) {
	s.mu.Lock()
	defer s.mu.Unlock()
	lines := strings.Join(s.lines, "\n")
	s.lines = nil
	return lines, s.header
}

func (s *service) expect(t *testing.T, want string) http.Header {
	t.Helper()
	lines, header := s.take()
	same(t, lines, want)
	return header
}

func answering(contentType, body string) http.HandlerFunc {
	return func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Content-Type", contentType)
		fmt.Fprint(w, body)
	}
}

// mount always takes an address, so that no test reaches a definition's own.
func mount(t *testing.T, name, definition, address string, more ...string) *harness.Machine {
	m := harness.NewMachine(t)
	m.Configure(fmt.Sprintf("[plugins.%s]\ndefinition = %q\nurl = %q\n%s\n", name, definition, address, strings.Join(more, "\n")))
	return m
}

// describe mounts a file of tools as api.
func describe(t *testing.T, tools, address string, more ...string) *harness.Machine {
	m := mount(t, "api", "api.toml", address, more...)
	m.Write("../api.toml", "version = 1\n"+tools)
	return m
}

func call(s *harness.Server, name string, arguments args) *mcp.CallToolResult {
	t := s.Machine.T
	t.Helper()
	result, err := s.CallTool(t.Context(), &mcp.CallToolParams{Name: name, Arguments: arguments})
	harness.Check(t, err)
	if result.IsError {
		t.Fatalf("%s failed: %s", name, result.Content[0].(*mcp.TextContent).Text)
	}
	return result
}

func says(s *harness.Server, name string, arguments args) string {
	s.Machine.T.Helper()
	return call(s, name, arguments).Content[0].(*mcp.TextContent).Text
}

func picture(s *harness.Server, name string, arguments args) *mcp.ImageContent {
	s.Machine.T.Helper()
	for _, block := range call(s, name, arguments).Content {
		if image, ok := block.(*mcp.ImageContent); ok {
			return image
		}
	}
	s.Machine.T.Fatalf("%s gave no image", name)
	return nil
}

// toolsOf lists what the caller may use of a plugin, without the prefix.
func toolsOf(s *harness.Server, name string) string {
	var out struct {
		Plugins []struct{ Tools, Problems []string }
	}
	s.OK("list_plugins", args{"start": name}).Decode(&out)
	listed := " " + strings.Join(append(out.Plugins[0].Tools, out.Plugins[0].Problems...), " ")
	return strings.TrimSpace(strings.ReplaceAll(listed, " "+name+"_", " "))
}

func same[T comparable](t *testing.T, got, want T) {
	t.Helper()
	if got != want {
		t.Errorf("got  %.600v\nwant %.600v", fmt.Sprint(got), fmt.Sprint(want))
	}
}

func holds(t *testing.T, text, part string) {
	t.Helper()
	if !strings.Contains(text, part) {
		t.Errorf("%q is not in %.600s", part, text)
	}
}
