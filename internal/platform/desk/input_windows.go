package desk

import (
	"context"
	"image"
	"slices"
	"time"
	"unicode"
	"unicode/utf16"
	"unsafe"

	"gangway/internal/clock"
	"gangway/internal/fault"
)

const (
	mouseMove       = 0x0001
	mouseLeftDown   = 0x0002
	mouseRightDown  = 0x0008
	mouseMiddleDown = 0x0020
	mouseWheel      = 0x0800
	mouseSideWheel  = 0x1000
	mouseAllScreens = 0x4000
	mouseAbsolute   = 0x8000
	wheelNotch      = 120

	keyExtended = 0x1
	keyUp       = 0x2
	keyUnicode  = 0x4

	virtualF1 = 0x70
	// extended marks, in virtualKeys, those that would otherwise be taken for the number pad's.
	extended = 0x100

	// keyInterval keeps a long text from flooding an application's queue.
	keyInterval = time.Millisecond
)

var virtualKeys = map[Key]uint16{
	Backspace: 0x08, Tab: 0x09, Enter: 0x0D, Shift: 0x10, Control: 0x11, Alt: 0x12, CapsLock: 0x14, Escape: 0x1B, Space: 0x20,
	PageUp: 0x21 | extended, PageDown: 0x22 | extended, End: 0x23 | extended, Home: 0x24 | extended,
	ArrowLeft: 0x25 | extended, ArrowUp: 0x26 | extended, ArrowRight: 0x27 | extended, ArrowDown: 0x28 | extended,
	PrintScreen: 0x2C | extended, Insert: 0x2D | extended, Delete: 0x2E | extended, Meta: 0x5B | extended, ContextMenu: 0x5D | extended,
}

// input is an INPUT, whose union is as large as its mouse member.
type input struct {
	isKeyboard uint32
	mouse      mouseInput
}

type mouseInput struct {
	x, y, data  int32
	flags, time uint32
	extra       uintptr
}

type keyInput struct {
	virtual, scan uint16
	flags, time   uint32
	extra         uintptr
}

func mouseEvent(mouse mouseInput) input { return input{mouse: mouse} }

func keyEvent(key keyInput) input {
	event := input{isKeyboard: 1}
	*(*keyInput)(unsafe.Pointer(&event.mouse)) = key
	return event
}

// send inserts events with none of the user's between them.
func send(events ...input) error {
	if int(uint32(call(user32, "SendInput", uintptr(len(events)), uintptr(unsafe.Pointer(&events[0])), unsafe.Sizeof(events[0])))) != len(events) {
		return screenLocked()
	}
	return nil
}

func (win32) Pointer(context.Context) (image.Point, error) {
	var at point
	if !succeeds(user32, "GetCursorPos", uintptr(unsafe.Pointer(&at))) {
		return image.Point{}, screenLocked()
	}
	return image.Pt(int(at.x), int(at.y)), nil
}

// The bits of a button's state.
const downNow, downSince = 0x8000, 0x0001

func buttonStates() uintptr {
	const left, right, middle = 0x01, 0x02, 0x04
	return call(user32, "GetAsyncKeyState", left) | call(user32, "GetAsyncKeyState", right) | call(user32, "GetAsyncKeyState", middle)
}

func (win32) ButtonHeld(context.Context) (bool, error) { return buttonStates()&downNow != 0, nil }

func (d win32) Move(ctx context.Context, to image.Point) error {
	screen := virtualScreen()
	if screen.Empty() {
		return screenLocked()
	}
	// An event gives the middle of the pixel, in 65,536ths of the screen.
	fraction := func(offset, length int) int32 { return int32((offset<<16 + 1<<15) / length) }
	err := send(mouseEvent(mouseInput{
		x: fraction(to.X-screen.Min.X, screen.Dx()), y: fraction(to.Y-screen.Min.Y, screen.Dy()),
		flags: mouseMove | mouseAbsolute | mouseAllScreens,
	}))
	if err != nil {
		return err
	}
	at, err := d.Pointer(ctx)
	if err == nil && at != to {
		// Displays of different scales can put the event a pixel off.
		call(user32, "SetCursorPos", uintptr(to.X), uintptr(to.Y))
	}
	return err
}

// Button ignores the count, because Windows tells a double click by its timing.
func (d win32) Button(ctx context.Context, button Button, down bool, _ int) error {
	flags := uint32(mouseRightDown)
	// Events name the physical button, which a left-handed user has swapped.
	if button == Middle {
		flags = mouseMiddleDown
	} else if (button == Left) == (metric(metricButtonsSwapped) == 0) {
		flags = mouseLeftDown
	}
	if !down {
		return send(mouseEvent(mouseInput{flags: flags << 1}))
	}
	return d.sendAtPointer(ctx, mouseEvent(mouseInput{flags: flags}))
}

