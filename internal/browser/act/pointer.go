package act

import (
	"cmp"
	"context"

	"github.com/chromedp/cdproto/input"
	cdppage "github.com/chromedp/cdproto/page"

	"gangway/internal/browser/devtools"
	"gangway/internal/browser/page"
)

const (
	mousePressed  = input.DispatchMouseEventTypeMousePressed
	mouseReleased = input.DispatchMouseEventTypeMouseReleased
	mouseMoved    = input.DispatchMouseEventTypeMouseMoved
	mouseWheel    = input.DispatchMouseEventTypeMouseWheel
)

// spot is a place in a viewport, in CSS pixels.
type spot struct {
	X float64 `json:"x"`
	Y float64 `json:"y"`
}

// gesture is how a click is made.
type gesture struct {
	button string
	count  int64
	held   int64
}

var plainClick = gesture{button: "left", count: 1}

// sighting is what the guard of a press has seen.
type sighting struct {
	Arrived  bool `json:"arrived"`
	Unfelt   bool `json:"unfelt"`
	Missed   bool `json:"missed"`
	Dragging bool `json:"dragging"`
}

func buttonBit(button string) int64 {
	return map[string]int64{"left": 1, "right": 2, "middle": 4}[button]
}

// needs is what an element must be, besides visible and still, for the pointer to go to it.
type needs struct {
	Enabled   bool `json:"enabled"`
	Uncovered bool `json:"uncovered"`
	// Attempt varies how it is scrolled to.
	Attempt int `json:"attempt"`
}

// aim returns the place in the tab's viewport at which the pointer reaches an element.
func aim(ctx context.Context, element page.Element, need needs) (spot, error) {
	var found struct {
		spot
		Problem string `json:"problem"`
		Cover   int    `json:"cover"`
	}
	at := element
	err := onElement(ctx, at, &found, "aim", need)
	for err == nil && found.Problem == "" && at.Frame().Parent() != nil {
		if at, err = at.Frame().Owner(ctx); err == nil {
			err = onElement(ctx, at, &found, "outward", found.spot)
		}
	}
	if err != nil || found.Problem == "" {
		return found.spot, err
	}
	blocked := &obstacle{problem: found.Problem, element: element}
	if found.Cover != 0 {
		blocked.cover = new(at.Document().Element(found.Cover))
	}
	return spot{}, blocked
}

// viewport is the size of what the tab shows.
func (r *run) viewport(ctx context.Context) (size spot, err error) {
	err = r.page.Main().Eval(ctx, &size, "function () { return { x: innerWidth, y: innerHeight }; }")
	return size, err
}

// place finds a point, or else a target.
func (r *run) place(ctx context.Context, point *Point, target Target) (at spot, err error) {
	if point != nil {
		size, err := r.viewport(ctx)
		return spot{min(point.X*size.X, size.X-1), min(point.Y*size.Y, size.Y-1)}, err
	}
	err = r.use(ctx, target, func(element page.Element, attempt int) (err error) {
		at, err = aim(ctx, element, needs{Uncovered: true, Attempt: attempt})
		return err
	})
	return at, err
}

func (r *run) mouse(ctx context.Context, event input.DispatchMouseEventParams) error {
	return r.page.Main().Call(ctx, input.CommandDispatchMouseEvent, event, nil)
}

func (g gesture) event(kind input.DispatchMouseEventType, at spot) input.DispatchMouseEventParams {
	event := input.DispatchMouseEventParams{Type: kind, X: at.X, Y: at.Y, Modifiers: g.held, Button: input.MouseButton(g.button), ClickCount: g.count}
	if kind != mouseReleased && g.button != "" {
		event.Buttons, event.Force = buttonBit(g.button), 0.5
	}
	return event
}

func (r *run) moveTo(ctx context.Context, at spot) error {
	return r.mouse(ctx, gesture{}.event(mouseMoved, at))
}

func (r *run) strike(ctx context.Context, at spot, g gesture) error {
	r.acted = true
	for count := range g.count {
		g.count = count + 1
		pressed := r.mouse(ctx, g.event(mousePressed, at))
		if pressed != nil {
			devtools.Send(r.page.Session, input.DispatchMouseEvent, g.event(mouseReleased, at))
			return pressed
		}
		if err := r.mouse(ctx, g.event(mouseReleased, at)); err != nil {
			return err
		}
	}
	return nil
}

// sighted asks an element's guard. Where the page has moved on, the press has done its work.
func (r *run) sighted(ctx context.Context, element page.Element, lift bool) (seen sighting, err error) {
	err = r.unlessLeaving(ctx, element.Frame(), func(ctx context.Context) error {
		return element.Document().Eval(ctx, &seen, exported("guarded"), lift)
	})
	if moot(err) {
		return sighting{}, nil
	}
	return seen, err
}

