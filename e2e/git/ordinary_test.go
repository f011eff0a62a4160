package git_test

import (
	"os"
	"testing"
	"time"

	"gangway/e2e/harness"
)

func TestStatusGivesEveryFieldOfTheContract(t *testing.T) {
	m := repository(t, "a", "a\n")
	m.Write("b", "")
	m.Git("add", "b")
	m.Write("c", "")
	harness.Contains(t, m.Start().OK("git_status", nil).JSON,
		`{"path":"b","old_path":"","index":"added","worktree":""}`, `{"path":"c","old_path":"","index":"","worktree":"untracked"}`)
}

func TestANestedRepositoryNeverLooksUnchanged(t *testing.T) {
	m := repository(t, "a", "a\n")
	for _, inner := range (list{"module", "nested"}) {
		m.Write(inner+"/f", "one\n")
		m.Git("-C", inner, "init", "-q")
		m.Git("-C", inner, "add", "f")
		m.Git("-C", inner, "commit", "-qm", "inner")
		m.Write(inner+"/f", "two\n")
	}
	m.Git("submodule", "add", "./module")
	m.Git("commit", "-qm", "module")
	s := m.Start()
	for _, tool := range (list{"git_diff", "git_log", "git_show", "git_stage"}) {
		for _, paths := range []list{{"nested"}, {"a", "nested/f"}, {"a", "module/f"}} {
			s.Fails(tool, args{"paths": paths}, "invalid_request/nested_repository")
		}
		s.OK(tool, args{"paths": list{"module"}})
	}
	harness.Contains(t, s.Fails("git_diff", args{"path": "nested", "paths": list{"f"}}, "invalid_request/outside_repository").Hint, `"nested/"`)
	m.Write("a", "changed\n")
	harness.Contains(t, s.OK("git_commit", args{"path": "nested", "paths": list{"."}, "message": "all"}).JSON, `"files":["nested/f"]`)
	equal(t, m.Git("diff", "--name-only", "a"), "a\n")
}

func TestATemplateShowsBesideItsTrackedSecret(t *testing.T) {
	m := repository(t, ".env", "PORT=3000\n", ".env.example", "PORT=3000\n", "copy", "PORT=3000\n")
	s := m.Start()
	shown := s.OK("git_show", nil)
	harness.Contains(t, shown.Text, "+++ b/.env.example")
	harness.Lacks(t, shown.Text, "b/copy", "b/.env\n")
	equal(t, s.OK("git_show", args{"revision": "HEAD:.env.example"}).Text, "PORT=3000\n")
	m.Write(".env.example", "PORT=3001\n")
	m.Write("new", "x\n")
	m.Git("add", "-A")
	harness.Contains(t, s.OK("git_diff", args{"staged": true}).Text, "+PORT=3001")
}

func TestATouchedSecretIsNoHiddenChange(t *testing.T) {
	m := repository(t, ".env", "A=1\n")
	s := m.Start()
	harness.Check(t, os.Chtimes(m.Path(".env"), time.Time{}, time.Now().Add(-time.Hour)))
	equal(t, s.OK("git_diff", nil).Fields["hidden_files"], nil)
	m.Write(".env", "A=22\n")
	equal(t, s.OK("git_diff", nil).Fields["hidden_files"], any(1.0))
}
