//go:build hosts && unix

package terminal_test

import (
	"bytes"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"gangway/e2e/harness"
)

// checkTerminal is what a person expects of one, under any sandbox.
func checkTerminal(t *testing.T, s *harness.Server, sandbox string) {
	c := open(s, shell(), "> ")
	if c.Sandbox != sandbox {
		t.Fatalf("%+v", c.result)
	}
	c.exchange("stty size </dev/tty; echo $TERM >/dev/stderr\n", "stty size </dev/tty; echo $TERM >/dev/stderr\n50 160\nxterm-256color\n> ")
	long := ": " + strings.Repeat("0123456789", 40) + "\n"
	c.exchange(long, long+"> ")
	c.send("(echo asleep; exec sleep 99)\n", "\nasleep\n")
	c.send("\x03", "> ")
	c.exchange("echo $?\n", "echo $?\n130\n> ")
	c.send("read -rsp 'Password: ' word; echo ${#word}\n", "\nPassword: ")
	c.exchange("é-2\n", "3\n> ")
	call(s, "write_job", args{"job_id": c.JobID, "close_stdin": true})
	c.ends(0)

	c = open(s, args{"command": "echo ready; exec sleep 99", "interactive": true}, "ready\n")
	call(s, "write_job", args{"job_id": c.JobID, "data": "\x03"})
	c.ends(130)

	c = open(s, shell(), "> ")
	if j := call(s, "cancel_job", args{"job_id": c.JobID}); j.Status != "cancelled" {
		t.Fatalf("%+v", j)
	}
}

func TestTerminal(t *testing.T) {
	checkTerminal(t, newMachine(t).Start("--profile", "full"), "none")
}

func TestAnExchangeIsOneCall(t *testing.T) {
	s := newMachine(t).Start()
	c := open(s, args{"command": `while printf '? '; read -r line; do sleep 0.7; echo "got $line"; done`, "interactive": true}, "? ")
	if j := call(s, "write_job", args{"job_id": c.JobID, "data": "a\n", "wait_ms": 50_000}); j.Stdout != "a\ngot a\n? " || j.Status != "running" {
		t.Fatalf("%+v", j)
	}
	// What comes after a reply is not skipped by the next.
	first := call(s, "write_job", args{"job_id": c.JobID, "data": "b\n", "wait_ms": 0})
	harness.Eventually(t, "it answers", func() bool {
		stored, _ := os.ReadFile(filepath.Join(s.Machine.State, "jobs", c.JobID, "stdout.0"))
		return bytes.HasSuffix(stored, []byte("got b\r\n? "))
	})
	if got := first.Stdout + c.send("c\n", "got c\n? "); got != "b\ngot b\n? c\ngot c\n? " {
		t.Fatalf("%q", got)
	}
}

func TestQuickTerminalsKeepTheirOutput(t *testing.T) {
	s := newMachine(t).Start()
	for range 5 {
		c := open(s, args{"command": "read -r a; seq 3000; echo $a >&2; exit 4", "stdin": "typed\n", "interactive": true}, "")
		if got := c.ends(4); !strings.HasPrefix(got, "typed\n1\n2\n") || !strings.HasSuffix(got, "\n3000\ntyped\n") {
			t.Fatalf("%.100q", got)
		}
	}
}

func TestTheTerminalSaysWhereItsCursorIs(t *testing.T) {
	s := newMachine(t).Start()
	c := open(s, args{"command": `stty -echo -icanon; printf '\nab\033[6n'; read -r -d R at; echo " ${at#??}"`, "interactive": true}, "")
	if got := c.ends(0); got != "\nab 2;3\n" {
		t.Fatalf("%q", got)
	}
}

func TestClosingATerminalInTheMiddleOfALine(t *testing.T) {
	s := newMachine(t).Start()
	c := open(s, args{"command": "cat >typed", "interactive": true, "wait_ms": 0}, "")
	call(s, "write_job", args{"job_id": c.JobID, "data": "one\r\ntwo", "close_stdin": true})
	c.ends(0)
	s.Machine.Expect("typed", "one\ntwo")
}

func TestPlainStdin(t *testing.T) {
	m := newMachine(t)
	first := m.Start()
	if j := call(first, "run_command", args{"command": "cat"}); j.Status != "succeeded" {
		t.Fatalf("%+v", j)
	}
	c := open(first, args{"command": "test ! -t 0 && cat", "stdin": "one\r\n", "keep_stdin": true}, "one\r\n")
	harness.Check(t, first.Process.Process.Kill())

	c.Server = m.Start()
	c.exchange("two\x03\r\n", "two\x03\r\n")
	call(c.Server, "write_job", args{"job_id": c.JobID, "data": "end", "close_stdin": true})
	if got := c.ends(0); got != "one\r\ntwo\x03\r\nend" {
		t.Fatalf("%q", got)
	}
	c.Fails("write_job", args{"job_id": c.JobID, "data": "late"}, "conflict/job_ended")
}

