//go:build hosts && unix

package people

import (
	"bufio"
	"io"
	"os"
	"strings"
	"testing"

	"github.com/charmbracelet/x/xpty"

	"gangway/e2e/harness"
	"gangway/internal/platform/sandbox"
)

func TestApproveListsAndAnswers(t *testing.T) {
	t.Parallel()
	m := newMachine(t, "")
	contains(t, gangway(m, 0, "approve"), "Nothing waits")
	id, request := waiting(m, approval+approval+question+question+several)
	s := m.Start()
	contains(t, gangway(m, 0, "approve"), id, "make install", "gangway approve "+request)
	listed := decode[struct{ Requests []map[string]any }](t, gangway(m, 0, "approve", id, "--json")).Requests
	if len(listed) != 1 || listed[0]["request_id"] != request || listed[0]["kind"] != "approval" {
		t.Fatal(listed)
	}
	contains(t, gangway(m, 1, "approve", "--deny"), "needs the id")
	contains(t, gangway(m, 1, "approve", request, "--answer", "yes"), "invalid_question_answer")
	gangway(m, 0, "approve", request)
	contains(t, gangway(m, 1, "approve", request), "request_not_found")
	gangway(m, 0, "approve", id, s.Await(id).Run.PendingRequest.ID, "--deny")
	request = s.Await(id).Run.PendingRequest.ID
	contains(t, gangway(m, 1, "approve", request), "1 question")
	gangway(m, 0, "approve", request, "--answer", "sqlite")
	s.Await(id)
	gangway(m, 0, "task", "reply", id, "Neither,", "sorry")
	gangway(m, 0, "approve", s.Await(id).Run.PendingRequest.ID, "--answer", "a, c")
	told(s, id, `"allow"`, `"deny"`, `?":"SQLite"`, `"Neither, sorry"`, `"A, C"`)
}

func TestATerminalIsAsked(t *testing.T) {
	t.Parallel()
	m := newMachine(t, "")
	id, _ := waiting(m, approval+question)
	converse := func(words string, promptsAndAnswers ...string) {
		terminal, err := xpty.NewUnixPty(80, 24)
		harness.Check(t, err)
		defer terminal.Close()
		cmd := m.Command(harness.Binary(t), strings.Fields(words)...)
		harness.Check(t, terminal.Start(cmd))
		harness.Check(t, terminal.Slave().Close())
		screen := bufio.NewReader(terminal)
		for i := 0; i < len(promptsAndAnswers); i += 2 {
			prompt, _ := screen.ReadString('>')
			contains(t, prompt, promptsAndAnswers[i])
			_, err := io.WriteString(terminal, promptsAndAnswers[i+1]+"\n")
			harness.Check(t, err)
		}
		_, _ = io.Copy(io.Discard, screen) // A terminal ends with an error.
		harness.Check(t, cmd.Wait())
	}
	converse("approve", "make install", "")
	converse("task follow "+id, "1  Allow this once", "9", "A number", "1", "2  Files", "2", "own words", "")
	told(m.Start(), id, `"allow"`, `?":"Files"`)
}

func TestASandboxedCommandCannotApprove(t *testing.T) {
	t.Parallel()
	for _, backend := range []sandbox.Kind{"bubblewrap", "landlock"} {
		t.Run(string(backend), func(t *testing.T) {
			t.Parallel()
			if _, err := sandbox.Probe(backend, os.Getenv("PATH")); err != nil {
				harness.Lacking(t, err.Error())
			}
			m := newMachine(t, "[sandbox]\nbackend = '"+string(backend)+"'\nread = ['"+harness.Binary(t)+"']\n")
			id, request := waiting(m, approval)
			s := m.Start()
			reply := s.OK("run_command", args{"argv": []string{harness.Binary(t), "approve", request, "--state-dir", m.State, "--config", os.DevNull}})
			if reply.Field("sandbox") != string(backend) || reply.Fields["exit_code"] != 1.0 || !strings.Contains(reply.Field("stderr"), "ledger_unavailable") {
				t.Fatal(reply.JSON)
			}
			if task := s.Await(id); task.Run.PendingRequest == nil || task.Run.PendingRequest.ID != request {
				t.Fatal(task.JSON)
			}
		})
	}
}
