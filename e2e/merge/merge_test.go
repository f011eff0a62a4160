//go:build hosts

package merge_test

import (
	"slices"
	"strings"
	"testing"

	"gangway/e2e/harness"
)

type args = harness.Args

// checks has "few", which allows three files called *.txt, and "gate", which
// waits while the commit has a file called shut and its worktree none called open.
const checks = `
[commands.few]
argv = ["sh", "-c", "ls *.txt; test $(ls *.txt | wc -l) -le 3"]
[commands.gate]
argv = ["sh", "-c", "test -e shut || exit 0; : >waiting; until test -e open; do sleep 0.02; done"]
`

const lines = "1\n2\n3\n4\n5\n6\n7\n8\n9\n"

// project is a served repository with two text files.
type project struct {
	*harness.Server
	*harness.Machine
}

func newMachine(t *testing.T, toml string) *harness.Machine {
	t.Parallel()
	m := harness.NewMachine(t).Delegating(toml + checks)
	m.Write("a.txt", lines)
	m.Write("b.txt", "b\n")
	m.Write(".gitignore", "*.log\n")
	m.Git("add", ".")
	m.Git("commit", "-m", "Files")
	return m
}

func serve(m *harness.Machine) project { return project{m.Start(), m} }

func newProject(t *testing.T) project { return serve(newMachine(t, "")) }

func (p project) completed(script string, checks ...string) string {
	p.T.Helper()
	return p.Ends(p.Begin(script, args{"checks": append([]string{}, checks...)}), "completed").Task.ID
}

func (p project) commit(name, content string) {
	p.Write(name, content)
	p.Git("add", name)
	p.Git("commit", "-m", "Mine", name)
}

func (p project) head() string { return strings.TrimSpace(p.Git("rev-parse", "HEAD")) }

func (p project) merge(id string) harness.Task {
	p.T.Helper()
	task := p.Task("merge_task", args{"task_id": id})
	if task.Task.Status != "completed" || task.Task.MergedCommit == "" {
		p.T.Fatalf("not merged: %s", task.JSON)
	}
	return task
}

// state is all that a user could notice of their repository.
func (p project) state() string {
	return p.Git("for-each-ref", "refs/heads", "refs/stash") + p.Git("status", "--porcelain=v2", "--branch", "--ignored", "-uall") +
		p.Git("diff") + p.Git("diff", "--cached") + p.Git("worktree", "list")
}

// refuses expects a merge to fail and to change nothing.
func (p project) refuses(id, want string, candidates ...string) {
	p.T.Helper()
	before := p.state()
	if got := p.Fails("merge_task", args{"task_id": id}, want).Details.Candidates; !slices.Equal(got, candidates) {
		p.T.Fatalf("candidates are %q", got)
	}
	p.equal(p.state(), before)
}

func (p project) equal(got, want string) {
	p.T.Helper()
	if got != want {
		p.T.Fatalf("got\n%s\nwant\n%s", got, want)
	}
}

func (p project) contains(got string, wanted ...string) {
	p.T.Helper()
	for _, want := range wanted {
		if !strings.Contains(got, want) {
			p.T.Fatalf("%q is not in %s", want, got)
		}
	}
}

func TestAMergeIsOneCommitAndKeepsTheUsersWork(t *testing.T) {
	p := newProject(t)
	p.Write("README.md", "staged\n")
	p.Git("add", "README.md")
	p.Write("README.md", "and more\n")
	p.Write("untracked", "u\n")
	p.Write("ignored.log", "i\n")
	for _, hook := range []string{"pre-commit", "post-commit", "post-merge", "reference-transaction", "post-index-change"} {
		p.script(".git/hooks/"+hook, `test -n "$THE_TEST" || : >`+p.Path("../hooked"))
	}
	p.Env = append(p.Env, "THE_TEST=1") // The server has started without it.
	id := p.completed("echo 10 >>a.txt; rm b.txt; mkdir new; echo x >new/x; chmod +x new/x; echo no >built.log", "few")
	before, base := p.Git("status", "--porcelain", "--ignored"), p.head()
	revision := p.Await(id).Task.Revision
	p.Fails("merge_task", args{"task_id": id, "revision": revision + 1}, "conflict/revision_mismatch")

	task := p.merge(id)
	p.equal(p.Git("log", "--format=%H %P %an %ce %(trailers:key=Gangway-Task,valueonly,separator=)", "--name-status", "-1"),
		task.Task.MergedCommit+" "+base+" Test test@example.com "+id+"\n\nM\ta.txt\nD\tb.txt\nA\tnew/x\n")
	p.equal(p.Git("status", "--porcelain", "--ignored"), before)
	p.equal(p.Git("show", ":README.md"), "staged\n")
	p.Expect("README.md", "and more\n")
	p.Expect("a.txt", lines+"10\n")
	if task.Task.Worktree != "" || task.Task.Revision != revision+1 || strings.Count(p.Git("worktree", "list"), "\n") != 1 || p.Exists("../hooked") {
		t.Fatalf("a worktree is left, or a hook ran: %s", task.JSON)
	}
	p.equal(p.Task("merge_task", args{"task_id": id, "revision": revision}).JSON, task.JSON)
	p.equal(p.head(), task.Task.MergedCommit)
	p.Fails("update_task", args{"task_id": id, "action": "resume"}, "conflict/illegal_transition")
}

