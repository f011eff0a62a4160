package git

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"gangway/internal/fault"
	"gangway/internal/ident"
	"gangway/internal/platform/atomicfile"
)

// indexed is a file's entry in the user's index. The zero value is none.
type indexed struct {
	content            string
	sparse, conflicted bool
}

func isAbsent(content string) bool { return strings.HasPrefix(content, modeAbsent) }

func (e indexed) is(content string) bool {
	return !e.conflicted && (e.content == content || e.content == "" && isAbsent(content))
}

func (l *landing) readIndex(ctx context.Context) (map[rawName]indexed, error) {
	index := map[rawName]indexed{}
	return index, l.git.records(ctx, func(record string) error {
		facts, file, _ := strings.Cut(record, "\t")
		if fields := strings.Fields(facts); len(fields) == 4 {
			index[rawName(file)] = indexed{fields[1] + " " + fields[2], fields[0] == "S", fields[3] != "0"}
		}
		return nil
	}, "ls-files", "-t", "--stage", "-z")
}

// checkIndex refuses if the landing would replace something that the user has staged.
func (l *landing) checkIndex(ctx context.Context) error {
	index, err := l.readIndex(ctx)
	if err != nil {
		return err
	}
	var atRisk []rawName
	arriving, folders := map[string]bool{}, map[string]bool{}
	for i, f := range l.Files {
		switch entry := index[f.File]; {
		case entry.is(f.After):
			l.Files[i].Before = f.After // So that undo leaves it staged.
		case !entry.is(f.Before):
			atRisk = append(atRisk, f.File)
		}
		delete(index, f.File)
		if !isAbsent(f.After) {
			arriving[string(f.File)] = true
			for _, folder := range foldersAbove(string(f.File)) {
				folders[folder] = true
			}
		}
	}
	// A file and a folder of one name push each other out.
	for file := range index {
		if folders[string(file)] || slices.ContainsFunc(foldersAbove(string(file)), func(folder string) bool { return arriving[folder] }) {
			atRisk = append(atRisk, file)
		}
	}
	return l.wouldOverwrite(atRisk...)
}

// foldersAbove lists the folders of a file, innermost first.
func foldersAbove(file string) (folders []string) {
	for folder := path.Dir(file); folder != "."; folder = path.Dir(folder) {
		folders = append(folders, folder)
	}
	return folders
}

func (l *landing) indexHasLanded(ctx context.Context) bool {
	index, err := l.readIndex(ctx)
	return err == nil && !slices.ContainsFunc(l.Files, func(f landedFile) bool { return !index[f.File].is(f.After) })
}

func (l *landing) indexLock() string { return filepath.Join(l.gitDir, "index.lock") }

func (l *landing) holdsIndexLock() bool {
	content, _ := readSmall(l.indexLock())
	return content == l.lockText()
}

// lockText tells our index.lock from git's, and from that of a Gangway with another state directory.
func (l *landing) lockText() string {
	return "Gangway is merging a task. If it was killed, call merge_task again. " + digest(l.at())
}

// lockIndex keeps the user's git from staging, committing or switching halfway.
// The lock appears with its text, so it is never in doubt whose it is.
func (l *landing) lockIndex() error {
	if l.holdsIndexLock() {
		return nil
	}
	dir, err := os.OpenRoot(l.gitDir)
	if err != nil {
		return fault.FromOS(err, ".git")
	}
	defer dir.Close()
	lock := ident.New(scratchPrefix)
	if err := atomicfile.Create(dir, lock, strings.NewReader(l.lockText()+"\n"), atomicfile.Fresh(0o666)); err != nil {
		return fault.FromOS(err, ".git")
	}
	for deadline := time.Now().Add(indexPatience); ; time.Sleep(pollInterval) {
		switch err := atomicfile.Rename(dir, lock, dir, "index.lock", nil); {
		case err == nil:
			return nil
		case !errors.Is(err, fs.ErrExist):
			return fault.FromOS(err, ".git")
		case time.Now().After(deadline):
			return explain(&exitError{stderr: indexLocked})
		}
	}
}

func (l *landing) unlockIndex() error {
	if !l.holdsIndexLock() {
		return nil
	}
	return os.Remove(l.indexLock())
}

// prepareIndex makes a copy of the user's index with these entries changed.
func (l *landing) prepareIndex(ctx context.Context, files []landedFile) error {
	l.nextIndex = filepath.Join(l.gitDir, ident.New(scratchPrefix))
	current := filepath.Join(l.gitDir, "index")
	info, err := os.Stat(current)
	if err != nil {
		return fault.FromOS(err, ".git/index")
	}
	content, err := os.ReadFile(current)
	// By the index's own time git knows which files to read again.
	if err := errors.Join(err, os.WriteFile(l.nextIndex, content, 0o666), os.Chmod(l.nextIndex, info.Mode()), os.Chtimes(l.nextIndex, time.Time{}, info.ModTime())); err != nil {
		return fault.FromOS(err, ".git/index")
	}
	var lines, sparse []string
	for _, f := range files {
		lines = append(lines, f.After+"\t"+string(f.File))
		if f.Sparse && !isAbsent(f.After) {
			sparse = append(sparse, string(f.File))
		}
	}
	git := l.plumbing().withEnv("GIT_INDEX_FILE=" + l.nextIndex)
	err = git.withInput(nulTerminated(lines)).run(ctx, "update-index", "-z", "--index-info")
	if err == nil && len(sparse) > 0 {
		err = git.withInput(nulTerminated(sparse)).run(ctx, "update-index", "--skip-worktree", "-z", "--stdin")
	}
	return err
}

func (l *landing) installIndex(ctx context.Context) error {
	// Only saves later readers from hashing the files again.
	_ = l.plumbing().withEnv("GIT_INDEX_FILE="+l.nextIndex).run(ctx, "update-index", "-q", "--ignore-submodules", "--unmerged", "--refresh")
	file, err := os.OpenFile(l.nextIndex, os.O_WRONLY, 0)
	if err == nil {
		err = errors.Join(file.Sync(), file.Close())
	}
	if err == nil {
		err = os.Rename(l.nextIndex, filepath.Join(l.gitDir, "index"))
	}
	if err != nil {
		return fault.FromOS(err, ".git/index")
	}
	return nil
}
