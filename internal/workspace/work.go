package workspace

import (
	"path/filepath"
	"slices"
	"strings"

	"gangway/internal/fault"
	"gangway/internal/ident"
	"gangway/internal/policy"
)

// Work is the folder of tasks' worktrees and of their agents' homes. It lies
// beside the state directory, and is reserved like it: a caller reaches a
// worktree only as its task's workspace.
type Work string

// WorkOf depends on the state directory alone, so that all its servers agree.
func WorkOf(stateDir string) Work { return Work(RealPath(WorkEntry(stateDir))) }

// WorkEntry is where that folder is, or a link to it.
func WorkEntry(stateDir string) string { return RealPath(stateDir) + ".work" }

// Tree is the top of a task's worktree.
func (w Work) Tree(taskID string) string { return filepath.Join(string(w), "trees", taskID) }

// Home is the private home of the conversation that began with a task.
func (w Work) Home(taskID string) string { return filepath.Join(string(w), "homes", taskID) }

// Run is the folder in which a run and its agent exchange files.
func (w Work) Run(runID string) string { return filepath.Join(string(w), "runs", runID) }

// TaskAt names the task whose worktree holds abs, or is "".
func (w Work) TaskAt(abs string) string {
	rel, _ := Within(w.Tree(""), abs)
	if id, _, _ := strings.Cut(rel, "/"); w != "" && ident.Valid("task", id) {
		return id
	}
	return ""
}

// Mirror is a worktree. Each path in it has the rules of the same path in the user's own tree.
type Mirror struct {
	// Dir is the top of the worktree, and Of that of the user's tree.
	Dir, Of string
}

// Reflect gives the place in the worktree of a path in the user's tree.
func (m Mirror) Reflect(abs string) string {
	rel, _ := Within(m.Of, abs)
	return filepath.Join(m.Dir, filepath.FromSlash(rel))
}

// Tasks tells a Set about tasks' worktrees.
type Tasks struct {
	Work Work
	// Find returns a task's authority, and the top of the repository around its workspace.
	Find func(id string) (_ policy.Authority, top string, _ error)
}

// key is the folded path by which the rules judge abs.
func (s *Set) key(abs string) string {
	for _, m := range s.mirrors {
		if rel, inside := Within(m.Dir, abs); inside {
			return fold(filepath.Join(m.Of, filepath.FromSlash(rel)))
		}
	}
	return fold(abs)
}

// Mirror is the worktree that the view was opened on, or nil.
func (v *View) Mirror() *Mirror { return v.home.mirror }

// Set is the view's workspaces, with the worktrees that were opened on the way to it.
func (v *View) Set() *Set { return v.set }

// taskView serves a task's worktree beside the other workspaces. It is nil
// unless the task has one, and the caller covers it.
func (s *Set) taskView(caller policy.Caller, id string) (*View, error) {
	if s.tasks.Find == nil || !ident.Valid("task", id) {
		return nil, nil
	}
	authority, top, err := s.tasks.Find(id)
	if err != nil || top == "" || !s.Covers(caller, authority) {
		return nil, err
	}
	mirror := &Mirror{Dir: s.tasks.Work.Tree(id), Of: top}
	w := &Workspace{Spec: Spec{Alias: id, Dir: mirror.Reflect(authority.Workspace)}, mirror: mirror}
	// A worker can put a link in the place of a folder.
	if !w.Available() || RealPath(w.Dir) != w.Dir {
		return nil, nil
	}
	with := *s
	with.mirrors, with.served = append(slices.Clip(s.mirrors), *mirror), append(slices.Clip(s.served), w)
	return with.viewFrom(w, caller)
}

func inWorktree(id string) error {
	return fault.New(fault.PolicyDenied, "reserved_path", "The path is in the worktree of %s.", id).
		WithHint("Pass the task's id as workspace, and a path relative to it.")
}

// TaskAt is [Work.TaskAt].
func (s *Set) TaskAt(abs string) string { return s.tasks.Work.TaskAt(abs) }

// Origin is the workspace of the task whose worktree holds dir, or else dir.
func (s *Set) Origin(dir string) string {
	if task, found := s.ofTask(dir); found {
		return task.Workspace
	}
	return dir
}

// ofTask returns the authority of the task whose worktree holds abs.
func (s *Set) ofTask(abs string) (_ policy.Authority, found bool) {
	id := s.tasks.Work.TaskAt(abs)
	if id == "" {
		return policy.Authority{}, false
	}
	authority, _, err := s.tasks.Find(id)
	return authority, err == nil && authority.Workspace != "" && s.tasks.Work.TaskAt(authority.Workspace) == ""
}