func TestACommandThatIsNotWaitedForCanBeFed(t *testing.T) {
	s := newMachine(t).Start()
	const text = "cat; sleep 2.5; echo end"
	id := call(s, "run_command", args{"command": text, "wait_ms": 200, "idempotency_key": "k"}).JobID
	if j := call(s, "run_command", args{"command": text, "wait_ms": 1001, "idempotency_key": "k"}); j.JobID != id || j.Status != "running" {
		t.Fatalf("%+v", j)
	}
	if j := call(s, "read_job", args{"job_id": id, "wait_ms": 1001}); !strings.Contains(j.Note, "stdin") {
		t.Fatalf("%+v", j)
	}
	if j := call(s, "write_job", args{"job_id": id, "data": "a\n", "close_stdin": true, "wait_ms": 50_000}); j.Stdout != "a\nend\n" || j.Status != "succeeded" {
		t.Fatalf("%+v", j)
	}
}

func TestProgressIsNoPrompt(t *testing.T) {
	s := newMachine(t).Start()
	j := call(s, "run_command", args{"command": `for n in 1 2; do printf '\r%s0%%' $n; sleep 0.4; done; printf '\rdone\n'`, "interactive": true})
	if j.Stdout != "done\n" || j.Status != "succeeded" {
		t.Fatalf("%+v", j)
	}
}

func TestClosingATerminalBeforeItsFirstPrompt(t *testing.T) {
	s := newMachine(t).Start()
	c := open(s, args{"command": "sleep 0.5; exec bash --norc", "env": args{"HISTFILE": ""}, "interactive": true, "wait_ms": 0}, "")
	call(s, "write_job", args{"job_id": c.JobID, "data": ": >typed\n", "close_stdin": true})
	c.ends(0)
	s.Machine.Expect("typed", "")
}

func TestWritesThatAreRefused(t *testing.T) {
	m := newMachine(t)
	s := m.Start()
	write := func(id, data string) args { return args{"job_id": id, "data": data, "wait_ms": 0} }
	s.Fails("write_job", write("job_aaaaaaaaaaaaaaaa", "x"), "not_found/job_not_found")
	s.Fails("write_job", write(call(s, "run_command", args{"command": "sleep 99", "stdin": "all", "wait_ms": 0}).JobID, "x"), "conflict/takes_no_input")

	deaf := open(s, args{"command": "until [ -e go ]; do sleep 0.02; done; wc -c | tr -d ' '", "keep_stdin": true, "wait_ms": 0}, "")
	s.Fails("write_job", write(deaf.JobID, strings.Repeat("x", 1<<20+1)), "limit_exceeded/write_limit")
	s.OK("write_job", write(deaf.JobID, strings.Repeat("x", 1<<20)))
	s.Fails("write_job", write(deaf.JobID, "x"), "limit_exceeded/stdin_full")
	s.OK("write_job", args{"job_id": deaf.JobID, "close_stdin": true, "wait_ms": 0})
	s.Fails("write_job", write(deaf.JobID, "x"), "conflict/stdin_closed")
	if m.Write("go", ""); deaf.ends(0) != "1048576\n" {
		t.Fatalf("%+v", deaf.result)
	}

	terminal := open(s, args{"command": "printf '> '; sleep 99", "interactive": true, "idempotency_key": "k"}, "> ")
	s.Fails("write_job", write(terminal.JobID, strings.Repeat("x", 5000)+"\n"), "limit_exceeded/line_too_long")
	s.OK("write_job", write(terminal.JobID, strings.Repeat("line\n", 200_000)))
	if j := call(s, "cancel_job", args{"job_id": terminal.JobID}); j.Status != "cancelled" {
		t.Fatalf("%+v", j)
	}
	s.Fails("run_command", args{"command": "printf '> '; sleep 99", "idempotency_key": "k"}, "conflict/idempotency_key_reused")
}

func TestBorrowedAuthority(t *testing.T) {
	m := newMachine(t)
	c := open(m.Start("--profile", "full"), shell(), "> ")
	m.Start().Fails("write_job", args{"job_id": c.JobID, "data": "touch borrowed\n"}, "authorization_denied/job_authority")
	c.exchange("ls\n", "ls\n> ")
}

func TestWhatIsTypedIsNotStored(t *testing.T) {
	m := newMachine(t)
	s := m.Start()
	c := open(s, args{"command": "read -rsp 'Password: ' word; echo ${#word}", "interactive": true}, "Password: ")
	c.exchange("correct-horse\n", "13\n")
	c.ends(0)
	harness.Check(t, s.Close())
	harness.Check(t, filepath.Walk(m.State, func(path string, info os.FileInfo, err error) error {
		if err != nil || !info.Mode().IsRegular() {
			return err
		}
		content, err := os.ReadFile(path)
		if bytes.Contains(content, []byte("correct-horse")) {
			t.Errorf("%s holds it", path)
		}
		return err
	}))
}