func TestTasksSideBySideMergeInTurn(t *testing.T) {
	p := newProject(t)
	var ids []string
	for _, line := range []string{"1", "5", "9"} {
		ids = append(ids, p.Begin("sed s/"+line+"/x/ a.txt >a; mv a a.txt", args{"checks": []string{"few"}}))
	}
	for _, id := range ids {
		p.Ends(id, "completed")
	}
	base, outputs := p.head(), make(chan harness.Output)
	// Each twice, from processes of their own.
	for _, id := range slices.Concat(ids, ids) {
		go func() { outputs <- p.callMerge(id) }()
	}
	for range 2 * len(ids) {
		p.contains((<-outputs).Stdout, "merged_commit")
	}
	p.Expect("a.txt", "x\n2\n3\n4\nx\n6\n7\n8\nx\n")
	p.equal(p.Git("rev-list", "--count", base+"..")+p.Git("status", "--porcelain"), "3\n")
}

func TestTwoThatPassAloneFailTogether(t *testing.T) {
	p := newProject(t)
	first := p.completed("echo c >c.txt", "few")
	second := p.completed(`case $request in *"exited with 1"*c.txt*d.txt*) cat d.txt >>c.txt; rm d.txt ;; *) echo d >d.txt ;; esac`, "few")
	p.merge(first)
	p.refuses(second, "conflict/merge_check_failed")
	p.contains(p.Ends(second, "completed").JSON, `"name":"few","status":"failed"`, `d.txt\n"`)

	p.OK("update_task", args{"task_id": second, "action": "resume", "start": true})
	p.Ends(second, "completed")
	p.merge(second)
	p.Expect("c.txt", "c\nd\n")
}

func TestAConflictIsResumedWithItsMarkers(t *testing.T) {
	p := newProject(t)
	id := p.completed(`case $request in
		*Really*) grep -v '^[<=>]' b.txt >b; mv b b.txt ;;
		*'conflicted in'*b.txt*) ;;
		*) echo task >b.txt; echo n >new; rm README.md ;; esac`)
	p.commit("b.txt", "mine\n")
	p.refuses(id, "conflict/merge_conflict", "b.txt")

	p.OK("update_task", args{"task_id": id, "action": "resume", "start": true})
	tree := &harness.Machine{T: t, Work: p.Ends(id, "blocked/repository_diverged/unresolved_conflicts").Task.Worktree}
	tree.Expect("b.txt", "<<<<<<< branch\nmine\n=======\ntask\n>>>>>>> task\n")
	p.refuses(id, "conflict/illegal_transition")

	p.OK("update_task", args{"task_id": id, "action": "resume", "start": true, "feedback": "Really"})
	p.equal(strings.Join(p.Ends(id, "completed").Task.Evidence.RunnerObserved.ChangedFiles, " "), "README.md b.txt new")
	p.merge(id)
	p.Expect("b.txt", "mine\ntask\n")
	p.equal(p.Git("ls-files")+p.Git("status", "--porcelain")+p.Git("for-each-ref", "refs/gangway/carried"), ".gitignore\na.txt\nb.txt\nnew\n")
}

func TestUncommittedWorkIsNeverOverwritten(t *testing.T) {
	p := newProject(t)
	id := p.completed("echo 10 >>a.txt; echo task >new")
	p.Write("a.txt", "0\n"+lines)
	p.Write("new", "mine\n")
	p.refuses(id, "conflict/would_lose_work", "a.txt", "new")
	p.Git("mv", "a.txt", "moved.txt")
	p.Git("commit", "-am", "Move")
	p.Git("clean", "-f")
	p.merge(id)
	p.Expect("moved.txt", "0\n"+lines+"10\n")
}

func TestOnlyTheVerifiedTreeIsMerged(t *testing.T) {
	p := newProject(t)
	id := p.completed("echo task >b.txt")
	tree := &harness.Machine{T: t, Work: p.Await(id).Task.Worktree}
	tree.Write("b.txt", "later\n")
	p.contains(p.merge(id).JSON, `"kept"`, "after its verification")
	p.Expect("b.txt", "task\n")
	tree.Expect("b.txt", "later\n")
}

func TestADependencyIsMergedFirst(t *testing.T) {
	p := newProject(t)
	first := p.completed("echo first >b.txt")
	second := p.Ends(p.Begin("echo second >>b.txt", args{"depends_on": []string{first}}), "completed").Task.ID
	p.refuses(second, "conflict/dependency_not_merged")
	p.merge(first)
	p.merge(second)
	p.Expect("b.txt", "first\nsecond\n")
}

