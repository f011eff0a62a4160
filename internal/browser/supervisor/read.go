package supervisor

import (
	"context"
	"time"

	"gangway/internal/browser"
	"gangway/internal/browser/page"
	"gangway/internal/fault"
)

const drawPatience = time.Second

func read(ctx context.Context, t *Tab, query page.Query) (reading page.Reading, err error) {
	if query.Format == "console" { // It needs no answer from the page.
		return t.Page.Read(ctx, query)
	}
	err = t.actor.Look(ctx, func(ctx context.Context) (err error) {
		reading, err = t.Page.Read(ctx, query)
		return err
	})
	return reading, err
}

func screenshot(ctx context.Context, t *Tab, in browser.Shot) (picture page.Picture, err error) {
	err = t.actor.Look(ctx, func(ctx context.Context) (err error) {
		picture, err = t.draw(ctx, in)
		return err
	})
	return picture, err
}

func (t *Tab) draw(ctx context.Context, in browser.Shot) (page.Picture, error) {
	if err := t.show(ctx, in.AllowSwitch); err != nil {
		return page.Picture{}, err
	}
	if in.AllowSwitch {
		// Emulated focus does not always make the browser draw a tab that is behind.
		defer time.AfterFunc(drawPatience, func() { _ = t.Activate(ctx) }).Stop()
	}
	return t.Page.Screenshot(ctx, in.Shot)
}

// show takes the person's focus only if it must, and may.
func (t *Tab) show(ctx context.Context, allowSwitch bool) error {
	if allowSwitch {
		if drawn, err := t.Page.Drawn(ctx); drawn || err != nil && !page.IsStale(err) {
			return err
		}
		return t.Activate(ctx)
	}
	if inFront, err := t.Page.InFront(ctx); inFront || err != nil {
		return err
	}
	return fault.New(fault.Conflict, "tab_inactive", "Tab %s is not in front, and allow_tab_switch is false.", t.ID).
		WithHint("Use browser_read, which needs no focus, or allow the switch.")
}
