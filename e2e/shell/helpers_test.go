//go:build hosts && unix

package shell

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"gangway/e2e/harness"
	"gangway/internal/shell"
)

type args = harness.Args

type result struct {
	JobID          string `json:"job_id"`
	Status         string
	ExitCode       int `json:"exit_code"`
	Stdout, Stderr string
	Replayed       bool
	shell.Report
}

func newMachine(t *testing.T) *harness.Machine {
	t.Parallel()
	return harness.NewMachine(t)
}

func withPwsh(t *testing.T) *harness.Machine {
	harness.Need(t, "pwsh")
	return newMachine(t)
}

func call(s *harness.Server, tool string, arguments args) (j result) {
	s.Machine.T.Helper()
	s.OK(tool, arguments).Decode(&j)
	return j
}

func run(s *harness.Server, name, text string) result {
	s.Machine.T.Helper()
	return call(s, "run_command", args{"shell": name, "command": text, "wait_ms": 50_000})
}

// script saves a program, and returns its folder.
func script(m *harness.Machine, name, body string) string {
	return filepath.Dir(m.Script(name, body))
}

func putFirstOnPath(m *harness.Machine, folders ...string) {
	m.Env = append(m.Env, "PATH="+strings.Join(append(folders, os.Getenv("PATH")), ":"))
}

func ruleIDs(hits []shell.Hit) string {
	var ids []string
	for _, hit := range hits {
		ids = append(ids, hit.RuleID)
	}
	return strings.Join(ids, " ")
}
