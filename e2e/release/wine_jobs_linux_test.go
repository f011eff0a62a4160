//go:build release

package release_test

import (
	"encoding/json"
	"os"
	"os/exec"
	"strings"
	"testing"

	"gangway/e2e/harness"
)

// buildWithoutUnixSockets makes /tmp/gangway.exe of the source, but for one file.
func buildWithoutUnixSockets(t *testing.T, m *harness.Machine) {
	m.Write("../overlay.json", `{"Replace": {"internal/platform/proc/socket.go": "e2e/release/testdata/socket.go"}}`)
	build := exec.Command("go", "build", "-trimpath", "-overlay", m.Path("../overlay.json"), "-o", m.Path("../gangway.exe"), "./cmd/gangway")
	build.Dir, build.Env = harness.Root(), append(os.Environ(), "GOOS=windows", "GOARCH=amd64")
	output(t, build)
}

// inCmd names the shell, as Wine's PowerShell is a stub.
func inCmd(command string, args harness.Args) harness.Args {
	args["command"], args["shell"] = command, "cmd"
	return args
}

func expectJob(t *testing.T, job *harness.Reply, status, stdout string) {
	t.Helper()
	if job.Field("status") != status || !strings.Contains(job.Field("stdout"), stdout) {
		t.Fatalf("want %s with %q, got %s", status, stdout, job.JSON)
	}
}

func TestWineJobs(t *testing.T) {
	m := newWineMachine(t)
	buildWithoutUnixSockets(t, m)
	const sleep = "ping -n 600 127.0.0.1"
	s := m.Connect(underWine(m, `wine /tmp/gangway.exe call run_command "$1" </dev/null >/tmp/first.json; exec wine /tmp/gangway.exe stdio`,
		`{"command": "start /b `+sleep+` & `+sleep+`", "shell": "cmd", "wait_ms": 0}`))
	sleepers := func() int {
		return strings.Count(s.OK("run_command", harness.Args{"argv": []string{"tasklist"}}).Field("stdout"), "ping.exe")
	}
	awaitSleepers := func(count int) {
		t.Helper()
		harness.Eventually(t, "the pings have begun or ended", func() bool { return sleepers() == count })
	}

	t.Log("a job outlives the process that began it, and is cancelled with its whole tree")
	var first struct {
		ID string `json:"job_id"`
	}
	harness.Check(t, json.Unmarshal([]byte(m.Read("../first.json")), &first))
	awaitSleepers(2)
	expectJob(t, s.OK("cancel_job", harness.Args{"job_id": first.ID}), "cancelled", "")
	awaitSleepers(0)

	t.Log("text, exit codes and time limits")
	expectJob(t, s.OK("run_command", inCmd("echo Größe> ü.txt && type ü.txt", harness.Args{})), "succeeded", "Größe")
	expect(t, m.Read("ü.txt"), "Größe")
	expect(t, s.OK("run_command", inCmd("echo bad 1>&2 & exit 3", harness.Args{})).JSON, `"exit_code":3,"stdout":"","stderr":"bad`)
	expectJob(t, s.OK("run_command", inCmd(sleep, harness.Args{"timeout_seconds": 2})), "timed_out", "")
	awaitSleepers(0)

	t.Log("input, at once and later")
	expectJob(t, s.OK("run_command", inCmd("findstr b", harness.Args{"stdin": "a\r\nb\r\n"})), "succeeded", "b")
	open := s.OK("run_command", inCmd("findstr b", harness.Args{"keep_stdin": true, "wait_ms": 0})).Field("job_id")
	s.OK("write_job", harness.Args{"job_id": open, "data": "abc\r\n", "close_stdin": true})
	expectJob(t, s.OK("read_job", harness.Args{"job_id": open}), "succeeded", "abc")

	t.Log("a terminal")
	// Under Wine, a program's standard output does not reach its pseudoconsole.
	expectJob(t, s.OK("run_command", inCmd("echo on a terminal>CON", harness.Args{"interactive": true})), "succeeded", "on a terminal")

	t.Log("a plan stops at a failure, and cleans up")
	plan := s.OK("start_job", harness.Args{
		"steps":         []harness.Args{inCmd("exit 1", harness.Args{}), inCmd("echo step>> log", harness.Args{})},
		"finally_steps": []harness.Args{inCmd("echo finally>> log", harness.Args{})},
	}).Field("job_id")
	expectJob(t, s.OK("read_job", harness.Args{"job_id": plan}), "failed", "")
	m.Expect("log", "finally\r\n")
}
