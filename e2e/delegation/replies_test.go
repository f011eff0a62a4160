//go:build hosts

package delegation_test

import (
	"slices"
	"strings"
	"testing"
)

func TestScopeEntriesReadAsInTheFileTools(t *testing.T) {
	m, s := start(t, "")
	id := s.Begin("mkdir -p x/y; touch a b.go x/y/c.go x/y/c_gen.go d.md x/e.md f.txt x/g.txt", args{
		"allowed_scope": []string{m.Path("a"), "*.go", "./*.md", m.Path("*.txt")}, "forbidden_scope": []string{"*_gen.go"},
	})
	task := s.Ends(id, "blocked/scope_conflict")
	if !slices.Equal(task.Task.Evidence.RunnerObserved.RejectedFiles, []string{"x/e.md", "x/g.txt", "x/y/c_gen.go"}) {
		t.Fatal(task.JSON)
	}
	update(s, id, "resume", args{"allowed_scope": []string{m.Work}, "forbidden_scope": []string{}, "start": true})
	s.Ends(id, "completed")
	s.Fails("create_task", args{"goal": "Anything", "allowed_scope": []string{m.Path("../other")}}, "invalid_request/invalid_scope")
}

func TestHintsNameAStepThatHelps(t *testing.T) {
	_, s := start(t, "")
	secret := s.Ends(s.Begin("touch .env", nil), "blocked/scope_conflict/protected_path")
	long := s.Ends(s.Begin("seq 5 >a", args{"max_changed_lines": 1}), "blocked/scope_conflict/too_many_changed_lines")
	inPlace := s.Ends(s.Begin(": >a", args{"isolation": "in_place"}), "completed")
	closing := s.Fails("update_task", args{"task_id": long.Task.ID, "action": "close"}, "conflict/illegal_transition")
	s.OK("claim_paths", args{"action": "claim", "paths": []string{"src"}, "holder": "earlier"})
	for want, got := range map[string]string{
		"No scope admits": secret.Hint, "max_changed_lines": long.Hint, "git_commit": inPlace.Hint, "cancel": closing.Hint,
		"its holder": s.OK("claim_paths", args{"action": "release"}).JSON,
	} {
		if !strings.Contains(got, want) {
			t.Errorf("want %q in %s", want, got)
		}
	}
}

func TestAReplyHasTheWorkersWordsOnce(t *testing.T) {
	_, s := start(t, "")
	task := s.Ends(s.Begin(": >a", nil), "completed")
	if summary, _ := task.Task.Evidence.WorkerReported["summary"].(string); summary == "" || strings.Count(task.JSON, `"`+summary+`"`) != 1 {
		t.Fatal(task.JSON)
	}
}

func TestStatusShowsAClaimedTaskAsRunning(t *testing.T) {
	m, s := start(t, "")
	id := s.Task("create_task", args{"goal": "Anything"}).Task.ID
	m.Start("--task-role", "junior").OK("claim_next_task", args{})
	if shown := m.Gangway("status").Stdout; !strings.Contains(shown, id+"  running") {
		t.Fatal(shown)
	}
}

func TestASubmoduleBesideTheWorkspaceIsExplained(t *testing.T) {
	m, _ := start(t, "")
	m.Write("part/file", "")
	m.Git("add", ".")
	m.Git("update-index", "--add", "--cacheinfo", "160000,"+strings.TrimSpace(m.Git("rev-parse", "HEAD"))+",lib")
	m.Git("commit", "-m", "Add a submodule")
	s := m.Start("--workspace", m.Path("part"))
	if task := s.Ends(s.Begin(": >a", nil), "completed"); !strings.Contains(task.JSON, "it is outside the workspace") {
		t.Fatal(task.JSON)
	}
}
