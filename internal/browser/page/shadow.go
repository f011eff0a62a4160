package page

import (
	"context"
	"slices"
	"sync"
	"time"

	"github.com/chromedp/cdproto/cdp"
	"github.com/chromedp/cdproto/dom"

	"gangway/internal/browser/devtools"
)

// framePatience is how long a frame in another process may hold up the rest of the page.
const framePatience = 4 * time.Second

// survey looks for closed shadow roots in each process, and returns the frames of those that answer.
func (t *Tab) survey(ctx context.Context, frames []*Frame) ([]*Frame, error) {
	bySession := map[*devtools.Session][]*Frame{}
	for _, frame := range frames {
		bySession[frame.Session] = append(bySession[frame.Session], frame)
	}
	var others sync.WaitGroup
	var silent sync.Map
	for session, local := range bySession {
		if session != t.Session {
			others.Go(func() {
				ctx, cancel := context.WithTimeout(ctx, framePatience)
				defer cancel()
				if err := findClosedRoots(ctx, local); err != nil && !IsStale(err) {
					silent.Store(session, true)
				}
			})
		}
	}
	err := findClosedRoots(ctx, bySession[t.Session])
	others.Wait()
	if err != nil && !IsStale(err) {
		return nil, err
	}
	return slices.DeleteFunc(frames, func(frame *Frame) bool {
		_, is := silent.Load(frame.Session)
		return is
	}), nil
}

// findClosedRoots hands the closed shadow roots of one process to its frames' scripts. That takes a
// copy of the whole DOM, so it is done only when the debugger counts nodes that scripts cannot.
func findClosedRoots(ctx context.Context, frames []*Frame) error {
	top := frames[0].currentWorld()
	// A page that changes between the two counts gets a second chance.
	for range 2 {
		if unseen, err := countUnseen(ctx, frames); err != nil || unseen == 0 || unseen == top.unseen.Load() {
			return err
		}
	}
	for _, frame := range frames {
		if err := frame.currentWorld().adoptClosedRoots(ctx); err != nil && !IsStale(err) {
			return err
		}
	}
	unseen, err := countUnseen(ctx, frames)
	top.unseen.Store(unseen)
	return err
}

func countUnseen(ctx context.Context, frames []*Frame) (int64, error) {
	var seen int64
	for _, frame := range frames {
		var nodes int64
		if err := frame.Eval(ctx, &nodes, "function () { return this.census(); }"); err != nil && !IsStale(err) {
			return 0, err
		}
		seen += nodes
	}
	// The empty query matches every node, and only their number comes back.
	var search dom.PerformSearchResult
	if err := frames[0].Call(ctx, dom.CommandPerformSearch, dom.PerformSearchParams{}, &search); err != nil {
		return 0, frames[0].staleIfRefused(err)
	}
	devtools.Send(frames[0].Session, dom.DiscardSearchResults, dom.DiscardSearchResultsParams{SearchID: search.SearchID})
	return search.ResultCount - seen, nil
}

// skeleton is what is needed of a cdp.Node.
type skeleton struct {
	ID          cdp.BackendNodeID  `json:"backendNodeId"`
	RootType    cdp.ShadowRootType `json:"shadowRootType"`
	Children    []skeleton         `json:"children"`
	ShadowRoots []skeleton         `json:"shadowRoots"`
}

func (s skeleton) closedRoots(found []cdp.BackendNodeID) []cdp.BackendNodeID {
	if s.RootType == cdp.ShadowRootTypeClosed {
		found = append(found, s.ID)
	}
	for _, below := range slices.Concat(s.ShadowRoots, s.Children) {
		found = below.closedRoots(found)
	}
	return found
}

func (w *world) adoptClosedRoots(ctx context.Context) error {
	document, err := w.call(ctx, "() => document")
	if err != nil {
		return err
	}
	defer w.release(document.ObjectID)
	var described struct {
		Node skeleton `json:"node"`
	}
	err = w.frame.Call(ctx, dom.CommandDescribeNode, dom.DescribeNodeParams{ObjectID: document.ObjectID, Depth: new(int64(-1)), Pierce: new(true)}, &described)
	if err != nil {
		return w.frame.staleIfRefused(err)
	}
	for _, root := range described.Node.closedRoots(nil) {
		if _, done := w.adopted.Load(root); done {
			continue
		}
		if err := w.evalOnNode(ctx, nil, "function (root) { this.adopt(root); }", root); err != nil && !IsStale(err) {
			return err
		}
		w.adopted.Store(root, true)
	}
	return nil
}
