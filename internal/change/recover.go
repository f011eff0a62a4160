package change

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"time"

	"gangway/internal/platform/atomicfile"
	"gangway/internal/policy"
	"gangway/internal/store"
)

// A change has a marker file for as long as it is under way, so that any call
// can learn of a crash without opening the ledger.
const (
	oneStepMarker   = ".one"
	manyStepsMarker = ".many"
	noticeMarker    = ".notice"
)

// readerWait is how long a call waits for a live change, so as not to see half of it.
const readerWait = 2 * time.Second

// notice is the outcome of a recovery, until a caller whom it concerns has heard it.
type notice struct {
	Audience policy.Authority `json:"audience"`
	Text     string           `json:"text"`
}

func (j *Journal) markerDir() string { return filepath.Join(j.dir, "unsettled") }

func (j *Journal) mark(c *change) (marker string, err error) {
	marker = filepath.Join(j.markerDir(), c.ID+oneStepMarker)
	if !c.manySteps() {
		return marker, os.WriteFile(marker, nil, 0o600)
	}
	marker = filepath.Join(j.markerDir(), c.ID+manyStepsMarker)
	return marker, errors.Join(os.WriteFile(marker, nil, 0o600), syncFolder(j.markerDir()))
}

func (j *Journal) markers(kinds ...string) (found []string) {
	entries, _ := os.ReadDir(j.markerDir()) // It is absent until the first change.
	for _, entry := range entries {
		for _, kind := range kinds {
			if strings.HasSuffix(entry.Name(), kind) {
				found = append(found, filepath.Join(j.markerDir(), entry.Name()))
			}
		}
	}
	return found
}

// Settle recovers from a crash in the middle of a change, and returns what a
// caller should be told of it. covers says which work concerns that caller.
func (j *Journal) Settle(ctx context.Context, covers func(policy.Authority) bool) string {
	if len(j.markers("")) == 0 {
		return ""
	}
	for deadline := time.Now().Add(readerWait); len(j.markers(oneStepMarker, manyStepsMarker)) > 0; time.Sleep(lockPoll) {
		if unlock, ok := j.tryLock(); ok {
			if err := j.recoverAll(ctx); err != nil {
				j.log.Warn("recovering an interrupted change", "error", err)
			}
			unlock()
			break
		}
		if len(j.markers(manyStepsMarker)) == 0 || time.Now().After(deadline) || ctx.Err() != nil {
			break
		}
	}
	return j.takeNotices(covers)
}

func (j *Journal) takeNotices(covers func(policy.Authority) bool) string {
	var texts []string
	for _, file := range j.markers(noticeMarker) {
		var n notice
		if content, err := os.ReadFile(file); err == nil && json.Unmarshal(content, &n) == nil && covers(n.Audience) {
			if os.Remove(file) == nil {
				texts = append(texts, n.Text)
			}
		} else if info, err := os.Stat(file); err == nil && time.Since(info.ModTime()) > j.limits.Age {
			_ = os.Remove(file)
		}
	}
	return strings.Join(texts, " ")
}

// recoverAll needs the lock. It also asks the ledger, because a loss of power
// may have taken a marker.
func (j *Journal) recoverAll(ctx context.Context) error {
	unfinished, err := j.ledger.UnfinishedChanges(ctx)
	if err != nil {
		return err
	}
	abandoned := map[string]string{}
	for _, entry := range unfinished {
		abandoned[entry.ID] = ""
	}
	for _, marker := range j.markers(oneStepMarker, manyStepsMarker) {
		abandoned[strings.TrimSuffix(filepath.Base(marker), filepath.Ext(marker))] = marker
	}
	if len(abandoned) == 0 {
		return nil
	}
	// A newer binary's change may not mean what this one would take it to.
	if err := j.ledger.Check(ctx); err != nil {
		return err
	}
	for id, marker := range abandoned {
		// One that cannot be recovered now must not stop all other writing.
		if err := j.recoverOne(context.WithoutCancel(ctx), id); err != nil {
			j.log.Warn("an interrupted change is not recovered yet", "change", id, "error", err)
		} else if marker != "" {
			_ = os.Remove(marker)
		}
	}
	return nil
}

func (j *Journal) recoverOne(ctx context.Context, id string) error {
	entry, err := j.ledger.Change(ctx, id)
	if errors.Is(err, store.ErrNotFound) {
		return j.dropBackup(id)
	}
	if err != nil {
		return err
	}
	c, err := j.load(ctx, entry)
	if err != nil {
		return err
	}
	// Its disk may not be mounted yet.
	if _, err := os.Stat(c.Workspace); err != nil && time.Since(c.CreatedAt) < j.limits.Age {
		return err
	}
	if !c.Status.Finished() && len(c.Steps) == 1 && c.Steps[0].isDone() {
		if err := j.advance(ctx, c, store.ChangeApplied); err != nil {
			return err
		}
	}
	found, err := j.conclude(ctx, c)
	if err == nil {
		j.emit(c)
	}
	if !c.Status.Finished() && (err == nil || len(found) > 0) {
		err = errors.Join(err, j.post(c, append(found, c.editedSince()...)))
	}
	return err
}

// editedSince names the files that someone has edited before the change reached them.
func (c *change) editedSince() (found conflicts) {
	for _, s := range c.Steps {
		if at := s.At.path(); !s.reported && !s.Before.absent() && !s.Before.matches(at) {
			found = append(found, fmt.Sprintf("%q has been edited since, and stays.", at))
		}
	}
	return found
}

// isDone reports whether a step has taken effect, and displaced only what it meant to.
func (s *step) isDone() bool {
	at := s.At.path()
	switch s.action() {
	case moves:
		return !s.From.path().Exists() && at.Exists()
	case creates:
		return !s.spare().Exists() && s.After.matches(at)
	case replaces:
		if inParent(at, func(dir *os.Root) error { return atomicfile.Mend(dir, s.Spare, at.Base()) }) != nil || !s.isNew(at) {
			return false
		}
	case removes:
		if at.Exists() {
			return false
		}
	}
	return !s.spare().Exists() || s.Before.matches(s.spare())
}

func (j *Journal) post(c *change, found conflicts) error {
	n := notice{Audience: c.Authority, Text: fmt.Sprintf("A crash interrupted %s (%s), so it was rolled back.", c.Tool, c.Summary)}
	if len(found) > 0 {
		n.Text += " There was a conflict: " + found.String()
	}
	// Only under the full profile can it name a file that a reviewer may not see.
	if c.Profile != policy.Full {
		n.Audience.Profile = policy.Review
	}
	j.log.Warn(n.Text, "workspace", c.Workspace)
	content, err := json.Marshal(n)
	if err != nil {
		return err
	}
	return os.WriteFile(filepath.Join(j.markerDir(), c.ID+noticeMarker), content, 0o600)
}
