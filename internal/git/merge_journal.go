package git

import (
	"context"
	"encoding/json"
	"errors"
	"io/fs"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"time"

	"gangway/internal/fault"
	"gangway/internal/platform/atomicfile"
)

// A landing keeps all that is needed to take it back in one folder. That
// lies in the state directory, where no command can forge it.
const (
	recordName = "landing.json"
	// movingMark exists once only the branch is left to move.
	movingMark = "moving"
	// The two sides of a file are how it was, and how it will be.
	oldSide, newSide = "old", "new"

	landingVersion = 1
)

type landingRecord struct {
	Version int    `json:"version"`
	Branch  string `json:"branch"`
	From    string `json:"from"`
	To      string `json:"to"`
	// Adopted says that the working tree has the change already.
	Adopted bool `json:"adopted,omitempty"`
	// Files are in the order of their change: removals first.
	Files []landedFile `json:"files"`
}

type landedFile struct {
	File rawName `json:"file"`
	// Before and After are "mode id", as the index has them.
	Before string `json:"before"`
	After  string `json:"after"`
	// Unwritten files are as they should be on the disk already, and Sparse ones are not checked out.
	Unwritten bool `json:"unwritten,omitempty"`
	Sparse    bool `json:"sparse,omitempty"`
}

// rawName keeps a name that is not UTF-8 whole in JSON.
type rawName string

func (n rawName) MarshalText() ([]byte, error) { return []byte(url.PathEscape(string(n))), nil }

func (n *rawName) UnmarshalText(text []byte) error {
	name, err := url.PathUnescape(string(text))
	*n = rawName(name)
	return err
}

// landing is for the holder of the turn.
type landing struct {
	*Repo
	landingRecord
	// saved says that files may have been changed.
	saved bool
	// nextIndex is the file that will take the index's place.
	nextIndex string
}

func (r *Repo) newLanding(record landingRecord) *landing {
	record.Version = landingVersion
	return &landing{Repo: r, landingRecord: record}
}

// KeepLandingsIn names the state directory, without which nothing can land. It returns c.
func (c *Client) KeepLandingsIn(state string) *Client {
	c.landings = filepath.Join(state, "landings")
	return c
}

func (r *Repo) landingFolder() string { return filepath.Join(r.git.client.landings, digest(r.gitDir)) }

func (r *Repo) hasLanding() bool { return r.git.client.landings != "" && exists(r.landingFolder()) }

func (l *landing) at(names ...string) string {
	return filepath.Join(l.landingFolder(), filepath.Join(names...))
}

// plumbing runs no hook under any profile.
func (l *landing) plumbing() runner {
	return l.git.writing().withConfig("core.hooksPath="+os.DevNull, "core.fsmonitor=")
}

func (l *landing) save() error {
	content, err := json.Marshal(l.landingRecord)
	if err != nil {
		return err
	}
	l.saved = true
	return atomicfile.WriteNew(l.at(recordName), content, 0o600)
}

// discard ends a landing. The record goes first, as it is worthless without the rest.
func (l *landing) discard() error {
	if err := os.Remove(l.at(recordName)); err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	if err := l.unlockIndex(); err != nil {
		return err
	}
	l.sweepScratchIndexes()
	return os.RemoveAll(l.at())
}

// settleLanding deals with what a killed Land has left.
func (r *Repo) settleLanding(ctx context.Context) error {
	if !r.hasLanding() {
		return nil
	}
	l := &landing{Repo: r}
	if err := l.settle(context.WithoutCancel(ctx)); err != nil {
		return l.unsettled(err)
	}
	return nil
}

func (l *landing) settle(ctx context.Context) error {
	content, err := os.ReadFile(l.at(recordName))
	if errors.Is(err, fs.ErrNotExist) {
		return l.discard()
	}
	if err := errors.Join(err, json.Unmarshal(content, &l.landingRecord)); err != nil {
		return err
	}
	if l.Version != landingVersion {
		return fault.New(fault.IntegrityError, "newer_format", "A later Gangway began it.")
	}
	if from, err := l.lookUp(ctx, l.From); err != nil {
		return err
	} else if from == "" {
		return l.discard() // Another repository has taken this one's place.
	}
	l.saved = true
	if !exists(l.at(movingMark)) {
		return l.undo(ctx)
	}
	// The git that was to move the branch may have outlived its parent. Going the same way cannot cross it.
	l.clearRefLocks()
	landed, err := l.Holds(ctx, l.Branch, l.To)
	if err != nil {
		return err
	}
	if landed || l.lockIndex() == nil && l.checkAtTip(ctx) == nil && l.indexHasLanded(ctx) && l.moveBranch(ctx) == nil {
		return l.discard()
	}
	return l.undo(ctx)
}

// undo puts back each file and index entry that is still as the landing left
// it, unless the user has committed to that file since.
func (l *landing) undo(ctx context.Context) error {
	if !l.saved {
		return l.discard()
	}
	if err := l.lockIndex(); err != nil {
		return err
	}
	// Should this be killed too, the next must not go forward.
	if err := os.RemoveAll(l.at(movingMark)); err != nil {
		return err
	}
	committed, err := l.list(ctx, l.git, between(l.From, "HEAD"), nil, []string{"--"})
	if err != nil {
		return err
	}
	theirs := map[rawName]bool{}
	for _, c := range committed {
		theirs[rawName(c.file)] = true
	}
	index, err := l.readIndex(ctx)
	if err != nil {
		return err
	}
	var entries []landedFile
	for _, f := range slices.Backward(l.Files) {
		if err := l.clearSpare(f.File); err != nil {
			return err
		}
		if theirs[f.File] {
			continue
		}
		if err := l.put(f, newSide, oldSide); err != nil && !isUsersWork(err) {
			return err
		}
		if isAbsent(f.Before) && !f.Unwritten {
			l.pruneFolders(string(f.File))
		}
		if f.Before != f.After && index[f.File].is(f.After) {
			entries = append(entries, landedFile{File: f.File, After: f.Before, Sparse: f.Sparse})
		}
	}
	if err := l.syncFolders(); err != nil {
		return err
	}
	if len(entries) > 0 {
		if err := l.prepareIndex(ctx, entries); err != nil {
			return err
		}
		if err := l.installIndex(ctx); err != nil {
			return err
		}
	}
	return l.discard()
}

// clearRefLocks removes the locks of a git that was killed while it moved the
// branch. They are known by when they were made, what they hold, and by staying.
func (l *landing) clearRefLocks() {
	mark, err := os.Stat(l.at(movingMark))
	if err != nil {
		return
	}
	ours := func(lock string) bool {
		info, err := os.Stat(lock)
		content, _ := readSmall(lock)
		return err == nil && (content == l.To ||
			content == "" && !info.ModTime().Before(mark.ModTime()) && info.ModTime().Sub(mark.ModTime()) < indexPatience)
	}
	deadline := time.Now().Add(indexPatience)
	for _, lock := range []string{filepath.Join(l.commonDir, "refs", "heads", filepath.FromSlash(l.Branch)+".lock"), filepath.Join(l.gitDir, "HEAD.lock")} {
		for ; ours(lock); time.Sleep(pollInterval) {
			if time.Now().After(deadline) {
				_ = os.Remove(lock) // If it stays, git names it.
				break
			}
		}
	}
}
