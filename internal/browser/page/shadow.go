package page

import (
	"context"
	"errors"
	"slices"
	"sync"
	"time"

	"github.com/chromedp/cdproto/cdp"
	"github.com/chromedp/cdproto/dom"
	"github.com/chromedp/cdproto/runtime"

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
	for session, local := range bySession {
		if session != t.Session && !t.isSilent(session) {
			others.Go(func() {
				patient, cancel := context.WithTimeout(ctx, framePatience)
				defer cancel()
				if err := findClosedRoots(patient, local); errors.Is(err, context.DeadlineExceeded) {
					t.passOver(session)
				}
			})
		}
	}
	err := findClosedRoots(ctx, bySession[t.Session])
	others.Wait()
	if err != nil && !IsStale(err) {
		return nil, err
	}
	return slices.DeleteFunc(frames, func(frame *Frame) bool { return t.isSilent(frame.Session) }), ctx.Err()
}

// passOver leaves a process out of reads until it answers again, so that it delays only one.
func (t *Tab) passOver(session *devtools.Session) {
	if _, already := t.silent.LoadOrStore(session, true); already {
		return
	}
	go func() {
		defer t.silent.Delete(session)
		_ = devtools.Do(session.Context(), session, runtime.Evaluate, runtime.EvaluateParams{Expression: "0"}) // Any end to the wait will do.
	}()
}

func (t *Tab) isSilent(session *devtools.Session) bool {
	_, silent := t.silent.Load(session)
	return silent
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
	ChildCount  int                `json:"childNodeCount"`
	Children    []skeleton         `json:"children"`
	ShadowRoots []skeleton         `json:"shadowRoots"`
}

// levelsAtOnce keeps a reply within the nesting that the protocol allows.
const levelsAtOnce = 48

func (w *world) adoptClosedRoots(ctx context.Context) error {
	document, err := w.call(ctx, "() => document")
	if err != nil {
		return err
	}
	defer w.release(document.ObjectID)
	return w.adoptFrom(ctx, dom.DescribeNodeParams{ObjectID: document.ObjectID})
}

func (w *world) adoptFrom(ctx context.Context, top dom.DescribeNodeParams) error {
	var described struct {
		Node skeleton `json:"node"`
	}
	top.Depth, top.Pierce = new(int64(levelsAtOnce)), new(true)
	if err := w.frame.Call(ctx, dom.CommandDescribeNode, top, &described); err != nil {
		return w.frame.staleIfRefused(err)
	}
	return w.adoptBelow(ctx, described.Node)
}

func (w *world) adoptBelow(ctx context.Context, above skeleton) error {
	for _, node := range slices.Concat(above.ShadowRoots, above.Children) {
		err := w.adopt(ctx, node)
		switch {
		case err != nil, node.RootType == cdp.ShadowRootTypeUserAgent:
		case node.ChildCount > 0 && len(node.Children) == 0:
			err = w.adoptFrom(ctx, dom.DescribeNodeParams{BackendNodeID: node.ID})
		default:
			err = w.adoptBelow(ctx, node)
		}
		if err != nil && !IsStale(err) {
			return err
		}
	}
	return nil
}

func (w *world) adopt(ctx context.Context, node skeleton) error {
	if node.RootType != cdp.ShadowRootTypeClosed {
		return nil
	}
	if _, done := w.adopted.Load(node.ID); done {
		return nil
	}
	err := w.evalOnNode(ctx, nil, "function (root) { this.adopt(root); }", node.ID)
	if err == nil {
		w.adopted.Store(node.ID, true)
	}
	return err
}
