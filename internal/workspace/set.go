// Package workspace turns the paths that callers send into files that they
// may reach. It is the only place that decides what is inside, hidden,
// protected or read-only.
package workspace

import (
	"cmp"
	"fmt"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"github.com/bmatcuk/doublestar/v4"

	"gangway/internal/fault"
	"gangway/internal/policy"
)

// Spec describes one workspace.
type Spec struct {
	Alias       string
	Dir         string
	Description string
	ReadOnly    bool
	Deny        []string
	// Writable, unless nil, lists all that may be changed.
	Writable []string
	// Unserved marks a configured workspace that this process does not offer.
	// Its rules still hold where it overlaps one that is offered.
	Unserved bool
	// Unconfigured marks a folder that has no rules of its own, so that it
	// cannot lift those of a workspace around it.
	Unconfigured bool
}

// Rules hold in every workspace.
type Rules struct {
	Secrets, SecretExceptions      []string
	Protected, ProtectedExceptions []string
	// Reserved are Gangway's own files and folders, which no profile reaches.
	Reserved []string
	// Configured are the workspaces' paths as the configuration spells them.
	Configured []string
	// RunsUnasked, if set, returns a test for the protected paths that no pattern can
	// name, such as the folder that a repository takes its hooks from.
	// One test may remember what it has seen on the disk.
	RunsUnasked func() func(abs string) bool `json:"-"`
	// Registered, if set, lists the files of secret resources, which no profile
	// reaches. Each View asks anew, as the owner adds them while servers run.
	Registered func() ([]string, error) `json:"-"`
	// Busy, if set, returns a test that refuses the paths of a lease. One test may remember the leases.
	Busy func() func(abs string) error `json:"-"`
	// Tasks, if set, makes each task's worktree a workspace.
	Tasks  Tasks   `json:"-"`
	Mirror *Mirror `json:",omitempty"`
}

// Workspace is a named folder. Its Dir has every link resolved.
type Workspace struct {
	Spec
	deny, writable *policy.Patterns
	foldedDir      string
	// mirror is set for a task's worktree, which has no rules of its own.
	mirror *Mirror
}

// Available reports whether the folder exists now.
func (w *Workspace) Available() bool {
	info, err := os.Stat(w.Dir)
	return err == nil && info.IsDir()
}

// FullyWritable reports whether no setting of the workspace limits changes.
func (w *Workspace) FullyWritable() bool { return !w.ReadOnly && w.writable == nil }

// Set is every workspace of a process, with the rules that they share.
type Set struct {
	served         []*Workspace
	innermostFirst []*Workspace

	secrets, secretExceptions      *policy.Patterns
	protected, protectedExceptions *policy.Patterns
	protectedParents               *policy.Patterns
	reserved                       []string
	runsUnasked                    func() func(abs string) bool
	registered                     func() ([]string, error)
	// waypoints are the entries where a link would redirect a reserved or configured path.
	waypoints func() map[string]bool

	busy    func() func(abs string) error
	tasks   Tasks
	mirrors []Mirror
}

// NewSet prepares workspaces. A folder that is absent is no error here: it is
// reported when a call needs it, and served once it appears.
func NewSet(specs []Spec, rules Rules) (*Set, error) {
	var failure error
	compile := func(patterns []string) *policy.Patterns {
		compiled, err := policy.CompilePatterns(patterns)
		failure = cmp.Or(failure, err)
		return compiled
	}
	set := &Set{
		secrets: compile(rules.Secrets), secretExceptions: compile(rules.SecretExceptions),
		protected: compile(rules.Protected), protectedExceptions: compile(rules.ProtectedExceptions),
		protectedParents: compile(parentsOf(rules.Protected)), runsUnasked: rules.RunsUnasked, registered: rules.Registered,
		busy: rules.Busy, tasks: rules.Tasks,
		waypoints: sync.OnceValue(func() map[string]bool {
			found := map[string]bool{}
			for _, abs := range slices.Concat(rules.Reserved, rules.Configured) {
				addWaypoints(found, abs)
			}
			return found
		}),
	}
	for _, reserved := range rules.Reserved {
		// A reserved path may itself be a link, which must not be replaced either.
		asEntry := filepath.Join(RealPath(filepath.Dir(reserved)), filepath.Base(reserved))
		set.reserved = append(set.reserved, fold(RealPath(reserved)), fold(asEntry))
	}
	if rules.Mirror != nil {
		set.mirrors = []Mirror{*rules.Mirror}
	}
	set.reserved = slices.Compact(set.reserved)
	for _, spec := range specs {
		spec.Dir = RealPath(spec.Dir)
		w := &Workspace{Spec: spec, deny: compile(spec.Deny), foldedDir: fold(spec.Dir)}
		if spec.Writable != nil {
			w.writable = compile(spec.Writable)
		}
		set.innermostFirst = append(set.innermostFirst, w)
		if !spec.Unserved {
			set.served = append(set.served, w)
		}
	}
	if failure != nil {
		return nil, fmt.Errorf("path rules: %w", failure)
	}
	slices.SortStableFunc(set.innermostFirst, func(a, b *Workspace) int { return len(b.Dir) - len(a.Dir) })
	for _, w := range set.served {
		if w.Unconfigured {
			w.ReadOnly = slices.ContainsFunc(set.deciding(w.foldedDir), func(around *Workspace) bool { return around.ReadOnly })
		}
	}
	return set, nil
}

