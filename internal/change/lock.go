package change

import (
	"context"
	"os"
	"path/filepath"
	"time"

	"github.com/gofrs/flock"

	"gangway/internal/fault"
)

const (
	// lockWait ends before hosts give up on a call.
	lockWait = 45 * time.Second
	// lockPoll stays short, unlike the pause of filelock: a busy server frees the lock only for moments.
	lockPoll = time.Millisecond
)

// lock excludes every other writer that shares the state directory. The
// system releases it when a process dies, so whoever holds it knows that any
// unfinished change has been abandoned.
func (j *Journal) lock(ctx context.Context) (unlock func(), err error) {
	select {
	case j.turn <- struct{}{}:
	case <-ctx.Done():
		return nil, context.Cause(ctx)
	}
	file := j.lockFile()
	unlock = func() {
		_ = file.Close() // The lock ends with the descriptor, whatever Close reports.
		<-j.turn
	}
	if err = os.MkdirAll(j.markerDir(), 0o700); err == nil {
		_, err = file.TryLockContext(ctx, lockPoll)
	}
	if err == nil {
		return unlock, nil
	}
	unlock()
	if ctx.Err() != nil {
		return nil, context.Cause(ctx)
	}
	return nil, stateError(err)
}

func (j *Journal) lockFile() *flock.Flock { return flock.New(filepath.Join(j.dir, "lock")) }

// tryLock is lock without the wait.
func (j *Journal) tryLock() (unlock func(), ok bool) {
	file := j.lockFile()
	ok, _ = file.TryLock()
	return func() { _ = file.Close() }, ok
}

// lockWorkspace also locks the workspace's folder where the system can, which
// keeps apart servers that have different state directories.
func (j *Journal) lockWorkspace(ctx context.Context, dir string) (unlock func(), err error) {
	ctx, cancel := context.WithTimeoutCause(ctx, lockWait,
		fault.New(fault.Unavailable, "write_lock_busy", "Another change to files has been running for a long time.").
			WithHint("Send the call again."))
	defer cancel()
	unlockState, err := j.lock(ctx)
	if err != nil {
		return nil, err
	}
	folder := flock.New(dir, flock.SetFlag(os.O_RDONLY))
	if _, err := folder.TryLockContext(ctx, lockPoll); err != nil && ctx.Err() != nil {
		unlockState()
		return nil, context.Cause(ctx)
	}
	return func() {
		_ = folder.Close()
		unlockState()
	}, nil
}
