//go:build hosts && unix

package terminal_test

import (
	"fmt"
	"strings"
	"testing"

	"gangway/e2e/harness"
)

func TestRedrawsLeaveTheirLastFrame(t *testing.T) {
	s := newMachine(t).Start()
	// The pauses put the frames, and the halves of a sequence, in separate writes.
	command := `for part in '\033[3' '1mred\033[m\n' '10%%' '\r50%%' '\r100%%\n' 'a 1\nb 1\n' '\033[2A\033[2Ka 2\n\033[2Kb 2\n'; do printf "$part"; sleep 0.05; done`
	for _, interactive := range []bool{false, true} {
		if got := open(s, args{"command": command, "interactive": interactive}, "").ends(0); got != "red\n100%\na 2\nb 2\n" {
			t.Errorf("%q", got)
		}
	}
}

func TestRealColours(t *testing.T) {
	m := newMachine(t)
	m.Write("a", "one\n")
	m.Write("b", "two \n")
	s := m.Start()
	plain := call(s, "run_command", args{"command": "git diff --no-index a b"})
	coloured := call(s, "run_command", args{"command": "git diff --no-index --color=always a b >&2"})
	if plain.Stdout == "" || coloured.Stderr != plain.Stdout || coloured.StderrOffset <= plain.StdoutOffset {
		t.Fatalf("%+v\n%+v", plain, coloured)
	}
}

func TestPagesOfColouredOutputAddUp(t *testing.T) {
	m := newMachine(t)
	var coloured, want strings.Builder
	for i := range 40_000 {
		fmt.Fprintf(&coloured, "\x1b[1;31m%d\x1b[0m é\n", i)
		fmt.Fprintf(&want, "%d é\n", i)
	}
	m.Write("log", coloured.String())
	s := m.Start()
	j := call(s, "run_command", args{"command": "cat log"})
	if !j.Truncated || !strings.HasPrefix(j.Stdout, "0 é\n") || !strings.HasSuffix(j.Stdout, "\n39999 é\n") {
		t.Fatalf("%.200q", j.Stdout)
	}
	got := ""
	for j.StdoutOffset = 0; j.Truncated; got += j.Stdout {
		j = call(s, "read_job", args{"job_id": j.JobID, "stdout_offset": j.StdoutOffset})
	}
	if got != want.String() || j.StdoutOffset != int64(coloured.Len()) {
		t.Fatalf("%d of %d bytes, up to %d", len(got), want.Len(), j.StdoutOffset)
	}
}

func TestAFloodedTerminalStillTakesCtrlC(t *testing.T) {
	s := newMachine(t).Start()
	c := open(s, args{"argv": []string{"yes", "\x1b[31mflood\x1b[m"}, "interactive": true, "wait_ms": 1000}, "")
	call(s, "write_job", args{"job_id": c.JobID, "data": "\x03"})
	c.ends(130)
}

func TestDrawingNeitherJoinsNorBreaksASecret(t *testing.T) {
	m := newMachine(t)
	add := m.Command(harness.Binary(t), "resource", "add", "token")
	add.Stdin = strings.NewReader("first-half_second-half")
	if added := m.Finish(add); added.Exit != 0 {
		t.Fatalf("%+v", added)
	}
	s := m.Start("--profile", "full")
	command := `a=${V%_*} b=${V#*_}; printf '%s\033[1m_%s\n' $a $b; printf '%s?\b_%s\n' $a $b; printf '%s=%s\r%s_\n' $a $b $a; printf '%s\r[\n' $V`
	for _, interactive := range []bool{false, true} {
		got := open(s, args{"command": "text=$(" + command + `); echo "$text"`, "interactive": interactive, "env_resources": args{"V": "token"}}, "").ends(0)
		if got != strings.Repeat("[resource:token]\n", 4) {
			t.Errorf("%q", got)
		}
	}
	arguments := shell()
	arguments["env_resources"] = args{"V": "token"}
	open(s, arguments, "> ").exchange("echo $V\n", "echo $V\n[resource:token]\n> ")
	open(s, args{"command": "cat", "keep_stdin": true, "stdin_resource": "token"}, "[resource:token]")
}

func TestAFloodOfRedrawsCanBeRead(t *testing.T) {
	s := newMachine(t).Start()
	j := call(s, "run_command", args{"command": `yes $'\e[H\e[Jframe'`, "wait_ms": 0})
	harness.Eventually(t, "output has been dropped", func() bool {
		j = call(s, "read_job", args{"job_id": j.JobID, "wait_ms": 100})
		return j.StdoutOffset > 128<<20
	})
	if j = call(s, "read_job", args{"job_id": j.JobID, "stdout_offset": 16 << 20}); !j.Truncated || j.StdoutOffset <= 16<<20 {
		t.Fatalf("%+v", j)
	}
}
