//go:build hosts && unix

// Package service_test runs servers that nobody watches: their restarts, logs, environments and services.
package service_test

import (
	"encoding/json"
	"net"
	"net/http"
	"os"
	"slices"
	"strings"
	"testing"

	"gangway/e2e/harness"
)

type args = harness.Args

var admin = []string{"--profile", "full", "--toolsets", "files,jobs,context,admin"}

// inDefaultPlaces is a machine whose state lies in its home, as a user's does.
func inDefaultPlaces(t *testing.T) *harness.Machine {
	m := harness.NewMachine(t)
	m.Env = slices.DeleteFunc(m.Env, func(entry string) bool { return strings.HasPrefix(entry, "GANGWAY_STATE_DIR=") })
	return m
}

// start runs a server of a given binary until the test ends.
func start(m *harness.Machine, binary string, words ...string) (url string) {
	m.T.Helper()
	process := m.Command(binary, slices.Concat([]string{"serve", "--json", "--listen", "127.0.0.1:0"}, words)...)
	process.Stderr = m.T.Output()
	out, err := process.StdoutPipe()
	harness.Check(m.T, err)
	harness.Check(m.T, process.Start())
	m.T.Cleanup(func() { _, _ = process.Process.Kill(), process.Wait() })
	var notice struct{ URL string }
	harness.Check(m.T, json.NewDecoder(out).Decode(&notice))
	return notice.URL
}

// holdJob starts a job that ends once the file "go" exists, or its workspace has gone.
func holdJob(s *harness.Server) (id string) {
	s.Machine.T.Helper()
	s.Machine.Write("held", "")
	id = s.OK("run_command", args{"command": "touch began; while [ ! -e go -a -e held ]; do sleep 0.05; done; echo lasted", "wait_ms": 0}).Field("job_id")
	harness.Eventually(s.Machine.T, "the job runs", func() bool { return s.Machine.Exists("began") })
	return id
}

func finishJob(s *harness.Server, id string) {
	s.Machine.T.Helper()
	s.Machine.Write("go", "")
	if reply := s.OK("read_job", args{"job_id": id, "wait_ms": 40000}); reply.Field("status") != "succeeded" || !strings.Contains(reply.Text+reply.JSON, "lasted") {
		s.Machine.T.Fatalf("the job did not last: %s %s", reply.Text, reply.JSON)
	}
}

// awaitRestart reads the outcome from another process, which needs no server.
func awaitRestart(m *harness.Machine, id, want string) (outcome string) {
	m.T.Helper()
	harness.Eventually(m.T, "the restart has an outcome", func() bool {
		outcome = m.Gangway(slices.Concat([]string{"call", "get_restart_status", `{"restart_id":"` + id + `"}`}, admin)...).Stdout
		return !strings.Contains(outcome, `"scheduled"`) && !strings.Contains(outcome, `"starting"`)
	})
	if !strings.Contains(outcome, `"`+want+`"`) {
		m.T.Fatalf("want %s, got %s", want, outcome)
	}
	return outcome
}

func refused(t *testing.T, output harness.Output, reason string) {
	t.Helper()
	if output.Exit != 1 || !strings.Contains(output.Stdout+output.Stderr, reason) {
		t.Fatalf("want %s, got %+v", reason, output)
	}
}

func takenPort(t *testing.T) net.Listener {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	harness.Check(t, err)
	t.Cleanup(func() { _ = listener.Close() })
	return listener
}

func contentOf(t *testing.T, path string) string {
	t.Helper()
	content, err := os.ReadFile(path)
	harness.Check(t, err)
	return string(content)
}

func statusWith(t *testing.T, url, token string) int {
	request, err := http.NewRequestWithContext(t.Context(), http.MethodPost, url, strings.NewReader("{}"))
	harness.Check(t, err)
	response, err := harness.Bearer{Token: token, Next: &http.Transport{DisableKeepAlives: true}}.RoundTrip(request)
	harness.Check(t, err)
	defer response.Body.Close()
	return response.StatusCode
}

func listening(url string) bool {
	conn, err := net.Dial("tcp", strings.TrimSuffix(strings.TrimPrefix(url, "http://"), "/mcp"))
	return err == nil && conn.Close() == nil
}
