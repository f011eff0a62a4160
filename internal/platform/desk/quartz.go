package desk

import (
	"image"
	"slices"
	"strings"
)

// This file holds what the macOS back end decides without asking the system, so that it is tested everywhere.

// quartzWindow is a row of the window server's list.
type quartzWindow struct {
	Window
	pid, layer int
	onScreen   bool
}

const (
	// dockLayer is the first layer above those of windows, panels and alerts.
	dockLayer = 20
	// smallestWindow is more than the strips that an application keeps for its menu bar.
	smallestWindow = 50
)

// quartzApps groups windows, which come front first, by their process. Most of
// those off the screen are internal, so an application with none on it gets only its largest.
func quartzApps(all []quartzWindow) []App {
	var apps []App
	area := func(r image.Rectangle) int { return r.Dx() * r.Dy() }
	for _, onScreen := range []bool{true, false} {
		for _, w := range all {
			if w.onScreen != onScreen || w.layer < 0 || w.layer >= dockLayer || min(w.Bounds.Dx(), w.Bounds.Dy()) < smallestWindow {
				continue
			}
			w.Minimized = !onScreen
			at := slices.IndexFunc(apps, func(app App) bool { return app.PID == w.pid })
			switch {
			case at < 0:
				apps = append(apps, App{PID: w.pid, Windows: []Window{w.Window}})
			case onScreen:
				apps[at].Windows = append(apps[at].Windows, w.Window)
			case apps[at].Windows[0].Minimized && area(w.Bounds) > area(apps[at].Windows[0].Bounds):
				apps[at].Windows[0] = w.Window
			}
		}
	}
	return apps
}

var quartzRoles = map[string]string{
	"AXStaticText": "text", "AXTextField": "textbox", "AXTextArea": "textbox", "AXImage": "img", "AXRadioButton": "radio",
	"AXPopUpButton": "combobox", "AXMenuButton": "button", "AXDisclosureTriangle": "button", "AXMenuBarItem": "menuitem",
	"AXTabGroup": "tablist", "AXOutline": "tree", "AXIncrementor": "spinbutton", "AXProgressIndicator": "progressbar",
	"AXSheet": "dialog", "AXPopover": "dialog", "AXSplitter": "separator", "AXWebArea": "document", "AXHelpTag": "tooltip",
	"AXScrollArea": RoleGroup, "AXSplitGroup": RoleGroup, "AXLayoutArea": RoleGroup, "AXUnknown": RoleGroup, "": RoleGroup,
}

var quartzSubroles = map[string]string{
	"AXDialog": "dialog", "AXSystemDialog": "dialog", "AXTabButton": "tab", "AXSwitch": "switch", "AXOutlineRow": "treeitem",
}

func quartzRole(role, subrole string) string {
	if name, known := quartzSubroles[subrole]; known {
		return name
	}
	if name, known := quartzRoles[role]; known {
		return name
	}
	return strings.ToLower(strings.TrimPrefix(role, "AX"))
}

// The characters of the US layout at the place of their key codes. Codes 10, 36 and 48 have none.
const (
	usPlain   = "asdfhgzxcv\x00bqweryt123465=97-80]ou[ip\x00lj'k;\\,/nm.\x00 `"
	usShifted = "ASDFHGZXCV\x00BQWERYT!@#$^%+(&_*)}OU{IP\x00LJ\"K:|<?NM>\x00 ~"
)

var quartzKeys = map[Key]uint16{
	Enter: 0x24, Tab: 0x30, Space: 0x31, Backspace: 0x33, Escape: 0x35, Meta: 0x37, Shift: 0x38, CapsLock: 0x39, Alt: 0x3A, Control: 0x3B,
	ContextMenu: 0x6E, Home: 0x73, PageUp: 0x74, Delete: 0x75, End: 0x77, PageDown: 0x79,
	ArrowLeft: 0x7B, ArrowRight: 0x7C, ArrowDown: 0x7D, ArrowUp: 0x7E,
	// A PC's keyboard sends Help and F13 for these.
	Insert: 0x72, PrintScreen: 0x69,
	"F1": 0x7A, "F2": 0x78, "F3": 0x63, "F4": 0x76, "F5": 0x60, "F6": 0x61, "F7": 0x62, "F8": 0x64, "F9": 0x65, "F10": 0x6D,
	"F11": 0x67, "F12": 0x6F, "F13": 0x69, "F14": 0x6B, "F15": 0x71, "F16": 0x6A, "F17": 0x40, "F18": 0x4F, "F19": 0x50, "F20": 0x5A,
}

// quartzKeyFor finds a character's key, given what each code types on the user's layout.
func quartzKeyFor(char rune, layout []rune) (code uint16, shift, found bool) {
	if at := slices.Index(layout, char); at >= 0 {
		return uint16(at), false, true
	}
	isUS := true
	for at, plain := range usPlain {
		isUS = isUS && (plain == 0 || layout[at] == plain)
	}
	if at := strings.IndexRune(usShifted, char); at >= 0 && isUS {
		return uint16(at), true, true
	}
	// Where a layout lacks Latin letters, or shifts its digits, shortcuts are at the US places.
	if char >= 'a' && char <= 'z' || char >= '0' && char <= '9' {
		return uint16(strings.IndexRune(usPlain, char)), false, true
	}
	return 0, false, false
}
