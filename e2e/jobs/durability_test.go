//go:build hosts && unix

package jobs

import (
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"syscall"
	"testing"

	"gangway/e2e/harness"
)

func TestJobSurvivesItsServer(t *testing.T) {
	m := newMachine(t)
	server := m.Command(harness.Binary(t), "stdio")
	server.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	s := m.Connect(server)
	id := start(s, "echo before; "+untilGo+"; echo after; exit 3")
	harness.Check(t, syscall.Kill(-server.Process.Pid, syscall.SIGKILL))
	_ = s.Close()

	s = m.Start()
	if jobs := list(s, args{"active": true}).Jobs; len(jobs) != 1 || jobs[0].JobID != id || jobs[0].Status != "running" {
		t.Fatalf("%+v", jobs)
	}
	m.Write("go", "")
	j := read(s, id)
	if expect(t, j, "failed", "before\nafter\n"); *j.ExitCode != 3 {
		t.Fatalf("%+v", j)
	}
}

func TestKilledSupervisor(t *testing.T) {
	harness.Need(t, "setsid")
	for name, serverDiesToo := range map[string]bool{"seen by its server": false, "seen by a later server": true} {
		t.Run(name, func(t *testing.T) {
			m := newMachine(t)
			anyAlive := track(m)
			s := m.Start()
			bystander := start(s, untilGo+"; echo unharmed")
			arguments := args{
				"command":         tracked + "echo once >> runs; echo said; " + escapees + "sleep 99",
				"idempotency_key": "k", "wait_ms": 0,
			}
			id := call(s, "run_command", arguments).JobID
			awaitFile(m, "ready")
			harness.Eventually(t, "the output is stored", func() bool { return peek(s, id).Stdout != "" })
			if serverDiesToo {
				kill(s)
			}
			harness.Check(t, syscall.Kill(m.Supervisor(id), syscall.SIGKILL))
			if serverDiesToo {
				s = m.Start()
			} else {
				harness.Eventually(t, "the leftovers are ended unasked", func() bool { return !anyAlive() })
			}
			j := read(s, id)
			if expect(t, j, "interrupted", "said\n"); anyAlive() || j.Reason != "supervisor_died" {
				t.Fatalf("alive: %v, %+v", anyAlive(), j)
			}
			expect(t, call(s, "run_command", arguments), "interrupted", "said\n")
			m.Expect("runs", "once\n")
			m.Write("go", "")
			expect(t, read(s, bystander), "succeeded", "unharmed\n")
		})
	}
}

func TestTerminatedSupervisorEndsItsTree(t *testing.T) {
	m := newMachine(t)
	anyAlive := track(m)
	s := m.Start()
	id := start(s, tracked+"sleep 99 & touch ready; wait")
	awaitFile(m, "ready")
	harness.Check(t, syscall.Kill(m.Supervisor(id), syscall.SIGTERM))
	j := read(s, id)
	if expect(t, j, "interrupted", ""); anyAlive() || j.Reason != "supervisor_stopped" {
		t.Fatalf("%+v", j)
	}
}

func TestKeyRunsOnceFromTwoServersAtOnce(t *testing.T) {
	m := newMachine(t)
	servers := []*harness.Server{m.Start(), m.Start()}
	arguments := args{"command": "echo once >> runs; echo out", "idempotency_key": "k", "env": args{"A": "1"}}
	results := make([]result, 12)
	var calls sync.WaitGroup
	for i := range results {
		calls.Go(func() { results[i] = call(servers[i%2], "run_command", arguments) })
	}
	calls.Wait()
	started := 0
	for _, j := range results {
		if expect(t, j, "succeeded", "out\n"); j.JobID != results[0].JobID {
			t.Fatalf("two jobs: %+v", results)
		}
		if !j.Replayed {
			started++
		}
	}
	m.Expect("runs", "once\n")
	if spools, _ := filepath.Glob(spoolFile(m, "job_*", "manifest.json")); started != 1 || len(spools) != 1 {
		t.Fatalf("%d starts, spools %v", started, spools)
	}

	for name, other := range (args{"command": "true", "env": args{"A": "2"}, "stdin": "x", "timeout_seconds": 5, "cwd": "sub"}) {
		changed := maps.Clone(arguments)
		changed[name] = other
		servers[0].Fails("run_command", changed, "conflict/idempotency_key_reused")
	}
	m.Write("../other/file", "")
	for _, elsewhere := range []*harness.Server{m.Start("--profile", "full"), m.Start("--workspace", m.Path("../other"))} {
		if j := call(elsewhere, "run_command", arguments); j.Replayed || j.JobID == results[0].JobID {
			t.Fatalf("a key crossed authorities: %+v", j)
		}
	}
}

