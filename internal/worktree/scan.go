package worktree

import (
	"context"
	"errors"
	"io"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"sync"
	"syscall"
	"time"

	"golang.org/x/sync/errgroup"

	"gangway/internal/clock"
	"gangway/internal/fault"
)

const (
	maxEntries   = 2_000_000
	maxFileName  = 4096
	parallelism  = 8
	unreadable   = "cannot_inspect"
	entriesAtAGo = 4096
)

// stamp is what the system says of a file. A program can set every part but
// Changed, which moves with each write and each setting of the others.
type stamp struct {
	Mode              fs.FileMode
	Size              int64
	Inode             uint64
	Changed, Modified int64
}

// entry is a file, link or folder at one moment.
type entry struct {
	Stamp stamp
	// Digest is the object id that the bytes would have, or "" if they were not
	// read. For a submodule's folder it is the commit.
	Digest string
	// CheckedOut says that Digest is Base's object, which git may have converted on its way to the disk.
	CheckedOut bool
	// Leftover marks a file that a check made. It has no digest, so a worker who writes it makes it their own.
	Leftover bool
}

func (e entry) isFolder() bool   { return e.Stamp.Mode.IsDir() }
func (e entry) isLink() bool     { return e.Stamp.Mode&fs.ModeSymlink != 0 }
func (e entry) hasContent() bool { return e.Stamp.Mode.IsRegular() || e.isLink() }

// inventory is every entry of a site, by file.
type inventory map[string]entry

// holds reports whether there is something other than a folder.
func (v inventory) holds(file string) bool {
	e, found := v[file]
	return found && !e.isFolder()
}

func cannotInspect(name, why string) *fault.Error {
	return fault.New(fault.IntegrityError, unreadable, "%.300q %s.", name, why).
		WithHint("Have it removed or made readable, then resume the task.").WithPath(name)
}

// scanner lists a tree without following a link or reading a file.
type scanner struct {
	root *os.Root
	name func(file string) string
	skip func(file string, folder bool) bool

	group *errgroup.Group
	mu    sync.Mutex
	found inventory
}

func (s *scanner) scan(ctx context.Context, expected int) (inventory, error) {
	s.found = make(inventory, expected)
	s.group, ctx = errgroup.WithContext(ctx)
	s.group.SetLimit(parallelism)
	s.group.Go(func() error { return s.walk(ctx, ".") })
	return s.found, s.group.Wait()
}

func (s *scanner) walk(ctx context.Context, dir string) error {
	if err := ctx.Err(); err != nil {
		return err
	}
	if len(dir) > maxFileName {
		return cannotInspect(s.name(dir), "is nested too deeply")
	}
	folders, err := s.list(dir)
	if _, coded := errors.AsType[*fault.Error](err); coded {
		return err
	} else if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return cannotInspect(s.name(dir), "is a folder that cannot be read").WithCause(err)
	}
	for _, folder := range folders {
		if !s.group.TryGo(func() error { return s.walk(ctx, folder) }) {
			if err := s.walk(ctx, folder); err != nil {
				return err
			}
		}
	}
	return nil
}

func (s *scanner) list(dir string) (folders []string, err error) {
	handle, err := s.root.OpenFile(filepath.FromSlash(dir), os.O_RDONLY|syscall.O_NONBLOCK, 0)
	if err != nil {
		return nil, err
	}
	defer handle.Close()
	for {
		names, err := handle.Readdirnames(entriesAtAGo)
		if errors.Is(err, io.EOF) {
			return folders, nil
		} else if err != nil {
			return nil, err
		}
		for _, name := range names {
			file := path.Join(dir, name)
			st, err := stampIn(handle, name)
			switch {
			case errors.Is(err, fs.ErrNotExist), err == nil && s.skip != nil && s.skip(file, st.Mode.IsDir()):
				continue
			case err != nil:
				return nil, err
			case !s.record(file, st):
				return nil, cannotInspect(s.name(dir), "brings the tree to over 2,000,000 entries")
			case st.Mode.IsDir():
				folders = append(folders, file)
			}
		}
	}
}

func (s *scanner) record(file string, st stamp) (fits bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.found[file] = entry{Stamp: st}
	return len(s.found) <= maxEntries
}

// settle waits until the file system's clock has passed every stamp, so that
// the next write to any of the files gives it another.
func (v inventory) settle(ctx context.Context) error {
	var latest int64
	// The kernel stamps files from a clock that moves every 1 to 16 ms. Some file systems keep whole seconds, or even ones.
	tick := 2*time.Second + 20*time.Millisecond
	for _, e := range v {
		if e.Stamp.Changed%int64(time.Second) != 0 {
			tick = 20 * time.Millisecond
		}
		if !e.isFolder() {
			latest = max(latest, e.Stamp.Changed)
		}
	}
	return clock.Sleep(ctx, min(tick, time.Until(time.Unix(0, latest).Add(tick))))
}
