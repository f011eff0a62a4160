package setup_test

import (
	"os"
	"runtime"
	"strings"
	"testing"

	"gangway/e2e/harness"
)

func TestAnAgentCLITurnsDelegationOn(t *testing.T) {
	m := newMachine(t)
	args := func(flags ...string) string {
		setup(m, append([]string{"codex", "--yes"}, flags...)...)
		return strings.Join(registered(m, m.Path(codexFile), "mcp_servers").Args, " ")
	}
	if got := args(); strings.Contains(got, "--toolsets") {
		t.Errorf("with no agent CLI: %s", got)
	}
	program := "../bin/gemini"
	if runtime.GOOS == "windows" {
		program += ".cmd"
	}
	m.Write(program, "")
	harness.Check(t, os.Chmod(m.Path(program), 0o755))
	m.Env = append(m.Env, "PATH="+m.Path("../bin"))
	if got := args(); !strings.Contains(got, "--toolsets files,git,jobs,context,agents") {
		t.Errorf("with an agent CLI: %s", got)
	}
	args("--toolsets", "files", "--task-role", "junior")
	if got := args(); strings.Contains(got, "agents") || !strings.Contains(got, "--task-role junior") {
		t.Errorf("the entry's own choice was not kept: %s", got)
	}
	m.Configure(`toolsets = ["files", "git", "jobs", "context"]`)
	if got := setup(m, "--print"); strings.Contains(got, "--toolsets") {
		t.Errorf("the configuration's choice was overridden: %s", got)
	}
}
