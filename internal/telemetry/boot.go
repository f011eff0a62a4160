package telemetry

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"sync"
	"time"

	"github.com/gofrs/flock"

	"gangway/internal/ident"
	"gangway/internal/store"
)

// settleTime is ample for a process to lock the file that it has just made.
const settleTime = time.Minute

// boot is one life of one process. It holds a file lock, which the system releases if the process dies.
type boot struct {
	id, stateDir string

	mu   sync.Mutex
	lock *flock.Flock
}

func bootFile(stateDir, id string) string { return filepath.Join(stateDir, "boots", id) }

func (b *boot) hold() error {
	b.mu.Lock()
	defer b.mu.Unlock()
	if b.lock != nil {
		return nil
	}
	lock := flock.New(bootFile(b.stateDir, b.id))
	err := os.MkdirAll(filepath.Dir(lock.Path()), 0o700)
	if err == nil {
		err = lock.Lock()
	}
	if err != nil {
		return store.Explain(err)
	}
	b.lock = lock
	return nil
}

func (b *boot) release() {
	b.mu.Lock()
	defer b.mu.Unlock()
	if b.lock != nil {
		// Whatever fails here, the lock ends with the process, and a sweep takes the file.
		_, _ = b.lock.Close(), os.Remove(b.lock.Path())
		b.lock = nil
	}
}

// Hold makes this process count as [Alive]. Call it before storing the BootID as the owner of anything.
func (r *Recorder) Hold() error {
	if r == nil {
		return nil
	}
	return r.boot.hold()
}

// Alive reports whether the process of a boot id still runs. In doubt, it does.
func Alive(stateDir, bootID string) bool {
	if !ident.Valid("boot", bootID) {
		return false
	}
	probe := flock.New(bootFile(stateDir, bootID), flock.SetFlag(os.O_RDONLY))
	defer probe.Close()
	free, err := probe.TryRLock()
	return !free && !errors.Is(err, fs.ErrNotExist)
}

// InterruptLost ends, as interrupted, each running call whose process has died.
// Any number of processes may do so at once.
func (r *Recorder) InterruptLost(ctx context.Context) error {
	if r == nil {
		return nil
	}
	running, err := r.options.Ledger.RunningCalls(ctx)
	var lost []Event
	for _, e := range running {
		if e.BootID != r.boot.id && !Alive(r.options.StateDir, e.BootID) {
			// Nobody knows when it ended, so it keeps the time of its start, and no duration.
			e.ID, e.Type, e.Status, e.Severity, e.WasStarted = ident.New("evt"), store.ToolInterrupted, string(store.CallInterrupted), store.Warning, true
			lost = append(lost, e)
		}
	}
	r.sweepBoots()
	if len(lost) == 0 {
		return err
	}
	if err = r.options.Ledger.AppendEvents(ctx, lost...); err == nil && r.options.Exporter != nil {
		r.options.Exporter.Export(lost)
	}
	return err
}

func (r *Recorder) sweepBoots() {
	entries, _ := os.ReadDir(bootFile(r.options.StateDir, "")) // Then there is nothing to sweep.
	for _, entry := range entries {
		info, err := entry.Info()
		if err == nil && time.Since(info.ModTime()) > settleTime && ident.Valid("boot", entry.Name()) && !Alive(r.options.StateDir, entry.Name()) {
			_ = os.Remove(bootFile(r.options.StateDir, entry.Name())) // The next sweep tries again.
		}
	}
}
