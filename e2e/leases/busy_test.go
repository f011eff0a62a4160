//go:build hosts

// Package leases_test checks what keeps writers apart: leases, claims, and tasks' worktrees as workspaces.
package leases_test

import (
	"errors"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"gangway/e2e/harness"
	"gangway/internal/store"
)

const busy = "conflict/workspace_busy"

func write(path string) args { return args{"path": path, "content": "x"} }

func inPlace() args { return args{"isolation": "in_place"} }

func TestAnInPlaceRunIsTheOnlyWriter(t *testing.T) {
	t.Parallel()
	m := harness.NewMachine(t).Delegating("")
	m.Write("../outer/repo/sub/a.txt", "a\n")
	m.Work = m.Path("../outer/repo")
	m.Git("init")
	s := m.Start()
	change := s.OK("write_file", write("b.txt")).Field("change_id")
	m.Git("add", ".")
	m.Git("commit", "-m", "Start")
	terminal := s.OK("run_command", args{"argv": []string{"cat"}, "keep_stdin": true, "wait_ms": 0}).Field("job_id")
	done := s.Begin("echo 1 >merged.txt", nil)
	s.Ends(done, "completed")
	id := s.Begin("hold; echo new >sub/a.txt", inPlace())
	s.Held(id)

	other, inner, outer := m.Start("--profile", "full"), m.Start("--workspace", m.Path("sub")), m.Start("--workspace", m.Path(".."))
	for _, refused := range []struct {
		server *harness.Server
		tool   string
		args   args
	}{
		{s, "write_file", write("c.txt")},
		{s, "write_job", args{"job_id": terminal, "data": "x"}},
		{other, "edit_file", args{"path": "b.txt", "edits": []args{{"old_text": "x", "new_text": "y"}}}},
		{other, "apply_patch", args{"patch": "--- a/sub/a.txt\n+++ b/sub/a.txt\n@@ -1 +1 @@\n-a\n+b\n"}},
		{other, "manage_files", args{"action": "mkdir", "path": "new"}},
		{other, "undo_change", args{"change_id": change}},
		{other, "git_stage", args{"paths": []string{"."}}},
		{other, "git_commit", args{"message": "No"}},
		{other, "git_switch", args{"branch": "topic", "create": true}},
		{other, "git_init", args{"path": "inner"}},
		{other, "run_command", args{"command": "touch c.txt"}},
		{other, "start_job", args{"steps": []args{{"command": "touch c.txt"}}}},
		{other, "merge_task", args{"task_id": done}},
		{inner, "write_file", write("c.txt")},
		{inner, "run_command", args{"command": "touch c.txt"}},
		{outer, "write_file", write("repo/c.txt")},
		{outer, "manage_files", args{"action": "move", "path": "repo", "destination": "moved"}},
		{outer, "manage_files", args{"action": "delete", "path": "repo/sub", "recursive": true}},
		{outer, "run_command", args{"command": "touch repo/c.txt"}},
	} {
		if e := refused.server.Fails(refused.tool, refused.args, busy); !strings.Contains(e.Message, id) {
			t.Fatalf("%s: %s", refused.tool, e.Message)
		}
	}
	second := s.Task("create_task", args{"goal": harness.Goal(":"), "isolation": "in_place"}).Task.ID
	s.Fails("delegate_task", args{"task_id": second}, busy)
	outer.OK("write_file", write("beside.txt"))
	other.OK("read_file", args{"path": "b.txt"})
	other.OK("git_status", args{})
	other.OK("search_text", args{"query": "a"})
	if out := m.Gangway("lease", "clear", id); out.Exit == 0 || !strings.Contains(m.Gangway("lease", "list").Stdout, id) {
		t.Fatalf("the lease of a live run: %+v", out)
	}

	s.Release(id)
	s.Ends(id, "completed")
	inner.OK("write_file", write("c.txt"))
	m.Expect("sub/a.txt", "new\n")
}

