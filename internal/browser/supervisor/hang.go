package supervisor

import (
	"context"
	"errors"
	"sync"
	"sync/atomic"
	"time"

	cdpbrowser "github.com/chromedp/cdproto/browser"
	"github.com/chromedp/cdproto/cdp"
	cdppage "github.com/chromedp/cdproto/page"
	"github.com/chromedp/cdproto/runtime"
	"github.com/chromedp/cdproto/target"

	"gangway/internal/browser"
	"gangway/internal/browser/devtools"
	"gangway/internal/clock"
	"gangway/internal/fault"
)

const (
	// hangAfter is how long a page may leave a trivial question unanswered. A browser gets twice that.
	hangAfter    = 10 * time.Second
	pingInterval = 500 * time.Millisecond
)

// answers reports whether a session gives any reply in time.
func answers(session *devtools.Session, method string, patience time.Duration) bool {
	ctx, cancel := context.WithTimeout(context.Background(), patience)
	defer cancel()
	return !errors.Is(session.Call(ctx, method, nil, nil), context.DeadlineExceeded)
}

// guard runs an operation, and gives up on a browser that stops answering, so that the next call starts anew.
func (c *connection) guard(ctx context.Context, run func(context.Context) error) error {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	go func() {
		for clock.Sleep(ctx, pingInterval) == nil {
			if !answers(c.Browser(), cdpbrowser.CommandGetVersion, 2*hangAfter) {
				c.hung.Store(true)
				c.abandon()
			}
		}
	}()
	err := run(ctx)
	switch {
	case err == nil || c.Browser().Err() == nil:
		return err
	case c.hung.Load():
		return keepEffects(err, fault.New(fault.Timeout, "browser_hung", "The browser stopped answering, so Gangway gave up on it and its tabs.").
			WithHint("Open a tab with browser_tabs, which starts or reaches the browser anew."))
	}
	return keepEffects(err, browserClosed())
}

// pulse follows a tab, or one of its frames in another process, to know when silence is no hang.
type pulse struct {
	session *devtools.Session
	// The browser holds commands back while it waits for a new document.
	navigating atomic.Bool
	// setOut is when that wait last began, in Unix nanoseconds.
	setOut     atomic.Int64
	dialogOpen atomic.Bool
	// stirred is when a dialog last closed or a script was stopped, likewise.
	stirred atomic.Int64
	frames  sync.Map
}

func newPulse(session *devtools.Session, id target.ID) *pulse {
	p := &pulse{session: session}
	navigating := func(frame cdp.FrameID, is bool) {
		if string(frame) == string(id) && !p.navigating.Swap(is) && is {
			p.setOut.Store(time.Now().UnixNano())
		}
	}
	devtools.On(session, cdppage.FrameStartedNavigating, func(e cdppage.EventFrameStartedNavigating) { navigating(e.FrameID, true) })
	devtools.On(session, cdppage.FrameNavigated, func(e cdppage.EventFrameNavigated) { navigating(e.Frame.ID, false) })
	devtools.On(session, cdppage.NavigatedWithinDocument, func(e cdppage.EventNavigatedWithinDocument) { navigating(e.FrameID, false) })
	devtools.On(session, cdppage.FrameStoppedLoading, func(e cdppage.EventFrameStoppedLoading) { navigating(e.FrameID, false) })
	devtools.On(session, cdppage.JavascriptDialogOpening, func(cdppage.EventJavascriptDialogOpening) { p.dialogOpen.Store(true) })
	devtools.On(session, cdppage.JavascriptDialogClosed, func(cdppage.EventJavascriptDialogClosed) {
		p.stirred.Store(time.Now().UnixNano())
		p.dialogOpen.Store(false)
	})
	devtools.On(session, target.AttachedToTarget, func(e target.EventAttachedToTarget) {
		if e.TargetInfo.Type == "iframe" {
			frame := newPulse(session.Conn().Session(e.SessionID), e.TargetInfo.TargetID)
			p.frames.Store(frame, nil)
			context.AfterFunc(frame.session.Context(), func() { p.frames.Delete(frame) })
		}
	})
	return p
}

func (p *pulse) withFrames() []*pulse {
	all := []*pulse{p}
	for frame := range p.frames.Range {
		all = append(all, frame.(*pulse).withFrames()...)
	}
	return all
}

// watchPulse pings while an operation runs. Its last ping outlives the operation, so
// a script is stopped in time for the next call even if this one gave up sooner.
func (t *Tab) watchPulse(ctx context.Context, end context.CancelCauseFunc) {
	// The first comes at once: once the operation navigates, a ping would tell nothing.
	for pulses := []*pulse{t.pulse}; ; pulses = t.pulse.withFrames() {
		var pings sync.WaitGroup
		for _, p := range pulses {
			pings.Go(func() {
				if err := t.ping(p); err != nil {
					end(err)
				}
			})
		}
		if pings.Wait(); clock.Sleep(ctx, pingInterval) != nil {
			return
		}
	}
}

func (t *Tab) ping(p *pulse) error {
	sent := time.Now().UnixNano()
	if p.navigating.Load() || answers(p.session, runtime.CommandGetIsolateID, hangAfter) {
		return nil
	}
	// A ping that crossed the news of a navigation was held back like any command.
	if after := time.Duration(p.setOut.Load() - sent); after > 0 && after < hangAfter/4 {
		return nil
	}
	c := t.tab.browser
	if t.pulse.dialogOpen.Load() || t.pulse.stirred.Load() > sent || !answers(c.Browser(), cdpbrowser.CommandGetVersion, hangAfter) {
		return nil
	}
	// Windows that opened each other share a thread, which a dialog in any of them blocks.
	for _, other := range c.supervisor.tabsWhere(func(other *tab) bool {
		related := other.opener == t.ID || other.id == t.tab.opener || other.opener != "" && other.opener == t.tab.opener
		return related && other.attached != nil && other.attached.pulse.dialogOpen.Load()
	}) {
		return fault.New(fault.Conflict, "dialog_open", "A dialog in tab %s blocks this page.", other.id).WithHint("Answer it there with browser_act.")
	}
	if c.choice.Way() == browser.Extension { // The browser lets no extension stop a script.
		return fault.New(fault.Timeout, "page_hung", "The page in tab %s did not answer for %d s.", t.ID, hangAfter/time.Second).
			WithHint("Try again if it may only be busy. Otherwise close the tab, and open its address anew.")
	}
	if stirred := p.stirred.Load(); stirred > sent || !p.stirred.CompareAndSwap(stirred, time.Now().UnixNano()) {
		return nil
	}
	devtools.Send(p.session, runtime.TerminateExecution, cdp.Empty{})
	return fault.New(fault.Timeout, "page_hung", "The page in tab %s did not answer for %d s, so its running script was stopped.", t.ID, hangAfter/time.Second).
		WithHint("Read the tab again. If the page no longer works, reload or close it.")
}
