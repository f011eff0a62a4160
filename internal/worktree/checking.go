package worktree

import (
	"cmp"
	"context"
	"errors"
	"io/fs"
	"maps"
	"os"
	"path"
	"path/filepath"
	"slices"

	"gangway/internal/fault"
	"gangway/internal/platform/atomicfile"
)

// Checking calls run while the site holds the verified tree, and beside it only
// what copy-in and set-up make. In a worktree, caches and what earlier checks
// left are cleared, and the worker's ignored files are set aside until run
// returns, since no merge has them.
// If the worker or an earlier check had changed what set-up made, or the owner has
// changed copy-in or set-up since, run is told to set up again first.
//
// The Finding says that the verified files did not stay as they were. Anything
// else that run leaves joins the baseline. The error is that of run or ctx.
func (s Site) Checking(ctx context.Context, verdict Verdict, run func(setUpAgain bool) error) (*Finding, error) {
	if verdict.seen == nil {
		return nil, errors.New("the verdict is not one that Verify gave in this process")
	}
	v, err := s.visit(ctx, baselineFile)
	if err != nil {
		return notInspected(err), ctx.Err()
	}
	defer v.close()
	var altered []string
	var failure error
	setUpAgain, err := v.prepareChecks(ctx, verdict.seen)
	// A cancelled check must not leave its files to be blamed on the next run.
	lasting := context.WithoutCancel(ctx)
	if err == nil {
		failure = run(setUpAgain)
		altered, err = v.afterChecks(lasting, verdict.seen, setUpAgain)
	}
	switch err = errors.Join(err, v.putBack(lasting)); {
	case err != nil:
		return notInspected(err), cmp.Or(failure, ctx.Err())
	case len(altered) > 0:
		return &Finding{environment, "changed_during_checks",
			"The checks did not run on the verified files, as these changed meanwhile: " + v.some(altered) + "."}, failure
	}
	return nil, failure
}

// asideDir lies beside the worktree, so that a rename reaches it.
func (s Site) asideDir() string { return s.Dir + ".aside" }

func (v *visit) prepareChecks(ctx context.Context, s *survey) (setUpAgain bool, err error) {
	if err := s.now.settle(ctx); err != nil || v.InPlace {
		return false, err
	}
	tracked := foldersOf(v.base.Tracked)
	for file, e := range s.now {
		_, workers := slices.BinarySearch(s.changed, file)
		_, spoiled := slices.BinarySearch(v.base.Spoiled, file)
		cache := v.isCache(file) && (!tracked[file] || !e.isFolder()) && !v.holdsSubmoduleFiles(file)
		if e.Leftover || cache || spoiled && !workers && !e.isFolder() && !v.base.Tracked[file] {
			if err := atomicfile.RemoveTree(v.root, native(file)); err != nil {
				return false, cannotInspect(v.name(file), "cannot be cleared for the checks").WithCause(err)
			}
		}
	}
	setUpAgain = len(v.base.Spoiled) > 0 || v.base.Preparation != v.Preparation
	for _, file := range s.ignored {
		known := file
		for known != "." && v.base.Files[known] == (entry{}) {
			known = path.Dir(known)
		}
		setUpAgain = setUpAgain || !tracked[known]
	}
	if err := v.setAside(slices.DeleteFunc(slices.Clone(s.ignored), func(file string) bool { return !s.now.holds(file) })); err != nil {
		return false, err
	}
	if err := v.clearEmptyFolders(s, tracked); err != nil {
		return false, err
	}
	if setUpAgain {
		_, err = v.copyIn(ctx)
	}
	return setUpAgain, err
}

// clearEmptyFolders removes those that neither a checkout of the snapshot nor set-up would make.
func (v *visit) clearEmptyFolders(s *survey, tracked map[string]bool) error {
	kept := maps.Clone(v.base.Tracked)
	maps.DeleteFunc(kept, func(file string, _ bool) bool { return s.now[file] == entry{} })
	filled := foldersOf(kept)
	var folders []string
	for dir, e := range s.now {
		if e.isFolder() && !filled[dir] && dir != v.Repo.Prefix && (tracked[dir] || !v.base.Files[dir].isFolder()) {
			folders = append(folders, dir)
		}
	}
	slices.Sort(folders)
	for _, dir := range slices.Backward(folders) {
		if entries, err := fs.ReadDir(v.root.FS(), dir); err == nil && len(entries) == 0 {
			if err := v.root.Remove(native(dir)); err != nil {
				return cannotInspect(v.name(dir), "cannot be cleared for the checks").WithCause(err)
			}
		}
	}
	return nil
}

