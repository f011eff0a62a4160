package confine

import (
	"context"
	"os"
	"path/filepath"
	"slices"

	"gangway/internal/fault"
	"gangway/internal/git"
	"gangway/internal/ident"
	"gangway/internal/platform/atomicfile"
	"gangway/internal/platform/sandbox"
	"gangway/internal/policy"
	"gangway/internal/workspace"
)

// Worker describes a task's agent, or its set-up and checks.
type Worker struct {
	// Top is the user's own working tree, and GitDir its shared git data.
	Top, GitDir string
	// Dir is the top of the worktree, which need not exist yet. In place it is Top.
	Dir      string
	ReadOnly bool
	// Program is the agent's. Set-up and checks have none, and get caches that no agent can write.
	Program string
	// Nests says that the agent brings a sandbox of its own.
	Nests bool
	// Private are folders to write in. Logins are files to change in place, and Read what else to show.
	Private, Logins, Read []string
}

func (c *Confiner) work() workspace.Work { return workspace.WorkOf(c.settings.StateDir) }

// Work returns the folder of worktrees and agents' homes, and makes it if need be.
func (c *Confiner) Work() (workspace.Work, error) {
	work := c.work()
	err := os.MkdirAll(string(work), 0o700)
	if err == nil {
		// In case it lies in a working tree.
		err = writeIfChanged(filepath.Join(string(work), ".gitignore"), "*\n")
	}
	if err != nil {
		return work, fault.New(fault.Unavailable, "work_folder_unavailable", "The folder for tasks' worktrees cannot be made.").
			WithHint("Ask the owner to create %q beside the state directory, or a link by that name.", filepath.Base(string(work))).WithRetry(false).WithCause(err)
	}
	return work, nil
}

// FreezeWorker returns the policy for a task of this authority, under any profile. Each policy has an
// empty temporary folder of its own. It is nil where no sandbox applies and the settings allow that.
func (c *Confiner) FreezeWorker(_ context.Context, authority policy.Authority, w Worker) (*Policy, error) {
	view, err := c.workspaces.View(agent(), "")
	if err != nil {
		return nil, err
	}
	if _, err := c.Work(); err != nil {
		return nil, err
	}
	if backend, passedOver := c.Backend(); backend.Kind == sandbox.None {
		return nil, c.checkUnconfined(view, []string{authority.Workspace}, passedOver)
	}
	role := "checks"
	if w.Program != "" || len(w.Private) > 0 {
		role = "agents"
	}
	p, err := c.basePolicy(c.area(authority.Workspace, authority.Account, role))
	if err != nil {
		return nil, err
	}
	p.Scratch, p.Private = area(filepath.Join(p.Area.temp(), ident.New("t"))), w.Private
	// Root would own the files of the kernel's file systems that it could then mount.
	p.Nests = w.Nests && p.Backend.Kind == sandbox.Bubblewrap && os.Geteuid() != 0
	if w.Dir == w.Top {
		p.addOwnTree(view, authority.Workspace, w)
	} else {
		p.addWorktree(workspace.Mirror{Dir: w.Dir, Of: w.Top}, authority.Workspace, !w.ReadOnly)
	}
	// Landlock cannot take a folder out of a writable one. Verification sees a HEAD that moved.
	if p.Backend.Pins() || !p.writable(w.GitDir) {
		p.addGitData(w.GitDir)
	}
	p.Read = slices.Concat(p.Read, c.filesOf(w.Program), slices.DeleteFunc(slices.Clone(w.Read), func(path string) bool { return !c.narrow(path) }))
	for _, login := range w.Logins {
		p.Hidden = slices.DeleteFunc(p.Hidden, func(path string) bool { return path == login })
		if isFile(workspace.RealPath(login)) {
			p.Write = append(slices.Clip(p.Write), login)
		} else {
			p.Read = append(p.Read, login)
		}
	}
	return c.completeApart(p, view, w.Top)
}

