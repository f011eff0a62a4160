package desk

import (
	"context"
	"image"
	"time"

	"github.com/jezek/xgb/shape"
	"github.com/jezek/xgb/xproto"
)

const (
	xRingFrame = time.Second / 60
	// xRingRaise is how soon a resting ring gets above a window that has opened.
	xRingRaise = 200 * time.Millisecond
	xAnyButton = xproto.KeyButMaskButton1 | xproto.KeyButMaskButton2 | xproto.KeyButMaskButton3
)

// xRing is a window cut to the ring's shape, which needs no compositor. The
// server paints it in its background colour.
type xRing struct {
	x      *xServer
	id     xproto.Window
	ring   Ring
	at     image.Point
	down   bool
	raised time.Time
}

func (x *xServer) ShowRing(ctx context.Context, ring Ring, shown func()) error {
	err := x.tell(ctx, func() error {
		window, err := x.newRing(ring)
		if err != nil {
			return err
		}
		defer func() { _ = xproto.DestroyWindowChecked(x.conn, window.id).Check() }() // Else it goes with the connection.
		if err := window.follow(); err != nil {
			return err
		}
		if err := xproto.MapWindowChecked(x.conn, window.id).Check(); err != nil {
			return err
		}
		shown()
		frames := time.NewTicker(xRingFrame)
		defer frames.Stop()
		for err == nil && ctx.Err() == nil {
			<-frames.C
			err = window.follow()
		}
		return err
	})
	if ctx.Err() != nil {
		return nil //nolint:nilerr // This is how a ring is stopped.
	}
	return err
}

func (x *xServer) newRing(ring Ring) (*xRing, error) {
	if err := x.need("SHAPE"); err != nil {
		return nil, err
	}
	id, err := xproto.NewWindowId(x.conn)
	if err != nil {
		return nil, err
	}
	xproto.CreateWindow(x.conn, xproto.WindowClassCopyFromParent, id, x.root, 0, 0, uint16(ring.Size), uint16(ring.Size), 0,
		xproto.WindowClassInputOutput, x.screen.RootVisual, xproto.CwOverrideRedirect, []uint32{1})
	// Clicks pass through a window whose input shape is empty.
	if err := shape.RectanglesChecked(x.conn, shape.SoSet, shape.SkInput, xproto.ClipOrderingUnsorted, id, 0, 0, nil).Check(); err != nil {
		return nil, err
	}
	window := &xRing{x: x, id: id, ring: ring}
	return window, window.paint()
}

func (r *xRing) follow() error {
	pointer, err := xproto.QueryPointer(r.x.conn, r.x.root).Reply()
	if err != nil {
		return err
	}
	if at := image.Pt(int(pointer.RootX), int(pointer.RootY)); at != r.at || time.Since(r.raised) > xRingRaise {
		r.at, r.raised = at, time.Now()
		xproto.ConfigureWindow(r.x.conn, r.id, xproto.ConfigWindowX|xproto.ConfigWindowY|xproto.ConfigWindowStackMode,
			[]uint32{uint32(at.X - r.ring.Size/2), uint32(at.Y - r.ring.Size/2), xproto.StackModeAbove})
	}
	if down := pointer.Mask&xAnyButton != 0; down != r.down {
		r.down = down
		return r.paint()
	}
	return nil
}

func (r *xRing) paint() error {
	conn := r.x.conn
	red, green, blue, _ := r.ring.Tint(r.down).RGBA()
	color, err := xproto.AllocColor(conn, r.x.screen.DefaultColormap, uint16(red), uint16(green), uint16(blue)).Reply()
	if err != nil {
		return err
	}
	xproto.ChangeWindowAttributes(conn, r.id, xproto.CwBackPixel, []uint32{color.Pixel})
	shape.Rectangles(conn, shape.SoSet, shape.SkBounding, xproto.ClipOrderingUnsorted, r.id, 0, 0, opaqueRuns(r.ring.Draw(r.down)))
	return xproto.ClearAreaChecked(conn, false, r.id, 0, 0, 0, 0).Check()
}

// opaqueRuns covers the pixels that are at least half opaque, row by row.
func opaqueRuns(picture *image.RGBA) []xproto.Rectangle {
	var runs []xproto.Rectangle
	for y := range picture.Rect.Dy() {
		inRun := false
		for x := range picture.Rect.Dx() {
			opaque := picture.RGBAAt(x, y).A >= 0x80
			switch {
			case opaque && inRun:
				runs[len(runs)-1].Width++
			case opaque:
				runs = append(runs, xproto.Rectangle{X: int16(x), Y: int16(y), Width: 1, Height: 1})
			}
			inRun = opaque
		}
	}
	return runs
}
