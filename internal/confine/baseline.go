package confine

import (
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"gangway/internal/platform/sandbox"
	"gangway/internal/workspace"
)

// baseline is the protected files as a step found them. It is on disk from
// before the step starts until it has been compared with what the step left.
type baseline struct {
	Taken time.Time
	Files map[string]original
	// Obeyed are further paths that git reads or runs, even if they are absent.
	Obeyed []string
	// GitDirs, by inode, tell a repository that moved from a new one.
	GitDirs map[uint64]string
	Closed  []string
}

// original is one protected file. The zero value stands for none.
type original struct {
	Present bool
	// Pinned says that the step could not change it, so nothing else was noted.
	Pinned bool
	Mode   fs.FileMode
	// Content is a file's text or a link's target. Stamp stands in for that of a large file.
	Content, Stamp string
}

func (g *Guard) baselineFile() string { return filepath.Join(g.dir, "baseline") }

// pendingBaseline fails with fs.ErrNotExist if every step has been swept.
func (g *Guard) pendingBaseline() (before baseline, err error) {
	if g.unswept != nil {
		return *g.unswept, nil
	}
	err = load(g.baselineFile(), &before)
	return before, err
}

func (g *Guard) takeBaseline() baseline {
	p := g.policy
	before := baseline{Taken: time.Now(), Files: map[string]original{}, GitDirs: map[uint64]string{}}
	var tops []string
	for _, f := range g.survey.notable {
		if f.HasGit || slices.Contains(p.Trees, Tree{f.Path, true}) {
			tops = append(tops, f.Path)
		}
		if f.IsGitDir {
			before.GitDirs[stampOf(f.Path).Inode] = f.Path
		}
		if f.Closed {
			before.Closed = append(before.Closed, f.Path)
		}
	}
	before.Obeyed = slices.DeleteFunc(append(g.git.Obeyed(tops), p.Pinned...), func(path string) bool { return !p.writable(path) })
	for _, path := range g.protected(before.Obeyed) {
		// A .git file can be replaced by moving its folder away, and any pin from a nested sandbox.
		if p.Backend.Pins() && !p.Nests && !isLink(path) && !strings.EqualFold(filepath.Base(path), ".git") {
			before.Files[path] = original{Present: true, Pinned: true}
			continue
		}
		for _, file := range filesIn(path) {
			before.Files[file] = originalOf(file)
		}
	}
	return before
}

// protected lists the protected files and folders that exist where commands may write.
func (g *Guard) protected(obeyed []string) (paths []string) {
	for _, f := range g.survey.notable {
		for _, name := range f.Protected {
			paths = append(paths, filepath.Join(f.Path, name))
		}
	}
	paths = append(paths, slices.DeleteFunc(slices.Clone(obeyed), func(path string) bool {
		return !exists(path) || workspace.RealPath(filepath.Dir(path)) != filepath.Dir(path)
	})...)
	// What a protected link leads to is obeyed in its name.
	for _, path := range paths {
		if isLink(path) && !strings.EqualFold(filepath.Base(path), ".git") && isFile(workspace.RealPath(path)) {
			paths = append(paths, workspace.RealPath(path))
		}
	}
	slices.Sort(paths)
	var kept []string
	for _, path := range slices.Compact(paths) {
		if g.policy.writable(path) && !g.survey.view.Lifted(path) && !sandbox.WithinAny(kept, path) {
			kept = append(kept, path)
		}
	}
	return kept
}

// filesIn is a file, or all the files of a folder that anything would obey.
func filesIn(path string) (files []string) {
	_ = filepath.WalkDir(path, func(file string, entry fs.DirEntry, err error) error {
		inert := strings.HasSuffix(file, ".sample") && filepath.Base(filepath.Dir(file)) == "hooks" || strings.Contains(filepath.Base(file), asideMark)
		switch {
		case entry == nil:
		case inert && entry.IsDir():
			return fs.SkipDir
		case !inert && (err != nil || !entry.IsDir()):
			// A folder that cannot be listed counts as one file.
			files = append(files, file)
		}
		return nil
	})
	return files
}

func isLink(path string) bool {
	_, err := os.Readlink(path)
	return err == nil
}

func originalOf(path string) original {
	info, err := os.Lstat(path)
	if err != nil {
		return original{}
	}
	o := original{Present: true, Mode: info.Mode()}
	if target, err := os.Readlink(path); err == nil {
		o.Content = target
	} else if content, small := readSmall(path); small {
		o.Content = content
	} else {
		o.Stamp = fmt.Sprint(stampOf(path))
	}
	return o
}
