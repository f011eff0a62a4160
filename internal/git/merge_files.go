package git

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"maps"
	"os"
	"path"
	"slices"
	"sync"

	"golang.org/x/sync/errgroup"

	"gangway/internal/fault"
	"gangway/internal/platform/atomicfile"
)

// digest names something of any length and spelling in a few plain characters.
func digest(text string) string { return fmt.Sprintf("%.12x", sha256.Sum256([]byte(text))) }

// copyOf is the name, in the landing's folder, of one side of a file. A side that has no file has no copy.
func copyOf(side string, file rawName) string { return side + "-" + digest(string(file)) }

// spareOf is the name that content has, beside its file, on the way in or out.
func spareOf(file rawName) string { return ".gangway-" + digest(string(file))[:12] + ".tmp" }

// fingerprint is the same for two files, or two links, that are alike. It is "" for anything else.
func fingerprint(dir *os.Root, name string) string {
	info, err := dir.Lstat(name)
	switch {
	case err != nil:
		return ""
	case info.Mode()&fs.ModeSymlink != 0:
		target, _ := dir.Readlink(name)
		return "link " + target
	case !info.Mode().IsRegular():
		return ""
	}
	file, err := dir.Open(name)
	if err != nil {
		return ""
	}
	defer file.Close()
	sum := sha256.New()
	if _, err := io.Copy(sum, file); err != nil {
		return ""
	}
	return fmt.Sprintf("%o %x", info.Mode()&0o100, sum.Sum(nil))
}

// copyEntry copies a file with its permissions, or a link.
func copyEntry(from *os.Root, name string, to *os.Root, copied string) error {
	if target, err := from.Readlink(name); err == nil {
		return to.Symlink(target, copied)
	}
	file, err := from.Open(name)
	if err != nil {
		return err
	}
	defer file.Close()
	info, err := file.Stat()
	if err != nil {
		return err
	}
	return atomicfile.Create(to, copied, file, atomicfile.Metadata{Mode: info.Mode().Perm(), Kept: true})
}

// put turns a file from one side into the other, if it still is the first.
func (l *landing) put(f landedFile, from, to string) error {
	if f.Unwritten {
		return nil
	}
	copies, err := os.OpenRoot(l.at())
	if err != nil {
		return err
	}
	defer copies.Close()
	have := fingerprint(copies, copyOf(from, f.File))
	switch wanted := exists(l.at(copyOf(to, f.File))); {
	// So taking back a file that could not be written needs no write either.
	case (wanted || have != "") && l.current(f.File) != have:
		return atomicfile.ErrChanged
	case wanted:
		return l.write(f.File, have, copies, copyOf(to, f.File))
	case have != "":
		return l.remove(f.File, have)
	}
	return nil
}

// current is the fingerprint of a file in the working tree.
func (l *landing) current(file rawName) string {
	p := l.path(string(file))
	dir, err := p.Parent().OpenDir()
	if err != nil {
		return ""
	}
	defer dir.Close()
	return fingerprint(dir, p.Base())
}

func (l *landing) write(file rawName, have string, copies *os.Root, content string) error {
	if have == "" {
		if err := l.makeFolders(string(file)); err != nil {
			return err
		}
	}
	p, spare := l.path(string(file)), spareOf(file)
	dir, err := p.Parent().OpenDir()
	if err != nil {
		return errors.Join(atomicfile.ErrChanged, err)
	}
	defer dir.Close()
	if err := copyEntry(copies, content, dir, spare); err != nil {
		return err
	}
	defer func() { _ = dir.Remove(spare) }() // It is gone already after a rename.
	holds := func(entry string) bool { return fingerprint(dir, entry) == have }
	switch _, notLink := dir.Readlink(p.Base()); {
	case have == "":
		removeEmptyFolders(dir, p.Base())
		err = atomicfile.Rename(dir, spare, dir, p.Base(), nil)
	case notLink != nil:
		err = atomicfile.Swap(dir, spare, p.Base(), holds)
	case holds(p.Base()):
		err = atomicfile.Exchange(dir, spare, p.Base()) // Nobody writes into a link.
	default:
		err = atomicfile.ErrChanged
	}
	return err
}

