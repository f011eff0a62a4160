package confine

import (
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"gangway/internal/git"
	"gangway/internal/platform/proc"
	"gangway/internal/platform/sandbox"
	"gangway/internal/workspace"
)

// maxMounts keeps a start within seconds: bwrap reads the table of mounts again for each one.
const maxMounts = 2000

// startAttempts allows for files that go or are replaced while they are being masked or pinned.
const startAttempts = 5

// Guard holds the steps of one job to its policy, one at a time.
type Guard struct {
	policy *Policy
	// dir is the job's spool, where a guard leaves what its successor needs.
	dir    string
	git    *git.Client
	survey *survey
	// prebuilt is nil unless [Guard.Prepare] made one.
	prebuilt *sandbox.Prebuilt
	// previewed is nil unless [Guard.Preview] left a plan for the first step.
	previewed *plan
	// unswept saves reading the baseline that this guard wrote.
	unswept *baseline
}

// Guard returns the guard of the job whose spool is dir. A nil policy has a nil guard, which confines nothing.
func (p *Policy) Guard(dir string) *Guard {
	if p == nil {
		return nil
	}
	return &Guard{policy: p, dir: workspace.RealPath(dir), git: git.New(p.Workspaces)}
}

// Start is [proc.StartTree] inside the sandbox, which also shows the job's private folder.
func (g *Guard) Start(program proc.Program, name, private string) (*proc.Tree, error) {
	if g == nil {
		return proc.StartTree(program, name)
	}
	return g.start(program, name, private, startAttempts)
}

// plan is a step's sandbox, as the disk called for at one moment.
type plan struct {
	// made is set for a preview.
	made   time.Time
	before baseline
	layout sandbox.Layout
}

func (g *Guard) plan(private string) (*plan, error) {
	p := &plan{}
	if err := g.policy.createFolders(); err != nil {
		return nil, err
	}
	if err := g.look(); err != nil {
		return nil, err
	}
	p.before = g.takeBaseline()
	if p.layout = g.layout(p.before); exists(private) {
		p.layout.Write = append(p.layout.Write, workspace.RealPath(private))
	}
	if p.layout.Mounts() > maxMounts {
		return nil, fmt.Errorf("the workspaces hold over %d secret and protected paths; the owner can narrow them, or deny whole folders", maxMounts)
	}
	return p, nil
}

func (g *Guard) start(program proc.Program, name, private string, attempts int) (_ *proc.Tree, err error) {
	next := g.takePreview(private)
	if next == nil {
		// What the step before planted must not pass for the owner's.
		if err := g.sweep(); err != nil {
			return nil, err
		}
		if next, err = g.plan(private); err != nil {
			return nil, err
		}
		if err := save(g.baselineFile(), next.before); err != nil {
			return nil, err
		}
	}
	layout := next.layout
	g.unswept = &next.before
	confined := program
	confined.Env = g.policy.environment(program.Env)
	defer g.survey.store()
	began := time.Now()
	tree, err := g.prebuilt.Start(g.policy.Backend, &next.layout, confined, name)
	if attempts > 1 && sandbox.Outdated(layout, began, err) {
		return g.start(program, name, private, attempts-1)
	}
	if complaint, ok := errors.AsType[proc.ComplaintError](err); ok {
		_, _ = program.Stderr.WriteString(string(complaint)) // The start has failed in any case.
	}
	if (errors.Is(err, fs.ErrNotExist) || errors.Is(err, fs.ErrPermission)) && exists(program.Path) &&
		!sandbox.WithinAny(slices.Concat(layout.Read, layout.Write), workspace.RealPath(program.Path)) {
		return nil, errors.New("the sandbox does not show that program; the owner can add its folder to [sandbox] read")
	}
	return tree, err
}

func (g *Guard) look() (err error) {
	if g.survey == nil {
		if g.survey, err = g.policy.loadSurvey(); err != nil {
			return err
		}
	}
	g.survey.update(g.git)
	return nil
}

func (g *Guard) layout(before baseline) sandbox.Layout {
	p, known := g.policy, make(realPaths, 2*(len(g.policy.Read)+len(g.policy.Hidden)))
	l := sandbox.Layout{Network: p.Network, Temp: p.own().temp(), Write: append([]string{p.Area.cache()}, p.Private...), Closed: []string{p.Home}}
	if p.Home != "" {
		// pwsh will not start if it has to make this folder on a read-only mount.
		l.Empty = []string{filepath.Join(known.of(p.Home), ".local/share/powershell/Modules")}
		// Its prompt complains after each line unless it can keep a history.
		l.Links = []sandbox.Alias{{Path: filepath.Join(filepath.Dir(l.Empty[0]), "PSReadLine"), Target: p.Area.cache()}}
	}
	for _, tree := range p.Trees {
		switch {
		case !known.exists(tree.Dir) || known.of(tree.Dir) != tree.Dir:
		case tree.Writable:
			l.Write = append(l.Write, tree.Dir)
		default:
			l.Read = append(l.Read, tree.Dir)
		}
	}
	l.Write = append(l.Write, g.resolve(&l, p.Write, known)...)
	l.Read = append(l.Read, g.resolve(&l, p.Read, known)...)
	l.Read = append(l.Read, p.Area.settings())

	l.HiddenFiles, l.HiddenFolders = g.survey.masks()
	if p.Backend.Kind == sandbox.Bubblewrap {
		l.Replaced = g.survey.excludes(slices.Concat(l.HiddenFiles, l.HiddenFolders), g.dir)
	}
	g.hideOwn(&l, known)
	if p.Backend.Pins() {
		g.pin(&l, before, known)
	}
	l.Nests = p.mayNest(l)
	return l
}

