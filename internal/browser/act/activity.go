package act

import (
	"maps"
	"sync"
	"time"

	"github.com/chromedp/cdproto/cdp"
	"github.com/chromedp/cdproto/network"
	cdppage "github.com/chromedp/cdproto/page"

	"gangway/internal/browser/devtools"
)

// stage is how far a navigation has got.
type stage int

const (
	loaded stage = iota
	requested
	// While a frame is fetching, the browser holds back commands to it.
	fetching
	committed
	parsed
)

// startPatience is how long a navigation that a page asked for may take to begin. Some never do.
const startPatience = time.Second

type navigation struct {
	stage stage
	began time.Time
}

type transfer struct {
	began   time.Time
	session *devtools.Session
	frame   cdp.FrameID
	// scripted ones bring code or data, with which the page may yet change.
	scripted bool
}

// requestEvent is the little that is needed of the largest and most frequent events.
type requestEvent struct {
	RequestID string      `json:"requestId"`
	LoaderID  string      `json:"loaderId"`
	FrameID   cdp.FrameID `json:"frameId"`
	Type      string      `json:"type"`
}

// tally counts what has happened in a tab. Two of them tell what an action set off.
type tally struct {
	documents, windows, choosers int
	// abandoned navigations of the main frame brought no document, as a download does not.
	abandoned int
	// progress goes up whenever a navigation moves on or a scripted request ends.
	progress int
}

// activity follows the navigations and requests of a tab.
type activity struct {
	main cdp.FrameID

	mu           sync.Mutex
	counts       tally
	navigations  map[cdp.FrameID]navigation
	transfers    map[string]transfer
	lastTransfer time.Time
	chooser      cdppage.EventFileChooserOpened
}

func newActivity(main cdp.FrameID) *activity {
	return &activity{main: main, navigations: map[cdp.FrameID]navigation{}, transfers: map[string]transfer{}}
}

func note[E any](lock sync.Locker, session *devtools.Session, event cdp.Event[E], handle func(E)) {
	devtools.On(session, event, func(e E) {
		lock.Lock()
		defer lock.Unlock()
		handle(e)
	})
}

func (a *activity) followPage(session *devtools.Session) {
	note(&a.mu, session, cdppage.FrameRequestedNavigation, func(e cdppage.EventFrameRequestedNavigation) {
		if e.Disposition == cdppage.ClientNavigationDispositionCurrentTab && a.navigations[e.FrameID].stage != fetching {
			a.reach(e.FrameID, requested)
		}
	})
	note(&a.mu, session, cdppage.FrameStartedNavigating, func(e cdppage.EventFrameStartedNavigating) {
		if e.NavigationType != "sameDocument" && e.NavigationType != "historySameDocument" {
			a.reach(e.FrameID, fetching)
		}
	})
	note(&a.mu, session, cdppage.NavigatedWithinDocument, func(e cdppage.EventNavigatedWithinDocument) {
		if a.navigations[e.FrameID].stage == requested {
			a.reach(e.FrameID, loaded)
		}
	})
	note(&a.mu, session, cdppage.FrameNavigated, a.navigated)
	note(&a.mu, session, cdppage.DomContentEventFired, func(cdppage.EventDomContentEventFired) {
		if a.navigations[a.main].stage == committed {
			a.reach(a.main, parsed)
		}
	})
	note(&a.mu, session, cdppage.FrameStoppedLoading, a.stopped)
	note(&a.mu, session, cdppage.FrameDetached, func(e cdppage.EventFrameDetached) { a.leave(e.FrameID, loaded) })
	note(&a.mu, session, cdppage.WindowOpen, func(cdppage.EventWindowOpen) { a.counts.windows++ })
	note(&a.mu, session, cdppage.FileChooserOpened, func(e cdppage.EventFileChooserOpened) {
		a.chooser = e
		a.counts.choosers++
	})
}

func (a *activity) stopped(e cdppage.EventFrameStoppedLoading) {
	if e.FrameID == a.main && a.navigations[a.main].stage == fetching {
		a.counts.abandoned++
	}
	a.reach(e.FrameID, loaded)
}