func (l *landing) remove(file rawName, have string) error {
	p, spare := l.path(string(file)), spareOf(file)
	dir, err := p.Parent().OpenDir()
	if err != nil {
		return errors.Join(atomicfile.ErrChanged, err)
	}
	defer dir.Close()
	holds := func(entry string) bool { return fingerprint(dir, entry) == have }
	if err := atomicfile.Rename(dir, p.Base(), dir, spare, holds); err != nil {
		return err
	}
	// Only the displaced entry can tell whether the check was still true.
	if !holds(spare) {
		return errors.Join(atomicfile.ErrChanged, atomicfile.Rename(dir, spare, dir, p.Base(), nil))
	}
	if err := errors.Join(dir.Remove(spare), dir.Close()); err != nil {
		return err
	}
	l.pruneFolders(string(file))
	return nil
}

func (l *landing) makeFolders(file string) error {
	for _, folder := range slices.Backward(foldersAbove(file)) {
		if err := l.makeFolder(folder); err != nil {
			return err
		}
	}
	return nil
}

func (l *landing) makeFolder(folder string) error {
	p := l.path(folder)
	if info, err := os.Lstat(p.Abs); err == nil && info.IsDir() {
		return nil
	}
	dir, err := p.Parent().OpenDir()
	if err != nil {
		return err
	}
	defer dir.Close()
	if err := dir.Mkdir(p.Base(), 0o777); !errors.Is(err, fs.ErrExist) {
		return err
	}
	return nil // Another file of the landing was first. Or it is no folder, and cannot be opened as one.
}

// syncFolders makes the files' new names outlast a loss of power.
func (l *landing) syncFolders() error {
	folders := map[string]bool{l.scope: true}
	for _, f := range l.Files {
		for _, folder := range foldersAbove(string(f.File)) {
			folders[folder] = true
		}
	}
	_, err := atOnce(slices.Collect(maps.Keys(folders)), func(folder string) error {
		if dir, err := l.path(folder).OpenDir(); err == nil {
			return errors.Join(atomicfile.SyncDir(dir), dir.Close())
		}
		return nil // It was removed.
	})
	return err
}

// atOnce lets the disk flush many files together. It stops at a failure, and returns its item.
func atOnce[T any](items []T, do func(T) error) (failed T, err error) {
	group, stopped := errgroup.WithContext(context.Background())
	group.SetLimit(32)
	var first sync.Once
	for _, item := range items {
		if stopped.Err() != nil {
			break
		}
		group.Go(func() error {
			failure := do(item)
			if failure != nil {
				first.Do(func() { failed, err = item, failure })
			}
			return failure
		})
	}
	_ = group.Wait() // The first failure is recorded.
	return failed, err
}

// pruneFolders removes the folders that a file has left empty, as git does.
func (l *landing) pruneFolders(file string) {
	for _, folder := range foldersAbove(file) {
		p := l.path(folder)
		if info, err := p.Lstat(); err != nil || !info.IsDir() || l.view.HoldsWorkspace(p) || os.Remove(p.Abs) != nil {
			return
		}
	}
}

// removeEmptyFolders clears a place that holds folders and nothing else.
func removeEmptyFolders(dir *os.Root, name string) {
	if info, err := dir.Lstat(name); err != nil || !info.IsDir() {
		return
	}
	entries, _ := fs.ReadDir(dir.FS(), name) // What stays is then in the way.
	for _, entry := range entries {
		removeEmptyFolders(dir, path.Join(name, entry.Name()))
	}
	_ = dir.Remove(name)
}

// clearSpare tidies up after a put that was killed. The landing's folder has a copy of what the spare held.
func (l *landing) clearSpare(file rawName) error {
	p, spare := l.path(string(file)), spareOf(file)
	dir, err := p.Parent().OpenDir()
	if err != nil {
		return nil // With no folder there is no spare.
	}
	defer dir.Close()
	if err := atomicfile.Mend(dir, spare, p.Base()); err != nil {
		return err
	}
	return dir.RemoveAll(spare)
}

// isUsersWork reports a put that found something other than it expected.
func isUsersWork(err error) bool {
	return errors.Is(err, atomicfile.ErrChanged) || errors.Is(err, fs.ErrExist)
}

func (l *landing) explainPut(err error, file rawName) error {
	name := l.path(string(file)).String()
	switch {
	case isUsersWork(err):
		return l.wouldOverwrite(file)
	case errors.Is(err, atomicfile.ErrBusy):
		return fault.New(fault.Conflict, "file_busy", "Another program is writing %q, so nothing was merged.", name).
			WithHint("Merge again when it has closed the file.").WithPath(name).WithRetry(true)
	}
	return fault.FromOS(err, name)
}
