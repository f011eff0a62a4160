package run

import (
	"context"
	"sync"
)

// board is a run's progress in its supervisor. Every change reaches the disk, where servers read it.
type board struct {
	folder folder

	mu       sync.Mutex
	progress Progress
	// changed is closed and replaced at each change.
	changed chan struct{}
}

func (b *board) now() Progress {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.progress
}

// update leaves readers with older progress on a full disk, and the run goes on.
func (b *board) update(change func(*Progress)) { _ = b.commit(change, false) }

func (b *board) commit(change func(*Progress), synced bool) error {
	b.mu.Lock()
	defer b.mu.Unlock()
	change(&b.progress)
	err := writeRecord(b.folder.path(progressName), b.progress, synced)
	if err == nil && b.changed != nil {
		close(b.changed)
		b.changed = nil
	}
	return err
}

// awaitRequest returns when one is pending, or ctx ends.
func (b *board) awaitRequest(ctx context.Context) {
	for ctx.Err() == nil {
		b.mu.Lock()
		if b.changed == nil {
			b.changed = make(chan struct{})
		}
		pending, changed := b.progress.Pending != nil, b.changed
		b.mu.Unlock()
		if pending {
			return
		}
		select {
		case <-changed:
		case <-ctx.Done():
		}
	}
}
