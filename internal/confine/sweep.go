package confine

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"gangway/internal/git"
	"gangway/internal/ident"
	"gangway/internal/workspace"
)

// asideMark is added to the name of a planted file, which nothing obeys then.
const asideMark = ".set-aside-"

// PlantedAs returns the name that a file had before it was set aside, if it was.
func PlantedAs(name string) (planted string, wasSetAside bool) {
	planted, _, wasSetAside = strings.Cut(name, asideMark)
	return planted, wasSetAside
}

// maxReportedBytes fits in the room that a reply leaves beside the output.
const maxReportedBytes = 600

// Findings are the protected files that a job created or changed, by their
// names in its workspaces.
type Findings struct {
	SetAside []string `json:"set_aside,omitempty"`
	// Unchecked says that such a file may still be in place.
	Unchecked bool `json:"unchecked,omitempty"`
}

// Finish sets aside what the last step planted, and returns the findings of
// all steps. Any process may call it once the job's processes have gone.
func (g *Guard) Finish() Findings {
	if g == nil {
		return Findings{}
	}
	found := Findings{Unchecked: g.sweep() != nil}
	list, _ := os.ReadFile(g.findingsFile()) // Most jobs have none.
	names := strings.FieldsFunc(string(list), func(r rune) bool { return r == 0 })
	slices.Sort(names)
	names = slices.Compact(names)
	for room := maxReportedBytes; len(names) > 0; names = names[1:] {
		if room -= len(names[0]) + len(`"",`); room < 0 {
			found.SetAside = append(found.SetAside, fmt.Sprintf("(%d more)", len(names)))
			break
		}
		found.SetAside = append(found.SetAside, names[0])
	}
	return found
}

func (g *Guard) findingsFile() string { return filepath.Join(g.dir, "set-aside") }

func (g *Guard) sweep() error {
	before, err := g.pendingBaseline()
	switch {
	case errors.Is(err, fs.ErrNotExist):
		return nil
	case err != nil:
		return err
	}
	if err := g.look(); err != nil {
		return err
	}
	for opened := map[string]bool{}; g.reopen(before, opened); {
		g.survey.update(g.git)
	}
	defer g.survey.store()
	var failures error
	for _, path := range g.protected(before.Obeyed) {
		if g.earlier(before, path).Pinned {
			continue
		}
		for _, file := range filesIn(path) {
			if was := g.earlier(before, file); !was.Pinned && was != originalOf(file) && !g.harmless(file, was) {
				failures = errors.Join(failures, g.setAside(file, was))
			}
		}
	}
	if failures != nil {
		return errors.New("a protected file that an earlier step made could not be set aside")
	}
	g.unswept = nil
	if err := os.Remove(g.baselineFile()); !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	return nil
}

// reopen gives back to their owner the folders that a step closed, in which a
// planted file would work but not be found.
func (g *Guard) reopen(before baseline, opened map[string]bool) (progress bool) {
	for _, f := range g.survey.notable {
		if !f.Closed || opened[f.Path] || slices.Contains(before.Closed, f.Path) {
			continue
		}
		opened[f.Path] = true
		progress = g.inTree(f.Path, func(root *os.Root, name string) error {
			info, err := root.Lstat(name)
			if err != nil {
				return err
			}
			return root.Chmod(name, info.Mode()|0o500)
		}) == nil || progress
	}
	return progress
}

// inTree acts through a Root, because another job may be turning folders into links.
func (g *Guard) inTree(path string, act func(root *os.Root, name string) error) error {
	tree, _ := g.policy.treeOf(path)
	if !tree.Writable {
		return fs.ErrPermission
	}
	root, err := os.OpenRoot(tree.Dir)
	if err != nil {
		return err
	}
	defer root.Close()
	name, _ := workspace.Within(tree.Dir, path)
	return act(root, name)
}

// ruling is what a sweep left at a path.
type ruling struct {
	Made time.Time
	Left original
}

// earlier is what a path should hold.
func (g *Guard) earlier(before baseline, path string) original {
	// This step's baseline may have caught what another job had planted.
	var later ruling
	if load(g.policy.Area.record("ruling", path), &later) == nil && later.Made.After(before.Taken) {
		return later.Left
	}
	for _, dir := range parents("/", path) {
		if g.survey.isGitDir(dir) {
			if was, known := before.GitDirs[stampOf(dir).Inode]; known && (g.policy.Backend.Pins() || !before.Files[path].Present) {
				return before.Files[was+path[len(dir):]]
			}
			if g.policy.Backend.Pins() && filepath.Base(dir) == ".git" {
				return original{}
			}
			break
		}
	}
	return before.Files[path]
}

// harmless reports whether a file is as git init, clone, worktree or submodule writes it.
func (g *Guard) harmless(path string, was original) bool {
	dir, name := filepath.Dir(path), filepath.Base(path)
	surveyed := func(gitDir string) bool {
		return g.policy.writable(gitDir) && g.survey.isGitDir(gitDir)
	}
	switch {
	case isLink(path):
	case name == ".git":
		repo, _ := git.FoldersAt(dir)
		_, nested := g.policy.treeOf(filepath.Dir(dir))
		return surveyed(repo.GitDir) && !was.Present && nested
	case !surveyed(dir):
	case name == "config" || name == "config.worktree":
		return !g.git.AddsPower(path, was.Content)
	case name == "commondir":
		text, _ := readSmall(path)
		return text == "../..\n" && filepath.Base(filepath.Dir(dir)) == "worktrees" && surveyed(filepath.Dir(filepath.Dir(dir)))
	}
	return false
}

// setAside renames a file where it is, so that nothing is lost if it was the
// owner's after all, and puts back the one that it replaced.
func (g *Guard) setAside(path string, was original) error {
	if was.Stamp != "" {
		was = original{}
	}
	err := g.inTree(path, func(root *os.Root, name string) error {
		dir := filepath.Dir(name)
		if info, err := root.Lstat(dir); err == nil && info.Mode()&0o700 != 0o700 && root.Chmod(dir, info.Mode()|0o700) == nil {
			defer func() { _ = root.Chmod(dir, info.Mode()) }()
		}
		aside := ident.New("x")
		if err := root.Rename(name, name+asideMark+aside[len(aside)-6:]); err != nil {
			return err
		}
		return was.restore(root, name)
	})
	if errors.Is(err, fs.ErrNotExist) {
		return nil // Another job's sweep came first.
	}
	if err != nil {
		return err
	}
	return errors.Join(appendTo(g.findingsFile(), []string{g.nameOf(path)}), save(g.policy.Area.record("ruling", path), ruling{time.Now(), was}))
}

func (o original) restore(root *os.Root, name string) error {
	switch {
	case !o.Present:
		return nil
	case o.Mode&fs.ModeSymlink != 0:
		return root.Symlink(o.Content, name)
	}
	return errors.Join(root.WriteFile(name, []byte(o.Content), 0o600), root.Chmod(name, o.Mode))
}

// nameOf shows no host path.
func (g *Guard) nameOf(path string) string {
	// A task's first tree is its workspace, or the counterpart of that in its worktree.
	if p := g.policy; p.Scratch != "" || p.Rules.Mirror != nil {
		if name, inside := workspace.Within(p.Trees[0].Dir, path); inside {
			return workspace.QuoteName(name)
		}
	}
	for i, w := range g.policy.Workspaces {
		if name, inside := workspace.Within(w.Dir, path); inside {
			if i > 0 && w.Alias != "" {
				name = w.Alias + ":" + name
			}
			return workspace.QuoteName(name)
		}
	}
	return filepath.Base(path)
}
