//go:build hosts

package sandbox

import (
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"

	"gangway/e2e/harness"
	"gangway/internal/platform/sandbox"
)

type args = harness.Args

const (
	bubblewrap = "bubblewrap"
	landlock   = "landlock"
	nobody     = 65534
	// untilGo is shell text that waits for the test to write the file "go".
	untilGo = "until [ -e go ]; do sleep 0.02; done"
)

// box is a machine with one back end and one user.
type box struct {
	*harness.Machine
	t       *testing.T
	backend string
	root    bool
	abi     int
	// config follows the line that names the back end, inside [sandbox].
	config string
	flags  []string
	server *harness.Server
}

// everywhere runs a test in each back end, as root and as an unprivileged user.
func everywhere(t *testing.T, test func(*box)) { in(t, []string{bubblewrap, landlock}, test) }

func withMounts(t *testing.T, test func(*box)) { in(t, []string{bubblewrap}, test) }

func in(t *testing.T, backends []string, test func(*box)) {
	t.Parallel()
	for _, backend := range backends {
		for _, user := range []string{"root", "user"} {
			t.Run(backend+"/"+user, func(t *testing.T) {
				t.Parallel()
				test(newBox(t, backend, user == "root"))
			})
		}
	}
}

func newBox(t *testing.T, backend string, root bool) *box {
	found, err := sandbox.Probe(sandbox.Kind(backend), os.Getenv("PATH"))
	if err != nil {
		harness.Lacking(t, err.Error())
	}
	b := &box{Machine: harness.NewMachine(t), t: t, backend: backend, root: root, abi: found.ABI}
	b.Write("../home/.gitconfig", b.Read("../home/.gitconfig")+"[safe]\ndirectory = *\n")
	// Go's module cache is read-only.
	t.Cleanup(func() { _ = exec.Command("chmod", "-R", "u+rwX", b.Dir).Run() })
	return b
}

func (b *box) dropsRoot() bool { return !b.root && os.Geteuid() == 0 }

// gangway prepares the binary to run as the box's user.
func (b *box) gangway(arguments ...string) *exec.Cmd {
	b.Write("../config.toml", "[sandbox]\nbackend = '"+b.backend+"'\n"+b.config)
	argv := slices.Concat([]string{harness.Binary(b.t), "--config", b.Path("../config.toml")}, b.flags, arguments)
	if b.dropsRoot() {
		argv = append(harness.AsNobody(b.t), argv...)
	}
	cmd := b.Command(argv[0], argv[1:]...)
	if b.root && os.Geteuid() != 0 {
		cmd.SysProcAttr = &syscall.SysProcAttr{
			Cloneflags:  syscall.CLONE_NEWUSER,
			UidMappings: []syscall.SysProcIDMap{{HostID: os.Geteuid(), Size: 1}}, GidMappings: []syscall.SysProcIDMap{{HostID: os.Getegid(), Size: 1}},
		}
	}
	b.handOver()
	return cmd
}

// handOver gives the box's user what the test has written.
func (b *box) handOver() {
	if !b.dropsRoot() {
		return
	}
	harness.Check(b.t, os.Chmod(filepath.Dir(b.Dir), 0o755))
	_ = filepath.Walk(b.Dir, func(path string, info fs.FileInfo, err error) error {
		if err == nil && info.Sys().(*syscall.Stat_t).Uid != nobody {
			_ = os.Lchown(path, nobody, nobody) // A running job may have removed it.
		}
		return nil
	})
}

func (b *box) connect() *harness.Server {
	if b.handOver(); b.server == nil {
		b.server = b.Connect(b.gangway("stdio"))
	}
	return b.server
}

// reconfigure makes the next call go to a new server.
func (b *box) reconfigure(config string) { b.config, b.server = config, nil }

type result struct {
	JobID                         string `json:"job_id"`
	Status, Signal, Reason        string
	Stdout, Stderr, Sandbox, Note string
	ExitCode                      *int     `json:"exit_code"`
	SetAside                      []string `json:"set_aside"`
}

func (b *box) call(tool string, arguments args) (j result) {
	b.t.Helper()
	b.connect().OK(tool, arguments).Decode(&j)
	if j.Sandbox != b.backend {
		b.t.Fatalf("not in %s: %+v", b.backend, j)
	}
	return j
}

func (b *box) finish(j result) result {
	b.t.Helper()
	for slices.Contains([]string{"queued", "running", "cleaning"}, j.Status) {
		j = b.call("read_job", args{"job_id": j.JobID})
	}
	return j
}

func (b *box) run(command string) result {
	b.t.Helper()
	return b.finish(b.call("run_command", args{"command": command}))
}

// start returns once a command has run its first part. It then waits for the file "go".
func (b *box) start(first string, more args) result {
	b.t.Helper()
	arguments := args{"command": first + "\ntouch ready; " + untilGo, "wait_ms": 0}
	for name, value := range more {
		arguments[name] = value
	}
	j := b.call("run_command", arguments)
	b.t.Cleanup(func() { b.Finish(b.gangway("call", "cancel_job", `{"job_id":"`+j.JobID+`"}`)) })
	harness.Eventually(b.t, "the command is ready", func() bool { return b.Exists("ready") })
	harness.Check(b.t, os.Remove(b.Path("ready")))
	return j
}

// works runs a command that must succeed, with nothing set aside, and returns its output.
func (b *box) works(command string) string {
	b.t.Helper()
	j := b.run("set -e; " + command)
	if j.Status != "succeeded" || len(j.SetAside) > 0 {
		b.t.Fatalf("%s: %+v", command, j)
	}
	return j.Stdout
}

func (b *box) prints(command, want string) {
	b.t.Helper()
	if got := b.works(command); got != want {
		b.t.Fatalf("%s printed %q, want %q", command, got, want)
	}
}

// denied runs a command that must fail, show no secret, and come with a hint that has key in it.
func (b *box) denied(command, key string) {
	b.t.Helper()
	if j := b.run(command); j.Status != "failed" || strings.Contains(j.Stdout+j.Stderr, "hush") || !strings.Contains(j.Note, key) {
		b.t.Fatalf("%s: want a denial that names %q, got %+v", command, key, j)
	}
}

func (b *box) setAside(j result, names ...string) {
	b.t.Helper()
	if !slices.Equal(j.SetAside, names) || !strings.Contains(j.Note, "[protected] allow") {
		b.t.Fatalf("want %q set aside, got %+v", names, j)
	}
	for _, name := range names {
		if kept, _ := filepath.Glob(b.Path(name) + ".set-aside-*"); len(kept) == 0 {
			b.t.Fatalf("%s was not kept", name)
		}
	}
}

func (b *box) absent(names ...string) {
	b.t.Helper()
	for _, name := range names {
		if b.Exists(name) {
			b.t.Fatalf("%s exists", name)
		}
	}
}

func (b *box) repository() {
	b.Write("a.txt", "a\n")
	b.Git("init", "-q")
	b.Git("add", "-A")
	b.Git("commit", "-qm", "First")
}
