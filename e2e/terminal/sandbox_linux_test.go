//go:build hosts

package terminal_test

import (
	"strings"
	"testing"

	"gangway/e2e/harness"
)

func TestTerminalInTheSandbox(t *testing.T) {
	for _, backend := range []string{"bubblewrap", "landlock"} {
		t.Run(backend, func(t *testing.T) {
			m := newMachine(t)
			m.Configure("[sandbox]\nbackend = \"" + backend + "\"\n")
			s := m.Start()
			if trial := s.Call("run_command", args{"command": "true"}); trial.Field("sandbox") != backend {
				harness.Lacking(t, backend+" does not work here: "+trial.JSON)
			}
			checkTerminal(t, s, backend)

			c := open(s, shell(), "> ")
			if got := c.send("touch inside ../outside\n", "\n> "); !m.Exists("inside") || m.Exists("../outside") || !strings.Contains(got, "touch: ") {
				t.Fatalf("%q", got)
			}
			if j := call(s, "cancel_job", args{"job_id": c.JobID}); !strings.Contains(j.Note, "sandbox") {
				t.Fatalf("the denial came with no hint: %+v", j)
			}
		})
	}
}
