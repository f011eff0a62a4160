package desk

import (
	"context"
	"image"
	"slices"

	"golang.org/x/sync/errgroup"
)

const (
	// atspiManyChildren is the most that are all listed. A spreadsheet has billions.
	atspiManyChildren = 256
	// atspiProbeMargin is how many children before and after those in view are also tried.
	atspiProbeMargin = 64
	atspiProbes      = 8
	// atspiCallsAtOnce hides the time that a call spends on the bus.
	atspiCallsAtOnce = 16
)

func (d *linuxDesktop) Tree(ctx context.Context, app App, limits TreeLimits) ([]Element, bool, error) {
	bus, err := d.accessibility(ctx)
	if err != nil {
		return nil, false, err
	}
	roots, err := bus.rootsOf(ctx, app.PID)
	if err != nil {
		return nil, false, err
	}
	onScreen, err := d.windowsNow(ctx, app)
	if err != nil {
		return nil, false, err
	}
	var windows []atspiRef
	depths := map[atspiRef]int{}
	for _, root := range roots {
		var some []atspiRef
		if err := bus.call(ctx, root, "Accessible.GetChildren").Store(&some); err != nil {
			return nil, false, atspiFailure(ctx, err)
		}
		for _, window := range some {
			title := bus.nameOf(ctx, window)
			depths[window] = slices.IndexFunc(onScreen, func(w xWindow) bool { return w.Title == title })
		}
		windows = append(windows, some...)
	}
	// Pop-ups and then the front window come first, so that a limit cuts what matters least.
	slices.SortStableFunc(windows, func(a, b atspiRef) int { return depths[a] - depths[b] })
	walk := atspiWalk{bus: bus, limits: limits}
	for _, window := range windows {
		walk.visit(ctx, []atspiRef{window}, bus.placeOf(ctx, window, onScreen), 0, false)
	}
	if !bus.conn.Connected() {
		return nil, false, noAccessibilityBus(nil)
	}
	return walk.elements, walk.truncated, ctx.Err()
}

func (d *linuxDesktop) windowsNow(ctx context.Context, app App) ([]xWindow, error) {
	return askX(ctx, d.xServer, func() ([]xWindow, error) { return d.windowsOf(app.PID), d.flush() })
}

func (d *linuxDesktop) Element(ctx context.Context, app App, handle Handle) (Element, error) {
	node, trail, err := d.find(ctx, handle)
	if err != nil {
		return Element{}, err
	}
	onScreen, err := d.windowsNow(ctx, app)
	if err != nil {
		return Element{}, err
	}
	place := node.bus.placeOf(ctx, trail[0], onScreen)
	for _, pane := range trail[1:] {
		place = place.within(pane, place.bounds(ctx, node.bus, pane))
	}
	element := place.describe(ctx, node)
	// Else one that went meanwhile would look as if it had been emptied.
	if _, err := node.bus.node(ctx, node.ref); err != nil {
		return Element{}, atspiFailure(ctx, err)
	}
	return element, nil
}

func (d *linuxDesktop) find(ctx context.Context, handle Handle) (node *atspiNode, trail []atspiRef, err error) {
	trail, ref, err := parseAtspiHandle(handle)
	if err != nil {
		return nil, nil, err
	}
	bus, err := d.accessibility(ctx)
	if err != nil {
		return nil, nil, err
	}
	if node, err = bus.node(ctx, ref); err == nil {
		err = node.identify(ctx)
	}
	return node, trail, atspiFailure(ctx, err)
}

func (p atspiPlace) shows(node *atspiNode) bool {
	return node.states.any(atspiShowing) || p.gtk4 && node.states.any(atspiVisible)
}

func (p atspiPlace) describe(ctx context.Context, node *atspiNode) Element {
	element := node.describe(ctx)
	element.Handle = p.handle(node.ref)
	if p.shows(node) && node.offers("Component") {
		element.Bounds = p.bounds(ctx, node.bus, node.ref)
	}
	return element
}

