package desk

import (
	"context"
	"image"
	"math"
	"slices"
	"strings"

	"github.com/godbus/dbus/v5"
)

// What AT-SPI's positions count from.
const (
	atspiFromScreen uint32 = iota
	atspiFromWindow
)

// atspiPlace is where in its application an element lies.
type atspiPlace struct {
	// trail is the window, and then each ancestor that scrolls.
	trail []atspiRef
	// visible is what those that scroll leave to be seen.
	visible image.Rectangle

	// The window's positions count from `from`, and become pixels by scale and then origin.
	from   uint32
	scale  int
	origin image.Point
	// gtk4 tells no positions on the screen, and cannot be trusted on what is showing.
	gtk4 bool
}

var anywhere = image.Rect(math.MinInt16, math.MinInt16, math.MaxInt16, math.MaxInt16)

// placeOf works out how a window's positions become pixels.
func (b *atspiBus) placeOf(ctx context.Context, window atspiRef, onScreen []xWindow) atspiPlace {
	place := atspiPlace{trail: []atspiRef{window}, visible: anywhere, from: atspiFromScreen, scale: 1}
	var toolkit, version string
	root := atspiRef{window.Owner, atspiRoot}
	_ = b.get(ctx, root, "Application.ToolkitName", &toolkit)
	_ = b.get(ctx, root, "Application.Version", &version)
	if place.gtk4 = strings.EqualFold(toolkit, "gtk") && strings.HasPrefix(version, "4."); place.gtk4 {
		place.from = atspiFromWindow
	}
	place.scale = place.measureScale(ctx, b, root, onScreen)
	if !place.gtk4 {
		return place
	}
	claimed := place.bounds(ctx, b, window)
	if twins := twinsOf(b.nameOf(ctx, window), onScreen); len(twins) == 1 || len(onScreen) == 1 {
		actual := append(twins, onScreen...)[0].Bounds
		// It leaves out its border, which is equally wide on all sides.
		place.origin = actual.Min.Add(actual.Size().Sub(claimed.Size()).Div(2)).Sub(claimed.Min)
	} else {
		place.visible = image.Rectangle{} // No position is better than a guess.
	}
	return place
}

func twinsOf(title string, onScreen []xWindow) []xWindow {
	return slices.DeleteFunc(slices.Clone(onScreen), func(w xWindow) bool { return w.Title != title })
}

// measureScale compares one of an application's windows with its X window: on
// a dense display, a toolkit counts in units of several pixels.
func (p atspiPlace) measureScale(ctx context.Context, b *atspiBus, root atspiRef, onScreen []xWindow) int {
	var windows []atspiRef
	_ = b.call(ctx, root, "Accessible.GetChildren").Store(&windows)
	ratio := func(window atspiRef, twin xWindow) int {
		claimed := p.bounds(ctx, b, window).Dx()
		if claimed == 0 {
			return 1
		}
		return max(1, int(math.Round(float64(twin.Bounds.Dx())/float64(claimed))))
	}
	for _, window := range windows {
		if title := b.nameOf(ctx, window); title != "" && len(twinsOf(title, onScreen)) == 1 {
			return ratio(window, twinsOf(title, onScreen)[0])
		}
	}
	// Pop-ups come later than the window that they belong to, and dialogs lie above it.
	if len(windows) > 0 && len(onScreen) > 0 {
		return ratio(windows[0], onScreen[len(onScreen)-1])
	}
	return 1
}

// bounds is the part of an element that can be seen, so that its centre is on it.
func (p atspiPlace) bounds(ctx context.Context, b *atspiBus, ref atspiRef) image.Rectangle {
	var box struct{ X, Y, Width, Height int32 }
	if b.call(ctx, ref, "Component.GetExtents", p.from).Store(&box) != nil || box.Width <= 0 || box.Height <= 0 {
		return image.Rectangle{}
	}
	corner := image.Pt(int(box.X), int(box.Y)).Mul(p.scale).Add(p.origin)
	return image.Rectangle{corner, corner.Add(image.Pt(int(box.Width), int(box.Height)).Mul(p.scale))}.Intersect(p.visible)
}

// within returns the place of the children of an element that scrolls.
func (p atspiPlace) within(ref atspiRef, bounds image.Rectangle) atspiPlace {
	p.trail, p.visible = append(slices.Clip(p.trail), ref), bounds
	return p
}

// floating returns the place of a menu, which no ancestor cuts off.
func (p atspiPlace) floating() atspiPlace {
	if len(p.trail) > 1 && !p.gtk4 {
		p.trail, p.visible = p.trail[:1], anywhere
	}
	return p
}

// handle lists the trail and then the element.
func (p atspiPlace) handle(ref atspiRef) Handle {
	var parts []string
	for _, step := range append(slices.Clip(p.trail), ref) {
		parts = append(parts, step.Owner+string(step.Path))
	}
	return Handle(strings.Join(parts, " "))
}

func parseAtspiHandle(handle Handle) (trail []atspiRef, ref atspiRef, err error) {
	for part := range strings.FieldsSeq(string(handle)) {
		owner, path, _ := strings.Cut(part, "/")
		trail = append(trail, atspiRef{owner, dbus.ObjectPath("/" + path)})
	}
	if len(trail) < 2 {
		return nil, atspiRef{}, ElementGone()
	}
	return trail[:len(trail)-1], trail[len(trail)-1], nil
}
