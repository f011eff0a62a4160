//go:build unix

package proc

import (
	"errors"
	"os"
	"syscall"

	"golang.org/x/sys/unix"
)

func waysToDetach() []*syscall.SysProcAttr { return []*syscall.SysProcAttr{{Setsid: true}} }

// NewLifeline creates a file that counts as held until every process that has
// it open, by inheritance too, has closed it or died.
func NewLifeline(path string) (*os.File, error) {
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600)
	if err != nil {
		return nil, err
	}
	if err := syscall.Flock(int(file.Fd()), syscall.LOCK_EX); err != nil {
		return nil, errors.Join(err, file.Close())
	}
	return file, nil
}

// LifelineHeld reports whether any process holds a lifeline.
func LifelineHeld(path string) (bool, error) {
	file, err := os.OpenFile(path, os.O_RDONLY|syscall.O_NOFOLLOW|syscall.O_NONBLOCK, 0)
	if err != nil {
		return false, err
	}
	defer file.Close()
	// A shared lock, so that two who ask do not take each other for the holder.
	err = syscall.Flock(int(file.Fd()), syscall.LOCK_SH|syscall.LOCK_NB)
	if errors.Is(err, syscall.EWOULDBLOCK) {
		return true, nil
	}
	return false, err
}

// DetachedInput is the far end of [Detached.Input]. A wait for it blocks no
// thread, so the runtime need not watch over one, or wake another to go on.
func DetachedInput() *os.File {
	// Anything but the pipe may be shared with others.
	if info, err := os.Stdin.Stat(); err != nil || info.Mode()&os.ModeNamedPipe == 0 {
		return os.Stdin
	}
	descriptor, err := unix.FcntlInt(0, unix.F_DUPFD_CLOEXEC, 0)
	if err != nil {
		return os.Stdin
	}
	_ = unix.SetNonblock(descriptor, true) // Otherwise it blocks, as before.
	return os.NewFile(uintptr(descriptor), "input")
}
