package desk

import (
	"cmp"
	"context"
	"image"
	"slices"
	"time"
	"unicode/utf16"

	"gangway/internal/fault"
)

const (
	hardwareTap     = 0
	sessionState    = 0
	mouseMoved      = 5
	clickCountField = 1
	lineUnits       = 1
	linesPerNotch   = 3

	// keyKindFlags mark the arrows and function keys, whose shortcuts fail without them.
	keyKindFlags = 1<<21 | 1<<23

	// eventInterval lets the window server take an event, which it does not acknowledge.
	eventInterval = 4 * time.Millisecond
	// arrivalLimit ends the wait for a pointer that the user is moving too.
	arrivalLimit = 200 * time.Millisecond
)

var modifierFlags = map[Key]uint64{Shift: 1 << 17, Control: 1 << 18, Alt: 1 << 19, Meta: 1 << 20}

// mouseButtons gives each button's number and the types of its events.
var mouseButtons = map[Button]struct{ number, down, up, dragged uint32 }{
	Left: {0, 1, 2, 6}, Right: {1, 3, 4, 7}, Middle: {2, 25, 26, 27},
}

// control runs work that sends input.
func (m *mac) control(ctx context.Context, work func(*pool) error) error {
	return m.do(ctx, func(p *pool) error {
		// Once the call has ended, a press would come after its release.
		if err := cmp.Or(p.needControl(), ctx.Err()); err != nil {
			return err
		}
		return work(p)
	})
}

// post sends an event with exactly these modifiers, whatever the user holds.
func (p *pool) post(event ref, flags uint64) {
	p.setEventFlags(p.own(event), flags)
	p.postEvent(hardwareTap, event)
	time.Sleep(eventInterval)
}

func (p *pool) pointer() cgPoint { return p.eventLocation(p.own(p.newEvent(0))) }

func (m *mac) Pointer(ctx context.Context) (image.Point, error) {
	return inPool(ctx, m, func(p *pool) (image.Point, error) { return p.pointer().rounded(), nil })
}

func (m *mac) Move(ctx context.Context, to image.Point) error {
	kind, number := uint32(mouseMoved), uint32(0)
	// An earlier call may have pressed it.
	if button, isHeld := mouseButtons[cmp.Or(m.held, m.buttonDown())]; isHeld {
		kind, number = button.dragged, button.number
	}
	return m.control(ctx, func(p *pool) error {
		p.post(p.newMouseEvent(0, kind, cgPointOf(to), number), 0)
		for started := time.Now(); p.pointer().rounded() != to && time.Since(started) < arrivalLimit; {
			time.Sleep(eventInterval)
		}
		return nil
	})
}

func (m *mac) ButtonHeld(context.Context) (bool, error) { return m.buttonDown() != "", nil }

// buttonDown returns a button that is down, if any.
func (m *mac) buttonDown() Button {
	for _, button := range []Button{Left, Right, Middle} {
		if m.buttonIsDown(sessionState, mouseButtons[button].number) {
			return button
		}
	}
	return ""
}

func (m *mac) Button(ctx context.Context, button Button, down bool, count int) error {
	kind := mouseButtons[button].up
	if m.held = ""; down {
		kind, m.held = mouseButtons[button].down, button
	}
	return m.control(ctx, func(p *pool) error {
		event := p.newMouseEvent(0, kind, p.pointer(), mouseButtons[button].number)
		p.setEventField(event, clickCountField, int64(max(count, 1)))
		p.post(event, 0)
		return nil
	})
}

func (m *mac) Scroll(ctx context.Context, dx, dy int) error {
	return m.control(ctx, func(p *pool) error {
		// Applications expect small steps, and count up and left as positive.
		for (dx != 0 || dy != 0) && ctx.Err() == nil {
			x, y := min(max(dx, -1), 1), min(max(dy, -1), 1)
			p.post(p.newWheelEvent(0, lineUnits, 2, int32(-y*linesPerNotch), int32(-x*linesPerNotch), 0), 0)
			dx, dy = dx-x, dy-y
		}
		return ctx.Err()
	})
}

func (m *mac) Type(ctx context.Context, text string) error {
	return m.control(ctx, func(p *pool) error {
		for _, char := range text {
			if ctx.Err() != nil {
				break
			}
			p.enter(char)
		}
		return ctx.Err()
	})
}

func (p *pool) enter(char rune) {
	switch char {
	case '\n':
		p.strike(quartzKeys[Enter], nil)
	case '\t':
		p.strike(quartzKeys[Tab], nil)
	default:
		units := utf16.AppendRune(nil, char)
		for _, down := range []bool{true, false} {
			event := p.newKeyEvent(0, 0, down)
			p.setEventText(event, uint(len(units)), &units[0])
			p.post(event, 0)
		}
	}
}

// strike is never cut short, so that it leaves no modifier down.
func (p *pool) strike(code uint16, held []Key) {
	var flags uint64
	for _, modifier := range held {
		flags |= modifierFlags[modifier]
		p.post(p.newKeyEvent(0, quartzKeys[modifier], true), flags)
	}
	for _, down := range []bool{true, false} {
		event := p.newKeyEvent(0, code, down)
		own := p.eventFlags(event) & keyKindFlags
		for modifier, flag := range modifierFlags {
			if down && code == quartzKeys[modifier] {
				own |= flag
			}
		}
		p.post(event, flags|own)
	}
	for _, modifier := range slices.Backward(held) {
		flags &^= modifierFlags[modifier]
		p.post(p.newKeyEvent(0, quartzKeys[modifier], false), flags)
	}
}

func (m *mac) Key(ctx context.Context, chord Chord) error {
	return m.control(ctx, func(p *pool) error {
		if chord.Key != "" {
			code, exists := quartzKeys[chord.Key]
			if !exists {
				return fault.New(fault.InvalidRequest, "unknown_key", "macOS has no key %s.", chord.Key).WithHint("Its function keys end at F20.")
			}
			p.strike(code, chord.Modifiers)
			return nil
		}
		layout := p.layout()
		code, shift, found := quartzKeyFor(chord.Char, layout)
		switch {
		case len(chord.Modifiers) == 0 && !slices.Contains(layout, chord.Char):
			p.enter(chord.Char)
		case !found:
			return notOnLayout(chord.Char)
		case shift && !slices.Contains(chord.Modifiers, Shift):
			p.strike(code, append([]Key{Shift}, chord.Modifiers...))
		default:
			p.strike(code, chord.Modifiers)
		}
		return nil
	})
}

// layout reads what each key types from events that are never sent. The
// functions that are meant for this may be called only on the main thread.
func (p *pool) layout() []rune {
	layout := make([]rune, len(usPlain))
	for code := range layout {
		var units [4]uint16
		var length uint
		p.eventText(p.own(p.newKeyEvent(0, uint16(code), true)), uint(len(units)), &length, &units[0])
		if length == 1 {
			layout[code] = rune(units[0])
		}
	}
	return layout
}
