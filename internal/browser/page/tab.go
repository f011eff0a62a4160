// Package page follows one browser tab across its frames and processes, and reads it.
// Its scripts run in an isolated world, which the page can neither see nor tamper with.
package page

import (
	"context"
	"sync"
	"sync/atomic"

	"github.com/chromedp/cdproto/cdp"
	"github.com/chromedp/cdproto/dom"
	"github.com/chromedp/cdproto/inspector"
	cdppage "github.com/chromedp/cdproto/page"
	"github.com/chromedp/cdproto/target"

	"gangway/internal/browser/devtools"
	"gangway/internal/fault"
)

// Shared is what outlives a Tab. One serves all the tabs of a supervisor, and its zero value is ready.
type Shared struct {
	secrets secrets
	// lastRefs keeps a target that is attached again from reusing its refs.
	lastRefs sync.Map
}

// Tab is a page target. It lives as long as its session, and is safe for concurrent use.
type Tab struct {
	ID      target.ID
	Session *devtools.Session

	shared        *Shared
	lastRef       *atomic.Int64
	emulatesFocus atomic.Bool
	// silent is the set of sessions whose process has stopped answering.
	silent sync.Map
	// ready is closed when the frames that were there before the session are known.
	ready chan struct{}

	mu        sync.Mutex
	main      *Frame
	frames    map[cdp.FrameID]*Frame
	refs      map[int64]Element
	watchers  []func(*devtools.Session)
	url       string
	loading   bool
	dialog    *Dialog
	blocked   context.Context
	block     context.CancelFunc
	console   console
	passwords passwords
}

// Dialog is an alert, confirm, prompt or beforeunload. The page stands still until it is answered.
type Dialog struct {
	Type    string
	Message string
	Default string
	// Session is where to answer it.
	Session *devtools.Session
}

// New starts to follow a tab. It does not wait, so it works on a page that hangs.
func New(id target.ID, session *devtools.Session, shared *Shared) *Tab {
	lastRef, _ := shared.lastRefs.LoadOrStore(id, new(atomic.Int64))
	t := &Tab{
		ID: id, Session: session, shared: shared, lastRef: lastRef.(*atomic.Int64), ready: make(chan struct{}),
		frames: map[cdp.FrameID]*Frame{}, refs: map[int64]Element{},
	}
	t.blocked, t.block = context.WithCancel(context.Background())
	t.main = t.place(cdp.FrameID(id), "", session)
	on(t, session, cdppage.FrameStartedLoading, func(e cdppage.EventFrameStartedLoading) { t.loading = t.loading || e.FrameID == t.main.ID })
	on(t, session, cdppage.FrameStoppedLoading, func(e cdppage.EventFrameStoppedLoading) { t.loading = t.loading && e.FrameID != t.main.ID })
	on(t, session, inspector.TargetCrashed, func(inspector.EventTargetCrashed) {
		t.setDialog(nil)
		t.leaveDocument(t.main)
	})
	listed := t.follow(session)
	go func() {
		defer close(t.ready)
		t.takeTree(session, listed)
	}()
	return t
}

// Ready waits until the page has first answered. A navigation that starts sooner may send no events.
func (t *Tab) Ready(ctx context.Context) error {
	return t.unlessBlocked(ctx, func(ctx context.Context) error {
		select {
		case <-t.ready:
			return nil
		case <-ctx.Done():
			return ctx.Err()
		}
	})
}

// on handles an event under the tab's lock.
func on[E any](t *Tab, session *devtools.Session, event cdp.Event[E], handle func(E)) {
	devtools.On(session, event, func(e E) {
		t.mu.Lock()
		defer t.mu.Unlock()
		handle(e)
	})
}

// follow turns on what a tab needs in each of its processes, and asks for the frames there.
func (t *Tab) follow(session *devtools.Session) *devtools.Pending {
	on(t, session, cdppage.JavascriptDialogOpening, func(e cdppage.EventJavascriptDialogOpening) {
		t.setDialog(&Dialog{Type: string(e.Type), Message: e.Message, Default: e.DefaultPrompt, Session: session})
	})
	on(t, session, cdppage.JavascriptDialogClosed, func(cdppage.EventJavascriptDialogClosed) { t.setDialog(nil) })
	t.followFrames(session)
	devtools.Send(session, cdppage.Enable, cdppage.EnableParams{})
	t.followConsole(session)
	devtools.Send(session, dom.Enable, dom.EnableParams{})
	devtools.Send(session, target.SetAutoAttach, target.SetAutoAttachParams{
		AutoAttach: true, Flatten: new(true), Filter: target.Filter{{Type: "iframe"}},
	})
	return session.Start(cdppage.CommandGetFrameTree, nil)
}

// EachSession calls watch with the tab's session and that of each frame in another process,
// now and as they come. Like an event handler, watch must not wait.
func (t *Tab) EachSession(watch func(*devtools.Session)) {
	t.mu.Lock()
	t.watchers = append(t.watchers, watch)
	sessions := map[*devtools.Session]bool{}
	for _, frame := range t.frames {
		sessions[frame.Session] = true
	}
	t.mu.Unlock()
	for session := range sessions {
		watch(session)
	}
}

// URL is the address of the main frame, not masked. It is empty until the page has first answered.
func (t *Tab) URL() string {
	t.mu.Lock()
	defer t.mu.Unlock()
	return WithoutPassword(t.url)
}

// Loading reports whether the browser shows the tab as busy.
func (t *Tab) Loading() bool {
	t.mu.Lock()
	defer t.mu.Unlock()
	return t.loading
}

// Dialog is the dialog that is open, or nil. Its text is not masked.
func (t *Tab) Dialog() *Dialog {
	t.mu.Lock()
	defer t.mu.Unlock()
	return t.dialog
}

func (t *Tab) setDialog(dialog *Dialog) {
	switch {
	case dialog != nil:
		t.block()
	case t.dialog != nil:
		t.blocked, t.block = context.WithCancel(context.Background())
	}
	t.dialog = dialog
}

// ReasonDialog is the reason of the error of a call that a dialog holds up.
const ReasonDialog = "dialog_open"

// Call is session.Call, except that it fails as soon as a dialog is open, since no reply would come.
func (t *Tab) Call(ctx context.Context, session *devtools.Session, method string, params, result any) error {
	return t.unlessBlocked(ctx, func(ctx context.Context) error { return session.Call(ctx, method, params, result) })
}

func (t *Tab) unlessBlocked(ctx context.Context, wait func(context.Context) error) error {
	t.mu.Lock()
	blocked := t.blocked
	t.mu.Unlock()
	if blocked.Err() == nil {
		ctx, cancel := context.WithCancel(ctx)
		defer cancel()
		defer context.AfterFunc(blocked, cancel)()
		if err := wait(ctx); err == nil || blocked.Err() == nil {
			return err
		}
	}
	what := "a dialog"
	if dialog := t.Dialog(); dialog != nil {
		what += " (" + dialog.Type + "): " + quote(t.Mask(dialog.Message), longestName)
	}
	return fault.New(fault.Conflict, ReasonDialog, "The page waits on %s.", what).
		WithHint("Call browser_act with action=accept_dialog or dismiss_dialog.")
}
