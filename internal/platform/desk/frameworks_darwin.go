package desk

import (
	"errors"
	"image"
	"math"
	"sync"
	"unsafe"

	"github.com/ebitengine/purego"
)

// ref is an object of Core Foundation or of Objective-C, or 0 for none.
type ref uintptr

type (
	cgPoint struct{ X, Y float64 }
	cgRect  struct{ X, Y, Width, Height float64 }
)

func cgPointOf(p image.Point) cgPoint { return cgPoint{float64(p.X), float64(p.Y)} }

func (p cgPoint) rounded() image.Point { return image.Pt(int(math.Round(p.X)), int(math.Round(p.Y))) }

func (r cgRect) rounded() image.Rectangle {
	return image.Rectangle{Min: cgPoint{r.X, r.Y}.rounded(), Max: cgPoint{r.X + r.Width, r.Y + r.Height}.rounded()}
}

// frameworks holds the system's functions, with the types of Apple's headers.
type frameworks struct {
	release       func(ref)
	typeOf        func(ref) uint
	stringType    func() uint
	numberType    func() uint
	booleanType   func() uint
	arrayType     func() uint
	newString     func(allocator ref, bytes string, length int, encoding uint32, external bool) ref
	stringLength  func(ref) int
	stringUnit    func(text ref, index int) uint16
	numberValue   func(number ref, kind int, out *float64) bool
	booleanValue  func(ref) bool
	arrayLength   func(ref) int
	arrayItem     func(array ref, index int) ref
	dictionaryGet func(dictionary, key ref) ref

	axTrusted        func(options ref) bool
	axApplication    func(pid int32) ref
	axSystem         func() ref
	axElementType    func() uint
	axValueType      func() uint
	axUnwrap         func(value ref, kind uint32, out *cgPoint) bool
	axSetTimeout     func(element ref, seconds float32) axError
	axCopy           func(element, attribute ref, out *ref) axError
	axCopyRange      func(element, attribute ref, from, count int, out *ref) axError
	axCopyMany       func(element, attributes ref, options uint32, out *ref) axError
	axCount          func(element, attribute ref, out *int) axError
	axSettable       func(element, attribute ref, out *bool) axError
	axSet            func(element, attribute, value ref) axError
	axActions        func(element ref, out *ref) axError
	axPerform        func(element, action ref) axError
	axElementAt      func(root ref, x, y float32, out *ref) axError
	axPID            func(element ref, out *int32) axError
	frontProcess     func(out *[2]uint32) int16
	processPID       func(serial *[2]uint32, out *int32) int32
	axWindowNumber   func(window ref, out *uint32) axError // Undocumented, and so nil if it has gone.
	copySession      func() ref
	copyWindows      func(options, relativeTo uint32) ref
	rectOfDictionary func(dictionary ref, out *cgRect) bool
	activeDisplays   func(room uint32, displays, count *uint32) int32
	mainDisplay      func() uint32
	displayBounds    func(display uint32) cgRect
	mayCapture       func() bool
	askToCapture     func() bool

	newEvent      func(source ref) ref
	newMouseEvent func(source ref, kind uint32, at cgPoint, button uint32) ref
	newWheelEvent func(source ref, unit, wheels uint32, vertical, horizontal, third int32) ref
	newKeyEvent   func(source ref, code uint16, down bool) ref
	eventLocation func(ref) cgPoint
	eventFlags    func(ref) uint64
	setEventFlags func(event ref, flags uint64)
	setEventField func(event ref, field uint32, value int64)
	eventText     func(event ref, room uint, length *uint, units *uint16)
	setEventText  func(event ref, length uint, units *uint16)
	postEvent     func(tap uint32, event ref)
	buttonIsDown  func(state int32, button uint32) bool

	isMainThread func() int32
	pushPool     func() uintptr
	popPool      func(uintptr)
	class        func(name string) ref
	selector     func(name string) uintptr
	// These are all objc_msgSend, which takes the arguments of the method that it reaches.
	message       func(receiver ref, selector uintptr, args ...any) ref
	messageWindow func(receiver ref, selector uintptr, frame cgRect, style, backing uint, deferred bool) ref
	messagePoint  func(receiver ref, selector uintptr, point cgPoint)
	messageBytes  func(receiver ref, selector uintptr, bytes unsafe.Pointer, length int) ref
}

