package desktop

import (
	"context"
	"slices"
	"time"
	"unicode/utf8"

	"gangway/internal/clock"
	"gangway/internal/platform/desk"
)

const (
	// settlePatience is how long an application gets to show that it has reacted.
	settlePatience = 500 * time.Millisecond
	// ReportPatience is for the last look, after the wait for the effect.
	ReportPatience = 5 * time.Second
)

// report waits for a step's effect, and keeps a snapshot of what is there then.
func (e *Engine) report(ctx context.Context, s *step, out *Outcome) error {
	ctx, cancel := context.WithTimeout(ctx, s.Verify+ReportPatience)
	defer cancel()
	var effect func(desk.Element) bool
	if !s.entersText() || utf8.RuneCountInString(s.text+s.element.Value) <= desk.MaxValue {
		effect = s.ownEffect(s.element, asRead(s.d, s.text))
	}
	checkable := effect != nil || s.Expect != Expect{} || s.Name == "activate"
	patience := s.Verify
	if !checkable {
		patience = min(patience, settlePatience)
	}
	var seen *sight
	held, err := await(ctx, patience, func() (_ bool, err error) {
		if seen, err = s.readAgain(ctx); err != nil {
			return false, err
		}
		// Some fields are known to be passwords only once they hold text.
		if checkable && s.entersText() && s.Expect == (Expect{}) && seen.hides(s.element.Handle) {
			checkable = false
			return true, nil
		}
		if !checkable {
			return seen.changesSince(s.before.Nodes) != "", nil
		}
		return s.holds(ctx, seen, effect)
	})
	if err != nil {
		return err
	}
	if checkable {
		out.judge(held)
	}
	if held {
		if seen, err = s.settle(ctx, seen); err != nil {
			return err
		}
	}
	if seen.PID == 0 && !s.before.View.WholeScreen {
		out.Changes = "The application has no window any more."
		return nil
	}
	out.Changes, out.Tree = seen.changesSince(s.before.Nodes), s.treeAfter(render(seen.Nodes, seen.View.Values))
	if s.Screenshot {
		out.Picture, err = seen.photograph(ctx, s.d)
		out.note(err)
	}
	out.SnapshotID, err = e.keep(&seen.snapshot)
	return err
}

func (s *sight) hides(handle desk.Handle) bool {
	return slices.ContainsFunc(s.elements, func(e desk.Element) bool { return e.Handle == handle && e.Password })
}

// readAgain takes an application that closes meanwhile for one that has closed.
func (s *step) readAgain(ctx context.Context) (seen *sight, err error) {
	which := withPID(s.before.PID)
	if s.before.View.WholeScreen {
		which = isActive
	}
	_, _ = await(ctx, settlePatience, func() (bool, error) {
		var app desk.App
		if app, err = appWhere(ctx, s.d, which); err == nil {
			seen, err = read(ctx, s.d, app, s.before)
		}
		return err == nil, nil
	})
	return seen, err
}

// settle reads until nothing moves, so that the next action does not find its snapshot stale.
func (s *step) settle(ctx context.Context, last *sight) (*sight, error) {
	if err := clock.Sleep(ctx, pollInterval); err != nil {
		return nil, err
	}
	_, err := await(ctx, settlePatience, func() (bool, error) {
		seen, err := s.readAgain(ctx)
		still := err == nil && slices.Equal(seen.Nodes, last.Nodes) && slices.Equal(seen.Windows, last.Windows) && slices.Equal(seen.Everyone, last.Everyone)
		last = seen
		return still, err
	})
	return last, err
}

func (s *step) holds(ctx context.Context, seen *sight, effect func(desk.Element) bool) (bool, error) {
	expect := s.Expect
	switch {
	case s.Name == "activate" && !seen.app.Active,
		expect.Text != "" && !shows(seen.elements, expect.Text),
		// What was not read may still hold the text.
		expect.TextGone != "" && (seen.incomplete || shows(seen.elements, expect.TextGone)):
		return false, nil
	case !expect.needsTarget(effect):
		return true, nil
	case seen.PID == 0:
		return false, nil
	}
	now, err := s.d.Element(ctx, s.app, s.element.Handle)
	if hasReason(err, desk.ReasonGone) {
		return false, nil
	}
	return expect.holdsFor(now, effect), err
}
