package desk

import (
	"context"
	"errors"
	"io"
	"sync"
	"time"

	"github.com/jezek/xgb"
	"github.com/jezek/xgb/xproto"

	"gangway/internal/fault"
)

// maxPropertyWords is far more than any title or list of windows.
const maxPropertyWords = 1 << 14

var silenceXGB sync.Once

// xServer is a connection to one screen of an X server.
type xServer struct {
	conn   *xgb.Conn
	setup  *xproto.SetupInfo
	screen *xproto.ScreenInfo
	root   xproto.Window
	// turn is held by the work in progress, even after its caller gave up on it.
	turn  chan struct{}
	atoms map[string]xproto.Atom
	// messages are those that clients send to the root window.
	messages chan xproto.ClientMessageEvent
}

func connectX(ctx context.Context, display string) (*xServer, error) {
	// It would complain on standard error of a missing .Xauthority, which is no fault.
	silenceXGB.Do(func() { xgb.Logger.SetOutput(io.Discard) })
	return unlessEnded(ctx, func() (*xServer, error) { return dialX(display) }, func(x *xServer) { x.conn.Close() })
}

func dialX(display string) (*xServer, error) {
	unreachable := Unavailable("no_display", "The X server that DISPLAY names cannot be reached, or refused Gangway.",
		"Set DISPLAY and XAUTHORITY for Gangway to what they are in the desktop session.")
	conn, err := xgb.NewConnDisplay(display)
	if err != nil {
		return nil, unreachable.WithCause(err)
	}
	x := &xServer{
		conn: conn, setup: xproto.Setup(conn), turn: make(chan struct{}, 1),
		atoms: map[string]xproto.Atom{}, messages: make(chan xproto.ClientMessageEvent, 64),
	}
	go x.readEvents()
	switch {
	case conn.DefaultScreen < 0 || conn.DefaultScreen >= len(x.setup.Roots):
		err = unreachable
	case x.has("XWAYLAND"):
		err = onWayland()
	default:
		x.screen = x.setup.DefaultScreen(conn)
		x.root = x.screen.Root
		return x, nil
	}
	conn.Close()
	return nil, err
}

// readEvents must run, because replies stop once xgb's queue of events is full.
func (x *xServer) readEvents() {
	for {
		event, err := x.conn.WaitForEvent()
		if event == nil && err == nil {
			return
		}
		if message, isMessage := event.(xproto.ClientMessageEvent); isMessage {
			select {
			case x.messages <- message:
			default:
			}
		}
	}
}

// has makes an extension usable, if the server has it. The extensions' own
// Init functions write to global maps that other connections are reading.
func (x *xServer) has(extension string) bool {
	if x.opcode(extension) != 0 {
		return true
	}
	reply, err := xproto.QueryExtension(x.conn, uint16(len(extension)), extension).Reply()
	if err != nil || !reply.Present {
		return false
	}
	x.conn.ExtLock.Lock()
	defer x.conn.ExtLock.Unlock()
	x.conn.Extensions[extension] = reply.MajorOpcode
	return true
}

func (x *xServer) opcode(extension string) byte {
	x.conn.ExtLock.RLock()
	defer x.conn.ExtLock.RUnlock()
	return x.conn.Extensions[extension]
}

func (x *xServer) need(extensions ...string) error {
	for _, extension := range extensions {
		if x.has(extension) {
			continue
		}
		if err := x.flush(); err != nil {
			return err
		}
		return Unavailable("no_extension", "The X server lacks the "+extension+" extension.", "Start it with +extension "+extension+".")
	}
	return nil
}

// flush returns once the server has handled every request so far.
func (x *xServer) flush() error {
	_, err := xproto.GetInputFocus(x.conn).Reply()
	return err
}

// askX runs work, and returns when ctx ends even if the server hangs, as it
// does for as long as another client grabs it.
func askX[T any](ctx context.Context, x *xServer, work func() (T, error)) (T, error) {
	var none, value T
	if err := ctx.Err(); err != nil {
		return none, err
	}
	select {
	case x.turn <- struct{}{}:
	case <-ctx.Done():
		return none, ctx.Err()
	}
	done := make(chan error, 1)
	go func() {
		defer func() { <-x.turn }()
		var err error
		value, err = work()
		done <- err
	}()
	var err error
	select {
	case err = <-done:
	case <-ctx.Done():
		select {
		case err = <-done:
		case <-time.After(tidyingGrace):
			return none, ctx.Err()
		}
	}
	if errors.Is(err, io.EOF) {
		err = fault.New(fault.Unavailable, "no_display", "The X server closed the connection.").
			WithHint("Check that the desktop session is still running.").WithCause(err)
	}
	return value, err
}

// tell is askX for work that has no result.
func (x *xServer) tell(ctx context.Context, work func() error) error {
	_, err := askX(ctx, x, func() (struct{}, error) { return struct{}{}, work() })
	return err
}

// atom returns None only when the connection is lost, which the next request reports.
func (x *xServer) atom(name string) xproto.Atom {
	if _, known := x.atoms[name]; !known {
		if reply, err := xproto.InternAtom(x.conn, false, uint16(len(name)), name).Reply(); err == nil {
			x.atoms[name] = reply.Atom
		}
	}
	return x.atoms[name]
}

// property is empty if the window lacks it, or has closed.
func (x *xServer) property(window xproto.Window, name string) xproto.GetPropertyReply {
	reply, err := xproto.GetProperty(x.conn, false, window, x.atom(name), xproto.GetPropertyTypeAny, 0, maxPropertyWords).Reply()
	if err != nil {
		return xproto.GetPropertyReply{}
	}
	return *reply
}

func (x *xServer) numbers(window xproto.Window, name string) []uint32 {
	var numbers []uint32
	for rest := x.property(window, name).Value; len(rest) >= 4; rest = rest[4:] {
		numbers = append(numbers, xgb.Get32(rest))
	}
	return numbers
}

// send delivers a client message about a window to those who listen at another with mask.
func (x *xServer) send(to xproto.Window, mask uint32, about xproto.Window, kind string, data ...uint32) error {
	var words [5]uint32
	copy(words[:], data)
	message := xproto.ClientMessageEvent{Format: 32, Window: about, Type: x.atom(kind), Data: xproto.ClientMessageDataUnionData32New(words[:])}
	return xproto.SendEventChecked(x.conn, false, to, mask, string(message.Bytes())).Check()
}
