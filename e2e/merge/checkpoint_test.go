//go:build hosts

package merge_test

import (
	"encoding/json"
	"os"
	"testing"

	"gangway/e2e/harness"
)

type checkpoint struct {
	ID                          string `json:"checkpoint_id"`
	Purpose, State, Commit, Ref string
}

func (p project) checkpoint(call args) (harness.Task, checkpoint) {
	p.T.Helper()
	call["action"] = "checkpoint"
	task := p.Task("update_task", call)
	var shown struct {
		Task struct{ Checkpoint checkpoint }
	}
	harness.Check(p.T, json.Unmarshal([]byte(task.JSON), &shown))
	c := shown.Task.Checkpoint
	p.equal(c.State+" "+p.Git("rev-parse", c.Ref), "finalized "+c.Commit+"\n")
	return task, c
}

func (p project) noCheckpoint(id, purpose, want string) {
	p.T.Helper()
	p.Fails("update_task", args{"task_id": id, "action": "checkpoint", "purpose": purpose}, want)
}

// halfDone stops once, and finishes when it finds its first half.
const halfDone = `if test -e half; then echo 2 >>half; else echo 1 >half; report blocked '"validation":[],"blocked_reason":"Which way?"'; fi`

func TestAResumeCheckpointSavesUnfinishedWork(t *testing.T) {
	p := newProject(t)
	blocked := p.Ends(p.Begin(halfDone, nil), "blocked").Task
	before := p.state()
	p.noCheckpoint(blocked.ID, "review", "conflict/invalid_checkpoint_state")
	task, c := p.checkpoint(args{"task_id": blocked.ID, "purpose": "resume", "revision": blocked.Revision})
	if task.Task.Status != "blocked" || task.Task.Revision != blocked.Revision+1 {
		t.Fatal(task.JSON)
	}
	p.equal(p.state(), before)
	for _, repeat := range []args{{"task_id": blocked.ID, "revision": blocked.Revision}, {"task_id": blocked.ID}} {
		again, _ := p.checkpoint(repeat)
		p.equal(again.JSON, task.JSON)
	}
	// The checkpoint is enough to go on from.
	harness.Check(t, os.RemoveAll(blocked.Worktree))
	p.OK("update_task", args{"task_id": blocked.ID, "action": "resume", "start": true})
	p.Ends(blocked.ID, "completed")
	p.merge(blocked.ID)
	p.Expect("half", "1\n2\n")
	p.equal(p.Git("show", c.Ref+":half"), "1\n")
}

func TestWhatCannotBeCheckpointed(t *testing.T) {
	p := newProject(t)
	p.noCheckpoint(p.Ends(p.Begin("echo x >x", args{"allowed_scope": []string{"src"}}), "blocked").Task.ID, "resume", "conflict/checkpoint_scope_conflict")
	p.noCheckpoint(p.Ends(p.Begin("exit 1", nil), "blocked").Task.ID, "resume", "conflict/checkpoint_nothing_to_save")
	edited := p.Await(p.completed("echo x >x")).Task
	(&harness.Machine{T: t, Work: edited.Worktree}).Write("x", "later\n")
	p.noCheckpoint(edited.ID, "review", "conflict/checkpoint_worktree_changed")
	p.equal(p.Git("for-each-ref", "refs/gangway/checkpoints"), "")
}

func TestAKilledCheckpointIsFinishedByTheNextCall(t *testing.T) {
	for name, c := range map[string]struct{ pattern, text string }{
		"not at all":             {},
		"before it is prepared":  {"*'commit-tree -p'*", "die"},
		"prepared":               {"*update-ref*checkpoints*", "die"},
		"holding the index":      {filesWritten, "die"},
		"with the index written": {movingBranch, "die"},
		"with the branch moved":  {movingBranch, `"$git" "$@"; die`},
	} {
		t.Run(name, func(t *testing.T) {
			p := trapped(t)
			blocked, tip := p.Ends(p.Begin(halfDone, args{"isolation": "in_place"}), "blocked").Task, p.head()
			call := args{"task_id": blocked.ID, "action": "checkpoint", "purpose": "resume", "revision": blocked.Revision}
			if c.pattern != "" {
				p.trap(c.pattern, c.text)
				p.killedIn("update_task", call)
				p = serve(p.Machine)
			}
			task, made := p.checkpoint(call)
			p.expectNoLeftovers()
			p.equal(p.Git("log", "--format=%H %P %an", "-1")+p.Git("status", "--porcelain"), made.Commit+" "+tip+" Test\n")
			if task.Task.Revision != blocked.Revision+1 {
				t.Fatal(task.JSON)
			}
			p.OK("update_task", args{"task_id": blocked.ID, "action": "resume", "start": true})
			p.Ends(blocked.ID, "completed")
			p.Expect("half", "1\n2\n")
		})
	}
}

func TestADiagnosisIsPinnedToItsCheckpoint(t *testing.T) {
	p := newProject(t)
	id := p.completed("echo task >b.txt")
	_, c := p.checkpoint(args{"task_id": id, "purpose": "review"})
	p.Fails("create_task", args{"goal": "Why?", "type": "diagnosis", "checkpoint_id": id}, "not_found/checkpoint_not_found")
	p.Fails("create_task", args{"goal": "Why?", "checkpoint_id": c.ID}, "invalid_request/checkpoint_binding_mismatch")
	diagnosis := p.Task("create_task", args{"goal": "Why?", "type": "diagnosis", "checkpoint_id": c.ID})
	p.contains(diagnosis.JSON, `"source_checkpoint"`, c.Commit)
	p.Fails("delegate_task", args{"task_id": diagnosis.Task.ID}, "conflict/wrong_task_type")
	p.merge(id)
	p.commit("b.txt", "later\n")

	claimed := p.Start("--task-role", "principal").Task("claim_task", args{"task_id": diagnosis.Task.ID})
	(&harness.Machine{T: t, Work: claimed.Task.Worktree}).Expect("b.txt", "task\n")
}
