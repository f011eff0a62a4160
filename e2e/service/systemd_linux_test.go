//go:build hosts

package service_test

import (
	"encoding/json"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"testing"

	"gangway/e2e/harness"
)

// odd holds all that systemd or a shell would read as more than text.
const odd = `a b'c"d %h $HOME ${USER} \n; é`

// oddMachine has that text in the paths of its binary and its state.
func oddMachine(t *testing.T) (m *harness.Machine, binary string) {
	m = inDefaultPlaces(t)
	m.Write("../"+odd+"/file", "found\n")
	binary = m.Path("../" + odd + "/gangway")
	harness.Check(t, os.Symlink(harness.Binary(t), binary))
	// A socket's path must be short.
	runtimeDir, err := os.MkdirTemp("", "run")
	harness.Check(t, err)
	t.Cleanup(func() { _ = os.RemoveAll(runtimeDir) })
	m.Env = append(m.Env, "XDG_STATE_HOME="+m.Path("../"+odd+"/state"), "XDG_RUNTIME_DIR="+runtimeDir)
	return m, binary
}

func TestSystemdAcceptsTheUnits(t *testing.T) {
	t.Parallel()
	analyze := harness.Need(t, "systemd-analyze")
	m, binary := oddMachine(t)
	for scope, flag := range map[string]string{"--user": "--system=false", "--system": "--system"} {
		unit := m.Finish(m.Command(binary, "service", "install", "serve", "--env", "verified", "--listen", "127.0.0.1:0", "--dry-run", flag))
		m.Write("../units/gangway.service", unit.Stdout)
		if verdict := m.Finish(m.Command(analyze, scope, "verify", m.Path("../units/gangway.service"))); unit.Exit != 0 || verdict.Exit != 0 || strings.Contains(verdict.Stderr, "gangway") {
			t.Errorf("%+v\n%+v", unit, verdict)
		}
	}
	if m.Exists("../home/.config/systemd") {
		t.Error("a dry run installed something")
	}
}

func TestAnInstallThatCannotWorkLeavesNothing(t *testing.T) {
	t.Parallel()
	m, _ := oddMachine(t)
	install := func(words ...string) harness.Output {
		return m.Gangway(append([]string{"service", "install"}, words...)...)
	}
	const unit = "../home/.config/systemd/user/gangway.service"
	refused(t, install(), "usage")
	refused(t, install("stdio"), "usage")
	refused(t, install("serve", "--listen", takenPort(t).Addr().String()), "cannot listen")
	refused(t, install("serve", "--pass-env", "ABSENT"), "pass_env")
	refused(t, install("connect", "https://gateway.invalid"), "not_enrolled")
	refused(t, install("connect", "https://gateway.invalid", "--token-file", "-"), "token_file")
	refused(t, m.Gangway("service", "start", "--json"), "no_service")
	m.Script("../bin/systemctl", "echo 'Failed to connect to bus' >&2; exit 1")
	m.Env = append(m.Env, "PATH="+m.Path("../bin"))
	refused(t, install("serve", "--listen", "127.0.0.1:0"), "Failed to connect to bus")
	if m.Exists(unit) || m.Gangway("account", "list", "--json").Exit != 0 || strings.Contains(m.Gangway("account", "list").Stdout, "owner") {
		t.Fatal("a failed install left a unit or used up the first password")
	}
	m.Write(unit, "[Service]\n")
	refused(t, install("serve", "--listen", "127.0.0.1:0"), "foreign_service")
	refused(t, m.Gangway("service", "uninstall"), "foreign_service")
	m.Expect(unit, "[Service]\n")
}