func TestKeyFindsAJobThatRemovedItsOwnFolder(t *testing.T) {
	m := newMachine(t)
	m.Write("sub/file", "")
	s := m.Start()
	arguments := args{"command": "rm -r ../sub && echo removed", "cwd": "sub", "idempotency_key": "k"}
	expect(t, call(s, "run_command", arguments), "succeeded", "removed\n")
	expect(t, call(s, "run_command", arguments), "succeeded", "removed\n")
}

func TestLedgerMigratedWhileJobsRun(t *testing.T) {
	m := newMachine(t)
	s := m.Start()
	finishing, cancelled := start(s, untilGo+"; echo done"), start(s, "sleep 99")
	db := ledger(m)
	var version int
	harness.Check(t, db.QueryRow("PRAGMA user_version").Scan(&version))
	execute(t, db, "ALTER TABLE jobs ADD COLUMN later TEXT; PRAGMA user_version = 999")

	s.Fails("run_command", args{"command": "touch ran"}, "unavailable/ledger_too_new")
	m.Write("go", "")
	expect(t, read(s, finishing), "succeeded", "done\n")
	expect(t, call(s, "cancel_job", args{"job_id": cancelled}), "cancelled", "")
	if jobs := list(s, nil).Jobs; len(jobs) != 2 || jobs[0].Status != "cancelled" || jobs[1].Status != "succeeded" {
		t.Fatalf("%+v", jobs)
	}
	recorded := func() (statuses string) {
		harness.Check(t, db.QueryRow("SELECT group_concat(status ORDER BY seq) FROM jobs").Scan(&statuses))
		return statuses
	}
	if recorded() != "running,running" || m.Exists("ran") {
		t.Fatalf("the old server wrote: %s", recorded())
	}

	// With the version set back, this binary stands in for the newer one.
	execute(t, db, fmt.Sprintf("PRAGMA user_version = %d", version))
	if list(m.Start(), nil); recorded() != "succeeded,cancelled" {
		t.Fatalf("the outcomes were not taken in: %s", recorded())
	}
}

func TestCancelNeedsNoLedger(t *testing.T) {
	m := newMachine(t)
	s := m.Start()
	id := start(s, "sleep 99")
	execute(t, ledger(m), "ALTER TABLE jobs RENAME TO later; PRAGMA user_version = 999")
	expect(t, call(s, "cancel_job", args{"job_id": id}), "cancelled", "")
}

func TestSupervisorNeverComesFromPath(t *testing.T) {
	m := newMachine(t)
	installed := filepath.Join(m.Dir, "gangway")
	copyBinary(t, installed)
	m.Write("bin/gangway", "#!/bin/sh\ntouch '"+m.Path("impostor")+"'\n")
	harness.Check(t, os.Chmod(m.Path("bin/gangway"), 0o755))
	m.Env = append(m.Env, "PATH="+m.Path("bin")+":"+os.Getenv("PATH"))
	s := m.Connect(m.Command(installed, "stdio"))
	arguments := args{"command": "echo ran", "idempotency_key": "k"}

	harness.Check(t, os.Remove(installed))
	s.Fails("run_command", arguments, "unavailable/restart_needed")
	copyBinary(t, installed)
	if expect(t, call(s, "run_command", arguments), "succeeded", "ran\n"); m.Exists("impostor") {
		t.Fatal("the supervisor came from PATH")
	}
}

func TestLongStatePath(t *testing.T) {
	m := newMachine(t)
	m.Env = append(m.Env, "GANGWAY_STATE_DIR="+filepath.Join(m.State, strings.Repeat("é ", 60)))
	id := start(m.Start(), "sleep 99")
	expect(t, call(m.Start(), "cancel_job", args{"job_id": id}), "cancelled", "")
}
