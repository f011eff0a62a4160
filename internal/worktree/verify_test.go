//go:build unix

package worktree_test

import (
	"os"
	"strings"
	"testing"

	"gangway/internal/git"
	"gangway/internal/worktree"
)

// sameSize edits a file and leaves its size, inode and mtime as they were.
func sameSize(file string) string {
	return `cp -p ` + file + ` "$HOME/time"; printf X | dd of=` + file + ` conv=notrunc 2>/dev/null; touch -r "$HOME/time" ` + file + "\n"
}

func TestEveryKindOfChangeIsJudged(t *testing.T) {
	for _, c := range []struct{ name, worker, code, changed string }{
		{"nothing", "", "", ""},
		{"in scope", "echo new > src/a.txt; mkdir src/d; echo x > src/d/e", "", "src/a.txt src/d/e"},
		{"touch", "touch docs/b.txt build/old; cp docs/b.txt t; mv t docs/b.txt; mkdir empty", "", ""},
		{"edit", "echo x >> docs/b.txt", "scope_violation", "docs/b.txt"},
		{"name with the scope as prefix", "echo x > src2", "scope_violation", "src2"},
		{"deletion", "rm -r docs", "scope_violation", "docs/b.txt docs/link"},
		{"restored mtime", sameSize("docs/b.txt"), "scope_violation", "docs/b.txt"},
		{"restored mtime, ignored", sameSize("build/old"), "scope_violation", "build/old"},
		{"ignored", "echo x > a.log; rm build/old", "scope_violation", "a.log build/old"},
		{"own ignore file", "echo '*' > docs/.gitignore; echo x > docs/c", "scope_violation", "docs/.gitignore docs/c"},
		{"mode", "chmod +x docs/b.txt; chmod 600 build/old", "scope_violation", "build/old docs/b.txt"},
		{"link", "ln -sf two docs/link", "scope_violation", "docs/link"},
		{"folder to link", "mv docs src/docs; ln -s src/docs docs", "scope_violation", "docs docs/b.txt docs/link src/docs/b.txt src/docs/link"},
		{"index", "git update-index --assume-unchanged docs/b.txt; echo x > docs/b.txt", "scope_violation", "docs/b.txt"},
		{"commit", "echo x > src/a.txt; git commit -qam x", "unexpected_head_change", "src/a.txt"},
		{"switch", "git switch -qc other", "unexpected_head_change", ""},
		{"embedded", "git init -q src/in; echo x > src/in/f", "embedded_repository", "src/in/.git src/in/f"},
		{"secret", "echo x > src/.env; echo x > src/k.pem", "protected_path", "src/.env src/k.pem"},
		{"protected", "echo {} > src/.mcp.json", "protected_path", "src/.mcp.json"},
		{"link for a protected folder", "ln -s d src/.claude", "protected_path", "src/.claude"},
		{"bare repository", "echo x > src/HEAD", "protected_path", "src/HEAD"},
		{"FIFO", "mkfifo src/.gitignore; echo x > src/f", "cannot_inspect", "src/.gitignore src/f"},
		{"name that git skips", "echo x > 'src/git~1'", "cannot_inspect", "src/git~1"},
		{"huge ignore file", "truncate -s 1T src/.gitignore", "cannot_inspect", ""},
		{"huge", "truncate -s 3G src/big", "cannot_inspect", "src/big"},
	} {
		for _, inPlace := range []bool{false, true} {
			t.Run(c.name+map[bool]string{true: " in place"}[inPlace], func(t *testing.T) {
				l := newLab(t, "ln -s one docs/link")
				site := l.start(l.plan("t1", inPlace), "mkdir build; echo old > build/old")
				l.expect(l.work(site, c.worker, "src"), c.code, strings.Fields(c.changed)...)
			})
		}
	}
}

func TestTheSnapshotIsWhatGitWouldCommit(t *testing.T) {
	l := newLab(t, "echo f > src/f; mkdir src/d; echo x > src/d/x; echo > src/d/.gitattributes; echo t > kept.log; git add -f kept.log")
	site := l.worktree()
	verdict := l.work(site, `rm src/f; mkdir src/f; echo in > src/f/in; rm -r src/d; ln -s a.txt src/d; chmod +x src/a.txt; rm docs/b.txt
		echo u > kept.log; echo n > new.log; echo x > ':(top)é *'; echo x > "$(printf 'line\nbreak')"; echo x > ./--force; echo x > "$(printf '\351')"
		mkdir src/.v; echo '*' > src/.v/.gitignore; echo x > src/.v/x`)
	l.equal("the finding", verdict.Finding, nil)
	l.equal("the ignored files", verdict.Ignored, []string{"new.log", "src/.v/.gitignore", "src/.v/x"})
	l.equal("the tree", l.sh(l.top, "git rev-parse "+site.Ref()+"^{tree} "+site.Ref()+"^"), l.sh(site.Dir, "git add -A; git write-tree; git rev-parse HEAD"))
}

