// Package worker holds the profiles that say which agents may be given work.
// They are read once, at start-up, from the owner's files and never from a task.
package worker

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"gangway/internal/agent"
	"gangway/internal/config"
	"gangway/internal/fault"
	"gangway/internal/platform/proc"
	"gangway/internal/workspace"
)

// The adapters that a file names differently from package agent.
const (
	appServer = "codex-app-server"
	// In engineering-worker-profiles/1, both of these are `codex exec` with one model.
	plainCodex = "codex"
	lunaExec   = "codex-exec-luna"

	lunaProfile = "codex-luna"
	lunaModel   = "gpt-5.6-luna"
)

// ReasonInvalid is the reason of the error that a defective file gives.
const ReasonInvalid = "worker_profiles_invalid"

// entry is a profile whose program has not been looked for.
type entry struct {
	agent.Profile
	// adapter is as the file spells it.
	adapter string
	// command is a bare name, an absolute path, or for a manifest one relative to the working directory.
	command  string
	manifest string
	builtIn  bool
	// unlisted profiles answer to their id alone.
	unlisted bool
}

// Registry is every profile of one process.
type Registry struct {
	settings   *config.Settings
	searchPath func() []string
	entries    []entry
	// defaultID is empty if the first built-in profile that is installed stands in.
	defaultID string
	fromFile  bool
	versions  sync.Map
}

// Load reads the file that the settings name. With none it touches no disk.
// searchPath lists the folders of PATH that lie outside the workspaces.
func Load(settings *config.Settings, searchPath func() []string) (*Registry, error) {
	r := &Registry{settings: settings, searchPath: searchPath, fromFile: settings.WorkerProfiles != ""}
	if !r.fromFile {
		r.addBuiltIns()
	} else if defects := r.readProfiles(settings.WorkerProfiles); defects != nil {
		return nil, fault.New(fault.InvalidRequest, ReasonInvalid, "%s.", strings.Join(defects, ".\n")).
			WithHint("Correct the worker profiles, and check them with `gangway profiles`.")
	}
	return r, nil
}

func (r *Registry) addBuiltIns() {
	for _, e := range []entry{
		{Profile: agent.Profile{ID: "codex", Adapter: agent.Codex}, adapter: appServer, command: "codex"},
		{Profile: agent.Profile{ID: "claude", Adapter: agent.Claude}, adapter: agent.Claude, command: "claude"},
		{Profile: agent.Profile{ID: "gemini", Adapter: agent.ACP, Args: []string{"--acp"}}, adapter: agent.ACP, command: "gemini"},
		{Profile: agent.Profile{ID: lunaProfile, Adapter: agent.CodexExec, Model: lunaModel}, adapter: lunaExec, command: "codex", unlisted: true},
	} {
		if e.builtIn = true; r.find(e.ID) == nil {
			r.entries = append(r.entries, e)
		}
	}
}

func (r *Registry) find(id string) *entry {
	if i := slices.IndexFunc(r.entries, func(e entry) bool { return e.ID == id }); i >= 0 {
		return &r.entries[i]
	}
	return nil
}

func (r *Registry) ids() (ids []string) {
	for _, e := range r.entries {
		if !e.unlisted {
			ids = append(ids, e.ID)
		}
	}
	return ids
}

// Default is the id of the profile that a task gets if it names none, or empty if there is none.
func (r *Registry) Default() string {
	if r.fromFile {
		return r.defaultID
	}
	for _, e := range r.entries {
		if _, found := r.program(&e); found {
			return e.ID
		}
	}
	return ""
}

// Installed maps the id of each profile whose program is there to its description.
func (r *Registry) Installed() map[string]string {
	installed := map[string]string{}
	for _, e := range r.entries {
		if _, found := r.program(&e); found && !e.unlisted {
			installed[e.ID] = e.Description
		}
	}
	return installed
}

// ReadOnly reports whether there is such a profile, and it may not write.
func (r *Registry) ReadOnly(id string) bool {
	e := r.find(id)
	return e != nil && e.ReadOnly
}

// Get returns a profile whose program is installed. The empty id stands for the default.
func (r *Registry) Get(id string) (agent.Profile, error) {
	if id == "" {
		if id = r.Default(); id == "" {
			return agent.Profile{}, r.noDefault()
		}
	}
	e := r.find(id)
	if e == nil {
		return agent.Profile{}, fault.New(fault.NotFound, "worker_profile_not_found", "There is no worker profile called %.64q.", id).
			WithHint("Use one of: %s. list_worker_profiles shows which are installed.", strings.Join(r.ids(), ", ")).WithCandidates(r.ids()...)
	}
	program, found := r.program(e)
	if !found {
		return agent.Profile{}, fault.New(fault.Unavailable, agent.ReasonMissing, "The worker profile %q cannot run. %s", id, e.missing()).
			WithHint("Choose an available one from list_worker_profiles, or ask the owner to install the program.").WithRetry(false)
	}
	profile := e.Profile
	profile.Program = program
	profile.Readable, profile.LoginFiles = r.readable(e), slices.DeleteFunc(slices.Clone(e.LoginFiles), r.misled)
	return profile, nil
}

func (r *Registry) noDefault() error {
	if r.fromFile {
		return fault.New(fault.InvalidRequest, "worker_profile_required", "The worker profiles name no default.").
			WithHint("Pass worker_profile, as one of: %s.", strings.Join(r.ids(), ", ")).WithCandidates(r.ids()...)
	}
	return fault.New(fault.Unavailable, agent.ReasonMissing, "None of codex, claude and gemini is on Gangway's PATH, outside the workspaces.").
		WithHint("Ask the owner to install one, or to describe another agent with --worker-profiles.").WithRetry(false)
}

func (e *entry) missing() string {
	if isBare(e.command) {
		return fmt.Sprintf("There is no %s on Gangway's PATH, outside the workspaces.", e.command)
	}
	return fmt.Sprintf("Its program, %s, is missing or not executable.", filepath.Base(e.command))
}

func isBare(command string) bool { return filepath.Base(command) == command }

// program is relative only if the working directory of a run must hold it.
func (r *Registry) program(e *entry) (path string, found bool) {
	if !isBare(e.command) && !filepath.IsAbs(e.command) {
		return e.command, true
	}
	path, err := proc.Find(e.command, "", []string{r.pathVariable()})
	return path, err == nil
}

func (r *Registry) pathVariable() string {
	return "PATH=" + strings.Join(slices.DeleteFunc(slices.Clone(r.searchPath()), r.settings.CallerMayWrite), string(os.PathListSeparator))
}

func holds(dir, path string) bool {
	_, inside := workspace.Within(dir, path)
	return inside
}
