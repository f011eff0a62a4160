package harness

import (
	"bytes"
	"errors"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"testing"
	"time"
)

// Machine is a scratch home with one workspace, called "work".
type Machine struct {
	T testing.TB
	// Dir holds the three folders below, and is outside the workspace.
	Dir, Home, State, Work string
	// Env is the whole environment of every process started here.
	Env []string
}

// NewMachine makes a machine that is removed when the test ends.
func NewMachine(t testing.TB) *Machine {
	t.Helper()
	dir, err := filepath.EvalSymlinks(t.TempDir())
	Check(t, err)
	m := &Machine{T: t, Dir: dir, Home: filepath.Join(dir, "home"), State: filepath.Join(dir, "state"), Work: filepath.Join(dir, "work")}
	Check(t, errors.Join(os.Mkdir(m.Home, 0o755), os.Mkdir(m.Work, 0o755)))
	m.Env = []string{
		"PATH=" + os.Getenv("PATH"), "HOME=" + m.Home, "USERPROFILE=" + m.Home, "SYSTEMROOT=" + os.Getenv("SYSTEMROOT"),
		"LANG=C.UTF-8", "GANGWAY_STATE_DIR=" + m.State,
	}
	if runtime.GOOS == "windows" {
		m.Env = append(m.Env, "APPDATA="+filepath.Join(m.Home, ".config"), "LOCALAPPDATA="+filepath.Join(m.Home, ".local", "state"))
	}
	m.Write("../home/.gitconfig", "[user]\nname = Test\nemail = test@example.com\n[init]\ndefaultBranch = main\n")
	return m
}

// Check ends the test if err is not nil.
func Check(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// Eventually waits for something that another process brings about.
func Eventually(t testing.TB, what string, happened func() bool) {
	t.Helper()
	for deadline := time.Now().Add(time.Minute); !happened(); time.Sleep(5 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatalf("gave up waiting until %s", what)
		}
	}
}

// Path is the host path of a name relative to the workspace.
func (m *Machine) Path(name string) string { return filepath.Join(m.Work, filepath.FromSlash(name)) }

// Write saves a file, with its folders, behind Gangway's back.
func (m *Machine) Write(name, content string) {
	m.T.Helper()
	Check(m.T, os.MkdirAll(filepath.Dir(m.Path(name)), 0o755))
	Check(m.T, os.WriteFile(m.Path(name), []byte(content), 0o644))
}

// Script writes a program for /bin/sh, and returns its path.
func (m *Machine) Script(name, body string) string {
	m.T.Helper()
	m.Write(name, "#!/bin/sh\n"+body+"\n")
	Check(m.T, os.Chmod(m.Path(name), 0o755))
	return m.Path(name)
}

// Read returns what is on disk.
func (m *Machine) Read(name string) string {
	m.T.Helper()
	content, err := os.ReadFile(m.Path(name))
	Check(m.T, err)
	return string(content)
}

// Expect fails the test unless a file holds exactly want.
func (m *Machine) Expect(name, want string) {
	m.T.Helper()
	if got := m.Read(name); got != want {
		m.T.Fatalf("%s holds %.300q, want %.300q", name, got, want)
	}
}

// Exists reports whether there is an entry of that name, even a dangling link.
func (m *Machine) Exists(name string) bool {
	_, err := os.Lstat(m.Path(name))
	return !errors.Is(err, fs.ErrNotExist)
}

// Configure writes the configuration file that later processes read.
func (m *Machine) Configure(toml string) {
	m.T.Helper()
	m.Write("../config.toml", toml)
	m.Env = append(m.Env, "GANGWAY_CONFIG="+m.Path("../config.toml"))
}

// Command prepares a program to run in the workspace.
func (m *Machine) Command(program string, args ...string) *exec.Cmd {
	cmd := exec.Command(program, args...)
	cmd.Dir, cmd.Env = m.Work, m.Env
	return cmd
}

// Output is how a program ended.
type Output struct {
	Stdout, Stderr string
	Exit           int
}

// Finish runs a prepared command to its end.
func (m *Machine) Finish(cmd *exec.Cmd) Output {
	m.T.Helper()
	var stdout, stderr bytes.Buffer
	cmd.Stdout, cmd.Stderr = &stdout, &stderr
	if err := cmd.Run(); cmd.ProcessState == nil {
		m.T.Fatal(err)
	}
	return Output{stdout.String(), stderr.String(), cmd.ProcessState.ExitCode()}
}

// Gangway runs the binary in the workspace.
func (m *Machine) Gangway(args ...string) Output {
	m.T.Helper()
	return m.Finish(m.Command(Binary(m.T), args...))
}

// Git runs git in the workspace, and returns its output if it succeeds.
func (m *Machine) Git(args ...string) string {
	m.T.Helper()
	output := m.Finish(m.Command(Need(m.T, "git"), args...))
	if output.Exit != 0 {
		m.T.Fatalf("git %s: %s%s", strings.Join(args, " "), output.Stdout, output.Stderr)
	}
	return output.Stdout
}
