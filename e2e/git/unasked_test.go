package git_test

import (
	"os"
	"strings"
	"testing"

	"gangway/e2e/harness"
)

func write(name string) args { return args{"path": name, "content": "x\n", "mode": "overwrite"} }

func TestFileToolsLeaveWhatGitObeys(t *testing.T) {
	m := repository(t, "a", "1\n")
	s := m.Start()
	s.OK("write_file", write("tools/hooks/readme"))

	m.Git("config", "core.hooksPath", "tools/hooks")
	m.Git("config", "includeIf.onbranch:later.path", "../shared/first")
	m.Write("shared/first", "[include]\npath = second\n")
	m.Git("config", "--global", "include.path", "~/../work/dotfiles/git")
	m.Write("dotfiles/git", "[core]\nhooksPath = everywhere\n")
	m.Write("scripts/lint", "")
	m.Write(".git/hooks/readme", "")
	harness.Check(t, os.Symlink("../../scripts/lint", m.Path(".git/hooks/pre-commit")))
	m.Git("init", "-q", "--separate-git-dir", m.Path("store"), "separate")
	m.Git("clone", "-q", "--bare", ".", "mirror")
	m.Git("-C", "mirror", "worktree", "add", "-q", "tree")
	m.Git("init", "-q", "web")
	m.Git("-C", "web", "config", "core.hooksPath", ".husky/_")
	m.Write("pending/.git", "gitdir: data\n")
	m.Write("half/HEAD", "ref: refs/heads/main\n")

	for name := range strings.FieldsSeq(`tools/hooks/pre-commit tools/Hooks/readme shared/first shared/second dotfiles/git everywhere/pre-push
		scripts/lint store/config store/hooks/pre-commit mirror/hooks/update web/.husky/_/h web/.husky/pre-commit pending/data/config
		planted/HEAD half/config half/commondir`) {
		s.Fails("write_file", write(name), "policy_denied/protected_path")
	}
	for name := range strings.FieldsSeq("tools/hooks.md tools/other shared/third scripts/build web/.husky/README.md separate/a mirror/tree/a config src/head half/notes") {
		s.OK("write_file", write(name))
	}
	s.OK("git_commit", args{"message": "x", "paths": list{"mirror/tree/a"}})
	m.Write("mine/hooks/pre-commit", "")
	m.Git("config", "core.hooksPath", "absent/hooks")
	s.OK("write_file", write("tools/hooks/readme"))
	s.Fails("manage_files", args{"action": "move", "path": "mine", "destination": "absent"}, "policy_denied/protected_path")
	m.Start("--profile", "full").OK("write_file", write("absent/hooks/pre-commit"))
}

func TestUsualCallsStartFewProcesses(t *testing.T) {
	m := repository(t, "a", "1\n")
	m.Script("../bin/git", "echo started >> "+m.Path("../started")+"; exec "+harness.Need(t, "git")+` "$@"`)
	m.Env = append(m.Env, "PATH="+m.Path("../bin"))
	s := m.Start()
	started := func(tool string, arguments args) int {
		m.Write("../started", "")
		s.OK(tool, arguments)
		return strings.Count(m.Read("../started"), "\n")
	}
	equal(t, started("write_file", write("a")), 0)
	m.Git("config", "core.hooksPath", "hooks")
	equal(t, started("write_file", write("b")), 1)
	equal(t, started("write_file", write("c")), 0)
	equal(t, started("git_status", nil), 3)
	equal(t, started("git_status", nil), 2)
}
