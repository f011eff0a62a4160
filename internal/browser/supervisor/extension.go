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
			return fault.New(fault.PermissionDenied, "page_restricted", "The browser keeps extensions out of this page: %.200s.", strings.TrimSuffix(refusal.Message, ".")).
				WithHint("Open another tab with browser_tabs. If another extension shows a frame here, the person must close that.")
		}
	}
	return nil
}