// loadFrameworks runs on first use: AppKit alone would take longer to load than Gangway takes to start.
var loadFrameworks = sync.OnceValues(func() (*frameworks, error) {
	// AppKit brings in Core Foundation, Core Graphics and the Objective-C runtime.
	for _, name := range []string{"AppKit", "ApplicationServices"} {
		if _, err := purego.Dlopen("/System/Library/Frameworks/"+name+".framework/"+name, purego.RTLD_LAZY|purego.RTLD_GLOBAL); err != nil {
			return nil, err
		}
	}
	f := &frameworks{}
	var missing error
	for function, name := range f.symbols() {
		missing = errors.Join(missing, bind(function, name))
	}
	_ = bind(&f.axWindowNumber, "_AXUIElementGetWindow")
	return f, missing
})

func bind(function any, name string) error {
	address, err := purego.Dlsym(purego.RTLD_DEFAULT, name)
	if err == nil {
		purego.RegisterFunc(function, address)
	}
	return err
}

func (f *frameworks) symbols() map[any]string {
	return map[any]string{
		&f.release: "CFRelease", &f.typeOf: "CFGetTypeID", &f.stringType: "CFStringGetTypeID", &f.numberType: "CFNumberGetTypeID",
		&f.booleanType: "CFBooleanGetTypeID", &f.arrayType: "CFArrayGetTypeID", &f.newString: "CFStringCreateWithBytes",
		&f.stringLength: "CFStringGetLength", &f.stringUnit: "CFStringGetCharacterAtIndex", &f.numberValue: "CFNumberGetValue",
		&f.booleanValue: "CFBooleanGetValue", &f.arrayLength: "CFArrayGetCount",
		&f.arrayItem: "CFArrayGetValueAtIndex", &f.dictionaryGet: "CFDictionaryGetValue",

		&f.axTrusted: "AXIsProcessTrustedWithOptions", &f.axApplication: "AXUIElementCreateApplication",
		&f.axSystem: "AXUIElementCreateSystemWide", &f.axElementType: "AXUIElementGetTypeID", &f.axValueType: "AXValueGetTypeID",
		&f.axUnwrap: "AXValueGetValue", &f.axSetTimeout: "AXUIElementSetMessagingTimeout", &f.axCopy: "AXUIElementCopyAttributeValue",
		&f.axCopyRange: "AXUIElementCopyAttributeValues", &f.axCopyMany: "AXUIElementCopyMultipleAttributeValues",
		&f.axCount: "AXUIElementGetAttributeValueCount", &f.axSettable: "AXUIElementIsAttributeSettable",
		&f.axSet: "AXUIElementSetAttributeValue", &f.axActions: "AXUIElementCopyActionNames", &f.axPerform: "AXUIElementPerformAction",
		&f.axElementAt: "AXUIElementCopyElementAtPosition", &f.axPID: "AXUIElementGetPid",
		&f.frontProcess: "GetFrontProcess", &f.processPID: "GetProcessPID",

		&f.copySession: "CGSessionCopyCurrentDictionary", &f.copyWindows: "CGWindowListCopyWindowInfo",
		&f.rectOfDictionary: "CGRectMakeWithDictionaryRepresentation", &f.activeDisplays: "CGGetActiveDisplayList",
		&f.mainDisplay: "CGMainDisplayID", &f.displayBounds: "CGDisplayBounds",
		&f.mayCapture: "CGPreflightScreenCaptureAccess", &f.askToCapture: "CGRequestScreenCaptureAccess",

		&f.newEvent: "CGEventCreate", &f.newMouseEvent: "CGEventCreateMouseEvent", &f.newWheelEvent: "CGEventCreateScrollWheelEvent2",
		&f.newKeyEvent: "CGEventCreateKeyboardEvent", &f.eventLocation: "CGEventGetLocation", &f.eventFlags: "CGEventGetFlags",
		&f.setEventFlags: "CGEventSetFlags", &f.setEventField: "CGEventSetIntegerValueField",
		&f.eventText: "CGEventKeyboardGetUnicodeString", &f.setEventText: "CGEventKeyboardSetUnicodeString",
		&f.postEvent: "CGEventPost", &f.buttonIsDown: "CGEventSourceButtonState",

		&f.isMainThread: "pthread_main_np", &f.pushPool: "objc_autoreleasePoolPush", &f.popPool: "objc_autoreleasePoolPop",
		&f.class: "objc_getClass", &f.selector: "sel_registerName",
		&f.message: "objc_msgSend", &f.messageWindow: "objc_msgSend", &f.messagePoint: "objc_msgSend", &f.messageBytes: "objc_msgSend",
	}
}
