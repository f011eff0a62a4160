package proc

import (
	"errors"
	"os"
	"strings"
	"unsafe"

	"golang.org/x/sys/windows"
)

// shellExecuteInfo is a SHELLEXECUTEINFOW.
type shellExecuteInfo struct {
	size, mask                     uint32
	window                         uintptr
	verb, file, parameters, folder *uint16
	show                           int32
	_                              [7]uintptr
}

// ShellOpen starts a program, a shortcut or a Store application as Explorer
// would, with one path or URL to open. The calling thread has set up COM.
func ShellOpen(path, target string, background bool) error {
	const finishFirst, noErrorDialog = 0x100, 0x400
	home, _ := os.UserHomeDir() // Without one, the program starts in our folder.
	file, fileErr := windows.UTF16PtrFromString(path)
	parameters, targetErr := windows.UTF16PtrFromString(quoteTarget(target))
	if err := errors.Join(fileErr, targetErr); err != nil {
		return err
	}
	info := shellExecuteInfo{
		mask: finishFirst | noErrorDialog, file: file, parameters: parameters,
		folder: windows.StringToUTF16Ptr(home), show: windows.SW_SHOWNORMAL,
	}
	info.size = uint32(unsafe.Sizeof(info))
	if background {
		info.show = windows.SW_SHOWNOACTIVATE
	}
	started, _, err := windows.NewLazySystemDLL("shell32.dll").NewProc("ShellExecuteExW").Call(uintptr(unsafe.Pointer(&info)))
	if int32(started) == 0 {
		return err
	}
	return nil
}

// quoteTarget always quotes, because a shortcut may lead to a batch file, where
// a bare & starts a command. Only a URL can hold a quote, and has an escape for it.
func quoteTarget(target string) string {
	if target == "" {
		return ""
	}
	lastSlashes := target[len(strings.TrimRight(target, `\`)):]
	return `"` + strings.ReplaceAll(target, `"`, "%22") + lastSlashes + `"`
}