func TestACommandElsewhereCannotWriteToALeasedWorkspace(t *testing.T) {
	t.Parallel()
	m := harness.NewMachine(t).Delegating("")
	m.Write("../second/a", "")
	s := m.Start("--workspace", m.Work, "--workspace", m.Path("../second"))
	s.Held(s.Begin("hold", inPlace()))
	reply := s.OK("run_command", args{"workspace": "second", "command": "touch own ../work/foreign"})
	if reply.Field("sandbox") == "none" {
		harness.Lacking(t, "there is no sandbox")
	}
	if !m.Exists("../second/own") || m.Exists("foreign") {
		t.Fatal(reply.JSON)
	}
}

// crash starts an agent that keeps writing in place, and kills its server and then its supervisor.
func crash(t *testing.T, m *harness.Machine) (id, jobID string) {
	s := m.Start()
	id = s.Begin(": >beat; : >held; while :; do echo . >>beat; sleep 0.02; done", inPlace())
	s.Held(id)
	jobID = s.Task("get_task", args{"task_id": id, "wait_ms": 0}).Run.JobID
	supervisor, err := os.FindProcess(m.Supervisor(jobID))
	harness.Check(t, err)
	harness.Check(t, s.Process.Process.Kill())
	m.Start().Fails("write_file", write("c.txt"), busy)
	harness.Check(t, supervisor.Kill())
	return id, jobID
}

func TestTheGuardEndsOnlyWithTheOldAgent(t *testing.T) {
	t.Parallel()
	for _, backend := range []string{"auto", "none"} {
		t.Run(backend, func(t *testing.T) {
			t.Parallel()
			m := harness.NewMachine(t).Delegating("[sandbox]\nbackend = '" + backend + "'\n")
			id, _ := crash(t, m)
			s := m.Start()
			harness.Eventually(t, "the guard ends", func() bool { return !s.Call("write_file", write("c.txt")).IsError })
			beats := m.Read("beat")
			s.OK("run_command", args{"command": "sleep 0.2"})
			m.Expect("beat", beats)
			if task := s.Await(id); task.Task.Status == "completed" || task.Run.Status != "interrupted" {
				t.Fatal(task.JSON)
			}
		})
	}
}

func TestDoubtKeepsTheGuardUntilTheOwnerClearsIt(t *testing.T) {
	t.Parallel()
	m := harness.NewMachine(t).Delegating("")
	s := m.Start()
	id := s.Begin("hold", inPlace())
	s.Held(id)
	jobID := s.Task("get_task", args{"task_id": id, "wait_ms": 0}).Run.JobID
	harness.Check(t, s.Close())
	m.Write("released", "")
	harness.Eventually(t, "the job ends", func() bool { return m.Exists("../state/jobs/" + jobID + "/outcome.json") })
	// Its record is lost before any server has seen how it ended.
	dropJob(t, m, jobID)
	harness.Check(t, os.RemoveAll(filepath.Join(m.State, "jobs", jobID)))

	s = m.Start()
	if e := s.Fails("write_file", write("c.txt"), "conflict/recovery_required"); !strings.Contains(e.Hint, "gangway lease clear "+id) {
		t.Fatal(e.Hint)
	}
	s.Call("update_task", args{"task_id": id, "action": "recover"})
	s.Fails("run_command", args{"command": ":"}, "conflict/recovery_required")
	s.OK("read_file", args{"path": "README.md"})
	if out := m.Gangway("lease", "list"); !strings.Contains(out.Stdout, "no longer on record") {
		t.Fatalf("%+v", out)
	}
	if out := m.Gangway("lease", "clear", id); out.Exit != 0 {
		t.Fatalf("%+v", out)
	}
	s.OK("write_file", write("c.txt"))
}

func dropJob(t *testing.T, m *harness.Machine, id string) {
	ledger := store.New(m.State)
	harness.Check(t, errors.Join(ledger.DropJobs(t.Context(), id), ledger.Close()))
}
