package git_test

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"gangway/e2e/harness"
)

func TestCommitWithPathsTakesJustThose(t *testing.T) {
	m := repository(t, ".gitignore", "*.log\n", "edited", "1\n", "deleted", "d\n", "staged", "1\n", "folder/f", "f\n", "file", "f\n", "reverted", "1\n")
	m.Write("staged", "2\n")
	m.Write("reverted", "2\n")
	m.Git("add", "-A")
	m.Write("reverted", "1\n")
	m.Write("edited", "2\n")
	m.Write("new/deep/n", "n\n")
	m.Write("new/skip.log", "")
	m.Write("left", "")
	for _, name := range (list{"deleted", "folder", "file"}) {
		remove(m, name)
	}
	harness.Check(t, os.Symlink("new", m.Path("folder")))
	m.Write("file/inner", "i\n")
	s := m.Start("--profile", "edit")

	s.Fails("git_commit", args{"message": "x", "paths": list{"reverted"}}, "conflict/nothing_to_commit")
	s.Fails("git_commit", args{"message": "x", "paths": list{"edited", "absent"}}, "not_found/path_not_found")
	s.Fails("git_commit", args{"message": "x", "paths": list{"edited", "new/skip.log"}}, "invalid_request/ignored_path")
	s.Fails("git_commit", args{"message": " \n", "paths": list{"edited"}}, "invalid_request/invalid_message")
	s.Fails("git_stage", args{"paths": list{""}}, "invalid_request/invalid_path")
	s.Fails("git_stage", args{"paths": list{".git/config"}}, "policy_denied/protected_path")
	reply := s.OK("git_commit", args{"message": "some", "paths": list{"edited", "deleted", "new", "folder", "file", "reverted", ".gitignore"}})
	equal(t, reply.Field("commit"), head(m))
	equal(t, m.Git("show", "--format=", "--name-status", "--no-renames"), "D\tdeleted\nM\tedited\nD\tfile\nA\tfile/inner\nA\tfolder\nD\tfolder/f\nA\tnew/deep/n\n")
	equal(t, m.Git("status", "--porcelain"), "M  staged\n?? left\n")
	s.OK("git_commit", args{"message": "the rest"})
	s.Fails("git_commit", args{"message": "again"}, "conflict/nothing_to_commit")
	litter, _ := filepath.Glob(m.Path(".git/gangway-index*"))
	equal(t, len(litter), 0)
}

func TestFailedCommitLeavesTheIndex(t *testing.T) {
	m := repository(t, "a", "1\n")
	m.Write("a", "2\n")
	m.Git("add", "a")
	m.Write("a", "3\n")
	m.Write("b", "new\n")
	before, index := head(m), m.Read(".git/index")
	s, all := m.Start("--profile", "full"), args{"message": "x", "paths": list{"."}}

	m.Script(".git/hooks/pre-commit", "echo lint says no; exit 1")
	harness.Contains(t, s.Fails("git_commit", all, "execution_failed/hook_failed").Message, "lint says no")
	remove(m, ".git/hooks/pre-commit")

	m.Write(".git/index.lock", "")
	equal(t, s.Fails("git_commit", all, "conflict/index_locked").Retryable, true)
	remove(m, ".git/index.lock")

	m.Git("config", "--global", "commit.gpgSign", "true")
	m.Git("config", "--global", "gpg.program", "false")
	s.Fails("git_commit", all, "execution_failed/signing_failed")

	m.Write("../home/.gitconfig", "")
	s.Fails("git_commit", all, "unavailable/identity_missing")
	equal(t, head(m), before)
	m.Expect(".git/index", index)
}

func TestDubiousOwnership(t *testing.T) {
	m := repository(t, "a", "1\n")
	// Only root can give a folder away, so git's own switch for this stands in.
	m.Script("../bin/git", "GIT_TEST_ASSUME_DIFFERENT_OWNER=1 exec "+harness.Need(t, "git")+` "$@"`)
	m.Env = append(m.Env, "PATH="+m.Path("../bin"))
	s := m.Start()
	s.Fails("git_status", nil, "permission_denied/dubious_ownership")
	m.Git("config", "--global", "safe.directory", m.Work)
	s.OK("git_status", nil)
}

