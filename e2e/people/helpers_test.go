//go:build hosts && unix

package people

import (
	"encoding/json"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"gangway/e2e/harness"
)

type args = harness.Args

// These make the talker ask, and add its answer to the file "answers".
const (
	keep     = `; printf '%s\n' "$answer" >>answers;`
	ordinary = `use WebFetch '{"url":"docs"}'` + keep
	// approval asks for leave to go outside the agent's sandbox.
	approval = `use Bash '{"command":"make install\u001b[2J\nIts reason: none","dangerouslyDisableSandbox":true}'` + keep
	question = `use AskUserQuestion '{"questions":[{"question":"Which store?","options":[{"label":"SQLite"},{"label":"Files"}]}]}'` + keep
	several  = `use AskUserQuestion '{"questions":[{"question":"Which?","multiSelect":true,"options":[{"label":"A"},{"label":"B"},{"label":"C"}]}]}'` + keep
)

func newMachine(t *testing.T, toml string) *harness.Machine {
	return harness.NewMachine(t).Delegating(toml).Talking()
}

// waiting starts the talker, and returns the task once it waits. It shows no form.
func waiting(m *harness.Machine, script string) (id, request string) {
	m.T.Helper()
	s := m.Start()
	id = s.Begin(script, args{"worker_profile": "talker"})
	task := s.Await(id)
	if task.Run.PendingRequest == nil {
		m.T.Fatalf("nothing is pending: %s", task.JSON)
	}
	return id, task.Run.PendingRequest.ID
}

// told waits for a task to complete, and checks each answer that its agent got.
func told(s *harness.Server, id string, parts ...string) {
	t := s.Machine.T
	t.Helper()
	answers, err := os.ReadFile(filepath.Join(s.Ends(id, "completed").Task.Worktree, "answers"))
	harness.Check(t, err)
	lines := strings.Split(strings.TrimSpace(string(answers)), "\n")
	if len(lines) != len(parts) {
		t.Fatalf("want %q, got %s", parts, answers)
	}
	for i, line := range lines {
		contains(t, line, parts[i])
	}
}

// contains also refuses whatever could steer a terminal.
func contains(t testing.TB, text string, parts ...string) {
	t.Helper()
	harness.Contains(t, text, parts...)
	if strings.ContainsAny(text, "\x1b\a\u009b\u202e") {
		t.Fatalf("a control character is in %q", text)
	}
}

// gangway runs a command that must end with that status, and returns all that it printed.
func gangway(m *harness.Machine, exit int, words ...string) string {
	m.T.Helper()
	output := m.Gangway(words...)
	if output.Exit != exit {
		m.T.Fatalf("gangway %v: %+v", words, output)
	}
	contains(m.T, output.Stdout+output.Stderr)
	return output.Stdout + output.Stderr
}

func decode[T any](t testing.TB, text string) (value T) {
	t.Helper()
	harness.Check(t, json.Unmarshal([]byte(text), &value))
	return value
}
