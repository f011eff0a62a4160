//go:build hosts && unix

package jobs

import (
	"encoding/json"
	"io"
	"os"
	"strings"
	"testing"

	"gangway/e2e/harness"
	"gangway/internal/platform/proc"
)

func TestBorrowedAuthority(t *testing.T) {
	m := newMachine(t)
	m.Write("../other/file", "")
	full, agent, elsewhere := m.Start("--profile", "full"), m.Start(), m.Start("--workspace", m.Path("../other"))
	owners, agents := start(full, untilGo), start(agent, "sleep 99")
	for _, tool := range []string{"read_job", "cancel_job"} {
		agent.Fails(tool, args{"job_id": owners}, "authorization_denied/job_authority")
		elsewhere.Fails(tool, args{"job_id": agents}, "authorization_denied/job_authority")
	}
	if jobs := list(agent, nil).Jobs; len(jobs) != 1 || jobs[0].JobID != agents || len(list(elsewhere, nil).Jobs) != 0 || len(list(full, nil).Jobs) != 2 {
		t.Fatalf("%+v", jobs)
	}
	expect(t, call(full, "cancel_job", args{"job_id": agents}), "cancelled", "")
	m.Write("go", "")
	expect(t, read(full, owners), "succeeded", "")
}

func TestControlSocketNeedsItsToken(t *testing.T) {
	m := newMachine(t)
	s := m.Start()
	id := start(s, "touch ready; "+untilGo)
	awaitFile(m, "ready")
	conn, err := proc.Dial(spoolFile(m, id, "control"))
	harness.Check(t, err)
	defer conn.Close()
	_, err = io.WriteString(conn, `{"token":"wrong","action":"cancel"}`)
	harness.Check(t, err)
	_, _ = io.ReadAll(conn)
	m.Write("go", "")
	expect(t, read(s, id), "succeeded", "")
}

func TestUnknownJob(t *testing.T) {
	s := newMachine(t).Start()
	for _, id := range []string{"job_aaaaaaaaaaaaaaaa", "../ledger.sqlite", strings.Repeat("x", 1<<20)} {
		for _, tool := range []string{"read_job", "cancel_job"} {
			if e := s.Fails(tool, args{"job_id": id}, "not_found/job_not_found"); !strings.Contains(e.Message, "does not prove that it never ran") {
				t.Fatal(e.Message)
			}
		}
	}
}

func TestOutputIsNeverReadThroughALink(t *testing.T) {
	m := newMachine(t)
	m.Write("../home/stdout.0", "private")
	s := m.Start()
	for name, target := range map[string]string{"stdout.0": m.Path("../home/stdout.0"), "": m.Home} {
		id := read(s, run(s, "echo public").JobID).JobID
		harness.Check(t, os.RemoveAll(spoolFile(m, id, name)))
		harness.Check(t, os.Symlink(target, spoolFile(m, id, name)))
		s.Fails("read_job", args{"job_id": id}, "integrity_error/spool_damaged")
	}
}

func TestDoubtfulOutcomeIsNotBelieved(t *testing.T) {
	m := newMachine(t)
	s := m.Start()
	db := ledger(m)
	// rewrite changes the outcome of a job that the ledger has not yet heard of.
	rewrite := func(old, replacement string) string {
		// A server tells the ledger after its reply, so the job's is one that has ended.
		var ran result
		harness.Check(t, json.Unmarshal([]byte(m.Gangway("call", "run_command", `{"command":"true"}`).Stdout), &ran))
		id := ran.JobID
		genuine, err := os.ReadFile(spoolFile(m, id, "outcome.json"))
		harness.Check(t, err)
		harness.Check(t, os.WriteFile(spoolFile(m, id, "outcome.json"), []byte(strings.Replace(string(genuine), old, replacement, 1)), 0o600))
		execute(t, db, "UPDATE jobs SET status = 'running', outcome = NULL, finished_at = NULL WHERE id = ?", id)
		return id
	}
	linked := rewrite("", "")
	harness.Check(t, os.Rename(spoolFile(m, linked, "outcome.json"), m.Path("outcome.json")))
	harness.Check(t, os.Symlink(m.Path("outcome.json"), spoolFile(m, linked, "outcome.json")))
	for _, id := range []string{
		linked, rewrite(`"exit_code":0`, `"exit_code":"0"`), rewrite(`"succeeded"`, `"fine"`), rewrite(`:"job_`, `:"job_x`), rewrite("}", ""),
	} {
		if j := read(s, id); j.Status != "interrupted" || j.Reason != "outcome_damaged" {
			t.Fatalf("%+v", j)
		}
	}
	expect(t, read(s, rewrite("}", `,"added_later":true}`)), "succeeded", "")
	newer := rewrite(`"version":1`, `"version":2`)
	s.Fails("read_job", args{"job_id": newer}, "unavailable/job_too_new")
	if jobs := list(s, nil).Jobs; len(jobs) != 7 || jobs[0].JobID != newer {
		t.Fatalf("%+v", jobs)
	}
}

func TestFeedingBorrowsNoReach(t *testing.T) {
	m := newMachine(t)
	m.Write("../other/file", "")
	both := []string{"--workspace", m.Work, "--workspace", m.Path("../other")}
	wide, twin, narrow := m.Start(both...), m.Start(both...), m.Start()
	m.Configure("[sandbox]\nnetwork = false\n")
	offline := m.Start()
	open := func(s *harness.Server) args {
		return args{"job_id": call(s, "run_command", args{"command": "cat", "keep_stdin": true, "wait_ms": 0}).JobID, "data": "x\n", "wait_ms": 0}
	}
	wides, narrows := open(wide), open(narrow)
	narrow.Fails("write_job", wides, "authorization_denied/job_authority")
	offline.Fails("write_job", narrows, "authorization_denied/job_authority")
	twin.OK("write_job", wides)
	twin.OK("write_job", narrows)
}
