//go:build hosts

package desk

import (
	"context"
	"fmt"
	"image/color"
	"os"
	"runtime"
	"strings"
	"testing"
	"time"
	"unsafe"

	"golang.org/x/sys/windows"
)

// The test binary is also the application under test, and the ring's process.
const (
	formURL = "test:form?name=Zoë 你好&b=c\\"

	nameID, passwordID, saveID, agreeID, hangID, closeID = 101, 102, 103, 104, 105, 106

	buttonControl, editControl, textControl, windowControl = 50000, 50004, 50020, 50032
)

var testRing = Ring{Color: color.RGBA{R: 255, B: 200, A: 255}, Size: 60}

func TestMain(m *testing.M) {
	switch strings.Join(os.Args[1:], "|") {
	case formURL:
		runForm()
	case RingCommand:
		runRing()
	default:
		m.Run()
	}
}

// runRing shows the ring for as long as the form is there.
func runRing() {
	ctx, stop := context.WithCancel(context.Background())
	go func() {
		for findWindow(formClass) != 0 {
			time.Sleep(ringFrame)
		}
		stop()
	}()
	if err := (win32{}).ShowRing(ctx, testRing, func() {}); err != nil {
		panic(err)
	}
}

const formClass = "GangwayTestForm"

func wide(text string) unsafe.Pointer { return unsafe.Pointer(windows.StringToUTF16Ptr(text)) }

func findWindow(class string) window {
	return window(call(user32, "FindWindowW", uintptr(wide(class)), 0))
}

func control(form window, id uintptr) window {
	return window(call(user32, "GetDlgItem", uintptr(form), id))
}

// runForm shows a form whose title tells the last thing that happened to it.
func runForm() {
	runtime.LockOSThread()
	call(windows.NewLazySystemDLL("kernel32.dll"), "FreeConsole")
	class := struct {
		style      uint32
		procedure  uintptr
		_          [4]uintptr
		background uintptr
		_          uintptr
		name       unsafe.Pointer
	}{style: 8, procedure: windows.NewCallback(formProcedure), background: call(gdi32, "CreateSolidBrush", 0x336699), name: wide(formClass)}
	call(user32, "RegisterClassW", uintptr(unsafe.Pointer(&class)))
	const overlapped, child, visible, masked, checkBox = 0x00CF0000, 0x40000000, 0x10000000, 0x20, 3
	form := call(user32, "CreateWindowExW", 0, uintptr(class.name), uintptr(wide("starting")), overlapped|visible, 100, 100, 500, 400, 0, 0, 0, 0)
	provide(window(form), windowControl)
	for row, c := range []struct {
		class, text string
		style, id   uintptr
	}{
		{"Static", "Name", visible, 0}, {"Edit", "", visible | 0x80, nameID}, {"Edit", "hunter2", visible | masked, passwordID},
		{"Button", "Save", visible, saveID}, {"Button", "Agree", visible | checkBox, agreeID}, {"Button", "Unseen", 0, 0},
	} {
		made := call(user32, "CreateWindowExW", 0, uintptr(wide(c.class)), uintptr(wide(c.text)), child|c.style, 10, uintptr(10+40*row), 250, 30, form, c.id, 0, 0)
		provide(window(made), map[string]uint64{"Static": textControl, "Edit": editControl, "Button": buttonControl}[c.class])
	}
	call(user32, "SetWindowTextW", form, uintptr(wide("ready")))
	var message [6]uint64
	for succeeds(user32, "GetMessageW", uintptr(unsafe.Pointer(&message)), 0, 0, 0) {
		call(user32, "TranslateMessage", uintptr(unsafe.Pointer(&message)))
		call(user32, "DispatchMessageW", uintptr(unsafe.Pointer(&message)))
	}
}

func formProcedure(form window, message uint32, w, l uintptr) uintptr {
	report := func(format string, args ...any) uintptr {
		call(user32, "SetWindowTextW", uintptr(form), uintptr(wide(fmt.Sprintf(format, args...))))
		return 0
	}
	held := func(key uintptr) bool { return int16(call(user32, "GetKeyState", key)) < 0 }
	switch {
	case message == 0x3D && underWine():
		return answerGetObject(w, l)
	case message == 0x111 && w == saveID:
		return report("saved %s", control(form, nameID).text("GetWindowTextW"))
	case message == 0x111 && w == hangID:
		report("hung")
		for call(user32, "GetPropW", uintptr(form), uintptr(wide("hang"))) != 0 {
			windows.SleepEx(10, false)
		}
		return report("ready")
	case message == 0x111 && w == closeID:
		call(user32, "PostQuitMessage", 0)
	case message == 0x100:
		return report("key %#x control=%t shift=%t extended=%t", w, held(0x11), held(0x10), l>>24&1 == 1)
	case message == 0x200 && w&1 != 0:
		return report("dragged")
	case message == 0x201:
		call(user32, "SetFocus", uintptr(form))
		return report("left")
	case message == 0x203:
		return report("double")
	case message == 0x204:
		return report("right")
	case message == 0x207:
		return report("middle")
	case message == 0x20A:
		return report("wheel %d", int16(w>>16))
	case message == 0x20E:
		return report("side wheel %d", int16(w>>16))
	}
	return call(user32, "DefWindowProcW", uintptr(form), uintptr(message), w, l)
}