func TestNoCommitInTheMiddleOfAnOperation(t *testing.T) {
	for operation, target := range map[string]string{"merge": "side", "rebase": "side", "cherry-pick": "side", "revert": "HEAD~"} {
		t.Run(operation, func(t *testing.T) {
			m := repository(t, "a", "base\n")
			m.Git("switch", "-qc", "side")
			commit(m, "side", "a", "side\n")
			m.Git("switch", "-q", "main")
			commit(m, "one", "a", "one\n")
			commit(m, "two", "a", "two\n")
			equal(t, m.Finish(m.Command("git", operation, target)).Exit, 1)
			s := m.Start()
			equal(t, s.OK("git_status", nil).Field("operation"), operation)
			equal(t, changed(s, nil), "a conflicted/both_modified")
			harness.Contains(t, s.OK("git_diff", nil).Text, "+<<<<<<<")
			equal(t, s.OK("git_show", args{"revision": ":3:a"}).Text, m.Git("show", ":3:a"))
			m.Write("a", "resolved\n")
			s.OK("git_stage", args{"paths": list{"a"}})
			equal(t, changed(s, nil), "a modified/")
			s.Fails("git_commit", args{"message": "x"}, "conflict/operation_in_progress")
			s.Fails("git_commit", args{"message": "x", "paths": list{"a"}}, "conflict/operation_in_progress")
			s.Fails("git_switch", args{"branch": "side"}, "conflict/operation_in_progress")
		})
	}
}

func TestTwoServersCommitAtOnce(t *testing.T) {
	m := repository(t, "a", "1\n")
	servers := []*harness.Server{m.Start(), m.Start()}
	var calls sync.WaitGroup
	for i := range 12 {
		name := fmt.Sprint("file", i)
		m.Write(name, name)
		calls.Go(func() {
			if reply := servers[i%2].Call("git_commit", args{"message": name, "paths": list{name}}); reply.IsError {
				t.Error(reply.JSON)
			}
		})
	}
	calls.Wait()
	for entry := range strings.SplitSeq(m.Git("log", "-12", "--name-only", "--format=>%s"), ">") {
		if words := strings.Fields(entry); entry != "" && (len(words) != 2 || words[0] != words[1]) {
			t.Errorf("a commit holds %q", entry)
		}
	}
	equal(t, m.Git("rev-list", "--count", "HEAD")+m.Git("status", "--porcelain"), "13\n")
}

func TestSwitchLosesNothing(t *testing.T) {
	m := repository(t, "a", "1\n", "carried", "1\n")
	m.Git("switch", "-qc", "side")
	commit(m, "side", "a", "side\n", "new", "side\n", "local.cfg", "side\n", "build", "side\n")
	m.Git("switch", "-q", "main")
	m.Write(".git/info/exclude", "local.cfg\nbuild/\n")
	m.Write("carried", "mine\n")
	s := m.Start()
	for _, name := range (list{"a", "new", "local.cfg", "build/cache"}) {
		m.Write(name, "mine\n")
		folder, _, _ := strings.Cut(name, "/")
		equal(t, fmt.Sprint(s.Fails("git_switch", args{"branch": "side"}, "conflict/would_lose_work").Details.Candidates), "["+folder+"]")
		m.Expect(name, "mine\n")
		remove(m, folder)
		m.Write("a", "1\n")
	}
	equal(t, s.OK("git_switch", args{"branch": "side"}).Field("head"), head(m))
	m.Expect("a", "side\n")
	m.Expect("carried", "mine\n")

	s.Fails("git_switch", args{"branch": "main", "create": true}, "conflict/branch_exists")
	s.Fails("git_switch", args{"branch": "main/x", "create": true}, "conflict/branch_exists")
	s.Fails("git_switch", args{"branch": "@{-1}"}, "invalid_request/invalid_branch_name")
	s.OK("git_switch", args{"branch": "fix/é", "create": true, "revision": "main"})
	m.Expect("a", "1\n")
	m.Git("worktree", "add", "-q", "../linked", "main")
	s.Fails("git_switch", args{"branch": "main"}, "conflict/branch_in_use")

	m.Git("remote", "add", "origin", "../nowhere")
	m.Git("update-ref", "refs/remotes/origin/theirs", "side")
	s.OK("git_switch", args{"branch": "theirs"})
	equal(t, s.OK("git_status", nil).Field("upstream"), "origin/theirs")
}

