package workspace

import (
	"path/filepath"
	"runtime"
	"strings"

	"gangway/internal/fault"
	"gangway/internal/policy"
)

const maxPathBytes = 4096

// View is the file system as one caller sees it from one workspace.
type View struct {
	set    *Set
	caller policy.Caller
	home   *Workspace
	// runsUnasked and busy are set by ForManyChecks.
	runsUnasked func(abs string) bool
	busy        func(abs string) error
	// registered holds the folded paths of secret resources.
	registered map[string]bool
}

// Workspace is the workspace that relative paths start from.
func (v *View) Workspace() *Workspace { return v.home }

// Caller is whose view this is.
func (v *View) Caller() policy.Caller { return v.caller }

// Authority is what to store with work that the caller starts at p.
func (v *View) Authority(p Path) policy.Authority {
	dir := v.home.Dir
	if p.Workspace != nil {
		dir = p.Workspace.Dir
	}
	return policy.Authority{Account: v.caller.Account, Profile: v.caller.Profile, Workspace: dir}
}

// Resolve checks that the caller may read name, and follows its links. The
// file need not exist. An empty name is the workspace itself.
func (v *View) Resolve(name string) (Path, error) { return v.resolve(name, true) }

// ResolveEntry is Resolve, except that a link in the last place stands for itself.
func (v *View) ResolveEntry(name string) (Path, error) { return v.resolve(name, false) }

func (v *View) resolve(name string, followLast bool) (Path, error) {
	if err := checkSpelling(name); err != nil {
		return Path{}, err
	}
	asked := filepath.Clean(filepath.FromSlash(name))
	relative := !filepath.IsAbs(asked)
	if relative {
		if !v.home.Available() {
			return Path{}, fault.New(fault.Unavailable, "workspace_missing", "The folder of workspace %q does not exist.", v.home.Alias).
				WithHint("Ask the owner to create or mount it, or pass another workspace.").
				WithCandidates(v.set.aliases()...).WithRetry(false)
		}
		asked = filepath.Join(v.home.Dir, asked)
	}
	entry := filepath.Join(RealPath(filepath.Dir(asked)), filepath.Base(asked))
	abs := entry
	if followLast {
		abs = RealPath(entry)
	}
	p := v.locate(abs)
	if v.caller.Profile != policy.Full && (p.Workspace == nil || relative && p.Workspace != v.home) {
		return Path{}, v.outside(asked)
	}
	p.asked = asked
	for _, spelling := range [...]string{asked, entry, abs} {
		if err := v.checkVisible(spelling, v.locate(asked).String()); err != nil {
			return Path{}, err
		}
	}
	return p, nil
}

// locate names a resolved path after the caller's own workspace where it can.
func (v *View) locate(abs string) Path {
	w := v.home
	rel, inside := Within(w.Dir, abs)
	if !inside {
		if w = v.set.containing(abs); w == nil {
			return Path{Abs: abs, Name: filepath.ToSlash(abs)}
		}
		rel, _ = Within(w.Dir, abs)
	}
	return Path{Workspace: w, Abs: abs, Name: rel}
}

func (v *View) outside(asked string) error {
	if id := v.set.tasks.Work.TaskAt(asked); id != "" && id != v.home.Alias {
		return inWorktree(id)
	}
	if rel, inside := Within(v.home.Dir, asked); inside {
		return fault.New(fault.PathBoundary, "symbolic_link", "%q leads through a link to a place outside the workspace.", rel).
			WithHint("Ask the owner to add the link's target as a workspace.").WithPath(rel)
	}
	return fault.New(fault.PathBoundary, "outside_workspace", "The path is outside the workspace.").
		WithHint("Use a path relative to a workspace (%s), or ask the owner to add one.", strings.Join(v.set.aliases(), ", "))
}

func checkSpelling(name string) error {
	invalid := func(problem string) error {
		return fault.New(fault.InvalidRequest, "invalid_path", "The path %s.", problem).
			WithHint("Send a plain path, relative to the workspace.")
	}
	switch {
	case len(name) > maxPathBytes:
		return invalid("is longer than 4096 bytes")
	case strings.ContainsRune(name, 0):
		return invalid("contains a NUL character")
	case name == "~" || strings.HasPrefix(name, "~/"):
		return invalid("starts with ~, which is not expanded")
	case runtime.GOOS == "windows" && aliasesOnWindows(name[len(filepath.VolumeName(name)):]):
		return invalid("has a part with a colon, or one that ends in a dot or space")
	}
	return nil
}

// aliasesOnWindows reports spellings that Windows maps to another file or to
// one of its streams, which would get past every rule that goes by name.
func aliasesOnWindows(name string) bool {
	for part := range strings.SplitSeq(strings.ReplaceAll(name, `\`, "/"), "/") {
		if part != "." && part != ".." && (strings.Contains(part, ":") || strings.TrimRight(part, ". ") != part) {
			return true
		}
	}
	return false
}
