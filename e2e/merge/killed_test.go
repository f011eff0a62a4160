//go:build hosts

package merge_test

import (
	"strings"
	"testing"
)

func (p project) restart(id string) {
	p.T.Helper()
	p.OK("update_task", args{"task_id": id, "action": "resume", "start": true})
}

// afterwards is shell text for a trap, which ends a git alone or with its supervisor.
var afterwards = map[string]string{"git": "kill -9 $$", "git and its supervisor": "die"}

func TestAKilledGitsRefLockStrandsNoTask(t *testing.T) {
	for name, end := range afterwards {
		t.Run(name, func(t *testing.T) {
			p := trapped(t)
			p.trap("*update-ref*refs/gangway/snapshots/*", `for word; do ref=$old old=$word; done; mkdir -p `+p.Path(".git/refs/gangway/snapshots")+`; : >`+p.Path(".git")+`/$ref.lock; `+end)
			id := p.Ends(p.Begin("echo c >c.txt", nil), "blocked").Task.ID
			p.restart(id)
			p.Ends(id, "completed")
			p.merge(id)
			p.Expect("c.txt", "c\n")
		})
	}
}

func TestAHalfMadeWorktreeDoesNotBreakTheUsersGit(t *testing.T) {
	for name, end := range afterwards {
		t.Run(name, func(t *testing.T) {
			p := trapped(t)
			// As git has it before it writes the commit into HEAD.
			p.trap("*'worktree add'*", `"$git" "$@"; for head in `+p.Path(".git")+`/worktrees/*/HEAD; do printf '%040d\n' 0 >$head; done; `+end)
			id := p.Ends(p.Begin("echo c >c.txt", nil), "blocked").Task.ID
			p.Git("fsck")
			p.Git("gc", "--quiet")
			p.restart(id)
			p.Ends(id, "completed")
		})
	}
}

func TestAKilledMoveToANewBaseCanBeResumed(t *testing.T) {
	p := trapped(t)
	id := p.completed("sed -i.log '/^[<=>]/d' b.txt; grep -q task b.txt || echo task >b.txt")
	p.commit("b.txt", "mine\n")
	p.refuses(id, "conflict/merge_conflict", "b.txt")
	p.trap("*checkout-index*", "die")
	p.restart(id)
	p.Ends(id, "blocked/context_stale")
	p.OK("update_task", args{"task_id": id, "action": "checkpoint"})
	p.contains(p.Git("show", strings.TrimSpace(p.Git("for-each-ref", "--format=%(refname)", "refs/gangway/checkpoints"))+":b.txt"), "task")
	p.restart(id)
	p.Ends(id, "completed")
	// Removing a ref through git would take a lock that the user's git needs.
	p.trap("*update-ref*' -d '*", ": >"+p.Path(".git/packed-refs.lock"))
	p.merge(id)
	p.Expect("b.txt", "mine\ntask\n")
	p.equal(p.Git("for-each-ref", "refs/gangway/carried"), "")
	p.remove("../trap")
	p.expectNoLeftovers()
}

func TestAMergeInDoubtSaysSo(t *testing.T) {
	p := trapped(t)
	id := p.completed("echo c >c.txt")
	// The second trap takes the git that is asked whether the branch has the commit.
	p.trap(movingBranch, `"$git" "$@"; rm -r `+p.Path("../state/landings")+`/*/ `+p.Path(".git/index.lock")+
		`; echo 'case "$*" in *is-ancestor*) rm "$trap"; kill -9 $$ ;; esac' >"$trap"; die`)
	p.Fails("merge_task", args{"task_id": id}, "conflict/merge_unsettled")
	p.equal(p.merge(id).Task.MergedCommit, p.head())
	if log := p.Git("log"); strings.Count(log, id) != 1 {
		t.Fatal(log)
	}
}

func TestAKilledGitIsNotTakenForTheUsersWork(t *testing.T) {
	p := trapped(t)
	id := p.completed("echo 10 >>a.txt")
	p.trap("*old.index*--refresh*", "kill -9 $$")
	p.refuses(id, "execution_failed/git_failed")
	p.merge(id)
}
