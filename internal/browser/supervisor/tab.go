package supervisor

import (
	"context"
	"errors"
	"sync/atomic"
	"time"

	"github.com/chromedp/cdproto/cdp"
	"github.com/chromedp/cdproto/inspector"
	cdppage "github.com/chromedp/cdproto/page"
	"github.com/chromedp/cdproto/target"

	"gangway/internal/browser"
	"gangway/internal/browser/act"
	"gangway/internal/browser/devtools"
	"gangway/internal/browser/page"
	"gangway/internal/fault"
)

// adoptionWindow is how long after a call a page's new windows count as that call's doing.
const adoptionWindow = 10 * time.Second

// Tab is an attachment to a tab. If the browser drops it, the next call makes another.
type Tab struct {
	ID      string
	Target  target.ID
	Session *devtools.Session
	Page    *page.Tab

	tab      *tab
	pulse    *pulse
	actor    *act.Tab
	crashed  atomic.Bool
	calls    atomic.Int32
	lastCall atomic.Int64
}

// Opened lists the open tabs that this one's page opened, the oldest first.
func (t *Tab) Opened() []browser.TabInfo {
	var opened []browser.TabInfo
	for _, child := range t.tab.browser.supervisor.tabsWhere(func(other *tab) bool { return other.opener == t.ID }) {
		opened = append(opened, child.info())
	}
	return opened
}

func (t *Tab) inUse() bool {
	return t.calls.Load() > 0 || time.Since(time.UnixMilli(t.lastCall.Load())) < adoptionWindow
}

// Activate brings the tab to the front of its window.
func (t *Tab) Activate(ctx context.Context) error { return t.tab.activate(ctx) }

// attach returns the tab's attachment. It does not wait for the page, which may hang.
func (t *tab) attach(ctx context.Context) (*Tab, error) {
	if err := t.attaching.take(ctx); err != nil {
		return nil, err
	}
	defer t.attaching.give()
	if t.attached != nil && t.attached.Session.Err() == nil {
		return t.attached, nil
	}
	session, err := t.browser.Attach(ctx, t.target)
	if err != nil {
		return nil, err
	}
	attached := &Tab{ID: t.id, Target: t.target, Session: session, tab: t, pulse: newPulse(session, t.target)}
	devtools.On(session, inspector.TargetCrashed, func(inspector.EventTargetCrashed) { attached.crashed.Store(true) })
	devtools.Send(session, inspector.Enable, cdp.Empty{})
	attached.Page = page.New(t.target, session, &t.browser.supervisor.pages)
	attached.actor = attached.newActor()
	t.browser.supervisor.mu.Lock()
	defer t.browser.supervisor.mu.Unlock()
	t.attached = attached
	return attached, nil
}

// adopt attaches at once to a window that a call opened, because a dialog that opens earlier cannot be answered.
func (t *tab) adopt() {
	ctx, cancel := context.WithTimeout(context.Background(), browser.CallLimit)
	defer cancel()
	// After a failure, the first call that names it tries again.
	if attached, err := t.attach(ctx); err == nil {
		attached.actor.Follow()
	}
}

// use runs an operation on the tab.
func (t *tab) use(ctx context.Context, run func(context.Context, *Tab) error) error {
	err := t.browser.guard(ctx, func(ctx context.Context) error {
		attached, err := t.attach(ctx)
		if err != nil {
			return err
		}
		attached.calls.Add(1)
		defer func() {
			attached.lastCall.Store(time.Now().UnixMilli())
			attached.calls.Add(-1)
		}()
		return attached.ifShutOut(ctx, attached.watch(ctx, func(ctx context.Context) error { return run(ctx, attached) }))
	})
	select {
	case <-t.gone:
		if err != nil && t.browser.Browser().Err() == nil {
			return keepEffects(err, t.browser.supervisor.noSuchTab(t.id))
		}
	default:
	}
	return err
}

// watch runs an operation, unless or until its page crashes or hangs.
func (t *Tab) watch(ctx context.Context, run func(context.Context) error) error {
	if t.crashed.Load() {
		return t.revive(ctx)
	}
	watched, end := context.WithCancelCause(ctx)
	defer end(nil)
	go t.watchPulse(watched, end)
	err := run(watched)
	if err == nil {
		return nil
	}
	if t.crashed.Load() {
		return keepEffects(err, t.revive(ctx))
	}
	if hung, ok := errors.AsType[*fault.Error](context.Cause(watched)); ok {
		return keepEffects(err, hung)
	}
	return err
}

// revive loads a crashed page's address again. Unlike a reload, that never posts a form twice.
func (t *Tab) revive(ctx context.Context) *fault.Error {
	if t.crashed.Swap(false) {
		s := t.tab.browser.supervisor
		s.mu.Lock()
		url := t.tab.url
		s.mu.Unlock()
		ctx, cancel := context.WithTimeout(ctx, hangAfter)
		defer cancel()
		// If this fails, the next call shows how.
		_ = devtools.Do(ctx, t.Session, cdppage.Navigate, cdppage.NavigateParams{URL: url})
	}
	return fault.New(fault.Unavailable, "page_crashed", "The page in tab %s crashed, and its address is being loaded again.", t.ID).
		WithHint("Read the tab again: its refs and what was typed are gone.")
}
