package desk

import (
	"context"
	"errors"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/godbus/dbus/v5"

	"gangway/internal/fault"
)

// atspiDefaultActions are what toolkits call the action of a click, the best
// first. An element's first action may be anything, such as deleting its text.
var atspiDefaultActions = []string{"toggle", "check", "uncheck", "click", "press", "jump", "activate", "open", "select", "showmenu", "dodefault"}

func (d *linuxDesktop) Press(ctx context.Context, _ App, handle Handle) error {
	return d.operate(ctx, handle, func(node *atspiNode) error {
		names, err := node.actions(ctx)
		if err != nil {
			return err
		}
		for _, name := range atspiDefaultActions {
			if index := slices.Index(names, name); index >= 0 {
				return node.do(ctx, "press", "Action.DoAction", int32(index))
			}
		}
		if !node.states.any(atspiSelectable) {
			return Unsupported("press")
		}
		// A tab or a row is chosen through its parent.
		var index int32
		parent := atspiNode{bus: node.bus}
		if err := errors.Join(node.call(ctx, "Accessible.GetIndexInParent", &index), node.bus.get(ctx, node.ref, "Accessible.Parent", &parent.ref)); err != nil {
			return err
		}
		return parent.do(ctx, "press", "Selection.SelectChild", index)
	})
}

func (d *linuxDesktop) Focus(ctx context.Context, _ App, handle Handle) error {
	return d.operate(ctx, handle, func(node *atspiNode) error { return node.do(ctx, "focus", "Component.GrabFocus") })
}

func (d *linuxDesktop) SetValue(ctx context.Context, _ App, handle Handle, value string) error {
	return d.operate(ctx, handle, func(node *atspiNode) error {
		switch {
		case node.offers("Value"):
			return node.setNumber(ctx, value)
		case node.offers("EditableText") && node.editable():
			if strings.ContainsRune(value, 0) {
				return fault.New(fault.InvalidRequest, "invalid_value", "A field cannot hold a NUL character.").WithHint("Leave it out.")
			}
			return node.do(ctx, "fill", "EditableText.SetTextContents", value)
		case node.is(atspiComboBox) && node.offers("Selection"):
			return node.choose(ctx, value)
		}
		return Unsupported("fill")
	})
}

func (d *linuxDesktop) operate(ctx context.Context, handle Handle, action func(*atspiNode) error) error {
	node, _, err := d.find(ctx, handle)
	if err != nil {
		return err
	}
	return atspiFailure(ctx, action(node))
}

func (n *atspiNode) actions(ctx context.Context) ([]string, error) {
	var count int32
	if !n.offers("Action") {
		return nil, nil
	}
	if err := n.bus.get(ctx, n.ref, "Action.NActions", &count); err != nil {
		return nil, err
	}
	names := make([]string, min(max(count, 0), atspiManyChildren))
	for i := range names {
		// GetActions would give them all at once, but translated.
		if err := n.call(ctx, "Action.GetName", &names[i], int32(i)); err != nil {
			return nil, err
		}
		names[i] = strings.ToLower(names[i])
	}
	return names, nil
}

// do calls a method that answers whether it did anything.
func (n *atspiNode) do(ctx context.Context, action, method string, args ...any) error {
	var done bool
	var refusal dbus.Error
	line := n.bus
	if direct := n.bus.directLine(ctx, n.ref.Owner); direct != nil {
		defer direct.conn.Close()
		line = direct
	}
	err := line.call(ctx, n.ref, method, args...).Store(&done)
	switch {
	case err != nil && (!errors.As(err, &refusal) || refusal.Name == "org.freedesktop.DBus.Error.NoReply"):
		return fault.New(fault.Timeout, "not_responding", "The application was sent the action, and gave no answer.").
			WithHint("Call computer_observe to see what happened.").WithCause(err).AfterSideEffects()
	case err == nil && !done, refusal.Name == "org.freedesktop.DBus.Error.NotSupported", refusal.Name == "org.freedesktop.DBus.Error.UnknownMethod":
		return Unsupported(action)
	}
	return err
}

func (n *atspiNode) setNumber(ctx context.Context, value string) error {
	var least, most float64
	if err := errors.Join(n.bus.get(ctx, n.ref, "Value.MinimumValue", &least), n.bus.get(ctx, n.ref, "Value.MaximumValue", &most)); err != nil {
		return err
	}
	number, err := strconv.ParseFloat(strings.TrimSpace(value), 64)
	if err != nil || math.IsNaN(number) || number < least || number > most {
		return fault.New(fault.InvalidRequest, "invalid_value", "The element takes a number from %g to %g.", least, most).WithHint("Give one of those.")
	}
	return n.bus.set(ctx, n.ref, "Value.CurrentValue", number)
}

// choose picks a combo box's option, which is an item of the menu that is its first child.
func (n *atspiNode) choose(ctx context.Context, value string) error {
	var menu atspiRef
	var items []atspiRef
	if err := n.call(ctx, "Accessible.GetChildAtIndex", &menu, int32(0)); err != nil || !menu.exists() {
		return Unsupported("fill")
	}
	if err := n.bus.call(ctx, menu, "Accessible.GetChildren").Store(&items); err != nil {
		return err
	}
	var options []string
	for index, item := range items {
		if options = append(options, n.bus.nameOf(ctx, item)); options[index] == value {
			return n.do(ctx, "fill", "Selection.SelectChild", int32(index))
		}
	}
	const mostCandidates = 20
	return fault.New(fault.InvalidRequest, "no_such_option", "The list has no such option.").
		WithCandidates(options[:min(len(options), mostCandidates)]...).WithHint("Give an option's whole text.")
}