func (a *activity) navigated(e cdppage.EventFrameNavigated) {
	if e.Frame.ID == a.main {
		// A page that comes back from the browser's cache is announced after its loading has stopped.
		if e.Type == cdppage.NavigationTypeBackForwardCacheRestore && a.navigations[a.main].stage == loaded {
			a.counts.abandoned--
		}
		a.counts.documents++
		clear(a.transfers)
		maps.DeleteFunc(a.navigations, func(frame cdp.FrameID, _ navigation) bool { return frame != a.main })
	}
	if e.Type == cdppage.NavigationTypeBackForwardCacheRestore {
		a.leave(e.Frame.ID, loaded)
	} else {
		a.leave(e.Frame.ID, committed)
	}
}

// leave forgets the requests of a document that has gone, whose end is never announced.
func (a *activity) leave(frame cdp.FrameID, next stage) {
	maps.DeleteFunc(a.transfers, func(_ string, t transfer) bool { return t.frame == frame })
	a.reach(frame, next)
}

func (a *activity) reach(frame cdp.FrameID, next stage) {
	a.counts.progress++
	now, known := a.navigations[frame]
	if now.stage = next; !known || next <= fetching {
		now.began = time.Now()
	}
	if a.navigations[frame] = now; next == loaded {
		delete(a.navigations, frame)
	}
}

func (a *activity) followNetwork(session *devtools.Session) {
	note(&a.mu, session, cdp.Event[requestEvent]{Method: network.RequestWillBeSent.Method}, func(e requestEvent) {
		switch e.Type {
		case "XHR", "Fetch", "Script", "Stylesheet", "Image", "Font":
			// A worker's script has no loader, and ends in a session of its own.
			if e.LoaderID != "" {
				a.lastTransfer = time.Now()
				a.transfers[e.RequestID] = transfer{a.lastTransfer, session, e.FrameID, e.Type != "Image" && e.Type != "Font"}
			}
		}
	})
	for _, method := range []string{network.LoadingFinished.Method, network.LoadingFailed.Method} {
		note(&a.mu, session, cdp.Event[requestEvent]{Method: method}, func(e requestEvent) {
			if ended, known := a.transfers[e.RequestID]; known {
				delete(a.transfers, e.RequestID)
				if a.lastTransfer = time.Now(); ended.scripted {
					a.counts.progress++
				}
			}
		})
	}
	// Bodies are never asked for, so the browser need not keep them.
	devtools.Send(session, network.Enable, network.EnableParams{MaxTotalBufferSize: new(int64(0)), MaxResourceBufferSize: new(int64(0)), MaxPostDataSize: new(int64(1))})
	a.mu.Lock()
	defer a.mu.Unlock()
	a.lastTransfer = time.Now()
}

func (a *activity) tally() tally {
	a.mu.Lock()
	defer a.mu.Unlock()
	return a.counts
}

func (n navigation) current() stage {
	if n.stage == requested && time.Since(n.began) > startPatience {
		return loaded
	}
	return n.stage
}

func (a *activity) stageOf(frame cdp.FrameID) stage {
	a.mu.Lock()
	defer a.mu.Unlock()
	return a.navigations[frame].current()
}

// stay records that the main frame's navigation was called off, which no event says.
func (a *activity) stay() {
	a.mu.Lock()
	defer a.mu.Unlock()
	a.reach(a.main, loaded)
}

// arriving reports whether a navigation of the main frame that began after a moment still lacks its document.
func (a *activity) arriving(since time.Time) bool {
	a.mu.Lock()
	defer a.mu.Unlock()
	now := a.navigations[a.main]
	return now.current() != loaded && now.stage != parsed && !now.began.Before(since)
}

// busy reports whether any navigation or scripted request that began after a moment goes on.
func (a *activity) busy(since time.Time) bool {
	a.mu.Lock()
	defer a.mu.Unlock()
	for _, n := range a.navigations {
		if n.current() != loaded && !n.began.Before(since) {
			return true
		}
	}
	for _, t := range a.transfers {
		if t.scripted && !t.began.Before(since) && t.session.Err() == nil {
			return true
		}
	}
	return false
}

// idleFor reports whether no request has been under way for so long.
func (a *activity) idleFor(span time.Duration) bool {
	a.mu.Lock()
	defer a.mu.Unlock()
	maps.DeleteFunc(a.transfers, func(_ string, t transfer) bool { return t.session.Err() != nil })
	return len(a.transfers) == 0 && time.Since(a.lastTransfer) >= span
}

func (a *activity) lastChooser() cdppage.EventFileChooserOpened {
	a.mu.Lock()
	defer a.mu.Unlock()
	return a.chooser
}
