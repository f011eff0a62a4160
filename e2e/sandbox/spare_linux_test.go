//go:build hosts

package sandbox

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"gangway/e2e/harness"
)

// prebuilt runs a command, and waits for the sandbox that is then built ahead.
// It returns that sandbox's first process, and the time at which that started.
func (b *box) prebuilt() (first int, started string) {
	b.t.Helper()
	b.works("true")
	id, spare := b.Spare()
	harness.Eventually(b.t, "a sandbox waits", func() bool {
		// A spare listens only once its sandbox has noted its mounts.
		if _, err := os.Lstat(filepath.Join(b.State, "jobs", id, "control")); err != nil {
			return false
		}
		for bwrap := range b.Children(spare) {
			for pid, line := range b.Children(bwrap) {
				if strings.HasPrefix(line, "/proc/self/fd/") {
					first = pid
				}
			}
		}
		return first != 0
	})
	stat, err := os.ReadFile(fmt.Sprintf("/proc/%d/stat", first))
	harness.Check(b.t, err)
	time.Sleep(20 * time.Millisecond) // A sandbox that is built later has another start.
	return first, strings.Fields(string(stat))[21]
}

// noteStart is shell text that prints when its sandbox started.
const noteStart = "cut -d' ' -f22 /proc/1/stat; "

func TestASandboxBuiltAheadIsUsedOnlyWhileItIsTrue(t *testing.T) {
	const (
		masked = "! cat .env && ! cat app/.env"
		pinned = "! echo >>.git/config && ! touch .git/hooks/pre-commit"
	)
	replace := func(b *box, name string) error {
		b.Write(name+".new", b.Read(name))
		return os.Rename(b.Path(name+".new"), b.Path(name))
	}
	cases := []struct {
		name, holds string
		used        bool
		change      func(*box) error
	}{
		{"nothing", masked + " && " + pinned, true, func(*box) error { return nil }},
		{"an ordinary file", masked + " && test -e app/new.go", true, func(b *box) error { return os.WriteFile(b.Path("app/new.go"), nil, 0o644) }},
		{"a new secret", "! cat app/deep/.env", false, func(b *box) error { return os.WriteFile(b.Path("app/deep/.env"), nil, 0o644) }},
		{"a secret in a new folder", "! cat x/y/.env", false, func(b *box) error { b.Write("x/y/.env", "A=1"); return nil }},
		{"a replaced secret", masked, false, func(b *box) error { return replace(b, ".env") }},
		{"a secret removed and made again", masked, false, func(b *box) error {
			return errors.Join(os.Remove(b.Path(".env")), os.WriteFile(b.Path(".env"), nil, 0o644))
		}},
		{"a secret put back from a second link", masked, false, func(b *box) error {
			return errors.Join(os.Link(b.Path(".env"), b.Path("../kept")), os.Remove(b.Path(".env")), os.Rename(b.Path("../kept"), b.Path(".env")))
		}},
		{"a replaced folder above a secret", masked, false, func(b *box) error {
			defer b.Write("app/.env", "A=2")
			return os.Rename(b.Path("app"), b.Path("../old"))
		}},
		{"a replaced pinned file", pinned, false, func(b *box) error { return replace(b, ".git/config") }},
		{"a replaced pinned folder", pinned, false, func(b *box) error {
			return errors.Join(os.RemoveAll(b.Path(".git/hooks")), os.Mkdir(b.Path(".git/hooks"), 0o755))
		}},
		{"a new protected file", "! echo >>.mcp.json", false, func(b *box) error { return os.WriteFile(b.Path(".mcp.json"), nil, 0o644) }},
		{"git's list of exclusions", "git check-ignore -q notes", false, func(b *box) error { b.Write(".git/info/exclude", "notes\n"); return nil }},
		{"a replaced workspace", "test -e fresh && ! cat .env", false, func(b *box) error {
			return errors.Join(os.Rename(b.Work, b.Work+"-old"), os.Mkdir(b.Work, 0o755), os.WriteFile(b.Path("fresh"), nil, 0o644), os.WriteFile(b.Path(".env"), nil, 0o644))
		}},
		{"a new settings file", "grep -q fund ~/.npmrc", false, func(b *box) error { b.Write("../home/.npmrc", "fund=false\n"); return nil }},
		{"a removed temporary folder", "touch /tmp/x", false, func(b *box) error {
			temps, err := filepath.Glob(filepath.Join(b.State, "sandbox", "*", "tmp"))
			return errors.Join(err, os.RemoveAll(temps[0]))
		}},
	}
	for _, c := range cases {
		t.Run(c.name, func(t *testing.T) {
			withMounts(t, func(b *box) {
				b.repository()
				b.Write(".env", "A=1")
				b.Write("app/.env", "A=1")
				b.Write("app/deep/main.go", "")
				_, started := b.prebuilt()
				harness.Check(b.t, c.change(b))
				if used := strings.HasPrefix(b.works(noteStart+c.holds), started+"\n"); used != c.used {
					b.t.Fatalf("the sandbox that was built ahead was used: %v", used)
				}
			})
		})
	}
}

