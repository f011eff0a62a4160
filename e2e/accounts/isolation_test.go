//go:build hosts

package accounts_test

import (
	"fmt"
	"io"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"gangway/e2e/harness"
	"gangway/internal/store"
)

// aboutTask sends a request of the Tasks extension, which the SDK's client lacks.
func aboutTask(t *testing.T, front *harness.Front, token, method, id string) string {
	t.Helper()
	request, err := http.NewRequestWithContext(t.Context(), http.MethodPost, front.URL, strings.NewReader(fmt.Sprintf(
		`{"jsonrpc":"2.0","id":1,"method":%q,"params":{"taskId":%q,"_meta":{"io.modelcontextprotocol/protocolVersion":"2026-07-28",
		"io.modelcontextprotocol/clientCapabilities":{"extensions":{"io.modelcontextprotocol/tasks":{}}}}}}`, method, id)))
	harness.Check(t, err)
	request.Header = http.Header{
		"Content-Type": {"application/json"}, "Accept": {"application/json, text/event-stream"},
		"Mcp-Protocol-Version": {"2026-07-28"}, "Mcp-Method": {method}, "Mcp-Name": {id},
	}
	response, err := harness.Bearer{Token: token, Next: &http.Transport{DisableKeepAlives: true}}.RoundTrip(request)
	harness.Check(t, err)
	defer response.Body.Close()
	reply, err := io.ReadAll(response.Body)
	harness.Check(t, err)
	return string(reply)
}

func refusesTasks(t *testing.T, front *harness.Front, token string, ids ...string) {
	t.Helper()
	for _, method := range []string{"tasks/get", "tasks/update", "tasks/cancel"} {
		for _, id := range ids {
			if reply := aboutTask(t, front, token, method, id); !strings.Contains(reply, `"code":-32602`) {
				t.Errorf("%s of %s: %s", method, id, reply)
			}
		}
	}
}