func TestWorkGoesOnWhereSleepCannotBeHeldOff(t *testing.T) {
	t.Parallel()
	harness.Need(t, "systemd-inhibit")
	m := harness.NewMachine(t)
	m.Env = append(m.Env, "DBUS_SYSTEM_BUS_ADDRESS=unix:path="+m.Path("../no-bus"))
	s := m.Dial(m.Serve("--keep-awake", "--log-file", "../log").URL, m.Token("owner"))
	job := holdJob(s)
	// The real program gets as far as the bus, so it has taken the arguments.
	harness.Eventually(t, "the log says why", func() bool { return strings.Contains(m.Read("../log"), "Failed to connect to") })
	finishJob(s, job)
}

// ownCgroup makes an empty cgroup below this process's, and ends what is in it with the test.
func ownCgroup(t *testing.T) (*os.File, error) {
	_, own, _ := strings.Cut(contentOf(t, "/proc/self/cgroup"), "0::")
	own, _, _ = strings.Cut(own, "\n")
	top := "/sys/fs/cgroup"
	if _, err := os.Stat(top + "/unified"); err == nil {
		top += "/unified"
	}
	if _, err := os.Stat(filepath.Join(top, own, "cgroup.controllers")); err != nil {
		return nil, err
	}
	dir, err := os.MkdirTemp(filepath.Join(top, own), "gangway-test")
	if err != nil {
		return nil, err
	}
	t.Cleanup(func() {
		harness.Eventually(t, "the test's cgroup is removed", func() bool {
			_ = os.WriteFile(filepath.Join(dir, "cgroup.kill"), []byte("1"), 0) // The removal shows whether it worked.
			var groups []string
			_ = filepath.WalkDir(dir, func(path string, entry fs.DirEntry, err error) error {
				if err == nil && entry.IsDir() {
					groups = append(groups, path)
				}
				return err
			})
			for _, group := range slices.Backward(groups) {
				err = os.Remove(group)
			}
			return err == nil
		})
	})
	return os.Open(dir)
}

// startSystemd runs a user's manager that sees only its own cgroup, an empty /run and no units but the test's.
func startSystemd(t *testing.T, m *harness.Machine) error {
	cgroup, err := ownCgroup(t)
	if err != nil {
		return err
	}
	defer cgroup.Close()
	for _, target := range []string{"default", "basic"} {
		m.Write("../home/.config/systemd/user/"+target+".target", "[Unit]\n")
	}
	isolated := func(then string) []string {
		return []string{"--mount", "--cgroup", "sh", "-ec", "mount -t tmpfs none /run; mkdir -p /run/systemd/system; mount -t cgroup2 none /sys/fs/cgroup; " + then}
	}
	unshare := harness.Need(t, "unshare")
	if trial := m.Finish(m.Command(unshare, isolated("test -x /lib/systemd/systemd")...)); trial.Exit != 0 {
		return errors.New(trial.Stderr)
	}
	manager := m.Command(unshare, isolated(`SYSTEMD_UNIT_PATH="$HOME/.config/systemd/user" exec /lib/systemd/systemd --user --log-target=console`)...)
	manager.Stdout, manager.Stderr = t.Output(), t.Output()
	manager.WaitDelay = 1
	manager.SysProcAttr = &syscall.SysProcAttr{UseCgroupFD: true, CgroupFD: int(cgroup.Fd())}
	if err := manager.Start(); err != nil {
		return err
	}
	t.Cleanup(func() { _, _ = manager.Process.Kill(), manager.Wait() })
	harness.Eventually(t, "systemd answers", func() bool {
		return m.Finish(m.Command("systemctl", "--user", "is-active", "default.target")).Exit == 0
	})
	return nil
}

type serviceStatus struct {
	State, URL, Password, File string
	PID                        int
	LogFile                    string `json:"log_file"`
}

