//go:build hosts

package delegation_test

import (
	"os"
	"path/filepath"
	"testing"

	"gangway/e2e/harness"
	"gangway/internal/run"
)

func TestRecoveringNeverLooksLikeACancellationToADependent(t *testing.T) {
	m, s := start(t, "")
	first := s.Begin("[ -e held ] || hold; rm held", nil)
	s.Held(first)
	second := s.Begin(": >a", args{"depends_on": []string{first}})
	// A dependent looks only now and then, so the test looks all the time.
	heard, done := map[string]bool{}, make(chan struct{})
	go func() {
		defer close(done)
		for !heard["blocked"] && t.Context().Err() == nil {
			standing, _ := run.ReadStanding(m.State, first)
			heard[standing.Status] = true
		}
	}()
	update(s, first, "recover", nil)
	if <-done; heard["cancelled"] {
		t.Fatal("dependents were told of a cancellation")
	}
	update(s, first, "resume", args{"start": true})
	s.Ends(second, "completed")
}

func TestTasksExpireThoughNoneIsCreatedOrListed(t *testing.T) {
	m, s := start(t, "")
	open := s.Task("create_task", args{"goal": "Later"}).Task.ID
	for name, look := range map[string]func(){
		"get_task": func() { s.Ends(open, "ready") },
		"status":   func() { m.Gangway("status") },
	} {
		idle := s.Ends(s.Begin("", nil), "completed").Task
		execute(m, `UPDATE tasks SET record = json_set(record, '$.updated_at', strftime('%Y-%m-%dT%H:%M:%SZ', 'now', '-8 days'))`)
		harness.Check(t, os.RemoveAll(filepath.Join(m.State, "tasks", "pruned")))
		if look(); exists(idle.Worktree) {
			t.Errorf("%s left an expired task", name)
		}
	}
}
