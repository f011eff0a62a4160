package task

import (
	"context"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"gangway/internal/policy"
	"gangway/internal/workspace"
	"gangway/internal/worktree"
)

const (
	maxOverlaps     = 10
	maxOverlapPaths = 5
)

// Overlap is another task, or a claim, that may change what a task may.
type Overlap struct {
	// TaskID and Holder are empty if the caller does not cover the other.
	TaskID string   `json:"task_id,omitempty"`
	Holder string   `json:"holder,omitempty"`
	Paths  []string `json:"paths"`
}

// open reports whether the task's changes are still to come, or to be merged.
func (t Task) open() bool {
	return t.Status == Ready || t.Status == Running || t.Status == Blocked || t.Status == Completed && t.AwaitsMerge()
}

// Overlaps lists the claims and the open tasks of t's workspace whose scope meets its own.
func (e *Engine) Overlaps(ctx context.Context, by Actor, t Task) (found []Overlap, err error) {
	if !t.open() || t.Type != Implementation {
		return nil, nil
	}
	covers := func(stored policy.Authority) bool { return e.Workspaces.Covers(by.Caller, stored) }
	if view, err := e.view(t); err == nil {
		if found, err = e.claimsOver(ctx, view, t, covers); err != nil {
			return nil, err
		}
	}
	tasks, err := e.tasksOver(ctx, t, covers)
	found = append(found, tasks...)
	return found[:min(len(found), maxOverlaps)], err
}

// TasksOver lists the open tasks of a view's workspace that may change any of these paths.
func (e *Engine) TasksOver(ctx context.Context, view *workspace.View, paths []workspace.Path) ([]Overlap, error) {
	asked := Task{Authority: view.Authority(workspace.Path{}), Payload: Payload{AllowedScope: []string{}}}
	for _, p := range paths {
		if name, inside := workspace.Within(asked.Authority.Workspace, p.Abs); inside {
			asked.Payload.AllowedScope = append(asked.Payload.AllowedScope, name)
		}
	}
	return e.tasksOver(ctx, asked, func(stored policy.Authority) bool { return e.Workspaces.Covers(view.Caller(), stored) })
}

func (e *Engine) tasksOver(ctx context.Context, t Task, covers func(policy.Authority) bool) (found []Overlap, err error) {
	rows, err := e.Ledger.PendingTasks(ctx)
	for _, row := range rows {
		if len(found) == maxOverlaps || row.Workspace != t.Authority.Workspace || row.ID == t.ID || slices.Contains(t.DependsOn, row.ID) {
			continue
		}
		other, _ := decode(row) // A damaged one is not open.
		if !other.open() || other.Type != Implementation || slices.Contains(other.DependsOn, t.ID) {
			continue
		}
		if paths := meet(t.Payload.Scope(), other.Payload.Scope()); len(paths) > 0 && covers(other.Authority) {
			found = append(found, Overlap{TaskID: other.ID, Paths: paths})
		} else if len(paths) > 0 {
			found = append(found, Overlap{Paths: paths})
		}
	}
	return found, err
}

func (e *Engine) claimsOver(ctx context.Context, view *workspace.View, t Task, covers func(policy.Authority) bool) (found []Overlap, err error) {
	claims, err := e.Leases.Claims(ctx, view, covers)
	for _, claim := range claims {
		if paths := meet(t.Payload.Scope(), worktree.Scope{Allowed: []string{claim.Path}}); len(paths) > 0 {
			found = append(found, Overlap{Holder: claim.Holder, Paths: paths})
		}
	}
	return found, err
}

// meet returns the first few entries that both scopes may reach. Two globs meet if their fixed folders do.
func meet(a, b worktree.Scope) (paths []string) {
	neither := worktree.Scope{Forbidden: slices.Concat(a.Forbidden, b.Forbidden)}
	for _, pair := range [][2]worktree.Scope{{a, b}, {b, a}} {
		entries, around := pair[0].Allowed, worktree.Scope{Allowed: pair[1].Allowed}
		if entries == nil {
			entries = []string{"."}
		}
		stems := worktree.Scope{Allowed: []string{}}
		for _, entry := range around.Allowed {
			if stem, isGlob := stemOf(entry); isGlob {
				stems.Allowed = append(stems.Allowed, stem)
			}
		}
		for _, entry := range entries {
			stem, isGlob := stemOf(entry)
			mayHoldFiles := isGlob || path.Ext(stem) == ""
			if len(paths) < maxOverlapPaths && !slices.Contains(paths, entry) && neither.Permits(stem) &&
				(around.Permits(stem) || mayHoldFiles && stems.Permits(stem)) {
				paths = append(paths, entry)
			}
		}
	}
	return paths
}

// stemOf is an entry up to the folder before its first glob character.
func stemOf(entry string) (stem string, isGlob bool) {
	entry = path.Clean(filepath.ToSlash(entry))
	if i := strings.IndexAny(entry, "*?[{"); i >= 0 {
		return path.Dir(entry[:i] + "x"), true
	}
	return entry, false
}
