//go:build hosts && unix

// Package gateway_test runs real gateways and machines, and speaks to them as hosts and owners do.
package gateway_test

import (
	"context"
	"encoding/json"
	"io"
	"net/http"
	"slices"
	"strings"
	"testing"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"gangway/e2e/harness"
	"gangway/internal/ident"
	"gangway/internal/remote/link"
)

type args = harness.Args

const (
	current = "2026-07-28"
	// hold is a command that says that it has started, and waits to be let go.
	hold = "echo once >>started; until [ -e go ]; do sleep 0.02; done"
)

func newGateway(t *testing.T) *harness.Gateway {
	t.Parallel()
	return harness.NewMachine(t).Gateway()
}

// join connects a new machine, whose file "name" holds its name.
func join(g *harness.Gateway, name string, flags ...string) *harness.Link {
	g.Machine.T.Helper()
	m := harness.NewMachine(g.Machine.T)
	m.Write("name", name)
	m.CancelJobsAtEnd()
	return g.Enrol(name, m, flags...)
}

// reads fails unless a call gets to the machine of that name.
func reads(s *harness.Server, machine string, arguments args) {
	s.Machine.T.Helper()
	arguments["path"] = "name"
	if got := s.OK("read_file", arguments).Text; got != machine {
		s.Machine.T.Fatalf("the call for %s got to %s", machine, got)
	}
}

func toolsOf(s *harness.Server) map[string]*mcp.Tool {
	s.Machine.T.Helper()
	listing, err := s.ListTools(s.Machine.T.Context(), nil)
	harness.Check(s.Machine.T, err)
	tools := map[string]*mcp.Tool{}
	for _, t := range listing.Tools {
		tools[t.Name] = t
	}
	return tools
}

func encoded(value any) string {
	text, _ := json.Marshal(value) // It was decoded from JSON.
	return string(text)
}

type listedMachine struct {
	Name, State string
	Grants      []string
}

// onRecord is a machine as `machine list` shows it.
func onRecord(g *harness.Gateway, name string) listedMachine {
	g.Machine.T.Helper()
	var listing struct{ Machines []listedMachine }
	decode(g.Machine.T, g.Admin("machine", "list", "--json"), &listing)
	if i := slices.IndexFunc(listing.Machines, func(m listedMachine) bool { return m.Name == name }); i >= 0 {
		return listing.Machines[i]
	}
	return listedMachine{}
}

// send makes one HTTP request of the gateway.
func send(g *harness.Gateway, method, path, body string, header http.Header) (status int, reply string) {
	request, err := http.NewRequestWithContext(g.Machine.T.Context(), method, g.Origin+path, strings.NewReader(body))
	if err != nil {
		return 0, err.Error()
	}
	request.Header = header
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		return 0, err.Error()
	}
	defer response.Body.Close()
	content, _ := io.ReadAll(response.Body) // A short body fails whatever reads it.
	return response.StatusCode, string(content)
}

// spend enrols as `gangway connect` does, and returns the machine's id, or "".
func spend(g *harness.Gateway, joinToken, credential string) (id string) {
	status, reply := send(g, http.MethodPost, link.EnrolPath, encoded(args{"credential_hash": ident.Digest(credential)}),
		http.Header{"Authorization": {"Bearer " + joinToken}})
	var enrolled struct{ Machine link.Member }
	if json.Unmarshal([]byte(reply), &enrolled) != nil || status != http.StatusOK && status != http.StatusUnauthorized {
		g.Machine.T.Errorf("enrolment: %d %s", status, reply)
	}
	return enrolled.Machine.ID
}

// inBackground gives the result of a call that the test interferes with.
func inBackground(ctx context.Context, s *harness.Server, params *mcp.CallToolParams) <-chan string {
	result := make(chan string, 1)
	go func() {
		if reply, err := s.CallTool(ctx, params); err != nil {
			result <- err.Error()
		} else {
			result <- encoded(reply.StructuredContent)
		}
	}()
	return result
}

func awaitStart(m *harness.Machine) {
	m.T.Helper()
	harness.Eventually(m.T, "the command has started", func() bool { return m.Exists("started") })
}

// awaitJobs waits until the machine's own ledger has that many jobs of a status.
func awaitJobs(m *harness.Machine, n int, status string) {
	m.T.Helper()
	harness.Eventually(m.T, "a job is "+status, func() bool {
		return strings.Count(m.Gangway("--profile", "full", "call", "list_jobs").Stdout, `"status":"`+status+`"`) == n
	})
}

func decode(t testing.TB, text string, target any) {
	t.Helper()
	harness.Check(t, json.Unmarshal([]byte(text), target))
}
