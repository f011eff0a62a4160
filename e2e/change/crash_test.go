package change_test

import (
	"fmt"
	"maps"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"gangway/e2e/harness"
)

const patchedFiles = 60

// patchMachine holds files for a patch that edits, creates and deletes, and
// returns the command that applies it.
func patchMachine(t *testing.T) (*harness.Machine, *exec.Cmd) {
	m := harness.NewMachine(t)
	patch := "*** Begin Patch\n"
	for i := range patchedFiles {
		m.Write(fmt.Sprintf("edit%02d", i), "old\n")
		m.Write(fmt.Sprintf("delete%02d", i), "old\n")
		patch += fmt.Sprintf("*** Update File: edit%02[1]d\n@@\n-old\n+new\n*** Add File: made/%[1]d/add\n+new\n*** Delete File: delete%02[1]d\n", i)
	}
	return m, m.Command(harness.Binary(t), "call", "apply_patch", fmt.Sprintf(`{"patch":%q}`, patch+"*** End Patch\n"))
}

func holds(m *harness.Machine, name, content string) bool {
	found, _ := os.ReadFile(m.Path(name))
	return string(found) == content
}

// killWhen starts cmd and kills it the moment that ready says so.
func killWhen(t *testing.T, cmd *exec.Cmd, ready func() bool) {
	t.Helper()
	harness.Check(t, cmd.Start())
	ended := make(chan error, 1)
	go func() { ended <- cmd.Wait() }()
	for !ready() && len(ended) == 0 {
		time.Sleep(20 * time.Microsecond)
	}
	_ = cmd.Process.Kill() // It may have finished.
	<-ended
}

// halfPatched returns a machine whose patch was killed between two files, and its state before.
func halfPatched(t *testing.T) (*harness.Machine, map[string]string) {
	for range 30 {
		m, cmd := patchMachine(t)
		before := tree(m)
		killWhen(t, cmd, func() bool { return holds(m, "edit01", "new\n") })
		if holds(m, "edit01", "new\n") && holds(m, fmt.Sprint("edit", patchedFiles-1), "old\n") {
			return m, before
		}
	}
	t.Fatal("no kill landed in the middle of the patch")
	return nil, nil
}

func TestAKilledPatchIsRolledBackByTheNextCall(t *testing.T) {
	harness.Slow(t)
	m, before := halfPatched(t)
	s := m.Start("--profile", "review")
	if reply := s.OK("read_file", args{"path": "edit00"}); reply.Text != "old\n" || !strings.Contains(reply.Field("notice"), "rolled back") {
		t.Fatalf("%q %s", reply.Text, reply.JSON)
	}
	expectTree(m, before)
	if reply := s.OK("read_file", args{"path": "edit00"}); reply.Field("notice") != "" {
		t.Fatalf("told twice: %s", reply.JSON)
	}
}

func TestRecoveryKeepsNewerWork(t *testing.T) {
	m, want := halfPatched(t)
	edited := []string{"edit00", "delete00", "made/0/add", fmt.Sprint("edit", patchedFiles-1)}
	for _, name := range edited {
		m.Write(name, "the user's\n")
	}
	// A server for another project recovers first, and learns nothing of it.
	m.Write("../elsewhere/file", "")
	if reply := m.Start("--workspace", m.Path("../elsewhere")).OK("read_file", args{"path": "file"}); reply.Field("notice") != "" {
		t.Fatal(reply.JSON)
	}
	notice := m.Start().OK("read_file", args{"path": "edit01"}).Field("notice")
	for _, name := range edited {
		m.Expect(name, "the user's\n")
		if !strings.Contains(notice, name) || !strings.Contains(notice, "conflict") {
			t.Errorf("%s is not reported in: %s", name, notice)
		}
		delete(want, name)
	}
	for _, name := range edited[:2] {
		if kept, _ := filepath.Glob(m.Path("gangway-*/" + name)); len(kept) != 1 || !strings.Contains(notice, filepath.Base(filepath.Dir(kept[0]))) {
			t.Errorf("the displaced version of %s is in %q", name, kept)
		}
	}
	got := tree(m)
	for name := range want {
		if got[name] != want[name] {
			t.Errorf("%s was not rolled back", name)
		}
	}
}

func TestKillsAtAnyPointLeaveAllOrNothing(t *testing.T) {
	harness.Slow(t)
	whole, cmd := patchMachine(t)
	before, started := tree(whole), time.Now()
	if output := whole.Finish(cmd); output.Exit != 0 {
		t.Fatal(output)
	}
	after, span := tree(whole), time.Since(started)
	random := rand.New(rand.NewPCG(3, 4))
	killWithin := func(cmd *exec.Cmd, span time.Duration) {
		at := time.Now().Add(time.Duration(random.Int64N(int64(span))))
		killWhen(t, cmd, func() bool { return time.Now().After(at) })
	}
	for range 8 {
		m, cmd := patchMachine(t)
		killWithin(cmd, span)
		killWithin(m.Command(harness.Binary(t), "call", "list_files"), span/4)
		if output := m.Gangway("call", "list_files"); output.Exit != 0 {
			t.Fatal(output)
		}
		if !maps.Equal(tree(m), after) {
			expectTree(m, before)
		}
	}
}
