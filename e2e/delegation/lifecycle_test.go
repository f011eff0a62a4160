//go:build hosts

// Package delegation_test covers the task ledger and the owner's tools, with a scripted worker.
package delegation_test

import (
	"encoding/json"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"gangway/e2e/harness"
)

type args = harness.Args

const commands = `
[commands.has_a]
argv = ["test", "-e", "a"]
`

func start(t *testing.T, toml string) (*harness.Machine, *harness.Server) {
	t.Parallel()
	m := harness.NewMachine(t).Delegating(toml + commands).Talking()
	return m, m.Start()
}

func update(s *harness.Server, id, action string, more args) harness.Task {
	s.Machine.T.Helper()
	call := args{"task_id": id, "action": action}
	for name, value := range more {
		call[name] = value
	}
	return s.Task("update_task", call)
}

func output(s *harness.Server, id, kind string) string {
	s.Machine.T.Helper()
	return s.OK("read_task_output", args{"task_id": id, "kind": kind}).Text
}

type history struct {
	Runs     []map[string]any
	Receipts []struct {
		Action, Status string
		Revision       int
	}
}

func historyOf(s *harness.Server, id string) (h history) {
	harness.Check(s.Machine.T, json.Unmarshal([]byte(output(s, id, "history")), &h))
	return h
}

type listed struct {
	ID                     string `json:"task_id"`
	Status, Kept, Worktree string
}

func list(s *harness.Server, filters args) []listed {
	s.Machine.T.Helper()
	var reply struct{ Tasks []listed }
	s.OK("list_tasks", filters).Decode(&reply)
	return reply.Tasks
}

func exists(path ...string) bool {
	_, err := os.Lstat(filepath.Join(path...))
	return err == nil
}

func TestATaskGoesFromReadyToClosed(t *testing.T) {
	m, s := start(t, "")
	m.Write("README.md", "The user's own edit\n")
	created := s.Task("create_task", args{"goal": harness.Goal("echo one >a"), "allowed_scope": []string{"a"}, "checks": []string{"has_a"}, "correlation_id": "ticket é"})
	id := created.Task.ID
	if created.Task.Status != "ready" || created.Task.Revision != 1 || created.Run.ID != "" || created.Receipt["revision"] != 1.0 {
		t.Fatal(created.JSON)
	}
	if begun := s.Task("delegate_task", args{"task_id": id, "revision": 1}); begun.Run.ID == "" || begun.Task.Revision < 2 {
		t.Fatal(begun.JSON)
	}
	done := s.Ends(id, "completed")
	observed := done.Task.Evidence.RunnerObserved
	if !slices.Equal(observed.ChangedFiles, []string{"a"}) || observed.Checks[0].Status != "passed" || done.Run.Status != "completed" ||
		done.Task.Evidence.WorkerReported["outcome"] != "completed" || len(done.Task.Evidence.ServerAuthoritative) == 0 ||
		!exists(done.Task.Worktree, "a") || m.Exists("a") || len(done.JSON) > 1600 {
		t.Fatal(done.JSON)
	}
	if diff := output(s, id, "diff"); !strings.Contains(diff, "+one\n") || strings.Contains(diff, "README") {
		t.Errorf("diff: %s", diff)
	}
	if events := output(s, id, "events"); !strings.Contains(events, `"ticket é"`) || !strings.Contains(done.JSON, `"ticket é"`) {
		t.Errorf("no correlation id in %s or %s", events, done.JSON)
	}
	if closed := update(s, id, "close", nil); closed.Task.Status != "closed" || !exists(closed.Task.Worktree, "a") {
		t.Fatal(closed.JSON)
	}
	var steps []string
	for i, receipt := range historyOf(s, id).Receipts {
		if steps = append(steps, receipt.Action+":"+receipt.Status); receipt.Revision != i+1 {
			t.Errorf("receipt %d has revision %d", i, receipt.Revision)
		}
	}
	if want := "create:ready delegate:running finish:completed close:closed"; strings.Join(steps, " ") != want {
		t.Errorf("receipts: %v", steps)
	}
}

