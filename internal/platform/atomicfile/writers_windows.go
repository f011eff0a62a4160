package atomicfile

import (
	"errors"
	"os"

	"golang.org/x/sys/windows"
)

// writerGuard looks for a writer before and after. Windows would replace the file
// under one that lets others delete it, as programs in Node.js and Rust do.
type writerGuard struct{}

func holdOffWriters(dir *os.Root, name string) (writerGuard, error) {
	if hasWriter(dir, name) {
		return writerGuard{}, ErrBusy
	}
	return writerGuard{}, nil
}

func hasWriter(dir *os.Root, name string) bool {
	handle, err := windows.CreateFile(wide(dir, name), windows.GENERIC_READ, windows.FILE_SHARE_READ|windows.FILE_SHARE_DELETE,
		nil, windows.OPEN_EXISTING, windows.FILE_FLAG_OPEN_REPARSE_POINT, 0)
	if err == nil {
		_ = windows.CloseHandle(handle) // Nothing was written.
	}
	return errors.Is(err, windows.ERROR_SHARING_VIOLATION)
}

func (writerGuard) stayedOut(dir *os.Root, displaced string, holds func(string) bool) bool {
	return !hasWriter(dir, displaced) && holds(displaced)
}

func (writerGuard) release() {}