// parentsOf lists the folders that patterns name on the way to what they match.
func parentsOf(patterns []string) (parents []string) {
	for _, pattern := range patterns {
		for parent := path.Dir(path.Clean(pattern)); parent != "." && parent != "/"; parent = path.Dir(parent) {
			if path.Base(parent) != "**" && doublestar.ValidatePattern(parent) {
				parents = append(parents, "/"+parent)
			}
		}
	}
	return parents
}

// All lists the workspaces on offer, in the order in which they were given.
func (s *Set) All() []*Workspace { return s.served }

// View is what a caller sees from the named workspace. With no alias, that is
// the first one. The folder need not exist until a relative path is resolved.
func (s *Set) View(caller policy.Caller, alias string) (*View, error) {
	for _, w := range s.served {
		if alias == "" || alias == w.Alias {
			return s.viewFrom(w, caller)
		}
	}
	if view, err := s.taskView(caller, alias); view != nil || err != nil {
		return view, err
	}
	return nil, fault.New(fault.NotFound, "workspace_not_found", "There is no workspace called %.64q.", alias).
		WithHint("Use one of: %s.", strings.Join(s.aliases(), ", ")).WithCandidates(s.aliases()...)
}

func (s *Set) viewFrom(home *Workspace, caller policy.Caller) (*View, error) {
	files, err := s.Registered()
	if err != nil {
		return nil, err
	}
	view := &View{set: s, caller: caller, home: home, registered: map[string]bool{}}
	for _, file := range files {
		view.registered[fold(file)] = true
	}
	return view, nil
}

// Registered lists the files of secret resources as they stand now.
func (s *Set) Registered() ([]string, error) {
	if s.registered == nil {
		return nil, nil
	}
	return s.registered()
}

func (s *Set) aliases() []string {
	var aliases []string
	for _, w := range s.served {
		if w.Available() {
			aliases = append(aliases, w.Alias)
		}
	}
	return aliases
}

// Covers reports whether a caller holds at least the authority that some
// stored work was accepted with.
func (s *Set) Covers(caller policy.Caller, stored policy.Authority) bool {
	if !caller.Profile.Includes(stored.Profile) {
		return false
	}
	if task, found := s.ofTask(stored.Workspace); found {
		return s.Covers(caller, task) && (caller.Profile == policy.Full || caller.Account == stored.Account)
	}
	return caller.Profile == policy.Full || caller.Account == stored.Account && s.containing(stored.Workspace) != nil
}

// containing returns the innermost workspace on offer that holds abs.
func (s *Set) containing(abs string) *Workspace {
	for _, w := range s.served {
		if _, inside := Within(w.Dir, abs); inside && w.mirror != nil {
			return w
		}
	}
	for _, w := range s.innermostFirst {
		if _, inside := Within(w.Dir, abs); inside && !w.Unserved {
			return w
		}
	}
	return nil
}

// AliasOf names the workspace on offer that holds abs, or is "" if none does.
func (s *Set) AliasOf(abs string) string {
	if id := s.tasks.Work.TaskAt(abs); id != "" {
		return id
	}
	if w := s.containing(abs); w != nil {
		return w.Alias
	}
	return ""
}