func TestPartialCloneIsNeverFetchedInto(t *testing.T) {
	m := repository(t, "a", "old\n")
	m.Git("branch", "old")
	commit(m, "second", "a", "new\n")
	m.Git("config", "uploadpack.allowFilter", "true")
	m.Git("clone", "-q", "--filter=blob:none", "file://"+m.Work, "../partial")
	m.Script("../upload", "touch "+m.Path("../fetched")+`; exec git upload-pack "$@"`)
	m.Git("-C", "../partial", "config", "remote.origin.uploadpack", m.Path("../upload"))
	for _, profile := range (list{"agent", "full"}) {
		s := m.Start("--workspace", m.Path("../partial"), "--profile", profile)
		harness.Contains(t, s.OK("git_log", nil).Text, "first")
		s.Fails("git_show", nil, "unavailable/object_not_fetched")
		s.Fails("git_show", args{"revision": "HEAD~:a"}, "unavailable/object_not_fetched")
		s.Fails("git_switch", args{"branch": "old"}, "unavailable/object_not_fetched")
	}
	m.Expect("../partial/a", "new\n")
	equal(t, m.Exists("../fetched"), false)
	m.Git("-C", "../partial", "show")
	equal(t, m.Exists("../fetched"), true)
}

func TestReadOnlyAndWritableLists(t *testing.T) {
	m := repository(t, "a.md", "1\n", "a.go", "1\n")
	m.Git("switch", "-qc", "side")
	commit(m, "side", "b.go", "1\n")
	m.Git("switch", "-q", "main")
	m.Write("a.md", "2\n")
	m.Write("a.go", "2\n")
	changes := map[string]args{
		"git_stage": {"paths": list{"."}}, "git_commit": {"message": "x", "paths": list{"a.go"}},
		"git_switch": {"branch": "side"}, "git_init": {"path": "inner"},
	}
	for setting, reason := range map[string]string{"read_only = true": "workspace_read_only", `writable = ["*.md"]`: "not_writable"} {
		m.Configure(fmt.Sprintf("[workspaces.work]\npath = %q\n%s\n", m.Work, setting))
		for _, profile := range (list{"edit", "full"}) {
			s := m.Start("--profile", profile)
			for tool, arguments := range changes {
				s.Fails(tool, arguments, "policy_denied/"+reason)
			}
			equal(t, changed(s, nil), "a.go /modified, a.md /modified")
		}
	}
	m.Configure(fmt.Sprintf("[workspaces.work]\npath = %q\nwritable = [\"*.md\"]\n", m.Work))
	s := m.Start()
	m.Git("add", "a.go")
	s.Fails("git_commit", args{"message": "x"}, "policy_denied/not_writable")
	s.OK("git_commit", args{"message": "x", "paths": list{"a.md"}})
	equal(t, changed(s, nil), "a.go modified/")
}

func TestOtherKindsOfIndex(t *testing.T) {
	for name, command := range map[string]string{
		"split": "update-index --split-index", "sparse": "sparse-checkout set --cone --sparse-index in", "version 4": "update-index --index-version 4",
	} {
		t.Run(name, func(t *testing.T) {
			m := repository(t, "in/a", "1\n", "in/b", "1\n", "out/c", "1\n")
			m.Git(strings.Fields(command)...)
			m.Git("branch", "earlier")
			m.Write("in/a", "2\n")
			m.Write("in/b", "2\n")
			s := m.Start()
			s.OK("git_stage", args{"paths": list{"in/b"}})
			s.OK("git_commit", args{"message": "x", "paths": list{"in/a"}})
			equal(t, m.Git("show", "--format=", "--name-status")+m.Git("status", "--porcelain"), "M\tin/a\nM  in/b\n")
			m.Git("tag", "earlier") // The branch wins over a tag of its name.
			s.OK("git_switch", args{"branch": "earlier"})
			m.Expect("in/a", "1\n")
		})
	}
}
