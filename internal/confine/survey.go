package confine

import (
	"cmp"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"sync"
	"time"

	"gangway/internal/platform/sandbox"
	"gangway/internal/workspace"
)

// stamp changes whenever a file, or a folder's list of entries, does. No
// program can set Changed back. The zero stamp is that of nothing.
type stamp struct {
	Inode                   uint64
	Size, Changed, Modified int64
}

// settled reports whether a change from now on must give another stamp. Until
// the file system's clock has ticked, it could give the same.
func (s stamp) settled(now time.Time) bool {
	tick := 50 * time.Millisecond
	if s.Changed%int64(10*time.Millisecond) == 0 {
		tick = 3 * time.Second
	}
	return s != stamp{} && now.Sub(time.Unix(0, s.Changed)) > tick
}

// isDependencies names the folders that are not searched. Packages bring keys
// for their tests, certificate bundles and editor settings, none of them the
// owner's. A list, because a command can write ignore files.
func isDependencies(name string) bool {
	switch name {
	case "node_modules", "bower_components", "site-packages", "dist-packages", "__pycache__", ".mypy_cache", ".tox", ".pnpm-store":
		return true
	}
	return false
}

// folder is what matters in one folder. It depends on names and kinds alone, so
// it holds for as long as the folder's stamp does.
type folder struct {
	Path  string
	Stamp stamp
	// Hidden, Protected and Folders are names. Only Folders are searched further.
	Hidden, Protected, Folders []string
	// HasGit says that it has a .git entry, and IsGitDir that git could take it for one.
	HasGit, IsGitDir bool
	// Closed says that it cannot be listed, so that anything may be in it.
	Closed bool
}

// survey finds the hidden and the protected files of a policy's trees. It
// reads only the folders that have changed since the last one, of any job.
type survey struct {
	*Policy
	view *workspace.View
	file string

	Folders []folder
	// notable are those of them that a sandbox depends on, which are few.
	notable []folder
	// Indexes are by the top of their working tree.
	Indexes map[string]index
	changed bool
	// watch, if set, began before Folders were last checked, and covers them all.
	watch *watch
	// regular holds the hidden files that were found to be regular under that watch.
	regular map[string]bool
}

// stored is the part of a survey that is kept.
type stored struct {
	Folders []folder
	Indexes map[string]index
}

func (p *Policy) loadSurvey() (*survey, error) {
	var kept stored
	if load(p.surveyFile(), &kept) != nil {
		kept = stored{}
	}
	return p.surveyOf(kept)
}

func (p *Policy) surveyOf(kept stored) (*survey, error) {
	view, err := p.view()
	if err != nil {
		return nil, err
	}
	s := &survey{Policy: p, view: view, file: p.surveyFile(), Indexes: kept.Indexes}
	s.setFolders(kept.Folders)
	return s, nil
}

func (s *survey) setFolders(all []folder) {
	s.Folders, s.notable = all, nil
	for _, f := range all {
		if len(f.Hidden)+len(f.Protected) > 0 || f.HasGit || f.IsGitDir || f.Closed || slices.ContainsFunc(s.Trees, func(tree Tree) bool { return tree.Dir == f.Path }) {
			s.notable = append(s.notable, f)
		}
	}
}

func (s *survey) store() {
	if s.changed {
		_ = save(s.file, stored{s.Folders, s.Indexes}) // Then the next survey reads more.
		s.changed = false
	}
}

// refresh brings the folders up to date, from the trees and from more roots.
func (s *survey) refresh(more []string) {
	if s.watch.quiet() {
		s.extend(nil, more)
		return
	}
	// Whatever spoke against the watch may pass, as a mount does.
	s.dropWatch()
	valid := make([]bool, len(s.Folders))
	for _, tree := range s.Trees {
		// With the slash, only a folder is opened.
		dir, err := os.Open(tree.Dir + "/")
		if err != nil {
			continue
		}
		inParallel(len(s.Folders), func(i int) {
			if f := &s.Folders[i]; !valid[i] && f.Stamp != (stamp{}) && sandbox.Within(tree.Dir, f.Path) {
				valid[i] = f.Stamp == stampIn(dir, cmp.Or(strings.TrimPrefix(f.Path[len(tree.Dir):], "/"), "."))
			}
		})
		_ = dir.Close() // It was only looked at.
	}
	s.extend(valid, more)
}

