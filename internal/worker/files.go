package worker

import (
	"os"
	"path/filepath"
	"slices"
	"strings"

	"gangway/internal/policy"
	"gangway/internal/workspace"
)

// namedPaths lists the absolute paths in a profile's arguments.
func (e *entry) namedPaths() (paths []string) {
	arguments := e.Args
	if e.Manifest != nil {
		arguments = append(slices.Clone(e.Manifest.Arguments), e.Manifest.WorkingDirectory)
	}
	for _, argument := range arguments {
		if option, path, found := strings.Cut(argument, "="); found && !filepath.IsAbs(option) {
			argument = path
		}
		if filepath.IsAbs(argument) && !strings.Contains(argument, "${") && !e.isResult(argument) {
			paths = append(paths, filepath.Clean(argument))
		}
	}
	return paths
}

func (e *entry) isResult(path string) bool { return e.Manifest != nil && e.Manifest.ResultPath == path }

// scripts are the files that a profile runs or is configured by, as far as it names them. They need not exist yet.
func (e *entry) scripts() []string {
	scripts := slices.DeleteFunc(e.namedPaths(), func(path string) bool {
		info, err := os.Stat(path)
		return err == nil && !info.Mode().IsRegular()
	})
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
// and what lies beside its manifest and its script.
func (r *Registry) readable(e *entry) []string {
	paths, named := slices.Concat(e.Readable, e.scripts()), e.namedPaths()
	var neighbours []string
	if e.manifest != "" {
		neighbours = append(neighbours, e.manifest, e.command)
	}
	// The later files are data, whose neighbours are none of its business.
	if script := slices.IndexFunc(named, isRegular); script >= 0 {
		neighbours = append(neighbours, named[script])
	}
	for _, file := range neighbours {
		if filepath.IsAbs(file) && !r.misled(file) {
			paths = slices.Concat(paths, r.showable(filepath.Dir(file)), r.showable(filepath.Dir(workspace.RealPath(file))))
		}
	}
	for _, folder := range slices.DeleteFunc(named, isRegular) {
		paths = append(paths, r.showable(folder)...)
	}
	slices.Sort(paths)
	return slices.DeleteFunc(slices.Compact(paths), r.misled)
}

// misled reports whether a link that a caller could have made leads path out of the callers' reach.
func (r *Registry) misled(path string) bool {
	if r.settings.CallerMayWrite(workspace.RealPath(path)) {
		return false
	}
	for ; path != filepath.Dir(path); path = filepath.Dir(path) {
		if r.settings.CallerMayWrite(workspace.RealPath(filepath.Dir(path))) {
			return true
		}
	}
	return false
}

// showable is as much of a folder as is fit to show when the owner has not asked for it.
func (r *Registry) showable(folder string) (paths []string) {
	resolved := workspace.RealPath(folder)
	if info, err := os.Stat(resolved); err != nil || !info.IsDir() || r.offLimits(resolved) {
		return nil
	}
	own, _ := r.files()
	private := slices.DeleteFunc(append(slices.Clone(r.settings.Rules.Reserved), r.settings.Home), func(path string) bool { return slices.Contains(own, path) })
	for _, w := range r.settings.Workspaces {
		private = append(private, w.Dir)
	}
	holdsPrivate := func(dir string) bool {
		return slices.ContainsFunc(private, func(path string) bool { return path != "" && holds(dir, workspace.RealPath(path)) })
	}
	if !holdsPrivate(resolved) && !r.settings.CallerMayWrite(resolved) {
		return []string{folder}
	}
	// Its subfolders may be other projects, or hold what a workspace's rules hide.
	view := r.agentView()
	entries, _ := os.ReadDir(resolved) // A folder that cannot be listed shows nothing.
	for _, entry := range entries[:min(len(entries), maxNeighbours)] {
		path := filepath.Join(resolved, entry.Name())
		plain := entry.Type().IsRegular() && !strings.HasPrefix(entry.Name(), ".") && entry.Name() != "config.toml"
		if plain && !holdsPrivate(path) && view != nil && !view.Hidden(path) {
			paths = append(paths, filepath.Join(folder, entry.Name()))
		}
	}
	return paths
}

// maxNeighbours bounds the mounts that one folder costs.
const maxNeighbours = 200

// offLimits is true of the folders that everything shares, and of Gangway's state in any environment.
func (r *Registry) offLimits(dir string) bool {
	is := func(other string) bool { return other != "" && workspace.RealPath(other) == dir }
	configs, _ := os.UserConfigDir() // Then no folder is one of them.
	isState := func(reserved string) bool { return is(reserved) && filepath.Dir(reserved) != configs }
	return dir == filepath.Dir(dir) || slices.ContainsFunc(r.settings.Rules.Reserved, isState) ||
		slices.ContainsFunc([]string{r.settings.Home, r.settings.StateDir, os.TempDir(), "/tmp", "/var/tmp", "/var", "/run", "/dev", "/proc"}, is)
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
		if r.settings.CallerMayWrite(path) && !slices.Contains(paths, path) {
			paths = append(paths, path)
		}
	}
	return paths
}

// Guard adds the registry's files to the rules. Whoever could change them would
// choose what the next server runs, and with which of the owner's logins.
func (r *Registry) Guard(rules workspace.Rules) workspace.Rules {
	settings, scripts := r.files()
	for _, e := range r.entries {
		rules.Configured = slices.Concat(rules.Configured, e.namedPaths(), e.Readable, e.LoginFiles)
	}
	return r.settings.Guard(rules, settings, scripts)
}
