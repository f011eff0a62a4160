package desk

import (
	"context"
	"fmt"
	"image"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"unsafe"

	"golang.org/x/sys/windows"
)

const (
	styleTopmost     = 0x00000008
	styleTransparent = 0x00000020
	styleToolWindow  = 0x00000080
	styleLayered     = 0x00080000
	styleNoActivate  = 0x08000000
	clickThrough     = styleLayered | styleTransparent

	extendedStyleIndex = ^uintptr(19) // GWL_EXSTYLE, -20
	rootAncestor       = 2
	longestTitle       = 512
)

// window is a top-level window.
type window windows.HWND

// collectWindow is made once, because callbacks are never freed.
var collectWindow = sync.OnceValue(func() uintptr {
	return windows.NewCallback(func(w window, found *[]window) uintptr {
		*found = append(*found, w)
		return 1
	})
})

// showingWindows lists windows front first, with open menus and minimized windows, and without the ring.
func showingWindows() []window {
	var all []window
	call(user32, "EnumWindows", collectWindow(), uintptr(unsafe.Pointer(&all)))
	return slices.DeleteFunc(all, func(w window) bool {
		return !succeeds(user32, "IsWindowVisible", uintptr(w)) || w.style()&clickThrough == clickThrough || w.cloaked() || w.bounds().Empty()
	})
}

func windowsOf(app App) []window {
	return slices.DeleteFunc(showingWindows(), func(w window) bool { return int(w.owner()) != app.PID })
}

func foregroundWindow() window { return window(windows.GetForegroundWindow()) }

func windowAt(at image.Point) window {
	// A POINT passed by value fills one register.
	hit := call(user32, "WindowFromPoint", uintptr(uint64(uint32(at.X))|uint64(uint32(at.Y))<<32))
	return window(call(user32, "GetAncestor", hit, rootAncestor))
}

func (w window) style() uintptr {
	return call(user32, "GetWindowLongW", uintptr(w), extendedStyleIndex)
}

func (w window) minimized() bool { return succeeds(user32, "IsIconic", uintptr(w)) }

// ordinary leaves out menus, tips, the taskbar and the like.
func (w window) ordinary() bool { return w.style()&(styleToolWindow|styleNoActivate) == 0 }

// cloaked holds for suspended Store applications and for other virtual desktops.
func (w window) cloaked() bool {
	var cloaked uint32
	return windows.DwmGetWindowAttribute(windows.HWND(w), windows.DWMWA_CLOAKED, unsafe.Pointer(&cloaked), 4) == nil && cloaked != 0
}

func (w window) bounds() image.Rectangle {
	var r windows.Rect
	// GetWindowRect counts the invisible border, but works without a compositor.
	if windows.DwmGetWindowAttribute(windows.HWND(w), windows.DWMWA_EXTENDED_FRAME_BOUNDS, unsafe.Pointer(&r), uint32(unsafe.Sizeof(r))) != nil {
		call(user32, "GetWindowRect", uintptr(w), uintptr(unsafe.Pointer(&r)))
	}
	return image.Rect(int(r.Left), int(r.Top), int(r.Right), int(r.Bottom))
}

// text reads a title or a class, neither of which waits for another process.
func (w window) text(function string) string {
	var text [longestTitle]uint16
	call(user32, function, uintptr(w), uintptr(unsafe.Pointer(&text)), longestTitle)
	return windows.UTF16ToString(text[:])
}

// maker returns zeros for a window that has gone.
func (w window) maker() (pid, thread uint32) {
	thread, _ = windows.GetWindowThreadProcessId(windows.HWND(w), &pid)
	return pid, thread
}

// owner sees through the one process that frames every Store application.
func (w window) owner() uint32 {
	if w.text("GetClassNameW") == "ApplicationFrameWindow" {
		class := windows.StringToUTF16Ptr("Windows.UI.Core.CoreWindow")
		if content := call(user32, "FindWindowExW", uintptr(w), 0, uintptr(unsafe.Pointer(class)), 0); content != 0 {
			w = window(content)
		}
	}
	pid, _ := w.maker()
	return pid
}

func (win32) Running(context.Context) ([]App, error) {
	var apps []App
	active := foregroundWindow().owner()
	for _, w := range showingWindows() {
		pid := w.owner()
		if pid == 0 || !w.ordinary() {
			continue
		}
		at := slices.IndexFunc(apps, func(app App) bool { return app.PID == int(pid) })
		if at < 0 {
			at, apps = len(apps), append(apps, App{PID: int(pid), Name: processName(pid), Active: pid == active})
		}
		entry := Window{ID: uint64(w), Title: w.text("GetWindowTextW"), Minimized: w.minimized()}
		if !entry.Minimized {
			entry.Bounds = w.bounds()
		}
		apps[at].Windows = append(apps[at].Windows, entry)
	}
	return apps, nil
}

func (win32) Activate(ctx context.Context, app App) error {
	owned := windowsOf(app)
	at := slices.IndexFunc(owned, window.ordinary)
	if at < 0 {
		return noWindow()
	}
	front := owned[at]
	_, err := onThread(ctx, func() (bool, error) {
		if front.minimized() {
			call(user32, "ShowWindowAsync", uintptr(front), windows.SW_RESTORE)
		}
		// Windows lets the process that sent the last input choose the foreground, and an empty event counts.
		if err := send(mouseEvent(mouseInput{})); err != nil {
			return false, err
		}
		return succeeds(user32, "SetForegroundWindow", uintptr(front)), nil
	})
	return err
}

func (win32) OwnerAt(ctx context.Context, at image.Point) (int, error) {
	return onThread(ctx, func() (int, error) { return int(windowAt(at).owner()), nil })
}

// processName is the name that Task Manager shows.
func processName(pid uint32) string {
	unknown := fmt.Sprintf("process %d", pid)
	process, err := windows.OpenProcess(windows.PROCESS_QUERY_LIMITED_INFORMATION, false, pid)
	if err != nil {
		return unknown
	}
	defer windows.CloseHandle(process) //nolint:errcheck // It was only read.
	buffer, size := make([]uint16, windows.MAX_LONG_PATH), uint32(windows.MAX_LONG_PATH)
	if windows.QueryFullProcessImageName(process, 0, &buffer[0], &size) != nil {
		return unknown
	}
	path := windows.UTF16ToString(buffer[:size])
	if description := fileDescription(path); description != "" {
		return description
	}
	return strings.TrimSuffix(filepath.Base(path), filepath.Ext(path))
}

func fileDescription(path string) string {
	size, err := windows.GetFileVersionInfoSize(path, nil)
	if err != nil || size == 0 {
		return ""
	}
	block := unsafe.Pointer(&make([]byte, size)[0])
	var language *struct{ id, codePage uint16 }
	if windows.GetFileVersionInfo(path, 0, size, block) != nil ||
		windows.VerQueryValue(block, `\VarFileInfo\Translation`, unsafe.Pointer(&language), &size) != nil || size < 4 {
		return ""
	}
	var text *uint16
	key := fmt.Sprintf(`\StringFileInfo\%04x%04x\FileDescription`, language.id, language.codePage)
	if windows.VerQueryValue(block, key, unsafe.Pointer(&text), &size) != nil || size == 0 {
		return ""
	}
	return strings.TrimSpace(windows.UTF16PtrToString(text))
}
