//go:build hosts && unix

package jobs

import (
	"bufio"
	"encoding/binary"
	"encoding/json"
	"errors"
	"os"
	"strings"
	"testing"
	"unicode/utf16"

	"gangway/e2e/harness"
)

// owner runs `gangway job` in the home folder, where there is no workspace.
func owner(m *harness.Machine, wantExit int, arguments ...string) harness.Output {
	m.T.Helper()
	cmd := m.Command(harness.Binary(m.T), append([]string{"job"}, arguments...)...)
	cmd.Dir = m.Home
	output := m.Finish(cmd)
	if output.Exit != wantExit {
		m.T.Fatalf("job %v: %+v", arguments, output)
	}
	return output
}

func expectText(t *testing.T, text string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if !strings.Contains(text, part) {
			t.Fatalf("no %q in:\n%s", part, text)
		}
	}
}

func TestSubmitAndFollowLive(t *testing.T) {
	m := newMachine(t)
	cmd := m.Command(harness.Binary(t), "job", "submit", "--follow")
	cmd.Stdin = strings.NewReader(`{"steps":[{"command":"echo before; ` + untilGo + `; echo after"}]}`)
	pipe, err := cmd.StdoutPipe()
	harness.Check(t, errors.Join(err, cmd.Start()))
	if line, err := bufio.NewReader(pipe).ReadString('\n'); line != "before\n" {
		t.Fatalf("%q, %v", line, err)
	}
	// Interrupting ends only the following.
	harness.Check(t, cmd.Process.Signal(os.Interrupt))
	if cmd.Wait() == nil {
		t.Fatal("an interrupted --follow claimed success")
	}
	var active listing
	harness.Check(t, json.Unmarshal([]byte(owner(m, 0, "list", "--active", "--json").Stdout), &active))
	id := active.Jobs[0].JobID
	expectText(t, owner(m, 0, "read", id).Stderr, "running step 1")
	m.Write("go", "")
	var whole string
	var last result
	for line := range strings.Lines(owner(m, 0, "read", id, "--follow", "--json").Stdout) {
		harness.Check(t, json.Unmarshal([]byte(line), &last))
		whole += last.Stdout
	}
	if whole != "before\nafter\n" || last.Status != "succeeded" {
		t.Fatalf("%q, %+v", whole, last)
	}
	expectText(t, owner(m, 0, "list").Stdout, id, "succeeded", m.Work)
}

func TestSubmitReadsFilesAsTheyAreSaved(t *testing.T) {
	m := newMachine(t)
	const plan = "\ufeff{\r\n\"steps\": [{\"command\": \"seq 200000; echo é; exit 3\"}]\r\n}\r\n"
	var wide []byte
	for _, unit := range utf16.Encode([]rune(plan)) {
		wide = binary.LittleEndian.AppendUint16(wide, unit)
	}
	for _, saved := range []string{plan, string(wide)} {
		m.Write("a plan.json", saved)
		id := strings.TrimSpace(owner(m, 0, "submit", m.Path("a plan.json"), "--workspace", m.Work).Stdout)
		output := owner(m, 1, "read", id, "-f")
		if expectText(t, output.Stderr, "failed (exit 3)"); strings.Count(output.Stdout, "\n") != 200_001 || !strings.HasSuffix(output.Stdout, "200000\né\n") {
			t.Fatalf("%d bytes", len(output.Stdout))
		}
	}
	m.Write("broken.json", "{\n\"steps\":[,]}")
	expectText(t, owner(m, 1, "submit", m.Path("broken.json"), "--workspace", m.Work, "--json").Stdout, "invalid_json", "Line 2", `"side_effects_started":false`)
	expectText(t, owner(m, 1, "submit", "absent.json").Stderr, "absent.json")
	expectText(t, owner(m, 1, "read", "job_aaaaaaaaaaaaaaaa").Stderr, "does not prove", "gangway job list")
}

func TestOnlyForceStopsTheCleanup(t *testing.T) {
	m := newMachine(t)
	s := m.Start("--profile", "full")
	id := submit(s, args{"steps": steps("sleep 99"), "finally_steps": steps("sleep 99", "touch ran")}).JobID
	awaitShape(s, id, "running [running] []")
	if p := callPlan(s, "cancel_job", args{"job_id": id}); p.shape() != "cleaning [cancelled] [running]" {
		t.Fatalf("%+v", p)
	}
	expectText(t, owner(m, 0, "cancel", id, "--force").Stdout, "cancelled, and its clean-up failed")
	if m.Exists("ran") {
		t.Fatal("the clean-up went on")
	}
}