func TestASandboxThatDiedWaitingIsReplaced(t *testing.T) {
	withMounts(t, func(b *box) {
		first, _ := b.prebuilt()
		waiting, err := os.FindProcess(first)
		harness.Check(b.t, errors.Join(err, waiting.Kill()))
		b.prints("echo once >>runs; cat runs", "once\n")
	})
}

func TestATerminalGetsASandboxOfItsOwn(t *testing.T) {
	withMounts(t, func(b *box) {
		b.prebuilt()
		if j := b.finish(b.call("run_command", args{"command": "test -t 0 && : </dev/tty", "interactive": true})); j.Status != "succeeded" {
			b.t.Fatalf("%+v", j)
		}
	})
}

// Only the sandbox's own table of mounts shows this: no path that it was built from has changed.
func TestASandboxThatLostAMountWaitingIsReplaced(t *testing.T) {
	for name, lose := range map[string]func(place string) error{
		"removed": os.Remove, "renamed": func(place string) error { return os.Rename(place, place+"-old") },
	} {
		t.Run(name, func(t *testing.T) {
			withMounts(t, func(b *box) {
				shown, err := os.MkdirTemp("/tmp", "shown")
				harness.Check(b.t, errors.Join(err, os.Chmod(shown, 0o755), os.WriteFile(filepath.Join(shown, "file"), []byte("there"), 0o644)))
				defer func() { _ = os.RemoveAll(shown) }()
				b.reconfigure("read = ['" + shown + "']\n")
				b.prebuilt()
				temps, err := filepath.Glob(filepath.Join(b.State, "sandbox", "*", "tmp"))
				harness.Check(b.t, errors.Join(err, lose(filepath.Join(temps[0], filepath.Base(shown)))))
				b.prints("cat "+shown+"/file", "there")
			})
		})
	}
}

func TestCommandsEndAlikeInASandboxBuiltAhead(t *testing.T) {
	withMounts(t, func(b *box) {
		b.repository()
		ahead := func(arguments args) result {
			_, started := b.prebuilt()
			arguments["command"] = noteStart + arguments["command"].(string)
			j := b.finish(b.call("run_command", arguments))
			var used bool
			if j.Stdout, used = strings.CutPrefix(j.Stdout, started+"\n"); !used {
				b.t.Fatalf("it ran in another sandbox: %+v", j)
			}
			return j
		}
		if j := ahead(args{"command": "cat; echo err >&2; ls /proc/self/fd; exit 3", "stdin": "in\n"}); j.Stdout != "in\n0\n1\n2\n3\n" || j.Stderr != "err\n" || *j.ExitCode != 3 {
			b.t.Fatalf("%+v", j)
		}
		if j := ahead(args{"command": "sleep 99", "timeout_seconds": 1}); j.Status != "timed_out" {
			b.t.Fatalf("%+v", j)
		}
		b.setAside(ahead(args{"command": "mkdir -p a/b; touch a/b/.mcp.json"}), "a/b/.mcp.json")
		// The sweep waits for what the command left running.
		b.setAside(ahead(args{"command": "(trap 'touch .mcp.json; exit' TERM; touch armed; sleep 99 & wait) >/dev/null 2>&1 & until [ -e armed ]; do sleep 0.02; done"}), ".mcp.json")
	})
}

