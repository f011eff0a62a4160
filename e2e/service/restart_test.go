//go:build hosts && unix

package service_test

import (
	"fmt"
	"os"
	"runtime"
	"slices"
	"strings"
	"testing"

	"gangway/e2e/harness"
)

// linkedBinary is a link to the binary, as a package manager makes. point leads it elsewhere.
func linkedBinary(m *harness.Machine) (link string, point func(target string)) {
	link = m.Path("../gangway")
	point = func(target string) {
		_ = os.Remove(link) // It is absent at first.
		harness.Check(m.T, os.Symlink(target, link))
	}
	point(harness.Binary(m.T))
	return link, point
}

func TestARestartKeepsJobsAndTokens(t *testing.T) {
	t.Parallel()
	m := harness.NewMachine(t)
	m.Configure("")
	front := m.Serve(admin...)
	token := m.Token("owner")
	s := m.Dial(front.URL, token)
	if status := s.OK("get_restart_status", nil).Field("status"); status != "none" {
		t.Fatalf("before any restart: %s", status)
	}
	job := holdJob(s)
	supervisor := m.Supervisor(job)
	for round := range 2 {
		m.Write("../config.toml", fmt.Sprintf("[commands.round]\nargv = ['sh', '-c', 'echo round %d$GANGWAY_RESTART$GANGWAY_RESTART_STATE.']", round))
		id := s.OK("restart_server", args{"delay_seconds": 2}).Field("restart_id")
		s.Fails("restart_server", nil, "conflict/restart_under_way")
		awaitRestart(m, id, "ready")
		s = m.Dial(front.URL, token)
		if latest := s.OK("get_restart_status", nil); latest.Field("restart_id") != id || latest.Field("to_version") == "" {
			t.Fatalf("the latest restart: %s", latest.JSON)
		}
		if reply := s.OK("run_command", args{"name": "round"}); !strings.Contains(reply.Text+reply.JSON, fmt.Sprintf("round %d.", round)) {
			t.Fatalf("the new configuration is not in force: %s %s", reply.Text, reply.JSON)
		}
	}
	finishJob(s, job)
	if runtime.GOOS == "linux" {
		harness.Eventually(t, "the supervisor is reaped", func() bool {
			_, err := os.Stat(fmt.Sprint("/proc/", supervisor))
			return err != nil
		})
	}
	s.Fails("get_restart_status", args{"restart_id": "../ledger"}, "not_found/unknown_restart")
	harness.Check(t, front.Stop())
}

func TestWhatIsBrokenDoesNotTakeTheServerDown(t *testing.T) {
	t.Parallel()
	m := harness.NewMachine(t)
	m.Configure("")
	binary, point := linkedBinary(m)
	url := start(m, binary, admin...)
	token := m.Token("owner")
	s := m.Dial(url, token)
	for config, want := range map[string]string{
		"profil = 'full'": `<config>:1: unknown key "profil"`,
		"[serve]\ntls_cert = '/no/cert'\ntls_key = '/no/key'": "certificate",
		"[service]\nlog_file = 'work'":                        "not a regular file",
	} {
		m.Write("../config.toml", config)
		if problem := s.Fails("restart_server", nil, "invalid_request/new_config"); !strings.Contains(problem.Message, want) {
			t.Errorf("want %s, got %s", want, problem.Message)
		}
	}
	m.Write("../config.toml", "")
	for _, text := range []string{"exit 0", "kill -9 $$", `echo '{"version":"0.0.1","ledger_version":1}'`} {
		point(m.Script("../broken", text))
		s.Fails("restart_server", nil, "invalid_request/new_binary")
	}
	point(m.Script("../broken", `echo '{"version":"9","ledger_version":999,"state_dir":"/elsewhere"}'`))
	s.Fails("restart_server", nil, "invalid_request/new_config")
	if status := s.OK("get_restart_status", nil).Field("status"); status != "refused" {
		t.Fatalf("a refusal is on record as %s", status)
	}

	// This one passes the check, and is then gone.
	point(m.Script("../vanishing", `rm "$0"; exec '`+harness.Binary(t)+`' "$@"`))
	awaitRestart(m, s.OK("restart_server", nil).Field("restart_id"), "failed")
	harness.Eventually(t, "the old program serves again", func() bool { return listening(url) })
	point(harness.Binary(t))
	awaitRestart(m, m.Dial(url, token).OK("restart_server", nil).Field("restart_id"), "ready")
}

func TestAFailedStartIsOnRecord(t *testing.T) {
	t.Parallel()
	for flag, want := range map[string]string{"--listen " + takenPort(t).Addr().String(): "cannot listen", "--config ../broken.toml": "unknown key"} {
		m := harness.NewMachine(t)
		m.Write("../broken.toml", "profil = 'full'")
		binary, point := linkedBinary(m)
		url := start(m, binary, admin...)
		point(m.Script("../unlucky", fmt.Sprintf(`exec '%s' "$@" ${GANGWAY_RESTART:+%s}`, harness.Binary(t), flag)))
		id := m.Dial(url, m.Token("owner")).OK("restart_server", nil).Field("restart_id")
		if outcome := awaitRestart(m, id, "failed"); !strings.Contains(outcome, want) {
			t.Fatal(outcome)
		}
	}
}

func TestAConnectedMachineRestarts(t *testing.T) {
	t.Parallel()
	g, m := harness.NewMachine(t).Gateway(), harness.NewMachine(t)
	link := g.Enrol("laptop", m, admin...)
	harness.Check(t, os.Remove(m.Path("../join-token")))
	s := m.Dial(g.Origin+"/mcp", g.Token("owner"))
	job := holdJob(s)
	id := s.OK("restart_server", nil).Field("restart_id")
	link.AwaitLog("msg=connected", 2)
	g.AwaitLog("machine connected", 2)
	if status := s.OK("get_restart_status", args{"restart_id": id}).Field("status"); status != "ready" {
		t.Fatal(status)
	}
	finishJob(s, job)
}

func TestACheckServesNothing(t *testing.T) {
	t.Parallel()
	m := harness.NewMachine(t)
	if output := m.Gangway("serve", "--check", "--listen", "127.0.0.1:0"); output.Exit != 0 || m.Exists("../state/ledger.sqlite") {
		t.Fatalf("%+v", output)
	}
	if output := m.Gangway("serve", "--check", "--listen", "127.0.0.1:0", "--workspace", "mistyped"); output.Exit != 0 || !strings.Contains(output.Stderr, "mistyped") {
		t.Fatalf("%+v", output)
	}
	refused(t, m.Gangway("serve", "--check", "--listen", "127.0.0.1:0", "--profile", "review", "--agent-socket", "agents"), "read-only")
	refused(t, m.Gangway("gateway", "--check", "--listen", takenPort(t).Addr().String()), "cannot listen")
	refused(t, m.Gangway(slices.Concat([]string{"call", "restart_server", "{}"}, admin)...), "not_restartable")
}
