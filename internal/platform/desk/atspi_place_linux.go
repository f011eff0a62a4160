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
	// gtk4 tells neither positions on the screen nor, before 4.10, what is showing.
	gtk4 bool
}

var anywhere = image.Rect(math.MinInt16, math.MinInt16, math.MaxInt16, math.MaxInt16)

// placeOf works out how a window's positions become pixels, by comparing it
// with the X window of the same title: toolkits count in units of their own on
// a dense display.
func (b *atspiBus) placeOf(ctx context.Context, window atspiRef, onScreen []xWindow) atspiPlace {
	place := atspiPlace{trail: []atspiRef{window}, visible: anywhere, from: atspiFromScreen, scale: 1}
	var toolkit, version string
	root := atspiRef{window.Owner, atspiRoot}
	_ = b.get(ctx, root, "Application.ToolkitName", &toolkit)
	_ = b.get(ctx, root, "Application.Version", &version)
	if place.gtk4 = strings.EqualFold(toolkit, "gtk") && strings.HasPrefix(version, "4."); place.gtk4 {
		place.from = atspiFromWindow
	}
	claimed, title := place.bounds(ctx, b, window), b.nameOf(ctx, window)
	twins := slices.DeleteFunc(slices.Clone(onScreen), func(w xWindow) bool { return len(onScreen) > 1 && w.Title != title })
	if len(twins) > 0 && !claimed.Empty() {
		place.scale = max(1, int(math.Round(float64(twins[0].Bounds.Dx())/float64(claimed.Dx()))))
	}
	switch {
	case place.gtk4 && len(twins) == 1:
		place.origin = twins[0].Bounds.Min.Sub(claimed.Min.Mul(place.scale))
	case place.gtk4:
		place.visible = image.Rectangle{} // No position is better than a guess.
	}
	return place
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
