package confine

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"gangway/internal/config"
	"gangway/internal/fault"
	"gangway/internal/git"
	"gangway/internal/platform/sandbox"
	"gangway/internal/policy"
	"gangway/internal/workspace"
)

// Confiner makes the policies of one server.
type Confiner struct {
	settings   *config.Settings
	workspaces *workspace.Set
	git        *git.Client
	// Backend probes on its first call. Its second result says why each better back end was passed over.
	Backend    func() (sandbox.Backend, []string)
	toolchains func() []string
	binary     string
}

// New returns a Confiner that has not looked at the machine yet.
func New(settings *config.Settings, workspaces *workspace.Set, client *git.Client) *Confiner {
	c := &Confiner{settings: settings, workspaces: workspaces, git: client}
	c.binary, _ = os.Executable() // Without one, no job starts.
	c.Backend, c.toolchains = sync.OnceValues(c.probe), sync.OnceValue(c.findToolchains)
	return c
}

func (c *Confiner) probe() (_ sandbox.Backend, passedOver []string) {
	candidates := sandbox.Candidates()
	switch wanted := c.settings.Sandbox.Backend; wanted {
	case config.SandboxAuto:
	case string(sandbox.None):
		candidates = nil
	default:
		candidates = []sandbox.Kind{sandbox.Kind(wanted)}
	}
	trusted := slices.DeleteFunc(slices.Clone(c.git.SearchPath()), func(dir string) bool { return sandbox.WithinAny(c.settings.Sandbox.Write, dir) })
	searchPath := strings.Join(append([]string{"/usr/bin", "/bin"}, trusted...), string(os.PathListSeparator))
	for _, kind := range candidates {
		backend, err := sandbox.Probe(kind, searchPath)
		if err == nil {
			return backend, passedOver
		}
		passedOver = append(passedOver, err.Error())
	}
	return sandbox.Backend{Kind: sandbox.None}, passedOver
}

// Name is the sandbox that a profile's commands get.
func (c *Confiner) Name(profile policy.Profile) string {
	if profile == policy.Full {
		return string(sandbox.None)
	}
	backend, _ := c.Backend()
	return string(backend.Kind)
}

// Freeze returns the policy for a job below the full profile whose steps start in dirs.
// It is nil where no sandbox applies and the settings let the job run without.
func (c *Confiner) Freeze(ctx context.Context, authority policy.Authority, dirs []string) (*Policy, error) {
	var view *workspace.View
	var err error
	if len(c.workspaces.All()) == 0 {
		dirs = nil // Only the probes of doctor run with no workspace.
	} else if view, err = c.viewFor(authority); err != nil {
		return nil, err
	}
	backend, passedOver := c.Backend()
	if backend.Kind == sandbox.None {
		return nil, c.checkUnconfined(view, dirs, passedOver)
	}
	p, err := c.basePolicy(c.areaOf(authority.Account))
	if err != nil {
		return nil, err
	}
	if view != nil && view.Mirror() != nil {
		return c.freezeInWorktree(p, view)
	}
	c.addTrees(ctx, p, view)
	return c.complete(p)
}

// viewFor includes a task's worktree if the work starts in one.
func (c *Confiner) viewFor(authority policy.Authority) (*workspace.View, error) {
	view, err := c.workspaces.View(policy.Caller{Account: authority.Account, Profile: policy.Agent}, c.work().TaskAt(authority.Workspace))
	if err != nil {
		return nil, err
	}
	return view.ForManyChecks(), nil
}

// basePolicy has no trees yet.
func (c *Confiner) basePolicy(a area) (*Policy, error) {
	resources, err := c.workspaces.Registered()
	settings := c.settings
	backend, _ := c.Backend()
	p := &Policy{
		Backend: backend, Network: settings.Sandbox.Network, Write: settings.Sandbox.Write, Home: settings.Home,
		Read: slices.Concat(c.toolchains(), settings.Sandbox.Read), Hidden: append(c.credentials(), resources...),
		Pinned: []string{workspace.RealPath(c.binary)}, Area: a,
		Workspaces: slices.Clone(settings.Workspaces), Rules: settings.Rules,
	}
	for i, spec := range p.Workspaces {
		// A link that changes later must not redirect the job.
		p.Workspaces[i].Dir = workspace.RealPath(spec.Dir)
	}
	return p, err
}

func (c *Confiner) complete(p *Policy) (*Policy, error) {
	if err := p.checkEnforceable(); err != nil {
		return nil, err
	}
	err := p.Area.create()
	if err == nil {
		err = c.furnish(p)
	}
	if err != nil {
		return nil, fault.FromOS(err, "the sandbox's folder")
	}
	return p, nil
}

