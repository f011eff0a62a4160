package workspace

import (
	"path"
	"slices"

	"gangway/internal/fault"
	"gangway/internal/policy"
)

type concealment int

const (
	visible concealment = iota
	reservedByGangway
	registeredResource
	deniedByWorkspace
	secretLike
)

// Hidden reports whether the caller must not see the file at abs: neither its
// content nor, in listings, its name. It touches no disk.
func (v *View) Hidden(abs string) bool { return v.concealmentOf(v.set.key(abs), true) != visible }

// HiddenEntry is Hidden for a walk, which has already found the folder above
// abs to be visible.
func (v *View) HiddenEntry(abs string) bool { return v.concealmentOf(v.set.key(abs), false) != visible }

func (v *View) concealmentOf(folded string, withParents bool) concealment {
	for _, reserved := range v.set.reserved {
		if _, inside := below(reserved, folded); inside {
			return reservedByGangway
		}
	}
	if v.registered[folded] {
		return registeredResource
	}
	// Every workspace around the path has a say, so an inner one cannot expose
	// what an outer one denies.
	for _, w := range v.set.innermostFirst {
		rel, inside := below(w.foldedDir, folded)
		for ; inside && rel != "."; rel = path.Dir(rel) {
			if w.deny.MatchEntry(rel) {
				return deniedByWorkspace
			}
			if v.caller.Profile != policy.Full && v.set.secrets.MatchEntry(rel) && !v.set.secretExceptions.MatchEntry(rel) {
				return secretLike
			}
			if !withParents {
				break
			}
		}
	}
	return visible
}

func (v *View) checkVisible(abs, name string) error {
	switch v.concealmentOf(v.set.key(abs), true) {
	case reservedByGangway:
		if id := v.set.tasks.Work.TaskAt(abs); id != "" {
			return inWorktree(id)
		}
		return fault.New(fault.PolicyDenied, "reserved_path", "%q is part of Gangway's own state or configuration.", name).
			WithHint("No profile reaches it. server_info shows the settings in force.").WithPath(name)
	case registeredResource:
		return fault.New(fault.PolicyDenied, "denied_path", "%q is a secret resource, so it is hidden.", name).
			WithHint("A command can take it by its alias, if the owner has granted that.").WithPath(name)
	case deniedByWorkspace:
		return fault.New(fault.PolicyDenied, "denied_path", "%q is denied by the workspace's configuration.", name).
			WithHint("Work without it, or ask the owner to change the workspace's deny list.").WithPath(name)
	case secretLike:
		return fault.New(fault.PolicyDenied, "denied_path", "%q looks like a secret, so it is hidden.", name).
			WithHint("Work without it, or ask the owner to list it under [secrets] allow.").WithPath(name)
	case visible:
	}
	return nil
}

// CheckWritableWorkspace refuses a change at p if the profile, the
// workspace or a lease allows none there, whatever the file is called.
func (v *View) CheckWritableWorkspace(p Path) error {
	if !v.caller.Profile.Includes(policy.Edit) {
		return fault.New(fault.PolicyDenied, "profile", "The %s profile changes nothing.", v.caller.Profile).
			WithHint("Ask the owner for the edit profile.")
	}
	for _, w := range v.set.deciding(v.set.key(p.Abs)) {
		if w.ReadOnly {
			return fault.New(fault.PolicyDenied, "workspace_read_only", "Workspace %q is read-only.", w.Alias).
				WithHint("Use another workspace, or ask the owner to make this one writable.").WithPath(p.String())
		}
	}
	return v.CheckFree(p.Abs)
}

// FullyWritable reports whether the workspace puts no limit on changes at p.
func (v *View) FullyWritable(p Path) bool {
	for _, w := range v.set.deciding(v.set.key(p.Abs)) {
		if !w.FullyWritable() {
			return false
		}
	}
	return true
}

// CheckWrite refuses unless the caller may create, change or remove the file at p.
func (v *View) CheckWrite(p Path) error {
	if err := v.CheckWriteFolder(p); err != nil {
		return err
	}
	folded := v.set.key(p.Abs)
	for _, w := range v.set.deciding(folded) {
		if rel, _ := below(w.foldedDir, folded); w.writable != nil && !w.writable.Match(rel) {
			return fault.New(fault.PolicyDenied, "not_writable", "%q is not among the writable files of workspace %q.", p, w.Alias).
				WithHint("Only these may change: %q.", w.Writable).WithPath(p.String())
		}
	}
	return nil
}

