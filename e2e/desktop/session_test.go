//go:build hosts && linux

// Package desktop_test runs the desktop toolset against real GTK programs, on
// an X server and buses that each test starts for itself.
package desktop_test

import (
	"bufio"
	"crypto/rand"
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"sync"
	"syscall"
	"testing"

	"gangway/e2e/harness"
)

type args = harness.Args

// session is a desktop with nothing on it yet.
type session struct {
	*harness.Machine
	// run holds the sockets, whose paths must be short.
	run     string
	xServer *exec.Cmd
}

// newSession has all that a desktop has.
func newSession(t *testing.T) *session { return newScreen(t, "1280x1024x24").withManager().withBus() }

// newScreen is an X server alone, which admits only who has its cookie.
func newScreen(t *testing.T, geometry string, flags ...string) *session {
	t.Helper()
	t.Parallel()
	s := &session{Machine: harness.NewMachine(t)}
	var err error
	s.run, err = os.MkdirTemp("", "desk")
	harness.Check(t, err)
	t.Cleanup(func() { _ = os.RemoveAll(s.run) })
	authority := filepath.Join(s.run, "authority")
	// One record: any host and any display, then the scheme and the cookie after their lengths.
	harness.Check(t, os.WriteFile(authority, []byte("\xff\xff\x00\x00\x00\x00\x00\x12MIT-MAGIC-COOKIE-1\x00\x10"+rand.Text()[:16]), 0o600))
	s.xServer = s.Command(harness.Need(t, "Xvfb"),
		append([]string{"-displayfd", "1", "-screen", "0", geometry, "-auth", authority, "-nolisten", "tcp", "-noreset"}, flags...)...)
	s.Env = append(s.Env, "DISPLAY=:"+s.startAndRead(s.xServer), "XAUTHORITY="+authority, "XDG_RUNTIME_DIR="+s.run,
		"DBUS_SESSION_BUS_ADDRESS=unix:path="+s.run+"/bus", "DBUS_SYSTEM_BUS_ADDRESS=unix:path="+s.run+"/none",
		"GSETTINGS_BACKEND=memory", "GIO_USE_VFS=local", "GDK_GL=disable", "PYTHONDONTWRITEBYTECODE=1")
	return s
}

func (s *session) withManager() *session {
	s.T.Helper()
	// With only these shortcuts, every other key reaches the programs.
	s.Write("rc.xml", `<openbox_config xmlns="http://openbox.org/3.4/rc"><keyboard>
<keybind key="W-F2"><action name="GoToDesktop"><to>2</to></action></keybind>
<keybind key="W-F3"><action name="MoveRelative"><x>30</x></action></keybind></keyboard></openbox_config>`)
	s.start(s.Command(harness.Need(s.T, "openbox"), "--sm-disable", "--config-file", s.Path("rc.xml"), "--startup", "touch "+s.Path("managed")))
	harness.Eventually(s.T, "the window manager runs", func() bool { return s.Exists("managed") })
	return s
}

// withBus starts a session bus that can start the accessibility bus and nothing else.
func (s *session) withBus() *session {
	s.T.Helper()
	service, err := os.ReadFile("/usr/share/dbus-1/services/org.a11y.Bus.service")
	if err != nil {
		harness.Lacking(s.T, "at-spi2-core is not installed; scripts/test installs it")
	}
	s.Write("services/org.a11y.Bus.service", string(service))
	s.Write("bus.conf", fmt.Sprintf(`<busconfig><type>session</type><listen>unix:path=%s/bus</listen><servicedir>services</servicedir>
<policy context="default"><allow send_destination="*"/><allow receive_sender="*"/><allow own="*"/></policy></busconfig>`, s.run))
	s.startAndRead(s.Command(harness.Need(s.T, "dbus-daemon"), "--nofork", "--print-address", "--config-file", s.Path("bus.conf")))
	return s
}

// start runs a program, and those that it starts, until the test ends.
func (s *session) start(cmd *exec.Cmd) {
	s.T.Helper()
	log, err := os.CreateTemp(s.Dir, "log")
	harness.Check(s.T, err)
	defer log.Close()
	cmd.Stderr, cmd.SysProcAttr = log, &syscall.SysProcAttr{Setpgid: true}
	harness.Check(s.T, cmd.Start())
	s.T.Cleanup(func() {
		// Only the X server has files elsewhere to remove. Until Wait, the id is still this process's.
		signal := syscall.SIGKILL
		if cmd == s.xServer {
			signal = syscall.SIGTERM
		}
		_ = syscall.Kill(-cmd.Process.Pid, signal)
		_ = syscall.Kill(-cmd.Process.Pid, syscall.SIGCONT)
		_ = cmd.Wait()
		if said, _ := os.ReadFile(log.Name()); s.T.Failed() && len(said) > 0 {
			s.T.Logf("%s:\n%.2000s", cmd.Path, said)
		}
	})
}

// startAndRead returns the line with which a server says that it is ready.
func (s *session) startAndRead(cmd *exec.Cmd) string {
	s.T.Helper()
	output, err := cmd.StdoutPipe()
	harness.Check(s.T, err)
	s.start(cmd)
	line, err := bufio.NewReader(output).ReadString('\n')
	harness.Check(s.T, err)
	return strings.TrimSpace(line)
}

// tool runs one of X's own programs, and returns its output.
func (s *session) tool(program string, arguments ...string) string {
	s.T.Helper()
	out := s.Finish(s.Command(harness.Need(s.T, program), arguments...))
	if out.Exit != 0 {
		s.T.Fatalf("%s: %s", program, out.Stderr)
	}
	return out.Stdout
}

// form is a running program of testdata.
type form struct {
	t             testing.TB
	title, record string
	process       *exec.Cmd
}

var hasBindings = sync.OnceValue(func() bool {
	const check = "import gi, sys; sys.exit(not {'3.0', '4.0'} <= set(gi.Repository.get_default().enumerate_versions('Gtk')))"
	return exec.Command("/usr/bin/python3", "-c", check).Run() == nil
})

func program(t testing.TB, name string) string {
	t.Helper()
	if !hasBindings() {
		harness.Lacking(t, "Python's bindings to GTK 3 and 4 are not installed; scripts/test installs them")
	}
	return filepath.Join(harness.Root(), "e2e", "desktop", "testdata", name)
}

// form returns once the form is on the screen.
func (s *session) form(title string, env ...string) *form {
	s.T.Helper()
	return s.show("form.py", title, env...)
}

func (s *session) show(script, title string, env ...string) *form {
	s.T.Helper()
	f := &form{t: s.T, title: title, record: s.Path(title + ".json")}
	f.process = s.Command(program(s.T, script), title, f.record)
	f.process.Env = slices.Concat(s.Env, env)
	s.start(f.process)
	f.gets("shown", "[]")
	return f
}

func (f *form) pid() string { return strconv.Itoa(f.process.Process.Pid) }

func (f *form) fact(name string) string {
	var facts map[string]string
	content, _ := os.ReadFile(f.record)
	_ = json.Unmarshal(content, &facts) // There is no file before the first fact.
	return facts[name]
}

// gets waits until the form itself says that something reached it.
func (f *form) gets(name, want string) {
	f.t.Helper()
	arrived := false
	defer func() {
		if !arrived {
			f.t.Logf("%s is %q", name, f.fact(name))
		}
	}()
	harness.Eventually(f.t, fmt.Sprintf("%s is %q", name, want), func() bool { return f.fact(name) == want })
	arrived = true
}