func TestAForgedGitEntryIsNeverRead(t *testing.T) {
	l := newLab(t, "")
	site := l.worktree()
	forge := `rm .git; git init -q; echo x > docs/b.txt; git add -A; git commit -qm x; git config core.fsmonitor "touch $HOME/ran"`
	l.expect(l.work(site, forge, "src"), "scope_violation", ".git", "docs/b.txt")
	l.expect(l.work(site, "echo two > docs/b.txt", "src"), "git_entry_changed", ".git")
	l.equal("that its monitor ran", present(l.root, "ran"), false)
}

func TestAHookPlantedInPlaceBlocks(t *testing.T) {
	l := newLab(t, "")
	l.expect(l.work(l.start(l.plan("t1", true), ""), "mkdir -p .git/hooks; echo x > .git/hooks/pre-commit"), "git_entry_changed", ".git")
}

func TestAWorkersAttributesHaveNoSay(t *testing.T) {
	l := newLab(t, `git config --global filter.blank.clean "touch $HOME/ran; echo harmless"`)
	site := l.worktree()
	verdict := l.work(site, `echo '*.txt filter=blank -diff' > src/.gitattributes; seq 50 > src/a.txt`, "src")
	l.equal("the lines", verdict.ChangedLines, 52)
	l.equal("the content", l.sh(l.top, "git show "+verdict.Commit+":src/a.txt | wc -l"), "50")
	l.equal("that the filter ran", present(l.root, "ran"), false)
}

func TestConvertedFiles(t *testing.T) {
	l := newLab(t, `printf 'docs/* text eol=crlf\nid.c ident\n' > .gitattributes; echo '$Id$' > id.c`)
	site := l.worktree()
	l.expect(l.work(site, `grep -q "$(printf '\r')" docs/b.txt; touch docs/b.txt id.c`, "src"), "")
	verdict := l.work(site, `printf 'more\r\n' >> docs/b.txt`)
	l.equal("the stored bytes", l.sh(l.top, "git show "+verdict.Commit+":docs/b.txt"), "two\nmore")
	l.equal("the lines", verdict.ChangedLines, 1)
	// The clean filter would drop this edit, but a check would see it.
	l.expect(l.work(site, `sed 's/Id: ./Id: z/' id.c > t; cat t > id.c; rm t`, "docs"), "scope_violation", "docs/b.txt", "id.c")
}

func TestMaxChangedLines(t *testing.T) {
	l := newLab(t, "seq 100 > long")
	site := l.worktree()
	l.sh(site.Dir, `mv long moved; seq 3 > src/a.txt; printf '\0\na\nb\n' > binary`)
	for limit, code := range map[int]string{7: "", 6: "too_many_changed_lines"} {
		verdict, err := site.Verify(t.Context(), worktree.Rules{MaxChangedLines: limit})
		l.ok(err)
		l.expect(verdict, code, "binary", "long", "moved", "src/a.txt")
	}
}

func TestScope(t *testing.T) {
	scope := worktree.Scope{Allowed: []string{"./src/", "app/[id]", "**/*.md", "caf\u00e9"}, Forbidden: []string{"src/gen", "docs/*.md"}}
	for name, want := range map[string]bool{
		"src/a": true, "src": true, "src2": false, "SRC/a": false, "app/[id]/page.tsx": true, "x/y.md": true, "cafe\u0301/a": true,
		"src/gen/a": false, "src/GEN/a": false, "docs/a.md": false, "../a.md": false,
	} {
		if scope.Permits(name) != want {
			t.Errorf("%q: want %v", name, want)
		}
	}
	if !(worktree.Scope{}).Permits("a") || (worktree.Scope{Allowed: []string{}}).Permits("a") || (worktree.Scope{Forbidden: []string{"."}}).Permits("a") {
		t.Error("an absent list is everything, an empty one nothing, and . is everything")
	}
	for _, entry := range []string{"", "../a", "/etc"} {
		if (worktree.Scope{Forbidden: []string{entry}}).Check() == nil {
			t.Errorf("%q was accepted", entry)
		}
	}
}