func TestResumingKeepsTheWorktreeAndSaysWhatWentWrong(t *testing.T) {
	_, s := start(t, "")
	id := s.Begin(`if [ -e b ]; then printf %s "$request" >a; else : >b; fi`, args{"allowed_scope": []string{"a"}, "checks": []string{"has_a"}, "correlation_id": "private-label"})
	blocked := s.Ends(id, "blocked/scope_conflict")
	if !slices.Equal(blocked.Task.Evidence.RunnerObserved.RejectedFiles, []string{"b"}) || !strings.Contains(blocked.Hint, "allowed_scope") {
		t.Fatal(blocked.JSON)
	}
	s.Fails("update_task", args{"task_id": id, "action": "resume", "revision": 2}, "conflict/revision_mismatch")
	resumed := update(s, id, "resume", args{"revision": blocked.Task.Revision, "feedback": "Now write a.", "allowed_scope": []string{"a", "b"}})
	if resumed.Task.Status != "ready" || resumed.Task.Blocker.Reason != "" || strings.Contains(resumed.JSON, "evidence") {
		t.Fatal(resumed.JSON)
	}
	s.Task("delegate_task", args{"task_id": id})
	done := s.Ends(id, "completed")
	if done.Task.Worktree != blocked.Task.Worktree || done.Run.ID == blocked.Run.ID || !slices.Equal(done.Task.Evidence.RunnerObserved.ChangedFiles, []string{"a", "b"}) {
		t.Fatal(done.JSON)
	}
	if told := output(s, id, "diff"); !strings.Contains(told, "Now write a.") || !strings.Contains(told, "scope_conflict") || strings.Contains(told, "private-label") {
		t.Errorf("the worker was told: %s", told)
	}
	if first := s.OK("read_task_output", args{"task_id": id, "run_id": blocked.Run.ID}).Text; !strings.Contains(first, "task.blocked") {
		t.Errorf("events of the first run: %s", first)
	}
}

func TestCancelAndRecoverStopTheRunAndKeepItsWork(t *testing.T) {
	_, s := start(t, "")
	for action, want := range map[string]string{"cancel": "cancelled", "recover": "blocked/context_stale"} {
		id := s.Begin(": >a; hold", nil)
		dir := s.Held(id)
		first := update(s, id, action, nil)
		if stopped := s.Ends(id, want); stopped.Run.Status == "running" || !exists(dir, "a") {
			t.Fatal(stopped.JSON)
		}
		if again := update(s, id, action, nil); again.Task.Revision != first.Task.Revision {
			t.Errorf("a second %s: %s", action, again.JSON)
		}
		if jobs := s.OK("list_jobs", args{"active": true}); strings.Contains(jobs.JSON, "job_") {
			t.Errorf("still running after %s: %s", action, jobs.JSON)
		}
	}
}

func TestOnlyTheListedTransitionsExist(t *testing.T) {
	_, s := start(t, "")
	refuses := func(id string, actions ...string) {
		t.Helper()
		for _, action := range actions {
			if action == "delegate" {
				s.Fails("delegate_task", args{"task_id": id}, "conflict/illegal_transition")
			} else {
				s.Fails("update_task", args{"task_id": id, "action": action}, "conflict/illegal_transition")
			}
		}
	}
	id := s.Task("create_task", args{"goal": harness.Goal("hold")}).Task.ID
	refuses(id, "resume", "recover", "close")
	s.Task("delegate_task", args{"task_id": id})
	refuses(id, "resume", "close")
	s.Release(id)
	s.Ends(id, "completed")
	refuses(id, "delegate", "recover")
	update(s, id, "cancel", nil)
	refuses(id, "delegate", "resume", "recover")
	update(s, id, "close", nil)
	refuses(id, "delegate", "resume", "recover", "cancel")
}

func TestOutputIsPagedExactly(t *testing.T) {
	_, s := start(t, "")
	id := s.Begin(`seq 300 | sed 's/$/ é/' >a`, nil)
	s.Ends(id, "completed")
	for _, kind := range []string{"events", "result", "diff", "history"} {
		var pages []string
		for call := (args{"task_id": id, "kind": kind, "max_bytes": 333}); ; {
			reply := s.OK("read_task_output", call)
			pages = append(pages, reply.Text)
			next, more := reply.Fields["next"].(map[string]any)
			if !more {
				break
			}
			for name, value := range next {
				call[name] = value
			}
		}
		if whole := output(s, id, kind); whole == "" || strings.Join(pages, "") != whole || len(whole) > 666 && len(pages) < 2 {
			t.Errorf("%s: %q came as %q", kind, whole, pages)
		}
	}
}

func TestListsFilterAndPage(t *testing.T) {
	m, s := start(t, "")
	var ids []string
	for _, label := range []string{"x", "y", "x"} {
		ids = append(ids, s.Task("create_task", args{"goal": "Anything", "correlation_id": label}).Task.ID)
	}
	update(s, ids[0], "cancel", nil)
	if got := list(s, args{"correlation_id": "x", "status": "ready"}); len(got) != 1 || got[0].ID != ids[2] {
		t.Errorf("filtered: %v", got)
	}
	first := s.OK("list_tasks", args{"limit": 2})
	if rest := list(s, args{"cursor": first.Fields["next_cursor"]}); len(rest) != 1 || rest[0].ID != ids[0] {
		t.Errorf("after %s: %v", first.JSON, rest)
	}
	running := s.Begin("hold", nil)
	s.Held(running)
	if status := m.Gangway("status").Stdout; !strings.Contains(status, running) || strings.Contains(status, ids[0]) {
		t.Errorf("status: %s", status)
	}
}
