//go:build hosts && unix

package roles

import (
	"fmt"
	"slices"
	"strings"
	"sync"
	"testing"

	"gangway/e2e/harness"
)

type args = harness.Args

const (
	nonEmpty = "[commands.test]\nargv = ['test', '-s', 'src/new.txt']\n"
)

func create(owner *harness.Server, more args) string {
	owner.Machine.T.Helper()
	all := args{"goal": "Fill src/new.txt"}
	for name, value := range more {
		all[name] = value
	}
	return owner.Task("create_task", all).Task.ID
}

func done(id string) args {
	return args{"task_id": id, "outcome": "completed", "result": args{
		"summary": "All good.", "changed_files": []string{"src/new.txt"}, "scope_changes": []string{"none"},
		"validation": []args{{"check": "test", "status": "PASSED"}},
	}}
}

func write(s *harness.Server, workspace, path, content string) {
	s.Machine.T.Helper()
	s.OK("write_file", args{"workspace": workspace, "path": path, "content": content, "mode": "overwrite"})
}

func stands(t *testing.T, task harness.Task, want string) {
	t.Helper()
	if got := task.Task.Status + "/" + task.Task.Blocker.Reason; got != want {
		t.Fatalf("want %s, got %s", want, task.JSON)
	}
}

func TestARoleGetsThePullSideAlone(t *testing.T) {
	harness.InBothEras(t, func(t *testing.T, revision string) {
		m := harness.NewMachine(t)
		for _, role := range []string{"junior", "principal"} {
			listed, err := m.StartAs(revision, nil, "--task-role", role, "--toolsets", "agents").ListTools(t.Context(), nil)
			harness.Check(t, err)
			var names []string
			for _, tool := range listed.Tools {
				names = append(names, tool.Name)
			}
			if slices.Sort(names); strings.Join(names, " ") != "claim_next_task claim_task diagnose_runtime get_task inspect_claimable_task report_blocked report_result server_info" {
				t.Errorf("%s: %v", role, names)
			}
		}
		m.StartAs(revision, nil, "--task-role", "owner").Fails("claim_next_task", nil, "not_found/unknown_tool")
		if output := m.Gangway("stdio", "--task-role", "intern"); output.Exit != 1 || !strings.Contains(output.Stderr, "junior") {
			t.Error(output)
		}
	})
}

func TestAJuniorsReportIsOnlyAClaim(t *testing.T) {
	harness.InBothEras(t, func(t *testing.T, revision string) {
		m := harness.NewMachine(t).Delegating(nonEmpty)
		owner, junior := m.Start(), m.StartAs(revision, nil, "--task-role", "junior")
		id := create(owner, args{"allowed_scope": []string{"src"}, "checks": []string{"test"}})
		seen := junior.Task("inspect_claimable_task", args{"task_id": id})
		if !strings.Contains(seen.JSON, strings.TrimSpace(m.Git("rev-parse", "HEAD"))) || strings.Contains(seen.JSON, "Fill") {
			t.Fatal(seen.JSON)
		}
		junior.Fails("get_task", args{"task_id": id}, "authorization_denied/not_assigned")
		junior.Fails("claim_task", args{"task_id": id, "revision": 7}, "conflict/revision_mismatch")
		for range 2 {
			claimed := junior.Task("claim_task", args{"task_id": id, "revision": seen.Task.Revision})
			if claimed.Task.Revision != 2 || claimed.Fields["workspace"] != id || !strings.Contains(claimed.JSON, "Fill src/new.txt") {
				t.Fatal(claimed.JSON)
			}
		}
		stands(t, owner.Task("get_task", args{"task_id": id, "wait_ms": 50}), "running/")
		again := func(feedback string) {
			t.Helper()
			owner.OK("update_task", args{"task_id": id, "action": "resume"})
			if claimed := junior.Task("claim_next_task", nil); !strings.Contains(fmt.Sprint(claimed.Fields["feedback"]), feedback) {
				t.Fatal(claimed.JSON)
			}
		}

		write(junior, id, "README.md", "Out of scope\n")
		stands(t, junior.Task("report_result", done(id)), "blocked/scope_conflict")
		again("README.md")
		write(junior, id, "README.md", "Start\n")
		stands(t, junior.Task("report_result", done(id)), "blocked/test_failure")
		if evidence := owner.Await(id).Task.Evidence; !strings.Contains(fmt.Sprint(evidence.WorkerReported), "status:passed") ||
			evidence.WorkerReported["scope_changes"] == nil || evidence.RunnerObserved.Checks[0].Status != "failed" {
			t.Fatal(evidence)
		}
		again("test_failure")
		junior.OK("run_command", args{"workspace": id, "command": "mkdir src && echo filled >src/new.txt"})
		stands(t, junior.Task("report_result", done(id)), "completed/")
		junior.Fails("report_result", done(id), "conflict/illegal_transition")
		if m.Exists("src") {
			t.Fatal("it was merged unasked")
		}
		owner.OK("merge_task", args{"task_id": id})
		m.Expect("src/new.txt", "filled\n")
	})
}