func (s *survey) extend(valid []bool, more []string) {
	pending := slices.Clone(more)
	for _, tree := range s.Trees {
		pending = append(pending, tree.Dir)
	}
	// Whatever was found below an unchanged folder is still there.
	isNew := func(path string) bool {
		isIt := func(f folder) bool { return f.Path == path }
		return !slices.ContainsFunc(s.notable, isIt) && !slices.ContainsFunc(s.Folders, isIt)
	}
	if !slices.Contains(valid, false) && !slices.ContainsFunc(pending, isNew) {
		return
	}
	s.dropWatch()
	known := make(map[string]*folder, len(s.Folders))
	for i := range s.Folders {
		if valid == nil || valid[i] {
			known[s.Folders[i].Path] = &s.Folders[i]
		}
	}
	seen := make(map[string]bool, len(s.Folders))
	all := make([]folder, 0, len(s.Folders))
	for len(pending) > 0 {
		pending = slices.DeleteFunc(pending, func(path string) bool {
			again := seen[path]
			seen[path] = true
			return again
		})
		level := make([]folder, len(pending))
		inParallel(len(pending), func(i int) {
			if f := known[pending[i]]; f != nil {
				level[i] = *f
			} else {
				level[i] = s.read(pending[i])
			}
		})
		pending = nil
		for _, f := range level {
			for _, name := range f.Folders {
				pending = append(pending, f.Path+"/"+name)
			}
		}
		all = append(all, level...)
	}
	s.setFolders(all)
	s.changed = true
}

func inParallel(count int, do func(i int)) {
	workers := min(runtime.GOMAXPROCS(0), 8, 1+count/32)
	var running sync.WaitGroup
	for worker := range workers {
		running.Go(func() {
			for i := worker; i < count; i += workers {
				do(i)
			}
		})
	}
	running.Wait()
}

func (s *survey) read(path string) folder {
	f := folder{Path: path}
	// Before the listing, so that a change during it shows next time.
	if now, stamp := time.Now(), stampOf(path); stamp.settled(now) {
		f.Stamp = stamp
	}
	entries, err := os.ReadDir(path)
	if err != nil {
		f.Stamp, f.Closed = stamp{}, !errors.Is(err, fs.ErrNotExist)
		return f
	}
	has := func(name string) bool {
		return slices.ContainsFunc(entries, func(entry fs.DirEntry) bool { return strings.EqualFold(entry.Name(), name) })
	}
	f.HasGit = has(".git")
	f.IsGitDir = strings.EqualFold(filepath.Base(path), ".git") || has("HEAD") && (has("objects") && has("refs") || has("commondir"))
	inGit := strings.Contains(strings.ToLower(path)+"/", "/.git/")
	for _, entry := range entries {
		s.sort(&f, entry, inGit)
	}
	return f
}

func (s *survey) sort(f *folder, entry fs.DirEntry, inGit bool) {
	name := entry.Name()
	path, lower, isLink := filepath.Join(f.Path, name), strings.ToLower(name), entry.Type()&fs.ModeSymlink != 0
	switch {
	case f.IsGitDir && slices.Contains([]string{"config", "config.worktree", "commondir", "hooks"}, lower):
		f.Protected = append(f.Protected, name)
	case f.IsGitDir && (lower == "modules" || lower == "worktrees") && isLink:
		f.Protected = append(f.Protected, name)
	case f.IsGitDir && (inGit || strings.HasSuffix(f.Path, ".git")) && slices.Contains([]string{"objects", "refs", "logs", "lfs", "rr-cache"}, name):
	case inGit || lower == ".git" && entry.IsDir():
		// A command may change the rest of a git directory, or it could not commit.
		if entry.IsDir() {
			f.Folders = append(f.Folders, name)
		}
	case s.view.HiddenEntry(path):
		// What a link leads to is judged by its own name.
		if !isLink {
			f.Hidden = append(f.Hidden, name)
		}
	case s.view.Protected(path), isLink && s.view.StandsForProtected(path):
		if f.Protected = append(f.Protected, name); entry.IsDir() {
			f.Folders = append(f.Folders, name)
		}
	case entry.IsDir() && !isDependencies(name):
		f.Folders = append(f.Folders, name)
	}
}

func (s *survey) isGitDir(path string) bool {
	return slices.ContainsFunc(s.notable, func(f folder) bool { return f.IsGitDir && f.Path == path })
}
