//go:build hosts && unix

package service_test

import (
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"gangway/e2e/harness"
)

func TestLogsRotateAndHoldNoPassword(t *testing.T) {
	t.Parallel()
	m := harness.NewMachine(t)
	m.Configure("[service]\nlog_file = 'logs é/server.log'\nlog_max_mib = 1\nlog_backups = 1")
	log := m.Path("../logs é/server.log")
	m.Write("../logs é/server-2020-01-01T00-00-00.000.log", "oldest\n")
	m.Write("../logs é/server.log", strings.Repeat("x", 1<<20-1)+"\n")
	front := m.Serve("--log-level", "debug")
	m.Dial(front.URL, m.Token("owner")).OK("list_files", nil)
	harness.Eventually(t, "only the newest full file is kept", func() bool {
		kept, _ := filepath.Glob(m.Path("../logs é/server-*.log"))
		return len(kept) == 1 && !strings.Contains(kept[0], "server-2020")
	})
	if text := contentOf(t, log); len(text) > 1<<19 || !strings.Contains(text, "tool=list_files") || strings.Contains(text, front.Password) {
		t.Fatalf("password %q, log %.500s", front.Password, text)
	}

	refused(t, m.Gangway("serve", "--log-file", "../new.log", "--listen", front.Listen), "cannot listen")
	info, err := os.Stat(m.Path("../new.log"))
	harness.Check(t, err)
	if text := m.Read("../new.log"); info.Mode().Perm() != 0o600 || !strings.Contains(text, "cannot listen") {
		t.Fatalf("mode %v, log %s", info.Mode(), text)
	}
	refused(t, m.Gangway("serve", "--listen", "127.0.0.1:0", "--log-file", "."), "log_file")
}

func TestEnvironmentsShareNothing(t *testing.T) {
	t.Parallel()
	m := inDefaultPlaces(t)
	for _, base := range []string{".config", "Library/Application Support"} {
		m.Write("../home/"+base+"/gangway-dev/config.toml", "profile = 'review'")
	}
	main, dev := m.Serve(), m.Serve("--env", "dev")
	mainToken, devToken := m.Token("owner"), m.Token("owner", "--env", "dev")
	if dev.Password == "" || dev.Password == main.Password {
		t.Fatal("dev has no owner of its own")
	}
	if statusWith(t, main.URL, devToken) != http.StatusUnauthorized || statusWith(t, dev.URL, mainToken) != http.StatusUnauthorized {
		t.Fatal("a token works in the other environment")
	}
	job := m.Dial(main.URL, mainToken).OK("run_command", args{"command": "true"}).Field("job_id")
	m.Dial(dev.URL, devToken).Fails("run_command", args{"command": "true"}, "policy_denied/profile")
	if !strings.Contains(m.Gangway("job", "list").Stdout, job) || strings.Contains(m.Gangway("job", "list", "--env", "dev").Stdout, job) {
		t.Fatalf("the job %q is not the main environment's alone", job)
	}
	if status := m.Gangway("service", "status", "--env", "dev").Stdout; !strings.HasPrefix(status, "gangway-dev ") {
		t.Fatal(status)
	}
	m.Env = append(m.Env, "GANGWAY_STATE_DIR="+m.State)
	refused(t, m.Gangway("serve", "--env", "dev", "--listen", "127.0.0.1:0"), "env_shared")
}

func TestARunningServerCannotReachADevThatBeginsLater(t *testing.T) {
	t.Parallel()
	m := inDefaultPlaces(t)
	s := m.Dial(m.Serve("--workspace", "../home").URL, m.Token("owner"))
	m.Serve("--env", "dev")
	s.Fails("list_files", args{"path": ".local/state/gangway-dev"}, "policy_denied/reserved_path")
	s.Fails("write_file", args{"path": ".local/state/gangway-dev/service/service.json", "content": "{}"}, "policy_denied/reserved_path")
}

func TestAdviceOnAPasswordKeepsToItsEnvironment(t *testing.T) {
	t.Parallel()
	m := inDefaultPlaces(t)
	main := m.Serve()
	token := m.Token("owner")
	log, err := os.Create(m.Path("../log"))
	harness.Check(t, err)
	defer log.Close()
	dev := m.Command(harness.Binary(t), "serve", "--env", "dev", "--listen", "127.0.0.1:0")
	dev.Stdout = log
	harness.Check(t, dev.Start())
	defer func() { _, _ = dev.Process.Kill(), dev.Wait() }()
	harness.Eventually(t, "it listens", func() bool { return strings.Contains(m.Read("../log"), "/mcp\n") })
	_, advice, _ := strings.Cut(m.Read("../log"), "with: gangway ")
	advice, _, _ = strings.Cut(advice, "\n")
	if output := m.Gangway(strings.Fields(advice)...); output.Exit != 0 || !strings.Contains(advice, "rotate-password") {
		t.Fatalf("%s: %+v", advice, output)
	}
	m.Dial(main.URL, token).OK("list_files", nil)
}

// A script stands in for the system's program, which like it runs the last argument.
func TestSleepIsHeldOffOnlyWhileWorkRuns(t *testing.T) {
	t.Parallel()
	m := harness.NewMachine(t)
	for _, name := range []string{"systemd-inhibit", "caffeinate"} {
		m.Script("../bin/"+name, `trap 'rm "$HOME/awake"' EXIT; trap exit TERM; touch "$HOME/awake"; for last; do :; done; "$last"`)
	}
	m.Env = append(m.Env, "PATH="+m.Path("../bin")+":"+os.Getenv("PATH"))
	awake := func() bool { return m.Exists("../home/awake") }
	asleep := func() bool { return !awake() }
	first := m.Serve("--keep-awake")
	token := m.Token("owner")
	if awake() {
		t.Fatal("an idle server holds off sleep")
	}
	job := holdJob(m.Dial(first.URL, token))
	harness.Eventually(t, "sleep is held off", awake)
	harness.Check(t, first.Process.Process.Kill())
	harness.Eventually(t, "a crash lets go", asleep)

	second := m.Serve("--keep-awake")
	harness.Eventually(t, "the job alone holds off sleep", awake)
	finishJob(m.Dial(second.URL, token), job)
	harness.Eventually(t, "an idle server lets go", asleep)
}
