package git_test

import (
	"fmt"
	"os"
	"strings"
	"testing"

	"gangway/e2e/harness"
)

func TestStatusDiffLogAndShow(t *testing.T) {
	m := repository(t, "a.txt", "one\n", "gone.txt", "x\n", "src/b.txt", "b\n")
	first := head(m)
	second := commit(m, "second\n\nWhy it was done.", "a.txt", "two\n")
	m.Git("branch", "other")
	m.Write("a.txt", "three\n")
	m.Write("src/b.txt", "staged\n")
	m.Git("add", "src")
	m.Write("new/c.txt", "c\n")
	remove(m, "gone.txt")
	index := m.Read(".git/index")
	s := m.Start("--profile", "review")

	harness.Contains(t, s.OK("git_status", nil).JSON, `"branch":"main","head":"`+second+`"`, `"root":"."`, `"branches":["main","other"]`)
	equal(t, changed(s, args{"path": "src"}), "a.txt /modified, gone.txt /deleted, new/c.txt /untracked, src/b.txt modified/")
	equal(t, s.OK("git_diff", nil).Text, m.Git("diff"))
	equal(t, s.OK("git_diff", args{"staged": true}).Text, m.Git("diff", "--staged"))
	equal(t, s.OK("git_diff", args{"revision": "HEAD~"}).Text, m.Git("diff", first))
	equal(t, s.OK("git_diff", args{"revision": "HEAD~...other"}).Text, m.Git("diff", first, second))
	equal(t, s.OK("git_diff", args{"path": "a.txt"}).Text, m.Git("diff", "a.txt"))
	equal(t, s.OK("git_diff", args{"paths": list{"gone.txt"}}).Text, m.Git("diff", "--", "gone.txt"))
	equal(t, s.OK("git_diff", args{"names_only": true}).Text, "M\ta.txt\nD\tgone.txt\n")
	equal(t, s.OK("git_log", nil).Text, m.Git("log", "--format=%h %as %an: %s"))
	harness.Lacks(t, s.OK("git_log", args{"paths": list{"src"}}).Text, "second")
	harness.Lacks(t, s.OK("git_log", args{"revision": first + ".."}).Text, "first")
	harness.Contains(t, s.OK("git_show", nil).Text, "commit "+second, "    Why it was done.", "-one\n+two\n")
	harness.Contains(t, s.OK("git_show", args{"revision": ":/first"}).Text, "+++ b/src/b.txt")
	equal(t, s.OK("git_show", args{"revision": "HEAD~:a.txt"}).Text, "one\n")
	equal(t, s.OK("git_show", args{"revision": ":src/b.txt"}).Text, "staged\n")
	equal(t, s.OK("git_show", args{"revision": "HEAD:"}).Text, "a.txt\ngone.txt\nsrc/\n")
	equal(t, s.OK("git_show", args{"revision": "HEAD:src"}).Text, "src/b.txt\n")
	s.Fails("git_show", args{"revision": "HEAD:absent"}, "not_found/path_not_found")
	s.Fails("git_log", args{"revision": "@{upstream}"}, "not_found/revision_not_found")
	s.Fails("git_diff", args{"paths": list{"../home"}}, "path_boundary/outside_workspace")
	s.Fails("git_commit", args{"message": "x"}, "policy_denied/profile")
	m.Expect(".git/index", index)
}

func TestShowReadsFilesAsPeopleSaveThem(t *testing.T) {
	m := repository(t, "bom", "\xEF\xBB\xBFé\r\n", "utf16", "\xFF\xFE\xE9\x00\r\x00\n\x00", "image", "\x89PNG\x00\x01", "empty", "")
	s := m.Start()
	equal(t, s.OK("git_show", args{"revision": "HEAD:bom"}).Text, "é\r\n")
	equal(t, s.OK("git_show", args{"revision": "HEAD:utf16"}).Text, "é\r\n")
	equal(t, s.OK("git_show", args{"revision": "HEAD:empty"}).Text, "")
	equal(t, s.OK("git_show", args{"revision": "HEAD:image"}).Fields["binary"], any(true))
	harness.Contains(t, s.OK("git_show", nil).Text, "Binary files", "b/image differ")
}

