package supervisor

import (
	"context"
	"strings"

	"github.com/chromedp/cdproto"

	"gangway/internal/browser"
	"gangway/internal/browser/bridge"
	"gangway/internal/browser/devtools"
	"gangway/internal/fault"
)

// extension is the person's everyday browser.
type extension struct{ bridge bridge.Bridge }

func (e extension) Connect(ctx context.Context, _ browser.Choice) (*Link, error) {
	link, err := e.bridge.Connect(ctx)
	if err != nil {
		return nil, err
	}
	return &Link{Conn: devtools.New(link)}, nil
}

// restriction recognises the ways in which a browser keeps extensions out of a page, or returns nil.
func restriction(refusal *cdproto.Error) *fault.Error {
	for _, words := range []string{"Cannot access ", "Cannot attach to this target", "cannot be scripted", "restricted by policy"} {
		if strings.Contains(refusal.Message, words) {
			return pageRestricted().WithCause(refusal)
		}
	}
	return nil
}

func pageRestricted() *fault.Error {
	return fault.New(fault.PermissionDenied, "page_restricted", "The browser keeps extensions out of this page: it is the browser's own, is blocked by policy, or has another extension's frame.").
		WithHint("Open another tab with browser_tabs, or ask the person to take this step.")
}

// ifShutOut explains a call during which the page became restricted. The browser then detaches as if the tab had closed.
func (t *Tab) ifShutOut(ctx context.Context, err error) error {
	c := t.tab.browser
	if err == nil || t.Session.Err() == nil || c.choice.Way() != browser.Extension || c.refresh(ctx) != nil {
		return err
	}
	select {
	case <-t.tab.gone:
		return err
	default:
		return keepEffects(err, pageRestricted())
	}
}
