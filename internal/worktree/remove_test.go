//go:build unix

package worktree_test

import (
	"testing"

	"gangway/internal/worktree"
)

func TestRemovalLosesNoWork(t *testing.T) {
	const edit, commit = "echo work > src/a.txt", "echo work > src/a.txt; git commit -qam work"
	const noRefs = `; mkdir -p "$HOME/repo/.git/refs/gangway"; git update-ref refs/gangway/rescued HEAD`
	for _, c := range []struct {
		name, worker string
		rescue, kept bool
		// rescued is a file that the rescue commit must hold the work in.
		rescued string
	}{
		{name: "untouched", worker: "touch src/a.txt; echo x > a.pyc; mkdir -p build/ro; chmod 500 build/ro"},
		{name: "dirty", worker: edit, kept: true},
		{name: "dirty behind the index", worker: "git update-index --skip-worktree src/a.txt;" + edit, kept: true},
		{name: "only ignored work", worker: "echo work > report.log", kept: true},
		{name: "unmerged commit", worker: commit + "; git checkout -q HEAD^ -- .", kept: true},
		{name: "unmerged commit, folder gone", worker: commit + `; rm -rf "$PWD"`, kept: true},
		{name: "baseline lost", worker: edit + `; rm "$HOME/state/t1/baseline"`, rescue: true, kept: true},
		{name: "rescue fails", worker: edit + noRefs, rescue: true, kept: true},
		{name: "embedded repository", worker: "git init -q src/in", rescue: true, kept: true},
		{name: "secret", worker: "echo work > .env", rescue: true, kept: true},
		{name: "rescued", worker: edit, rescue: true, rescued: ":src/a.txt"},
		{name: "rescued ignored work", worker: "echo work > report.log", rescue: true, rescued: ":report.log"},
		{name: "rescued commit", worker: commit + "; git checkout -q HEAD^ -- .", rescue: true, rescued: "^:src/a.txt"},
	} {
		t.Run(c.name, func(t *testing.T) {
			l := newLab(t, "")
			site := l.worktree()
			l.sh(site.Dir, c.worker)
			const contents = `find trees -type f -exec cksum {} + | sort`
			before := l.sh(l.root, contents)
			removal, err := site.Remove(t.Context(), worktree.Disposal{Rescue: c.rescue})
			l.ok(err)
			if c.kept {
				l.equal("the report", []any{removal.Kept, removal.Why != ""}, []any{site.Dir, true})
				l.equal("the files", l.sh(l.root, contents), before)
				return
			}
			l.equal("what is left", []any{removal.Kept, present(site.Dir), l.sh(l.top, "git worktree list | wc -l")}, []any{"", false, "1"})
			if c.rescued != "" {
				l.equal("the rescued work", l.sh(l.top, "git gc -q --prune=now; git show "+removal.Rescued+c.rescued), "work")
			}
		})
	}
}

func TestAMergedWorktreeGoesUnlessItChangedSince(t *testing.T) {
	l := newLab(t, "")
	site := l.worktree()
	merged := worktree.Disposal{Merged: l.work(site, "echo work > src/a.txt; echo x > a.log").Commit}
	for _, step := range [][2]string{{"echo later > src/c", site.Dir}, {"rm src/c", ""}} {
		l.sh(site.Dir, step[0])
		removal, err := site.Remove(t.Context(), merged)
		l.ok(err)
		l.equal("what is kept", removal.Kept, step[1])
	}
	removal, err := site.Remove(t.Context(), merged)
	l.ok(err)
	l.equal("a second removal", removal, worktree.Removal{})
	l.ok(site.Forget(t.Context()))
	l.equal("the refs", l.sh(l.top, "git for-each-ref refs/gangway"), "")
}
