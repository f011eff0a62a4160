//go:build hosts && unix

package jobs

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"gangway/e2e/harness"
)

func TestQueueIsSharedFairAndNeedsNoServer(t *testing.T) {
	m := newMachine(t)
	m.Configure("[jobs]\nmax_plans = 1\n")
	servers := []*harness.Server{m.Start(), m.Start()}
	submit(servers[0], args{"steps": steps(untilGo)})
	want := ""
	for i := range 6 {
		p := submit(servers[i%2], args{"steps": steps(fmt.Sprintf("echo in%d >> order; sleep 0.05", i)), "finally_steps": steps("echo out >> order")})
		if p.shape() != "queued/slot_wait [] []" || !strings.Contains(p.Note, fmt.Sprintf("behind %d", i+1)) || !strings.Contains(p.Note, "jobs.max_plans") {
			t.Fatalf("%+v", p)
		}
		if i == 3 {
			servers[0].OK("cancel_job", args{"job_id": p.JobID})
			ended(servers[0], p.JobID, "cancelled [skipped] [succeeded]")
			want = "out\n" + want
			submit(servers[0], args{"steps": steps("true")})
			continue
		}
		want += fmt.Sprintf("in%d\nout\n", i)
	}
	expect(t, run(servers[0], "echo not held up"), "succeeded", "not held up\n")
	kill(servers[0])
	kill(servers[1])
	m.Write("go", "")
	harness.Eventually(t, "all have run", func() bool { return len(m.Read("order")) >= len(want) })
	m.Expect("order", want)
}

func TestDeadHolderFreesItsSlot(t *testing.T) {
	m := newMachine(t)
	m.Configure("[jobs]\nmax_plans = 1\n")
	anyAlive := track(m)
	s := m.Start()
	holder := submit(s, args{"steps": steps(tracked + "touch ready; sleep 99")}).JobID
	submit(s, args{"steps": steps("touch ran")})
	awaitFile(m, "ready")
	kill(s)
	m.KillSupervisor(holder)
	if awaitFile(m, "ran"); anyAlive() {
		t.Fatal("the next plan ran beside the remains of the dead one")
	}
}

func TestLongCommandGivesUpItsSlot(t *testing.T) {
	m := newMachine(t)
	m.Configure("[jobs]\nmax_commands = 1\ncommand_slot_seconds = 1\n")
	s := m.Start()
	server := start(s, "sleep 99")
	expect(t, run(s, "echo quick"), "succeeded", "quick\n")
	expect(t, peek(s, server), "running", "")
}

func TestCommandSaysWhyItWaits(t *testing.T) {
	m := newMachine(t)
	m.Configure("[jobs]\nmax_commands = 1\ncommand_slot_seconds = 0\n")
	s := m.Start()
	server := start(s, "sleep 99")
	j := call(s, "run_command", args{"command": "echo quick", "wait_ms": 200})
	if expect(t, j, "queued", ""); j.Reason != "slot_wait" || !strings.Contains(j.Note, "jobs.max_commands") {
		t.Fatalf("%+v", j)
	}
	s.OK("cancel_job", args{"job_id": server})
	expect(t, read(s, j.JobID), "succeeded", "quick\n")
}

func TestDependentHoldsNoSlotAndNeedsNoServer(t *testing.T) {
	m := newMachine(t)
	m.Configure("[jobs]\nmax_plans = 1\n")
	s := m.Start()
	done, maker := run(s, "true").JobID, start(s, untilGo+"; printf '#!/bin/sh\\ntouch ran' > made; chmod +x made")
	p := submit(s, args{"steps": []args{{"argv": []string{"./made"}}}, "depends_on": []string{maker, done, maker}})
	if p.shape() != "queued/dependency_wait [] []" || !slices.Equal(p.WaitingFor, []string{maker}) {
		t.Fatalf("%+v", p)
	}
	ended(s, submit(s, args{"steps": steps("true")}).JobID, "succeeded [succeeded] []")
	kill(s)
	m.Write("go", "")
	awaitFile(m, "ran")
	ended(m.Start(), p.JobID, "succeeded [succeeded] []")
}

func TestFailedDependency(t *testing.T) {
	m := newMachine(t)
	s := m.Start()
	endless, failed, failing, cancelled, killed := start(s, "sleep 99"), run(s, "false").JobID, start(s, untilGo+"; false"), start(s, "sleep 99"), start(s, "sleep 99")
	dependents := map[string]string{}
	for _, id := range []string{failed, failing, cancelled, killed} {
		dependents[id] = submit(s, args{"steps": steps("touch ran"), "finally_steps": steps("true"), "depends_on": []string{endless, id}}).JobID
	}
	chained := submit(s, args{"steps": steps("touch ran"), "depends_on": []string{dependents[failing]}}).JobID
	m.Write("go", "")
	s.OK("cancel_job", args{"job_id": cancelled})
	m.KillSupervisor(killed)
	for id, dependent := range dependents {
		if p := ended(s, dependent, "failed/dependency_failed [skipped] [succeeded]"); !strings.Contains(p.Note, id) {
			t.Fatalf("%+v", p)
		}
	}
	if ended(s, chained, "failed/dependency_failed [skipped] []"); m.Exists("ran") {
		t.Fatal("a step ran")
	}
}
