package page

import (
	"context"
	"strconv"
	"strings"

	"github.com/chromedp/cdproto/cdp"
	"github.com/chromedp/cdproto/dom"

	"gangway/internal/fault"
)

// Element is an element of one document. It holds nothing alive, and can be compared with ==.
// Once it has left the document, its methods fail in a way that [IsStale] knows.
type Element struct {
	world *world
	id    int
}

// Frame is where the element is.
func (e Element) Frame() *Frame { return e.world.frame }

// Ref is the element's short name. It is always the same, and the tab never gives it to another.
func (e Element) Ref() string {
	t := e.world.frame.tab
	t.mu.Lock()
	defer t.mu.Unlock()
	ref, known := e.world.refs[e.id]
	if !known {
		ref = t.lastRef.Add(1)
		e.world.refs[e.id] = ref
		if e.world.frame.world == e.world {
			t.refs[ref] = e
		}
	}
	return "e" + strconv.FormatInt(ref, 10)
}

// Resolve finds the element of a ref, and checks that it is still there.
func (t *Tab) Resolve(ctx context.Context, ref string) (Element, error) {
	digits, prefixed := strings.CutPrefix(ref, "e")
	number, err := strconv.ParseInt(digits, 10, 64)
	if !prefixed || err != nil || number < 1 || number > t.lastRef.Load() {
		return Element{}, fault.New(fault.NotFound, "unknown_ref", "This tab has no ref %s.", quote(ref, 40)).
			WithHint("Take one such as e12 from browser_read on this tab.")
	}
	t.mu.Lock()
	element, known := t.refs[number]
	t.mu.Unlock()
	if !known {
		return Element{}, stale()
	}
	return element, element.Eval(ctx, nil, "function () {}")
}

// onElement turns a function of an element into one of its id.
func onElement(function string) string {
	return `function (id, ...args) { const element = this.byID(id); if (!element) throw "` + ReasonStale + `"; return (` + function + ").call(this, element, ...args); }"
}

// Eval is [Frame.Eval] with the element as the first argument.
func (e Element) Eval(ctx context.Context, out any, function string, args ...any) error {
	return e.world.eval(ctx, out, onElement(function), append([]any{e.id}, args...)...)
}

// toIDs turns a function that returns an element, several or none into one that returns their ids.
func toIDs(function string) string {
	return "async function (...args) { return [(await (" + function + ").apply(this, args)) ?? []].flat().map(this.idOf); }"
}

// Elements is [Frame.Eval] for a function that returns an element, an array of them, or null.
func (f *Frame) Elements(ctx context.Context, function string, args ...any) ([]Element, error) {
	return f.currentWorld().elements(ctx, toIDs(function), args...)
}

// Elements is [Frame.Elements] with the element as the first argument.
func (e Element) Elements(ctx context.Context, function string, args ...any) ([]Element, error) {
	return e.world.elements(ctx, onElement(toIDs(function)), append([]any{e.id}, args...)...)
}

func (w *world) elements(ctx context.Context, function string, args ...any) (found []Element, err error) {
	var ids []int
	err = w.eval(ctx, &ids, function, args...)
	for _, id := range ids {
		found = append(found, Element{w, id})
	}
	return found, err
}

// Element is the element that the protocol's DOM commands know as node.
func (f *Frame) Element(ctx context.Context, node cdp.BackendNodeID) (Element, error) {
	element := Element{world: f.currentWorld()}
	if err := element.world.evalOnNode(ctx, &element.id, "function (node) { return this.idOf(node); }", node); err != nil {
		return Element{}, err
	}
	return element, nil
}

// Node is how the protocol's DOM commands know the element.
func (e Element) Node(ctx context.Context) (cdp.BackendNodeID, error) {
	object, err := e.world.call(ctx, onElement("(element) => element"), e.id)
	if err != nil {
		return 0, err
	}
	defer e.world.release(object.ObjectID)
	var described dom.DescribeNodeResult
	if err := e.Frame().Call(ctx, dom.CommandDescribeNode, dom.DescribeNodeParams{ObjectID: object.ObjectID}, &described); err != nil {
		return 0, e.Frame().staleIfRefused(err)
	}
	return described.Node.BackendNodeID, nil
}

// Describe is the element's line, as in a snapshot: masked, and led by its ref.
func (e Element) Describe(ctx context.Context) (string, error) {
	var described entry
	if err := e.Eval(ctx, &described, "function (element) { return this.describe(element); }"); err != nil {
		return "", err
	}
	return described.node(e.world, e.Frame().tab.masker()).line(brief), nil
}
