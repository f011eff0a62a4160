package job

import "gangway/internal/shell"

// UseShell makes a step run shell text, in the step's folder and environment.
// A fatal finding waits in the step until the job is checked, because a
// repeated idempotency key must find its job whatever has changed since.
func (s *Step) UseShell(shells *shell.Set, command shell.Command) {
	command.Dir, command.Env = s.Dir, s.Env
	launch, err := shells.Prepare(command)
	s.Argv, s.Env, s.Notes, s.refusal = launch.Argv, append(s.Env, launch.Env...), launch.Notes, err
	s.ShellEnv, s.text, s.shellName = launch.Env, command.Text, launch.Shell
}
