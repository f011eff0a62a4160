package hostconfig

import (
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"unicode/utf8"

	"gangway/internal/config"
	"gangway/internal/fault"
	"gangway/internal/workspace"
)

const (
	serveCommand  = "stdio"
	workspaceFlag = "--workspace"
)

// Flag is a flag of `gangway stdio`, dashes included, with its value.
type Flag struct{ Name, Value string }

// Launch says how hosts should start Gangway.
type Launch struct {
	// Command is the absolute path of the binary.
	Command string
	// Flags replace those of the same name in an existing entry. Its other
	// flags stay, so that registering a moved binary never drops a restriction.
	Flags []Flag
	// Fallbacks are added where the entry has no flag of that name.
	Fallbacks []Flag
	// Workspace is for a host that has no project folder. It is empty if the
	// configuration names the workspaces.
	Workspace string
	// NoWorkspace says why such a host cannot be given one.
	NoWorkspace error
	// Warnings are about what will keep the entry from working.
	Warnings []string
}

// NewLaunch starts this binary with the given flags. A host has another folder
// and often another environment, so paths become absolute and variables become flags.
func NewLaunch(flags config.Flags, settings *config.Settings) (*Launch, error) {
	command, err := OwnPath()
	if err != nil {
		return nil, fault.New(fault.Unavailable, "own_path", "Gangway cannot find its own binary.").WithHint("Run it by its full path.").WithCause(err)
	}
	l := &Launch{Command: command, NoWorkspace: settings.NoWorkspace}
	if IsTemporary(command) {
		l.Warnings = append(l.Warnings, "this is a temporary binary from go run; install it with go install, and run setup again")
	}
	given := flags.Workspaces
	if len(given) == 0 {
		given = filepath.SplitList(os.Getenv("GANGWAY_WORKSPACE"))
	}
	// The settings list the workspaces of the flags first, in their order.
	for i, flag := range given {
		spec := settings.Workspaces[i]
		if !exists(spec.Dir) {
			l.Warnings = append(l.Warnings, "the workspace "+spec.Dir+" does not exist")
		}
		if strings.HasPrefix(flag, spec.Alias+"=") {
			spec.Dir = spec.Alias + "=" + spec.Dir
		}
		l.Flags = append(l.Flags, Flag{workspaceFlag, spec.Dir})
	}
	if len(given) == 0 {
		l.Workspace = settings.DefaultWorkspace
	}
	for _, flag := range []Flag{
		{"--profile", flags.Profile}, {"--toolsets", strings.Join(flags.Toolsets, ",")},
		{"--protocol", flags.Protocol}, {"--env", flags.Env}, {"--log-level", flags.LogLevel}, {"--task-role", flags.TaskRole},
	} {
		if flag.Value != "" {
			l.Flags = append(l.Flags, flag)
		}
	}
	if flags.Toolsets != nil && len(flags.Toolsets) == 0 {
		l.Flags = append(l.Flags, Flag{"--toolsets", ""})
	}
	if flag := (Flag{"--config", settings.ConfigFile}); flags.Config+os.Getenv("GANGWAY_CONFIG") != "" {
		l.Flags = append(l.Flags, flag)
	} else if settings.ConfigFound && os.Getenv("XDG_CONFIG_HOME") != "" {
		l.Fallbacks = append(l.Fallbacks, flag)
	}
	if flag := (Flag{"--state-dir", settings.StateDir}); flags.StateDir+os.Getenv("GANGWAY_STATE_DIR") != "" {
		l.Flags = append(l.Flags, flag)
	} else if os.Getenv("XDG_STATE_HOME") != "" {
		l.Fallbacks = append(l.Fallbacks, flag)
	}
	if flags.NamedWorkerProfiles() != "" {
		l.Flags = append(l.Flags, Flag{"--worker-profiles", settings.WorkerProfiles})
	}
	l.offerAgents(settings)
	return l, nil
}

// OwnPath prefers the name that the binary was started by: a package manager's
// link outlives the versioned file behind it.
func OwnPath() (string, error) {
	executable, err := os.Executable()
	if err != nil {
		return "", err
	}
	if called, err := exec.LookPath(os.Args[0]); err == nil {
		if called, err = filepath.Abs(called); err == nil && workspace.RealPath(called) == workspace.RealPath(executable) {
			return called, nil
		}
	}
	return executable, nil
}

