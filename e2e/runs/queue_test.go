//go:build hosts && unix

package runs

import (
	"slices"
	"strings"
	"testing"

	"gangway/e2e/harness"
)

func expectQueued(s *harness.Server, id string) {
	s.Machine.T.Helper()
	if task := s.Task("get_task", args{"task_id": id, "wait_ms": 300}); task.Run.Status != "queued" {
		s.Machine.T.Fatal(task.JSON)
	}
}

func after(ids ...string) args { return args{"depends_on": ids} }

func TestRunsTakeTurnsAndDelayNoCommand(t *testing.T) {
	s := newMachine(t, "[agents]\nmax_runs = 1").Start()
	first, second, third, fourth := s.Begin("hold", nil), s.Begin("", nil), s.Begin("hold", nil), s.Begin("", nil)
	s.Held(first)
	expectQueued(s, second)
	if job := s.OK("read_job", args{"job_id": s.Task("get_task", args{"task_id": second}).Run.JobID, "wait_ms": 0}); job.Field("status") != "queued" || !strings.Contains(job.Field("note"), second) {
		t.Fatal(job.JSON)
	}
	if status := s.OK("run_command", args{"command": "true"}).Field("status"); status != "succeeded" {
		t.Fatal(status)
	}
	s.OK("update_task", args{"task_id": second, "action": "cancel"})
	s.Ends(second, "cancelled")
	s.Release(first)
	s.Held(third)
	expectQueued(s, fourth)
	s.Release(third)
	s.Ends(fourth, "completed")
}

func TestDependentsBuildOnUnmergedWork(t *testing.T) {
	m := newMachine(t, "[agents]\nmax_runs = 1")
	s := m.Start()
	a := s.Begin("hold; echo a >a", nil)
	b := s.Begin("cat a >b", after(a))
	c := s.Begin("cat a b later >c", after(b))
	s.Held(a)
	expectQueued(s, c)
	m.Write("later", "later\n")
	m.Git("add", "later")
	m.Git("commit", "-m", "Later")
	s.Release(a)
	task := s.Ends(c, "completed")
	if inTree(t, task, "c") != "a\na\nlater\n" || !slices.Equal(task.Task.Evidence.RunnerObserved.ChangedFiles, []string{"c"}) {
		t.Fatal(task.JSON)
	}
}

func TestDependentWaitsThroughABlockAndEndsWithACancellation(t *testing.T) {
	s := newMachine(t, "").Start()
	a := s.Begin("exit 1", nil)
	s.Ends(a, "blocked")
	b := s.Begin("", after(a))
	expectQueued(s, b)
	s.OK("update_task", args{"task_id": a, "action": "cancel"})
	s.Ends(b, "blocked/external_dependency/dependency_failed")
}

func TestDependenciesThatConflict(t *testing.T) {
	s := newMachine(t, "").Start()
	a, b := s.Begin("echo a >README.md", nil), s.Begin("echo b >README.md", nil)
	s.Ends(s.Begin("", after(a, b)), "blocked/repository_diverged/dependency_conflict")
}
