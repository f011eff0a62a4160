//go:build hosts

package telemetry_test

import (
	"bufio"
	"encoding/json"
	"errors"
	"fmt"
	"os"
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

type args = harness.Args

func events(m *harness.Machine, flags ...string) (found []store.Event) {
	m.T.Helper()
	out := m.Gangway(append([]string{"events", "--json"}, flags...)...)
	if out.Exit != 0 {
		m.T.Fatalf("%+v", out)
	}
	for line := range strings.Lines(out.Stdout) {
		var e store.Event
		harness.Check(m.T, json.Unmarshal([]byte(line), &e))
		found = append(found, e)
	}
	return found
}

// awaitEvent returns the first that the flags pick.
func awaitEvent(m *harness.Machine, flags ...string) store.Event {
	m.T.Helper()
	var found []store.Event
	harness.Eventually(m.T, fmt.Sprint("there is an event for ", flags), func() bool {
		found = events(m, flags...)
		return len(found) > 0
	})
	return found[0]
}

func seed(m *harness.Machine, count, daysAgo int) {
	ledger, old := store.New(m.State), store.Event{Type: "seed.made", Time: time.Now().AddDate(0, 0, -daysAgo)}
	harness.Check(m.T, errors.Join(ledger.AppendEvents(m.T.Context(), slices.Repeat([]store.Event{old}, count)...), ledger.Close()))
}

func TestLookingCreatesNothing(t *testing.T) {
	m := harness.NewMachine(t)
	listed, verified := m.Gangway("events"), m.Gangway("events", "verify")
	if _, err := os.Stat(filepath.Join(m.State, store.FileName)); err == nil || listed != (harness.Output{Stderr: "No events.\n"}) || verified.Exit != 0 {
		t.Fatalf("%v, %+v, %+v", err, listed, verified)
	}
	for _, mistake := range [][]string{{"events", "verfy"}, {"events", "--since=-1h"}, {"events", "verify", "--anchor", "7"}} {
		if out := m.Gangway(mistake...); out.Exit != 1 || !strings.Contains(out.Stderr, "usage") {
			t.Errorf("%q: %+v", mistake, out)
		}
	}
}

func TestEventsAreExportedWholeOrFromAPlace(t *testing.T) {
	m := harness.NewMachine(t)
	seed(m, 2100, 0)
	for flags, first := range map[string]int64{"": 1, "--limit=1500": 601, "--limit=1000": 1101, "--limit=9999": 1, "--after=2000": 2001, "--trace=uncorrelated": 1} {
		found := events(m, strings.Fields(flags)...)
		if len(found) != int(2101-first) || found[0].Sequence != first || found[len(found)-1].Sequence != 2100 {
			t.Errorf("%q gave %d events", flags, len(found))
		}
	}
	m.Gangway("call", "no\x1b[2Jtool", `{"a":"\u202e"}`)
	if out := m.Gangway("events").Stdout; strings.Count(out, "\n") != 100 || !strings.Contains(out, "unknown_tool") || strings.ContainsAny(out, "\x1b\u202e") {
		t.Errorf("%q", out)
	}
}

func TestAFollowerSeesEveryProcessInOneChain(t *testing.T) {
	m := harness.NewMachine(t)
	follower := m.Command(harness.Binary(t), "events", "--follow", "--json", "--limit=0")
	output, err := follower.StdoutPipe()
	harness.Check(t, errors.Join(err, follower.Start()))
	defer time.AfterFunc(time.Minute, func() { _ = follower.Process.Kill() }).Stop()
	t.Cleanup(func() { _, _ = follower.Process.Kill(), follower.Wait() })
	const servers, writes = 4, 10
	var all sync.WaitGroup
	for i := range servers {
		s := m.Start()
		all.Go(func() {
			for range writes {
				s.Call("write_file", args{"path": fmt.Sprint(i), "content": "x", "mode": "append"})
			}
		})
	}
	all.Wait()
	boots, lines := map[string]bool{}, bufio.NewScanner(output)
	for sequence, ends := int64(1), 0; ends < servers*writes; sequence++ {
		var e store.Event
		if !lines.Scan() || json.Unmarshal(lines.Bytes(), &e) != nil || e.Sequence != sequence {
			t.Fatalf("event %d is %q", sequence, lines.Text())
		}
		if boots[e.BootID] = true; e.Type == store.ToolCompleted {
			ends++
		}
	}
	verified := m.Gangway("events", "verify")
	_, head, _ := strings.Cut(strings.TrimSpace(verified.Stdout), "Head: ")
	if len(boots) != servers || verified.Exit != 0 || m.Gangway("events", "verify", "--anchor", head).Exit != 0 {
		t.Fatalf("%d processes, and %+v", len(boots), verified)
	}

	db, err := driver.Open("file:" + filepath.ToSlash(filepath.Join(m.State, store.FileName)) + "?_pragma=busy_timeout(15000)")
	harness.Check(t, err)
	_, err = db.Exec(`UPDATE events SET account = 'another' WHERE seq = 7`)
	harness.Check(t, errors.Join(err, db.Close()))
	if out := m.Gangway("events", "verify"); out.Exit != 1 || out.Stdout != "The chain is broken. Event 7 was changed.\n" {
		t.Fatalf("%+v", out)
	}
}

func TestRetentionIsConfigured(t *testing.T) {
	m := harness.NewMachine(t)
	for _, age := range []int{4000, 50, 5} {
		seed(m, 1, age)
	}
	for _, c := range []struct {
		setting string
		kept    int
	}{{"retention_days = 0", 3}, {"", 2}, {"retention_days = 7", 1}} {
		m.Configure("[telemetry]\n" + c.setting)
		m.Gangway("call", "list_files")
		if kept, verified := len(events(m, "--type=seed")), m.Gangway("events", "verify"); kept != c.kept || verified.Exit != 0 {
			t.Errorf("%q kept %d: %+v", c.setting, kept, verified)
		}
	}
	for _, setting := range []string{"retention_days = -1", `otlp_endpoint = "localhost:4318"`, `otlp_headers_resource = "key"`} {
		m.Configure("[telemetry]\n" + setting)
		if out := m.Gangway("events"); out.Exit != 1 || !strings.Contains(out.Stderr, ":2: telemetry.") {
			t.Errorf("%s: %+v", setting, out)
		}
	}
}

func TestABrokenConfigurationCostsNoHistory(t *testing.T) {
	m := harness.NewMachine(t)
	seed(m, 1, 4000)
	const forEver = "[telemetry]\nretention_days = 0\n"
	m.Configure(forEver + "misspelt = true")
	m.Gangway("doctor")
	m.Configure(forEver)
	// No call caused the doctor's trial job.
	if all := events(m, "--trace=uncorrelated"); len(all) < 2 || all[0].Type != "seed.made" || all[1].Type != "job.started" {
		t.Errorf("%+v", all)
	}
}

func TestAnAccountIsPickedByNameOrID(t *testing.T) {
	m := harness.NewMachine(t)
	m.Gangway("call", "server_info")
	m.Dial(m.Serve().URL, m.Token("owner")).OK("list_files", nil)
	byName := awaitEvent(m, "--account=owner")
	if byID, local := events(m, "--account", byName.Account), events(m, "--account=local"); byName.Tool != "list_files" || len(byID) != 1 || len(local) != 1 || local[0].Tool != "server_info" {
		t.Errorf("%+v, %+v and %+v", byName, byID, local)
	}
}

func TestOnlyADeadProcessHasItsCallsInterrupted(t *testing.T) {
	m := harness.NewMachine(t)
	m.CancelJobsAtEnd()
	doomed, living := m.Start(), m.Start()
	job := living.OK("run_command", args{"command": "sleep 600", "wait_ms": 0}).Field("job_id")
	for _, s := range []*harness.Server{doomed, living} {
		go func() { _, _ = send(s, nil, "read_job", args{"job_id": job, "wait_ms": 50_000}) }()
	}
	harness.Eventually(t, "both waits show as running", func() bool { return len(events(m, "--tool=read_job", "--status=running")) == 2 })
	harness.Check(t, doomed.Process.Process.Kill())
	lost := awaitEvent(m, "--type=tool.interrupted")
	if first := awaitEvent(m, "--tool=run_command"); lost.BootID == first.BootID || !strings.Contains(string(lost.Data), job) || len(events(m, "--type=tool.interrupted")) != 1 {
		t.Errorf("%+v", lost)
	}
	living.OK("cancel_job", args{"job_id": job})
	awaitEvent(m, "--tool=read_job", "--status=succeeded")
}
