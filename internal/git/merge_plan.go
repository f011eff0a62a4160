package git

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"gangway/internal/fault"
	"gangway/internal/workspace"
)

// plan works out what a landing changes, copies both sides of each file, and
// refuses if the caller may not change one or the user has work in it.
func (l *landing) plan(ctx context.Context) error {
	changes, err := l.list(ctx, l.git, between(l.From, l.To), nil, []string{"--"})
	if err != nil {
		return err
	}
	index, err := l.readIndex(ctx)
	if err != nil {
		return err
	}
	var staying []landedFile
	for _, c := range changes {
		if err := l.checkMergeable(c); err != nil {
			return err
		}
		f := landedFile{File: rawName(c.file), Before: c.before.mode + " " + c.before.id, After: c.after.mode + " " + c.after.id}
		if f.Sparse, f.Unwritten = index[f.File].sparse, l.Adopted; isAbsent(f.After) {
			l.Files = append(l.Files, f)
		} else {
			staying = append(staying, f)
		}
	}
	l.Files = append(l.Files, staying...)
	if err := os.MkdirAll(l.at("checkout"), 0o700); err != nil {
		return err
	}
	if l.Adopted {
		return l.checkIndex(ctx)
	}
	if err := l.copyNewSides(ctx); err != nil {
		return err
	}
	if err := l.copyOldSides(ctx); err != nil {
		return err
	}
	return l.checkIndex(ctx)
}

// checkMergeable holds a merge to the rules of a switch.
func (r *Repo) checkMergeable(c change) error {
	const hint = "Resume the task and have the worker leave that file alone, or ask the owner to merge it."
	switch err := r.checkRewrite(c); {
	case err == nil:
		return nil
	case !r.inScope(c.file):
		return fault.New(fault.PathBoundary, "outside_workspace", "The merge would change files outside the workspace.").WithHint(hint)
	case r.hidden(c.file):
		return fault.New(fault.PolicyDenied, "denied_path", "The merge would change a hidden file.").WithHint(hint)
	default:
		refusal := fault.From(err)
		refusal.Message = strings.Replace(refusal.Message, "The switch", "The merge", 1)
		return refusal.WithHint(hint)
	}
}

// hasFile reports whether a tree's entry is a file or a link on the disk.
func hasFile(content string) bool {
	return !isAbsent(content) && !strings.HasPrefix(content, modeSubmodule)
}

// copyNewSides has git check the files out elsewhere, by the attributes that they will have.
func (l *landing) copyNewSides(ctx context.Context) error {
	var files []string
	for _, f := range l.Files {
		if hasFile(f.After) {
			files = append(files, string(f.File))
		}
	}
	if len(files) == 0 {
		return nil
	}
	git := l.plumbing().withEnv("GIT_INDEX_FILE=" + l.at("new.index"))
	git.dir = l.at("checkout")
	git.options = append(git.options, "--work-tree="+git.dir, "-c", "core.sparseCheckout=false", "-c", "core.splitIndex=false")
	if err := git.run(ctx, "read-tree", "--no-recurse-submodules", l.To); err != nil {
		return err
	}
	if _, err := l.skippedFilters(ctx, git, files, "--cached"); err != nil {
		return err
	}
	if err := git.withInput(nulTerminated(files)).run(ctx, "checkout-index", "-z", "--stdin"); err != nil {
		return err
	}
	for _, file := range files {
		if err := os.Rename(l.at("checkout", file), l.at(copyOf(newSide, rawName(file)))); err != nil {
			return err
		}
	}
	return nil
}

