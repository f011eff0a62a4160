package act

import (
	"context"
	"sync/atomic"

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
	data atomic.Pointer[input.DragData]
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
	from := d.at
	if err == nil {
		err = d.carry(ctx)
	}
	if data := d.data.Load(); data != nil {
		// The frame where the drag began ignores all input until it hears of the end, which a drop elsewhere does not tell it.
		devtools.Send(session, input.DispatchDragEvent, input.DispatchDragEventParams{Type: "dragCancel", X: from.X - nudge, Y: from.Y - nudge, Data: data})
	} else if err != nil && r.acted {
		// Outside the page, letting go clicks nothing.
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

// carry moves to the destination, and lets go there.
func (d *dragging) carry(ctx context.Context) error {
	to, err := d.dropSpot(ctx)
	from := d.at
	for step := 1.0; err == nil && step <= dragSteps && d.data.Load() == nil; step++ {
		d.at = spot{from.X + (to.X-from.X)*step/dragSteps, from.Y + (to.Y-from.Y)*step/dragSteps}
		err = d.mouse(ctx, gesture{button: "left"}.event(mouseMoved, d.at))
	}
	if err == nil && d.data.Load() == nil {
		return d.mouse(ctx, plainClick.event(mouseReleased, to))
	}
	for _, kind := range []input.DispatchDragEventType{"dragEnter", "dragOver", "drop"} {
		if err == nil {
			err = d.page.Main().Call(ctx, input.CommandDispatchDragEvent, input.DispatchDragEventParams{Type: kind, X: to.X, Y: to.Y, Data: d.data.Load()}, nil)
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
