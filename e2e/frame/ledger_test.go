package frame_test

import (
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/ncruces/go-sqlite3/driver"

	"gangway/e2e/harness"
	"gangway/internal/store"
)

func recordedCalls(m *harness.Machine) []store.Call {
	ledger := store.New(m.State)
	defer ledger.Close()
	calls, err := ledger.RecentCalls(m.T.Context(), 1000)
	harness.Check(m.T, err)
	return calls
}

func TestEveryCallIsRecordedWithItsAuthority(t *testing.T) {
	m := harness.NewMachine(t)
	s := m.Start("--profile", "edit")
	s.OK("write_file", args{"path": "file", "content": "x"})
	s.OK("read_file", args{"path": "file"})
	s.Call("read_file", args{"path": ".env"})
	s.Call("run_command", args{"command": "true"})
	harness.Check(t, s.Close())
	var got []string
	for _, c := range slices.Backward(recordedCalls(m)) {
		got = append(got, fmt.Sprint(c.Tool, " ", c.Status, " ", c.Reason, " ", c.Account, " ", c.Profile, " ", c.Workspace == m.Work))
	}
	want := []string{
		"write_file succeeded  local edit true", "read_file succeeded  local edit true",
		"read_file failed denied_path local edit true", "run_command failed profile local edit false",
	}
	if !slices.Equal(got, want) {
		t.Fatalf("recorded %q", got)
	}
}

func TestCallsAreListedInTheOrderOfTheirStart(t *testing.T) {
	m := harness.NewMachine(t)
	s := m.Start()
	var want, got []string
	for range 10 {
		s.OK("list_files", nil)
		s.OK("write_file", args{"path": "file", "content": "x", "mode": "append"})
		want = append(want, "write_file", "list_files")
	}
	harness.Check(t, s.Close())
	for _, c := range recordedCalls(m) {
		got = append(got, c.Tool)
	}
	if !slices.Equal(got, want) {
		t.Fatalf("newest first: %q", got)
	}
}

func TestOldCallsAreForgotten(t *testing.T) {
	m := harness.NewMachine(t)
	ledger := store.New(m.State)
	daysAgo := func(days int) store.Event {
		e := store.Event{Type: store.ToolCompleted, Time: time.Now().AddDate(0, 0, -days)}
		e.RunID = fmt.Sprint(days)
		return e
	}
	harness.Check(t, errors.Join(ledger.AppendEvents(t.Context(), daysAgo(91), daysAgo(89)), ledger.Close()))
	m.Gangway("call", "list_files")
	if calls := recordedCalls(m); len(calls) != 2 || calls[1].ID != "89" {
		t.Fatalf("recorded %v", calls)
	}
}

func TestServersCanCreateTheLedgerAtOnce(t *testing.T) {
	m := harness.NewMachine(t)
	binary := harness.Binary(t)
	var all sync.WaitGroup
	for i := range 8 {
		all.Go(func() {
			if output, err := m.Command(binary, "call", "write_file", fmt.Sprintf(`{"path":"%d","content":""}`, i)).CombinedOutput(); err != nil {
				t.Errorf("%v: %s", err, output)
			}
		})
	}
	if all.Wait(); len(recordedCalls(m)) != 8 {
		t.Fatalf("recorded %v", recordedCalls(m))
	}
}

func TestANewerLedgerIsNeverWritten(t *testing.T) {
	m := harness.NewMachine(t)
	running := m.Start()
	running.OK("write_file", args{"path": "file", "content": "old"})
	db, err := driver.Open("file:" + filepath.ToSlash(filepath.Join(m.State, store.FileName)) + "?_pragma=busy_timeout(15000)")
	harness.Check(t, err)
	defer db.Close()
	_, err = db.Exec(fmt.Sprint("PRAGMA user_version=", store.Version()+1))
	harness.Check(t, err)

	for _, s := range []*harness.Server{running, m.Start()} {
		refusal := s.Fails("write_file", args{"path": "file", "content": "new", "mode": "overwrite"}, "unavailable/ledger_too_new")
		s.Fails("run_command", args{"command": "echo new > file"}, "unavailable/ledger_too_new")
		if text := s.OK("read_file", args{"path": "file"}).Text; text != "old" || !strings.Contains(refusal.Hint, "upgrade") {
			t.Errorf("read %q after: %+v", text, refusal)
		}
		harness.Check(t, s.Close())
	}
	if calls := recordedCalls(m); len(calls) != 1 {
		t.Fatalf("recorded %v", calls)
	}
}

func TestADamagedLedgerStopsWritesAndNotReads(t *testing.T) {
	m := harness.NewMachine(t)
	m.Write("../state/"+store.FileName, strings.Repeat("not a database ", 500))
	s := m.Start()
	s.Fails("write_file", args{"path": "file", "content": ""}, "integrity_error/ledger_damaged")
	if s.OK("list_files", nil); m.Exists("file") {
		t.Fatal("a change was made without a record")
	}
}
