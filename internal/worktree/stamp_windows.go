package worktree

import (
	"io/fs"
	"os"
	"path/filepath"
	"unsafe"

	"golang.org/x/sys/windows"
)

func stampIn(dir *os.File, name string) (stamp, error) {
	path := filepath.Join(dir.Name(), name)
	wide, err := windows.UTF16PtrFromString(path)
	if err != nil {
		return stamp{}, err
	}
	handle, err := windows.CreateFile(wide, windows.FILE_READ_ATTRIBUTES, windows.FILE_SHARE_READ|windows.FILE_SHARE_WRITE|windows.FILE_SHARE_DELETE,
		nil, windows.OPEN_EXISTING, windows.FILE_FLAG_BACKUP_SEMANTICS|windows.FILE_FLAG_OPEN_REPARSE_POINT, 0)
	if err != nil {
		return stamp{}, err
	}
	file := os.NewFile(uintptr(handle), path)
	defer file.Close()
	return stampOf(file)
}

func stampOf(file *os.File) (stamp, error) {
	info, err := file.Stat()
	if err != nil {
		return stamp{}, err
	}
	// FILE_BASIC_INFO, whose times count 100 ns from 1601.
	var basic struct{ created, read, written, changed, attributes int64 }
	err = windows.GetFileInformationByHandleEx(windows.Handle(file.Fd()), windows.FileBasicInfo, (*byte)(unsafe.Pointer(&basic)), uint32(unsafe.Sizeof(basic)))
	const unixEpoch = 116444736000000000
	mode := info.Mode()
	if mode&fs.ModeIrregular != 0 {
		// A junction is read as a link is.
		mode = fs.ModeSymlink
	}
	return stamp{Mode: mode, Size: info.Size(), Changed: (basic.changed - unixEpoch) * 100, Modified: info.ModTime().UnixNano()}, err
}
