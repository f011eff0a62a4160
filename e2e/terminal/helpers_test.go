//go:build hosts && unix

// Package terminal_test types into real programs, on terminals and pipes.
package terminal_test

import (
	"strings"
	"testing"

	"gangway/e2e/harness"
)

type args = harness.Args

type result struct {
	JobID                                 string `json:"job_id"`
	ExitCode                              *int   `json:"exit_code"`
	Status, Stdout, Stderr, Sandbox, Note string
	Truncated                             bool
	StdoutOffset                          int64 `json:"stdout_offset"`
	StderrOffset                          int64 `json:"stderr_offset"`
}

// newMachine returns a machine whose jobs do not outlive the test.
func newMachine(t *testing.T) *harness.Machine {
	t.Parallel()
	m := harness.NewMachine(t)
	m.CancelJobsAtEnd()
	return m
}

func call(s *harness.Server, tool string, arguments args) (j result) {
	s.Machine.T.Helper()
	reply := s.OK(tool, arguments)
	if len(reply.JSON) > 64<<10 || strings.Contains(reply.JSON, `\u001b`) {
		s.Machine.T.Fatalf("%s replied with %d bytes: %.300s", tool, len(reply.JSON), reply.JSON)
	}
	reply.Decode(&j)
	return j
}

// session is a job, as of its last reply.
type session struct {
	*harness.Server
	result
}

func open(s *harness.Server, arguments args, prompt string) *session {
	s.Machine.T.Helper()
	c := &session{s, call(s, "run_command", arguments)}
	c.until(prompt)
	return c
}

// until reads on, as a model would, in case a busy machine made the program look quiet.
func (c *session) until(end string) string {
	c.Machine.T.Helper()
	text := c.Stdout
	for tries := 0; !strings.HasSuffix(text, end); tries++ {
		if tries == 5 || c.Status != "running" {
			c.Machine.T.Fatalf("%q does not end in %q: %+v", text, end, c.result)
		}
		c.result = call(c.Server, "read_job", args{"job_id": c.JobID, "stdout_offset": c.StdoutOffset, "stderr_offset": c.StderrOffset, "wait_ms": 5000})
		text += c.Stdout
	}
	return text
}

func (c *session) send(data, end string) string {
	c.Machine.T.Helper()
	c.result = call(c.Server, "write_job", args{"job_id": c.JobID, "data": data})
	return c.until(end)
}

func (c *session) exchange(data, want string) {
	c.Machine.T.Helper()
	if got := c.send(data, want); got != want {
		c.Machine.T.Fatalf("%q gave %q, want %q", data, got, want)
	}
}

// ends waits for the end of the job, and returns all its output.
func (c *session) ends(exitCode int) string {
	c.Machine.T.Helper()
	harness.Eventually(c.Machine.T, "the job ends", func() bool {
		c.result = call(c.Server, "read_job", args{"job_id": c.JobID, "wait_ms": 5000})
		return c.Status != "running"
	})
	if c.ExitCode == nil || *c.ExitCode != exitCode {
		c.Machine.T.Fatalf("want exit code %d: %+v", exitCode, c.result)
	}
	return c.Stdout
}

func shell() args {
	return args{"argv": []string{"bash", "--norc"}, "env": args{"PS1": `\[\e[32m\]>\[\e[m\] `, "HISTFILE": ""}, "interactive": true}
}
