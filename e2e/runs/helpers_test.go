//go:build hosts && unix

package runs

import (
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"gangway/e2e/harness"
)

type args = harness.Args

const apiKey = "sk-test-0123456789abcdefghij"

func newMachine(t *testing.T, toml string) *harness.Machine {
	t.Parallel()
	m := harness.NewMachine(t).Delegating(toml).Talking()
	m.Env = append(m.Env, "ANTHROPIC_API_KEY="+apiKey)
	return m
}

func talk(s *harness.Server, script string) string {
	s.Machine.T.Helper()
	return s.Begin(script, args{"worker_profile": "talker"})
}

// pending waits for a request.
func pending(s *harness.Server, id string) (request string, payload map[string]any) {
	s.Machine.T.Helper()
	task := s.Await(id)
	if task.Run.PendingRequest == nil || task.Run.Status != "waiting_for_"+task.Run.PendingRequest.Kind {
		s.Machine.T.Fatalf("no request is pending: %s", task.JSON)
	}
	return task.Run.PendingRequest.ID, task.Run.PendingRequest.Payload
}

func decision(id, request, decision string) args {
	return args{"task_id": id, "request_id": request, "decision": decision}
}

type event struct {
	SchemaVersion int    `json:"schema_version"`
	ID            int    `json:"event_id"`
	TaskID        string `json:"task_id"`
	CorrelationID string `json:"correlation_id"`
	Type          string `json:"event_type"`
	Payload       map[string]any
}

// pages follows a reading to its end.
func pages(s *harness.Server, arguments args) (all []*harness.Reply) {
	s.Machine.T.Helper()
	for {
		reply := s.OK("read_task_output", arguments)
		next, more := reply.Fields["next"].(map[string]any)
		if all = append(all, reply); !more {
			return all
		}
		for name, value := range next {
			arguments[name] = value
		}
	}
}

// events returns all, and checks that they count from 1.
func events(s *harness.Server, id string) (all []event) {
	t := s.Machine.T
	t.Helper()
	for _, page := range pages(s, args{"task_id": id, "limit": 500}) {
		if len(page.Text) > 64<<10 {
			t.Fatalf("a page has %d bytes", len(page.Text))
		}
		for line := range strings.Lines(page.Text) {
			var e event
			if harness.Check(t, json.Unmarshal([]byte(line), &e)); e.ID != len(all)+1 || e.SchemaVersion != 1 || e.TaskID != id {
				t.Fatalf("after %d events comes %s", len(all), line)
			}
			all = append(all, e)
		}
	}
	return all
}

// expectEvents checks that some types come in this order, among others.
func expectEvents(s *harness.Server, id string, want ...string) {
	s.Machine.T.Helper()
	var got []string
	missing := want
	for _, e := range events(s, id) {
		if got = append(got, e.Type); len(missing) > 0 && missing[0] == e.Type {
			missing = missing[1:]
		}
	}
	if len(missing) > 0 {
		s.Machine.T.Fatalf("want the events %v, got %v", want, got)
	}
}

func awaitEvent(s *harness.Server, id, text string) {
	s.Machine.T.Helper()
	harness.Eventually(s.Machine.T, "the agent says "+text, func() bool {
		return slices.ContainsFunc(events(s, id), func(e event) bool { return e.Payload["text"] == text })
	})
}

func inTree(t testing.TB, task harness.Task, name string) string {
	t.Helper()
	content, err := os.ReadFile(filepath.Join(task.Task.Worktree, name))
	harness.Check(t, err)
	return string(content)
}

// expectKept checks that the one file that a worker wrote was seen, and is still there.
func expectKept(t testing.TB, task harness.Task) {
	t.Helper()
	if got := task.Task.Evidence.RunnerObserved.ChangedFiles; !slices.Equal(got, []string{"work.txt"}) || inTree(t, task, "work.txt") != "work\n" {
		t.Fatalf("the worker's change is not observed and kept: %s", task.JSON)
	}
}

// sleepers returns shell text that leaves processes in other sessions, and a function that counts them.
func sleepers(t testing.TB) (script string, alive func() int) {
	harness.Need(t, "setsid")
	command := fmt.Sprintf("sleep 99.%d", rand.Int32())
	return fmt.Sprintf("setsid %[1]s & (env -i setsid %[1]s &); ", command), func() (count int) {
		listing, err := exec.Command(harness.Need(t, "ps"), "-A", "-o", "args=").Output()
		harness.Check(t, err)
		for line := range strings.Lines(string(listing)) {
			if strings.TrimSpace(line) == command {
				count++
			}
		}
		return count
	}
}
