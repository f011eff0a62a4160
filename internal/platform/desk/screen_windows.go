package desk

import (
	"context"
	"errors"
	"image"
	"math"
	"runtime"
	"unsafe"

	"golang.org/x/sys/windows"
)

const (
	copySource      = 0x00CC0020
	includeLayered  = 0x40000000
	stylePopup      = 0x80000000
	blendByAlpha    = 2
	aboveAllWindows = ^uintptr(0) // HWND_TOPMOST
	// showInPlace is SWP_NOSIZE, SWP_NOMOVE, SWP_NOACTIVATE and SWP_SHOWWINDOW.
	showInPlace   = 0x0001 | 0x0002 | 0x0010 | 0x0040
	removeMessage = 1
)

// canvas is a bitmap that both GDI and Go can reach. Its pixels are BGRA.
type canvas struct {
	device, bitmap uintptr
	pixels         []byte
}

func newCanvas(size image.Point) (*canvas, error) {
	// A BITMAPINFOHEADER. A negative height puts the top row first.
	header := struct {
		length       uint32
		size         point
		planes, bits uint16
		_            [6]uint32
	}{size: point{int32(size.X), -int32(size.Y)}, planes: 1, bits: 32}
	header.length = uint32(unsafe.Sizeof(header))
	var pixels *byte
	c := &canvas{device: call(gdi32, "CreateCompatibleDC", 0)}
	c.bitmap = call(gdi32, "CreateDIBSection", c.device, uintptr(unsafe.Pointer(&header)), 0, uintptr(unsafe.Pointer(&pixels)), 0, 0)
	if c.device == 0 || c.bitmap == 0 {
		c.free()
		return nil, errors.New("GDI could not make a bitmap")
	}
	call(gdi32, "SelectObject", c.device, c.bitmap)
	c.pixels = unsafe.Slice(pixels, 4*size.X*size.Y)
	return c, nil
}

func (c *canvas) free() {
	call(gdi32, "DeleteDC", c.device)
	call(gdi32, "DeleteObject", c.bitmap)
}

// swapRedAndBlue copies RGBA to BGRA, or back.
func swapRedAndBlue(to, from []byte) {
	for i := 0; i < len(from); i += 4 {
		to[i], to[i+1], to[i+2], to[i+3] = from[i+2], from[i+1], from[i], from[i+3]
	}
}

func (win32) Capture(ctx context.Context, area image.Rectangle) (image.Image, error) {
	return onThread(ctx, func() (image.Image, error) {
		c, err := newCanvas(area.Size())
		if err != nil {
			return nil, err
		}
		defer c.free()
		screen := call(user32, "GetDC", 0)
		defer call(user32, "ReleaseDC", 0, screen)
		if !succeeds(gdi32, "BitBlt", c.device, 0, 0, uintptr(area.Dx()), uintptr(area.Dy()),
			screen, uintptr(area.Min.X), uintptr(area.Min.Y), copySource|includeLayered) {
			return nil, screenLocked()
		}
		call(gdi32, "GdiFlush")
		picture := image.NewRGBA(image.Rectangle{Max: area.Size()})
		swapRedAndBlue(picture.Pix, c.pixels)
		for alpha := 3; alpha < len(picture.Pix); alpha += 4 {
			picture.Pix[alpha] = math.MaxUint8
		}
		return picture, nil
	})
}

func (d win32) ShowRing(ctx context.Context, ring Ring, shown func()) error {
	// A window belongs to the thread that made it.
	runtime.LockOSThread()
	defer runtime.UnlockOSThread()
	size := image.Pt(ring.Size, ring.Size)
	looks := map[bool]*canvas{}
	for _, pressed := range []bool{false, true} {
		c, err := newCanvas(size)
		if err != nil {
			return err
		}
		defer c.free()
		swapRedAndBlue(c.pixels, ring.Draw(pressed).Pix)
		looks[pressed] = c
	}
	// The system's own class will do: a layered window is never asked to paint.
	overlay := call(user32, "CreateWindowExW", clickThrough|styleTopmost|styleToolWindow|styleNoActivate,
		uintptr(unsafe.Pointer(windows.StringToUTF16Ptr("Static"))), 0, stylePopup, 0, 0, uintptr(size.X), uintptr(size.Y), 0, 0, 0, 0)
	if overlay == 0 {
		return errors.New("the ring's window could not be made")
	}
	defer call(user32, "DestroyWindow", overlay)
	var drawn *canvas
	var drawnAt image.Point
	return animate(ctx, shown, func() error {
		dispatchMessages()
		at, err := d.Pointer(ctx)
		// A click may come and go between two frames.
		look := looks[buttonStates()&(downNow|downSince) != 0]
		if err != nil || look == drawn && at == drawnAt {
			return err
		}
		drawn, drawnAt = look, at
		return look.showIn(overlay, at.Sub(size.Div(2)), size)
	})
}

func (c *canvas) showIn(overlay uintptr, corner, size image.Point) error {
	to, extent, from := pointOf(corner), pointOf(size), point{}
	blend := struct{ operation, flags, opacity, hasAlpha uint8 }{opacity: math.MaxUint8, hasAlpha: 1}
	if !succeeds(user32, "UpdateLayeredWindow", overlay, 0, uintptr(unsafe.Pointer(&to)), uintptr(unsafe.Pointer(&extent)),
		c.device, uintptr(unsafe.Pointer(&from)), 0, uintptr(unsafe.Pointer(&blend)), blendByAlpha) {
		return screenLocked()
	}
	// A menu that has opened since is topmost too.
	call(user32, "SetWindowPos", overlay, aboveAllWindows, 0, 0, 0, 0, showInPlace)
	return nil
}

// dispatchMessages keeps Windows from taking this thread's windows for hung.
func dispatchMessages() {
	var message [6]uint64 // A MSG, which only the system reads.
	for succeeds(user32, "PeekMessageW", uintptr(unsafe.Pointer(&message)), 0, 0, 0, removeMessage) {
		call(user32, "DispatchMessageW", uintptr(unsafe.Pointer(&message)))
	}
}