func TestEachTaskIsClaimedOnce(t *testing.T) {
	t.Parallel()
	m := harness.NewMachine(t).Delegating("")
	owner := m.Start()
	ids := []string{create(owner, nil), create(owner, nil)}
	dependent := create(owner, args{"depends_on": ids[:1]})
	juniors := make([]*harness.Server, 5)
	for i := range juniors {
		juniors[i] = m.Start("--task-role", "junior")
	}
	got := make([]string, len(juniors))
	var racing sync.WaitGroup
	for i, junior := range juniors {
		racing.Go(func() { got[i] = junior.Call("claim_next_task", nil).Field("workspace") })
	}
	racing.Wait()
	if !slices.Equal(slices.Sorted(slices.Values(got)), slices.Sorted(slices.Values(append(ids, "", "", "")))) {
		t.Fatalf("%v were claimed as %q", ids, got)
	}
	winner, idle := juniors[slices.Index(got, ids[0])], juniors[slices.Index(got, "")]
	idle.Fails("claim_next_task", nil, "not_found/no_pending_task")
	idle.Fails("claim_task", args{"task_id": ids[0]}, "conflict/illegal_transition")
	idle.Fails("claim_task", args{"task_id": dependent}, "conflict/dependency_pending")
	idle.Fails("report_result", done(ids[0]), "authorization_denied/execution_owner_mismatch")
	owner.Fails("delegate_task", args{"task_id": ids[0]}, "conflict/illegal_transition")

	write(winner, ids[0], "first.txt", "first\n")
	stands(t, winner.Task("report_result", done(ids[0])), "completed/")
	create(owner, nil)
	if claimed := idle.Task("claim_next_task", nil); claimed.Task.ID != dependent || idle.OK("read_file", args{"workspace": dependent, "path": "first.txt"}).Text != "first\n" {
		t.Fatal(claimed.JSON)
	}
}

func TestBlockersFailuresAndBadReports(t *testing.T) {
	t.Parallel()
	m := harness.NewMachine(t).Delegating("")
	owner, junior := m.Start(), m.Start("--task-role", "junior")
	claimed := func() string {
		create(owner, nil)
		return junior.Task("claim_next_task", nil).Task.ID
	}
	id := claimed()
	write(junior, id, "half.txt", "half\n")
	junior.Fails("report_blocked", args{"task_id": id, "blocker": args{"reason": "bored", "summary": "x"}}, "invalid_request/invalid_payload")
	junior.Fails("report_result", args{"task_id": id, "outcome": "failed", "result": args{"summary": strings.Repeat("x", 30_000)}}, "limit_exceeded/result_too_large")
	junior.OK("report_blocked", args{"task_id": id, "blocker": args{"reason": "DECISION_REQUIRED", "summary": "Tabs?", "need_from_owner": "Choose."}})
	if task := owner.Ends(id, "blocked/decision_required"); !strings.Contains(task.JSON, `"need_from_owner":"Choose."`) || len(task.Task.Evidence.RunnerObserved.ChangedFiles) != 1 {
		t.Fatal(task.JSON)
	}
	stands(t, junior.Task("report_result", args{"task_id": claimed(), "outcome": "failed", "result": args{"summary": "No luck."}}), "failed/other")

	id = claimed()
	owner.OK("update_task", args{"task_id": id, "action": "cancel"})
	junior.Fails("report_result", done(id), "conflict/illegal_transition")
	stands(t, junior.Task("get_task", args{"task_id": id}), "cancelled/")

	stronger := create(m.Start("--profile", "full"), nil)
	junior.Fails("claim_task", args{"task_id": stronger}, "authorization_denied/task_authority")
	junior.Fails("claim_next_task", nil, "not_found/no_pending_task")
}

func TestADeadClaimersTaskIsRecovered(t *testing.T) {
	t.Parallel()
	m := harness.NewMachine(t).Delegating("")
	owner, first := m.Start(), m.Start("--task-role", "junior")
	id := create(owner, nil)
	first.OK("claim_next_task", nil)
	write(first, id, "half.txt", "half\n")
	abandoned := func() bool {
		return strings.Contains(owner.OK("get_task", args{"task_id": id}).JSON, `"abandoned":true`)
	}
	if abandoned() {
		t.Fatal("its claimer lives")
	}
	harness.Check(t, first.Process.Process.Kill())
	harness.Eventually(t, "the claim is seen to be abandoned", abandoned)

	second := m.Start("--task-role", "junior")
	second.Fails("report_result", done(id), "authorization_denied/execution_owner_mismatch")
	stands(t, owner.Task("update_task", args{"task_id": id, "action": "recover"}), "blocked/context_stale")
	owner.OK("update_task", args{"task_id": id, "action": "resume"})
	second.OK("claim_next_task", nil)
	if task := second.Task("report_result", done(id)); !slices.Equal(task.Task.Evidence.RunnerObserved.ChangedFiles, []string{"half.txt"}) {
		t.Fatal(task.JSON)
	}
}

func TestAnInPlaceClaimHoldsTheWorkspace(t *testing.T) {
	t.Parallel()
	m := harness.NewMachine(t).Delegating("")
	owner, junior := m.Start(), m.Start("--task-role", "junior")
	id := create(owner, args{"isolation": "in_place"})
	claim := func() {
		t.Helper()
		write(junior, junior.OK("claim_next_task", nil).Field("workspace"), "a.txt", "a\n")
		owner.Fails("write_file", args{"path": "b.txt", "content": "b"}, "conflict/workspace_busy")
	}
	claim()
	owner.OK("update_task", args{"task_id": id, "action": "recover"})
	write(owner, "", "a.txt", "the owner's\n")
	owner.OK("update_task", args{"task_id": id, "action": "resume"})
	claim()
	stands(t, junior.Task("report_result", done(id)), "completed/")

	owner.OK("git_commit", args{"message": "Add a", "paths": []string{"a.txt"}})
	id = create(owner, args{"isolation": "in_place"})
	claim()
	m.Git("commit", "--allow-empty", "-m", "Behind the owner's back")
	stands(t, junior.Task("report_result", done(id)), "blocked/repository_diverged")
}
