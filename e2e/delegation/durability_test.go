//go:build hosts

package delegation_test

import (
	"encoding/json"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/ncruces/go-sqlite3/driver"

	"gangway/e2e/harness"
)

func execute(m *harness.Machine, statement string) {
	m.T.Helper()
	harness.Check(m.T, os.MkdirAll(m.State, 0o700))
	db, err := driver.Open("file:" + filepath.Join(m.State, "ledger.sqlite") + "?_pragma=busy_timeout(15000)")
	harness.Check(m.T, err)
	defer db.Close()
	_, err = db.Exec(statement)
	harness.Check(m.T, err)
}

func TestALedgerOfTheLastReleaseMigrates(t *testing.T) {
	m := harness.NewMachine(t).Delegating("")
	dump, err := os.ReadFile("testdata/ledger-version-2.sql")
	harness.Check(t, err)
	execute(m, strings.ReplaceAll(string(dump), "{workspace}", filepath.ToSlash(m.Work)))
	execute(m, "UPDATE jobs SET finished_at = unixepoch() * 1000; UPDATE changes SET created_at = unixepoch() * 1000")
	m.Write("file", "after\n")
	s := m.Start()
	s.Ends(s.Begin(": >a", nil), "completed")
	if old := s.OK("read_job", args{"job_id": "job_tlshozaoo3v7ar4u"}); old.Field("status") != "failed" || old.Fields["exit_code"] != 4.0 {
		t.Error(old.JSON)
	}
	s.Fails("run_command", args{"command": "exit 5", "idempotency_key": "released"}, "conflict/idempotency_key_reused")
	s.OK("undo_change", args{"change_id": "chg_vk57imjghhsywtqh"})
	m.Expect("file", "before\n")
}

func TestARunThatWasRecordedButNeverStartedLeavesItsTaskReady(t *testing.T) {
	m, s := start(t, "")
	call := args{"goal": harness.Goal(": >a"), "idempotency_key": "k"}
	id := s.Task("create_task", call).Task.ID
	// The ledger as a server leaves it that dies just before it starts the supervisor.
	execute(m, `UPDATE tasks SET status = 'running', revision = 2, record = json_set(record, '$.status', 'running', '$.revision', 2,
		'$.run', json('{"run_id":"run_aaaaaaaaaaaaaaaa","job_id":"job_aaaaaaaaaaaaaaaa","status":"queued"}'))`)
	if seen := s.Ends(id, "ready"); seen.Run.ID != "" {
		t.Error(seen.JSON)
	}
	s.Task("delegate_task", args{"task_id": id})
	s.Ends(id, "completed")
}

func TestACallKilledAtAnyMomentCanBeRepeated(t *testing.T) {
	m, s := start(t, "")
	began := time.Now()
	m.Gangway("call", "create_task", `{"goal":"`+harness.Goal("")+`","start":true}`)
	whole := time.Since(began)
	const kills = 12
	for i := range kills {
		call := args{"goal": harness.Goal(": >a"), "start": true, "idempotency_key": string(rune('a' + i))}
		encoded, err := json.Marshal(call)
		harness.Check(t, err)
		victim := m.Command(harness.Binary(t), "call", "create_task", string(encoded))
		harness.Check(t, victim.Start())
		time.Sleep(whole * time.Duration(i) / kills)
		_, _ = victim.Process.Kill(), victim.Wait() // It may have ended already.
		id := s.Task("create_task", call).Task.ID
		// A supervisor that got only part of its inputs runs nothing.
		if s.Await(id).Run.Status == "interrupted" {
			update(s, id, "resume", args{"start": true})
		}
		s.Ends(id, "completed")
	}
	if tasks := list(s, nil); len(tasks) != kills+1 {
		t.Errorf("%d tasks", len(tasks))
	}
}

func TestADeadSupervisorBlocksItsTaskAndKeepsTheWork(t *testing.T) {
	for _, isolation := range []string{"worktree", "in_place"} {
		t.Run(isolation, func(t *testing.T) {
			m, s := start(t, "")
			id := s.Begin("[ -e a ] || { : >a; hold; }; rm held", args{"isolation": isolation})
			dir := s.Held(id)
			supervisor, err := os.FindProcess(m.Supervisor(s.Task("get_task", args{"task_id": id}).Run.JobID))
			harness.Check(t, err)
			harness.Check(t, supervisor.Kill())
			if lost := s.Ends(id, "blocked/context_stale"); lost.Run.Status != "interrupted" || !exists(dir, "a") {
				t.Fatal(lost.JSON)
			}
			if recovered := update(s, id, "recover", nil); recovered.Task.Status != "blocked" {
				t.Fatal(recovered.JSON)
			}
			update(s, id, "resume", args{"start": true})
			if done := s.Ends(id, "completed"); strings.Join(done.Task.Evidence.RunnerObserved.ChangedFiles, " ") != "a" {
				t.Fatal(done.JSON)
			}
		})
	}
}

// expire makes every task 8 days old, and returns those that are then left.
func expire(m *harness.Machine, s *harness.Server) map[string]listed {
	execute(m, `UPDATE tasks SET record = json_set(record, '$.updated_at', strftime('%Y-%m-%dT%H:%M:%SZ', 'now', '-8 days'))`)
	harness.Check(m.T, os.RemoveAll(filepath.Join(m.State, "tasks", "pruned")))
	left := map[string]listed{}
	harness.Eventually(m.T, "the pruning is done", func() bool {
		clear(left)
		for _, entry := range list(s, nil) {
			left[entry.ID] = entry
		}
		return exists(m.State, "tasks", "pruned")
	})
	return left
}

func TestOnlyTasksWithoutUnmergedWorkExpire(t *testing.T) {
	m, s := start(t, "")
	idle, unmerged, edited := s.Ends(s.Begin("", nil), "completed"), s.Ends(s.Begin(": >a", nil), "completed"), s.Ends(s.Begin("", nil), "completed")
	harness.Check(t, os.WriteFile(filepath.Join(edited.Task.Worktree, "by-hand"), nil, 0o644))
	awaited := s.Ends(s.Begin("", nil), "completed").Task.ID
	ready := s.Task("create_task", args{"goal": "Later", "depends_on": []string{awaited}}).Task.ID
	if all := list(s, nil); len(all) != 5 {
		t.Fatalf("before their time: %v", all)
	}
	left := expire(m, s)
	s.Fails("get_task", args{"task_id": idle.Task.ID}, "not_found/task_not_found")
	if len(left) != 4 || left[ready].ID == "" || left[awaited].ID == "" || exists(idle.Task.Worktree) || exists(m.State, "tasks", idle.Task.ID) {
		t.Errorf("left: %v", left)
	}
	status := m.Gangway("status").Stdout
	for _, kept := range []harness.Task{unmerged, edited} {
		if entry := left[kept.Task.ID]; entry.Kept == "" || entry.Worktree != kept.Task.Worktree || !exists(entry.Worktree) || !strings.Contains(status, entry.Worktree) {
			t.Errorf("%+v, and status says: %s", entry, status)
		}
	}
	discarded := update(s, unmerged.Task.ID, "close", args{"discard": true})
	ref, _ := discarded.Fields["task"].(map[string]any)["rescued_to"].(string)
	if exists(unmerged.Task.Worktree) || discarded.Task.Worktree != "" || !strings.Contains(m.Git("ls-tree", "--name-only", ref), "a\n") {
		t.Error(discarded.JSON)
	}
}
