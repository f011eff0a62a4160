package act

import (
	"cmp"
	"context"
	"errors"
	"time"

	"gangway/internal/browser/page"
	"gangway/internal/clock"
)

// within is when a wait that begins now must end.
func (r *run) within(usual time.Duration) time.Time { return r.atMost(cmp.Or(r.Timeout, usual)) }

func (r *run) atMost(span time.Duration) time.Time {
	return time.Now().Add(min(span, time.Until(r.end)))
}

// lull is the pause between looks at events. It grows with the wait, of which it stays a small part.
func lull(began time.Time) time.Duration {
	return min(max(eventPoll, time.Since(began)/32), 50*time.Millisecond)
}

// await reports whether a condition on events came true in time. A dialog or the tab's end is an error.
func (t *Tab) await(ctx context.Context, limit time.Time, holds func() bool) (bool, error) {
	for began := time.Now(); !holds(); {
		err := t.page.Session.Err()
		if t.page.Dialog() != nil {
			err = t.dialogError(ctx)
		}
		if err != nil || time.Now().After(limit) {
			return false, err
		}
		if err := clock.Sleep(ctx, lull(began)); err != nil {
			return false, err
		}
	}
	return true, nil
}

var errLeaving = errors.New("the frame is waiting for its next document")

// unlessLeaving runs commands, but gives up with errLeaving when a navigation would hold them back.
func (t *Tab) unlessLeaving(ctx context.Context, frame *page.Frame, commands func(context.Context) error) error {
	leaving := func() bool {
		return t.activity.stageOf(t.activity.main) == fetching || t.activity.stageOf(frame.ID) == fetching
	}
	if leaving() && t.page.Dialog() == nil {
		return errLeaving
	}
	watched, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	go func() {
		for began := time.Now(); clock.Sleep(watched, lull(began)) == nil; {
			if leaving() {
				cancel(errLeaving)
			}
		}
	}()
	err := commands(watched)
	if err != nil && !isDialog(err) && errors.Is(context.Cause(watched), errLeaving) {
		return errLeaving
	}
	return err
}

// Look runs commands that only read. The browser holds those back while the tab waits for its
// next page, so they are run when that has come, or fail if it takes long.
func (t *Tab) Look(ctx context.Context, commands func(context.Context) error) error {
	for limit := time.Now().Add(elementPatience); ; {
		if err := t.unlessLeaving(ctx, t.page.Main(), commands); !errors.Is(err, errLeaving) {
			return err
		}
		if time.Now().After(limit) {
			return stillLoading()
		}
		if err := clock.Sleep(ctx, eventPoll); err != nil {
			return err
		}
	}
}

// moot reports whether an error says only that the page has moved on.
func moot(err error) bool { return page.IsStale(err) || errors.Is(err, errLeaving) }
