//go:build hosts

package service_test

import (
	"encoding/json"
	"os"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/nats-io/nats-server/v2/server"

	"gangway/e2e/harness"
)

// underScript has a script for systemd, which can be made to refuse, and starts nothing again.
// Like systemd, it hands on none of the caller's variables.
func underScript(t *testing.T) *harness.Machine {
	t.Parallel()
	m := inDefaultPlaces(t)
	run := `env -i HOME="$HOME" '` + harness.Binary(t) + `' service run "$HOME/.local/state/gangway/service" >/dev/null 2>&1`
	m.Script("../bin/systemctl", `cd "$HOME"
case $3 in
enable) test ! -e refuse ;;
start) if [ -e slow ]; then `+run+`; else `+run+` & echo $! > pid; fi ;;
stop) if [ -e pid ]; then kill "$(cat pid)"; rm pid; fi ;;
esac`)
	m.Env = append(m.Env, "PATH="+m.Path("../bin")+":"+os.Getenv("PATH"))
	t.Cleanup(func() { m.Gangway("service", "stop") })
	return m
}

func serviceAfter(m *harness.Machine, words ...string) (status serviceStatus) {
	m.T.Helper()
	output := m.Gangway(append([]string{"service", "--json"}, words...)...)
	if json.Unmarshal([]byte(output.Stdout), &status) != nil || output.Exit != 0 {
		m.T.Fatalf("service %v: %+v", words, output)
	}
	return status
}

func TestACrashIsToldFromAStop(t *testing.T) {
	m := underScript(t)
	serviceAfter(m, "install", "serve", "--listen", "127.0.0.1:0")
	for signal, want := range map[syscall.Signal]string{syscall.SIGKILL: "failed", syscall.SIGTERM: "stopped"} {
		status := serviceAfter(m, "status")
		if status.State != "running" {
			status = serviceAfter(m, "start")
		}
		if status.PID == 0 {
			t.Fatalf("%+v", status)
		}
		harness.Check(t, os.Remove(m.Path("../home/pid")))
		harness.Check(t, syscall.Kill(status.PID, signal))
		harness.Eventually(t, "the service has ended", func() bool {
			status = serviceAfter(m, "status")
			return status.PID == 0
		})
		if status.State != want || status.LogFile == "" {
			t.Errorf("after %v: %+v", signal, status)
		}
	}
}

func TestAQuickFailureKeepsItsReason(t *testing.T) {
	m := underScript(t)
	serviceAfter(m, "install", "serve", "--listen", "127.0.0.1:0")
	serviceAfter(m, "stop")
	m.Write("../home/slow", "")
	m.Write("../home/.config/gangway/config.toml", "profil = 'full'")
	refused(t, m.Gangway("service", "start"), "unknown key")
}

func TestARefusedInstallKeepsTheEarlierCommand(t *testing.T) {
	m := underScript(t)
	serviceAfter(m, "install", "serve", "--listen", "127.0.0.1:0", "--profile", "review")
	m.Write("../home/refuse", "")
	refused(t, m.Gangway("service", "install", "serve", "--listen", "127.0.0.1:0", "--profile", "full"), "service_manager")
	serviceAfter(m, "stop")
	m.Dial(serviceAfter(m, "start").URL, m.Token("owner")).Fails("run_command", args{"command": "true"}, "policy_denied/profile")
}

func TestAGatewayKeepsItsLoginToTheCluster(t *testing.T) {
	nats, err := server.NewServer(&server.Options{
		Host: "127.0.0.1", Port: server.RANDOM_PORT, Username: "fleet", Password: "secret", JetStream: true, StoreDir: t.TempDir(), NoSigs: true,
	})
	harness.Check(t, err)
	nats.Start()
	t.Cleanup(func() { nats.Shutdown(); nats.WaitForShutdown() })
	if !nats.ReadyForConnections(time.Minute) {
		t.Fatal("NATS did not start")
	}
	m := underScript(t)
	m.Env = append(m.Env, "NATS_USER=fleet", "NATS_PASSWORD=secret")
	if status := serviceAfter(m, "install", "gateway", "--listen", "127.0.0.1:0", "--nats", nats.ClientURL()); status.State != "running" {
		t.Fatalf("%+v", status)
	}
	serviceAfter(m, "install", "serve", "--listen", "127.0.0.1:0")
	if strings.Contains(m.Read("../home/.local/state/gangway/service/service.json"), "NATS_") {
		t.Fatal("a service that runs commands was given the cluster's login")
	}
}
