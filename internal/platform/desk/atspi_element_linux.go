package desk

import (
	"context"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"
)

// atspiNode is what is known of an element.
type atspiNode struct {
	bus        *atspiBus
	ref        atspiRef
	states     atspiStates
	role       uint32
	interfaces []string
	children   int32
}

// node reads the states, which are enough to tell whether to read on.
func (b *atspiBus) node(ctx context.Context, ref atspiRef) (*atspiNode, error) {
	var words []uint32
	if err := b.call(ctx, ref, "Accessible.GetState").Store(&words); err != nil {
		return nil, err
	}
	n := &atspiNode{bus: b, ref: ref}
	for i, word := range words {
		n.states |= atspiStates(word) << (32 * i)
	}
	if n.states.any(atspiDefunct) {
		return nil, ElementGone()
	}
	return n, nil
}

// identify reads what kind of element it is.
func (n *atspiNode) identify(ctx context.Context) error {
	if err := n.call(ctx, "Accessible.GetRole", &n.role); err != nil {
		return err
	}
	if err := n.call(ctx, "Accessible.GetInterfaces", &n.interfaces); err != nil {
		return err
	}
	return n.bus.get(ctx, n.ref, "Accessible.ChildCount", &n.children)
}

func (n *atspiNode) call(ctx context.Context, method string, result any, args ...any) error {
	return n.bus.call(ctx, n.ref, method, args...).Store(result)
}

func (n *atspiNode) offers(kind string) bool { return slices.Contains(n.interfaces, atspiPrefix+kind) }

func (n *atspiNode) is(roles ...uint32) bool { return slices.Contains(roles, n.role) }

func (n *atspiNode) editable() bool {
	return n.offers("Text") && n.states.any(atspiEditable) && !n.states.any(atspiReadOnly)
}

// describe leaves out what the toolkit fails to tell: many claim an interface
// that they implement only in part.
func (n *atspiNode) describe(ctx context.Context) Element {
	element := Element{
		Role: ariaRole(n.role), Name: n.name(ctx),
		Password: n.is(atspiPasswordText), Editable: n.editable(),
		Disabled: !n.states.any(atspiEnabled | atspiSensitive), Focused: n.states.any(atspiFocused),
		Selected: n.states.any(atspiSelected), Expanded: n.states.any(atspiExpanded),
		Checked: n.states.any(atspiChecked) || n.is(atspiToggleButton) && n.states.any(atspiPressed),
		Checkable: n.states.any(atspiCheckable|atspiChecked) ||
			n.is(atspiCheckBox, atspiCheckMenuItem, atspiRadioButton, atspiRadioMenuItem, atspiToggleButton, atspiSwitch),
	}
	if element.Role == "" {
		_ = n.call(ctx, "Accessible.GetRoleName", &element.Role)
		element.Role = strings.ToLower(strings.ReplaceAll(element.Role, " ", ""))
	}
	switch {
	case element.Password:
	case n.offers("Value"):
		var number float64
		if n.bus.get(ctx, n.ref, "Value.CurrentValue", &number) == nil {
			element.Value = strconv.FormatFloat(number, 'f', -1, 64)
		}
	case n.is(atspiComboBox) && n.offers("Selection"):
		var chosen atspiRef
		if n.call(ctx, "Selection.GetSelectedChild", &chosen, int32(0)) == nil && chosen.exists() {
			element.Value = n.bus.nameOf(ctx, chosen)
		}
	case n.offers("Text") && (element.Editable || n.is(atspiText, atspiTerminal) || element.Name == "" && n.children == 0):
		if text := n.text(ctx); n.masks(ctx, text) {
			element.Password = true
		} else {
			element.Value = text
		}
	}
	return element
}

func (b *atspiBus) nameOf(ctx context.Context, ref atspiRef) (name string) {
	_ = b.get(ctx, ref, "Accessible.Name", &name)
	if isWidgetClass(name) {
		return ""
	}
	return name
}

func (n *atspiNode) name(ctx context.Context) string {
	const labelledBy = 2
	name := n.bus.nameOf(ctx, n.ref)
	// GTK names a combo box after its choice.
	if name != "" && !n.is(atspiComboBox) || ariaRole(n.role) == RoleGroup {
		return name
	}
	var relations []struct {
		Kind    uint32
		Targets []atspiRef
	}
	_ = n.call(ctx, "Accessible.GetRelationSet", &relations)
	for _, relation := range relations {
		if relation.Kind == labelledBy && len(relation.Targets) > 0 {
			return n.bus.nameOf(ctx, relation.Targets[0])
		}
	}
	if name == "" && n.editable() {
		var attributes map[string]string
		_ = n.call(ctx, "Accessible.GetAttributes", &attributes)
		name = attributes["placeholder-text"]
	}
	if name == "" {
		// The tooltip of a button that has only an icon.
		_ = n.bus.get(ctx, n.ref, "Accessible.Description", &name)
	}
	return name
}

// masks reports whether a field draws dots in place of its text. GTK 4 calls
// such a field an ordinary one and hands out the text, but gives its lines as drawn.
func (n *atspiNode) masks(ctx context.Context, text string) bool {
	const byLine uint32 = 3
	var drawn string
	var start, end int32
	if text == "" || n.is(atspiTerminal) || n.bus.call(ctx, n.ref, "Text.GetStringAtOffset", int32(0), byLine).Store(&drawn, &start, &end) != nil {
		return false
	}
	dot, _ := utf8.DecodeRuneInString(drawn)
	return dot != '\uFFFC' && strings.Trim(drawn, string(dot)) == "" && !strings.HasPrefix(text, drawn)
}

// text reads the start of a field, or the end of a terminal.
func (n *atspiNode) text(ctx context.Context) (text string) {
	var length, start int32
	if n.bus.get(ctx, n.ref, "Text.CharacterCount", &length) != nil || length <= 0 {
		return ""
	}
	if n.is(atspiTerminal) {
		start = max(0, length-MaxValue)
	}
	_ = n.call(ctx, "Text.GetText", &text, start, min(length, start+MaxValue))
	// This character stands for a child.
	return strings.ReplaceAll(text, "\uFFFC", "")
}