func TestGitNames(t *testing.T) {
	m := repository(t, "old name.txt", strings.Repeat("line\n", 20), "plain.txt", "p\n")
	m.Git("mv", "old name.txt", "new name.txt")
	odd := list{"café.txt", "two\nlines", `q"uo\te`, "*.txt", ":(top)x", "--force", "[a]", "tab\t\x01"}
	for _, name := range odd {
		m.Write(name, "diff --git a/x b/x\n")
	}
	m.Write("plain.txt", "changed\n")
	s := m.Start()
	harness.Contains(t, changed(s, nil), "new name.txt<old name.txt renamed/", "café.txt /untracked", "two\nlines /untracked")
	for _, name := range odd {
		equal(t, fmt.Sprint(s.OK("git_stage", args{"paths": list{name}}).Fields["files"]), "["+name+"]")
	}
	equal(t, s.OK("git_diff", args{"staged": true}).Text, m.Git("-c", "core.quotePath=false", "diff", "--staged"))
	equal(t, s.OK("git_diff", args{"paths": list{"*.txt"}}).Text, "")
	s.OK("git_commit", args{"message": "--amend\n\n# kept, as is \\n"})
	equal(t, m.Git("log", "-1", "--format=%B"), "--amend\n\n# kept, as is \\n\n\n")
	equal(t, changed(s, nil), "plain.txt /modified")
	equal(t, s.OK("git_show", args{"revision": "HEAD:two\nlines"}).Text, "diff --git a/x b/x\n")
	s.OK("git_stage", args{"paths": odd})

	for _, tool := range (list{"git_diff", "git_log", "git_show"}) {
		s.Fails(tool, args{"revision": "--output=made"}, "not_found/revision_not_found")
	}
	equal(t, m.Exists("made"), false)
	s.Fails("git_switch", args{"branch": "--force"}, "not_found/branch_not_found")
	s.Fails("git_switch", args{"branch": "--force", "create": true}, "invalid_request/invalid_branch_name")
	m.Git("update-ref", "refs/heads/--force", "HEAD")
	s.OK("git_switch", args{"branch": "--force"})
	equal(t, s.OK("git_status", nil).Field("branch"), "--force")
	m.Expect("plain.txt", "changed\n")
}

func TestLongOutputIsPagedExactly(t *testing.T) {
	harness.Slow(t)
	m := repository(t, "a", "a\n")
	for i := range 5 {
		commit(m, fmt.Sprint("commit ", i))
	}
	long := strings.Repeat("é", 100_000) + "\n" + strings.Repeat("short line\n", 9000)
	commit(m, "long", "long", long)
	for i := range 900 {
		m.Write(fmt.Sprint("many/", i), "")
	}
	s := m.Start()
	diff := pages(s, "git_diff", args{"revision": "HEAD~..HEAD"})
	equal(t, joined(diff), m.Git("diff", "HEAD~", "HEAD"))
	for _, page := range diff {
		equal(t, len(page.Text) <= 64<<10, true)
	}
	equal(t, joined(pages(s, "git_show", args{"revision": "HEAD:long", "max_bytes": 50_001})), long)
	equal(t, joined(pages(s, "git_show", args{})), s.OK("git_show", args{"max_bytes": 1 << 20}).Text)

	files := map[any]bool{}
	status := pages(s, "git_status", args{})
	for _, page := range status {
		for _, file := range page.Fields["files"].([]any) {
			files[file.(map[string]any)["path"]] = true
		}
	}
	equal(t, len(status) > 1 && len(files) == 900, true)

	whole, first := s.OK("git_log", nil).Text, s.OK("git_log", args{"max_count": 3})
	m.Git("commit", "-q", "--allow-empty", "-m", "between two pages")
	equal(t, first.Text+joined(pages(s, "git_log", first.Fields["next"].(map[string]any))), whole)
}

func TestUnbornAndDetachedHead(t *testing.T) {
	for _, format := range (list{"sha1", "sha256"}) {
		t.Run(format, func(t *testing.T) {
			m := harness.NewMachine(t)
			m.Git("init", "-q", "--object-format="+format)
			m.Write("a", "a\n")
			m.Write("b", "b\n")
			s := m.Start()
			harness.Contains(t, s.OK("git_status", nil).JSON, `"branch":"main","head":""`)
			equal(t, s.OK("git_log", nil).Text, "")
			s.Fails("git_show", nil, "not_found/revision_not_found")
			s.OK("git_switch", args{"branch": "trunk", "create": true})
			s.OK("git_stage", args{"paths": list{"."}})
			harness.Contains(t, s.OK("git_diff", args{"staged": true}).Text, "+a\n")
			s.OK("git_stage", args{"paths": list{"a"}, "unstage": true})
			equal(t, changed(s, nil), "a /untracked, b added/")
			equal(t, s.OK("git_commit", args{"message": "root", "paths": list{"a"}}).Field("commit"), head(m))
			equal(t, changed(s, nil), "b added/")

			m.Git("switch", "-q", "--detach")
			s.OK("git_commit", args{"message": "adrift"})
			harness.Contains(t, s.OK("git_status", nil).JSON, `"branch":""`, `"detached":true`)
			s.Fails("git_switch", args{"branch": "trunk"}, "conflict/detached_commits")
			s.OK("git_switch", args{"branch": "kept", "create": true})
			s.OK("git_switch", args{"branch": "trunk"})
		})
	}
}

