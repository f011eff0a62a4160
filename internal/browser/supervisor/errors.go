package supervisor

import (
	"context"
	"errors"

	"github.com/chromedp/cdproto"

	"gangway/internal/browser/devtools"
	"gangway/internal/fault"
)

// explain codes what an operation left uncoded.
func explain(err error) *fault.Error {
	if coded, ok := errors.AsType[*fault.Error](err); ok {
		return coded
	}
	if refusal, ok := errors.AsType[*cdproto.Error](err); ok {
		if restricted := restriction(refusal); restricted != nil {
			return restricted
		}
		return fault.New(fault.ExecutionFailed, "browser_refused", "The browser refused: %.200s.", refusal.Message).
			WithHint("Read the tab again. The browser's own pages may be closed to Gangway.")
	}
	switch {
	case errors.Is(err, devtools.ErrClosed):
		return browserClosed()
	case errors.Is(err, devtools.ErrDetached):
		return fault.New(fault.Unavailable, "tab_detached", "The tab or frame went away during the call.").WithHint("List the tabs, and read this one again.")
	case errors.Is(err, devtools.ErrCrashed):
		return fault.New(fault.Unavailable, "page_crashed", "A frame of the page crashed.").WithHint("Reload the tab.")
	case errors.Is(err, context.DeadlineExceeded):
		return fault.New(fault.Timeout, "browser_timeout", "The browser did not finish in time.").WithHint("Read the tab to see how far it got, or close it.")
	}
	return fault.From(err)
}

func browserClosed() *fault.Error {
	return fault.New(fault.Unavailable, "browser_closed", "The browser closed, crashed or disconnected.").
		WithHint("Call browser_tabs, which starts or reaches it anew. Its tab ids are gone.")
}

// keepEffects puts the real reason in place of an operation's error, without hiding that it may have acted.
func keepEffects(err error, reason *fault.Error) error {
	if coded, ok := errors.AsType[*fault.Error](err); ok && coded.SideEffectsStarted {
		return reason.AfterSideEffects()
	}
	return reason
}
