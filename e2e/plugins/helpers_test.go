//go:build hosts

package plugins_test

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"gangway/e2e/harness"
)

// fake is the table of a fake plugin, with more keys.
func fake(m *harness.Machine, name, mode string, more ...string) string {
	self, err := os.Executable()
	harness.Check(m.T, err)
	return fmt.Sprintf("[plugins.%s]\ncommand = [%q, 'plugin', %q, %q]\n%s\n", name, self, mode, filepath.Join(m.Dir, name), strings.Join(more, "\n"))
}

// starts lists the process of each start of a fake plugin.
func starts(m *harness.Machine, name string) []string {
	lines, _ := os.ReadFile(filepath.Join(m.Dir, name))
	return strings.Fields(string(lines))
}

func call(s *harness.Server, name string, args harness.Args) *mcp.CallToolResult {
	t := s.Machine.T
	t.Helper()
	result, err := s.CallTool(t.Context(), &mcp.CallToolParams{Name: name, Arguments: args})
	harness.Check(t, err)
	return result
}

// says returns the first block of a call that must succeed.
func says(s *harness.Server, name string, args harness.Args) string {
	s.Machine.T.Helper()
	result := call(s, name, args)
	text := result.Content[0].(*mcp.TextContent).Text
	if result.IsError {
		s.Machine.T.Fatalf("%s failed: %s", name, text)
	}
	return text
}

func listed(s *harness.Server, name string) *mcp.Tool {
	listing, err := s.ListTools(s.Machine.T.Context(), nil)
	harness.Check(s.Machine.T, err)
	if i := slices.IndexFunc(listing.Tools, func(t *mcp.Tool) bool { return t.Name == name }); i >= 0 {
		return listing.Tools[i]
	}
	return nil
}

// awaitTool allows for a machine so busy that a listing does not wait long enough.
func awaitTool(s *harness.Server, name string) (tool *mcp.Tool) {
	harness.Eventually(s.Machine.T, name+" to be listed", func() bool {
		tool = listed(s, name)
		return tool != nil
	})
	return tool
}

type status struct {
	Name, Kind, Status, Error, Detail string
	Failures                          int
	Tools, Problems                   []string
}

func statusOf(s *harness.Server, name string, args harness.Args) status {
	var out struct{ Plugins []status }
	s.OK("list_plugins", args).Decode(&out)
	if i := slices.IndexFunc(out.Plugins, func(p status) bool { return p.Name == name }); i >= 0 {
		return out.Plugins[i]
	}
	return status{}
}

func encoded(value any) string {
	text, _ := json.Marshal(value)
	return string(text)
}

func holds(t testing.TB, text string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if !strings.Contains(text, part) {
			t.Errorf("%q is not in %.1500s", part, text)
		}
	}
}
