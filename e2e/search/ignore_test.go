package search_test

import (
	"strings"
	"testing"

	"golang.org/x/text/encoding/unicode"

	"gangway/e2e/harness"
)

// expectSeen checks which of the files made by touch a search reaches.
func expectSeen(s *harness.Server, arguments args, want ...string) {
	s.Machine.T.Helper()
	arguments["query"], arguments["regex"] = "^x$", true
	hits := make([]string, len(want))
	for i, name := range want {
		hits[i] = name + ":1:x"
	}
	expect(s, "search_text", arguments, hits...)
}

func TestIgnoreFilesAndTheirOrder(t *testing.T) {
	m := harness.NewMachine(t)
	m.Git("init")
	m.Write("../home/.config/git/ignore", "*.global\n")
	m.Write(".git/info/exclude", "*.local\n!kept.global\n")
	m.Write(".gitignore", "*.log\n!kept.local\n/out/\n")
	m.Write("sub/.gitignore", "!kept.log\n!*.tmp\n")
	m.Write(".ignore", "*.tmp\n!by-ignore.log\n")
	m.Write(".rgignore", "!by-rg.tmp\n")
	touch(m, "a.global", "a.local", "a.log", "by-ignore.log", "by-rg.tmp", "kept.global", "kept.local",
		"node_modules/a", "out/a", "out/a.log", "sub/a.log", "sub/a.tmp", "sub/kept.log", "sub/out/a")
	s := m.Start()

	expectSeen(s, args{}, "by-ignore.log", "by-rg.tmp", "kept.global", "kept.local", "node_modules/a", "sub/kept.log", "sub/out/a")
	expect(s, "list_files", args{"glob": "*.log"}, "by-ignore.log", "sub/kept.log")
	expect(s, "list_files", args{"glob": "*.tmp"}, "by-rg.tmp")
	expectSeen(s, args{"glob": "a.*", "include_ignored": true}, "a.global", "a.local", "a.log", "out/a.log", "sub/a.log", "sub/a.tmp")
	expectSeen(s, args{"path": "out"}, "out/a")
	expectSeen(s, args{"path": "a.log"}, "a.log")
	expectFacts(t, expect(s, "list_files", args{"path": "out"}, "out/a"), `{"entries":1,"truncated":false,"ignored":1}`)
	expectFacts(t, expect(s, "search_text", args{"query": "x", "glob": "out/*"}), `{"hits":0,"truncated":false,"ignored":1}`)

	expectSeen(m.Start("--workspace", m.Path("sub")), args{}, "kept.log", "out/a")

	m.Write(".gitignore", "*\n")
	expectSeen(s, args{}, "by-ignore.log", "by-rg.tmp")
}

func TestGlobalExcludesFromGitConfiguration(t *testing.T) {
	m := machineWith(t, map[string]string{"../home/my #1 rules": "a\n", "../home/included": "b\n", "../home/.config/git/ignore": "c\n"})
	m.Git("init")
	touch(m, "a", "b", "c")
	s := m.Start()
	m.Git("config", "--global", "core.excludesFile", "~/my #1 rules")
	expectSeen(s, args{}, "b", "c")
	m.Write("../home/more", "[Core]\r\n\texcludesfile = ~/included ; why\r\n")
	m.Git("config", "--global", "include.path", "more")
	expectSeen(s, args{}, "a", "c")
}

func TestNestedRepositoriesAndWorktrees(t *testing.T) {
	m := harness.NewMachine(t)
	m.Git("init")
	m.Write(".gitignore", "*.outer\n")
	m.Git("add", ".")
	m.Git("commit", "-m", "start")
	m.Git("worktree", "add", "../linked")
	m.Git("init", "nested")
	m.Write(".git/info/exclude", "*.shared\n")
	m.Write("nested/.git/info/exclude", "*.inner\n")
	for _, dir := range []string{"", "nested/", "../linked/"} {
		touch(m, dir+"a.inner", dir+"a.outer", dir+"a.shared")
	}
	s := m.Start("--workspace", m.Work, "--workspace", m.Path("../linked"))
	expectSeen(s, args{}, "a.inner", "nested/a.outer", "nested/a.shared")
	expect(s, "list_files", args{"workspace": "linked"}, ".gitignore", "a.inner")
	expect(s, "list_files", args{"workspace": "linked", "glob": "*.shared"})
}

func TestOutsideARepository(t *testing.T) {
	m := machineWith(t, map[string]string{".ignore": "!dist/\n"})
	m.Git("init", "project")
	touch(m, "app/node_modules/pkg/dist/a", "app/node_modules/pkg/b", "build", "dist/a", "project/vendor/a", "target/a")
	s := m.Start()
	expectSeen(s, args{}, "build", "dist/a", "project/vendor/a")
	expectSeen(s, args{"path": "app/node_modules"}, "app/node_modules/pkg/b", "app/node_modules/pkg/dist/a")
	expectSeen(s, args{"include_ignored": true, "exclude": []string{"app"}}, "build", "dist/a", "project/vendor/a", "target/a")
}

func TestIgnoreFilesAsPeopleSaveThem(t *testing.T) {
	m := harness.NewMachine(t)
	m.Git("init")
	touch(m, "a", "café/a", "kept", "z")
	s := m.Start()
	const clean = "a\n# note\n\ncafé/  \nz"
	crlf := strings.ReplaceAll(clean, "\n", "\r\n") + "\r\n"
	for _, saved := range []string{clean, crlf, "\ufeff" + crlf, utf16(t, unicode.LittleEndian, crlf)} {
		m.Write(".gitignore", saved)
		expect(s, "list_files", nil, ".gitignore", "kept")
	}
}
