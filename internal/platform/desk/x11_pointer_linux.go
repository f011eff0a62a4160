package desk

import (
	"context"
	"image"
	"slices"
	"time"

	"github.com/jezek/xgb/xproto"
	"github.com/jezek/xgb/xtest"
)

// xThawPatience ends the wait for a button that a person is holding too.
const xThawPatience = 1500 * time.Millisecond

// X's buttons, among which it counts the wheel's four directions.
const (
	xLeft byte = iota + 1
	xMiddle
	xRight
	xWheelUp
	xWheelDown
	xWheelLeft
	xWheelRight
)

func (x *xServer) Pointer(ctx context.Context) (image.Point, error) {
	return askX(ctx, x, func() (image.Point, error) {
		pointer, err := xproto.QueryPointer(x.conn, x.root).Reply()
		if err != nil {
			return image.Point{}, err
		}
		return image.Pt(int(pointer.RootX), int(pointer.RootY)), nil
	})
}

func (x *xServer) ButtonHeld(ctx context.Context) (bool, error) {
	return askX(ctx, x, func() (bool, error) {
		pointer, err := xproto.QueryPointer(x.conn, x.root).Reply()
		return err == nil && pointer.Mask&(xproto.KeyButMaskButton1|xproto.KeyButMaskButton2|xproto.KeyButMaskButton3) != 0, err
	})
}

func (x *xServer) Move(ctx context.Context, to image.Point) error {
	return x.input(ctx, func() error {
		return xtest.FakeInputChecked(x.conn, xproto.MotionNotify, 0, xproto.TimeCurrentTime, x.root, int16(to.X), int16(to.Y), 0).Check()
	})
}

// Button ignores the count: X programs tell a double click by its timing.
func (x *xServer) Button(ctx context.Context, button Button, down bool, _ int) error {
	logical := map[Button]byte{Left: xLeft, Middle: xMiddle, Right: xRight}[button]
	return x.input(ctx, func() error {
		physical, err := x.physicalButton(logical)
		switch {
		case err != nil:
		case down:
			x.fake(xproto.ButtonPress, physical)
		default:
			x.release(ctx, logical, physical)
		}
		return err
	})
}

// release waits until the button counts as up. A window manager freezes the
// pointer while it looks at a press, and a click queued behind that can be lost.
func (x *xServer) release(ctx context.Context, logical, physical byte) {
	x.fake(xproto.ButtonRelease, physical)
	for start := time.Now(); ctx.Err() == nil && time.Since(start) < xThawPatience; time.Sleep(time.Millisecond) {
		pointer, err := xproto.QueryPointer(x.conn, x.root).Reply()
		if err != nil || logical > xWheelDown || pointer.Mask&(xproto.KeyButMaskButton1<<(logical-1)) == 0 {
			return
		}
	}
}

func (x *xServer) Scroll(ctx context.Context, dx, dy int) error {
	return x.input(ctx, func() error {
		for direction, notches := range []int{-dy, dy, -dx, dx} {
			if notches <= 0 {
				continue
			}
			logical := xWheelUp + byte(direction)
			physical, err := x.physicalButton(logical)
			if err != nil {
				return err
			}
			for range notches {
				if err := ctx.Err(); err != nil {
					return err
				}
				x.fake(xproto.ButtonPress, physical)
				x.release(ctx, logical, physical)
			}
		}
		return nil
	})
}

// physicalButton undoes the user's mapping, such as a left-handed one.
func (x *xServer) physicalButton(logical byte) (byte, error) {
	mapping, err := xproto.GetPointerMapping(x.conn).Reply()
	if err != nil {
		return 0, err
	}
	if at := slices.Index(mapping.Map, logical); at >= 0 {
		return byte(at + 1), nil
	}
	return logical, nil
}

// input runs work that fakes events, and returns once the server has taken them.
func (x *xServer) input(ctx context.Context, work func() error) error {
	return x.tell(ctx, func() error {
		if err := x.need("XTEST"); err != nil {
			return err
		}
		err := work()
		if lost := x.flush(); lost != nil {
			return lost
		}
		return err
	})
}

func (x *xServer) fake(kind, detail byte) {
	xtest.FakeInput(x.conn, kind, detail, xproto.TimeCurrentTime, xproto.WindowNone, 0, 0, 0)
}
