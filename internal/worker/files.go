package worker

import (
	"os"
	"path/filepath"
	"slices"
	"strings"

	"gangway/internal/policy"
	"gangway/internal/workspace"
)

// namedPaths lists what exists of the absolute paths in a profile's arguments.
func (e *entry) namedPaths() (paths []string) {
	arguments := e.Args
	if e.Manifest != nil {
		arguments = append(slices.Clone(e.Manifest.Arguments), e.Manifest.WorkingDirectory)
	}
	for _, argument := range arguments {
		if option, path, found := strings.Cut(argument, "="); found && !filepath.IsAbs(option) {
			argument = path
		}
		if _, err := os.Stat(argument); err == nil && filepath.IsAbs(argument) && !e.isResult(argument) {
			paths = append(paths, filepath.Clean(argument))
		}
	}
	return paths
}

func (e *entry) isResult(path string) bool { return e.Manifest != nil && e.Manifest.ResultPath == path }

// scripts are the files that a profile runs or is configured by, as far as it names them.
func (e *entry) scripts() []string {
	scripts := slices.DeleteFunc(e.namedPaths(), func(path string) bool { return !isRegular(path) })
	if filepath.IsAbs(e.command) {
		scripts = append([]string{e.command}, scripts...)
	}
	return scripts
}

func isRegular(path string) bool {
	info, err := os.Stat(path)
	return err == nil && info.Mode().IsRegular()
}

// readable lists what a worker needs in order to start: what its profile names,
// and what lies beside its manifest and its scripts.
func (r *Registry) readable(e *entry) []string {
	paths := slices.Clone(e.Readable)
	var folders []string
	if e.manifest != "" {
		folders = append(folders, filepath.Dir(e.manifest))
	}
	for _, script := range e.scripts() {
		if paths = append(paths, script); e.manifest != "" || script != e.command {
			folders = append(folders, filepath.Dir(workspace.RealPath(script)))
		}
	}
	folders = append(folders, slices.DeleteFunc(e.namedPaths(), isRegular)...)
	for _, folder := range folders {
		paths = append(paths, r.showable(folder)...)
	}
	slices.Sort(paths)
	return slices.Compact(paths)
}

// showable is as much of a folder as is fit to show when the owner has not asked for it.
func (r *Registry) showable(folder string) (paths []string) {
	resolved := workspace.RealPath(folder)
	shared := []string{r.settings.Home, os.TempDir(), "/tmp", "/var/tmp", "/var", "/run", "/dev", "/proc"}
	info, err := os.Stat(resolved)
	if err != nil || !info.IsDir() || resolved == filepath.Dir(resolved) {
		return nil
	}
	if slices.ContainsFunc(shared, func(dir string) bool { return dir != "" && workspace.RealPath(dir) == resolved }) {
		return nil
	}
	private := []string{r.settings.Home, r.settings.StateDir, r.settings.ConfigFile}
	for _, w := range r.settings.Workspaces {
		private = append(private, w.Dir)
	}
	holdsPrivate := func(dir string) bool {
		return slices.ContainsFunc(private, func(path string) bool { return path != "" && holds(dir, workspace.RealPath(path)) })
	}
	if !holdsPrivate(resolved) && !r.callerMayWrite(resolved) {
		return []string{folder}
	}
	// Its subfolders may be other projects, or hold what a workspace's rules hide.
	view := r.agentView()
	entries, _ := os.ReadDir(resolved) // A folder that cannot be listed shows nothing.
	for _, entry := range entries {
		path := filepath.Join(resolved, entry.Name())
		if entry.Type().IsRegular() && !strings.HasPrefix(entry.Name(), ".") && !holdsPrivate(path) && view != nil && !view.Hidden(path) {
			paths = append(paths, filepath.Join(folder, entry.Name()))
		}
	}
	return paths
}

// agentView hides what the workspaces' rules do, and secret-like files anywhere.
// It leaves out Gangway's own folders, since a worker may be kept in one.
func (r *Registry) agentView() *workspace.View {
	rules := r.settings.Rules
	rules.Reserved = nil
	set, err := workspace.NewSet(append(slices.Clip(r.settings.Workspaces), workspace.Spec{Dir: "/", Alias: "/"}), rules)
	if err != nil {
		return nil
	}
	view, _ := set.View(policy.Caller{Profile: policy.Agent}, "/") // The workspace exists, and no resource is asked for.
	return view
}

// files lists the profile file and the manifests, and the scripts that they name.
func (r *Registry) files() (settings, scripts []string) {
	if !r.fromFile {
		return nil, nil
	}
	settings = []string{r.settings.WorkerProfiles}
	for _, e := range r.entries {
		if scripts = append(scripts, e.scripts()...); e.manifest != "" {
			settings = append(settings, e.manifest)
		}
	}
	return settings, scripts
}

// Exposed lists the registry's files that lie where callers write.
func (r *Registry) Exposed() (paths []string) {
	settings, scripts := r.files()
	for _, path := range slices.Concat(settings, scripts) {
		if r.callerMayWrite(path) && !slices.Contains(paths, path) {
			paths = append(paths, path)
		}
	}
	return paths
}

// Guard adds the registry's files to the rules. Whoever could change them would
// choose what the next server runs, and with which of the owner's logins.
func (r *Registry) Guard(rules workspace.Rules) workspace.Rules {
	settings, scripts := r.files()
	rules.Reserved = slices.Concat(rules.Reserved, settings)
	rules.Configured = slices.Concat(rules.Configured, scripts)
	// A pattern also holds in a task's worktree, and so at its merge.
	literal := strings.NewReplacer(`\`, `\\`, "*", `\*`, "?", `\?`, "[", `\[`, "]", `\]`, "{", `\{`, "}", `\}`)
	for _, path := range slices.Concat(settings, scripts) {
		for _, w := range r.settings.Workspaces {
			if name, inside := workspace.Within(workspace.RealPath(w.Dir), workspace.RealPath(path)); inside {
				rules.Protected = append(slices.Clip(rules.Protected), "/"+literal.Replace(name))
			}
		}
	}
	return rules
}
