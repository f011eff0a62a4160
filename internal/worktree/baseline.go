package worktree

import (
	"bufio"
	"context"
	"crypto/sha256"
	"encoding/gob"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path"
	"path/filepath"
	"strings"

	"gangway/internal/fault"
	"gangway/internal/git"
	"gangway/internal/platform/atomicfile"
)

// The files in a site's private folder.
const (
	// baselineFile is there from the moment that a worker may have started.
	baselineFile = "baseline"
	// draftFile, without a baseline, marks a worktree that holds nobody's work.
	draftFile  = "draft"
	scratchDir = "scratch"
	// rejectedFile says that the last Verify in place rejected a file.
	rejectedFile = "rejected"
)

// baseline is a site before the worker, and what set-up and checks have added since.
type baseline struct {
	Base  string
	Files inventory
	// Tracked are the files of Base, and Gitlinks those of them that are submodules, with their commits.
	Tracked  map[string]bool
	Gitlinks map[string]string
	// Spoiled are the files of copy-in and set-up that a check, and so a worker's code, has changed or removed.
	Spoiled []string
	// Preparation is that of the site when the baseline was taken.
	Preparation string
}

// listBase starts a baseline, and returns the objects of the commit's files.
func listBase(ctx context.Context, g git.Plumbing, commit string) (baseline, map[string]string, error) {
	b := baseline{Base: commit, Tracked: map[string]bool{}, Gitlinks: map[string]string{}}
	objects := map[string]string{}
	err := g.Records(ctx, func(record string) error {
		facts, file, _ := strings.Cut(record, "\t")
		b.Tracked[file], objects[file] = true, facts[strings.LastIndexByte(facts, ' ')+1:]
		if strings.HasPrefix(facts, "160000") {
			b.Gitlinks[file] = objects[file]
		}
		return nil
	}, "ls-tree", "-r", "-z", "--full-tree", commit)
	return b, objects, err
}

// foldersOf returns every folder above some files.
func foldersOf(files map[string]bool) map[string]bool {
	folders := map[string]bool{".": true}
	for file := range files {
		for dir := path.Dir(file); !folders[dir]; dir = path.Dir(dir) {
			folders[dir] = true
		}
	}
	return folders
}

// inSubmodule reports whether file is a submodule or lies in one.
func (b baseline) inSubmodule(file string) bool {
	for ; len(b.Gitlinks) > 0 && file != "."; file = path.Dir(file) {
		if b.Gitlinks[file] != "" {
			return true
		}
	}
	return false
}

func loadBaseline(file string) (b baseline, err error) {
	in, err := os.Open(file)
	if err != nil {
		return b, err
	}
	defer in.Close()
	err = gob.NewDecoder(bufio.NewReader(in)).Decode(&b)
	return b, err
}

// save writes the baseline whole or not at all. If durable, it outlasts a loss of power.
func (b baseline) save(file string, durable bool) error {
	err := os.MkdirAll(filepath.Dir(file), 0o700)
	if err == nil {
		err = atomicfile.WriteUnsynced(file, func(out *os.File) error {
			if err := gob.NewEncoder(out).Encode(b); err != nil || !durable {
				return err
			}
			return out.Sync()
		})
	}
	if err == nil && durable {
		err = inFolder(filepath.Dir(file), atomicfile.SyncDir)
	}
	if err != nil {
		return fault.FromOS(err, "the task's baseline")
	}
	return nil
}

func (s Site) has(privateFile string) bool { return exists(s.private(privateFile)) }

// Baseline records the files as they are after set-up, which the worker is then
// not blamed for. It must come before the worker starts. Later calls do nothing.
func (s Site) Baseline(ctx context.Context) error {
	if s.has(baselineFile) {
		return nil
	}
	v, err := s.visit(ctx, draftFile)
	if err != nil {
		return err
	}
	defer v.close()
	v.base.Preparation = s.Preparation
	known, remembered := v.base.Files, ""
	if s.InPlace && s.Shared != "" {
		remembered = filepath.Join(s.Shared, fmt.Sprintf("%.16x.digests", sha256.Sum256([]byte(s.WorkDir()+fmt.Sprint(len(s.Base))))))
		earlier, _ := loadBaseline(remembered) // Without it, every file is read.
		known = earlier.Files
	}
	if v.base.Files, err = v.scan(ctx); err != nil {
		return err
	}
	if err := v.complete(ctx, v.base.Files, known); err != nil {
		return err
	}
	if remembered != "" && !maps.Equal(known, v.base.Files) {
		_ = baseline{Files: v.base.Files}.save(remembered, false) // It only saves time.
	}
	if err := v.base.save(s.private(baselineFile), true); err != nil {
		return err
	}
	return removeAll(s.private(draftFile))
}

func exists(path string) bool {
	_, err := os.Lstat(path)
	return !errors.Is(err, fs.ErrNotExist)
}

func inFolder(dir string, use func(*os.Root) error) error {
	root, err := os.OpenRoot(dir)
	if err != nil {
		return err
	}
	defer root.Close()
	return use(root)
}

// removeAll removes files and folders of Gangway's own, read-only ones too.
func removeAll(paths ...string) error {
	for _, path := range paths {
		if err := atomicfile.RemovePath(path); err != nil {
			return fault.FromOS(err, filepath.Base(path))
		}
	}
	return nil
}