func (d win32) Scroll(ctx context.Context, dx, dy int) error {
	// One event for each notch, since many programs read only the sign.
	notches := func(flags uint32, count int) []input {
		event := mouseInput{flags: flags, data: wheelNotch}
		if count < 0 {
			count, event.data = -count, -wheelNotch
		}
		return slices.Repeat([]input{mouseEvent(event)}, count)
	}
	if dx == 0 && dy == 0 {
		return nil
	}
	return d.sendAtPointer(ctx, append(notches(mouseWheel, -dy), notches(mouseSideWheel, dx)...)...)
}

func (d win32) sendAtPointer(ctx context.Context, events ...input) error {
	at, err := d.Pointer(ctx)
	if err != nil {
		return err
	}
	pid, err := d.OwnerAt(ctx, at)
	if err != nil {
		return err
	}
	if err := mayControl(uint32(pid)); err != nil {
		return err
	}
	return send(events...)
}

func (win32) Type(ctx context.Context, text string) error {
	if err := mayControl(foregroundWindow().owner()); err != nil {
		return err
	}
	for offset, char := range text {
		if err := clock.Sleep(ctx, keyInterval); err != nil {
			return err
		}
		if err := send(typed(char)...); err != nil && offset > 0 {
			return fault.From(err).AfterSideEffects()
		} else if err != nil {
			return err
		}
	}
	return nil
}

func typed(char rune) (events []input) {
	switch char {
	case '\n':
		return struck(virtualKeys[Enter])
	case '\t':
		return struck(virtualKeys[Tab])
	}
	for _, unit := range utf16.AppendRune(nil, char) {
		events = append(events, keyEvent(keyInput{scan: unit, flags: keyUnicode}), keyEvent(keyInput{scan: unit, flags: keyUnicode | keyUp}))
	}
	return events
}

// struck presses keys in order, and releases them in reverse.
func struck(keys ...uint16) []input {
	events := make([]input, 2*len(keys))
	for i, key := range keys {
		event := keyInput{virtual: key &^ extended}
		event.scan = uint16(call(user32, "MapVirtualKeyExW", uintptr(event.virtual), 0, foregroundLayout()))
		if key&extended != 0 {
			event.flags = keyExtended
		}
		events[i] = keyEvent(event)
		event.flags |= keyUp
		events[len(events)-1-i] = keyEvent(event)
	}
	return events
}

func foregroundLayout() uintptr {
	_, thread := foregroundWindow().maker()
	return call(user32, "GetKeyboardLayout", uintptr(thread))
}

func (win32) Key(_ context.Context, chord Chord) error {
	if err := mayControl(foregroundWindow().owner()); err != nil {
		return err
	}
	key, needed := virtualKey(chord)
	if key == 0 && len(chord.Modifiers) == 0 {
		return send(typed(chord.Char)...)
	}
	if key == 0 {
		return notOnLayout(chord.Char)
	}
	var keys []uint16
	for _, modifier := range modifiers {
		if modifier != chord.Key && (slices.Contains(chord.Modifiers, modifier) || slices.Contains(needed, modifier)) {
			keys = append(keys, virtualKeys[modifier])
		}
	}
	return send(struck(append(keys, key)...)...)
}

// virtualKey returns a chord's last key, or 0, and the modifiers that the layout needs for it.
func virtualKey(chord Chord) (key uint16, needed []Key) {
	if n := chord.Key.Function(); n > 0 {
		return uint16(virtualF1 + n - 1), nil
	}
	if chord.Key != "" || utf16.RuneLen(chord.Char) != 1 {
		return virtualKeys[chord.Key], nil
	}
	// Shortcuts go by these codes even on a layout that has no Latin letters.
	if len(chord.Modifiers) > 0 && chord.Char <= unicode.MaxASCII && (unicode.IsLetter(chord.Char) || unicode.IsDigit(chord.Char)) {
		return uint16(unicode.ToUpper(chord.Char)), nil
	}
	found := int16(call(user32, "VkKeyScanExW", uintptr(chord.Char), foregroundLayout()))
	if found == -1 {
		return 0, nil
	}
	for bit, modifier := range []Key{Shift, Control, Alt} {
		if found>>(8+bit)&1 != 0 {
			needed = append(needed, modifier)
		}
	}
	return uint16(found & 0xFF), needed
}