func (c *Confiner) addTrees(ctx context.Context, p *Policy, view *workspace.View) {
	add := func(dir string, writable bool) {
		if !slices.ContainsFunc(p.Trees, func(tree Tree) bool { return tree.Dir == dir }) {
			p.Trees = append(p.Trees, Tree{dir, writable})
		}
	}
	for _, spec := range p.Workspaces {
		if c.workspaces.AliasOf(spec.Dir) != "" {
			add(spec.Dir, view.FullyWritable(workspace.Path{Abs: spec.Dir}) && view.CheckFree(spec.Dir) == nil)
		}
	}
	for _, w := range c.workspaces.All() {
		root := workspace.Path{Workspace: w, Abs: w.Dir, Name: "."}
		repo, found := c.git.Beyond(ctx, view, root)
		// A repository of dotfiles would open the whole home directory.
		if !found || repo.Top == "/" || p.Home != "" && sandbox.Within(repo.Top, workspace.RealPath(p.Home)) {
			continue
		}
		if c.workspaces.AliasOf(repo.CommonDir) == "" {
			add(repo.CommonDir, view.FullyWritable(root) && view.CheckFree(w.Dir) == nil && view.CheckFree(repo.CommonDir) == nil)
			// This makes the rules for protected files hold there.
			p.Workspaces = append(p.Workspaces, workspace.Spec{Dir: filepath.Dir(repo.CommonDir), Unserved: true})
		}
		if c.workspaces.AliasOf(repo.Top) == "" {
			// Without the rest of the working tree, git would take its files for deleted.
			add(repo.Top, false)
			p.Workspaces = append(p.Workspaces, workspace.Spec{Dir: repo.Top, Unserved: true})
		}
	}
}

// checkUnconfined refuses where only a sandbox could keep a command within the owner's limits.
func (c *Confiner) checkUnconfined(view *workspace.View, dirs, passedOver []string) error {
	settings := c.settings.Sandbox
	if named := settings.Backend != config.SandboxAuto && settings.Backend != string(sandbox.None); named || settings.Required || !settings.Network {
		why := ""
		if len(passedOver) > 0 {
			why = fmt.Sprintf(" (%s)", strings.Join(passedOver, "; "))
		}
		return fault.New(fault.Unavailable, "sandbox_unavailable", "The configuration asks for a sandbox, and there is none%s.", why).
			WithHint("Ask the owner to run `gangway doctor`, or to change backend, required or network under [sandbox].").WithRetry(false)
	}
	for _, dir := range dirs {
		if cwd := (workspace.Path{Abs: dir}); !view.FullyWritable(cwd) {
			reason := "not_writable"
			if view.CheckWritableWorkspace(cwd) != nil {
				reason = "workspace_read_only"
			}
			return fault.New(fault.PolicyDenied, reason, "This workspace limits changes, and there is no sandbox to hold a command to that.").
				WithHint("Use the file and git tools here, or ask the owner to lift its read_only or writable setting.")
		}
	}
	return nil
}

// checkEnforceable refuses what Landlock, which can only allow whole trees, would leave open.
func (p *Policy) checkEnforceable() error {
	if p.Backend.Pins() {
		return nil
	}
	refuse := func(problem, remedy string) error {
		return fault.New(fault.Unavailable, "sandbox_too_weak", "The Landlock sandbox cannot %s.", problem).
			WithHint("Ask the owner to install bubblewrap, or to %s.", remedy).WithRetry(false)
	}
	if !p.Network && !p.Backend.CutsNetwork() {
		return refuse("turn the network off on this kernel", "set [sandbox] network = true")
	}
	var open []string
	for _, path := range p.Write {
		open = append(open, workspace.RealPath(path))
	}
	for _, tree := range p.Trees {
		if tree.Writable {
			open = append(open, tree.Dir)
		}
	}
	if slices.ContainsFunc(p.Rules.Reserved, func(path string) bool {
		return sandbox.WithinAny(open, workspace.RealPath(path)) || sandbox.WithinAny(open, path)
	}) {
		return refuse("hide Gangway's state or configuration inside a writable folder", "move them with --state-dir, --config and --worker-profiles")
	}
	if slices.ContainsFunc(p.Trees, func(tree Tree) bool { return !tree.Writable && sandbox.WithinAny(open, tree.Dir) }) {
		return refuse("keep a workspace read-only inside a writable folder", "move that workspace")
	}
	return nil
}

// Environment adds the variables of [sandbox] env to a clean environment. They
// may be secret, so they are no part of a policy.
func (c *Confiner) Environment(env []string) []string {
	for _, entry := range c.settings.Sandbox.Env {
		name, value, given := strings.Cut(entry, "=")
		inherited, set := os.LookupEnv(name)
		if !given {
			value = inherited
		}
		if own := lookUp(env, name); (given || set) && (own == "" || own == inherited) {
			env = append(slices.Clip(env), name+"="+value)
		}
	}
	return env
}
