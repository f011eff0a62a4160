// Package filelock keeps processes apart. The system releases a lock when its holder dies.
package filelock

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"math"
	"os"
	"time"

	"github.com/gofrs/flock"

	"gangway/internal/clock"
)

// Forever is the patience of a caller that only its context can stop.
const Forever time.Duration = math.MaxInt64

var (
	// ErrBusy says that another held the lock throughout. Left uncoded, it reads as a timeout.
	ErrBusy = fmt.Errorf("the lock stayed taken: %w", context.DeadlineExceeded)
	// ErrNotRegular says that something else has the lock's place. Opening a pipe would never return.
	ErrNotRegular = errors.New("the lock is not a regular file")
)

// Take makes the file if its folder exists, and tries at least once. Even after an error, release may be called.
func Take(ctx context.Context, path string, patience time.Duration) (release func(), err error) {
	lock := flock.New(path)
	release = func() { _ = lock.Close() } // Closing the file unlocks it, whatever else fails.
	if info, err := os.Lstat(path); err == nil && !info.Mode().IsRegular() {
		return release, ErrNotRegular
	}
	for began := time.Now(); ctx.Err() == nil; {
		if taken, err := lock.TryLock(); taken || err != nil {
			return release, err
		}
		waited := time.Since(began)
		if waited >= patience {
			return release, ErrBusy
		}
		// The pause stays a small part of the wait.
		_ = clock.Sleep(ctx, min(max(waited/64, time.Millisecond), 20*time.Millisecond)) // The loop sees the error.
	}
	return release, ctx.Err()
}

// Held reports whether a lock is taken now. Asking holds it for a moment, so takers need some patience.
func Held(path string) (bool, error) {
	probe := flock.New(path, flock.SetFlag(os.O_RDONLY))
	defer probe.Close()
	free, err := probe.TryRLock()
	if errors.Is(err, fs.ErrNotExist) {
		return false, nil
	}
	return !free && err == nil, err
}
