//go:build hosts

package merge_test

import (
	"os"
	"strings"
	"testing"

	"gangway/e2e/harness"
)

func (p project) resume(id, feedback string) {
	p.T.Helper()
	p.OK("update_task", args{"task_id": id, "action": "resume", "start": true, "feedback": feedback})
}

func TestChecksSeeNoFolderThatTheMergeLacks(t *testing.T) {
	p := serve(newMachine(t, "[commands.folder]\nargv = ['sh', '-c', 'test -d made || test -d emptied']\n"))
	p.commit("emptied/file", "x\n")
	p.Ends(p.Begin("mkdir -p made/deep; rm emptied/file", args{"checks": []string{"folder"}}), "blocked/test_failure")
}

func TestWhatACheckDidToTheSetUpDoesNotHelpTheNextRun(t *testing.T) {
	for name, meddling := range map[string]string{"rewritten": "echo exit 0 >judge.log", "removed": "rm judge.log"} {
		t.Run(name, func(t *testing.T) {
			p := serve(newMachine(t, `
[agents]
setup = ["sh", "-c", "test -e judge.log || echo exit 1 >judge.log"]
[commands.judge]
argv = ["sh", "-c", "if test -e test.sh; then . ./test.sh; fi; ! test -e judge.log || sh judge.log"]
`))
			id := p.Begin(`case $request in *Again*) rm test.sh; echo task >b.txt ;; *) echo '`+meddling+`; exit 1' >test.sh ;; esac`, args{"checks": []string{"judge"}})
			p.Ends(id, "blocked/test_failure")
			p.resume(id, "Again")
			p.Ends(id, "blocked/test_failure")
		})
	}
}

func TestAResumeInPlaceDoesNotForgetARejectedIgnoredFile(t *testing.T) {
	p := newProject(t)
	id := p.Begin(`case $request in *Again*) ;; *) echo x >stray.log ;; esac`, args{"isolation": "in_place", "allowed_scope": []string{"b.txt"}})
	p.Ends(id, "blocked/scope_conflict/scope_violation")
	p.resume(id, "Again")
	p.Ends(id, "blocked/scope_conflict/scope_violation")
	harness.Check(t, os.Remove(p.Path("stray.log")))
	p.resume(id, "Again")
	p.Ends(id, "completed")

	p.Write("mine.log", "x\n")
	p.resume(id, "Again")
	p.Ends(id, "completed")
}

func TestASetAsideFileBlocksUntilItIsGone(t *testing.T) {
	p := newProject(t)
	id := p.Begin(`case $request in *Tidy*) rm -r docs ;; *Again*) ;; *) mkdir docs; echo {} >docs/.mcp.json ;; esac`, nil)
	p.Ends(id, "blocked/scope_conflict/protected_path")
	p.resume(id, "Again")
	p.Ends(id, "blocked/scope_conflict/protected_path")
	p.Fails("update_task", args{"task_id": id, "action": "checkpoint"}, "conflict/checkpoint_scope_conflict")
	p.resume(id, "Tidy")
	p.Ends(id, "completed")
}

func TestARenameTakesNoChangeIntoTheForbiddenScope(t *testing.T) {
	p := newProject(t)
	id := p.Ends(p.Begin("echo 10 >>a.txt", args{"forbidden_scope": []string{"frozen*"}}), "completed").Task.ID
	p.Git("mv", "a.txt", "frozen.txt")
	p.Git("commit", "-m", "Move")
	p.refuses(id, "conflict/scope_violation", "frozen.txt")
	p.OK("update_task", args{"task_id": id, "action": "resume", "start": true, "forbidden_scope": []string{}})
	p.Ends(id, "completed")
	p.merge(id)
	if !strings.HasSuffix(p.Read("frozen.txt"), "10\n") {
		t.Fatal("the change was lost")
	}
}

func TestAConflictWithoutMarkersIsPutToTheOwnerOnce(t *testing.T) {
	p := newProject(t)
	p.commit("image", "\x00base")
	id := p.completed(`case $request in *Again*) printf '\0both' >image ;; *) printf '\0task' >image; echo task >b.txt ;; esac`)
	p.Git("rm", "b.txt")
	p.Git("commit", "-m", "Remove")
	p.commit("image", "\x00mine")
	p.refuses(id, "conflict/merge_conflict", "b.txt", "image")
	p.resume(id, "Again")
	if summary := p.Ends(id, "blocked/repository_diverged/unresolved_conflicts").Task.Blocker.Summary; !strings.Contains(summary, "b.txt") || strings.Contains(summary, "image") {
		t.Fatal(summary)
	}
	p.resume(id, "Again")
	p.Ends(id, "completed")
}
