package desk

import (
	"cmp"
	"fmt"
	"image"
	"iter"
	"slices"
)

// axAttributes come with each element, in one round trip. Its value is not
// among them, so that a password's is never asked for.
var axAttributes = []string{
	"AXRole", "AXSubrole", "AXIdentifier", "AXIndex", "AXTitle", "AXDescription", "AXTitleUIElement", "AXPlaceholderValue",
	"AXRoleDescription", "AXPosition", "AXSize", "AXEnabled", "AXFocused", "AXSelected", "AXExpanded", "AXDisclosing", "AXMinimized",
}

// childrenAtOnce bounds one answer from an element that has thousands.
const childrenAtOnce = 200

func (p *pool) wantedAttributes() ref {
	list := p.send(p.class("NSMutableArray"), "array")
	for _, name := range axAttributes {
		p.send(list, "addObject:", p.stringOf(name))
	}
	return list
}

// axNode is an element, or with no values, the application.
type axNode struct {
	*pool
	element, wanted ref
	values          []ref
	role, subrole   string
	bounds          image.Rectangle
	// viewport is the area of the nearest scrolling ancestor, if there is one.
	viewport image.Rectangle
}

func (n *axNode) value(attribute string) ref {
	if at := slices.Index(axAttributes, attribute); at < len(n.values) {
		return n.values[at]
	}
	return 0
}

func (n *axNode) holds(attribute string) bool { return n.integer(n.value(attribute)) != 0 }

func (n *axNode) isPassword() bool {
	return n.subrole == "AXSecureTextField" || n.role == "AXSecureTextField"
}

func (n *axNode) child(element ref) (*axNode, error) {
	var values ref
	if err := n.axCopyMany(element, n.wanted, 0, &values).ofReading(); err != nil {
		return nil, err
	}
	child := &axNode{pool: n.pool, element: element, wanted: n.wanted, values: n.items(n.own(values)), viewport: n.viewport}
	child.role, child.subrole = n.text(child.value("AXRole")), n.text(child.value("AXSubrole"))
	const pointType, sizeType = 1, 2
	corner, size := n.pair(child.value("AXPosition"), pointType), n.pair(child.value("AXSize"), sizeType)
	child.bounds = cgRect{corner.X, corner.Y, size.X, size.Y}.rounded()
	if n.role == "AXScrollArea" {
		child.viewport = n.bounds
	}
	if child.role == "AXMenu" || child.role == "AXPopover" {
		child.viewport = image.Rectangle{}
	}
	return child, nil
}

func (p *pool) pair(value ref, kind uint32) (pair cgPoint) {
	if p.is(value, p.axValueType) {
		p.axUnwrap(value, kind, &pair)
	}
	return pair
}

func (n *axNode) Children() iter.Seq2[*axNode, error] {
	return func(yield func(*axNode, error) bool) {
		for element, err := range n.childElements {
			var child *axNode
			if err == nil {
				child, err = n.child(element)
				if err != nil && unlessVanished(err) == nil {
					continue
				}
			}
			if !yield(child, err) {
				return
			}
		}
	}
}

func (n *axNode) childElements(yield func(ref, error) bool) {
	attribute, count := n.stringOf("AXChildren"), 0
	// A table's children are all of its rows, and then the same cells again by column.
	if rows := n.stringOf("AXVisibleRows"); (n.role == "AXTable" || n.role == "AXOutline") && n.axCount(n.element, rows, &count) == axSuccess && count > 0 {
		attribute = rows
	} else if err := n.axCount(n.element, attribute, &count).ofReading(); err != nil {
		yield(0, err)
		return
	}
	for from := 0; from < count; from += childrenAtOnce {
		var batch ref
		if err := n.axCopyRange(n.element, attribute, from, min(childrenAtOnce, count-from), &batch).ofReading(); err != nil {
			yield(0, err)
			return
		}
		for _, element := range n.items(n.own(batch)) {
			if n.is(element, n.axElementType) && !yield(element, nil) {
				return
			}
		}
	}
}

// Mark has to do without an identity, which macOS gives only to windows.
func (n *axNode) Mark() string {
	var number uint32
	if n.role == "AXWindow" && n.axWindowNumber != nil && n.axWindowNumber(n.element, &number) == axSuccess {
		return fmt.Sprint(number)
	}
	// These change places, so their titles tell them apart.
	title := ""
	if n.role == "AXWindow" || n.role == "AXMenuItem" || n.role == "AXMenuBarItem" {
		title = n.text(n.value("AXTitle"))
	}
	return fmt.Sprintf("%s %s %q %d %q", n.role, n.subrole, n.text(n.value("AXIdentifier")), n.integer(n.value("AXIndex")), title)
}

func (n *axNode) Hidden(menus bool) bool {
	if n.role == "AXMenu" || n.role == "AXMenuItem" {
		return n.bounds.Empty() && !menus
	}
	return !n.viewport.Empty() && !n.bounds.Empty() && !n.bounds.Overlaps(n.viewport)
}

func (n *axNode) Describe() (Element, error) {
	enabled, known := n.number(n.value("AXEnabled"))
	element := Element{
		Role: quartzRole(n.role, n.subrole), Name: n.name(), Password: n.isPassword(), Disabled: known && enabled == 0,
		Focused: n.holds("AXFocused"), Selected: n.holds("AXSelected"), Expanded: n.holds("AXExpanded") || n.holds("AXDisclosing"),
	}
	if !n.holds("AXMinimized") && !n.Hidden(false) {
		element.Bounds = n.bounds
	}
	element.Editable = (element.Role == "textbox" || n.role == "AXComboBox") && n.settable("AXValue")
	if element.Password || element.Role == RoleGroup {
		return element, nil
	}
	var value ref
	if err := n.axCopy(n.element, n.stringOf("AXValue"), &value).ofReading(); err != nil {
		return element, err
	}
	number, isNumber := n.number(n.own(value))
	switch {
	case element.Role == "tab":
		element.Selected = number == 1
	case n.role == "AXCheckBox" || n.role == "AXRadioButton":
		element.Checkable, element.Checked = true, number == 1
	case n.role == "AXMenuItem":
		element.Checked = n.text(n.attribute(n.element, "AXMenuItemMarkChar")) == "✓"
		element.Checkable = element.Checked
	case isNumber:
		element.Value = formatNumber(number)
	case element.Role == "text" && element.Name == "":
		element.Name = n.text(value)
	default:
		element.Value = n.text(value)
	}
	return element, nil
}

func (n *axNode) name() string {
	name := cmp.Or(n.text(n.value("AXTitle")), n.text(n.value("AXDescription")))
	if label := n.value("AXTitleUIElement"); name == "" && n.is(label, n.axElementType) && n.text(n.attribute(label, "AXRole")) == "AXStaticText" {
		name = n.text(n.attribute(label, "AXValue"))
	}
	if name == "" && n.role == "AXButton" && n.subrole != "" {
		// Such as "close button".
		name = n.text(n.value("AXRoleDescription"))
	}
	return cmp.Or(name, n.text(n.value("AXPlaceholderValue")))
}
