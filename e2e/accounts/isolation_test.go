package accounts_test

import (
	"strings"
	"testing"

	"gangway/e2e/harness"
)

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

	shutOut := func(s *harness.Server) {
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
	shutOut(bo)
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
	shutOut(join(m, front, "ada", "operator"))
}
