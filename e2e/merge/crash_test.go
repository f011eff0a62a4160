//go:build hosts

package merge_test

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"gangway/e2e/harness"
)

func (p project) script(name, text string) {
	p.Write(name, "#!/bin/sh\n"+text+"\n")
	harness.Check(p.T, os.Chmod(p.Path(name), 0o755))
}

func (p project) remove(name string) { harness.Check(p.T, os.Remove(p.Path(name))) }

func (p project) callMerge(id string) harness.Output {
	return p.Gangway("call", "merge_task", fmt.Sprintf(`{"task_id":%q}`, id))
}

// trial is the worktree in which a merge runs its checks.
func (p project) trial(id string) *harness.Machine {
	return &harness.Machine{T: p.T, Work: p.Task("get_task", args{"task_id": id}).Task.Worktree + "-merge"}
}

func (p project) awaitGate(id string) {
	trial := p.trial(id)
	harness.Eventually(p.T, "the check waits", func() bool { return trial.Exists("waiting") })
}

func (p project) mergeUpToGate(id string) <-chan harness.Output {
	p.commit("shut", "")
	done := make(chan harness.Output, 1)
	go func() { done <- p.callMerge(id) }()
	p.awaitGate(id)
	return done
}

// trapped is a project whose git, once [project.trap] has been called, kills the Gangway process that starts it.
func trapped(t *testing.T) project {
	p := project{Machine: newMachine(t, "")}
	p.script("../bin/git", fmt.Sprintf("git=%q trap=%q\n"+`test -e "$trap" && . "$trap"; exec "$git" "$@"`, harness.Need(t, "git"), p.Path("../trap")))
	p.Env = append(p.Env, "PATH="+p.Path("../bin")+":"+os.Getenv("PATH"))
	return serve(p.Machine)
}

// trap runs shell text, once, in place of the first git whose arguments match a pattern. In it, die kills git's parent.
func (p project) trap(pattern, text string) {
	p.Write("../trap", `die() { kill -9 $PPID; }; case "$GIT_INDEX_FILE $*" in `+pattern+`) rm "$trap"; `+text+`; exit 1 ;; esac`)
}

func (p project) expectNoLeftovers() {
	p.T.Helper()
	for _, pattern := range []string{".git/*.lock", ".git/refs/heads/*.lock", ".git/gangway-index*", ".gangway-*", "../trap", "../state/landings/*/*"} {
		if left, _ := filepath.Glob(p.Path(pattern)); len(left) > 0 {
			p.T.Fatalf("left over: %q", left)
		}
	}
}

const (
	filesWritten = "*gangway-index*--refresh*"
	movingBranch = "*update-ref*refs/heads/*"
)

func TestAKilledMergeIsAllOrNothing(t *testing.T) {
	for name, c := range map[string]struct {
		pattern, text string
		merged        bool
	}{
		"combining":               {"*merge-tree*", "die", false},
		"making the trial":        {"*'worktree add'*", `"$git" "$@"; die`, false},
		"holding the index":       {"*gangway-index*--index-info*", "die", false},
		"with the files written":  {filesWritten, "die", false},
		"with the index written":  {movingBranch, "die", true},
		"with git still at work":  {movingBranch, `die; sleep 0.1; "$git" "$@"`, true},
		"with git killed as well": {movingBranch, `for word; do new=$old old=$word; done; echo $new >.git/refs/heads/main.lock; : >.git/HEAD.lock; die`, true},
		"with the branch moved":   {movingBranch, `"$git" "$@"; die`, true},
	} {
		t.Run(name, func(t *testing.T) {
			p := trapped(t)
			id := p.completed("echo 10 >>a.txt; rm b.txt; mkdir new; echo x >new/x", "few")
			p.commit("other", "o\n")
			p.Write("other", "staged\n")
			p.Git("add", "other")
			before, tip := p.state(), p.head()
			p.trap(c.pattern, c.text)
			if c.merged {
				p.merge(id)
			} else {
				p.Fails("merge_task", args{"task_id": id}, "unavailable/merge_interrupted")
				p.equal(p.state(), before)
			}
			p.expectNoLeftovers()
			p.equal(p.merge(id).Task.MergedCommit, p.head())
			p.equal(p.Git("rev-parse", "HEAD^")+p.Git("status", "--porcelain"), tip+"\nM  other\n")
			p.Expect("new/x", "x\n")
		})
	}
}

func TestAMergeKilledDuringItsChecks(t *testing.T) {
	p := newProject(t)
	id := p.completed("echo c >c.txt", "gate")
	done := p.mergeUpToGate(id)
	merge := p.Task("get_task", args{"task_id": id}).Fields["task"].(map[string]any)["merge"].(map[string]any)
	p.equal(merge["status"].(string), "checking")
	supervisor, err := os.FindProcess(p.Supervisor(merge["job_id"].(string)))
	harness.Check(t, err)
	harness.Check(t, supervisor.Kill())
	p.contains((<-done).Stdout, "merge_interrupted")
	if p.Exists("c.txt") || p.trial(id).Exists(".") {
		t.Fatal("the merge left something")
	}
	p.Git("rm", "shut")
	p.Git("commit", "-m", "Open")
	p.merge(id)
}

func TestAMergeOutlivesItsServer(t *testing.T) {
	p := newProject(t)
	id := p.completed("echo c >c.txt", "gate")
	p.commit("shut", "")
	asker := p.Command(harness.Binary(t), "call", "merge_task", fmt.Sprintf(`{"task_id":%q}`, id))
	harness.Check(t, asker.Start())
	p.awaitGate(id)
	harness.Check(t, asker.Process.Kill())
	_ = asker.Wait() // It reports the kill.
	p.trial(id).Write("open", "")
	harness.Eventually(t, "the branch has the task", func() bool { return strings.Contains(p.Git("log", "-1"), id) })
	p.equal(p.Await(id).Task.MergedCommit, p.head())
}

func TestWorkDoneAfterACrashIsKept(t *testing.T) {
	p := trapped(t)
	id := p.completed("echo 10 >>a.txt; echo task >b.txt")
	// The trap takes the server down first, so that nobody is left to notice.
	p.trap(filesWritten, fmt.Sprintf("kill -9 %d; die", p.Process.Process.Pid))
	p.killedIn("merge_task", args{"task_id": id})
	harness.Eventually(t, "the trap has sprung", func() bool { return !p.Exists("../trap") })
	p.Expect("b.txt", "task\n")
	p.Write("a.txt", "mine\n")

	p = serve(p.Machine)
	p.OK("git_commit", args{"message": "Mine", "paths": []string{"a.txt"}})
	p.expectNoLeftovers()
	p.Expect("a.txt", "mine\n")
	p.Expect("b.txt", "b\n")
	p.refuses(id, "conflict/merge_conflict", "a.txt")
}

// killedIn makes a call that the server does not survive.
func (p project) killedIn(name string, arguments args) {
	p.T.Helper()
	if _, err := p.CallTool(p.T.Context(), &mcp.CallToolParams{Name: name, Arguments: arguments}); err == nil {
		p.T.Fatalf("%s was answered", name)
	}
}
