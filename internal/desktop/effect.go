package desktop

import (
	"context"
	"slices"
	"time"
	"unicode/utf8"

	"gangway/internal/platform/desk"
)

const (
	// settlePatience is how long an application gets to show that it has reacted.
	settlePatience = 500 * time.Millisecond
	// ReportPatience is for the last look, after the wait for the effect.
	ReportPatience = 5 * time.Second
)

// report waits for a step's effect, and keeps a snapshot of what is there then.
func (e *Engine) report(ctx context.Context, s *step, p plan, out *Outcome) error {
	ctx, cancel := context.WithTimeout(ctx, s.Verify+ReportPatience)
	defer cancel()
	if unreadable := s.element.Password || utf8.RuneCountInString(s.text+s.element.Value) > desk.MaxValue; unreadable && s.entersText() || s.Expect != (Expect{}) {
		p.effect = nil
	}
	checkable := p.effect != nil || s.Expect != Expect{} || s.Name == "activate"
	patience := s.Verify
	if !checkable {
		patience = min(patience, settlePatience)
	}
	var seen *sight
	held, err := await(ctx, patience, func() (_ bool, err error) {
		if seen, err = s.readAgain(ctx); err != nil {
			return false, err
		}
		if !checkable {
			return changes(s.before.Nodes, seen.Nodes, false) != "", nil
		}
		return s.holds(ctx, seen, p.effect)
	})
	if err == nil && held {
		seen, err = s.settle(ctx, seen)
	}
	if checkable && held {
		out.Effect = Confirmed
	} else if checkable && err == nil {
		out.Effect = NotObserved
	}
	if err != nil {
		return err
	}
	if seen.PID == 0 && !s.before.View.WholeScreen {
		out.Changes = "The application has no window any more."
		return nil
	}
	out.Changes = changes(s.before.Nodes, seen.Nodes, s.before.View.Values)
	if s.Screenshot {
		out.Picture, err = seen.photograph(ctx, s.d)
		out.note(err)
	}
	out.SnapshotID, err = e.keep(&seen.snapshot)
	return err
}

func (s *step) entersText() bool { return s.Name == "type" || s.Name == "fill" }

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
	if err := pause(ctx, pollInterval); err != nil {
		return nil, err
	}
	_, err := await(ctx, settlePatience, func() (bool, error) {
		seen, err := s.readAgain(ctx)
		still := err == nil && slices.Equal(seen.Nodes, last.Nodes) && slices.Equal(seen.Windows, last.Windows)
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
	case effect == nil && expect.Value == nil && expect.Checked == nil:
		return true, nil
	case seen.PID == 0:
		return false, nil
	}
	now, err := s.d.Element(ctx, s.app, s.element.Handle)
	if hasReason(err, desk.ReasonGone) {
		return false, nil
	}
	return (effect == nil || effect(now)) && (expect.Value == nil || sameValue(now, *expect.Value)) &&
		(expect.Checked == nil || now.Checked == *expect.Checked), err
}
