package desktop

import (
	"context"
	"image"
	"slices"
	"strings"

	"gangway/internal/fault"
	"gangway/internal/platform/desk"
)

func (s *snapshot) node(ref string) (node, bool) {
	if i := slices.IndexFunc(s.Nodes, func(n node) bool { return n.Ref == ref }); i >= 0 {
		return s.Nodes[i], true
	}
	return node{}, false
}

func hasReason(err error, reason string) bool {
	return err != nil && fault.From(err).Details.Reason == reason
}

// checkFresh refuses an action that was chosen on something that has changed.
func (s *step) checkFresh(ctx context.Context) (err error) {
	if s.before.PID == 0 {
		if active, err := appWhere(ctx, s.d, isActive); err != nil || active.PID == 0 {
			return err
		}
		return stale("An application has come to the front")
	}
	if s.app, err = appWhere(ctx, s.d, withPID(s.before.PID)); err != nil {
		return err
	}
	switch {
	case s.app.PID == 0:
		return stale("The application has closed")
	case s.Name != "activate" && !slices.Equal(sortedIDs(showing(s.app)), sortedIDs(s.before.Windows)):
		return stale("A window has opened or closed")
	case s.Name != "activate" && !s.Target.given() && len(s.before.Windows) > 0 && showing(s.app)[0].ID != s.before.Windows[0].ID:
		return stale("Another window has come to the front")
	case s.Target.Ref == "":
		return nil
	}
	target, _ := s.before.node(s.Target.Ref)
	if s.element, err = s.reread(ctx, target); err != nil {
		return err
	}
	if s.element.Disabled && s.Name != "hover" && s.Name != "scroll" {
		return fault.New(fault.Conflict, "target_disabled", "The %s is disabled.", target.Role).WithHint("Do what enables it, and observe again.")
	}
	return s.Expect.check(s.element)
}

func sortedIDs(windows []window) (ids []uint64) {
	for _, w := range windows {
		ids = append(ids, w.ID)
	}
	slices.Sort(ids)
	return ids
}

func (s *step) reread(ctx context.Context, n node) (desk.Element, error) {
	element, err := s.d.Element(ctx, s.app, n.Handle)
	if hasReason(err, desk.ReasonGone) || err == nil && !n.is(element) {
		return element, stale("The target has changed or gone")
	}
	element.Handle = n.Handle
	return element, err
}

func (s *step) raise(ctx context.Context) (err error) {
	if s.app.PID != 0 {
		s.app, err = activate(ctx, s.d, s.app)
	}
	return err
}

// checkReleased keeps the move to a target from dragging something onto it.
func (s *step) checkReleased(ctx context.Context) error {
	released, err := await(ctx, settlePatience, func() (bool, error) {
		held, err := s.d.ButtonHeld(ctx)
		return !held, err
	})
	if err == nil && !released {
		return fault.New(fault.Conflict, "button_held", "A button of the pointer is held down, so the action was not sent.").
			WithHint("Send computer_input's button_up, or wait for the person to let go. Then observe again.")
	}
	return err
}

// aim returns the place on the screen at which the pointer reaches a target.
// With no target, that is the middle of the front window.
func (s *step) aim(ctx context.Context, t Target) (image.Point, error) {
	if t.Point != nil && s.before.View.WholeScreen {
		return s.aimAtScreen(ctx, *t.Point)
	}
	if err := s.raise(ctx); err != nil {
		return image.Point{}, err
	}
	switch windows := showing(s.app); {
	case t.Ref != "":
		n, _ := s.before.node(t.Ref)
		return s.aimAtNode(ctx, n)
	case len(windows) == 0:
		return image.Point{}, notOnScreen()
	case t.Point == nil:
		return centre(windows[0].Bounds), s.checkReaches(ctx, centre(windows[0].Bounds))
	case !slices.Equal(windows, s.before.Windows):
		return image.Point{}, stale("A window has moved")
	}
	at := t.Point.in(s.before.Area)
	if err := s.checkReaches(ctx, at); err != nil {
		return at, err
	}
	return at, s.checkPoint(ctx, *t.Point)
}

// frameWidth covers a title bar, which a window's bounds may leave out.
const frameWidth = 48

// aimAtScreen raises nothing: the point is for whichever window was seen there.
func (s *step) aimAtScreen(ctx context.Context, point Point) (image.Point, error) {
	at := point.in(s.before.Area)
	apps, err := s.d.Running(ctx)
	if err != nil {
		return at, err
	}
	near := func(w window) bool { return at.In(w.Bounds.Inset(-frameWidth)) }
	if !slices.Equal(filter(showing(apps...), near), filter(s.before.Everyone, near)) {
		return at, stale("A window at that point has moved, opened or closed")
	}
	return at, s.checkPoint(ctx, point)
}

