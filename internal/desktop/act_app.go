package desktop

import (
	"cmp"
	"context"
	"image"
	"slices"
	"strings"

	"gangway/internal/platform/desk"
)

// step is an action on an application, from its checks to its effect.
type step struct {
	Action
	before *snapshot
	// text is the value to enter, which may be a secret.
	text string

	d   desk.Desktop
	app desk.App
	// element is the target as it was just before the dispatch, if it has a ref.
	element desk.Element
}

// plan is how an action is carried out.
type plan struct {
	// prepare may raise a window or move the focus, but sends no part of the action.
	prepare func(context.Context) error
	send    gesture
}

func (e *Engine) actOnApp(ctx context.Context, a Action, before *snapshot) (Outcome, error) {
	sending, cancel := context.WithTimeout(ctx, a.Patience)
	defer cancel()
	s := &step{Action: a, before: before}
	err := s.checkArguments()
	if err == nil && a.entersText() {
		s.text, err = e.reveal(sending, a.Text)
	}
	if err != nil {
		return Outcome{}, err
	}
	p, err := s.plan()
	if err != nil {
		return Outcome{}, err
	}
	d, release, err := e.control(sending)
	if err != nil {
		return Outcome{}, err
	}
	defer release()
	s.d = d
	if err := e.spend(sending, a.SnapshotID); err != nil {
		return Outcome{}, err
	}
	if err := s.checkFresh(sending); err != nil {
		return Outcome{}, err
	}
	if p.prepare != nil {
		if err := p.prepare(sending); err != nil {
			return Outcome{}, err
		}
	}
	out := Outcome{Dispatch: Completed, Effect: Unknown}
	if err := p.send(sending, d); err != nil {
		if refused(err) {
			return Outcome{}, err
		}
		out.Dispatch = Unknown
		out.note(err)
	}
	out.note(e.report(ctx, s, &out))
	return out, nil
}

func (s *step) checkArguments() error {
	for _, ref := range []string{s.Target.Ref, s.Destination.Ref} {
		if _, found := s.before.node(ref); ref != "" && !found {
			return unknownRef(ref)
		}
	}
	target, _ := s.before.node(s.Target.Ref)
	if err := s.Expect.check(desk.Element{Password: slices.Contains(strings.Fields(target.States), "password")}); err != nil {
		return err
	}
	switch {
	case s.Expect.Checked != nil && !*s.Expect.Checked && !strings.Contains(target.States, "checked"):
		return invalid("not_checkable", "Expect text instead.", "The target cannot be checked, so that expectation could never fail.")
	case s.LoadState != "":
		return invalid("wrong_surface", "Use expect instead of wait_for.", "An application has no load state.")
	case s.Expect.URLContains != "":
		return invalid("wrong_surface", "Expect text instead.", "An application has no URL.")
	case s.Expect != Expect{} && !s.before.View.Tree:
		return invalid("tree_needed", "Observe with the tree, or leave expect out.", "The snapshot has no tree in which to check an effect.")
	}
	return nil
}

func (s *step) plan() (p plan, err error) {
	button := cmp.Or(s.Button, desk.Left)
	onTarget := func(do func(desk.Desktop, context.Context, desk.App, desk.Handle) error) gesture {
		return func(ctx context.Context, d desk.Desktop) error { return do(d, ctx, s.app, s.element.Handle) }
	}
	switch s.Name {
	case "activate":
		p.send = func(ctx context.Context, _ desk.Desktop) error { return s.raise(ctx) }
	case "hover":
		p = s.pointing(nothing)
	case "click":
		p = s.pointing(click(button, 1))
	case "double_click":
		p = s.pointing(click(button, 2))
	case "scroll":
		p.send, err = scroll(s.Delta)
		p = s.pointing(p.send)
	case "drag":
		p = s.dragging(button)
	case "focus":
		p = plan{prepare: s.raise, send: onTarget(desk.Desktop.Focus)}
	case "check", "uncheck":
		p.send = s.toggle
	case "fill":
		p.send = func(ctx context.Context, d desk.Desktop) error {
			return d.SetValue(ctx, s.app, s.element.Handle, s.text)
		}
	case "type":
		p.prepare = s.focus
		p.send, err = typing(s.text)
	case "submit":
		p.prepare = s.focus
		p.send, err = press(string(desk.Enter))
	case "press":
		if p.send = onTarget(desk.Desktop.Press); s.Keys != "" || s.Target.Ref == "" {
			p.prepare = s.focus
			p.send, err = press(s.Keys)
		}
	default:
		err = invalid("wrong_surface", "Use click, press or scroll.", "The action %s is for the browser surface.", s.Name)
	}
	return p, err
}

// pointing sends a gesture with the pointer on the target.
func (s *step) pointing(send gesture) plan {
	var at image.Point
	return plan{
		prepare: func(ctx context.Context) (err error) {
			if err = s.checkReleased(ctx); err == nil {
				at, err = s.aim(ctx, s.Target)
			}
			return err
		},
		send: func(ctx context.Context, d desk.Desktop) error {
			if err := d.Move(ctx, at); err != nil {
				return err
			}
			return send(ctx, d)
		},
	}
}

func (s *step) dragging(button desk.Button) plan {
	var to image.Point
	p := s.pointing(func(ctx context.Context, d desk.Desktop) error { return drag(button, to)(ctx, d) })
	aimAtStart := p.prepare
	p.prepare = func(ctx context.Context) (err error) {
		if to, err = s.aim(ctx, s.Destination); err != nil {
			return err
		}
		return aimAtStart(ctx)
	}
	return p
}

func (s *step) toggle(ctx context.Context, d desk.Desktop) error {
	switch {
	case !s.element.Checkable:
		return desk.Unsupported(s.Name)
	case s.element.Checked == (s.Name == "check"):
		return nil
	}
	return d.Press(ctx, s.app, s.element.Handle)
}