func TestWhatCannotBeMerged(t *testing.T) {
	p := newProject(t)
	id, twin := p.completed("echo task >b.txt"), p.completed("echo task >b.txt")
	p.refuses(p.completed(":"), "conflict/nothing_to_merge")

	inPlace := p.Begin("hold; echo n >new", args{"isolation": "in_place"})
	p.Held(inPlace)
	p.refuses(id, "conflict/workspace_busy")
	p.Release(inPlace)
	p.Ends(inPlace, "completed")
	p.refuses(inPlace, "conflict/nothing_to_merge")

	p.Git("switch", "--detach")
	p.refuses(id, "conflict/detached_head")
	p.Git("switch", "-c", "other")
	p.Write(".git/index.lock", "")
	p.refuses(id, "conflict/index_locked")
	p.Expect(".git/index.lock", "")
	p.remove(".git/index.lock")
	p.Write(".git/refs/heads/other.lock", "somebody's")
	p.refuses(id, "conflict/ref_locked")
	p.remove(".git/refs/heads/other.lock")
	p.Git("config", "user.name", "")
	p.refuses(id, "unavailable/identity_missing")
	p.Git("config", "--unset", "user.name")

	// A change that the branch has already makes no second commit.
	p.equal(p.merge(id).Task.MergedCommit, p.merge(twin).Task.MergedCommit)
	p.equal(p.Git("log", "--format=%D", "-1"), "HEAD -> other\n")
}

func TestAMergeKeepsToTheWorkspacesRules(t *testing.T) {
	p := newProject(t)
	id := p.completed("echo 10 >>a.txt")
	p.Git("mv", "a.txt", ".mcp.json")
	p.Git("commit", "-m", "Move")
	p.refuses(id, "policy_denied/protected_path")
}

func TestAWorkspaceInsideItsRepository(t *testing.T) {
	m := newMachine(t, "")
	m.Write("sub/café.txt", "a\r\n")
	m.Write(".gitattributes", "* text eol=crlf\n")
	m.Git("add", ".")
	m.Git("commit", "-m", "Sub")
	m.Git("worktree", "add", "../linked")
	m.Work = m.Path("../linked/sub")
	p := project{m.Start("--workspace", m.Work), m}
	id := p.completed(`printf 'b\r\n' >>café.txt`, "few")
	p.commit("../outside", "o\r\n")
	p.merge(id)
	p.Expect("café.txt", "a\r\nb\r\n")
	p.equal(p.Git("show", "linked:sub/café.txt")+p.Git("status", "--porcelain"), "a\nb\n")
}

func TestTheCommitIsSignedIfTheUserSigns(t *testing.T) {
	p := newProject(t)
	id := p.completed("echo task >b.txt")
	p.Git("config", "--global", "commit.gpgsign", "true")
	p.Git("config", "--global", "gpg.program", p.Path("../sign"))
	p.refuses(id, "execution_failed/signing_failed")
	p.script("../sign", `cat >/dev/null; printf '\n[GNUPG:] SIG_CREATED ' >&2; echo Signature`)
	p.merge(id)
	p.contains(p.Git("cat-file", "commit", "HEAD"), "gpgsig Signature")
}

func TestAnOldGitMergesWholeFiles(t *testing.T) {
	p := trapped(t)
	apart, same := p.completed("echo task >b.txt"), p.completed("echo 10 >>a.txt")
	p.commit("a.txt", "0\n"+lines)
	const usage = "echo 'usage: git merge-tree <base-tree> <branch1> <branch2>' >&2; exit 129"
	p.trap("*merge-tree*", usage)
	p.refuses(same, "unavailable/git_too_old")
	p.trap("*merge-tree*", usage)
	p.merge(apart)
	p.expectNoLeftovers()
	p.equal(p.Read("a.txt")+p.Read("b.txt"), "0\n"+lines+"task\n")
}

func TestChecksRunAgainIfTheBranchMovesMeanwhile(t *testing.T) {
	p := newProject(t)
	id := p.completed("echo c >c.txt", "gate", "few")
	done := p.mergeUpToGate(id)
	p.Fails("update_task", args{"task_id": id, "action": "resume"}, "conflict/merge_in_progress")
	p.Fails("create_task", args{"goal": "Wait", "isolation": "in_place", "start": true}, "conflict/workspace_busy")
	p.Git("rm", "shut")
	p.Write("d.txt", "d\n")
	p.Git("add", "d.txt")
	p.OK("git_commit", args{"message": "Meanwhile"})
	p.trial(id).Write("open", "")
	p.contains((<-done).Stdout, "merge_check_failed")
	p.equal(p.Git("log", "--format=%s", "-1"), "Meanwhile\n")
}

func TestCancellingATaskStopsItsMerge(t *testing.T) {
	p := newProject(t)
	id := p.completed("echo c >c.txt", "gate")
	done := p.mergeUpToGate(id)
	p.equal(p.Task("update_task", args{"task_id": id, "action": "cancel"}).Task.Status, "cancelled")
	p.contains((<-done).Stdout, "merge_interrupted")
	if p.Exists("c.txt") || p.trial(id).Exists(".") {
		t.Fatal("the merge left something")
	}
}
