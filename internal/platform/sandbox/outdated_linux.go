package sandbox

import (
	"errors"
	"slices"
	"time"

	"golang.org/x/sys/unix"

	"gangway/internal/platform/proc"
)

// longestTick is how far the coarse clock, which dates files, can be behind.
const longestTick = 10 * time.Millisecond

// Outdated reports whether a start failed before it came to the program, and a path of its layout has gone
// or changed since it began. Replacing a file takes away the mount that bwrap has just put on it.
func Outdated(l Layout, began time.Time, err error) bool {
	return errors.Is(err, proc.ErrWrapperFailed) && slices.ContainsFunc(slices.Concat(l.HiddenFiles, l.HiddenFolders, l.Anchored, l.Read), func(path string) bool {
		var info unix.Stat_t
		return errors.Is(unix.Lstat(path, &info), unix.ENOENT) || info.Ctim.Nano() >= began.Add(-longestTick).UnixNano()
	})
}