func TestAServiceUnderRealSystemd(t *testing.T) {
	t.Parallel()
	harness.Need(t, "systemctl")
	m, binary := oddMachine(t)
	if err := startSystemd(t, m); err != nil {
		harness.Lacking(t, "the right to make a cgroup and a mount namespace for systemd: "+err.Error())
	}
	service := func(want string, words ...string) (status serviceStatus) {
		t.Helper()
		output := m.Finish(m.Command(binary, slices.Concat([]string{"service", "--json"}, words)...))
		if json.Unmarshal([]byte(output.Stdout), &status) != nil || output.Exit != 0 || want != "" && status.State != want {
			t.Fatalf("service %v: want %s, got %+v", words, want, output)
		}
		return status
	}
	port := takenPort(t)
	harness.Check(t, port.Close())
	m.Env = append(m.Env, "PASSED="+odd, "NOT_PASSED=secret")
	install := slices.Concat([]string{"install", "serve", "--listen", port.Addr().String(), "--workspace", ".", "--workspace", "odd=../" + odd, "--pass-env", "PASSED"}, admin)
	first := service("running", install...)
	token := m.Token("owner")
	s := m.Dial(first.URL, token)
	s.OK("read_file", args{"workspace": "odd", "path": "file"})
	s.OK("run_command", args{"command": `printf %s "$PASSED$NOT_PASSED" > seen`})
	m.Expect("seen", odd)
	if log := contentOf(t, first.LogFile); !strings.Contains(log, first.URL) || strings.Contains(log, first.Password) {
		t.Fatalf("password %q, log %s", first.Password, log)
	}
	if !m.Exists("../home/.config/systemd/user/default.target.wants/gangway.service") {
		t.Fatal("the service would not start at login")
	}

	if info, err := os.Stat(filepath.Join(filepath.Dir(first.LogFile), "service.json")); err != nil || info.Mode().Perm() != 0o600 {
		t.Fatalf("the variables are not private: %v, %v", info, err)
	}

	dev := service("running", "install", "gateway", "--env", "dev", "--listen", "127.0.0.1:0")
	if dev.Password == "" || dev.File == first.File || dev.LogFile == first.LogFile {
		t.Fatalf("%+v shares something with %+v", dev, first)
	}

	job := holdJob(s)
	awaitRestart(m, s.OK("restart_server", nil).Field("restart_id"), "ready")
	if main := m.Finish(m.Command("systemctl", "--user", "show", "--value", "-p", "MainPID", "gangway")).Stdout; main != strconv.Itoa(first.PID)+"\n" {
		t.Fatalf("after a restart systemd follows %s, not %d", main, first.PID)
	}
	if service("stopped", "stop"); listening(first.URL) {
		t.Fatal("a stopped service listens")
	}
	m.Write("../home/.config/gangway/config.toml", "profil = 'full'")
	refused(t, m.Gangway("service", "start"), "unknown key")
	service("failed", "status")
	service("stopped", "stop")
	m.Write("../home/.config/gangway/config.toml", "")
	started := service("running", "start")

	refused(t, m.Gangway("service", "install", "serve", "--listen", "nowhere"), "invalid_config")
	if service("running", "status").PID != started.PID {
		t.Fatal("a refused install disturbed the service")
	}
	again := service("running", install...)
	if again.PID == started.PID || again.Password != "" {
		t.Fatalf("a second install: %+v", again)
	}
	harness.Check(t, syscall.Kill(again.PID, syscall.SIGKILL))
	harness.Eventually(t, "systemd starts it again", func() bool {
		status := service("", "status")
		return status.State == "running" && status.PID != again.PID
	})
	finishJob(m.Dial(first.URL, token), job)

	m.Write("../join-token", m.Gangway("machine", "add", "laptop", "--env", "dev").Stdout)
	origin := strings.TrimSuffix(dev.URL, "/mcp")
	if linked := service("running", "install", "connect", origin, "--token-file", "../join-token"); linked.URL != origin {
		t.Fatalf("connect in place of serve: %+v", linked)
	}

	service("not_installed", "uninstall")
	if _, err := os.Stat(first.File); err == nil || listening(first.URL) || service("running", "status", "--env", "dev").PID != dev.PID {
		t.Fatal("uninstall did not remove the one service")
	}
	service("not_installed", "uninstall", "--env", "dev")
}
