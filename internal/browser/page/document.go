package page

import (
	"context"

	"github.com/chromedp/cdproto/cdp"
)

// Document is what a frame shows at one time. It serves scripts whose result mixes
// elements, as the numbers that idOf gives, with other data.
type Document struct{ world *world }

// Document is the one that the frame shows now.
func (f *Frame) Document() Document { return Document{f.currentWorld()} }

// Document is the one that the element is in.
func (e Element) Document() Document { return Document{e.world} }

// Eval is [Frame.Eval], but never in a later document.
func (d Document) Eval(ctx context.Context, out any, function string, args ...any) error {
	return d.world.eval(ctx, out, function, args...)
}

// Element is the one with a number.
func (d Document) Element(id int) Element { return Element{d.world, id} }

// EvalOnNode passes a node, which need not be in the document, as the function's first argument.
func (d Document) EvalOnNode(ctx context.Context, out any, function string, node cdp.BackendNodeID, args ...any) error {
	return d.world.evalOnNode(ctx, out, function, node, args...)
}

// HasFrame reports whether a frame is in the tab now.
func (t *Tab) HasFrame(id cdp.FrameID) bool {
	t.mu.Lock()
	defer t.mu.Unlock()
	return t.frames[id] != nil
}
