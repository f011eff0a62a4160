//go:build hosts && unix

package jobs

import (
	"database/sql"
	"errors"
	"io/fs"
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	"gangway/e2e/harness"
)

// repeatJob adds later, delivered copies of a finished job to the ledger.
func repeatJob(t *testing.T, db *sql.DB, id, profile string, copies int) {
	execute(t, db, `
		WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n WHERE i < ?)
		INSERT INTO jobs (id, call_id, account, profile, workspace, label, key_hash, request_hash, created_at, status, finished_at, outcome, delivered)
		SELECT ?2 || i, '', account, ?2, workspace, label, '', '', created_at, status, ?3, replace(outcome, id, ?2 || i), 1 FROM n, jobs WHERE id = ?4`,
		copies, profile, time.Now().UnixMilli()+1, id)
}

func TestListPages(t *testing.T) {
	m := newMachine(t)
	s := m.Start()
	active := start(s, "sleep 99")
	finished := run(s, "true #"+strings.Repeat("\x01", 1000)).JobID
	db := ledger(m)
	repeatJob(t, db, finished, "agent", 118)
	repeatJob(t, db, finished, "full", 300)

	var ids []string
	for page := (listing{NextCursor: -1}); page.NextCursor != 0; {
		reply := s.OK("list_jobs", args{"limit": 40, "cursor": max(0, page.NextCursor)})
		page = listing{}
		if reply.Decode(&page); len(page.Jobs) != 40 || len(reply.JSON) > 64<<10 {
			t.Fatalf("%d jobs in %d bytes", len(page.Jobs), len(reply.JSON))
		}
		for _, j := range page.Jobs {
			ids = append(ids, j.JobID)
		}
	}
	if ids[0] != "agent118" || ids[119] != active || len(slices.Compact(slices.Sorted(slices.Values(ids)))) != 120 {
		t.Fatal(ids)
	}
	if jobs := list(s, args{"active": true}).Jobs; len(jobs) != 1 || jobs[0].Command != "sleep 99" {
		t.Fatalf("%+v", jobs)
	}
}

func TestRetentionSparesWhatIsStillNeeded(t *testing.T) {
	m := newMachine(t)
	s := m.Start()
	delivered := run(s, "echo seen").JobID
	keyed := call(s, "run_command", args{"command": "echo keyed", "idempotency_key": "k"}).JobID
	running, undelivered := start(s, "sleep 99"), start(s, untilGo+"; echo unseen")
	m.Write("go", "")
	harness.Eventually(t, "one job is active", func() bool { return len(list(s, args{"active": true}).Jobs) == 1 })
	harness.Check(t, s.Close())

	repeatJob(t, ledger(m), delivered, "agent", 1000)
	stray, fresh, past := spoolFile(m, "job_aaaaaaaaaaaaaaaa", ""), spoolFile(m, "job_bbbbbbbbbbbbbbbb", ""), time.Now().Add(-2*time.Hour)
	harness.Check(t, errors.Join(os.Mkdir(stray, 0o700), os.Mkdir(fresh, 0o700), os.Chtimes(stray, past, past), os.Remove(spoolFile(m, "pruned", ""))))
	m.Gangway("call", "run_command", `{"command":"true"}`)

	s = m.Start()
	s.Fails("read_job", args{"job_id": delivered}, "not_found/job_not_found")
	expect(t, read(s, keyed), "succeeded", "keyed\n")
	expect(t, read(s, undelivered), "succeeded", "unseen\n")
	expect(t, peek(s, running), "running", "")
	for path, wantGone := range map[string]bool{spoolFile(m, delivered, ""): true, stray: true, fresh: false} {
		if _, err := os.Stat(path); errors.Is(err, fs.ErrNotExist) != wantGone {
			t.Errorf("%s: %v", path, err)
		}
	}

	harness.Check(t, os.RemoveAll(spoolFile(m, keyed, "")))
	if j := read(s, keyed); j.Status != "succeeded" || j.Truncated || !j.OutputLost || !strings.Contains(j.Note, "no longer kept") {
		t.Fatalf("%+v", j)
	}
}