// addOwnTree is for a run in place.
func (p *Policy) addOwnTree(view *workspace.View, root string, w Worker) {
	for _, spec := range append([]workspace.Spec{{Dir: root}}, p.Workspaces...) {
		tree := Tree{spec.Dir, !w.ReadOnly && view.FullyWritable(workspace.Path{Abs: spec.Dir})}
		if sandbox.Within(root, spec.Dir) && !slices.Contains(p.Trees, tree) {
			p.Trees = append(p.Trees, tree)
		}
	}
	if root != w.Top {
		p.Trees = append(p.Trees, Tree{Dir: w.Top})
	}
	p.Workspaces = append(p.Workspaces, workspace.Spec{Dir: w.Top, Unserved: true, Unconfigured: true})
}

// addWorktree shows a worktree as a command sees the user's tree: of a workspace in a subfolder, only that is writable.
func (p *Policy) addWorktree(m workspace.Mirror, root string, writable bool) {
	p.Rules.Mirror = &m
	p.Trees = append(p.Trees, Tree{m.Reflect(root), writable})
	if root != m.Of {
		p.Trees = append(p.Trees, Tree{Dir: m.Dir})
	}
	p.Workspaces = append(p.Workspaces, workspace.Spec{Dir: m.Of, Unserved: true, Unconfigured: true})
}

func (p *Policy) addGitData(dir string) {
	p.Trees = append(p.Trees, Tree{Dir: dir})
	p.Workspaces = append(p.Workspaces, workspace.Spec{Dir: filepath.Dir(dir), Unserved: true, Unconfigured: true})
}

// freezeInWorktree is for a caller's command in a task's worktree. A worker may have written what it runs.
func (c *Confiner) freezeInWorktree(p *Policy, view *workspace.View) (*Policy, error) {
	m, dir := *view.Mirror(), view.Workspace().Dir
	rel, _ := workspace.Within(m.Dir, dir)
	p.addWorktree(m, filepath.Join(m.Of, rel), view.FullyWritable(workspace.Path{Abs: dir}))
	if repo, found := git.FoldersAt(m.Of); found {
		p.addGitData(repo.CommonDir)
	}
	p.Area = c.area(view.Set().Origin(dir), view.Caller().Account, "worktrees")
	return c.completeApart(p, view, m.Of)
}

// completeApart also keeps the user's workspaces from showing, unmasked, by way of a
// readable folder: one around them, or one in them such as a virtual environment.
func (c *Confiner) completeApart(p *Policy, view *workspace.View, top string) (*Policy, error) {
	if _, err := c.complete(p); err != nil {
		return nil, err
	}
	others := []string{top}
	for _, spec := range c.settings.Workspaces {
		others = append(others, workspace.RealPath(spec.Dir))
	}
	others = slices.DeleteFunc(others, func(dir string) bool {
		_, shown := p.treeOf(dir)
		return shown
	})
	p.Hidden = append(p.Hidden, others...)
	p.Read = slices.DeleteFunc(p.Read, func(path string) bool {
		target := workspace.RealPath(path)
		if _, shown := p.treeOf(target); shown || !sandbox.WithinAny(others, target) {
			return false
		}
		if view.Hidden(target) || slices.Contains(others, target) {
			return true
		}
		if exists(target) && !isFile(target) {
			p.Trees = append(p.Trees, Tree{Dir: target})
		}
		return false
	})
	return p, nil
}

// mayNest is false if anything is masked, or any tree frozen, in a writable folder. A mount holds only
// in its own namespace: from another, a secret could be given a name that no rule hides.
func (p *Policy) mayNest(l sandbox.Layout) bool {
	if !p.Nests {
		return false
	}
	held := slices.Concat(l.HiddenFiles, l.HiddenFolders)
	for _, tree := range p.Trees {
		if !tree.Writable {
			held = append(held, tree.Dir)
		}
	}
	for _, alias := range l.Replaced {
		held = append(held, alias.Path)
	}
	return !slices.ContainsFunc(held, func(path string) bool { return sandbox.WithinAny(l.Write, path) })
}

func (p *Policy) createFolders() error {
	for _, dir := range append([]string{p.own().temp()}, p.Private...) {
		if err := os.MkdirAll(dir, 0o700); err != nil {
			return err
		}
	}
	return p.Area.create()
}

func (p *Policy) removeScratch() {
	if p.Scratch == "" {
		return
	}
	if root, err := os.OpenRoot(p.Area.temp()); err == nil {
		defer root.Close()
		_ = atomicfile.RemoveTree(root, filepath.Base(string(p.Scratch))) // What stays is pruned by age.
	}
}
