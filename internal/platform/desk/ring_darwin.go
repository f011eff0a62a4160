package desk

import (
	"bytes"
	"context"
	"errors"
	"image"
	"image/png"
	"math"
	"os"
	"runtime"
	"unsafe"
)

// AppKit makes windows only on the main thread, which a goroutine can claim
// only before main starts. Every other command is left alone.
func init() {
	if len(os.Args) > 1 && os.Args[1] == RingCommand {
		runtime.LockOSThread()
	}
}

const (
	accessoryPolicy  = 1
	borderless       = 0
	buffered         = 2
	screenSaverLevel = 1000
	// onEverySpace joins all Spaces, stays put in Mission Control, is skipped by Command-`, and shows over full-screen windows.
	onEverySpace = uint(1<<0 | 1<<4 | 1<<6 | 1<<8)
	// ringDensity is the pixels to a point of a Retina display. Others scale the picture down.
	ringDensity = 2
)

func (m *mac) ShowRing(ctx context.Context, ring Ring, shown func()) error {
	runtime.LockOSThread()
	defer runtime.UnlockOSThread()
	if m.isMainThread() != 1 {
		return errors.New("the ring is not on the main thread")
	}
	p := m.newPool()
	defer p.drain()
	application := p.send(p.class("NSApplication"), "sharedApplication")
	p.send(application, "setActivationPolicy:", accessoryPolicy)
	p.send(application, "finishLaunching")
	// App Nap would slow the ring down. This activity still lets the machine sleep.
	const userInitiatedAllowingSleep = uint64(0x00FFFFFF &^ (1 << 20))
	p.send(p.send(p.class("NSProcessInfo"), "processInfo"), "beginActivityWithOptions:reason:", userInitiatedAllowingSleep, p.stringOf("Pointer ring"))

	looks := map[bool]ref{}
	for _, pressed := range []bool{false, true} {
		var err error
		if looks[pressed], err = p.imageOf(Ring{Color: ring.Color, Size: ring.Size * ringDensity}.Draw(pressed)); err != nil {
			return err
		}
	}
	size := float64(ring.Size)
	overlay, layer := p.newOverlay(size)
	if overlay == 0 {
		return errors.New("the ring's window could not be made")
	}
	defer p.send(overlay, "orderOut:", ref(0))
	var drawn ref
	var drawnAt cgPoint
	return animate(ctx, shown, func() error {
		frame := m.newPool()
		defer frame.drain()
		if at, look := frame.pointer(), looks[m.buttonDown() != ""]; at != drawnAt || look != drawn {
			drawn, drawnAt = look, at
			frame.send(layer, "setContents:", look)
			// AppKit counts upwards, from the bottom of the primary display.
			frame.messagePoint(overlay, frame.selector("setFrameOrigin:"), cgPoint{at.X - size/2, m.displayBounds(m.mainDisplay()).Height - at.Y - size/2})
			frame.send(overlay, "orderFrontRegardless")
			frame.send(frame.class("CATransaction"), "flush")
		}
		frame.dispatchEvents(application)
		return nil
	})
}

func (p *pool) imageOf(picture image.Image) (ref, error) {
	var encoded bytes.Buffer
	if err := png.Encode(&encoded, picture); err != nil {
		return 0, err
	}
	data := p.messageBytes(p.class("NSData"), p.selector("dataWithBytes:length:"), unsafe.Pointer(&encoded.Bytes()[0]), encoded.Len())
	return p.own(p.send(p.send(p.class("NSImage"), "alloc"), "initWithData:", data)), nil
}

// newOverlay makes a clear window that clicks pass through, and the layer that fills it.
func (p *pool) newOverlay(size float64) (overlay, layer ref) {
	overlay = p.own(p.messageWindow(p.send(p.class("NSWindow"), "alloc"), p.selector("initWithContentRect:styleMask:backing:defer:"),
		cgRect{Width: size, Height: size}, borderless, buffered, false))
	p.send(overlay, "setReleasedWhenClosed:", false)
	p.send(overlay, "setOpaque:", false)
	p.send(overlay, "setBackgroundColor:", p.send(p.class("NSColor"), "clearColor"))
	p.send(overlay, "setHasShadow:", false)
	p.send(overlay, "setIgnoresMouseEvents:", true)
	p.send(overlay, "setLevel:", screenSaverLevel)
	p.send(overlay, "setCollectionBehavior:", onEverySpace)
	// In this order, the view hosts our layer and never draws over it.
	view, layer := p.send(overlay, "contentView"), p.send(p.class("CALayer"), "layer")
	p.send(view, "setLayer:", layer)
	p.send(view, "setWantsLayer:", true)
	return overlay, layer
}

// dispatchEvents turns AppKit's loop until it has nothing waiting.
func (p *pool) dispatchEvents(application ref) {
	for {
		event := p.send(application, "nextEventMatchingMask:untilDate:inMode:dequeue:",
			uint64(math.MaxUint64), p.send(p.class("NSDate"), "distantPast"), p.stringOf("kCFRunLoopDefaultMode"), true)
		if event == 0 {
			return
		}
		p.send(application, "sendEvent:", event)
	}
}
