//go:build hosts && unix

package runs

import (
	"encoding/json"
	"slices"
	"strings"
	"testing"

	"gangway/e2e/harness"
)

const checks = `
[commands.passes]
argv = ['test', '-e', 'work.txt']
[commands.fails]
argv = ['sh', '-c', 'seq 200000; printf "\033[31mFAIL\033[0m $PWD/a_test.go key=$ANTHROPIC_API_KEY.\n" >&2; exit 7']
[commands.hangs]
argv = ['sleep', '99']
timeout_seconds = 1
[commands.absent]
argv = ['no-such-program']
[commands.holds]
argv = ['sh', '-c', 'touch held; sleep 99']
`

type checkResult struct {
	Name, Status, Output, Problem string
	ExitCode                      *int `json:"exit_code"`
	TimedOut                      bool `json:"timed_out"`
}

func checksOf(t *testing.T, task harness.Task) []checkResult {
	var shown struct {
		Task struct {
			Evidence struct {
				Observed struct{ Checks []checkResult } `json:"runner_observed"`
			}
		}
	}
	harness.Check(t, json.Unmarshal([]byte(task.JSON), &shown))
	return shown.Task.Evidence.Observed.Checks
}

func TestFalseClaimMeetsTheChecks(t *testing.T) {
	s := newMachine(t, checks).Start()
	id := s.Begin(work+`report completed '"validation":[{"command":"fails","status":"passed"}]'`, args{"checks": []string{"fails", "passes", "hangs"}})
	task := s.Ends(id, "blocked/test_failure/check_failed")
	got := checksOf(t, task)
	if fails := got[0]; fails.Status != "failed" || *fails.ExitCode != 7 || len(fails.Output) > 4<<10 || !strings.HasSuffix(fails.Output, "200000\nFAIL a_test.go key=.\n") {
		t.Fatalf("%+v", fails)
	}
	if got[1].Status != "passed" || got[2].Status != "failed" || !got[2].TimedOut || task.Task.Evidence.WorkerReported["validation"] == nil {
		t.Fatal(task.JSON)
	}
}

func TestCheckThatCannotStartIsNoPass(t *testing.T) {
	s := newMachine(t, checks).Start()
	task := s.Ends(s.Begin(work, args{"checks": []string{"absent", "passes"}}), "blocked/validation_environment/check_not_run")
	if got := checksOf(t, task); got[0].Status != "not_run" || got[0].Problem == "" || got[1].Status != "passed" {
		t.Fatal(task.JSON)
	}
}

func TestNoCheckRunsOnRejectedWork(t *testing.T) {
	s := newMachine(t, checks).Start()
	task := s.Ends(s.Begin(work, args{"checks": []string{"passes"}, "forbidden_scope": []string{"work.txt"}}), "blocked/scope_conflict")
	if checksOf(t, task)[0].Status != "not_run" {
		t.Fatal(task.JSON)
	}
}

func TestCancellationDuringACheck(t *testing.T) {
	s := newMachine(t, checks).Start()
	id := s.Begin(work, args{"checks": []string{"holds", "passes"}})
	s.Held(id)
	s.OK("update_task", args{"task_id": id, "action": "cancel"})
	task := s.Ends(id, "cancelled")
	if got := checksOf(t, task); got[0].Status != "not_run" || got[1].Status != "not_run" {
		t.Fatal(task.JSON)
	}
}

func TestFailedSetUpStartsNoWorkerAndIsTriedAgain(t *testing.T) {
	m := newMachine(t, "[agents]\nsetup = ['sh', '-c', 'test -e .ready || { echo no registry; exit 4; }']\ncopy_in = ['.ready']")
	s := m.Start()
	id := s.Begin(work, nil)
	if task := s.Ends(id, "blocked/validation_environment/setup_failed"); !strings.Contains(task.Task.Blocker.Summary, "exited with 4.\nno registry") {
		t.Fatal(task.JSON)
	}
	m.Write(".ready", "")
	s.OK("update_task", args{"task_id": id, "action": "resume", "start": true})
	expectKept(t, s.Ends(id, "completed"))
}

func TestManyChangedFilesFitAReply(t *testing.T) {
	s := newMachine(t, "").Start()
	task := s.Ends(s.Begin(`seq -f 'a-file-with-a-long-name-%g' 3000 | xargs touch`, args{"allowed_scope": []string{"src"}}), "blocked/scope_conflict")
	if len(task.JSON) > 32<<10 || !strings.Contains(task.JSON, `"changed_count":3000`) || !strings.Contains(task.JSON, `"rejected_count":3000`) {
		t.Fatalf("%d bytes: %.500s", len(task.JSON), task.JSON)
	}
}

func TestPlantedHostConfigurationBlocks(t *testing.T) {
	s := newMachine(t, "").Start()
	task := s.Ends(s.Begin(`mkdir src; echo {} >src/.mcp.json`, nil), "blocked/scope_conflict")
	if seen := task.Task.Evidence.RunnerObserved; !slices.Contains(seen.RejectedFiles, "src/.mcp.json") || !slices.Contains(seen.ChangedFiles, "src/.mcp.json") {
		t.Fatal(task.JSON)
	}
}
