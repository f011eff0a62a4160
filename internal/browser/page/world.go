package page

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"strings"
	"sync"
	"sync/atomic"

	"github.com/chromedp/cdproto"
	"github.com/chromedp/cdproto/cdp"
	"github.com/chromedp/cdproto/dom"
	cdppage "github.com/chromedp/cdproto/page"
	"github.com/chromedp/cdproto/runtime"

	"gangway/internal/browser/devtools"
	"gangway/internal/fault"
)

// world is Gangway's JavaScript context in one document.
type world struct {
	frame *Frame
	// starting admits one caller at a time to the fields below it.
	starting chan struct{}
	context  runtime.ExecutionContextID
	library  runtime.RemoteObjectID

	// installed is a set of scripts, and adopted one of closed shadow roots.
	installed, adopted sync.Map
	// unseen is how many nodes were still out of reach after the last search for closed shadow roots.
	unseen atomic.Int64
	// refs gives the ref of each element id. The tab's lock guards it.
	refs map[int]int64
}

func newWorld(frame *Frame) *world {
	return &world{frame: frame, starting: make(chan struct{}, 1), refs: map[int]int64{}}
}

// renew replaces a world whose document has gone.
func (t *Tab) renew(old *world) {
	if old.frame.world == old {
		old.frame.world = newWorld(old.frame)
		for _, ref := range old.refs {
			delete(t.refs, ref)
		}
	}
}

func (f *Frame) currentWorld() *world {
	f.tab.mu.Lock()
	defer f.tab.mu.Unlock()
	return f.world
}

// ReasonStale is the reason of the error for an element, document or frame that has gone.
const ReasonStale = "stale_ref"

func stale() *fault.Error {
	return fault.New(fault.Conflict, ReasonStale, "The page has changed, and that part of it is gone.").WithHint("Call browser_read for fresh refs.")
}

// IsStale reports whether err says that an element, its document or its frame has gone.
func IsStale(err error) bool {
	coded, ok := errors.AsType[*fault.Error](err)
	return ok && coded.Details.Reason == ReasonStale
}

// staleIfRefused is for commands that the browser refuses only if what they name has gone.
func (f *Frame) staleIfRefused(err error) error {
	_, refused := errors.AsType[*cdproto.Error](err)
	if refused || err != nil && f.Session.Err() != nil && f.tab.Session.Err() == nil {
		return stale().WithCause(err)
	}
	return err
}

// start makes the context and its library on first use.
func (w *world) start(ctx context.Context) error {
	select {
	case w.starting <- struct{}{}:
		defer func() { <-w.starting }()
	case <-ctx.Done():
		return ctx.Err()
	}
	if w.library != "" {
		return nil
	}
	f := w.frame
	var made cdppage.CreateIsolatedWorldResult
	if err := f.Call(ctx, cdppage.CommandCreateIsolatedWorld, cdppage.CreateIsolatedWorldParams{FrameID: f.ID, WorldName: "gangway"}, &made); err != nil {
		return f.staleIfRefused(err)
	}
	result, err := w.invoke(ctx, runtime.CallFunctionOnParams{FunctionDeclaration: library(), ExecutionContextID: made.ExecutionContextID})
	if err != nil {
		return err
	}
	// After a navigation, the context's number may be that of the next page's own.
	if f.currentWorld() != w {
		return stale()
	}
	w.context, w.library = made.ExecutionContextID, result.ObjectID
	return nil
}

func (w *world) invoke(ctx context.Context, params runtime.CallFunctionOnParams) (*runtime.RemoteObject, error) {
	var called runtime.CallFunctionOnResult
	err := w.frame.Call(ctx, runtime.CommandCallFunctionOn, params, &called)
	if refusal, ok := errors.AsType[*cdproto.Error](err); ok && strings.Contains(refusal.Message, "Cannot find context") {
		w.frame.tab.mu.Lock()
		w.frame.tab.renew(w)
		w.frame.tab.mu.Unlock()
	}
	if err != nil {
		return nil, w.frame.staleIfRefused(err)
	}
	if thrown := called.ExceptionDetails; thrown != nil {
		if thrown.Exception != nil && string(thrown.Exception.Value) == `"`+ReasonStale+`"` {
			return nil, stale()
		}
		return nil, fault.New(fault.ExecutionFailed, "page_unreadable", "The page could not be examined.").
			WithHint("Reload it, or use browser_screenshot.").WithCause(errors.New(exceptionText(thrown)))
	}
	return called.Result, nil
}

// call runs a function on the library. An argument is sent as JSON, unless it is a remote object.
func (w *world) call(ctx context.Context, function string, args ...any) (*runtime.RemoteObject, error) {
	if err := w.start(ctx); err != nil {
		return nil, err
	}
	params := runtime.CallFunctionOnParams{FunctionDeclaration: function, ObjectID: w.library, AwaitPromise: new(true)}
	for _, arg := range args {
		if object, ok := arg.(runtime.RemoteObjectID); ok {
			params.Arguments = append(params.Arguments, &runtime.CallArgument{ObjectID: object})
			continue
		}
		value, err := json.Marshal(arg)
		if err != nil {
			return nil, err
		}
		params.Arguments = append(params.Arguments, &runtime.CallArgument{Value: value})
	}
	return w.invoke(ctx, params)
}

// eval returns the result as one JSON string, which is far quicker than the protocol's own copying.
func (w *world) eval(ctx context.Context, out any, function string, args ...any) error {
	result, err := w.call(ctx, "async function (...args) { return JSON.stringify(await ("+function+").apply(this, args)); }", args...)
	if err != nil || out == nil || len(result.Value) == 0 {
		return err
	}
	var text string
	if err := json.Unmarshal(result.Value, &text); err != nil {
		return err
	}
	return json.Unmarshal([]byte(text), out)
}

// evalOnNode passes a node as the function's first argument.
func (w *world) evalOnNode(ctx context.Context, out any, function string, node cdp.BackendNodeID, args ...any) error {
	if err := w.start(ctx); err != nil {
		return err
	}
	var resolved dom.ResolveNodeResult
	if err := w.frame.Call(ctx, dom.CommandResolveNode, dom.ResolveNodeParams{BackendNodeID: node, ExecutionContextID: w.context}, &resolved); err != nil {
		return w.frame.staleIfRefused(err)
	}
	defer w.release(resolved.Object.ObjectID)
	return w.eval(ctx, out, function, append([]any{resolved.Object.ObjectID}, args...)...)
}

func (w *world) release(object runtime.RemoteObjectID) {
	devtools.Send(w.frame.Session, runtime.ReleaseObject, runtime.ReleaseObjectParams{ObjectID: object})
}

// Eval calls a JavaScript function, whose `this` is the library of the script folder, and decodes its
// awaited result into out, which may be nil. The function is Gangway's own: data goes in args.
func (f *Frame) Eval(ctx context.Context, out any, function string, args ...any) error {
	return f.currentWorld().eval(ctx, out, function, args...)
}

// Install adds a script to the library, once for each document.
func (f *Frame) Install(ctx context.Context, script *Script) error {
	w := f.currentWorld()
	if _, done := w.installed.Load(script); done {
		return nil
	}
	err := w.eval(ctx, nil, fmt.Sprintf("function () { (%s)(this); }", script.linked()))
	if err == nil {
		w.installed.Store(script, true)
	}
	return err
}

// Context is the id of the frame's isolated world, until the frame next navigates.
func (f *Frame) Context(ctx context.Context) (runtime.ExecutionContextID, error) {
	w := f.currentWorld()
	if err := w.start(ctx); err != nil {
		return 0, err
	}
	return w.context, nil
}
