package workspace

import (
	"errors"

	"golang.org/x/sys/unix"
)

// linkless asks the kernel in one call whether a path, as far as it exists, passes no link. In doubt it says no.
func linkless(path string) bool {
	descriptor, err := unix.Openat2(unix.AT_FDCWD, path, &unix.OpenHow{Flags: unix.O_PATH | unix.O_CLOEXEC, Resolve: unix.RESOLVE_NO_SYMLINKS})
	if err != nil {
		// A link before the missing name would have given ELOOP.
		return errors.Is(err, unix.ENOENT)
	}
	_ = unix.Close(descriptor) // Nothing was written.
	return true
}
