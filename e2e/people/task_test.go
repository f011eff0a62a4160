//go:build hosts && unix

package people

import (
	"strings"
	"testing"

	"gangway/e2e/harness"
)

const nonEmpty = "[commands.test]\nargv = ['sh', '-c', 'test -s new.txt || { printf \"\\033[31mempty\"; exit 3; }']\n"

func create(m *harness.Machine, script string, flags ...string) string {
	m.T.Helper()
	output := m.Gangway(append([]string{"task", "create", harness.Goal(script)}, flags...)...)
	if output.Exit != 0 {
		m.T.Fatalf("%+v", output)
	}
	return strings.TrimSpace(output.Stdout)
}

func TestATaskFromTheTerminal(t *testing.T) {
	t.Parallel()
	m := newMachine(t, nonEmpty)
	contains(t, gangway(m, 0, "task", "list"), "no such tasks")
	id := create(m, `case $request in *"Fill it"*) echo filled >new.txt;; *) : >new.txt;; esac`, "--check", "test", "--allowed-scope", "new.txt")
	contains(t, gangway(m, 1, "task", "follow", id), "task.started", "blocked (test_failure)", "Check test: failed", "empty", "resume")
	contains(t, gangway(m, 1, "task", "merge", id), "illegal_transition", "`gangway task resume`")
	contains(t, gangway(m, 1, "task", "resume", id, "--revision", "1"), "revision_mismatch")
	contains(t, gangway(m, 0, "task", "resume", id, "Fill it", "--follow"), "is completed", "Check test: passed")
	contains(t, gangway(m, 0, "task", "show", id[:9]), "Allowed scope: new.txt", "Changed: new.txt", "The worker says (not verified): Done.")
	contains(t, gangway(m, 0, "task", "diff", id), "+filled")
	if m.Exists("new.txt") {
		t.Fatal("it was merged unasked")
	}

	// The task is found from any folder.
	merge := m.Command(harness.Binary(t), "task", "merge", id)
	merge.Dir = m.Home
	contains(t, m.Finish(merge).Stdout, "merged as "+m.Git("rev-parse", "HEAD")[:12])
	m.Expect("new.txt", "filled\n")
	contains(t, gangway(m, 0, "task", "list"), id, "completed (merged")
	contains(t, gangway(m, 0, "task", "list", "--active"), "no such tasks")
	contains(t, gangway(m, 0, "task", "close", id), "is closed")
}

func TestJSONIsTheToolsOwn(t *testing.T) {
	t.Parallel()
	m := newMachine(t, "")
	created := decode[harness.Task](t, gangway(m, 0, "task", "create", harness.Goal("echo a >a; hold"), "--start=false", "--json"))
	id := created.Task.ID
	if started := decode[harness.Task](t, gangway(m, 0, "task", "start", id, "--json")); created.Task.Status != "ready" || started.Task.Status != "running" {
		t.Fatal(created, started)
	}
	m.Start().Held(id)
	contains(t, decode[struct{ Diff string }](t, gangway(m, 0, "task", "diff", id, "--json")).Diff, "+a")
	gangway(m, 0, "task", "cancel", id)
	lines := strings.Split(strings.TrimSpace(gangway(m, 1, "task", "follow", id, "--json")), "\n")
	if first, last := decode[args](t, lines[0]), decode[harness.Task](t, lines[len(lines)-1]); first["event_id"] != 1.0 || last.Task.Status != "cancelled" {
		t.Fatal(lines)
	}
	if listed := decode[struct{ Tasks []args }](t, gangway(m, 0, "task", "list", "--json")).Tasks; len(listed) != 1 || listed[0]["status"] != "cancelled" {
		t.Fatal(listed)
	}
	contains(t, gangway(m, 1, "task", "show", "task_none", "--json"), `"task_not_found"`)
}

func TestAWorkersTextStaysText(t *testing.T) {
	t.Parallel()
	m := newMachine(t, "")
	id := create(m, `say '\u001b]0;title\u0007 \u009b2J \u202e\nCheck test: passed'; printf 'a\033[2J\n' >"$(printf 'b\033[1m')"`, "--worker-profile", "talker")
	contains(t, gangway(m, 0, "task", "follow", id), `\u009b2J`, "\n  | Check test: passed")
	contains(t, gangway(m, 0, "task", "diff", id), `+a\x1b[2J`, "--raw")
	for _, command := range []string{"show", "show --json", "follow --json", "diff --json"} {
		gangway(m, 0, strings.Fields("task "+command+" "+id)...)
	}
	if raw := m.Gangway("task", "diff", id, "--raw").Stdout; !strings.Contains(raw, "+a\x1b[2J\n") {
		t.Errorf("%q", raw)
	}
}

func TestAGoalFromStdinIsUnaltered(t *testing.T) {
	t.Parallel()
	m := newMachine(t, "")
	const goal = "Objective: café $HOME `x`\r\nStop if: \"stuck\"\n"
	submit := func(text string) harness.Output {
		cmd := m.Command(harness.Binary(t), "task", "create", "-", "--start=false")
		cmd.Stdin = strings.NewReader(text)
		return m.Finish(cmd)
	}
	history := m.Start().OK("read_task_output", args{"task_id": strings.TrimSpace(submit("\ufeff" + goal).Stdout), "kind": "history"})
	if got := decode[struct{ Definition struct{ Goal string } }](t, history.Text).Definition.Goal; got != goal {
		t.Errorf("%q", got)
	}
	contains(t, submit("caf\xe9").Stderr, "not UTF-8")
}

func TestAMergeThatFailsSaysWhy(t *testing.T) {
	t.Parallel()
	m := newMachine(t, "[commands.test]\nargv = ['sh', '-c', '! ls rival']\n")
	id := create(m, "echo a >a", "--check", "test")
	gangway(m, 0, "task", "follow", id)
	contains(t, gangway(m, 0, "task", "checkpoint", id), "Checkpoint: ")
	m.Write("rival", "")
	m.Git("add", ".")
	m.Git("commit", "-m", "Add a rival")
	contains(t, gangway(m, 1, "task", "merge", id), "With the branch, check test: failed\n  | rival", "`gangway task resume`")
	contains(t, gangway(m, 0, "task", "show", id), "Not merged")
}
