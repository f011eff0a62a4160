package act

import (
	"testing"

	"github.com/chromedp/cdproto/cdp"
	cdppage "github.com/chromedp/cdproto/page"
)

// After an abandoned navigation, an action waits to hear of a download.
func TestAPageFromTheCacheIsNoAbandonedNavigation(t *testing.T) {
	a := newActivity("main")
	a.reach(a.main, fetching)
	a.stopped(cdppage.EventFrameStoppedLoading{FrameID: a.main})
	if got := a.tally(); got.abandoned != 1 {
		t.Fatalf("with no document: %+v", got)
	}
	a.navigated(cdppage.EventFrameNavigated{Frame: &cdp.Frame{ID: a.main}, Type: cdppage.NavigationTypeBackForwardCacheRestore})
	if got := a.tally(); got.abandoned != 0 || got.documents != 1 {
		t.Errorf("once the page is back: %+v", got)
	}
}
