//go:build hosts && unix

package jobs

import (
	"errors"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"gangway/e2e/harness"
	"gangway/internal/platform/proc"
)

func TestFreshSupervisorCleansUp(t *testing.T) {
	for name, serverDiesToo := range map[string]bool{"by its server": false, "by a later server": true} {
		t.Run(name, func(t *testing.T) {
			m := newMachine(t)
			anyAlive := track(m)
			s := m.Start()
			id := submit(s, args{
				"temporary_files": []args{{"name": "note", "content": "from a file\n"}},
				"steps":           steps("echo first", tracked+"echo once >> runs; sleep 99", "echo never"),
				"finally_steps":   []args{{"command": `cat "{{temp:note}}"`}, {"command": `echo "${#DIR}" > got`, "env": args{"DIR": "never-stored"}}},
			}).JobID
			awaitFile(m, "runs")
			if m.ExpectNotStored("never-stored"); serverDiesToo {
				kill(s)
			}
			m.KillSupervisor(id)
			last := "succeeded"
			if serverDiesToo {
				s, last = m.Start(), "skipped"
			} else {
				awaitFile(m, "got")
			}
			p := ended(s, id, "interrupted/supervisor_died [succeeded interrupted skipped] [succeeded "+last+"]")
			if p.Stdout != "first\nfrom a file\n" || anyAlive() || p.CleanupFailed != serverDiesToo || m.Exists("got") == serverDiesToo {
				t.Fatalf("%+v", p)
			}
			if m.Expect("runs", "once\n"); !serverDiesToo {
				m.Expect("got", "12\n")
			}
			if _, err := os.Stat(spoolFile(m, id, "private")); err == nil {
				t.Fatal("the temporary files are still there")
			}
		})
	}
}

func TestCleanupRetryIsBounded(t *testing.T) {
	m := newMachine(t)
	anyAlive := track(m)
	s := m.Start()
	m.Write("tries", "")
	id := submit(s, args{"steps": steps("echo work >> runs"), "finally_steps": steps("echo done >> runs", tracked+"echo >> tries; sleep 99", "touch ran")}).JobID
	for try := 1; try <= 4; try++ {
		harness.Eventually(t, "the next try", func() bool { return len(m.Read("tries")) == try })
		m.KillSupervisor(id)
	}
	if p := ended(s, id, "interrupted/supervisor_died [succeeded] [succeeded interrupted skipped]"); !p.CleanupFailed || anyAlive() || m.Exists("ran") {
		t.Fatalf("%+v", p)
	}
	m.Expect("runs", "work\ndone\n")
	m.Expect("tries", "\n\n\n\n")
}

func TestAnyUseFindsAnOrphanedJob(t *testing.T) {
	for name, use := range map[string]func(*harness.Machine, *harness.Server){
		"a file tool":     func(_ *harness.Machine, s *harness.Server) { s.OK("list_files", nil) },
		"a server starts": func(m *harness.Machine, _ *harness.Server) { m.Start("--profile", "review") },
		"a command line":  func(m *harness.Machine, _ *harness.Server) { m.Gangway("undo") },
	} {
		t.Run(name, func(t *testing.T) {
			m := newMachine(t)
			anyAlive := track(m)
			idle, s := m.Start("--profile", "review"), m.Start()
			id := submit(s, args{"steps": steps(tracked + "touch ready; sleep 99"), "finally_steps": steps("touch cleaned")}).JobID
			awaitFile(m, "ready")
			kill(s)
			m.KillSupervisor(id)
			harness.Eventually(t, "the supervisor has gone", func() bool { return !supervised(m, id) })
			use(m, idle)
			if awaitFile(m, "cleaned"); anyAlive() {
				t.Fatal("the command runs on")
			}
		})
	}
}

func supervised(m *harness.Machine, id string) bool {
	held, err := proc.LifelineHeld(spoolFile(m, id, "supervisor.lock"))
	harness.Check(m.T, err)
	return held
}

func TestReplacedLockDoesNotEndALiveJob(t *testing.T) {
	m := newMachine(t)
	s := m.Start()
	id := submit(s, args{"steps": steps("touch ready; " + untilGo), "finally_steps": steps("echo once >> runs")}).JobID
	awaitFile(m, "ready")
	harness.Check(t, os.Remove(spoolFile(m, id, "supervisor.lock")))
	harness.Check(t, os.WriteFile(spoolFile(m, id, "supervisor.lock"), nil, 0o600))
	other := m.Start()
	expect(t, peek(other, id), "running", "")
	m.Write("go", "")
	ended(other, id, "succeeded [succeeded] [succeeded]")
	m.Expect("runs", "once\n")
}

func TestDoubtfulRecordsRunNoCleanup(t *testing.T) {
	replace := func(old, replacement string) func(string) error {
		return func(path string) error {
			genuine, err := os.ReadFile(path)
			if err != nil || !strings.Contains(string(genuine), old) {
				return errors.Join(err, errors.New("nothing to replace"))
			}
			return os.WriteFile(path, []byte(strings.Replace(string(genuine), old, replacement, 1)), 0o600)
		}
	}
	link := func(path string) error { return errors.Join(os.Rename(path, path+"2"), os.Symlink(path+"2", path)) }
	for name, spoil := range map[string]func(string) error{
		"a link": link, "another job's": replace(`:"job_`, `:"job_x`), "ill-typed": replace(`"sandbox":`, `"sandbox":1,"was":`),
	} {
		for _, file := range []string{"manifest.json", "progress.json"} {
			t.Run(file+" is "+name, func(t *testing.T) {
				m := newMachine(t)
				anyAlive := track(m)
				s := m.Start()
				id := submit(s, args{"steps": steps(tracked + "touch ready; sleep 99"), "finally_steps": steps("touch ran")}).JobID
				awaitFile(m, "ready")
				harness.Check(t, spoil(spoolFile(m, id, file)))
				m.KillSupervisor(id)
				harness.Eventually(t, "the command is ended", func() bool { return !anyAlive() })
				if expect(t, read(s, id), "interrupted", ""); m.Exists("ran") {
					t.Fatal("a finally step ran")
				}
			})
		}
	}
}

func TestBinaryUpgradedUnderARunningServer(t *testing.T) {
	m := newMachine(t)
	installed, upgrade := filepath.Join(m.Dir, "gangway"), filepath.Join(m.Dir, "upgrade")
	copyBinary(t, installed)
	s := m.Connect(m.Command(installed, "stdio"))
	older := submit(s, args{"steps": steps("touch ready; " + untilGo)}).JobID
	doomed := submit(s, args{"steps": steps("sleep 99"), "finally_steps": steps("true")}).JobID
	awaitFile(m, "ready")
	awaitShape(s, doomed, "running [running] []")

	// The new version notes each of its starts.
	m.Write("../upgrade", "#!/bin/sh\necho \"$2\" >> '"+m.Path("starts")+"'\nexec '"+harness.Binary(t)+"' \"$@\"\n")
	harness.Check(t, errors.Join(os.Chmod(upgrade, 0o755), os.Rename(upgrade, installed)))
	m.KillSupervisor(doomed)
	ended(s, doomed, "interrupted/supervisor_died [interrupted] [succeeded]")
	newer := run(s, "touch go; echo new")
	expect(t, newer, "succeeded", "new\n")
	ended(s, older, "succeeded [succeeded] []")
	if starts := m.Read("starts"); !strings.Contains(starts, doomed) || !strings.Contains(starts, newer.JobID) {
		t.Fatalf("only these supervisors came from the new binary: %s", starts)
	}
}
