package page

import (
	"cmp"
	"context"
	"slices"
	"sync/atomic"

	"github.com/chromedp/cdproto/cdp"
	"github.com/chromedp/cdproto/dom"
	cdppage "github.com/chromedp/cdproto/page"
	"github.com/chromedp/cdproto/target"

	"gangway/internal/browser/devtools"
)

// Frame is a frame in one process. If it moves to another, a new Frame takes its place.
type Frame struct {
	ID      cdp.FrameID
	Session *devtools.Session

	tab   *Tab
	order int64

	// The tab's lock guards these.
	parentID cdp.FrameID
	world    *world
	owner    Element
}

var framesSeen atomic.Int64

// Main is the top frame.
func (t *Tab) Main() *Frame { return t.main }

// Parent is the frame that holds this one. It is nil for the main frame, or once the parent has gone.
func (f *Frame) Parent() *Frame {
	f.tab.mu.Lock()
	defer f.tab.mu.Unlock()
	return f.tab.frames[f.parentID]
}

// Call sends a command to the frame's process, as [Tab.Call] does.
func (f *Frame) Call(ctx context.Context, method string, params, result any) error {
	return f.tab.Call(ctx, f.Session, method, params, result)
}

// Frames lists all frames, the main one first, and makes their closed shadow roots known to scripts.
// A frame in another process that does not answer is left out.
func (t *Tab) Frames(ctx context.Context) ([]*Frame, error) {
	if err := t.Ready(ctx); err != nil {
		return nil, err
	}
	return t.survey(ctx, t.knownFrames())
}

func (t *Tab) knownFrames() (frames []*Frame) {
	t.mu.Lock()
	defer t.mu.Unlock()
	for _, frame := range t.frames {
		frames = append(frames, frame)
	}
	slices.SortFunc(frames, func(a, b *Frame) int { return cmp.Compare(a.order, b.order) })
	return frames
}

// Owner is the element of the parent frame that holds this one.
func (f *Frame) Owner(ctx context.Context) (Element, error) {
	f.tab.mu.Lock()
	parent, owner := f.tab.frames[f.parentID], f.owner
	known := parent != nil && owner.world == parent.world
	f.tab.mu.Unlock()
	if parent == nil {
		return Element{}, stale()
	}
	if known {
		return owner, nil
	}
	var found dom.GetFrameOwnerResult
	if err := parent.Call(ctx, dom.CommandGetFrameOwner, dom.GetFrameOwnerParams{FrameID: f.ID}, &found); err != nil {
		return Element{}, parent.staleIfRefused(err)
	}
	owner, err := parent.Element(ctx, found.BackendNodeID)
	f.tab.mu.Lock()
	defer f.tab.mu.Unlock()
	f.owner = owner
	return owner, err
}

func (t *Tab) followFrames(session *devtools.Session) {
	on(t, session, cdppage.FrameAttached, func(e cdppage.EventFrameAttached) { t.place(e.FrameID, e.ParentFrameID, session) })
	on(t, session, cdppage.FrameDetached, func(e cdppage.EventFrameDetached) {
		if frame := t.frames[e.FrameID]; frame != nil && frame.Session == session {
			t.remove(frame)
		}
	})
	on(t, session, cdppage.FrameNavigated, func(e cdppage.EventFrameNavigated) { t.navigated(session, e) })
	on(t, session, cdppage.NavigatedWithinDocument, func(e cdppage.EventNavigatedWithinDocument) {
		if e.FrameID == t.main.ID {
			t.url = e.URL
		}
	})
	devtools.On(session, target.AttachedToTarget, func(e target.EventAttachedToTarget) {
		if e.TargetInfo.Type == "iframe" {
			t.attached(session.Conn().Session(e.SessionID), e.TargetInfo)
		}
	})
	on(t, session, target.DetachedFromTarget, func(target.EventDetachedFromTarget) {
		for _, frame := range t.frames {
			if frame.Session.Err() != nil {
				t.remove(frame)
			}
		}
	})
}

func (t *Tab) attached(session *devtools.Session, info *target.Info) {
	t.mu.Lock()
	t.place(cdp.FrameID(info.TargetID), info.ParentFrameID, session)
	watchers := t.watchers
	t.mu.Unlock()
	go t.takeTree(session, t.follow(session))
	for _, watch := range watchers {
		watch(session)
	}
}

func (t *Tab) navigated(session *devtools.Session, e cdppage.EventFrameNavigated) {
	frame := t.main
	if e.Frame.ParentID != "" || session != t.Session {
		frame = t.place(e.Frame.ID, e.Frame.ParentID, session)
	} else {
		t.url = addressOf(e.Frame)
		t.console.newPage()
		t.setDialog(nil)
	}
	t.leaveDocument(frame)
	// The frames of a page that comes back from the cache are not announced again.
	if e.Type == cdppage.NavigationTypeBackForwardCacheRestore {
		go t.takeTree(session, session.Start(cdppage.CommandGetFrameTree, nil))
	}
}

func addressOf(frame *cdp.Frame) string {
	return cmp.Or(frame.UnreachableURL, frame.URL+frame.URLFragment)
}

// takeTree adds the frames that no event has told of.
func (t *Tab) takeTree(session *devtools.Session, listed *devtools.Pending) {
	var result cdppage.GetFrameTreeResult
	if listed.Wait(session.Context(), &result) != nil {
		return
	}
	t.mu.Lock()
	defer t.mu.Unlock()
	if session == t.Session && t.url == "" {
		t.url = addressOf(result.FrameTree.Frame)
	}
	for queue := []*cdppage.FrameTree{result.FrameTree}; len(queue) > 0 && session.Err() == nil; queue = append(queue[1:], queue[0].ChildFrames...) {
		listed := queue[0].Frame
		if frame := t.frames[listed.ID]; frame != nil {
			frame.parentID = cmp.Or(frame.parentID, listed.ParentID)
		} else if listed.ParentID != "" {
			t.place(listed.ID, listed.ParentID, session)
		}
	}
}

// place records that a frame is in a session's process.
func (t *Tab) place(id, parent cdp.FrameID, session *devtools.Session) *Frame {
	if frame := t.frames[id]; frame != nil {
		if frame.Session == session {
			return frame
		}
		parent = cmp.Or(parent, frame.parentID)
		t.remove(frame)
	}
	frame := &Frame{ID: id, Session: session, tab: t, order: framesSeen.Add(1), parentID: parent}
	frame.world = newWorld(frame)
	t.frames[id] = frame
	return frame
}

func (t *Tab) remove(frame *Frame) {
	if frame != t.main {
		t.leaveDocument(frame)
		delete(t.frames, frame.ID)
	}
}

// leaveDocument forgets a frame's world, refs and children. Those in other processes detach by themselves.
func (t *Tab) leaveDocument(frame *Frame) {
	t.renew(frame.world)
	for _, child := range t.frames {
		if child.parentID == frame.ID && child.Session == frame.Session {
			t.remove(child)
		}
	}
}
