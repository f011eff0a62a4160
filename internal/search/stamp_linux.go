package search

import "golang.org/x/sys/unix"

func stampFrom(stat *unix.Stat_t) stamp {
	return stamp{
		identity: identity{device: uint64(stat.Dev), inode: stat.Ino}, //nolint:unconvert // Dev is narrower on some processors.
		size:     stat.Size, modified: stat.Mtim.Nano(), changed: stat.Ctim.Nano(),
	}
}

func (h dirHandle) stamp() (stamp, bool) {
	var stat unix.Stat_t
	err := unix.Fstat(h.fd, &stat)
	return stampFrom(&stat), err == nil
}

// stillHas reports whether the entry has this stamp.
func (h dirHandle) stillHas(name string, was stamp) bool {
	var stat unix.Stat_t
	return h.lstat(name, &stat) == nil && stampFrom(&stat) == was
}

func stampOf(file openedFile) stamp { return stampFrom(&file.(*rawFile).stat) }

// stampsTell reports whether every change here moves a stamp at once. It does
// not on a network or FUSE mount, which caches them. tmpfs and ZFS miss or delay
// a write through a mapping, and an overlay hides the mapping from hasNoWriter.
// An encrypted folder changes its names when it is unlocked.
func (h dirHandle) stampsTell() bool {
	var system unix.Statfs_t
	if unix.Fstatfs(h.fd, &system) != nil {
		return false
	}
	switch uint32(system.Type) {
	case unix.EXT4_SUPER_MAGIC, unix.XFS_SUPER_MAGIC, unix.BTRFS_SUPER_MAGIC, unix.F2FS_SUPER_MAGIC:
		var stat unix.Statx_t
		return unix.Statx(h.fd, "", unix.AT_EMPTY_PATH, 0, &stat) == nil && stat.Attributes&unix.STATX_ATTR_ENCRYPTED == 0
	}
	return false
}

// fileClock is the clock that stamps come from, which lags behind time.Now.
func fileClock() int64 {
	var now unix.Timespec
	_ = unix.ClockGettime(unix.CLOCK_REALTIME_COARSE, &now) // At zero, nothing is settled.
	return now.Nano()
}

// hasNoWriter reports whether no process has the file open or mapped for
// writing. Such a one could go on changing it under the same stamp, whereas the
// first write of any later one moves it. The kernel grants a read lease on
// exactly that condition, though only to the file's owner.
func hasNoWriter(file openedFile) bool {
	fd := uintptr(file.(*rawFile).fd)
	if _, err := unix.FcntlInt(fd, unix.F_SETLEASE, unix.F_RDLCK); err != nil {
		return false
	}
	_, err := unix.FcntlInt(fd, unix.F_SETLEASE, unix.F_UNLCK)
	return err == nil
}