// resolve follows the links in paths that lie outside the trees, and notes
// their other names. It follows none that a command could have made.
func (g *Guard) resolve(l *sandbox.Layout, paths []string, known realPaths) (resolved []string) {
	for _, path := range paths {
		if _, inTree := g.policy.treeOf(path); inTree {
			continue
		}
		target, err := known.existing(path)
		if _, inTree := g.policy.treeOf(target); err != nil || target != path && sandbox.WithinAny(g.policy.Write, filepath.Dir(path)) {
			continue
		} else if !inTree && !sandbox.WithinAny(l.Write, target) {
			resolved = append(resolved, target)
		}
		if target != path {
			l.Links = append(l.Links, sandbox.Alias{Path: path, Target: target})
		}
	}
	return resolved
}

// hideOwn hides credentials and Gangway's files where an allowed folder holds them.
func (g *Guard) hideOwn(l *sandbox.Layout, known realPaths) {
	p, shown := g.policy, slices.Concat(l.Read, l.Write)
	for i, path := range slices.Concat(p.Rules.Reserved, p.Hidden) {
		reserved := i < len(p.Rules.Reserved)
		if !reserved && !known.exists(path) {
			continue
		}
		if path = known.of(path); !sandbox.WithinAny(shown, path) || sandbox.WithinAny(l.HiddenFolders, path) || path == os.DevNull {
			continue
		}
		switch info, err := os.Stat(path); {
		case err == nil && !info.IsDir() && reserved && g.survey.view.Protected(path) && g.survey.tracked()[path] != "":
			// A worker's manifest may be in the repository, where git would choke on a mask.
			l.Read = append(l.Read, path)
		case err == nil && !info.IsDir():
			l.HiddenFiles = append(l.HiddenFiles, path)
		case err == nil, reserved && sandbox.WithinAny(l.Write, path):
			// The mount makes a folder that is absent, so that no command can.
			l.HiddenFolders = append(l.HiddenFolders, path)
		}
	}
	for _, copied := range p.Copies {
		if path := workspace.RealPath(copied.Path); sandbox.WithinAny(shown, path) && p.Backend.Kind != sandbox.Bubblewrap {
			l.HiddenFiles = append(l.HiddenFiles, path)
		} else if sandbox.WithinAny(shown, path) {
			l.Replaced = append(l.Replaced, sandbox.Alias{Path: path, Target: copied.Target})
		} else {
			l.Links = append(l.Links, copied)
		}
	}
}

// pin makes the protected files read-only, and anchors the folders above all
// that is pinned or hidden: under another name, no rule would match it.
func (g *Guard) pin(l *sandbox.Layout, before baseline, known realPaths) {
	p := g.policy
	anchorAbove := func(path string) {
		for _, tree := range l.Write {
			if sandbox.Within(tree, path) {
				l.Anchored = append(l.Anchored, parents(tree, path)...)
			}
		}
	}
	for _, path := range slices.Concat(l.HiddenFiles, l.HiddenFolders, l.Read, l.Write) {
		anchorAbove(path)
	}
	for _, copied := range p.Copies {
		anchorAbove(workspace.RealPath(copied.Path))
	}
	for _, f := range g.survey.notable {
		if f.IsGitDir && g.servesAbsentWorktree(f.Path) {
			l.Read = append(l.Read, f.Path)
		}
	}
	// In order, so that the same disk gives the same layout.
	for _, path := range slices.Sorted(maps.Keys(before.Files)) {
		// No mount can be put on a link. The sweep notices one that was replaced.
		target := known.of(path)
		// Where a link leads to a workspace or a git directory, that must stay writable.
		roomy := target != path && (filepath.Base(path) == ".git" || slices.ContainsFunc(p.Trees, func(tree Tree) bool { return sandbox.Within(target, tree.Dir) }))
		if !roomy && p.writable(target) && exists(target) && !sandbox.WithinAny(l.HiddenFolders, target) {
			l.Read = append(l.Read, target)
		}
		// A repository may move as a whole.
		if top, _, inGit := strings.Cut(path+"/", "/.git/"); inGit {
			l.Anchored = append(l.Anchored, parents(top, path)...)
		} else {
			anchorAbove(path)
		}
	}
	l.Anchored = slices.DeleteFunc(l.Anchored, func(dir string) bool { return !exists(dir) })
	slices.Sort(l.Anchored)
	l.Anchored = slices.Compact(l.Anchored)
}

// servesAbsentWorktree reports whether a git directory is that of a worktree
// which commands cannot see, and which git would therefore prune.
func (g *Guard) servesAbsentWorktree(gitDir string) bool {
	if filepath.Base(filepath.Dir(gitDir)) != "worktrees" {
		return false
	}
	entry, _ := readSmall(filepath.Join(gitDir, "gitdir"))
	if entry = strings.TrimSpace(entry); !filepath.IsAbs(entry) {
		entry = filepath.Join(gitDir, entry)
	}
	_, visible := g.policy.treeOf(workspace.RealPath(entry))
	return !visible && exists(entry)
}
