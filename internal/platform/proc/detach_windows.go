package proc

import (
	"errors"
	"os"
	"syscall"

	"golang.org/x/sys/windows"
)

// waysToDetach leaves the host's job object if that allows it. The process
// gets a hidden console, which its children share.
func waysToDetach() []*syscall.SysProcAttr {
	return []*syscall.SysProcAttr{
		{CreationFlags: windows.CREATE_NO_WINDOW | windows.CREATE_BREAKAWAY_FROM_JOB},
		{CreationFlags: windows.CREATE_NO_WINDOW},
	}
}

// NewLifeline creates a file that counts as held until every process that has
// it open, by inheritance too, has closed it or died. A byte-range lock is not
// inherited, so here the lock is the handle's write access.
func NewLifeline(path string) (*os.File, error) {
	return os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600)
}

// LifelineHeld reports whether any process holds a lifeline.
func LifelineHeld(path string) (bool, error) {
	name, err := windows.UTF16PtrFromString(path)
	if err != nil {
		return false, err
	}
	handle, err := windows.CreateFile(name, windows.GENERIC_READ, windows.FILE_SHARE_READ|windows.FILE_SHARE_DELETE,
		nil, windows.OPEN_EXISTING, windows.FILE_FLAG_OPEN_REPARSE_POINT, 0)
	if errors.Is(err, windows.ERROR_SHARING_VIOLATION) {
		return true, nil
	}
	if err != nil {
		return false, err
	}
	return false, windows.CloseHandle(handle)
}

// DetachedInput is the far end of [Detached.Input].
func DetachedInput() *os.File { return os.Stdin }
