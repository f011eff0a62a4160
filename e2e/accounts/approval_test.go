//go:build hosts

package accounts_test

import (
	"encoding/json"
	"os"
	"strings"
	"testing"

	"gangway/e2e/harness"
)

const pending = "policy_denied/approval_pending"

func requests(m *harness.Machine) (ids []string) {
	var listed struct {
		Requests []struct {
			ID string `json:"request_id"`
		}
	}
	harness.Check(m.T, json.Unmarshal([]byte(run(m, "approve", "--json")), &listed))
	for _, request := range listed.Requests {
		ids = append(ids, request.ID)
	}
	return ids
}

func TestAnApprovalIsForOneExactCall(t *testing.T) {
	m := harness.NewMachine(t)
	m.Configure("[approval]\nremote = [\"writes\"]\nwait_seconds = 0\n")
	front := m.Serve()
	ada, bo := join(m, front, "ada", "owner"), join(m, front, "bo", "editor")
	call := args{"path": "note", "content": "\u202ex\x1b[2J", "mode": "append"}
	hint := ada.Fails("write_file", call, pending).Hint
	ada.Fails("write_file", call, pending)
	ids, shown := requests(m), run(m, "approve")
	if len(ids) != 1 || !strings.Contains(hint, ids[0]) || !strings.Contains(shown, `path: "note"`) || strings.ContainsAny(shown, "\u202e\x1b") || m.Exists("note") {
		t.Fatalf("%q wait, shown as %q", ids, shown)
	}
	run(m, "approve", ids[0])
	refused(t, m.Gangway("approve", ids[0], "--deny"), "request_not_found")
	bo.Fails("write_file", call, pending)
	ada.Fails("write_file", args{"path": "note", "content": "y", "mode": "append"}, pending)
	ada.OK("write_file", call)
	ada.Fails("write_file", call, pending)
	run(m, "approve", requests(m)[2], "--deny")
	ada.Fails("write_file", call, "authorization_denied/approval_denied")
	m.Expect("note", call["content"].(string))

	ada.Fails("run_command", args{"command": ": >other"}, pending)
	ada.OK("read_file", args{"path": "note"})
	m.Start().OK("write_file", args{"path": "other", "content": "x"})
	run(m, "account", "disable", "ada")
	if ids := requests(m); len(ids) != 1 {
		t.Errorf("%q wait, and not just that of bo", ids)
	}
}

func TestAWaitingCallGoesOnOrEndsWithItsAccount(t *testing.T) {
	m := harness.NewMachine(t)
	m.Configure("[approval]\nremote = [\"commands\"]\nwait_seconds = 30\n")
	s := join(m, m.Serve(), "ada", "operator")
	s.OK("write_file", args{"path": "note", "content": "x"})
	waits := func() bool { return len(requests(m)) == 1 }
	reply := later(s, "run_command", args{"command": "echo allowed"})
	harness.Eventually(t, "the call waits", waits)
	run(m, "approve", requests(m)[0])
	if text := reply(); !strings.Contains(text, `"stdout":"allowed`) {
		t.Error(text)
	}
	reply = later(s, "run_command", args{"command": ": >late"})
	harness.Eventually(t, "the call waits", waits)
	run(m, "account", "disable", "ada")
	if text := reply(); !strings.Contains(text, "account_revoked") || m.Exists("late") {
		t.Error(text)
	}
}

func TestAnOwnerRunsNoCommandThroughAHook(t *testing.T) {
	m := harness.NewMachine(t)
	m.Configure("[approval]\nremote = [\"commands\"]\nwait_seconds = 0\n")
	m.Git("init")
	m.Write("note", "x")
	m.Git("add", "note")
	m.Write(".git/hooks/pre-commit", "#!/bin/sh\n: >ran\n")
	harness.Check(t, os.Chmod(m.Path(".git/hooks/pre-commit"), 0o755))
	front := m.Serve("--profile", "full")
	owner := m.Dial(front.URL, m.Token("owner"))
	owner.Fails("git_commit", args{"message": "Note"}, pending)
	owner.Fails("write_file", args{"path": m.Home + "/.profile", "content": ": >ran"}, pending)
	join(m, front, "ada", "operator").OK("git_commit", args{"message": "Note"})
	if m.Exists("ran") {
		t.Error("the hook ran")
	}
}

func TestTheDesktopIsNoWayRoundAnApproval(t *testing.T) {
	for kind, observing := range map[string]string{"desktop": pending, "browser": pending, "commands": "invalid_request/missing_argument"} {
		m := harness.NewMachine(t)
		m.Configure("[approval]\nremote = [\"" + kind + "\"]\nwait_seconds = 0\n")
		owner := m.Dial(m.Serve("--profile", "full", "--toolsets", "desktop").URL, m.Token("owner"))
		owner.Fails("computer_apps", args{"action": "open"}, pending)
		owner.Fails("computer_observe", args{"surface": "browser"}, observing)
	}
}
