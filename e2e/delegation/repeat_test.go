//go:build hosts

package delegation_test

import (
	"encoding/json"
	"sync"
	"testing"

	"gangway/e2e/harness"
)

func TestOneKeyMakesOneTaskAndOneRunAcrossProcesses(t *testing.T) {
	m, s := start(t, "")
	call := args{"goal": harness.Goal("echo ran >>a"), "start": true, "idempotency_key": "once"}
	servers := []*harness.Server{s, m.Start(), m.Start()}
	replies := make([]harness.Task, 9)
	var calls sync.WaitGroup
	for i := range replies {
		calls.Go(func() { replies[i] = servers[i%3].Task("create_task", call) })
	}
	calls.Wait()
	done := s.Ends(replies[0].Task.ID, "completed")
	for _, reply := range append(replies, m.Start().Task("create_task", call)) {
		if reply.Task.ID != done.Task.ID || reply.Run.ID != done.Run.ID {
			t.Errorf("%s beside %s", reply.JSON, done.JSON)
		}
	}
	// A late repeat must not start what the owner has since taken back.
	update(s, done.Task.ID, "resume", nil)
	if late := s.Task("create_task", call); late.Task.Status != "ready" || len(list(s, nil)) != 1 {
		t.Error(late.JSON)
	}
	s.Fails("create_task", args{"goal": "Another", "idempotency_key": "once"}, "conflict/idempotency_key_reused")
}

func TestDelegatingTwiceStartsOneRun(t *testing.T) {
	m, s := start(t, "")
	id := s.Task("create_task", args{"goal": harness.Goal("hold")}).Task.ID
	call := args{"task_id": id, "revision": 1, "idempotency_key": "k"}
	var calls sync.WaitGroup
	for _, server := range []*harness.Server{s, s, m.Start(), m.Start()} {
		calls.Go(func() { server.Task("delegate_task", call) })
	}
	calls.Wait()
	s.Task("delegate_task", args{"task_id": id})
	s.Fails("delegate_task", args{"task_id": id, "worker_profile": "reader"}, "conflict/illegal_transition")
	s.Release(id)
	s.Ends(id, "completed")
	if again := s.Task("delegate_task", call); again.Task.Status != "completed" || len(historyOf(s, id).Runs) != 1 {
		t.Error(again.JSON)
	}
}

func TestAnyServerTakesInAnOutcome(t *testing.T) {
	m, s := start(t, "")
	id := s.Begin(": >a; hold", nil)
	s.Held(id)
	harness.Check(t, s.Process.Process.Kill())
	other := m.Start()
	other.Release(id)
	harness.Eventually(t, "the list shows the outcome", func() bool { return len(list(other, args{"status": "completed"})) == 1 })
	var seen harness.Task
	harness.Check(t, json.Unmarshal([]byte(m.Gangway("call", "get_task", `{"task_id":"`+id+`"}`).Stdout), &seen))
	if seen.Task.Status != "completed" || seen.Task.Revision != 3 {
		t.Errorf("%+v", seen.Task)
	}
}
