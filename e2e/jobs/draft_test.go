//go:build hosts && unix

package jobs

import (
	"encoding/json"
	"errors"
	"os"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"gangway/e2e/harness"
)

func TestDraftRunsNothingUntilTheOwnerStartsIt(t *testing.T) {
	m := newMachine(t)
	s := m.Start()
	p := submit(s, args{
		"stage": true, "name": "clear\x1b[2J", "temporary_files": []args{{"name": "f", "content": "private file\n"}},
		"steps":         []args{{"command": `touch ran; cat - "{{temp:f}}"; echo $A`, "stdin": "private input\u202e\n", "env": args{"A": "private value"}}},
		"finally_steps": steps("touch cleaned"),
	})
	if p.Status != "staged" || !strings.Contains(p.Note, "gangway job start "+p.JobID) {
		t.Fatalf("%+v", p)
	}
	dependent := submit(s, args{"steps": steps("true"), "depends_on": []string{p.JobID}}).JobID
	// No process is left that a reboot could take the draft with.
	if kill(s); supervised(m, p.JobID) {
		t.Fatal("the draft has a supervisor")
	}
	shown := owner(m, 0, "inspect", p.JobID).Stdout
	expectText(t, shown, "staged", "touch ran", "touch cleaned", `private input\u202e`, "A=private value", "private file", `clear\x1b[2J`, "as agent", "expires")
	if m.Exists("ran") || m.Exists("cleaned") || strings.Contains(shown, "PATH=") {
		t.Fatal(shown)
	}
	if output := owner(m, 0, "start", p.JobID, "--follow"); output.Stdout != "private input\u202e\nprivate file\nprivate value\n" || !m.Exists("cleaned") {
		t.Fatalf("%+v", output)
	}
	expectText(t, owner(m, 1, "start", p.JobID).Stderr, "not_staged")
	expectText(t, owner(m, 0, "inspect", p.JobID).Stdout, "Step 1: succeeded", "Finally step 1: succeeded")
	owner(m, 0, "read", dependent, "--follow")
	expectNoDraftFile(m, p.JobID)
}

func expectNoDraftFile(m *harness.Machine, id string) {
	if _, err := os.Lstat(spoolFile(m, id, "draft.json")); err == nil {
		m.T.Errorf("the inputs of %s are still stored", id)
	}
}

func TestDraftThatIsNeverStarted(t *testing.T) {
	m := newMachine(t)
	s := m.Start()
	draft := args{"stage": true, "steps": steps("touch ran"), "finally_steps": steps("touch ran")}
	cancelled := submit(s, draft).JobID
	dependent := submit(s, args{"steps": steps("touch ran"), "depends_on": []string{cancelled}}).JobID
	expectText(t, owner(m, 0, "cancel", cancelled).Stdout, "cancelled")
	ended(s, dependent, "failed/dependency_failed [skipped] []")
	m.Configure("[jobs]\ndraft_seconds = 1\n")
	expired := submit(m.Start(), draft).JobID
	for id, status := range map[string]string{cancelled: "cancelled", expired: "cancelled/draft_expired"} {
		ended(s, id, status+" [skipped] [skipped]")
		owner(m, 1, "start", id)
		expectNoDraftFile(m, id)
	}
	if m.Exists("ran") {
		t.Fatal("a draft ran")
	}
}

func TestDraftKeepsNoInheritedVariable(t *testing.T) {
	m := newMachine(t)
	server := m.Command(harness.Binary(t), "stdio", "--profile", "full")
	server.Env = append(server.Env, "TOKEN=the-servers-own", "A=the-servers-too")
	id := submit(m.Connect(server), args{"stage": true, "steps": []args{{"command": `echo "$A $TOKEN"`, "env": args{"A": "sent"}}}}).JobID
	m.ExpectNotStored("the-servers")
	var stored struct{ Steps []struct{ Env []byte } }
	encoded, err := os.ReadFile(spoolFile(m, id, "draft.json"))
	if harness.Check(t, errors.Join(err, json.Unmarshal(encoded, &stored))); string(stored.Steps[0].Env) != "A=sent" {
		t.Fatalf("%q", stored)
	}
	starter := m.Command(harness.Binary(t), "job", "start", id, "--follow")
	starter.Env = append(starter.Env, "TOKEN=starter's", "A=replaced")
	if output := m.Finish(starter); output.Stdout != "sent starter's\n" {
		t.Fatalf("%+v", output)
	}
}

func TestDraftStartsOnceAndInItsSandbox(t *testing.T) {
	m := newMachine(t)
	s := m.Start()
	draft := submit(s, args{"stage": true, "steps": steps("echo once >> runs")})
	var starters sync.WaitGroup
	var started atomic.Int32
	for range 4 {
		starters.Go(func() {
			if m.Gangway("--profile", "full", "job", "start", draft.JobID).Exit == 0 {
				started.Add(1)
			}
		})
	}
	p := ended(s, draft.JobID, "succeeded [succeeded] []")
	if starters.Wait(); started.Load() != 1 || p.Sandbox != draft.Sandbox {
		t.Fatalf("%d starts of %+v", started.Load(), p)
	}
	m.Expect("runs", "once\n")
}

func TestDraftIsNotReadThroughALink(t *testing.T) {
	m := newMachine(t)
	id := submit(m.Start(), args{"stage": true, "steps": steps("touch ran")}).JobID
	path := spoolFile(m, id, "draft.json")
	harness.Check(t, os.Rename(path, path+"2"))
	harness.Check(t, os.Symlink(path+"2", path))
	expectText(t, owner(m, 1, "start", id).Stderr, "spool_damaged")
	expectText(t, owner(m, 0, "cancel", id).Stdout, "cancelled")
}

func TestDraftsAreBoundedAndHoldUpNothing(t *testing.T) {
	m := harness.NewMachine(t)
	t.Parallel()
	s := m.Start("--profile", "full")
	draft := args{"stage": true, "steps": steps("true")}
	var last string
	for range 64 {
		last = submit(s, draft).JobID
	}
	s.Fails("start_job", draft, "limit_exceeded/too_many_drafts")
	ended(s, submit(s, args{"steps": steps("true")}).JobID, "succeeded [succeeded] []")
	s.OK("cancel_job", args{"job_id": last})
	submit(s, draft)
}
