//go:build hosts && unix

package runs

import (
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"gangway/e2e/harness"
)

const work = "echo work >work.txt; "

func TestWorkerThatMisbehavesKeepsItsChange(t *testing.T) {
	for name, c := range map[string]struct{ profile, script, want string }{
		"garbles":             {"scripted", "echo '{broken'; exit 0", "blocked/tool_failure/worker_protocol_failure"},
		"crashes":             {"scripted", "kill -9 $$", "blocked/tool_failure/worker_process_failed"},
		"says it is blocked":  {"scripted", `report blocked '"validation":[],"blocked_reason":"No key","blocker_classification":"PERMISSION"'`, "blocked/permission/worker_blocked"},
		"floods with noise":   {"talker", "yes", "blocked/tool_failure/worker_protocol_failure"},
		"floods one line":     {"talker", `tr '\0' x </dev/zero`, "failed/tool_failure/result_too_large"},
		"floods with events":  {"talker", `yes "$(say "$(head -c 30000 /dev/zero | tr '\0' x)")"`, "failed/tool_failure/event_limit_reached"},
		"ends with no result": {"talker", "exit 0", "blocked/tool_failure/worker_protocol_failure"},
	} {
		t.Run(name, func(t *testing.T) {
			s := newMachine(t, "").Start()
			expectKept(t, s.Ends(s.Begin(work+c.script, args{"worker_profile": c.profile}), c.want))
		})
	}
}

func TestWhatGangwaySawOutweighsHowTheWorkerEnded(t *testing.T) {
	s := newMachine(t, "").Start()
	task := s.Ends(s.Begin(work+"exit 3", args{"allowed_scope": []string{"src"}}), "blocked/scope_conflict/scope_violation")
	if !strings.Contains(task.Task.Blocker.Summary, "3") {
		t.Fatalf("the exit code is lost: %s", task.JSON)
	}
}

func TestDeadlineEndsTheWholeTree(t *testing.T) {
	s := newMachine(t, "[agents]\ndeadline_seconds = 4").Start()
	escape, alive := sleepers(t)
	task := s.Ends(s.Begin(work+escape+"trap '' TERM; sleep 99", nil), "failed/tool_failure/deadline_exceeded")
	if expectKept(t, task); task.Run.Status != "timed_out" || alive() > 0 {
		t.Fatalf("%d processes are left after %s", alive(), task.JSON)
	}
}

func TestLeftoversEndBeforeTheSnapshot(t *testing.T) {
	s := newMachine(t, "").Start()
	escape, alive := sleepers(t)
	if expectKept(t, s.Ends(s.Begin(work+escape, nil), "completed")); alive() > 0 {
		t.Fatal("a process outlived the run")
	}
}

func TestCancellation(t *testing.T) {
	for _, tool := range []string{"update_task", "cancel_job"} {
		t.Run(tool, func(t *testing.T) {
			m := newMachine(t, "")
			s := m.Start()
			escape, alive := sleepers(t)
			id := talk(s, work+escape+`use Bash '{"command":"make"}'; sleep 99`)
			request, _ := pending(s, id)
			harness.Eventually(t, "the sleepers run", func() bool { return alive() == 2 })
			job, other := s.Await(id).Run.JobID, m.Start()
			for _, server := range []*harness.Server{s, other} {
				server.Fails("write_job", args{"job_id": job, "data": "{}\n"}, "conflict/takes_no_input")
			}
			if tool == "update_task" {
				other.OK(tool, args{"task_id": id, "action": "cancel"})
			} else if status := other.OK(tool, args{"job_id": job}).Field("status"); status != "cancelled" {
				t.Fatal(status)
			}
			if alive() > 0 {
				t.Fatal("a process outlived the cancellation")
			}
			expectKept(t, s.Ends(id, "cancelled"))
			s.Fails("respond_to_approval", decision(id, request, "approve_once"), "conflict/request_stale")
			expectEvents(s, id, "approval.requested", "interaction.stale", "task.cancelled")
		})
	}
}

func TestLostSupervisorIsNeverSuccessAndNeverRerun(t *testing.T) {
	for code, signal := range map[string]syscall.Signal{"supervisor_died": syscall.SIGKILL, "supervisor_stopped": syscall.SIGTERM} {
		t.Run(code, func(t *testing.T) {
			m := newMachine(t, "")
			s := m.Start()
			escape, alive := sleepers(t)
			id := talk(s, `echo work >>work.txt; `+escape+`use Bash '{"command":"make"}'`)
			request, _ := pending(s, id)
			supervisor := m.Supervisor(s.Await(id).Run.JobID)
			harness.Check(t, s.Process.Process.Kill())
			harness.Check(t, syscall.Kill(supervisor, signal))

			s = m.Start()
			harness.Eventually(t, "the run ends", func() bool { return s.Task("get_task", args{"task_id": id}).Task.Status != "running" })
			task := s.Ends(id, "blocked/context_stale/"+code)
			if task.Run.Status != "interrupted" || task.Run.PendingRequest != nil || alive() > 0 || inTree(t, task, "work.txt") != "work\n" {
				t.Fatalf("%d processes are left after %s", alive(), task.JSON)
			}
			expectKept(t, task)
			s.Fails("respond_to_approval", decision(id, request, "approve_once"), "conflict/request_stale")
			expectEvents(s, id, "interaction.stale", "task.interrupted")
			if diff := s.OK("read_task_output", args{"task_id": id, "kind": "diff"}).Text; !strings.Contains(diff, "+work") {
				t.Fatal(diff)
			}
		})
	}
}

func TestRunFinishesWithNoServer(t *testing.T) {
	m := newMachine(t, "[commands.ok]\nargv = ['test', '-e', 'work.txt']")
	s := m.Start()
	id := s.Begin("hold; "+work, args{"checks": []string{"ok"}})
	dir := s.Held(id)
	run := s.Task("get_task", args{"task_id": id}).Run.ID
	harness.Check(t, s.Process.Process.Kill())
	harness.Check(t, os.WriteFile(filepath.Join(dir, "released"), nil, 0o644))
	harness.Eventually(t, "there is an outcome", func() bool { return m.Exists("../state/tasks/" + id + "/" + run + "/outcome.json") })
	expectKept(t, m.Start().Ends(id, "completed"))
}