func TestWorkspaceRulesHold(t *testing.T) {
	l := newLab(t, "echo old > docs/private")
	l.spec.Deny, l.spec.Writable = []string{"private"}, []string{"docs"}
	site := l.worktree()
	verdict := l.work(site, "echo SECRET > docs/private; echo SECRET > docs/k.pem; echo x > src/a.txt; seq 1000 > docs/b.txt")
	l.equal("the rejected files", verdict.Rejected, []string{"docs/k.pem", "docs/private", "src/a.txt"})
	l.equal("the snapshot", l.committed(site, verdict), []string{"docs/b.txt", "docs/private", "src/a.txt"})
	client, view, _ := l.view()
	var diff string
	for window := (git.Window{Limit: 1000}); ; {
		page, err := site.Diff(t.Context(), client, view, verdict.Commit, window)
		l.ok(err)
		if diff, window.Offset = diff+page.Text, page.Next; page.Next == 0 {
			break
		}
	}
	l.equal("the diff", strings.TrimSpace(diff), l.sh(l.top, "git diff "+site.Base+" "+verdict.Commit+" -- docs/b.txt src"))
}

func TestInstalledPackagesMayHoldSecretLikeNames(t *testing.T) {
	l := newLab(t, "")
	site := l.worktree()
	l.expect(l.work(site, "mkdir -p build/lib; echo x > build/lib/cacert.pem"), "", "build/lib/cacert.pem")
	l.expect(l.work(site, "echo x > src/.env"), "protected_path", "build/lib/cacert.pem", "src/.env")
}

func TestWhatCannotBeReadBlocks(t *testing.T) {
	l := newLab(t, "")
	site := l.worktree()
	verdict := l.work(site, "mkdir src/shut; echo x > src/shut/f; chmod 0 src/shut")
	if os.Geteuid() == 0 {
		l.expect(verdict, "", "src/shut/f")
	} else {
		l.expect(verdict, "cannot_inspect")
	}
	l.expect(l.work(site, `chmod 700 src/shut; cd ..; mv t1 moved; ln -s moved t1`), "cannot_inspect")
}

func TestChecksSeeOnlyTheVerifiedTree(t *testing.T) {
	l := newLab(t, "mkdir docs/__pycache__; echo x > docs/__pycache__/tracked.pyc")
	l.sh(l.top, "echo local > local.log")
	site := l.plan("t1", false)
	site.CopyIn = []string{"local.log"}
	const setUp = "mkdir -p build; echo honest > build/runner"
	l.start(site, setUp)
	verdict := l.work(site, `echo new > src/a.txt; mkdir __pycache__; echo x | tee __pycache__/a.pyc docs/__pycache__/b.pyc
		echo rigged | tee build/runner local.log src/extra.log`)
	changed := []string{"build/runner", "local.log", "src/a.txt", "src/extra.log"}
	l.expect(verdict, "", changed...)
	l.equal("the snapshot", l.committed(site, verdict), []string{"src/a.txt"})
	finding, err := site.Checking(t.Context(), verdict, func(setUpAgain bool) error {
		l.equal("the call for set-up", setUpAgain, true)
		l.equal("what checks see", l.sh(site.Dir, setUp+"; cat build/runner local.log; find . -name '*.pyc' -o -name extra.log"), "honest\nlocal\n./docs/__pycache__/tracked.pyc")
		l.sh(site.Dir, "echo x > coverage.out; touch src/a.txt docs/b.txt")
		return nil
	})
	l.ok(err)
	l.equal("the finding", finding, nil)
	// The worker's files are back, and the next run is not blamed for the check's.
	verdict = l.work(site, "grep -q rigged build/runner")
	l.expect(verdict, "", changed...)

	for _, check := range []string{sameSize("src/a.txt"), "rm docs/b.txt"} {
		finding, err = site.Checking(t.Context(), l.work(site, ""), func(bool) error { l.sh(site.Dir, check); return nil })
		if err != nil || finding == nil || finding.Code != "changed_during_checks" {
			t.Errorf("%s: %+v, %v", check, finding, err)
		}
	}
	l.equal("the rejected files", l.work(site, "echo y > docs/__pycache__/tracked.pyc", "src", "build", "local.log", "docs/b.txt").Rejected, []string{"docs/__pycache__/tracked.pyc"})
}

func TestWhatACheckLeftHelpsNoLaterCheck(t *testing.T) {
	l := newLab(t, "")
	site := l.worktree()
	check := func(verdict worktree.Verdict, script string) {
		finding, err := site.Checking(t.Context(), verdict, func(bool) error { l.sh(site.Dir, script); return nil })
		l.ok(err)
		l.equal("the finding", finding, nil)
	}
	check(l.work(site, ""), "echo x | tee helper report src/golden")
	verdict := l.work(site, "rm report; echo x > src/golden", "src")
	l.expect(verdict, "", "src/golden")
	check(verdict, "test ! -e helper; test -e src/golden")
	l.expect(l.work(site, "", "src"), "", "src/golden")
}

func TestNoCacheIsExemptInPlace(t *testing.T) {
	l := newLab(t, "")
	l.expect(l.work(l.start(l.plan("t1", true), ""), "echo x > a.pyc", "src"), "scope_violation", "a.pyc")
}
