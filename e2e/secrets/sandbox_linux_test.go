//go:build hosts

package secrets_test

import (
	"strings"
	"testing"

	"gangway/e2e/harness"
)

func TestASandboxShowsOnlyWhatAJobWasGiven(t *testing.T) {
	harness.Need(t, "bwrap")
	for _, backend := range []string{"bubblewrap", "landlock"} {
		m := newMachine(t)
		m.Write("../shown/plain", "plain\n")
		m.Configure("[sandbox]\nbackend = '" + backend + "'\nread = ['" + m.Path("../shown") + "']\n")
		s := m.Start()
		if reply := s.Call("run_command", args{"command": "true"}); reply.Field("sandbox") != backend {
			harness.Lacking(t, "no "+backend+" here: "+reply.JSON)
		}
		m.keep("token", token)
		m.resource("", "", "add", "outside", m.private("../shown/notes", token))
		id := s.OK("run_command", args{"command": `echo {{resource:token}} >path; ` + untilGo, "env_resources": asVariable, "wait_ms": 0}).Field("job_id")
		harness.Eventually(t, "the other job runs", func() bool { return m.Exists("path") && m.Read("path") != "" })

		command := `cat ../shown/plain ../shown/notes "$(cat path)" ../state/resources/*`
		// Landlock cannot take one file out of a writable folder.
		if backend == "bubblewrap" {
			m.resource("", "", "add", "inside", m.private("conf/notes", token))
			command += "; mv conf moved; cat conf/notes moved/notes"
		}
		if reply := s.OK("run_command", args{"command": command}); reply.Field("stdout") != "plain\n" || strings.Contains(reply.JSON, "Zq8") {
			t.Errorf("%s: %s", backend, reply.JSON)
		}
		s.OK("cancel_job", args{"job_id": id})
	}
}
