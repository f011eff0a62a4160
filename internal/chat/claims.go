package chat

import (
	"context"
	"path/filepath"
	"slices"
	"strings"

	"gangway/internal/fault"
	"gangway/internal/lease"
	"gangway/internal/policy"
	"gangway/internal/task"
	"gangway/internal/workspace"
)

// place is the folder from which an agent's paths start.
type place struct {
	view *workspace.View
	dir  workspace.Path
}

func (e *Engine) placeIn(by task.Actor, alias, workingPath string) (place, error) {
	view, err := e.Tasks.Workspaces.View(by.Caller, alias)
	if err != nil {
		return place{}, err
	}
	dirs, err := resolve(view, view.Workspace().Dir, []string{workingPath})
	if err != nil {
		return place{}, err
	}
	return place{view, dirs[0]}, nil
}

// checkFolder keeps a mistyped working path from being sent to an agent.
func (p place) checkFolder() error {
	_, info, err := p.view.Existing(p.dir.Abs)
	if err == nil && !info.IsDir() {
		return fault.New(fault.InvalidRequest, "not_a_directory", "%q is a file.", p.dir).WithHint("Send a folder as working_path.").WithPath(p.dir.String())
	}
	return err
}

func (e *Engine) placeOf(by task.Actor, t task.Task) (place, error) {
	for _, w := range e.Tasks.Workspaces.All() {
		if w.Dir == t.Authority.Workspace {
			return e.placeIn(by, w.Alias, t.Assignment.WorkingPath)
		}
	}
	return place{}, fault.New(fault.Conflict, "workspace_not_served", "This server does not offer the workspace of %s.", t.ID).WithHint("Use one that does.")
}

// resolve takes names that start from a folder of the view's workspace, and must stay in that workspace.
func resolve(view *workspace.View, from string, names []string) (paths []workspace.Path, err error) {
	if len(names) > lease.MaxClaims {
		return nil, fault.New(fault.LimitExceeded, "claim_too_large", "A list has at most %d paths.", lease.MaxClaims).WithHint("Name folders instead of their files.")
	}
	for _, name := range names {
		abs := name
		if !filepath.IsAbs(name) {
			abs = filepath.Join(from, name)
		}
		if strings.ContainsAny(name, "*?") {
			return nil, fault.New(fault.InvalidRequest, "invalid_scope", "%.200q is a pattern, and not a path.", filepath.Base(name)).WithHint("Name a file, or a folder for all that it holds.")
		}
		p, err := view.Resolve(abs)
		if err != nil {
			return nil, err
		}
		if p.Workspace != view.Workspace() {
			return nil, fault.New(fault.PathBoundary, "outside_workspace", "%.200q is outside the workspace.", filepath.Base(name)).WithHint("Name its workspace in the call.")
		}
		paths = append(paths, p)
	}
	return paths, nil
}

func (e *Engine) claimant(by task.Actor, view *workspace.View, agent string) lease.Claimant {
	return lease.Claimant{
		View: view, Holder: lease.ChatHolder(agent), Shared: true, CallID: by.CallID,
		Covers: func(stored policy.Authority) bool { return e.Tasks.Workspaces.Covers(by.Caller, stored) },
	}
}

// claim refuses what nobody may change now: an agent's edits during an in-place run would count as that run's.
func (e *Engine) claim(ctx context.Context, by lease.Claimant, paths []workspace.Path) error {
	view := by.View.ForManyChecks()
	for _, p := range paths {
		if err := view.CheckWritableWorkspace(p); err != nil {
			return err
		}
	}
	err := e.Tasks.Leases.Claim(ctx, by, paths, lease.UntilReleased)
	if err != nil && fault.From(err).Details.Reason == "path_claimed" {
		return fault.From(err).WithHint("Work on other paths, or wait for the release. list_agent_path_claims shows all claims.")
	}
	return err
}

// Paths are some that an agent claims or releases.
type Paths struct {
	Agent string
	// TaskID, if set, must name the agent's open task.
	TaskID string
	// Names start from Workspace. Without one, they start from the working path of the open task, if there is one.
	Workspace string
	Names     []string
}

// Claim takes all of the paths for an agent, or none. It returns them as the
// workspace names them, and the open tasks of other workers that may change them.
func (e *Engine) Claim(ctx context.Context, by task.Actor, p Paths) (claimed []string, overlaps []task.Overlap, err error) {
	if len(p.Names) == 0 {
		return nil, nil, fault.New(fault.InvalidRequest, "missing_argument", "A claim needs paths.").WithHint(`Send "." for the whole folder.`)
	}
	err = e.withPaths(ctx, by, p, func(holder lease.Claimant, paths []workspace.Path) error {
		claimed, overlaps = namesOf(paths), e.tasksOver(ctx, holder.View, paths)
		return e.claim(ctx, holder, paths)
	})
	return claimed, overlaps, err
}

// Overlaps lists the open tasks of other workers that may change what an agent's task may.
func (e *Engine) Overlaps(ctx context.Context, by task.Actor, t task.Task) []task.Overlap {
	from, err := e.placeOf(by, t)
	if err != nil {
		return nil
	}
	paths, _ := resolve(from.view, t.Authority.Workspace, t.Payload.AllowedScope) // The task stands without the notice.
	return e.tasksOver(ctx, from.view, paths)
}

// tasksOver leaves out the tasks that chat agents have, for which their claims speak.
func (e *Engine) tasksOver(ctx context.Context, view *workspace.View, paths []workspace.Path) []task.Overlap {
	// A claim stands without the notice.
	overlaps, _ := e.Tasks.TasksOver(ctx, view, paths)
	assigned, _ := e.Tasks.Assigned(ctx)
	return slices.DeleteFunc(overlaps, func(o task.Overlap) bool {
		return slices.ContainsFunc(assigned, func(t task.Task) bool { return t.ID == o.TaskID })
	})
}

// Release ends an agent's claims at or below the paths, or with none named all, and counts them.
func (e *Engine) Release(ctx context.Context, by task.Actor, p Paths) (released int, err error) {
	if p.Names == nil && p.Workspace != "" {
		p.Names = []string{"."}
	}
	err = e.withPaths(ctx, by, p, func(holder lease.Claimant, paths []workspace.Path) (err error) {
		if p.Names == nil {
			released, err = e.Tasks.Leases.UnclaimAll(ctx, holder.Holder)
		} else {
			released, err = e.Tasks.Leases.Unclaim(ctx, holder, paths)
		}
		return err
	})
	return released, err
}

func (e *Engine) withPaths(ctx context.Context, by task.Actor, p Paths, act func(lease.Claimant, []workspace.Path) error) error {
	return e.dir.hold(ctx, func(r *roster) error {
		a, open, err := e.withTask(ctx, r, p.Agent)
		var from place
		switch {
		case err != nil:
		case p.TaskID != "" && (open == nil || !named(*open, p.TaskID)):
			err = notItsTask(a.Name, p.TaskID)
		case open != nil && p.Workspace == "":
			from, err = e.placeOf(by, *open)
		default:
			from, err = e.placeIn(by, p.Workspace, ".")
		}
		if err != nil {
			return err
		}
		paths, err := resolve(from.view, from.dir.Abs, p.Names)
		if err != nil {
			return err
		}
		return act(e.claimant(by, from.view, a.Name), paths)
	})
}
