//go:build hosts

package sandbox

import (
	"encoding/json"
	"os/exec"
	"strings"
	"testing"

	"gangway/e2e/harness"
	"gangway/internal/health"
)

func sandboxCheck(t *testing.T, encoded string) health.Check {
	t.Helper()
	var report health.Report
	harness.Check(t, json.Unmarshal([]byte(encoded), &report))
	for _, check := range report.Checks {
		if check.Name == "sandbox" {
			return check
		}
	}
	t.Fatalf("no check of the sandbox in %s", encoded)
	return health.Check{}
}

func TestTheSandboxIsReported(t *testing.T) {
	everywhere(t, func(b *box) {
		for _, report := range []string{b.Finish(b.gangway("doctor", "--json")).Stdout, b.connect().OK("diagnose_runtime", nil).JSON} {
			check := sandboxCheck(b.t, report)
			if check.Status == health.Fail || !strings.HasPrefix(check.Detail, b.backend+" kept") || strings.Contains(check.Detail, "cannot hide secret") != (b.backend == landlock) {
				b.t.Fatalf("%+v", check)
			}
		}
		if info := b.connect().OK("server_info", nil).JSON; !strings.Contains(info, `"sandbox":"`+b.backend+`"`) {
			b.t.Fatal(info)
		}
	})
}

func TestWithoutASandbox(t *testing.T) {
	t.Parallel()
	m := harness.NewMachine(t)
	m.Configure("[sandbox]\nbackend = 'none'")
	if check := sandboxCheck(t, m.Gangway("doctor", "--json").Stdout); check.Status != health.Warn || m.Start().OK("run_command", args{"command": "true"}).Field("sandbox") != "none" {
		t.Fatalf("%+v", check)
	}

	// A back end that this system lacks is never replaced by a weaker one.
	m.Configure("[sandbox]\nbackend = 'seatbelt'\nrequired = true")
	if e := m.Start().Fails("run_command", args{"command": "touch ran"}, "unavailable/sandbox_unavailable"); e.SideEffectsStarted || m.Exists("ran") {
		t.Fatalf("%+v", e)
	}
	if check := sandboxCheck(t, m.Gangway("doctor", "--json").Stdout); check.Status != health.Fail {
		t.Fatalf("%+v", check)
	}
	if name := m.Start("--profile", "full").OK("run_command", args{"command": "true"}).Field("sandbox"); name != "none" {
		t.Fatal(name)
	}

	for _, bad := range []string{"backend = 'docker'", "backend = 'none'\nrequired = true", "env = ['=x']", "read = ['']", "net = false"} {
		m.Configure("[sandbox]\n" + bad)
		if output := m.Gangway("call", "server_info"); output.Exit == 0 || !strings.Contains(output.Stderr, "config.toml:2") {
			t.Fatalf("%s: %+v", bad, output)
		}
	}
}

func TestADoctorWithNoWorkspace(t *testing.T) {
	everywhere(t, func(b *box) {
		cmd := b.gangway("doctor", "--json")
		cmd.Dir = b.Home
		if check := sandboxCheck(b.t, b.Finish(cmd).Stdout); check.Status == health.Fail {
			b.t.Fatalf("%+v", check)
		}
	})
}

func TestLandlockStepsInWhereBubblewrapFails(t *testing.T) {
	t.Parallel()
	m := harness.NewMachine(t)
	// As on systems that give users no namespaces.
	restricted := func(arguments ...string) *exec.Cmd {
		return m.Command(harness.Need(t, "bwrap"), append([]string{"--dev-bind", "/", "/", "--unshare-user", "--disable-userns", harness.Binary(t)}, arguments...)...)
	}
	if output := m.Finish(restricted("--version")); output.Exit != 0 {
		harness.Lacking(t, "bubblewrap 0.8 or later: "+output.Stderr)
	}
	if name := m.Connect(restricted("stdio")).OK("run_command", args{"command": "true"}).Field("sandbox"); name != landlock {
		t.Fatal(name)
	}
	if check := sandboxCheck(t, m.Finish(restricted("doctor", "--json")).Stdout); check.Status != health.Warn || !strings.Contains(check.Local, "namespaces") {
		t.Fatalf("%+v", check)
	}
}
