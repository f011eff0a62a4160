//go:build unix

package worktree_test

import (
	"fmt"
	"path/filepath"
	"strings"
	"testing"

	"golang.org/x/sync/errgroup"

	"gangway/internal/fault"
	"gangway/internal/workspace"
	"gangway/internal/worktree"
)

func (l *lab) refused(err error, reason string) {
	l.Helper()
	if err == nil || fault.From(err).Details.Reason != reason {
		l.Errorf("got %v, want %s", err, reason)
	}
}

func TestAWorktreeStartsFromHeadAndRunsNothing(t *testing.T) {
	l := newLab(t, "echo '*.txt filter=x' > .gitattributes")
	l.sh(l.top, `echo dirty > src/a.txt; echo staged > docs/b.txt; git add docs; echo S > .env; echo u > untracked
		cp .git/index ../index; mkdir -p .git/hooks; printf '#!/bin/sh\ntouch %s/ran\ncat\n' "$HOME" > ../run; chmod +x ../run
		for hook in post-checkout reference-transaction post-index-change; do cp ../run .git/hooks/$hook; done
		for key in core.fsmonitor filter.x.smudge filter.x.clean; do git config $key "$HOME/run"; done
		git config --file ../only-there filter.x.process "$HOME/run"; git config 'includeIf.gitdir:**/worktrees/*.path' "$HOME/only-there"`)
	site := l.worktree()
	l.equal("the worktree", l.sh(site.Dir, "cat src/a.txt docs/b.txt; LC_ALL=C ls -A"), "one\ntwo\n.git\n.gitattributes\n.gitignore\ndocs\nsrc")
	l.expect(l.work(site, "echo new > src/a.txt"), "", "src/a.txt")
	_, err := site.Remove(t.Context(), worktree.Disposal{Rescue: true})
	l.ok(err)
	l.equal("that a program ran", present(l.root, "ran"), false)
	l.equal("the user's file", l.sh(l.top, "cmp .git/index ../index; cat src/a.txt"), "dirty")
}

func TestARequiredFilterOfTheRepositoryBlocks(t *testing.T) {
	l := newLab(t, "echo 'docs/* filter=crypt' > .gitattributes")
	l.sh(l.top, "git config filter.crypt.clean cat; git config filter.crypt.required true")
	verdict := l.work(l.worktree(), "echo plain > docs/b.txt")
	l.expect(verdict, "cannot_inspect", "docs/b.txt")
	l.equal("the commit", verdict.Commit, "")
}

func TestCopyInAndSetUpAreNotTheWorkers(t *testing.T) {
	l := newLab(t, "")
	l.spec.Deny = []string{"build/denied"}
	l.sh(l.top, `echo S > .env; echo S > src/.env; echo dirty > src/a.txt; echo l > src/x.log; mkdir -p build/bin ../outside; echo d > build/denied
		echo t > build/bin/tool; chmod +x build/bin/tool; ln -s bin/tool build/link; echo o > ../outside/o.log; ln -s ../outside out`)
	site := l.plan("t1", false)
	site.CopyIn = []string{".env", "build/", "**/*.log", "src/a.txt", "out/o.log", "../outside"}
	created, err := site.Create(t.Context())
	l.ok(err)
	l.equal("the warnings", len(created.Warnings), 2)
	l.equal("the files", strings.Fields(l.sh(site.Dir, "test -x build/link; cat src/a.txt; git ls-files -o")),
		[]string{"one", ".env", "build/bin/tool", "build/link", "src/x.log"})
	l.sh(site.Dir, "echo made > generated; echo locked > docs/b.txt")
	l.ok(site.Baseline(t.Context()))
	verdict := l.work(site, "echo new > src/a.txt; touch .env generated docs/b.txt", "src")
	l.expect(verdict, "", "src/a.txt")
	l.equal("the snapshot", l.committed(site, verdict), []string{"src/a.txt"})

	// A second run keeps the work and the baseline.
	l.expect(l.work(l.start(site, ""), "echo T > .env"), "protected_path", ".env", "src/a.txt")
}

func TestAWorktreeLeftHalfMadeIsMadeAgain(t *testing.T) {
	l := newLab(t, "")
	site := l.plan("t1", false)
	_, err := site.Create(t.Context())
	l.ok(err)
	l.expect(l.work(site, "rm -r src .git"), "cannot_inspect")
	l.expect(l.work(l.start(site, "test -f src/a.txt"), ""), "")
	l.sh(site.Private, "rm baseline")
	_, err = site.Create(t.Context())
	l.refused(err, "worktree_exists")
}

func TestSeveralAtOnce(t *testing.T) {
	l := newLab(t, "")
	var group errgroup.Group
	for i := range 8 {
		site := l.plan(fmt.Sprint("t", i), false)
		group.Go(func() error {
			if _, err := site.Create(t.Context()); err != nil || i%2 == 0 {
				return err
			}
			_, err := site.Remove(t.Context(), worktree.Disposal{})
			return err
		})
	}
	l.ok(group.Wait())
	l.equal("the worktrees", l.sh(l.top, "git worktree list | wc -l"), "5")
}

