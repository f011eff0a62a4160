package desk

import (
	"context"
	"slices"
	"strings"
	"time"

	"github.com/jezek/xgb/xproto"

	"gangway/internal/fault"
)

const (
	// xKeysPerBatch bounds what is still typed after a call is cancelled.
	xKeysPerBatch = 256
	// xPingPatience is for a busy program to catch up with the keys.
	xPingPatience = 20 * time.Second
	// xUnpingedWait is all that can be done for a program that answers no pings.
	xUnpingedWait = 150 * time.Millisecond
	xPingPoll     = 50 * time.Millisecond

	xHeldModifiers = xproto.ModMaskShift | xproto.ModMaskControl | xproto.ModMask1 | xproto.ModMask4 | xproto.ModMask5
)

func (x *xServer) Type(ctx context.Context, text string) error {
	return x.withKeyboard(ctx, true, func(keys *xKeyboard) error {
		if strings.ContainsFunc(text, func(char rune) bool { return !keys.canReach(charKeysym(char)) }) {
			return noSpareKey()
		}
		var batch []xStroke
		for _, char := range text {
			sym := charKeysym(char)
			// Enter and Tab may close the window or make it busy, and then it could not be asked.
			leaves := len(keys.lent) > 0 && (char == '\n' || char == '\t')
			if leaves || !keys.canReach(sym) || len(batch) == xKeysPerBatch {
				if err := keys.strike(ctx, batch); err != nil {
					return err
				}
				batch = nil
			}
			stroke, err := keys.reach(sym)
			if err != nil {
				return err
			}
			batch = append(batch, stroke)
		}
		return keys.strike(ctx, batch)
	})
}

func (x *xServer) Key(ctx context.Context, chord Chord) error {
	return x.withKeyboard(ctx, chord.Key == "", func(keys *xKeyboard) error {
		var syms []xproto.Keysym
		for _, modifier := range chord.Modifiers {
			syms = append(syms, namedKeysym(modifier))
		}
		if chord.Key != "" {
			syms = append(syms, namedKeysym(chord.Key))
		} else {
			syms = append(syms, charKeysym(chord.Char))
		}
		var whole xStroke
		for _, sym := range syms {
			stroke, err := keys.reach(sym)
			if err != nil {
				return err
			}
			whole = append(whole, slices.DeleteFunc(slices.Clone(stroke), func(code xproto.Keycode) bool { return slices.Contains(whole, code) })...)
		}
		return keys.strike(ctx, []xStroke{whole})
	})
}

// withKeyboard leaves the keyboard as it found it. For characters, Caps Lock
// and a second layout are off meanwhile, since they change what a key types.
func (x *xServer) withKeyboard(ctx context.Context, characters bool, work func(*xKeyboard) error) error {
	return x.input(ctx, func() error {
		state, err := xproto.QueryPointer(x.conn, x.root).Reply()
		if err != nil {
			return err
		}
		if state.Mask&xHeldModifiers != 0 {
			return fault.New(fault.Conflict, "modifier_held", "A modifier key is held down, which would turn text into shortcuts.").
				WithHint("Try again when it is released.").WithRetry(true)
		}
		if locks := xLocksIn(state.Mask); characters && locks != (xLocks{}) {
			if err := x.setLocks(xLocks{}); err != nil {
				return err
			}
			defer func() { _ = x.setLocks(locks) }() // It fails only with the connection, which input reports.
		}
		keys, err := x.readKeyboard()
		if err != nil {
			return err
		}
		defer keys.giveBack()
		return work(keys)
	})
}

// strike presses each stroke's keys in order and releases them in reverse.
func (k *xKeyboard) strike(ctx context.Context, strokes []xStroke) error {
	if err := ctx.Err(); err != nil {
		return err
	}
	for _, stroke := range strokes {
		for _, code := range stroke {
			k.x.fake(xproto.KeyPress, byte(code))
		}
		for _, code := range slices.Backward(stroke) {
			k.x.fake(xproto.KeyRelease, byte(code))
		}
	}
	if len(k.lent) == 0 {
		return k.x.flush()
	}
	// A program looks a key up when it gets to the event. Only then may the key be lent again.
	k.lent = nil
	return k.x.awaitFocused(ctx)
}

// awaitFocused returns when the window that has the keyboard has read every
// event so far, which it shows by answering a ping that is queued behind them.
func (x *xServer) awaitFocused(ctx context.Context) error {
	focus, err := xproto.GetInputFocus(x.conn).Reply()
	if err != nil {
		return err
	}
	window, ping := x.clientAround(focus.Focus), uint32(x.atom("_NET_WM_PING"))
	if !slices.Contains(x.numbers(window, "WM_PROTOCOLS"), ping) {
		time.Sleep(xUnpingedWait)
		return nil
	}
	xproto.ChangeWindowAttributes(x.conn, x.root, xproto.CwEventMask, []uint32{xproto.EventMaskSubstructureNotify})
	defer xproto.ChangeWindowAttributes(x.conn, x.root, xproto.CwEventMask, []uint32{xproto.EventMaskNoEvent})
	// Programs take a ping's stamp for the time, so it stays at "now", and the window tells the answers apart.
	for len(x.messages) > 0 {
		<-x.messages
	}
	open := x.send(window, xproto.EventMaskNoEvent, window, "WM_PROTOCOLS", ping, xproto.TimeCurrentTime, uint32(window)) == nil
	patience := time.After(xPingPatience)
	for open {
		select {
		case answer := <-x.messages:
			if data := answer.Data.Data32; data[0] == ping && data[1] == xproto.TimeCurrentTime && data[2] == uint32(window) {
				return nil
			}
		case <-time.After(xPingPoll):
			open = len(x.lineage(window)) > 0
		case <-patience:
			return fault.New(fault.Timeout, "not_responding", "The application is not reading the keys, so some may be lost.").
				WithHint("Call computer_observe to see what arrived.").AfterSideEffects()
		case <-ctx.Done():
			return ctx.Err()
		}
	}
	return nil
}
