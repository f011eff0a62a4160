package change

import (
	"context"
	"errors"
	"io/fs"
	"os"

	"gangway/internal/fault"
	"gangway/internal/platform/atomicfile"
	"gangway/internal/store"
	"gangway/internal/workspace"
)

// commit carries out a change, and takes it back if any part fails.
func (j *Journal) commit(ctx context.Context, c *change) error {
	marker, err := j.mark(c)
	if err != nil {
		return stateError(err)
	}
	if err := j.record(ctx, c); err != nil {
		// A marker that stays makes the next call try again.
		if j.forget(context.WithoutCancel(ctx), c.ID) == nil {
			_ = os.Remove(marker)
		}
		return err
	}
	failure := c.stage(ctx)
	// From here on, a cancellation would cost more than finishing does.
	ctx = context.WithoutCancel(ctx)
	if failure == nil {
		failure = j.install(ctx, c)
	}
	conflicts, err := j.conclude(ctx, c)
	if err == nil {
		_ = os.Remove(marker)
		j.emit(c)
	} else {
		j.log.Warn("leaving a change for the next call to conclude", "change", c.ID, "error", err)
	}
	if failure != nil && len(conflicts) > 0 {
		return fault.New(fault.Conflict, "rollback_conflict", "%s The change was taken back. %s", fault.From(failure).Message, conflicts).
			WithHint("Read those files before going on.").AfterSideEffects()
	}
	return failure
}

func (j *Journal) install(ctx context.Context, c *change) error {
	if err := j.advance(ctx, c, store.ChangeSwapping); err != nil {
		return err
	}
	for _, s := range c.Steps {
		if err := s.apply(); err != nil {
			return explain(err, s.At.path())
		}
	}
	if err := c.syncFolders(); err != nil {
		return err
	}
	// What is about to be thrown away must be what the backup holds.
	for _, s := range c.Steps {
		if !s.Before.absent() && !s.Before.matches(s.spare()) {
			return changedOutside(s.At.path())
		}
	}
	return j.advance(ctx, c, store.ChangeApplied)
}

// advance needs no flush for a single step, whose state recovery can see on the disk.
func (j *Journal) advance(ctx context.Context, c *change, status store.ChangeStatus) error {
	err := j.ledger.AdvanceChange(ctx, c.Change, status, c.manySteps())
	if err == nil {
		c.Status = status
	}
	return err
}

func (s *step) apply() error {
	at := s.At.path()
	if s.action() == moves {
		return rename(s.From.path(), at)
	}
	return inParent(at, func(dir *os.Root) error {
		unchanged := func(entry string) bool { return s.Before.matches(at.Parent().Child(entry)) }
		switch s.action() {
		case replaces:
			return atomicfile.Swap(dir, s.Spare, at.Base(), unchanged)
		case removes:
			// A folder is read just once more, where it has been set aside.
			if s.Old.is(kindFolder) {
				unchanged = nil
			}
			return atomicfile.Rename(dir, at.Base(), dir, s.Spare, unchanged)
		default:
			return atomicfile.Rename(dir, s.Spare, dir, at.Base(), nil)
		}
	})
}

// syncFolders flushes each folder whose entries the change alters.
func (c *change) syncFolders() error {
	places := append([]place{}, c.Folders...)
	for _, s := range c.Steps {
		if places = append(places, s.At); s.From != nil {
			places = append(places, *s.From)
		}
	}
	synced := map[string]bool{}
	for _, place := range places {
		if p := place.path(); !synced[p.Parent().Abs] {
			synced[p.Parent().Abs] = true
			if err := inParent(p, atomicfile.SyncDir); err != nil && !errors.Is(err, fs.ErrNotExist) {
				return explain(err, p)
			}
		}
	}
	return nil
}

func inParent(p workspace.Path, use func(dir *os.Root) error) error {
	dir, err := p.Parent().OpenDir()
	if err != nil {
		return err
	}
	defer dir.Close()
	return use(dir)
}

func rename(from, to workspace.Path) error {
	return inParent(from, func(fromDir *os.Root) error {
		return inParent(to, func(toDir *os.Root) error { return atomicfile.Rename(fromDir, from.Base(), toDir, to.Base(), nil) })
	})
}

func syncFolder(abs string) error {
	dir, err := os.OpenRoot(abs)
	if err != nil {
		return err
	}
	defer dir.Close()
	return atomicfile.SyncDir(dir)
}
