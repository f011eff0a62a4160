//go:build hosts

package leases_test

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"gangway/e2e/harness"
)

func in(workspace string, more args) args {
	more["workspace"] = workspace
	return more
}

func TestAWorktreeIsAWorkspaceWithItsParentsRules(t *testing.T) {
	t.Parallel()
	m := harness.NewMachine(t)
	m.Delegating("[workspaces.work]\npath = '" + m.Work + "'\ndeny = ['private']\n")
	m.Write("private/plan.txt", "hush")
	m.Git("add", ".")
	m.Git("commit", "-m", "More")
	s := m.Start()
	id := s.Begin("echo made >new.txt; hold", nil)
	tree := s.Held(id)

	if got := s.OK("read_file", in(id, args{"path": "new.txt"})).Text; !strings.Contains(got, "made") {
		t.Fatal(got)
	}
	if got := s.OK("git_status", in(id, args{})).JSON; !strings.Contains(got, "new.txt") {
		t.Fatal(got)
	}
	s.Fails("write_file", in(id, write("mine.txt")), busy)
	s.Fails("git_stage", in(id, args{"paths": []string{"."}}), busy)
	s.Fails("run_command", in(id, args{"command": ":"}), busy)
	s.OK("write_file", write("users.txt"))
	s.Release(id)
	s.Ends(id, "completed")

	s.Fails("read_file", in(id, args{"path": "private/plan.txt"}), "policy_denied/denied_path")
	s.Fails("write_file", in(id, write(".env")), "policy_denied/denied_path")
	s.Fails("write_file", in(id, write(".git")), "policy_denied/protected_path")
	s.Fails("write_file", in(id, write(".mcp.json")), "policy_denied/protected_path")
	s.Fails("read_file", args{"path": filepath.Join(tree, "new.txt")}, "policy_denied/reserved_path")
	if got := s.OK("search_text", in(id, args{"query": "hush"})).Text + s.OK("list_files", in(id, args{})).Text; strings.Contains(got, "private") || !strings.Contains(got, "new.txt") {
		t.Fatal(got)
	}
	if got := s.OK("project_overview", in(id, args{})).JSON; strings.Contains(got, "git failed") {
		t.Fatal(got)
	}
	ran := s.OK("run_command", in(id, args{"command": "git status --short"}))
	if ran.Field("stdout") != "?? new.txt\n" || !strings.Contains(s.OK("list_jobs", args{}).JSON, ran.Field("job_id")) {
		t.Fatal(ran.JSON)
	}

	s.OK("undo_change", args{"change_id": s.OK("write_file", in(id, write("mine.txt"))).Field("change_id")})
	moved := s.OK("manage_files", in(id, args{"action": "move", "path": "new.txt", "destination": "taken.txt", "destination_workspace": "work"}))
	m.Expect("taken.txt", "made\n")
	if out := m.Gangway("undo", moved.Field("change_id")); out.Exit != 0 || m.Exists("taken.txt") {
		t.Fatalf("%+v", out)
	}
	s.OK("read_file", in(id, args{"path": "new.txt"}))
}

func TestAWorktreeIsClosedToCallersThatDoNotCoverItsTask(t *testing.T) {
	t.Parallel()
	m := harness.NewMachine(t).Delegating("")
	m.Write("../second/a", "")
	s := m.Start()
	id := s.Begin("echo 1 >new.txt", nil)
	s.Ends(id, "completed")
	for _, flags := range [][]string{{"--profile", "edit"}, {"--workspace", m.Path("../second")}, {"--state-dir", m.Path("../other")}} {
		m.Start(flags...).Fails("read_file", in(id, args{"path": "new.txt"}), "not_found/workspace_not_found")
	}
	s.Fails("read_file", in("task_aaaaaaaaaaaaaaaa", args{"path": "new.txt"}), "not_found/workspace_not_found")
}

func TestAWorkspaceAroundTheWorkFolderIsNotBusy(t *testing.T) {
	t.Parallel()
	m := harness.NewMachine(t).Delegating("")
	s := m.Start()
	tree := s.Held(s.Begin("hold", nil))
	around := m.Start("--profile", "full", "--workspace", m.Dir)
	around.OK("run_command", args{"command": ":"})
	around.Fails("write_file", write(filepath.Join(tree, "x")), "policy_denied/reserved_path")
}

func TestAnEditAfterVerificationIsNeitherMergedNorLost(t *testing.T) {
	t.Parallel()
	m := harness.NewMachine(t).Delegating("")
	s := m.Start()
	id := s.Begin("echo 1 >new.txt", nil)
	tree := s.Ends(id, "completed").Task.Worktree
	s.OK("write_file", in(id, write("late.txt")))
	reply := s.Call("merge_task", args{"task_id": id})
	if _, err := os.Stat(filepath.Join(tree, "late.txt")); err != nil || m.Exists("late.txt") {
		t.Fatalf("%v: %s", err, reply.JSON)
	}
}

func TestGitToolsRunNothingThatAWorkerWroteEvenUnderFull(t *testing.T) {
	t.Parallel()
	m := harness.NewMachine(t).Delegating("")
	s := m.Start("--profile", "full")
	id := s.Begin(`git init -q inner; git -C inner config core.fsmonitor 'touch `+m.Path("ran")+`'; hold`, nil)
	s.Held(id)
	if s.OK("git_status", in(id, args{"path": "inner"})); m.Exists("ran") {
		t.Fatal("the worker's program ran outside the sandbox")
	}
}
