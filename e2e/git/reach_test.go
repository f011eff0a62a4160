package git_test

import (
	"fmt"
	"os"
	"strings"
	"testing"

	"gangway/e2e/harness"
)

func secret(word string) string {
	var text strings.Builder
	for i := range 20 {
		fmt.Fprintf(&text, "%s%d=SECRET\n", word, i)
	}
	return text.String()
}

func TestSecretByAnotherDoor(t *testing.T) {
	harness.Slow(t)
	m := repository(t, "app/.env", secret("env"), "vault/plan", secret("plan"), "app/id_rsa", secret("key"), "app/main.go", "1\n", "draft", secret("draft"))
	m.Configure(fmt.Sprintf("[workspaces.work]\npath = %q\ndeny = [\"vault/**\"]\n", m.Work))
	m.Git("tag", "-a", "-m", "x", "blob", "HEAD:app/.env")
	m.Git("mv", "app/id_rsa", "moved")
	m.Git("mv", "vault/plan", "edited")
	m.Git("mv", "draft", "app/draft.pem")
	m.Write("edited", secret("plan")+"more\n")
	m.Write("copied", secret("env"))
	m.Write("resembling", secret("env")+"more\n")
	m.Write("app/main.go", "2\n")
	m.Git("add", "-A")
	s := m.Start()
	quiet := func(tool string, arguments args) *harness.Reply {
		t.Helper()
		reply := s.OK(tool, arguments)
		harness.Lacks(t, reply.Text+reply.JSON, "SECRET", ".env", "id_rsa", "vault", ".pem")
		return reply
	}
	selections := []list{{"."}, {"app"}, {"moved"}, {"edited"}, {"copied"}, {"resembling"}, {"draft"}}

	harness.Contains(t, changed(s, nil), "draft deleted/", "moved added/")
	quiet("git_status", nil)
	for _, paths := range selections {
		quiet("git_diff", args{"staged": true, "paths": paths})
		quiet("git_diff", args{"revision": "HEAD", "paths": paths})
	}
	s.Fails("git_commit", args{"message": "x"}, "policy_denied/staged_out_of_reach")
	commit(m, "second")
	for _, paths := range selections {
		quiet("git_show", args{"paths": paths})
		quiet("git_show", args{"paths": paths, "revision": "HEAD~"})
		quiet("git_diff", args{"revision": "HEAD..HEAD~", "paths": paths})
	}
	harness.Contains(t, quiet("git_show", nil).Text, "-1\n+2\n")
	equal(t, quiet("git_show", args{"names_only": true}).Fields["hidden_files"], any(5.0))
	equal(t, quiet("git_show", args{"revision": "HEAD~:app"}).Text, "app/main.go\n")
	for _, revision := range (list{"HEAD:app/.env", ":app/.env", ":0:app/.env", "HEAD:./app/../app/.ENV", "HEAD~:vault/plan", "HEAD:moved", "HEAD:copied", "HEAD~:draft", "HEAD:edited", "HEAD:resembling"}) {
		s.Fails("git_show", args{"revision": revision}, "policy_denied/denied_path")
	}
	blob, tree := strings.TrimSpace(m.Git("rev-parse", "HEAD:app/.env")), strings.TrimSpace(m.Git("rev-parse", "HEAD~:vault"))
	for _, revision := range (list{blob, blob[:8], "blob", tree, tree + ":plan", blob + ".." + blob}) {
		for _, tool := range (list{"git_show", "git_diff", "git_log"}) {
			if reply := s.Call(tool, args{"revision": revision}); !reply.IsError {
				t.Errorf("%s took %s: %s", tool, revision, reply.Text)
			}
		}
	}
	s.Fails("git_log", args{"paths": list{"app/.env"}}, "policy_denied/denied_path")

	m.Git("mv", "app", "renamed")
	m.Write("renamed/.env", secret("other"))
	m.Write("renamed/new.key", secret("new"))
	quiet("git_diff", nil)
	quiet("git_diff", args{"staged": true})
	m.Git("reset", "-q")
	s.Fails("git_stage", args{"paths": list{"renamed/.env"}}, "policy_denied/denied_path")
	equal(t, quiet("git_stage", args{"paths": list{"renamed"}}).Fields["hidden_files"], any(3.0))
	quiet("git_commit", args{"message": "all", "paths": list{"."}})
	equal(t, m.Git("show", "--format=", "--name-status"), "R100\tapp/main.go\trenamed/main.go\n")

	owner := m.Start("--profile", "full")
	harness.Contains(t, owner.OK("git_show", args{"revision": "HEAD:app/.env"}).Text, "SECRET")
	owner.Fails("git_show", args{"revision": "HEAD~2:vault/plan"}, "policy_denied/denied_path")
}