func TestOneAccountAgainstAnothersWork(t *testing.T) {
	m := harness.NewMachine(t).Delegating("")
	front := m.Serve("--profile", "full")
	ada, bo := join(m, front, "ada", "operator"), join(m, front, "bo", "operator")
	plan := args{"steps": []args{{"argv": []string{"true"}}}, "idempotency_key": "same"}
	goal := args{"goal": "Tidy up", "idempotency_key": "same"}
	planned, created := ada.OK("start_job", plan).Field("job_id"), ada.Task("create_task", goal).Task.ID
	job := ada.OK("run_command", args{"argv": []string{"cat"}, "keep_stdin": true, "wait_ms": 0}).Field("job_id")
	change := ada.OK("write_file", args{"path": "note", "content": "x"}).Field("change_id")
	task := ada.Begin("hold", nil)
	tree := ada.Held(task)
	ada.OK("read_file", args{"workspace": task, "path": "README.md"})
	ada.OK("claim_paths", args{"action": "claim", "paths": []string{"docs"}, "holder": "ada-at-work"})
	if reply := aboutTask(t, front, m.Token("ada"), "tasks/get", job); !strings.Contains(reply, `"status":"working"`) {
		t.Fatal(reply)
	}

	shutOut := func(s *harness.Server, name string) {
		t.Helper()
		for _, c := range []struct {
			tool string
			args args
		}{
			{"read_job", args{"job_id": job, "wait_ms": 0}},
			{"write_job", args{"job_id": job, "data": "x"}},
			{"cancel_job", args{"job_id": job}},
			{"start_job", args{"steps": plan["steps"], "depends_on": []string{job}, "idempotency_key": "other"}},
			{"undo_change", args{"change_id": change}},
			{"get_task", args{"task_id": task, "wait_ms": 0}},
			{"delegate_task", args{"task_id": created}},
			{"read_task_output", args{"task_id": task, "kind": "diff"}},
			{"respond_to_approval", args{"task_id": task, "request_id": "req", "decision": "deny"}},
			{"reply_to_task", args{"task_id": task, "message": "Stop"}},
			{"update_task", args{"task_id": task, "action": "cancel"}},
			{"merge_task", args{"task_id": task}},
			{"create_task", args{"goal": "Follow", "depends_on": []string{task}}},
			{"read_file", args{"workspace": task, "path": "README.md"}},
			{"read_file", args{"path": tree + "/README.md"}},
			{"git_status", args{"workspace": task}},
			{"run_command", args{"workspace": task, "argv": []string{"true"}}},
		} {
			result := later(s, c.tool, c.args)()
			if !strings.Contains(result, `"error"`) || strings.Contains(result, "invalid_request") && c.args["workspace"] == nil {
				t.Errorf("%s %v: %s", c.tool, c.args, result)
			}
		}
		refusesTasks(t, front, m.Token(name), job, task)
		for tool, arguments := range map[string]args{
			"list_jobs": {}, "list_tasks": {}, "server_info": {"detail": "full"}, "diagnose_runtime": {}, "project_overview": {},
			"session_bootstrap": {}, "list_worker_profiles": {}, "claim_paths": {"action": "list"},
		} {
			reply := s.OK(tool, arguments)
			for _, private := range []string{planned, created, job, change, task, "ada-at-work", m.Dir} {
				if strings.Contains(reply.Text+reply.JSON, private) {
					t.Errorf("%s shows %s: %s", tool, private, reply.JSON)
				}
			}
		}
		if s.OK("start_job", plan).Field("job_id") == planned || s.Task("create_task", goal).Task.ID == created {
			t.Error("an idempotency key is shared")
		}
	}
	shutOut(bo, "bo")
	bo.OK("claim_paths", args{"action": "release", "paths": []string{"docs"}, "holder": "ada-at-work"})
	bo.Fails("claim_paths", args{"action": "claim", "paths": []string{"docs"}, "holder": "ada-at-work"}, "conflict/path_claimed")
	if reply := bo.Call("start_job", args{"steps": plan["steps"]}); !reply.IsError || !strings.Contains(reply.JSON, "idempotency_key") {
		t.Errorf("start_job took no key: %s", reply.JSON)
	}
	if reply := bo.OK("run_command", args{"argv": []string{"cat", tree + "/README.md"}}); reply.Field("sandbox") != "none" && reply.Field("status") == "succeeded" {
		t.Errorf("a command read another account's worktree: %s", reply.JSON)
	}
	m.Expect("note", "x")
	ada.Held(task)
	m.Dial(front.URL, m.Token("owner")).OK("read_job", args{"job_id": job, "wait_ms": 0})

	run(m, "account", "remove", "ada")
	shutOut(join(m, front, "ada", "operator"), "ada")
}

func TestAccountsAreOutOfReach(t *testing.T) {
	m := harness.NewMachine(t)
	front := m.Serve("--profile", "full")
	owner, ledger := m.Dial(front.URL, m.Token("owner")), filepath.Join(m.State, store.FileName)
	harness.Check(t, os.Symlink(m.State, m.Path("state")))
	for _, path := range []string{ledger, ledger + "-wal", "state/" + store.FileName} {
		for tool, arguments := range map[string]args{
			"read_file": {"path": path}, "write_file": {"path": path, "content": "x", "mode": "append"},
			"manage_files": {"action": "copy", "path": path, "destination": "taken"},
		} {
			if reply := owner.Call(tool, arguments); !reply.IsError || reply.Error.Code != "path_boundary" && reply.Error.Code != "policy_denied" {
				t.Errorf("%s %s: %s", tool, path, reply.JSON)
			}
		}
	}
	reply := join(m, front, "ada", "operator").OK("run_command", args{"argv": []string{"cp", ledger, "taken"}})
	if reply.Field("sandbox") != "none" && m.Exists("taken") {
		t.Errorf("a command read the ledger: %s", reply.JSON)
	}
}
