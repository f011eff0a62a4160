//go:build unix

package people

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"gangway/e2e/harness"
)

type args = harness.Args

// askingAgent speaks just enough of Codex's app-server to ask what its goal
// tells it to. It adds each answer to the file "answers".
const askingAgent = `#!/bin/sh
[ "$1" = app-server ] || exit 1
ask() { printf '{"id":"r%s","method":"%s","params":%s}\n' $((n=n+1)) "$1" "$2"; read -r answer; printf '%s\n' "$answer" >>answers; }
say() { printf '{"method":"item/completed","params":{"threadId":"t","item":{"type":"agentMessage","text":%s}}}\n' "$1"; }
while read -r line; do
  id=$(printf %s "$line" | sed -n 's/^{"id":\([0-9]*\),"method".*/\1/p')
  [ -n "$id" ] && echo '{"id":'$id',"result":{"thread":{"id":"t"},"turn":{"id":"u"}}}'
  case $line in *'"turn/start"'*)
    say '"Done."'
    eval "$(printf %s "$line" | sed -n 's/.*script:\([A-Za-z0-9+\/=]*\).*/\1/p' | base64 -d)"
    echo '{"method":"turn/completed","params":{"threadId":"t","turn":{"id":"u","status":"completed"}}}'
  esac
done
`

// Each of Codex's approvals is leave to go outside its sandbox.
const (
	approval = `ask item/commandExecution/requestApproval '{"command":"make install\u001b[2J","reason":"Needed\nCommand: true"}';`
	question = `ask item/tool/requestUserInput '{"questions":[{"id":"db","question":"Which store?","options":[{"label":"SQLite"},{"label":"Files"}]}]}';`
)

func newMachine(t *testing.T, toml string) *harness.Machine {
	m := harness.NewMachine(t).Delegating(toml)
	m.Write("../bin/asking", askingAgent)
	harness.Check(t, os.Chmod(m.Path("../bin/asking"), 0o755))
	const profiles = "../workers/profiles.yaml"
	m.Write(profiles, m.Read(profiles)+fmt.Sprintf("  asking: {adapter: codex-app-server, command: %q}\n", m.Path("../bin/asking")))
	return m
}

// waiting starts the asking agent, and returns the task once it waits. It shows no form.
func waiting(m *harness.Machine, script string) (id, request string) {
	m.T.Helper()
	s := m.Start()
	id = s.Begin(script, args{"worker_profile": "asking"})
	task := s.Await(id)
	if task.Run.PendingRequest == nil {
		m.T.Fatalf("nothing is pending: %s", task.JSON)
	}
	return id, task.Run.PendingRequest.ID
}

// told waits for a task to complete, and checks what its agent was answered.
func told(s *harness.Server, id string, parts ...string) {
	t := s.Machine.T
	t.Helper()
	answers, err := os.ReadFile(filepath.Join(s.Ends(id, "completed").Task.Worktree, "answers"))
	harness.Check(t, err)
	contains(t, string(answers), parts...)
}

// contains also refuses whatever could steer a terminal.
func contains(t testing.TB, text string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if !strings.Contains(text, part) {
			t.Fatalf("%q is not in:\n%s", part, text)
		}
	}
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