// approach brings the pointer over an element, whose guard it leaves on watch.
func (r *run) approach(ctx context.Context, element page.Element, attempt int) (spot, error) {
	at, err := aim(ctx, element, needs{Enabled: true, Uncovered: true, Attempt: attempt})
	if err == nil {
		err = r.moveTo(ctx, at)
	}
	if err == nil {
		err = onElement(ctx, element, nil, "guard")
	}
	if err != nil || element.Frame() == r.page.Main() {
		return at, err
	}
	// The browser routes input to frames by a picture that lags, and a guard sees only its own frame.
	if err := r.moveTo(ctx, at); err != nil {
		return at, err
	}
	if seen, err := r.sighted(ctx, element, false); err != nil || seen.Arrived {
		return at, err
	}
	_, err = r.sighted(ctx, element, true)
	return at, cmp.Or[error](err, &obstacle{problem: "moving", element: element})
}

// tryClick clicks an element, or meets an obstacle and leaves the page as it was.
func (r *run) tryClick(ctx context.Context, element page.Element, attempt int, g gesture) error {
	r.interceptChoosers(element.Frame().Session)
	at, err := r.approach(ctx, element, attempt)
	if err != nil {
		return err
	}
	actedBefore := r.acted
	if err := r.strike(ctx, at, g); err != nil {
		return err
	}
	seen, err := r.sighted(ctx, element, true)
	if seen.Missed {
		r.acted = actedBefore
		return &obstacle{problem: "moving", element: element}
	}
	if seen.Unfelt {
		r.Note = "The page did not seem to receive the click."
	}
	return err
}

func (r *run) clickOn(ctx context.Context, target Target, g gesture) error {
	return r.use(ctx, target, func(element page.Element, attempt int) error { return r.tryClick(ctx, element, attempt, g) })
}

// interceptChoosers keeps the system's file chooser, which nobody may be there to close, from opening during the action.
func (r *run) interceptChoosers(session *devtools.Session) {
	set := func(enabled bool) {
		devtools.Send(session, cdppage.SetInterceptFileChooserDialog, cdppage.SetInterceptFileChooserDialogParams{Enabled: enabled})
	}
	set(true)
	r.cleanup = append(r.cleanup, func() { set(false) })
}

func (r *run) click(ctx context.Context) error {
	g := gesture{button: cmp.Or(r.Button, "left"), count: 1}
	if r.Action == "double_click" {
		g.count = 2
	}
	if r.Key != "" {
		chords, _ := parseChords(r.Key) // Check has read them.
		g.held = heldBits(chords)
	}
	if r.At == nil {
		return r.clickOn(ctx, r.Target, g)
	}
	r.interceptChoosers(r.page.Session)
	at, err := r.place(ctx, r.At, Target{})
	if err == nil {
		err = r.moveTo(ctx, at)
	}
	if err != nil {
		return err
	}
	return r.strike(ctx, at, g)
}

func (r *run) hover(ctx context.Context) error {
	at, err := r.place(ctx, r.At, r.Target)
	if err != nil {
		return err
	}
	r.acted = true
	return r.moveTo(ctx, at)
}

func (r *run) scroll(ctx context.Context) error {
	// What a page down leaves in sight helps a reader go on.
	const pageDown = 0.875
	// The browser wants both deltas, and cdproto's type leaves out a zero.
	wheel := struct {
		spot
		Type   input.DispatchMouseEventType `json:"type"`
		DeltaX float64                      `json:"deltaX"`
		DeltaY float64                      `json:"deltaY"`
	}{Type: mouseWheel, DeltaX: r.DeltaX, DeltaY: r.DeltaY}
	if wheel.DeltaX == 0 && wheel.DeltaY == 0 {
		if r.isSet() {
			return r.use(ctx, r.Target, func(element page.Element, _ int) error { return r.reveal(ctx, element) })
		}
		size, err := r.viewport(ctx)
		if err != nil {
			return err
		}
		wheel.DeltaY = size.Y * pageDown
	}
	point := r.At
	if point == nil && !r.isSet() {
		point = &Point{X: 0.5, Y: 0.5}
	}
	at, err := r.place(ctx, point, r.Target)
	if err == nil {
		err = r.moveTo(ctx, at)
	}
	if err != nil {
		return err
	}
	wheel.spot, r.acted = at, true
	return r.page.Main().Call(ctx, input.CommandDispatchMouseEvent, wheel, nil)
}

func (r *run) reveal(ctx context.Context, element page.Element) error {
	var shown bool
	if err := onElement(ctx, element, &shown, "reveal"); err != nil {
		return err
	}
	if !shown {
		return &obstacle{problem: "hidden", element: element}
	}
	r.acted = true
	return nil
}