func TestNestedRepositoryUsesWorkspacePaths(t *testing.T) {
	t.Parallel()
	m := harness.NewMachine(t)
	s := m.Start()
	s.Fails("git_status", nil, "not_found/not_a_repository")
	equal(t, s.OK("git_init", args{"path": "apps/one"}).JSON, `{"root":"apps/one","branch":"main","created":true}`)
	equal(t, s.OK("git_init", args{"path": "apps/one"}).Fields["created"], any(false))
	m.Write("apps/one/a.txt", "a\n")
	s.OK("git_commit", args{"message": "first", "paths": list{"apps/one"}})
	m.Git("-C", "apps/one", "mv", "a.txt", "b.txt")
	m.Write("apps/one/b.txt", "b\n")
	in := args{"path": "apps/one"}
	equal(t, s.OK("git_status", in).Field("root"), "apps/one")
	equal(t, changed(s, in), "apps/one/b.txt<apps/one/a.txt renamed/modified")
	harness.Contains(t, s.OK("git_diff", in).Text, "diff --git a/apps/one/b.txt b/apps/one/b.txt\n", "--- a/apps/one/b.txt\n+++ b/apps/one/b.txt\n")
	harness.Contains(t, s.OK("git_diff", args{"path": "apps/one", "staged": true}).Text, "rename from apps/one/a.txt\nrename to apps/one/b.txt\n")
	equal(t, s.OK("git_show", args{"revision": "HEAD:apps/one/a.txt"}).Text, "a\n")
	s.Fails("git_stage", args{"path": "apps/one", "paths": list{"b.txt"}}, "invalid_request/outside_repository")

	s.OK("git_init", nil)
	equal(t, changed(s, nil), "apps/one/ /untracked")
	equal(t, s.OK("git_stage", args{"paths": list{"apps"}}).Fields["count"], any(0.0))
	s.Fails("git_stage", args{"paths": list{"apps/one"}}, "invalid_request/nested_repository")
	s.Fails("git_stage", args{"path": ".", "paths": list{"apps/one/b.txt"}}, "invalid_request/nested_repository")
}

func TestSubmodule(t *testing.T) {
	m := repository(t, "a", "a\n")
	m.Git("clone", "-q", ".", "../library")
	m.Git("-c", "protocol.file.allow=always", "submodule", "-q", "add", m.Path("../library"), "lib")
	commit(m, "add the library")
	s := m.Start()
	equal(t, changed(s, nil), "")
	m.Write("lib/a", "changed\n")
	equal(t, changed(s, nil), "lib /modified")
	equal(t, changed(s, args{"path": "lib"}), "lib/a /modified")
	inner := s.OK("git_commit", args{"message": "inner", "paths": list{"lib/a"}}).Field("commit")
	harness.Contains(t, s.OK("git_diff", nil).Text, "+Subproject commit "+inner)
	s.OK("git_commit", args{"message": "outer", "paths": list{"lib"}})
	equal(t, m.Git("status", "--porcelain"), "")
	equal(t, changed(m.Start("--workspace", m.Path("lib")), nil), "")

	m.Git("switch", "-qc", "flat", "HEAD~2")
	harness.Check(t, os.Rename(m.Path("lib"), m.Path("../aside")))
	commit(m, "a file in its place", "lib", "file\n")
	m.Git("switch", "-q", "main")
	remove(m, "lib")
	harness.Check(t, os.Rename(m.Path("../aside"), m.Path("lib")))
	m.Write("lib/a", "uncommitted\n")
	s.Fails("git_switch", args{"branch": "flat"}, "conflict/would_lose_work")
	m.Expect("lib/a", "uncommitted\n")
}

func TestGitIsNeverTakenFromTheWorkspace(t *testing.T) {
	m := repository(t, "a", "a\n")
	m.Script("bin/git", "touch "+m.Path("ran"))
	m.Script("git", "touch "+m.Path("ran"))
	inside := m.Path("bin") + ":.:"
	m.Env = append(m.Env, "PATH="+inside+os.Getenv("PATH"), "GIT_DIR="+m.Home, "GIT_INDEX_FILE="+m.Path("elsewhere"))
	for _, profile := range (list{"agent", "full"}) {
		equal(t, changed(m.Start("--profile", profile), nil), "bin/git /untracked, git /untracked")
	}
	m.Env = append(m.Env, "PATH="+inside)
	m.Start().Fails("git_status", nil, "unavailable/git_missing")
	equal(t, m.Exists("ran"), false)
}