// holdsSubmoduleFiles reports a folder that came with a submodule, whatever its name.
func (v *visit) holdsSubmoduleFiles(file string) bool {
	return v.base.inSubmodule(file) && v.base.Files[file].isFolder()
}

func (v *visit) setAside(files []string) error {
	if len(files) == 0 {
		return nil
	}
	if err := os.MkdirAll(v.asideDir(), 0o700); err != nil {
		return fault.FromOS(err, "the worktree")
	}
	return inFolder(v.asideDir(), func(aside *os.Root) error {
		for _, file := range files {
			if err := move(v.root, aside, file); err != nil {
				return cannotInspect(v.name(file), "is ignored, and cannot be set aside for the checks").WithCause(err)
			}
			// An empty folder could still pass for a package. Only an empty one can be removed so.
			for dir := path.Dir(file); dir != "." && !v.base.Files[dir].isFolder() && v.root.Remove(native(dir)) == nil; {
				dir = path.Dir(dir)
			}
		}
		return nil
	})
}

// putBack returns what was set aside, over anything that a check has made in its place.
func (v *visit) putBack(ctx context.Context) error {
	if v.InPlace || !exists(v.asideDir()) {
		return nil
	}
	err := inFolder(v.asideDir(), func(aside *os.Root) error {
		found, err := (&scanner{root: aside, name: v.name}).scan(ctx, 0)
		if err != nil {
			return err
		}
		for file, e := range found {
			if !e.isFolder() {
				if err := move(aside, v.root, file); err != nil {
					return cannotInspect(v.name(file), "was set aside for the checks, and cannot be put back").WithCause(err)
				}
			}
		}
		return nil
	})
	if err != nil {
		return err
	}
	return removeAll(v.asideDir())
}

// move gives a file the same place under another root, and leaves neither.
func move(from, to *os.Root, file string) error {
	dir, base := filepath.Dir(native(file)), path.Base(file)
	if err := to.MkdirAll(dir, 0o777); err != nil {
		return err
	}
	source, err := from.OpenRoot(dir)
	if err != nil {
		return err
	}
	defer source.Close()
	target, err := to.OpenRoot(dir)
	if err != nil {
		return err
	}
	defer target.Close()
	if err := atomicfile.RemoveTree(target, base); err != nil {
		return err
	}
	return atomicfile.Rename(source, base, target, base, nil)
}

// afterChecks returns the verified files that changed, and adds the other changes to the baseline.
func (v *visit) afterChecks(ctx context.Context, s *survey, setUpAgain bool) (altered []string, err error) {
	now, err := v.scan(ctx)
	if err != nil {
		return nil, err
	}
	changed, err := v.differences(ctx, s.now, now)
	if err != nil {
		return nil, err
	}
	var left []string
	for _, file := range changed {
		_, workers := slices.BinarySearch(s.changed, file)
		_, ignored := slices.BinarySearch(s.ignored, file)
		setUps := setUpAgain && !v.base.Files[file].CheckedOut
		switch entry, _ := gitEntry(file); {
		case ignored || v.isCache(file):
		case workers || entry == ".git" || v.base.Tracked[file] && !setUps:
			altered = append(altered, file)
		default:
			left = append(left, file)
		}
	}
	if len(left) == 0 {
		return altered, nil
	}
	var rewritten []string
	for _, file := range left {
		setUps := v.base.Files.holds(file) && !v.base.Files[file].Leftover
		if setUps && !v.InPlace {
			v.base.Spoiled = append(v.base.Spoiled, file)
		}
		switch e, found := now[file]; {
		case !found:
			delete(v.base.Files, file)
		case setUps:
			v.base.Files[file], rewritten = e, append(rewritten, file)
		default:
			v.base.Files[file] = entry{Stamp: e.Stamp, Leftover: !e.isFolder()}
		}
	}
	v.base.Spoiled = slices.Compact(slices.Sorted(slices.Values(v.base.Spoiled)))
	if err := errors.Join(now.settle(ctx), v.digest(ctx, v.base.Files, rewritten)); err != nil {
		return nil, err
	}
	return altered, v.base.save(v.private(baselineFile), true)
}
