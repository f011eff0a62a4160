package confine

import (
	"encoding/gob"
	"errors"
	"io"
	"math"
	"os"
	"path/filepath"
	"strconv"
	"strings"

	"golang.org/x/sys/unix"

	"gangway/internal/platform/proc"
)

// watch answers one question: can any of some folders have changed since it
// began? The kernel queues an event before the call that caused it returns.
// None is ever read, so one event, or an overflow, is a yes for good.
type watch struct {
	events *os.File
	// mounts and tops show what sends no event: a new mount, and a move of a folder further up.
	mounts string
	tops   map[string]inode
	// table has the mounts as they are now.
	table *proc.Mounts
}

type inode struct{ Device, Number uint64 }

func inodeAt(path string) (inode, error) {
	var info unix.Stat_t
	err := unix.Lstat(path, &info)
	return inode{info.Dev, info.Ino}, err
}

const watchedEvents = unix.IN_CREATE | unix.IN_DELETE | unix.IN_MOVE | unix.IN_ATTRIB | unix.IN_DELETE_SELF | unix.IN_MOVE_SELF

// newWatch takes folders with each parent before its children. It returns nil unless it can watch them all.
func newWatch(folders []string) *watch {
	mounts, err := proc.MountTable()
	if err != nil || len(folders) > watchBudget() {
		return nil
	}
	descriptor, err := unix.InotifyInit1(unix.IN_CLOEXEC)
	if err != nil {
		return nil
	}
	w := &watch{events: os.NewFile(uintptr(descriptor), "inotify"), mounts: mounts, tops: map[string]inode{}, table: proc.WatchMounts()}
	watched := make(map[string]bool, len(folders))
	for _, path := range folders {
		if !watched[filepath.Dir(path)] {
			w.tops[path], err = inodeAt(path)
		}
		if err == nil {
			_, err = unix.InotifyAddWatch(descriptor, path, watchedEvents|unix.IN_ONLYDIR|unix.IN_DONT_FOLLOW)
		}
		if err != nil || !isLocal(path) {
			w.close()
			return nil
		}
		watched[path] = true
	}
	return w
}

// watchBudget leaves most of the user's watches to editors and dev servers.
func watchBudget() int {
	text, _ := os.ReadFile("/proc/sys/fs/inotify/max_user_watches") // Then there is no budget.
	limit, _ := strconv.Atoi(strings.TrimSpace(string(text)))
	return limit / 4
}

// isLocal reports whether every change to a folder passes through this kernel.
func isLocal(path string) bool {
	const zfs = 0x2fc12fc1
	var info unix.Statfs_t
	if unix.Statfs(path, &info) != nil {
		return false
	}
	switch uint32(info.Type) {
	case unix.EXT4_SUPER_MAGIC, unix.XFS_SUPER_MAGIC, unix.BTRFS_SUPER_MAGIC, unix.F2FS_SUPER_MAGIC, unix.TMPFS_MAGIC, unix.OVERLAYFS_SUPER_MAGIC, zfs:
		return true
	}
	return false
}

// quiet is false for a watch that is nil or closed.
func (w *watch) quiet() bool {
	if w == nil {
		return false
	}
	for path, was := range w.tops {
		if now, err := inodeAt(path); err != nil || now != was {
			return false
		}
	}
	if mounts, err := w.table.Table(); err != nil || mounts != w.mounts {
		return false
	}
	return !w.stirred()
}

// stirred is the quick part of quiet. It is false for a nil watch, which sees nothing.
func (w *watch) stirred() bool {
	if w == nil {
		return false
	}
	empty := false
	if raw, err := w.events.SyscallConn(); err == nil {
		_ = raw.Control(func(descriptor uintptr) {
			queued, err := unix.IoctlGetInt(int(descriptor), unix.TIOCINQ)
			empty = err == nil && queued == 0
		})
	}
	return !empty
}

// bequest is what another process needs beside a watch's descriptor.
type bequest struct {
	Mounts string
	Tops   map[string]inode
	Survey stored
}

// bequeath returns a file in memory for [inheritWatch].
func (w *watch) bequeath(kept stored) (*os.File, error) {
	descriptor, err := unix.MemfdCreate("survey", unix.MFD_CLOEXEC)
	if err != nil {
		return nil, err
	}
	file := os.NewFile(uintptr(descriptor), "survey")
	if err := gob.NewEncoder(file).Encode(bequest{w.mounts, w.tops, kept}); err != nil {
		return nil, errors.Join(err, file.Close())
	}
	return file, nil
}

// inheritWatch must come before this process starts another. If it fails, it returns nothing.
func inheritWatch() (*watch, stored) {
	const eventsDescriptor, bequestDescriptor = 3, 4
	unix.CloseOnExec(eventsDescriptor)
	events, file := os.NewFile(eventsDescriptor, "inotify"), os.NewFile(bequestDescriptor, "survey")
	defer file.Close()
	var b bequest
	// All heirs share the file's offset, so none uses it.
	if gob.NewDecoder(io.NewSectionReader(file, 0, math.MaxInt64)).Decode(&b) != nil {
		_ = events.Close()
		return nil, stored{}
	}
	return &watch{events, b.Mounts, b.Tops, proc.WatchMounts()}, b.Survey
}

// close may be called at any time, and again. It takes the kernel some milliseconds.
func (w *watch) close() {
	if w != nil {
		w.table.Close()
		_ = w.events.Close()
	}
}
