package act

import (
	"context"
	"sync/atomic"

	"github.com/chromedp/cdproto/cdp"
	"github.com/chromedp/cdproto/input"

	"gangway/internal/browser/devtools"
	"gangway/internal/browser/page"
)

const (
	// nudge takes the pointer past the distance at which pages and browsers take a press for a drag.
	nudge     = 8
	dragSteps = 5
)

// dragging is a drag under way.
type dragging struct {
	*run
	at spot
	// data is set once the page has begun HTML drag and drop, which the system would otherwise take over.
	data    atomic.Pointer[input.DragData]
	entered bool
}

func (r *run) drag(ctx context.Context) error {
	if r.DropAt == nil {
		// Nothing is picked up unless there is one place to put it. That may show only during the drag.
		var destination page.Element
		if err := r.use(ctx, r.Destination, func(found page.Element, _ int) error { destination = found; return nil }); err != nil {
			return err
		}
		r.Destination = Target{Ref: destination.Ref()}
	}
	d := &dragging{run: r}
	session := r.page.Session
	defer devtools.On(session, input.DragIntercepted, func(e input.EventDragIntercepted) { d.data.Store(e.Data) })()
	devtools.Send(session, input.SetInterceptDrags, input.SetInterceptDragsParams{Enabled: true})
	defer devtools.Send(session, input.SetInterceptDrags, input.SetInterceptDragsParams{})

	err := d.pickUp(ctx)
	if err == nil {
		err = d.carry(ctx)
	}
	if err == nil && d.data.Load() != nil {
		return d.dragEvent(ctx, "drop")
	}
	if err == nil {
		return r.mouse(ctx, plainClick.event(mouseReleased, d.at))
	}
	if r.acted {
		// Outside the page, letting go clicks and drops nothing.
		devtools.Send(session, input.CancelDragging, cdp.Empty{})
		devtools.Send(session, input.DispatchMouseEvent, plainClick.event(mouseReleased, spot{-1, -1}))
	}
	return err
}

func (d *dragging) pickUp(ctx context.Context) (err error) {
	if d.At != nil {
		if d.at, err = d.place(ctx, d.At, Target{}); err != nil {
			return err
		}
		if err := d.moveTo(ctx, d.at); err != nil {
			return err
		}
		return d.pull(ctx)
	}
	return d.use(ctx, d.Target, func(element page.Element, attempt int) (err error) {
		if d.at, err = d.approach(ctx, element, attempt); err != nil {
			return err
		}
		if err := d.pull(ctx); err != nil {
			return err
		}
		seen, err := d.sighted(ctx, element, false)
		if seen.Missed {
			err = d.mouse(ctx, plainClick.event(mouseReleased, d.at))
		}
		if err == nil {
			_, err = d.sighted(ctx, element, true)
		}
		switch {
		case err == nil && seen.Missed:
			d.acted = false
			return &obstacle{problem: "moving", element: element}
		case err == nil && seen.Dragging:
			_, err = d.await(ctx, d.atMost(elementPatience), func() bool { return d.data.Load() != nil })
		}
		return err
	})
}

func (d *dragging) pull(ctx context.Context) error {
	d.acted = true
	if err := d.mouse(ctx, plainClick.event(mousePressed, d.at)); err != nil {
		return err
	}
	d.at = spot{d.at.X + nudge, d.at.Y + nudge}
	return d.mouse(ctx, gesture{button: "left"}.event(mouseMoved, d.at))
}

func (d *dragging) carry(ctx context.Context) error {
	to, err := d.dropSpot(ctx)
	from := d.at
	// The last step is made twice, since a drop needs a dragover after the dragenter.
	for step := 1; err == nil && step <= dragSteps+1; step++ {
		share := float64(min(step, dragSteps)) / dragSteps
		d.at = spot{from.X + (to.X-from.X)*share, from.Y + (to.Y-from.Y)*share}
		switch {
		case d.data.Load() == nil:
			err = d.mouse(ctx, gesture{button: "left"}.event(mouseMoved, d.at))
		case !d.entered:
			d.entered, err = true, d.dragEvent(ctx, "dragEnter")
		default:
			err = d.dragEvent(ctx, "dragOver")
		}
	}
	return err
}

// dropSpot lets the destination be covered, as it often is by what is being dragged.
func (d *dragging) dropSpot(ctx context.Context) (at spot, err error) {
	if d.DropAt != nil {
		return d.place(ctx, d.DropAt, Target{})
	}
	err = d.use(ctx, d.Destination, func(element page.Element, attempt int) (err error) {
		at, err = aim(ctx, element, needs{Attempt: attempt})
		return err
	})
	return at, err
}

func (d *dragging) dragEvent(ctx context.Context, kind input.DispatchDragEventType) error {
	return d.page.Main().Call(ctx, input.CommandDispatchDragEvent, input.DispatchDragEventParams{Type: kind, X: d.at.X, Y: d.at.Y, Data: d.data.Load()}, nil)
}
