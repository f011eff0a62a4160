// Package shell turns shell text into a program's arguments, says what is
// wrong with the text before it runs, and names what went wrong afterwards.
// It starts no process. What it finds is advice, never safety: that comes from
// the sandbox, which holds whatever this package hands on.
package shell

import (
	"cmp"
	"os"
	"runtime"
	"slices"
	"strings"
	"sync"

	"gangway/internal/fault"
	"gangway/internal/workspace"
)

// Name is a shell as callers name it.
type Name string

// The shells.
const (
	Sh                Name = "sh"
	Bash              Name = "bash"
	Pwsh              Name = "pwsh"
	WindowsPowerShell Name = "powershell"
	Cmd               Name = "cmd"
)

func allShells() []Name { return []Name{Sh, Bash, Pwsh, WindowsPowerShell, Cmd} }

func (n Name) isPowerShell() bool { return n == Pwsh || n == WindowsPowerShell }

const windows = "windows"

// maxTextBytes is the most that Linux takes in one argument.
const maxTextBytes = 128<<10 - 1

// Set is the shells of this machine, and the rules that apply to their text.
type Set struct {
	Rules *Rulebook

	system string
	// paths are the shells and the fixed programs, by name.
	paths func() map[string]string
}

// New freezes the paths of the shells, taking none from a workspace. It looks
// for them in the background, because a folder on PATH may be a slow mount.
func New(stateDir string, workspaces []workspace.Spec) *Set {
	env := os.Environ()
	s := &Set{Rules: NewRulebook(stateDir), system: runtime.GOOS}
	s.paths = sync.OnceValue(func() map[string]string { return locate(s.system, env, trustedOutside(workspaces)) })
	go s.paths()
	return s
}

// Supported lists the shells that this system can have, the best default first.
func (s *Set) Supported() []Name {
	if s.system == windows {
		return []Name{Pwsh, WindowsPowerShell, Cmd, Bash, Sh}
	}
	return []Name{Bash, Sh, Pwsh}
}

// Path is where a shell was at start-up, or "".
func (s *Set) Path(name Name) string { return s.paths()[string(name)] }

// Default is the shell of a command that names none.
func (s *Set) Default() Name {
	supported := s.Supported()
	return supported[max(0, slices.IndexFunc(supported, func(name Name) bool { return s.Path(name) != "" }))]
}

// Command is shell text, and where it is to run.
type Command struct {
	// Shell is empty for the default.
	Shell Name
	Text  string
	// Dir is absolute, and Env the whole environment.
	Dir string
	Env []string
	// Later says that other work runs first, so the disk of now proves nothing.
	Later bool
	// Interactive says that there is a terminal, at which the shell may prompt.
	Interactive bool
}

// Launch is how to run a command.
type Launch struct {
	Shell string
	Argv  []string
	// Env is what to add to the command's environment.
	Env   []string
	Notes Notes
}

// Prepare applies the preventive rules, checks what comes of that, and
// recovers once if it can. An error is a fatal finding: nothing may start.
func (s *Set) Prepare(c Command) (Launch, error) {
	c.Shell = cmp.Or(c.Shell, s.Default())
	if err := cmp.Or(checkPlain(c.Text), s.checkInstalled(c.Shell)); err != nil {
		return Launch{}, err
	}
	var notes Notes
	rules, err := s.Rules.inForce()
	if err != nil {
		notes.warn("rules_unreadable", "The owner's known-issue rules were not applied; `gangway rules list` says why.")
	}
	c.Text = notes.apply(rules, c.Shell, c.Text)
	found := s.preflight(c)
	if found.missing != nil {
		c, found = s.retry(c, found, &notes)
	}
	if found.fatal != nil {
		return Launch{}, notes.explain(found.fatal)
	}
	notes.Warnings = append(notes.Warnings, found.warnings...)
	argv, err := arguments(s.system, s.Path(c.Shell), c)
	return Launch{Shell: string(c.Shell), Argv: argv, Env: defaults(s.system, c), Notes: notes}, err
}

// explain owns up to rewrites, since the refused text may not be the one that was sent.
func (n Notes) explain(fatal error) error {
	coded := fault.From(fatal)
	for _, hit := range n.KnownIssues.Prevented {
		coded.Message += " The rule " + hit.RuleID + " had rewritten the text."
	}
	return coded
}

func checkPlain(text string) error {
	switch {
	case strings.TrimSpace(text) == "":
		return fault.New(fault.InvalidRequest, "empty_command", "There is nothing to run.").WithHint("Send some shell text.")
	case strings.ContainsRune(text, 0):
		return fault.New(fault.InvalidRequest, "nul_character", "The command contains a NUL character.").
			WithHint("Remove it, or send that data as stdin.")
	case len(text) > maxTextBytes:
		return tooLong("128 KiB")
	}
	return nil
}

func tooLong(limit string) error {
	return fault.New(fault.LimitExceeded, "command_limit", "A command for this shell must be under %s, once it is quoted.", limit).
		WithHint("Send the data as stdin, or save the script with write_file first.")
}

func (s *Set) checkInstalled(name Name) error {
	var installed []string
	for _, other := range s.Supported() {
		if s.Path(other) != "" {
			installed = append(installed, string(other))
		}
	}
	switch {
	case !slices.Contains(s.Supported(), name):
		return fault.New(fault.Unavailable, "unsupported_shell", "There is no shell %.32q on this system.", name).
			WithHint("Name another shell or none, or send argv.").WithCandidates(installed...).WithRetry(false)
	case s.Path(name) == "":
		return fault.New(fault.NotFound, "missing_executable", "%s was not installed, outside the workspaces, when Gangway started.", name).
			WithHint("Name another shell, or ask the owner to install it and restart Gangway.").WithCandidates(installed...)
	case absent(s.Path(name)):
		return fault.New(fault.NotFound, "missing_executable", "%s was moved or removed after Gangway started.", name).
			WithHint("Name another shell, or ask the owner to restart Gangway.")
	}
	return nil
}