func TestASpareWatchesUnderEitherBackEnd(t *testing.T) {
	everywhere(t, func(b *box) {
		b.Write("a/b/main.go", "")
		b.works("true")
		id, _ := b.Spare()
		j := b.run("touch a/b/.mcp.json")
		if b.setAside(j, "a/b/.mcp.json"); j.JobID != id {
			b.t.Fatalf("the spare was not used: %+v", j)
		}
	})
}

// With no pause, each spare is prepared beside the command before its own.
func TestCommandsInAHurrySeeWhatTheLastOneLeft(t *testing.T) {
	everywhere(t, func(b *box) {
		b.Write("a/main.go", "")
		server := b.connect()
		run := func(command string) (j result) {
			server.OK("run_command", args{"command": command}).Decode(&j)
			if j.Status != "succeeded" {
				b.t.Fatalf("%s: %+v", command, j)
			}
			return j
		}
		for round := range 3 {
			dir := fmt.Sprintf("a/%d", round)
			// The watch that spares inherit must reach no command.
			if j := run("ls /proc/self/fd"); j.Stdout != "0\n1\n2\n3\n" {
				b.t.Fatalf("%+v", j)
			}
			run("mkdir " + dir + " && echo hush >" + dir + "/.env")
			if b.backend == bubblewrap {
				run("! cat " + dir + "/.env")
			}
			b.setAside(run("touch "+dir+"/.mcp.json"), dir+"/.mcp.json")
		}
	})
}

// A spare looks at the disk when a call comes, even one that is then refused.
func TestARefusedCallLeavesNothingForTheNext(t *testing.T) {
	withMounts(t, func(b *box) {
		b.Write(".env", "A=1")
		b.prebuilt()
		b.connect().Fails("run_command", args{"argv": []string{"no-such-program"}}, "not_found/missing_executable")
		b.Write(".mcp.json", "the owner's")
		b.Write("a/.env", "A=1")
		b.works("! cat a/.env && ! echo >>.mcp.json && grep -q owner .mcp.json")
	})
}

func TestSparesShareTheirServersWatch(t *testing.T) {
	withMounts(t, func(b *box) {
		b.Write("a/main.go", "")
		harness.Eventually(b.t, "a spare has inherited a watch", func() bool {
			b.works("true")
			_, spare := b.Spare()
			inherited, _ := os.Readlink(fmt.Sprintf("/proc/%d/fd/3", spare)) // Then the next spare is tried.
			return inherited == "anon_inode:inotify"
		})
		b.Write("a/b/.env", "A=1")
		b.setAside(b.run("! cat a/b/.env && touch a/b/.mcp.json"), "a/b/.mcp.json")
	})
}

// A sandbox with no mount in /tmp checks its mounts in a quicker way, and every other test's has one.
func TestASandboxBuiltAheadOutsideTmp(t *testing.T) {
	t.Setenv("GOTMPDIR", "/var/tmp")
	b := newBox(t, bubblewrap, false)
	if strings.HasPrefix(b.Dir, "/tmp/") {
		t.Fatalf("the machine is in %s", b.Dir)
	}
	b.Write(".env", "A=1")
	for _, moved := range []bool{false, true} {
		_, started := b.prebuilt()
		if moved {
			harness.Check(t, os.Rename(b.Path(".env"), b.Path("../kept")))
			b.Write(".env", "A=2")
		}
		if used := strings.HasPrefix(b.works(noteStart+"! cat .env"), started+"\n"); used == moved {
			t.Fatalf("the mask was moved: %v, and the sandbox used: %v", moved, used)
		}
	}
}
