package change_test

import (
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"gangway/e2e/harness"
)

func undo(s *harness.Server, change *harness.Reply) *harness.Reply {
	s.Machine.T.Helper()
	return s.OK("undo_change", args{"change_id": change.Field("change_id")})
}

func TestAnyRunOfChangesCanBeUndoneAndRedone(t *testing.T) {
	harness.Slow(t)
	m := harness.NewMachine(t)
	m.Write("a/a", strings.Repeat("large enough for a backup file ", 10000))
	m.Write("b", "script")
	harness.Check(t, os.Chmod(m.Path("b"), 0o750))
	harness.Check(t, os.Symlink("../b", m.Path("a/c")))
	s := m.Start()
	random := rand.New(rand.NewPCG(1, 2))
	pick := func(choices ...string) string { return choices[random.IntN(len(choices))] }
	somePath := func() string { return pick("", "", "a/", "b/", "c/a/") + pick("a", "b", "c") }

	var changes []*harness.Reply
	states := []map[string]string{tree(m)}
	for len(changes) < 80 {
		name, call := "manage_files", args{"action": pick("move", "move", "copy", "copy", "delete", "mkdir", "write", "write"), "path": somePath(), "recursive": true}
		switch call["action"] {
		case "write":
			name, call = "write_file", args{"path": somePath(), "content": fmt.Sprint(random.IntN(3)), "mode": pick("overwrite", "append")}
		case "move", "copy":
			call["destination"], call["overwrite"] = somePath(), true
		}
		if reply := s.Call(name, call); reply.IsError {
			expectTree(m, states[len(changes)])
		} else {
			changes, states = append(changes, reply), append(states, tree(m))
		}
	}
	for i, change := range slices.Backward(changes) {
		changes[i] = undo(s, change)
		expectTree(m, states[i])
	}
	for i, undoing := range changes {
		undo(s, undoing)
		expectTree(m, states[i+1])
	}
}

func TestUndoNeverLosesLaterWork(t *testing.T) {
	m := harness.NewMachine(t)
	s := m.Start()
	for _, c := range []struct {
		call   args
		edited string
	}{
		{args{"action": "copy", "path": "file", "destination": "copy"}, "copy"},
		{args{"action": "delete", "path": "file"}, "file"},
		{args{"action": "move", "path": "file", "destination": "moved"}, "file"},
		{args{"action": "move", "path": "file", "destination": "moved", "overwrite": true}, "moved"},
		{args{"action": "mkdir", "path": "folder"}, "folder/new"},
	} {
		m.Write("file", "same")
		id := s.OK("manage_files", c.call).Field("change_id")
		m.Write(c.edited, "size")
		before := tree(m)
		s.Fails("undo_change", args{"change_id": id}, "conflict/changed_since")
		expectTree(m, before)
	}
	created := s.OK("write_file", args{"path": "new/ours", "content": "x"})
	m.Write("new/theirs", "y")
	undo(s, created)
	m.Expect("new/theirs", "y")
	s.Fails("undo_change", args{"change_id": created.Field("change_id")}, "conflict/already_undone")
	s.Fails("undo_change", args{"change_id": "../nonsense"}, "not_found/change_not_found")
}

func TestUndoTakesTheAuthorityOfTheChange(t *testing.T) {
	m := harness.NewMachine(t)
	m.Write("../elsewhere/file", "")
	byFull := args{"change_id": m.Start("--profile", "full").OK("write_file", args{"path": "file", "content": "x"}).Field("change_id")}
	agent := m.Start()
	agent.Fails("undo_change", byFull, "authorization_denied/borrowed_authority")
	byAgent := args{"change_id": agent.OK("write_file", args{"path": "notes", "content": "x"}).Field("change_id")}
	m.Start("--workspace", m.Path("../elsewhere")).Fails("undo_change", byAgent, "authorization_denied/borrowed_authority")
	m.Configure(fmt.Sprintf("[workspaces.work]\npath = %q\nread_only = true\n", m.Work))
	m.Start().Fails("undo_change", byAgent, "policy_denied/workspace_read_only")
}

func TestUndoFromTheTerminal(t *testing.T) {
	m := harness.NewMachine(t)
	m.Write("file", "old")
	id := m.Start("--profile", "full").OK("write_file", args{"path": "file", "content": "new", "mode": "overwrite"}).Field("change_id")
	if listed := m.Gangway("undo").Stdout; !strings.Contains(listed, id) || !strings.Contains(listed, "edit file") {
		t.Fatal(listed)
	}
	fromHome := m.Command(harness.Binary(t), "undo", id)
	fromHome.Dir = m.Home
	if output := m.Finish(fromHome); output.Exit != 0 {
		t.Fatal(output)
	}
	m.Expect("file", "old")
	if output := m.Gangway("undo", id); output.Exit != 1 || !strings.Contains(output.Stderr, "already_undone") {
		t.Fatal(output)
	}
}

func TestUndoPrintsNothingThatSteersATerminal(t *testing.T) {
	t.Parallel()
	const steering = "\u009b\u202e"
	m := harness.NewMachine(t)
	m.Write("in"+steering+"/kept", "")
	s := m.Start("--workspace", "w="+m.Path("in"+steering))
	id := s.OK("write_file", harness.Args{"path": "a" + steering, "content": "a"}).Field("change_id")
	for _, command := range [][]string{{"undo"}, {"undo", id}} {
		if out := m.Gangway(command...); out.Exit != 0 || strings.ContainsAny(out.Stdout, steering) || !strings.Contains(out.Stdout, `a\u009b`) {
			t.Errorf("%v: %+q", command, out.Stdout+out.Stderr)
		}
	}
}

func TestTheJournalIsBounded(t *testing.T) {
	for limit, kept := range map[string]int{"max_changes = 4": 4, "max_total_mib = 1": 3} {
		m := harness.NewMachine(t)
		m.Configure("[undo]\n" + limit)
		s := m.Start()
		var ids []string
		for i := range 8 {
			ids = append(ids, s.OK("write_file", args{"path": "file", "mode": "overwrite", "content": strings.Repeat(fmt.Sprint(i), 300<<10)}).Field("change_id"))
		}
		var listed struct{ Changes []struct{} }
		harness.Check(t, json.Unmarshal([]byte(m.Gangway("undo", "--json").Stdout), &listed))
		if backups, _ := filepath.Glob(filepath.Join(m.State, "undo", "*.backup")); len(listed.Changes) != kept || len(backups) != kept {
			t.Errorf("%s: %d changes and %d backups, want %d", limit, len(listed.Changes), len(backups), kept)
		}
		s.Fails("undo_change", args{"change_id": ids[0]}, "not_found/change_not_found")
		s.OK("undo_change", args{"change_id": ids[7]})
	}
}

func TestADamagedBackupRestoresNothing(t *testing.T) {
	m := harness.NewMachine(t)
	m.Write("file", strings.Repeat("x", 300<<10))
	s := m.Start()
	id := s.OK("write_file", args{"path": "file", "mode": "overwrite", "content": "new"}).Field("change_id")
	harness.Check(t, os.Truncate(filepath.Join(m.State, "undo", id+".backup"), 10))
	s.Fails("undo_change", args{"change_id": id}, "integrity_error/journal_damaged")
	m.Expect("file", "new")
}
