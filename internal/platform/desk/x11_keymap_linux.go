package desk

import (
	"slices"
	"unicode"

	"github.com/jezek/xgb"
	"github.com/jezek/xgb/xproto"
)

// xStroke is keys that are held down together.
type xStroke []xproto.Keycode

// xKeyboard finds the keys for a symbol. One that the layout lacks is lent a
// keycode that the layout does not use.
type xKeyboard struct {
	x      *xServer
	layout map[xproto.Keysym]xStroke
	spare  []xproto.Keycode
	// lent holds the symbols that the first of spare now stand for.
	lent []xproto.Keysym
	// changed counts the keys of spare that have been lent at some time.
	changed int
}

func (x *xServer) readKeyboard() (*xKeyboard, error) {
	first := x.setup.MinKeycode
	mapping, err := xproto.GetKeyboardMapping(x.conn, first, byte(x.setup.MaxKeycode-first+1)).Reply()
	if err != nil {
		return nil, err
	}
	keys := &xKeyboard{x: x, layout: map[xproto.Keysym]xStroke{}}
	rows := slices.Collect(slices.Chunk(mapping.Keysyms, int(mapping.KeysymsPerKeycode)))
	for i, syms := range rows {
		code := first + xproto.Keycode(i)
		switch {
		case i == 0: // Programs that count from the kernel's codes take it for no key.
		case slices.Max(syms) == 0:
			keys.spare = append(keys.spare, code)
		case keys.layout[syms[0]] == nil:
			keys.layout[syms[0]] = xStroke{code}
		}
	}
	shift := keys.layout[namedKeysym(Shift)]
	for i, syms := range rows {
		// On keys that type no character, Shift is not what picks the second symbol.
		if shift != nil && len(syms) > 1 && syms[0] < xFirstFunctionKeysym && syms[1] != 0 && keys.layout[syms[1]] == nil {
			keys.layout[syms[1]] = xStroke{shift[0], first + xproto.Keycode(i)}
		}
	}
	return keys, nil
}

func (k *xKeyboard) canReach(sym xproto.Keysym) bool {
	return k.layout[sym] != nil || slices.Contains(k.lent, sym) || len(k.lent) < len(k.spare)
}

func (k *xKeyboard) reach(sym xproto.Keysym) (xStroke, error) {
	if stroke := k.layout[sym]; stroke != nil {
		return stroke, nil
	}
	if !k.canReach(sym) {
		return nil, noSpareKey()
	}
	if !slices.Contains(k.lent, sym) {
		// Given alone, a capital would be taken for its small letter.
		xproto.ChangeKeyboardMapping(k.x.conn, 1, k.spare[len(k.lent)], 2, []xproto.Keysym{sym, sym})
		k.lent = append(k.lent, sym)
		k.changed = max(k.changed, len(k.lent))
	}
	return xStroke{k.spare[slices.Index(k.lent, sym)]}, nil
}

func noSpareKey() error {
	return Unavailable("no_spare_key", "The keyboard layout lacks a character, and has no unused key to lend it.", "Use fill, which needs no keys.")
}

func (k *xKeyboard) giveBack() {
	for _, code := range k.spare[:k.changed] {
		xproto.ChangeKeyboardMapping(k.x.conn, 1, code, 2, []xproto.Keysym{0, 0})
	}
}

const (
	xFirstFunctionKeysym = 0xfe00
	xUnicodeKeysyms      = 0x01000000
	xF1Keysym            = 0xffbe
)

func charKeysym(char rune) xproto.Keysym {
	switch {
	case char == '\n':
		return namedKeysym(Enter)
	case char == '\t':
		return namedKeysym(Tab)
	case char <= unicode.MaxLatin1:
		return xproto.Keysym(char)
	}
	return xproto.Keysym(xUnicodeKeysyms + char)
}

func namedKeysym(key Key) xproto.Keysym {
	if n := key.Function(); n > 0 {
		return xproto.Keysym(xF1Keysym + n - 1)
	}
	return map[Key]xproto.Keysym{
		Space: ' ', Backspace: 0xff08, Tab: 0xff09, Enter: 0xff0d, Escape: 0xff1b, Delete: 0xffff,
		Home: 0xff50, ArrowLeft: 0xff51, ArrowUp: 0xff52, ArrowRight: 0xff53, ArrowDown: 0xff54,
		PageUp: 0xff55, PageDown: 0xff56, End: 0xff57, PrintScreen: 0xff61, Insert: 0xff63, ContextMenu: 0xff67,
		Shift: 0xffe1, Control: 0xffe3, CapsLock: 0xffe5, Alt: 0xffe9, Meta: 0xffeb,
	}[key]
}

// xLocks are the keyboard's lasting states that change what a key types.
type xLocks struct {
	// caps is the Lock modifier's bit, or 0.
	caps byte
	// group counts the user's layouts from 0.
	group byte
}

func xLocksIn(state uint16) xLocks {
	return xLocks{caps: byte(state & xproto.ModMaskLock), group: byte(state >> 13 & 3)}
}

// setLocks spells out two requests of XKB, for which xgb has no package.
func (x *xServer) setLocks(locks xLocks) error {
	const extension, useExtension, latchLockState = "XKEYBOARD", 0, 5
	if err := x.need(extension); err != nil {
		return err
	}
	request := func(minor byte, hasReply bool, body ...byte) *xgb.Cookie {
		cookie := x.conn.NewCookie(true, hasReply)
		x.conn.NewRequest(append([]byte{x.opcode(extension), minor, byte(1 + len(body)/4), 0}, body...), cookie)
		return cookie
	}
	// Version 1.0.
	if _, err := request(useExtension, true, 1, 0, 0, 0).Reply(); err != nil {
		return err
	}
	// The core keyboard (0x100); which modifiers, and their state; "set the group", and which; no latches.
	return request(latchLockState, false, 0, 1, xproto.ModMaskLock, locks.caps, 1, locks.group, 0, 0, 0, 0, 0, 0).Check()
}
