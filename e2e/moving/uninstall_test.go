package moving_test

import (
	"os"
	"path/filepath"
	"reflect"
	"strings"
	"testing"

	"gangway/e2e/harness"
)

var hostFiles = map[string]string{
	"../home/.codex/config.toml": "\ufeff# Café\r\nmodel = \"o9\"\r\n\r\n[mcp_servers.other]\r\ncommand = \"x\"\r\n",
	"../home/.cursor/mcp.json":   "{\n\t// Mine.\n\t\"mcpServers\": {\n\t\t\"other\": {\"command\": \"x\"},\n\t},\n}",
}

func installed(t *testing.T) *harness.Machine {
	t.Parallel()
	m := harness.NewMachine(t)
	for name, text := range hostFiles {
		m.Write(name, text)
	}
	ok(m, "setup", "codex", "cursor", "--yes")
	ok(m, "browser", "setup", "--no-pair")
	ok(m, "call", "write_file", `{"path":"a","content":"a"}`)
	return m
}

func expectHostsAsTheyWere(m *harness.Machine) {
	m.T.Helper()
	for name, text := range hostFiles {
		m.Expect(name, text)
	}
}

func TestUninstallLeavesHostsAsTheyWereAndKeepsTheState(t *testing.T) {
	m := installed(t)
	before := filesUnder(t, m.Home)
	for _, flags := range [][]string{{}, {"--purge"}, {"--json"}, {"--yes", "--purge", "--dry-run"}} {
		ok(m, append([]string{"uninstall"}, flags...)...)
		if !reflect.DeepEqual(filesUnder(t, m.Home), before) || !m.Exists("../state/browser-extension/unpacked") || !m.Exists("../state/undo") {
			t.Fatalf("%v changed something", flags)
		}
	}
	ok(m, "setup", "codex", "--yes", "--env", "dev")
	expectAll(t, ok(m, "uninstall", "--yes"), "Codex", "Cursor", "It stays.", "gangway uninstall --env dev", ".bak")
	ok(m, "uninstall", "--yes", "--env", "dev")
	expectHostsAsTheyWere(m)
	// With nothing else left to agree to, a flag alone still deletes nothing.
	ok(m, "uninstall", "--purge")
	if m.Exists("../state/browser-extension/unpacked") || !strings.Contains(ok(m, "undo"), "write_file") {
		t.Error("the extension stayed, or the history went")
	}
}

func TestOneBrokenFileHoldsUpNoOtherHost(t *testing.T) {
	m := installed(t)
	m.Write("../home/.claude.json", "{“mcpServers”")
	m.Configure("profil = 1")
	expectAll(t, refused(m, "uninstall", "--yes", "--purge"), ".claude.json", "config.toml:1")
	if expectHostsAsTheyWere(m); !m.Exists("../state/ledger.sqlite") {
		t.Error("the state went")
	}
}

func TestPurgeWaitsForJobsWorktreesAndServers(t *testing.T) {
	harness.Slow(t)
	m := installed(t).Delegating("")
	s := m.Start()
	task := s.Ends(s.Begin("echo precious >work.txt", nil), "completed").Task.ID
	job := s.OK("run_command", harness.Args{"command": "sleep 600", "wait_ms": 0}).Field("job_id")
	expectAll(t, refused(m, "uninstall", "--yes", "--purge"), "gangway job cancel "+job, "gangway task close "+task+" --discard", "has its ledger open", "state_in_use")
	m.Expect("../state.work/trees/"+task+"/work.txt", "precious\n")

	ok(m, "job", "cancel", job)
	ok(m, "task", "close", task, "--discard")
	ok(m, "rules", "add", "own", "--description", "Own", "--example", "a", "--command-pattern", "a")
	harness.Check(t, s.Close())
	expectAll(t, ok(m, "uninstall", "--yes", "--purge"), "Deleted the state.")
	if m.Exists("../state") || m.Exists("../state.work") {
		t.Errorf("left behind: %s", ok(m, "uninstall"))
	}
	if rescued := strings.TrimSpace(m.Git("for-each-ref", "--format=%(refname)", "refs/gangway/rescued")); m.Git("show", rescued+":work.txt") != "precious\n" {
		t.Error("the task's work is lost")
	}
}

func TestPurgeIsNotFooledByANameThatGangwayUses(t *testing.T) {
	t.Parallel()
	m := harness.NewMachine(t)
	m.Write("../state/plugins/a.go", "mine")
	ok(m, "call", "write_file", `{"path":"a","content":"a"}`)
	for _, theirs := range []string{"state/plugins/a.go", "state/undo/notes.txt", "state/acme/main.go", "state/setup", "state/public-url/a", "state.work/runs/a.csv"} {
		m.Write("../"+theirs, "mine")
		expectAll(t, refused(m, "uninstall", "--yes", "--purge"), "may not be Gangway's alone")
		m.Expect("../"+theirs, "mine")
		harness.Check(t, os.Remove(m.Path("../"+theirs)))
		_ = os.Remove(filepath.Dir(m.Path("../" + theirs))) // It stays if Gangway's files are in it.
	}
	expectAll(t, ok(m, "uninstall", "--yes", "--purge"), "Deleted the state.")
}

func TestPurgeTakesOnlyWhatIsGangways(t *testing.T) {
	m := installed(t)
	for _, theirs := range []string{"../state/thesis.txt", "../state.work/thesis.txt"} {
		m.Write(theirs, "mine")
		expectAll(t, refused(m, "uninstall", "--yes", "--purge"), "may not be Gangway's alone", "thesis.txt")
		harness.Check(t, os.Remove(m.Path(theirs)))
	}

	usual := m.Path("../usual/gangway")
	m.Env = append(m.Env, "GANGWAY_STATE_DIR="+usual, "XDG_STATE_HOME="+m.Path("../usual"), "LOCALAPPDATA="+m.Path("../usual"))
	ok(m, "call", "write_file", `{"path":"b","content":"b"}`)
	m.Write("../usual/gangway/thesis.txt", "mine")
	expectAll(t, ok(m, "uninstall", "--yes", "--purge"), "not Gangway's")
	if left, _ := os.ReadDir(usual); len(left) != 1 {
		t.Errorf("left %v", left)
	}
	m.Expect("../usual/gangway/thesis.txt", "mine")

	m.Write("../other/cache/a", "mine")
	expectAll(t, refused(m, "uninstall", "--yes", "--purge", "--state-dir", m.Path("../other")), "may not be Gangway's own")
	m.Expect("../other/cache/a", "mine")
}
