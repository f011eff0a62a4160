package desk

import (
	"context"
	"image"

	"golang.org/x/sys/windows"
)

// A library is loaded when one of its functions is first called.
var (
	user32   = windows.NewLazySystemDLL("user32.dll")
	gdi32    = windows.NewLazySystemDLL("gdi32.dll")
	ole32    = windows.NewLazySystemDLL("ole32.dll")
	oleaut32 = windows.NewLazySystemDLL("oleaut32.dll")
	shell32  = windows.NewLazySystemDLL("shell32.dll")
	shcore   = windows.NewLazySystemDLL("shcore.dll")
)

const (
	perMonitorDPIAware = 2

	metricButtonsSwapped = 23
	metricScreenLeft     = 76
	metricScreenTop      = 77
	metricScreenWidth    = 78
	metricScreenHeight   = 79
)

// win32 is the desktop of this process's session. It holds nothing between calls.
type win32 struct{}

// Open connects to the user's desktop. The context bounds only the connecting.
func Open(context.Context) (Desktop, error) {
	var session uint32
	if err := windows.ProcessIdToSessionId(windows.GetCurrentProcessId(), &session); err != nil {
		return nil, err
	}
	if session == 0 {
		return nil, Unavailable("no_desktop", "Gangway runs as a service or under SSH, where Windows gives it no desktop.",
			"Start it in the signed-in user's session, as gangway service install does.")
	}
	// Otherwise Windows scales some coordinates and not others. A second call fails harmlessly.
	call(shcore, "SetProcessDpiAwareness", perMonitorDPIAware)
	return win32{}, nil
}

func (win32) Close() error { return nil }

func (win32) Screen(context.Context) (image.Rectangle, error) { return virtualScreen(), nil }

func virtualScreen() image.Rectangle {
	corner := image.Pt(metric(metricScreenLeft), metric(metricScreenTop))
	return image.Rectangle{Min: corner, Max: corner.Add(image.Pt(metric(metricScreenWidth), metric(metricScreenHeight)))}
}

func metric(index uintptr) int { return int(int32(call(user32, "GetSystemMetrics", index))) }

// call runs a function whose result alone tells how it went.
//
//go:uintptrescapes
func call(library *windows.LazyDLL, name string, args ...uintptr) uintptr {
	result, _, _ := library.NewProc(name).Call(args...)
	return result
}

// succeeds runs a function that returns a BOOL, which fills only half of a register.
//
//go:uintptrescapes
func succeeds(library *windows.LazyDLL, name string, args ...uintptr) bool {
	return int32(call(library, name, args...)) != 0
}

// point is a POINT or a SIZE.
type point struct{ x, y int32 }

func pointOf(p image.Point) point { return point{int32(p.X), int32(p.Y)} }

func screenLocked() error {
	return Unavailable("screen_locked", "Windows refused: the screen is locked, disconnected or showing a security prompt.",
		"Ask the user to unlock it or to answer the prompt.")
}

// mayControl refuses a process whose windows would drop our input without a word.
func mayControl(pid uint32) error {
	process, err := windows.OpenProcess(windows.PROCESS_QUERY_LIMITED_INFORMATION, false, pid)
	if err != nil {
		return nil // What cannot be told is tried.
	}
	defer windows.CloseHandle(process) //nolint:errcheck // It was only read.
	var token windows.Token
	if windows.OpenProcessToken(process, windows.TOKEN_QUERY, &token) != nil {
		return nil // What cannot be told is tried.
	}
	defer token.Close()
	if token.IsElevated() && !windows.GetCurrentProcessToken().IsElevated() {
		return Unavailable("application_elevated", "The application runs as administrator, and Gangway does not.",
			"Ask the user to start the application without administrator rights.")
	}
	return nil
}
