//go:build hosts

package hosts_test

import (
	"encoding/json"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"gangway/e2e/harness"
	"gangway/e2e/hosts/offline"
)

func TestTypeScriptClients(t *testing.T) {
	for _, name := range []string{
		"legacy", "legacy/mcp", "legacy/sse", "legacy/gateway",
		"current", "current/mcp", "current/gateway",
		"tasks", "tasks/mcp", "tasks/gateway",
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			installed(t, "@modelcontextprotocol/sdk")
			installed(t, "@modelcontextprotocol/client")
			m := newMachine(t)
			era, route, remote := strings.Cut(name, "/")
			if remote {
				url, token := serveAt(m, route)
				m.Env = append(m.Env, "GANGWAY_URL="+url, "GANGWAY_TOKEN="+token)
			}
			m.Write("notes/café.txt", "one\r\ntwo\r\n")
			script := filepath.Join(harness.Root(), "e2e", "hosts", "clients", era+".js")
			// Reading the scripts makes go test's cache depend on them.
			for _, name := range []string{script, filepath.Join(filepath.Dir(script), "suite.js")} {
				_, err := os.ReadFile(name)
				harness.Check(t, err)
			}
			report := run(m, node(t), "--test-reporter=tap", script, harness.Binary(t)).Stdout
			if !regexp.MustCompile(`(?m)^# pass [1-9]`).MatchString(report) {
				t.Fatal(report)
			}
		})
	}
}

// serveAt serves a machine at a path, or through a gateway. Under `full` a command's process id is the host's.
func serveAt(m *harness.Machine, route string) (url, token string) {
	if route != "gateway" {
		return m.Serve("--profile", "full").Origin + "/" + route, m.Token("owner")
	}
	gateway := harness.NewMachine(m.T).Gateway()
	gateway.Enrol("only", m, "--profile", "full")
	return gateway.Origin + "/mcp", gateway.Token("owner")
}

func TestInspectorFindsNothingToWarnAbout(t *testing.T) {
	for _, era := range []string{"legacy", "modern"} {
		t.Run(era, func(t *testing.T) {
			offline.Run(t, func() {
				m := newMachine(t)
				output := run(m, node(t), installed(t, "@modelcontextprotocol/inspector/clients/launcher/build/index.js"), "--cli",
					harness.Binary(t), "stdio", "--profile", "full", "--", "--protocol-era", era, "--method", "tools/list", "--strict")
				// It exits 0 on warnings, which go to stderr.
				if output.Stderr != "" {
					t.Error(output.Stderr)
				}
				var seen, offered struct{ Tools []struct{ Name string } }
				harness.Check(t, json.Unmarshal([]byte(output.Stdout), &seen))
				harness.Check(t, json.Unmarshal([]byte(m.Gangway("tools", "--json", "--profile", "full").Stdout), &offered))
				if len(seen.Tools) == 0 || !slices.Equal(seen.Tools, offered.Tools) {
					t.Errorf("it saw %v of %v", seen.Tools, offered.Tools)
				}
			})
		})
	}
}