func TestASubfolderWorkspace(t *testing.T) {
	for _, inPlace := range []bool{false, true} {
		l := newLab(t, "")
		l.spec.Dir = filepath.Join(l.top, "src")
		site := l.start(l.plan("t1", inPlace), "")
		l.expect(l.work(site, "echo x > a.txt; echo x > n.log", "a.txt", "n.log"), "", "a.txt", "n.log")
		l.equal("the rejected files", l.work(site, "echo x > ../docs/b.txt").Rejected, []string{"../docs/b.txt"})
	}
}

func TestSparseCheckout(t *testing.T) {
	l := newLab(t, "")
	l.sh(l.top, "git sparse-checkout set --cone --sparse-index src")
	site := l.worktree()
	verdict := l.work(site, "echo x > src/a.txt")
	l.expect(verdict, "", "src/a.txt")
	l.equal("the snapshot", l.committed(site, verdict), []string{"src/a.txt"})
	l.equal("the snapshot", l.committed(site, l.work(site, "mkdir -p docs; echo x > docs/c")), []string{"docs/c", "src/a.txt"})
	l.expect(l.work(site, "rm -r docs; echo x > docs"), "cannot_inspect", "docs", "src/a.txt")
}

func TestWorkspacesWhoseGitDataLiesElsewhere(t *testing.T) {
	for dir, script := range map[string]string{
		"linked":    "git -C repo worktree add -q ../linked",
		"of-bare":   "git clone -q --bare repo bare; git -C bare worktree add -q ../of-bare main",
		"outer/sub": "git init -q outer; cd outer; git submodule -q add ../repo sub",
	} {
		l := newLab(t, "")
		l.sh(l.root, script)
		l.spec.Dir = filepath.Join(l.root, dir)
		for _, inPlace := range []bool{false, true} {
			site := l.start(l.plan(fmt.Sprint(inPlace), inPlace), "")
			l.expect(l.work(site, `echo x > src/a.txt; test "$(git status -s)" = ' M src/a.txt'`), "", "src/a.txt")
		}
	}
}

func TestSHA256AndAccentsInThePath(t *testing.T) {
	l := newLab(t, "rm -rf .git; git init -q -b main --object-format=sha256")
	site := l.plan("t1", false)
	site.Dir += " é"
	l.expect(l.work(l.start(site, ""), "touch docs/b.txt; echo x > src/a.txt", "src"), "", "src/a.txt")
}

func TestSubmodules(t *testing.T) {
	const add = `git init -q ../lib; echo lib > ../lib/l.c; git -C ../lib add .; git -C ../lib commit -qm lib
		git submodule -q add ../lib src/lib; git update-index --add --cacheinfo 160000,$(git -C ../lib rev-parse HEAD),absent; mkdir absent`
	l := newLab(t, add)
	l.sh(l.top, `git -C src/lib config filter.x.smudge "touch $HOME/ran"; mkdir -p .git/modules/src/lib/info; echo '* filter=x' > .git/modules/src/lib/info/attributes`)
	site := l.plan("t1", false)
	created, err := site.Create(t.Context())
	l.ok(err)
	l.equal("the warnings", len(created.Warnings), 1)
	l.ok(site.Baseline(t.Context()))
	l.expect(l.work(site, "grep -q lib src/lib/l.c; touch src/lib/l.c"), "")
	l.equal("that its filter ran", present(l.root, "ran"), false)
	l.expect(l.work(site, "echo x > src/lib/l.c; rmdir absent"), "submodule_changed", "absent", "src/lib/l.c")

	site = l.start(l.plan("t2", true), "")
	l.expect(l.work(site, "git status"), "")
	l.expect(l.work(site, "git -C src/lib commit -q --allow-empty -m moved"), "submodule_changed", "src/lib")
}

func TestWhatATaskCannotStartFrom(t *testing.T) {
	l := newLab(t, "")
	site := l.plan("t1", true)
	l.sh(l.top, "echo x > k.pem; git config status.showUntrackedFiles no")
	l.ok(site.Repo.RequireClean(t.Context()))
	l.sh(l.top, "echo x > new")
	_, err := site.Create(t.Context())
	l.refused(err, "dirty_worktree")
	l.sh(l.top, "rm new; git switch -q --detach")
	l.refused(site.Repo.RequireClean(t.Context()), "detached_head")
	for _, c := range [][2]string{{"git switch -q --orphan empty", "no_commit"}, {"rm -rf .git", "not_a_repository"}} {
		l.sh(l.top, c[0])
		client, view, rules := l.view()
		_, _, err := worktree.Inspect(t.Context(), client, view, []workspace.Spec{l.spec}, rules)
		l.refused(err, c[1])
	}
}

func TestRememberedDigestsHideNoEdit(t *testing.T) {
	l := newLab(t, "")
	l.sh(l.top, "echo old > a.log")
	l.start(l.plan("t1", true), "")
	l.sh(l.top, sameSize("a.log"))
	site := l.start(l.plan("t2", true), "")
	l.expect(l.work(site, "touch a.log", "src"), "")
	l.expect(l.work(site, "echo old > a.log", "src"), "scope_violation", "a.log")
}