// CheckWriteFolder is CheckWrite for a folder as such. The writable list is
// about files, and a writable file may need a new folder.
func (v *View) CheckWriteFolder(p Path) error {
	if err := v.CheckWritableWorkspace(p); err != nil {
		return err
	}
	if err := v.checkVisible(p.Abs, p.String()); err != nil {
		return err
	}
	if v.Protected(p.Abs) || p.asked != "" && p.asked != p.Abs && v.Protected(p.asked) {
		return protectedPath(p)
	}
	return nil
}

// CheckWriteLink is CheckWrite for a symbolic link. One called .claude, say,
// would make an ordinary file elsewhere stand for a protected one.
func (v *View) CheckWriteLink(p Path) error {
	if v.caller.Profile != policy.Full && v.set.protectedParents.MatchEntry(policy.Fold(p.Name)) {
		return protectedPath(p)
	}
	if v.set.waypoints()[v.set.key(p.Abs)] {
		return fault.New(fault.PolicyDenied, "reserved_path", "A link at %q decides where Gangway finds its configuration, its state or a workspace.", p).
			WithHint("Ask the owner to make the change.").WithPath(p.String())
	}
	return v.CheckWrite(p)
}

func protectedPath(p Path) error {
	return fault.New(fault.PolicyDenied, "protected_path", "%q is a file that git or a host obeys unasked, so tools do not change it.", p).
		WithHint("Ask the owner to make the change, or to list the path under [protected] allow.").WithPath(p.String())
}

// MayCarryHidden reports whether a hidden entry may move along with its
// folder: only inside its workspace, and to where it is hidden as firmly.
func (v *View) MayCarryHidden(from, to Path) bool {
	reason := v.concealmentOf(v.set.key(from.Abs), true)
	return reason != reservedByGangway && reason == v.concealmentOf(v.set.key(to.Abs), true) && from.Root() == to.Root() &&
		v.FullyWritable(from) && v.FullyWritable(to) && !v.Protected(from.Abs) && !v.Protected(to.Abs)
}

// HoldsWorkspace reports whether p is, or holds, the folder of any workspace.
func (v *View) HoldsWorkspace(p Path) bool {
	return slices.ContainsFunc(v.set.innermostFirst, func(w *Workspace) bool {
		_, inside := below(v.set.key(p.Abs), w.foldedDir)
		return inside
	})
}

// Protected reports whether abs is a file that the caller may read but not
// change, because a person's own programs act on it.
func (v *View) Protected(abs string) bool {
	if v.caller.Profile == policy.Full {
		return false
	}
	folded := v.set.key(abs)
	named := false
	for _, w := range v.set.innermostFirst {
		rel, inside := below(w.foldedDir, folded)
		if inside && v.set.protectedExceptions.Match(rel) {
			return false
		}
		named = named || inside && v.set.protected.Match(rel)
	}
	if named || v.set.runsUnasked == nil {
		return named
	}
	if v.runsUnasked != nil {
		return v.runsUnasked(abs)
	}
	return v.set.runsUnasked()(abs)
}

// ForManyChecks returns a view that looks at each folder's repository, and at
// the leases, only once. It is for one operation and one goroutine.
func (v *View) ForManyChecks() *View {
	view := *v
	if v.set.runsUnasked != nil {
		view.runsUnasked = v.set.runsUnasked()
	}
	if v.set.busy != nil {
		view.busy = v.set.busy()
	}
	return &view
}

// deciding returns the innermost workspaces around a path: one, or several
// that share a folder. So a writable project may sit in a read-only tree.
func (s *Set) deciding(folded string) []*Workspace {
	var found []*Workspace
	for _, w := range s.innermostFirst {
		if w.Unconfigured && w.FullyWritable() {
			continue
		}
		if _, inside := below(w.foldedDir, folded); inside && (found == nil || w.foldedDir == found[0].foldedDir) {
			found = append(found, w)
		}
	}
	return found
}
