package desk

import (
	"context"
	"slices"

	"gangway/internal/fault"
)

type axError int32

const (
	axSuccess              axError = 0
	axIllegalArgument      axError = -25201
	axInvalidElement       axError = -25202
	axCannotComplete       axError = -25204
	axAttributeUnsupported axError = -25205
	axActionUnsupported    axError = -25206
	axNotImplemented       axError = -25208
	axDisabled             axError = -25211
)

func (e axError) explained(action string) error {
	switch e {
	case axSuccess:
		return nil
	case axInvalidElement:
		return ElementGone()
	case axCannotComplete:
		return notAnswering()
	case axDisabled:
		return notTrusted()
	case axIllegalArgument, axAttributeUnsupported, axActionUnsupported, axNotImplemented:
		return Unsupported(action)
	default:
		return fault.New(fault.ExecutionFailed, "accessibility_failed", "The application failed when asked for %s: AXError %d.", action, e).
			WithHint("Call computer_observe to see where things stand.")
	}
}

// ofReading lets pass the errors that only say that an element lacks an attribute.
func (e axError) ofReading() error {
	if e == axInvalidElement || e == axCannotComplete || e == axDisabled {
		return e.explained("reading")
	}
	return nil
}

// attribute returns 0 for one that cannot be read.
func (p *pool) attribute(element ref, name string) ref {
	var value ref
	if p.axCopy(element, p.stringOf(name), &value) != axSuccess {
		return 0
	}
	return p.own(value)
}

// inApplication gives work the element that stands for an application.
func inApplication[T any](ctx context.Context, m *mac, app App, work func(*axNode) (T, error)) (T, error) {
	return inPool(ctx, m, func(p *pool) (none T, _ error) {
		if err := p.needControl(); err != nil {
			return none, err
		}
		if p.runningApplication(app) == 0 {
			return none, ElementGone()
		}
		return work(&axNode{pool: p, element: p.own(p.axApplication(int32(app.PID))), wanted: p.wantedAttributes()})
	})
}

func (m *mac) Tree(ctx context.Context, app App, limits TreeLimits) ([]Element, bool, error) {
	tree, err := inApplication(ctx, m, app, func(root *axNode) (tree wholeTree, err error) {
		// Electron builds its tree only when asked. Others refuse the attribute.
		root.axSet(root.element, root.stringOf("AXManualAccessibility"), root.yes())
		tree.elements, tree.truncated, err = walkTrails(ctx, root, limits)
		return tree, err
	})
	return tree.elements, tree.truncated, err
}

func (m *mac) Element(ctx context.Context, app App, handle Handle) (Element, error) {
	return inApplication(ctx, m, app, func(root *axNode) (Element, error) { return elementAt(ctx, root, handle) })
}

func (m *mac) operate(ctx context.Context, app App, handle Handle, do func(*axNode) error) error {
	_, err := inApplication(ctx, m, app, func(root *axNode) (none struct{}, _ error) {
		return none, operateAt(ctx, root, handle, do)
	})
	return err
}

func (m *mac) Press(ctx context.Context, app App, handle Handle) error {
	return m.operate(ctx, app, handle, func(n *axNode) error {
		var names ref
		if err := n.axActions(n.element, &names).ofReading(); err != nil {
			return err
		}
		offered := n.items(n.own(names))
		for _, action := range []string{"AXPress", "AXPick", "AXOpen", "AXConfirm"} {
			if slices.ContainsFunc(offered, func(name ref) bool { return n.text(name) == action }) {
				return n.axPerform(n.element, n.stringOf(action)).explained("press")
			}
		}
		return n.set("AXSelected", n.yes(), "press")
	})
}

func (m *mac) Focus(ctx context.Context, app App, handle Handle) error {
	return m.operate(ctx, app, handle, func(n *axNode) error { return n.set("AXFocused", n.yes(), "focus") })
}

func (m *mac) SetValue(ctx context.Context, app App, handle Handle, value string) error {
	return m.operate(ctx, app, handle, func(n *axNode) error {
		if n.isPassword() || !n.is(n.attribute(n.element, "AXValue"), n.numberType) {
			return n.set("AXValue", n.stringOf(value), "set_value")
		}
		number, err := parseNumber(value)
		if err != nil {
			return err
		}
		return n.set("AXValue", n.send(n.class("NSNumber"), "numberWithDouble:", number), "set_value")
	})
}

func (n *axNode) settable(attribute string) bool {
	var settable bool
	status := n.axSettable(n.element, n.stringOf(attribute), &settable)
	return status == axSuccess && settable
}

// set asks first, because many elements accept a value that they then ignore.
func (n *axNode) set(attribute string, value ref, action string) error {
	if value == 0 || !n.settable(attribute) {
		return Unsupported(action)
	}
	return n.axSet(n.element, n.stringOf(attribute), value).explained(action)
}
