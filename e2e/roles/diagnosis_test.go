//go:build hosts && unix

package roles

import (
	"strings"
	"testing"

	"gangway/e2e/harness"
)

func TestAPrincipalDiagnosesACheckpoint(t *testing.T) {
	harness.InBothEras(t, func(t *testing.T, revision string) {
		m := harness.NewMachine(t).Delegating("")
		owner, junior, principal := m.Start(), m.Start("--task-role", "junior"), m.StartAs(revision, nil, "--task-role", "principal")
		producer := owner.Begin("echo suspect >bug.txt", nil)
		owner.Ends(producer, "completed")
		var saved struct {
			Task struct {
				Checkpoint struct {
					ID string `json:"checkpoint_id"`
				}
			}
		}
		owner.OK("update_task", args{"task_id": producer, "action": "checkpoint", "purpose": "review"}).Decode(&saved)
		id := create(owner, args{"goal": "Why?", "type": "diagnosis", "checkpoint_id": saved.Task.Checkpoint.ID})
		junior.Fails("claim_task", args{"task_id": id}, "conflict/wrong_task_type")
		junior.Fails("claim_next_task", nil, "not_found/no_pending_task")
		repair := create(owner, args{"depends_on": []string{id}})
		principal.Fails("claim_task", args{"task_id": repair}, "conflict/wrong_task_type")

		principal.OK("claim_next_task", nil)
		if text := principal.OK("read_file", args{"workspace": id, "path": "bug.txt"}).Text; text != "suspect\n" {
			t.Fatal(text)
		}
		report := func(result args) args {
			return args{"task_id": id, "revision": 2, "outcome": "completed", "result": result}
		}
		for _, result := range []args{
			{"verdict": "sure", "confidence": "high", "root_cause": "a", "minimal_repair": "b"},
			{"verdict": "confirmed", "confidence": "high", "root_cause": "a", "minimal_repair": " "},
			{"verdict": "most_likely", "confidence": "high", "minimal_repair": "b"},
			{"verdict": "confirmed", "confidence": "total", "root_cause": "a", "minimal_repair": "b"},
			{"verdict": "insufficient_evidence", "confidence": "low"},
		} {
			principal.Fails("report_result", report(result), "invalid_request/invalid_payload")
		}
		principal.OK("report_result", report(args{
			"verdict": "CONFIRMED", "confidence": "HIGH", "root_cause": "A typo", "minimal_repair": "Fix it", "implementation_recommendation": "DELEGATE_TO_LUNA",
		}))
		if reported := owner.Ends(id, "completed").Task.Evidence.WorkerReported; reported["verdict"] != "confirmed" || reported["minimal_repair"] != "Fix it" {
			t.Fatal(reported)
		}
		if shown := m.Gangway("task", "show", id).Stdout; !strings.Contains(shown, "Fix it") {
			t.Error(shown)
		}
		owner.Fails("merge_task", args{"task_id": id}, "conflict/nothing_to_merge")
		if claimed := junior.Task("claim_next_task", nil); claimed.Fields["workspace"] != repair {
			t.Fatal(claimed.JSON)
		}
	})
}

func TestAJuniorResolvesAConflict(t *testing.T) {
	t.Parallel()
	m := harness.NewMachine(t).Delegating("")
	owner, junior := m.Start(), m.Start("--task-role", "junior")
	id := create(owner, nil)
	junior.OK("claim_next_task", nil)
	write(junior, id, "README.md", "Theirs\n")
	junior.OK("report_result", done(id))
	m.Write("README.md", "Ours\n")
	m.Git("commit", "-am", "Ours")
	owner.Fails("merge_task", args{"task_id": id}, "conflict/merge_conflict")
	owner.OK("update_task", args{"task_id": id, "action": "resume"})
	if claimed := junior.OK("claim_next_task", nil); !strings.Contains(claimed.Field("feedback"), "remove the markers") {
		t.Fatal(claimed.JSON)
	}
	write(junior, id, "README.md", "Both\n")
	stands(t, junior.Task("report_result", done(id)), "completed/")
	owner.OK("merge_task", args{"task_id": id})
	m.Expect("README.md", "Both\n")
	if events := owner.OK("read_task_output", args{"task_id": id, "kind": "history"}).Text; strings.Contains(events, `"queued"`) {
		t.Error(events)
	}
}
