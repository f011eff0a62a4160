// Package desk is one API over each system's desktop: its applications, their
// accessibility trees, the screen, the pointer and the keyboard.
//
// Positions are in the pointer's units (pixels, or points on macOS), from the
// top left of the primary display. Errors that a caller can act on are
// fault.Errors, most of them made in errors.go.
package desk

import (
	"context"
	"image"
)

// Desktop is a connection to the user's desktop, used by one goroutine at a
// time and usually for one call. Open is cheap: what only some methods need,
// such as accessibility or a permission, is asked for by those methods. Each
// method returns soon after its context ends, even if an application hangs.
type Desktop interface {
	Applications
	Accessibility
	Input

	// Screen returns the rectangle that holds every display.
	Screen(ctx context.Context) (image.Rectangle, error)
	// Capture returns what a person sees in area, which lies within Screen.
	// The image may have more pixels than area has units.
	Capture(ctx context.Context, area image.Rectangle) (image.Image, error)
	// ShowRing keeps a click-through ring centred on the pointer, above all
	// windows, until ctx ends, and then returns nil. It calls shown once the
	// ring is up. It runs on the main goroutine of a process of its own.
	ShowRing(ctx context.Context, ring Ring, shown func()) error

	Close() error
}

// Applications finds, starts and raises applications.
type Applications interface {
	// Running lists the applications that have a window.
	Running(ctx context.Context) ([]App, error)
	// Installed lists the applications of the system's menu.
	Installed(ctx context.Context) ([]Program, error)
	// Launch starts a program, which outlives this process, without waiting
	// for its window.
	Launch(ctx context.Context, launch Launch) error
	// Activate asks for the application's front window to be restored, raised
	// and given the keyboard. The caller watches Running for the outcome.
	Activate(ctx context.Context, app App) error
	// OwnerAt returns the process whose window a click at the point would
	// reach, or 0 if that cannot be told. The ring does not count.
	OwnerAt(ctx context.Context, at image.Point) (pid int, err error)
}

// App is a running application: one process with its windows.
type App struct {
	PID  int
	Name string
	// Active says that it has the keyboard.
	Active bool
	// Windows are in stacking order, the front one first.
	Windows []Window
}

// Window is a top-level window.
type Window struct {
	// ID stays the same while it is open.
	ID        uint64
	Title     string
	Bounds    image.Rectangle
	Minimized bool
}

// Program is an installed application.
type Program struct {
	// ID is the system's name for it, such as a desktop entry's or a bundle's.
	ID   string
	Name string
	// Path is for Launch: the entry, shortcut or bundle. Callers never see it.
	Path string
}

// Launch says what to start.
type Launch struct {
	// Program is one of Installed. If it is zero, Executable is set instead.
	Program Program
	// Executable is the absolute path of a program file.
	Executable string
	// Target is an absolute path or a URL for it to open, or empty.
	Target string
	// Background asks that it not take the keyboard, where the system can.
	Background bool
}

// Accessibility reads and operates the elements of an application.
type Accessibility interface {
	// Tree returns the elements that are showing, parents before children,
	// starting with the windows at depth 0, and whether a limit cut it short.
	Tree(ctx context.Context, app App, limits TreeLimits) (elements []Element, truncated bool, err error)
	// Element reads one element again, or returns ElementGone. Its Depth is
	// not set.
	Element(ctx context.Context, app App, handle Handle) (Element, error)
	// Press does the element's default action, which toggles a check box.
	// Like Focus and SetValue it returns Unsupported, having done nothing, if
	// the element offers no such thing.
	Press(ctx context.Context, app App, handle Handle) error
	Focus(ctx context.Context, app App, handle Handle) error
	// SetValue replaces the text of a field, or the number of a slider.
	SetValue(ctx context.Context, app App, handle Handle, value string) error
}

// TreeLimits bound the cost of Tree.
type TreeLimits struct {
	// Elements and Depth count every element, unnamed containers too.
	Elements, Depth int
	// Menus includes the items of menus that are closed.
	Menus bool
}

// Handle finds an element again, from any process, while its application runs.
// Only the back end that made it reads it.
type Handle string

// Element is one node of an accessibility tree.
type Element struct {
	Handle Handle
	Depth  int
	// Role is ARIA's name where there is one (button, textbox, checkbox, radio,
	// combobox, menuitem, tab, slider, link, dialog...), "window", "text" for a
	// label, RoleGroup for a mere container, else the system's, in lower case.
	Role string
	// Name is the accessible name, or else the text of the element's label.
	Name string
	// Value is at most MaxValue characters, and is never read from a password field.
	Value string
	// Bounds is empty if the element is not on the screen.
	Bounds image.Rectangle

	Password, Editable, Disabled, Focused  bool
	Checkable, Checked, Selected, Expanded bool
}

const (
	// RoleGroup is the role of panels, fillers and other layout.
	RoleGroup = "group"
	// MaxValue is the most characters of an element's value worth reading.
	MaxValue = 4096
)

// Input is the real pointer and keyboard. A method returns once the system
// has taken the events.
type Input interface {
	Pointer(ctx context.Context) (image.Point, error)
	// ButtonHeld reports whether a button is down, whoever pressed it.
	ButtonHeld(ctx context.Context) (bool, error)
	// Move drags if a button is held.
	Move(ctx context.Context, to image.Point) error
	// Button presses or releases where the pointer is. Count is 2 for the
	// second click of a double click, and so on.
	Button(ctx context.Context, button Button, down bool, count int) error
	// Scroll turns the wheel by notches. Positive is right and down.
	Scroll(ctx context.Context, dx, dy int) error
	// Type enters any Unicode text, whatever the keyboard layout. The only
	// control characters in it are \n, for Enter, and \t.
	Type(ctx context.Context, text string) error
	// Key presses and releases a chord, leaving no modifier held.
	Key(ctx context.Context, chord Chord) error
}

// Button is a button of the pointer.
type Button string

// The buttons.
const (
	Left   Button = "left"
	Middle Button = "middle"
	Right  Button = "right"
)