func TestWorkspaceInsideALargerRepository(t *testing.T) {
	m := repository(t, "app/a", "1\n", "beyond/b", "1\n")
	m.Git("branch", "earlier")
	commit(m, "only beyond", "beyond/b", "2\n")
	m.Write("app/a", "2\n")
	m.Write("beyond/b", "3\n")
	m.Write("beyond/new", "")
	m.Git("add", "beyond/b")
	s := m.Start("--workspace", m.Path("app"))

	equal(t, s.OK("git_status", nil).Field("root"), "..")
	equal(t, changed(s, nil), "a /modified")
	equal(t, s.OK("git_diff", args{"revision": "HEAD~"}).Text, m.Git("diff", "--relative=app", "HEAD~"))
	harness.Lacks(t, s.OK("git_log", nil).Text+s.OK("git_show", args{"revision": "HEAD~"}).Text, "beyond")
	equal(t, s.OK("git_show", args{"revision": "HEAD:"}).Text, "a\n")
	s.Fails("git_show", nil, "path_boundary/outside_workspace")
	s.Fails("git_show", args{"revision": "HEAD:../beyond/b"}, "path_boundary/outside_workspace")
	s.Fails("git_switch", args{"branch": "earlier"}, "path_boundary/outside_workspace")
	s.OK("git_stage", args{"paths": list{"."}})
	s.Fails("git_commit", args{"message": "x"}, "policy_denied/staged_out_of_reach")
	s.OK("git_commit", args{"message": "x", "paths": list{"."}})
	s.OK("git_stage", args{"paths": list{"."}, "unstage": true})
	s.OK("git_switch", args{"branch": "mine", "create": true})
	equal(t, m.Git("show", "--format=", "--name-only")+m.Git("status", "--porcelain"), "app/a\nM  beyond/b\n?? beyond/new\n")
	harness.Contains(t, changed(m.Start("--workspace", m.Path("app"), "--profile", "full"), nil), m.Path("beyond/b")+" modified/")
}

func TestOnlyRealWorktreesMayPointElsewhere(t *testing.T) {
	m := repository(t, "a", "1\n", "vault/plan", "SECRET\n")
	m.Git("worktree", "add", "-q", "../mine/linked")
	m.Write("../mine/pointer/.git", "gitdir: ../../work/.git\n")
	m.Write("../mine/borrowed/.git", m.Read("../mine/linked/.git"))
	m.Write("../mine/forged/.git", "gitdir: data\n")
	m.Write("../mine/forged/data/HEAD", "ref: refs/heads/main\n")
	m.Write("../mine/forged/data/commondir", m.Path(".git"))
	m.Write("../mine/forged/data/gitdir", m.Path("../mine/forged/.git"))
	m.Write("../mine/link/file", "")
	harness.Check(t, os.Symlink(m.Path(".git"), m.Path("../mine/link/.git")))
	m.Git("init", "-q", "../mine/worktree")
	m.Git("-C", "../mine/worktree", "config", "core.worktree", m.Work)
	m.Git("init", "-q", "../mine/objects")
	remove(m, "../mine/objects/.git/objects")
	harness.Check(t, os.Symlink(m.Path(".git/objects"), m.Path("../mine/objects/.git/objects")))
	m.Git("clone", "-q", "--shared", ".", "../mine/shared")
	m.Git("init", "-q", "--separate-git-dir", m.Path("../mine/store"), "../mine/separate")
	m.Configure(fmt.Sprintf("[workspaces.work]\npath = %q\ndeny = [\"vault/**\"]\n", m.Work))
	s := m.Start("--workspace", m.Path("../mine"))
	for _, folder := range (list{"pointer", "borrowed", "forged", "link", "worktree", "objects", "shared"}) {
		s.Fails("git_log", args{"path": folder}, "path_boundary/foreign_repository")
	}
	s.OK("git_status", args{"path": "separate"})
	m.Write("../mine/linked/a", "2\n")
	equal(t, s.OK("git_commit", args{"message": "x", "paths": list{"linked/a"}}).Field("branch"), "linked")
	equal(t, m.Git("show", "linked:a"), "2\n")
	s.Fails("git_show", args{"revision": "HEAD:linked/vault/plan"}, "policy_denied/denied_path")

	m.Write("shifted/.git", "gitdir: ../.git\n")
	m.Start().Fails("git_show", args{"revision": "HEAD:shifted/vault/plan"}, "path_boundary/foreign_repository")
}

func TestSwitchDoesNotRewriteProtectedFiles(t *testing.T) {
	m := repository(t, "a", "1\n")
	m.Git("config", "core.hooksPath", "tools/hooks")
	plants := map[string]func(){
		"host": func() { m.Write(".mcp.json", "{}") },
		"hook": func() { m.Write("tools/hooks/pre-push", "") },
		"bare": func() { m.Write("sub/HEAD", "ref: refs/heads/main\n") },
		"link": func() { harness.Check(t, os.Symlink("mine", m.Path(".claude"))) },
		"path": func() { harness.Check(t, os.Symlink("mine", m.Path("tools"))) },
	}
	s := m.Start()
	for branch, plant := range plants {
		m.Git("switch", "-qc", branch)
		plant()
		s.OK("git_commit", args{"message": branch, "paths": list{"."}})
		m.Git("switch", "-q", "main")
		s.Fails("git_switch", args{"branch": branch}, "policy_denied/protected_path")
		s.Fails("git_switch", args{"branch": "new", "create": true, "revision": branch}, "policy_denied/protected_path")
	}
	if refusal := s.Fails("git_switch", args{"branch": "host"}, "policy_denied/protected_path"); !strings.Contains(refusal.Message, `switch would change ".mcp.json"`) {
		t.Error(refusal.Message)
	}
	m.Start("--profile", "full").OK("git_switch", args{"branch": "host"})
	m.Expect(".mcp.json", "{}")
}