// atspiWalk collects a tree. It skips an element that goes while it is read.
type atspiWalk struct {
	bus       *atspiBus
	limits    TreeLimits
	elements  []Element
	truncated bool
}

// visit adds siblings and all below them. closed admits those that are not showing.
func (w *atspiWalk) visit(ctx context.Context, siblings []atspiRef, place atspiPlace, depth int, closed bool) {
	for batch := range slices.Chunk(siblings, atspiCallsAtOnce) {
		nodes, elements := make([]*atspiNode, len(batch)), make([]Element, len(batch))
		var reads errgroup.Group
		for i, ref := range batch {
			reads.Go(func() error {
				node, err := w.bus.node(ctx, ref)
				if err == nil && (place.shows(node) || closed && node.states.any(atspiVisible)) && node.identify(ctx) == nil {
					nodes[i], elements[i] = node, place.describe(ctx, node)
				}
				return nil
			})
		}
		_ = reads.Wait()
		for i, node := range nodes {
			if node == nil {
				continue
			}
			if len(w.elements) >= w.limits.Elements {
				w.truncated = true
				return
			}
			elements[i].Depth = depth
			w.elements = append(w.elements, elements[i])
			w.descend(ctx, node, elements[i], place, closed)
		}
	}
}

func (w *atspiWalk) descend(ctx context.Context, node *atspiNode, element Element, place atspiPlace, closed bool) {
	switch {
	case node.children <= 0 || element.Password:
		return
	case element.Depth+1 >= w.limits.Depth:
		w.truncated = true
		return
	case node.is(atspiScrollPane, atspiDocumentWeb):
		place = place.within(node.ref, element.Bounds)
	case node.is(atspiMenu, atspiPopupMenu, atspiMenuBar, atspiComboBox):
		place, closed = place.floating(), w.limits.Menus
	}
	w.visit(ctx, w.childrenOf(ctx, node, element.Bounds, place), place, element.Depth+1, closed)
}

// childrenOf lists all children, or of very many, those around what is in view.
func (w *atspiWalk) childrenOf(ctx context.Context, node *atspiNode, bounds image.Rectangle, place atspiPlace) (children []atspiRef) {
	if node.children <= atspiManyChildren {
		_ = node.call(ctx, "Accessible.GetChildren", &children)
		if place.gtk4 && !bounds.Empty() {
			return place.shownPages(ctx, node, bounds, children)
		}
		return children
	}
	w.truncated = true
	first, last := 0, w.limits.Elements
	if seen := place.indexesInView(ctx, node, bounds); len(seen) > 0 {
		first = max(0, slices.Min(seen)-atspiProbeMargin)
		last = min(slices.Max(seen), first+w.limits.Elements) + atspiProbeMargin
	}
	for index := first; index <= min(last, int(node.children)-1); index++ {
		var child atspiRef
		if node.call(ctx, "Accessible.GetChildAtIndex", &child, int32(index)) != nil {
			break
		}
		children = append(children, child)
	}
	return children
}

func (p atspiPlace) indexesInView(ctx context.Context, node *atspiNode, bounds image.Rectangle) (indexes []int) {
	for _, child := range p.alongDiagonal(ctx, node, bounds) {
		var index int32
		if node.bus.call(ctx, child, "Accessible.GetIndexInParent").Store(&index) == nil && index >= 0 {
			indexes = append(indexes, int(index))
		}
	}
	return indexes
}

// alongDiagonal asks an element what lies at some points across an area.
func (p atspiPlace) alongDiagonal(ctx context.Context, node *atspiNode, area image.Rectangle) (hits []atspiRef) {
	area = area.Inset(2 * p.scale)
	for step := 0; step <= atspiProbes && !area.Empty(); step++ {
		at := area.Min.Add(area.Size().Mul(step).Div(atspiProbes)).Sub(p.origin).Div(p.scale)
		var hit atspiRef
		if node.call(ctx, "Component.GetAccessibleAtPoint", &hit, int32(at.X), int32(at.Y), p.from) == nil && hit.exists() {
			hits = append(hits, hit)
		}
	}
	return hits
}