// nodeAt returns the smallest element at a place.
func (s *snapshot) nodeAt(at image.Point) (smallest node, found bool) {
	size := func(n node) int { return n.Visible.Dx() * n.Visible.Dy() }
	for _, n := range s.Nodes {
		if at.In(n.Visible) && (!found || size(n) <= size(smallest)) {
			smallest, found = n, true
		}
	}
	return smallest, found
}

func (s *step) rereadInPlace(ctx context.Context, n node) (image.Point, error) {
	element, err := s.reread(ctx, n)
	if err == nil && element.Bounds != n.Bounds {
		err = stale("The target has moved")
	}
	return centre(n.Visible), err
}

func (s *step) aimAtNode(ctx context.Context, n node) (image.Point, error) {
	at, err := s.rereadInPlace(ctx, n)
	if err != nil {
		return at, err
	}
	if screen, err := s.d.Screen(ctx); err != nil {
		return at, err
	} else if n.Visible.Empty() || !at.In(screen) {
		return at, notOnScreen()
	}
	// The application's own dialog may lie over the window that the element is in.
	front := slices.IndexFunc(s.app.Windows, func(w desk.Window) bool { return !w.Minimized && at.In(w.Bounds) })
	own := slices.IndexFunc(s.app.Windows, func(w desk.Window) bool { return w.Title == n.Window })
	if inMenu := strings.HasPrefix(n.Role, "menuitem") || n.Role == "option"; n.Window != "" && !inMenu && front >= 0 && front < own {
		return at, covered()
	}
	return at, s.checkReaches(ctx, at)
}

func (s *step) checkReaches(ctx context.Context, at image.Point) error {
	// A window gets the keyboard a moment before it is on top.
	reaches, err := await(ctx, settlePatience, func() (bool, error) {
		owner, err := s.d.OwnerAt(ctx, at)
		return owner == s.app.PID || owner == 0 && slices.ContainsFunc(showing(s.app), func(w window) bool { return at.In(w.Bounds) }), err
	})
	if err == nil && !reaches {
		return covered()
	}
	return err
}

// checkPoint refuses a point whose element or picture has changed.
func (s *step) checkPoint(ctx context.Context, point Point) error {
	if n, found := s.before.nodeAt(point.in(s.before.Area)); found {
		if _, err := s.rereadInPlace(ctx, n); err != nil {
			return err
		}
	}
	shot, err := s.d.Capture(ctx, s.before.Area)
	if err == nil && s.before.Look.differsAt(lookOf(shot), point) {
		return stale("The picture has changed at that point")
	}
	return err
}

// focus makes sure that keys will go to the target, or with none to the application.
func (s *step) focus(ctx context.Context) error {
	if s.Target.Point != nil {
		return s.clickTarget(ctx)
	}
	if err := s.raise(ctx); err != nil || s.Target.Ref == "" {
		return err
	}
	focused := func() (bool, error) {
		element, err := s.d.Element(ctx, s.app, s.element.Handle)
		return element.Focused, err
	}
	// Taking the focus anew would select the text of some fields.
	if has, err := focused(); has || err != nil {
		return err
	}
	err := s.d.Focus(ctx, s.app, s.element.Handle)
	if hasReason(err, desk.ReasonUnsupported) && s.element.Editable {
		err = s.clickTarget(ctx)
	}
	if err != nil {
		return err
	}
	has, err := await(ctx, focusPatience, focused)
	if err == nil && !has {
		return fault.New(fault.Conflict, "not_focused", "The target did not take the keyboard, so no key was sent.").
			WithHint("Observe again and click it, or use fill.")
	}
	return err
}

func (s *step) clickTarget(ctx context.Context) error {
	p := s.pointing(click(desk.Left, 1))
	if err := p.prepare(ctx); err != nil {
		return err
	}
	return p.send(ctx, s.d)
}

func covered() error {
	return fault.New(fault.Conflict, "target_covered", "Another window is at the target's place, so the action was not sent.").
		WithHint("Observe the whole screen, and deal with that window first.")
}

func notOnScreen() error {
	return fault.New(fault.Conflict, "not_on_screen", "The target is not on the screen.").
		WithHint("Observe again, then scroll to it or use press.")
}
