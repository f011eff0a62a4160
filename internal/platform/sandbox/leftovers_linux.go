package sandbox

import (
	"slices"

	"golang.org/x/sys/unix"
)

// watchMountPoints returns what to call once bwrap has made its mounts. Where a
// path has gone since the layout was made, bwrap makes an empty one to mount on,
// and that must not stay among the user's files.
func (b Backend) watchMountPoints(l Layout) (removeLeftovers func()) {
	var began unix.Timespec
	// Files are dated by the coarse clock.
	if b.Kind != Bubblewrap || unix.ClockGettime(unix.CLOCK_REALTIME_COARSE, &began) != nil {
		return func() {}
	}
	isNew := func(at unix.StatxTimestamp) bool { return at.Sec*1e9+int64(at.Nsec) >= began.Nano() }
	look := func(path string) (info unix.Statx_t) {
		// If this fails, the zero times are not new.
		_ = unix.Statx(unix.AT_FDCWD, path, unix.AT_SYMLINK_NOFOLLOW, unix.STATX_BASIC_STATS|unix.STATX_BTIME, &info)
		return info
	}
	likeMountPoint := func(info unix.Statx_t) bool {
		return info.Mode == unix.S_IFREG|0o444 && info.Size == 0 && isNew(info.Ctime)
	}
	// The user's own file looks new too if it is from this tick, or from a clock that is ahead.
	own := map[string]unix.Statx_t{}
	for _, file := range l.HiddenFiles {
		if info := look(file); likeMountPoint(info) {
			own[file] = info
		}
	}
	return func() {
		for _, file := range l.HiddenFiles {
			if info, was := look(file), own[file]; likeMountPoint(info) && (info.Ino != was.Ino || info.Ctime != was.Ctime) {
				_ = unix.Unlink(file) // Another job may have come first.
			}
		}
		for _, dir := range slices.Backward(slices.Sorted(slices.Values(l.Anchored))) {
			if isNew(look(dir).Btime) {
				_ = unix.Rmdir(dir) // One that holds anything stays.
			}
		}
	}
}
