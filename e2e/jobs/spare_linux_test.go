//go:build hosts

package jobs

import (
	"fmt"
	"os"
	"path/filepath"
	"syscall"
	"testing"

	"gangway/e2e/harness"
)

func spoolGone(m *harness.Machine, id string) func() bool {
	return func() bool {
		_, err := os.Stat(spoolFile(m, id, ""))
		return err != nil
	}
}

func TestASpareComesAfterACommandAndTakesTheNext(t *testing.T) {
	m := newMachine(t)
	s := m.Start()
	if s.OK("list_jobs", nil); len(m.Children(s.Process.Process.Pid)) > 0 {
		t.Fatal("a server that ran no command has a child")
	}
	keyed := args{"command": "echo once >> runs", "idempotency_key": "k"}
	s.OK("run_command", keyed)
	id, _ := m.Spare()
	s.Fails("read_job", args{"job_id": id}, "not_found/job_not_found")
	s.OK("run_command", keyed)
	j := run(s, "cat runs")
	if expect(t, j, "succeeded", "once\n"); j.JobID != id {
		t.Fatalf("%s ran, and not the spare", j.JobID)
	}
}

func TestASpareGoesWithItsServer(t *testing.T) {
	for name, end := range map[string]func(*harness.Server){"closed": func(s *harness.Server) { _ = s.Close() }, "killed": kill} {
		t.Run(name, func(t *testing.T) {
			m := newMachine(t)
			s := m.Start()
			run(s, "true")
			id, pid := m.Spare()
			end(s)
			harness.Eventually(t, "its spool has gone", spoolGone(m, id))
			harness.Eventually(t, "it has gone", func() bool {
				_, err := os.Readlink(fmt.Sprintf("/proc/%d/exe", pid))
				return err != nil
			})
		})
	}
}

func TestAStaleSpareGetsNoJob(t *testing.T) {
	signalled := func(signal syscall.Signal) func(*harness.Machine, string, int) error {
		return func(m *harness.Machine, id string, pid int) error {
			defer harness.Eventually(m.T, "the spare has gone", func() bool { return spoolGone(m, id)() || !supervised(m, id) })
			return syscall.Kill(pid, signal)
		}
	}
	for name, spoil := range map[string]func(m *harness.Machine, id string, pid int) error{
		"killed": signalled(syscall.SIGKILL), "told to stop": signalled(syscall.SIGTERM),
		"without its spool": func(m *harness.Machine, id string, _ int) error { return os.RemoveAll(spoolFile(m, id, "")) },
		"of an older binary": func(m *harness.Machine, _ string, _ int) error {
			copyBinary(m.T.(*testing.T), filepath.Join(m.Dir, "upgrade"))
			return os.Rename(filepath.Join(m.Dir, "upgrade"), filepath.Join(m.Dir, "gangway"))
		},
	} {
		t.Run(name, func(t *testing.T) {
			m := newMachine(t)
			copyBinary(t, filepath.Join(m.Dir, "gangway"))
			s := m.Connect(m.Command(filepath.Join(m.Dir, "gangway"), "stdio"))
			run(s, "true")
			id, pid := m.Spare()
			harness.Check(t, spoil(m, id, pid))
			j := run(s, "echo ran")
			if expect(t, j, "succeeded", "ran\n"); j.JobID == id {
				t.Fatal("the spare was used")
			}
			harness.Eventually(t, "its spool has gone", spoolGone(m, id))
		})
	}
}

func TestASpareDoesNotStandInForARemovedBinary(t *testing.T) {
	m := newMachine(t)
	installed := filepath.Join(m.Dir, "gangway")
	copyBinary(t, installed)
	s := m.Connect(m.Command(installed, "stdio"))
	run(s, "true")
	m.Spare()
	harness.Check(t, os.Remove(installed))
	s.Fails("run_command", args{"command": "true"}, "unavailable/restart_needed")
}