// IsTemporary reports a binary that go run has made, and will delete.
func IsTemporary(binary string) bool {
	return strings.Contains(binary, string(filepath.Separator)+"go-build")
}

// Entry is what the host's entry becomes, given what it is now, or nil.
func (l Launch) Entry(host Host, current *Entry) (*Entry, error) {
	flags := l.mergeInto(current)
	fallbacks := slices.Clone(l.Fallbacks)
	// The fallbacks come from this process's configuration, not from one that the entry names.
	if has(flags, "--config") && !has(l.Flags, "--config") {
		fallbacks = nil
	} else if host.starts == noProject && !has(flags, workspaceFlag) {
		if l.NoWorkspace != nil {
			return nil, fault.New(fault.InvalidRequest, "no_workspace", "%s has no project folder, so it needs a workspace.", host.Title).
				WithHint("Run gangway setup %s --workspace DIR.", host.Name)
		}
		if l.Workspace != "" {
			fallbacks = append(fallbacks, Flag{workspaceFlag, l.Workspace})
		}
	}
	for _, flag := range slices.Concat([]Flag{{"the binary", l.Command}}, l.Flags, fallbacks) {
		if err := host.checkLiteral(flag); err != nil {
			return nil, err
		}
	}
	if host.starts == namesProject && !has(flags, workspaceFlag) {
		fallbacks = append(fallbacks, Flag{"--project", "${workspaceFolder}"})
	}
	for _, flag := range fallbacks {
		if !has(flags, flag.Name) {
			flags = append(flags, flag)
		}
	}
	entry := &Entry{Command: l.Command, Args: []string{serveCommand}}
	if host.typed || current != nil && current.Type != "" {
		entry.Type = "stdio"
	}
	for _, flag := range flags {
		entry.Args = append(entry.Args, flag.Name, flag.Value)
	}
	return entry, nil
}

// mergeInto puts each given flag where the entry had it, so a second run changes nothing.
func (l Launch) mergeInto(current *Entry) []Flag {
	var merged []Flag
	for _, flag := range slices.Concat(flagsOf(current), l.Flags) {
		switch {
		case !has(l.Flags, flag.Name):
			merged = append(merged, flag)
		case !has(merged, flag.Name):
			merged = append(merged, slices.DeleteFunc(slices.Clone(l.Flags), func(f Flag) bool { return f.Name != flag.Name })...)
		}
	}
	return merged
}

// flagsOf reads the flags of an entry that runs `stdio`, on either side of that word.
func flagsOf(entry *Entry) []Flag {
	if entry == nil {
		return nil
	}
	var flags []Flag
	var words []string
	for i := 0; i < len(entry.Args); i++ {
		name, value, joined := strings.Cut(entry.Args[i], "=")
		switch {
		case !strings.HasPrefix(name, "--"):
			words = append(words, entry.Args[i])
		case name == "--json": // The one flag without a value, and of no use to a server.
		case joined:
			flags = append(flags, Flag{name, value})
		case i+1 < len(entry.Args):
			i++
			flags = append(flags, Flag{name, entry.Args[i]})
		}
	}
	if !slices.Equal(words, []string{serveCommand}) {
		return nil
	}
	return flags
}

func has(flags []Flag, name string) bool {
	return slices.ContainsFunc(flags, func(f Flag) bool { return f.Name == name })
}

// checkLiteral refuses a value that would not reach Gangway as it was written.
func (h Host) checkLiteral(flag Flag) error {
	var problem string
	switch {
	case !utf8.ValidString(flag.Value):
		problem = "is not valid UTF-8"
	case h.expands != "" && strings.Contains(flag.Value, h.expands):
		problem = "holds " + h.expands + ", which " + h.Title + " reads as a variable"
	default:
		return nil
	}
	return fault.New(fault.InvalidRequest, "unsafe_value", "The path of %s %s.", flag.Name, problem).
		WithHint("Rename it, or name a link to it.")
}
