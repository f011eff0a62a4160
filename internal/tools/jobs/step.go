package jobs

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"gangway/internal/fault"
	"gangway/internal/job"
	"gangway/internal/policy"
	"gangway/internal/shell"
	"gangway/internal/workspace"
)

const defaultTimeoutSeconds = 600

// commandInput is what run_command and each step of start_job share. The
// hashes of idempotency keys depend on its JSON, so every field is omitempty.
type commandInput struct {
	Command        string            `json:"command,omitempty" doc:"Shell text"`
	Argv           []string          `json:"argv,omitempty" doc:"Program and arguments; no shell"`
	Name           string            `json:"name,omitempty" doc:"A registered command"`
	Shell          string            `json:"shell,omitempty" doc:"Default bash; PowerShell on Windows" enum:"sh|bash|pwsh|powershell|cmd"`
	Cwd            string            `json:"cwd,omitempty"`
	Env            map[string]string `json:"env,omitempty"`
	Stdin          string            `json:"stdin,omitempty"`
	EnvResources   map[string]string `json:"env_resources,omitempty" doc:"Variable to secret's name. As a file: {{resource:NAME}}"`
	StdinResource  string            `json:"stdin_resource,omitempty"`
	TimeoutSeconds int               `json:"timeout_seconds,omitempty" doc:"Then it is killed; default 600" min:"1" max:"604800"`

	// input is run_command's alone.
	input job.Input
	// later says that something else happens first, and may supply what the command needs.
	later bool
}

// builtStep is a step that the caller may run.
type builtStep struct {
	job.Step
	label     string
	authority policy.Authority
	// identity is what two requests with one key must share: the input, with its defaults filled in.
	identity commandInput
}

// step is the one place where a caller's command becomes a step of a job.
func (h handlers) step(view *workspace.View, in commandInput) (built builtStep, err error) {
	if err := in.check(); err != nil {
		return built, err
	}
	if built.Argv, built.label, err = h.program(&in); err != nil {
		return built, err
	}
	built.Resources = in.resources(built.Argv)
	cwd, err := view.Resolve(in.Cwd)
	if err != nil {
		return built, err
	}
	// A command can change all of its workspace, wherever it starts.
	if err := view.CheckFree(cmp.Or(cwd.Root(), cwd.Abs)); err != nil {
		return built, err
	}
	in.Cwd, in.TimeoutSeconds = cwd.Abs, cmp.Or(in.TimeoutSeconds, defaultTimeoutSeconds)
	built.Dir, built.TimeoutSeconds, built.authority, built.identity = in.Cwd, in.TimeoutSeconds, view.Authority(cwd), in
	built.Stdin, built.StdinBytes, built.EnvNames = []byte(in.Stdin), len(in.Stdin), slices.Sorted(maps.Keys(in.Env))
	if built.Env, err = job.Environment(view.Caller().Profile, cwd.Abs, in.Env); err != nil {
		return built, err
	}
	built.TakeInput(in.input)
	if built.Argv == nil {
		built.UseShell(h.shells, shell.Command{Shell: shell.Name(in.Shell), Text: in.Command, Later: in.later, Interactive: in.input.Converses()})
	}
	return built, nil
}

func (in commandInput) check() error {
	given := 0
	for _, sent := range []bool{strings.TrimSpace(in.Command) != "", len(in.Argv) > 0, in.Name != ""} {
		if sent {
			given++
		}
	}
	switch {
	case given == 0:
		return fault.New(fault.InvalidRequest, "empty_command", "There is nothing to run.").WithHint("Send one of command, argv and name.")
	case given > 1:
		return fault.New(fault.InvalidRequest, "conflicting_arguments", "command, argv and name exclude each other.").WithHint("Send just one of them.")
	case in.Shell != "" && in.Command == "":
		return fault.New(fault.InvalidRequest, "conflicting_arguments", "shell applies only to command.").WithHint("Leave shell out, or send command.")
	case in.Stdin != "" && in.StdinResource != "":
		return fault.New(fault.InvalidRequest, "conflicting_arguments", "stdin and stdin_resource exclude each other.").WithHint("Send just one of them.")
	}
	for variable := range in.EnvResources {
		if _, twice := in.Env[variable]; twice {
			return fault.New(fault.InvalidRequest, "conflicting_arguments", "%.64q is in both env and env_resources.", variable).WithHint("Send it in just one.")
		}
	}
	return nil
}

// resources takes argv apart from the input's own, since a registered command may name some too.
func (in commandInput) resources(argv []string) job.Resources {
	texts := slices.AppendSeq(append([]string{in.Command}, argv...), maps.Values(in.Env))
	return job.Resources{Env: in.EnvResources, Stdin: in.StdinResource, Files: job.ResourcesIn(texts...)}
}

// program works out what to run, which for shell text is no argv yet. A registered command fills in the arguments that were left out.
func (h handlers) program(in *commandInput) (argv []string, label string, err error) {
	switch {
	case in.Name != "":
		command, known := h.registered[in.Name]
		if !known {
			return nil, "", h.unknownName(in.Name)
		}
		in.Cwd, in.TimeoutSeconds = cmp.Or(in.Cwd, command.Cwd), cmp.Or(in.TimeoutSeconds, command.TimeoutSeconds)
		return command.Argv, in.Name, nil
	case len(in.Argv) > 0:
		return in.Argv, strings.Join(in.Argv, " "), nil
	}
	return nil, in.Command, nil
}

func (h handlers) unknownName(name string) error {
	unknown := fault.New(fault.NotFound, "command_not_registered", "No command is registered as %.64q.", name)
	names := slices.Sorted(maps.Keys(h.registered))
	if len(names) == 0 {
		return unknown.WithHint("The owner has registered none. Send command or argv.")
	}
	return unknown.WithHint("The nearest is %s. Or send command or argv.", fault.Nearest(name, names)).WithCandidates(names...)
}
