//go:build release

package release_test

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"gangway/e2e/harness"
)

const nobody = 65534

// user is not root, has an empty home, and works on a Go module with a bug in it.
type user struct {
	*harness.Machine
	t *testing.T
}

func newUser(t *testing.T) *user {
	m := harness.NewMachine(t)
	harness.Check(t, os.Remove(filepath.Join(m.Home, ".gitconfig")))
	goroot := strings.TrimSpace(output(t, exec.Command("go", "env", "GOROOT")))
	m.Env = []string{"PATH=" + goroot + "/bin:/usr/bin:/bin", "HOME=" + m.Home, "LANG=C.UTF-8"}
	m.Write("go.mod", "module sum\n\ngo 1.26\n")
	m.Write("sum.go", "package sum\n\nfunc Sum(a, b int) int { return a - b }\n")
	m.Write("sum_test.go", "package sum\n\nimport \"testing\"\n\nfunc TestSum(t *testing.T) {\n\tif Sum(2, 3) != 5 {\n\t\tt.Fail()\n\t}\n}\n")
	m.Git("init")
	m.Git("config", "user.name", "Test")
	m.Git("config", "user.email", "test@example.com")
	m.Git("add", ".")
	m.Git("commit", "-m", "Start")
	if os.Geteuid() == 0 {
		harness.Check(t, os.Chmod(filepath.Dir(m.Dir), 0o755))
		output(t, exec.Command("chown", "-R", "65534:65534", m.Dir))
	}
	return &user{m, t}
}

func (u *user) command(program string, args ...string) *exec.Cmd {
	cmd := u.Command(program, args...)
	if os.Geteuid() == 0 {
		cmd.SysProcAttr = &syscall.SysProcAttr{Credential: &syscall.Credential{Uid: nobody, Gid: nobody}}
	}
	return cmd
}

func (u *user) run(program string, args ...string) string {
	u.t.Helper()
	return output(u.t, u.command(program, args...))
}

// launch is how a host's settings say to start a server.
type launch struct {
	Command string
	Args    []string
}

// firstDay registers a binary, repairs the module through the entry that it wrote, and asks the doctor.
func (u *user) firstDay(binary string) {
	u.run(binary, "setup", "claude-code", "--yes")
	var settings struct{ MCPServers map[string]launch }
	readJSON(u.t, filepath.Join(u.Home, ".claude.json"), &settings)
	entry := settings.MCPServers["gangway"]
	if entry.Command != binary {
		u.t.Fatalf("setup registered %q, want %s", entry.Command, binary)
	}
	u.repair(u.Connect(u.command(entry.Command, entry.Args...)))
	u.t.Log(u.run(binary, "doctor"))
}

func (u *user) repair(s *harness.Server) {
	t := u.t
	expect(t, s.OK("search_text", harness.Args{"query": "func Sum"}).Text, "sum.go:3:")
	expect(t, s.OK("read_file", harness.Args{"path": "sum.go"}).Text, "a - b")
	expect(t, u.goTest(s), "FAIL: TestSum")
	s.OK("edit_file", fixSum)
	expect(t, u.goTest(s), "ok  \tsum")
	s.OK("git_commit", harness.Args{"message": "Fix Sum", "paths": []string{"sum.go"}})
	expect(t, u.run("git", "show", "--format=%s"), "Fix Sum\n")
	expect(t, u.run("git", "show", "HEAD:sum.go"), "a + b")
}

var fixSum = harness.Args{"path": "sum.go", "edits": []harness.Args{{"old_text": "a - b", "new_text": "a + b"}}}

// goTest waits for as long as it takes, since an empty home has no build cache.
func (u *user) goTest(s *harness.Server) string {
	return finish(s, harness.Args{"command": "go test -vet=off ./..."})
}

// finish runs a command to its end, and returns its output.
func finish(s *harness.Server, args harness.Args) string {
	reply := s.OK("run_command", args)
	id := reply.Field("job_id")
	for reply.Field("status") == "running" {
		reply = s.OK("read_job", harness.Args{"job_id": id, "wait_ms": 50000})
	}
	return reply.Field("stdout") + reply.Field("stderr")
}
