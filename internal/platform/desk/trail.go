package desk

import (
	"context"
	"hash/crc32"
	"iter"
	"strconv"
	"strings"

	"gangway/internal/fault"
)

// hiddenPerElement bounds how many elements a walk passes over for each that it may return.
const hiddenPerElement = 10

// trailNode is an element on Windows or macOS, where a reference to one is good
// only in the process that got it. So its Handle is the trail from the application down.
type trailNode[N any] interface {
	// Mark tells it from its siblings, as far as the system can, and stays the
	// same when its value changes.
	Mark() string
	// Hidden says that neither it nor its children show. With menus, a closed menu shows.
	Hidden(menus bool) bool
	Describe() (Element, error)
	Children() iter.Seq2[N, error]
}

// trailSteps names siblings in their order: by mark, and by number among those that share one.
type trailSteps map[uint32]int

func (s trailSteps) next(mark string) string {
	sum := crc32.ChecksumIEEE([]byte(mark))
	s[sum]++
	return strconv.FormatUint(uint64(sum), 36) + "." + strconv.Itoa(s[sum])
}

type trailWalk[N trailNode[N]] struct {
	limits    TreeLimits
	elements  []Element
	passed    int
	truncated bool
	full      bool
}

// walkTrails is Tree, for the element that stands for an application.
func walkTrails[N trailNode[N]](ctx context.Context, app N, limits TreeLimits) ([]Element, bool, error) {
	walk := trailWalk[N]{limits: limits}
	err := walk.descend(ctx, app, "", 0)
	return walk.elements, walk.truncated, err
}

func (w *trailWalk[N]) descend(ctx context.Context, parent N, trail string, depth int) error {
	steps := trailSteps{}
	for child, err := range parent.Children() {
		if err == nil {
			err = ctx.Err()
		}
		if err != nil {
			return unlessVanished(err)
		}
		handle := trail + "/" + steps.next(child.Mark())
		switch {
		case child.Hidden(w.limits.Menus):
			w.passed++
			w.full = w.passed > hiddenPerElement*w.limits.Elements
		case depth >= w.limits.Depth:
			w.truncated = true
			return nil
		case len(w.elements) >= w.limits.Elements:
			w.full = true
		default:
			if err := w.visit(ctx, child, handle, depth); err != nil {
				return err
			}
		}
		if w.full {
			w.truncated = true
			return nil
		}
	}
	return nil
}

func (w *trailWalk[N]) visit(ctx context.Context, node N, handle string, depth int) error {
	element, err := describeAt(node, Handle(handle))
	if err != nil {
		return unlessVanished(err)
	}
	element.Depth = depth
	w.elements = append(w.elements, element)
	// Its children may be its text.
	if element.Password {
		return nil
	}
	return w.descend(ctx, node, handle, depth+1)
}

// unlessVanished lets a walk go on past an element that went away under it.
func unlessVanished(err error) error {
	if fault.From(err).Details.Reason == ReasonGone {
		return nil
	}
	return err
}

func describeAt[N trailNode[N]](node N, handle Handle) (Element, error) {
	element, err := node.Describe()
	element.Handle = handle
	characters := 0
	for offset := range element.Value {
		if characters++; characters > MaxValue {
			element.Value = strings.Clone(element.Value[:offset])
			break
		}
	}
	return element, err
}

// elementAt is Element, for the element that stands for an application.
func elementAt[N trailNode[N]](ctx context.Context, app N, handle Handle) (Element, error) {
	node, err := followTrail(ctx, app, handle)
	if err != nil {
		return Element{}, err
	}
	return describeAt(node, handle)
}

// operateAt does something to an element. One that goes meanwhile may have gone
// because of it, as a button that quits does.
func operateAt[N trailNode[N]](ctx context.Context, app N, handle Handle, do func(N) error) error {
	node, err := followTrail(ctx, app, handle)
	if err != nil {
		return err
	}
	if err = do(node); err != nil && unlessVanished(err) == nil {
		return fault.From(err).AfterSideEffects()
	}
	return err
}

// followTrail finds the element that walkTrails gave a handle. It fails once
// ctx has ended, so that an abandoned search never leads to a late action.
func followTrail[N trailNode[N]](ctx context.Context, app N, handle Handle) (node N, err error) {
	node = app
	for step := range strings.SplitSeq(strings.TrimPrefix(string(handle), "/"), "/") {
		if node, err = childAt(ctx, node, step); err != nil {
			break
		}
	}
	return node, err
}

func childAt[N trailNode[N]](ctx context.Context, parent N, step string) (none N, _ error) {
	steps := trailSteps{}
	for child, err := range parent.Children() {
		if err == nil {
			err = ctx.Err()
		}
		if err != nil || steps.next(child.Mark()) == step {
			return child, err
		}
	}
	return none, ElementGone()
}
