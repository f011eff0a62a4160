//go:build hosts

package delegation_test

import (
	"slices"
	"strings"
	"testing"

	"gangway/e2e/harness"
)

func TestExtraRunsQueue(t *testing.T) {
	m, s := start(t, "[agents]\nmax_runs = 1\n")
	first := s.Begin("hold", nil)
	s.Held(first)
	second := m.Start().Begin(": >a", nil)
	if waiting := s.Task("get_task", args{"task_id": second, "wait_ms": 200}); waiting.Task.Status != "running" || waiting.Run.Status != "queued" {
		t.Fatal(waiting.JSON)
	}
	s.Release(first)
	s.Ends(second, "completed")
}

func TestADependentStartsFromItsDependencysChanges(t *testing.T) {
	_, s := start(t, "")
	first := s.Task("create_task", args{"goal": harness.Goal("echo one >a")}).Task.ID
	second := s.Begin("cp a b", args{"depends_on": []string{first}, "allowed_scope": []string{"b"}})
	if waiting := s.Task("get_task", args{"task_id": second, "wait_ms": 200}); waiting.Run.Status != "queued" || !strings.Contains(waiting.Hint, first) {
		t.Fatal(waiting.JSON)
	}
	s.Task("delegate_task", args{"task_id": first})
	if done := s.Ends(second, "completed"); !slices.Equal(done.Task.Evidence.RunnerObserved.ChangedFiles, []string{"b"}) || !strings.Contains(output(s, second, "diff"), "+one") {
		t.Fatal(done.JSON)
	}
}

func TestADependentIsBlockedWhenItsDependencyIsGivenUp(t *testing.T) {
	_, s := start(t, "")
	first := s.Task("create_task", args{"goal": "Anything"}).Task.ID
	second := s.Begin(": >a", args{"depends_on": []string{first}})
	update(s, first, "cancel", nil)
	s.Ends(second, "blocked")
	s.Fails("create_task", args{"goal": "Anything", "depends_on": []string{first}}, "conflict/dependency_failed")
}

func TestOverlappingScopesAreNoticed(t *testing.T) {
	_, s := start(t, "")
	create := func(scope ...string) harness.Task {
		return s.Task("create_task", args{"goal": "Anything", "allowed_scope": scope})
	}
	first := create("src").Task.ID
	for path, meets := range map[string]bool{"notes": false, "src/mine.go": true} {
		if claimed := s.OK("claim_paths", args{"action": "claim", "paths": []string{path}}); strings.Contains(claimed.JSON, first) != meets {
			t.Errorf("%s: %s", path, claimed.JSON)
		}
	}
	if apart := create("src2", "docs"); strings.Contains(apart.JSON, "overlaps") {
		t.Error(apart.JSON)
	}
	inside := create("src/a.go")
	if earlier := s.Await(first); !strings.Contains(inside.JSON, first) || !strings.Contains(earlier.JSON, inside.Task.ID) {
		t.Error(inside.JSON, earlier.JSON)
	}
	if made := s.Machine.Gangway("task", "create", "Anything", "--start=false", "--allowed-scope", "src/c"); !strings.Contains(made.Stderr, "overlaps that of "+first+", in src/c\n") {
		t.Error(made.Stderr)
	}
	if claimed := create("notes/today"); !strings.Contains(claimed.JSON, "overlaps") {
		t.Error(claimed.JSON)
	}
	update(s, first, "cancel", nil)
	if later := create("src/b.go"); strings.Contains(later.JSON, "overlaps") {
		t.Error(later.JSON)
	}
}

func TestAnInPlaceRunHoldsTheWorkspace(t *testing.T) {
	m, s := start(t, "")
	inPlace := args{"isolation": "in_place"}
	m.Write("stray", "")
	s.Fails("create_task", args{"goal": "Anything", "isolation": "in_place", "start": true}, "conflict/dirty_worktree")
	m.Git("clean", "-f")
	id := s.Begin("hold; : >a", inPlace)
	s.Held(id)
	s.Fails("write_file", args{"path": "b", "content": "x"}, "conflict/workspace_busy")
	s.OK("read_file", args{"path": "README.md"})
	s.Release(id)
	if done := s.Ends(id, "completed"); done.Task.Worktree != "" || !m.Exists("a") {
		t.Fatal(done.JSON)
	}
	// The tree holds the task's own changes, which is no reason to refuse its next run.
	update(s, id, "resume", args{"start": true})
	s.Release(id)
	s.Ends(id, "completed")
	s.OK("write_file", args{"path": "b", "content": "x"})
}