// copyOldSides keeps the files that are about to go, and makes sure that they hold nothing but what is committed.
func (l *landing) copyOldSides(ctx context.Context) error {
	copies, err := os.OpenRoot(l.at())
	if err != nil {
		return err
	}
	defer copies.Close()
	leaving := map[string]bool{}
	var atRisk []rawName
	var going []landedFile
	var committed []string
	for i := range l.Files {
		f := &l.Files[i]
		switch inTheWay, err := l.findObstacle(f, copies, leaving); {
		case err != nil:
			return fault.FromOS(err, l.path(string(f.File)).String())
		case inTheWay != "":
			atRisk = append(atRisk, rawName(inTheWay))
		case hasFile(f.Before) && !f.Unwritten:
			going, committed = append(going, *f), append(committed, f.Before+"\t"+string(f.File))
		}
		if isAbsent(f.After) && hasFile(f.Before) {
			leaving[l.folded(string(f.File))] = true
		}
	}
	failed, err := atOnce(going, func(f landedFile) error {
		p := l.path(string(f.File))
		dir, err := p.Parent().OpenDir()
		if err != nil {
			return err
		}
		defer dir.Close()
		return copyEntry(dir, p.Base(), copies, copyOf(oldSide, f.File))
	})
	if err != nil {
		return fault.FromOS(err, l.path(string(failed.File)).String())
	}
	// An index with no timestamps and no flags makes git read each file.
	git := l.plumbing().withEnv("GIT_INDEX_FILE="+l.at("old.index")).withConfig("core.ignoreStat=false", "core.splitIndex=false")
	if len(committed) == 0 {
		return l.wouldOverwrite(atRisk...)
	}
	if err := git.withInput(nulTerminated(committed)).run(ctx, "update-index", "-z", "--index-info"); err != nil {
		return err
	}
	// Unless this gets to its end, every file looks changed.
	if err := git.run(ctx, "update-index", "-q", "--ignore-submodules", "--unmerged", "--refresh"); err != nil && !AnsweredNo(err) {
		return err
	}
	err = git.records(ctx, func(file string) error {
		atRisk = append(atRisk, rawName(file))
		return nil
	}, "diff-files", "--name-only", "-z")
	if err != nil {
		return err
	}
	return l.wouldOverwrite(atRisk...)
}

func (l *landing) folded(file string) string {
	if l.config.isTrue("core.ignorecase") {
		return strings.ToLower(file)
	}
	return file
}

// findObstacle names the user's file that is in the way, if any. Those in leaving will be gone by then.
func (l *landing) findObstacle(f *landedFile, copies *os.Root, leaving map[string]bool) (inTheWay string, err error) {
	file := string(f.File)
	blocker, info, err := l.firstEntry(file)
	if err != nil {
		return "", err
	}
	switch there := info != nil && !leaving[l.folded(blocker)]; {
	case !hasFile(f.Before) && !hasFile(f.After) && (!there || info.IsDir() || isAbsent(f.After)):
		return "", nil // A submodule's folder is left as it is.
	case isAbsent(f.After) && (!there || blocker != file || info.IsDir()), !there && f.Sparse:
		f.Unwritten = true
		return "", nil
	case !there && !hasFile(f.Before):
		return "", nil
	case !there, blocker != file:
		return blocker, nil
	case info.IsDir() && !hasFile(f.Before):
		return l.firstStaying(file, leaving)
	case !info.Mode().IsRegular() && info.Mode()&fs.ModeSymlink == 0:
		return file, nil
	}
	if arriving := fingerprint(copies, copyOf(newSide, f.File)); arriving != "" && arriving == l.current(f.File) {
		f.Unwritten = true
		return "", nil
	}
	if !hasFile(f.Before) {
		return file, nil
	}
	return "", nil
}

// firstEntry goes down to a file, and stops early at what is no folder. info is nil if nothing is there.
func (l *landing) firstEntry(file string) (entry string, info fs.FileInfo, err error) {
	for _, entry = range slices.Backward(append([]string{file}, foldersAbove(file)...)) {
		info, err = os.Lstat(l.path(entry).Abs)
		if errors.Is(err, fs.ErrNotExist) {
			return file, nil, nil
		}
		if err != nil || !info.IsDir() {
			break
		}
	}
	return entry, info, err
}

// firstStaying names a file in a folder that the landing does not remove.
func (l *landing) firstStaying(folder string, leaving map[string]bool) (staying string, err error) {
	err = filepath.WalkDir(l.path(folder).Abs, func(abs string, entry fs.DirEntry, err error) error {
		if file, _ := workspace.Within(l.top, abs); err == nil && !entry.IsDir() && !leaving[l.folded(file)] {
			staying = file
			return fs.SkipAll
		}
		return err
	})
	return staying, err
}

// wouldOverwrite is nil without files.
func (l *landing) wouldOverwrite(files ...rawName) error {
	if len(files) == 0 {
		return nil
	}
	slices.Sort(files)
	var names []string
	for _, file := range slices.Compact(files) {
		if len(names) < maxListed && l.visible(string(file)) {
			names = append(names, l.name(string(file)))
		}
	}
	return fault.New(fault.Conflict, "would_lose_work", "The merge would overwrite staged, changed, untracked or ignored files, so nothing was done.").
		WithHint("Commit or move the files in details.candidates, then merge again.").WithCandidates(names...)
}
