package desk

import (
	"errors"
	"fmt"
	"image"
	"iter"
	"slices"
	"unsafe"

	"golang.org/x/sys/windows"
)

// property is a property of UI Automation.
type property uintptr

const (
	runtimeID         property = 30000
	boundingRectangle property = 30001
	controlType       property = 30003
	elementName       property = 30005
	hasFocus          property = 30008
	isEnabled         property = 30010
	isPassword        property = 30019
	nativeWindow      property = 30020
	isOffscreen       property = 30022
	canExpand         property = 30028
	canInvoke         property = 30031
	hasRange          property = 30033
	canSelect         property = 30036
	hasText           property = 30040
	canToggle         property = 30041
	hasValue          property = 30043
	textValue         property = 30045
	isReadOnly        property = 30046
	rangeValue        property = 30047
	expandState       property = 30070
	isModal           property = 30077
	isSelected        property = 30079
	toggleState       property = 30086
	defaultActionName property = 30100
)

// cachedProperties come with each element, in one round trip. Its text is not
// among them, so that a password's is never asked for.
var cachedProperties = []property{
	runtimeID, boundingRectangle, controlType, elementName, hasFocus, isEnabled, isPassword, nativeWindow, isOffscreen,
	canExpand, canInvoke, hasRange, canSelect, hasText, canToggle, hasValue,
	isReadOnly, rangeValue, expandState, isModal, isSelected, toggleState,
}

const firstControlType = 50000

// controlRoles is in the order of the control types' numbers.
var controlRoles = []string{
	"button", "calendar", "checkbox", "combobox", "textbox", "link", "img", "listitem", "list", "menu",
	"menubar", "menuitem", "progressbar", "radio", "scrollbar", "slider", "spinbutton", "status", "tablist", "tab",
	"text", "toolbar", "tooltip", "tree", "treeitem", RoleGroup, RoleGroup, "thumb", "grid", "row",
	"document", "button", "window", RoleGroup, "rowgroup", "columnheader", "table", "titlebar", "separator", RoleGroup,
	"toolbar",
}

// uiaNode is an element, or with none, the application.
type uiaNode struct {
	uia     *automation
	element *object
	// root is set for a top-level window.
	root window
}

// as gives the zero value for a property that the element lacks.
func as[T any](value any) T {
	typed, _ := value.(T)
	return typed
}

func (n *uiaNode) read(method int, id property) (any, error) {
	const withoutDefault = 1
	var value variant
	if err := n.element.call(method, uintptr(id), withoutDefault, uintptr(unsafe.Pointer(&value))); err != nil {
		return nil, err
	}
	return value.take(), nil
}

func (n *uiaNode) cached(id property) any {
	value, _ := n.read(elementCachedPropertyValueEx, id)
	return value
}

func (n *uiaNode) is(id property) bool { return as[bool](n.cached(id)) }

func (n *uiaNode) expanded() bool {
	const fully, partly = 1, 2
	state := as[int32](n.cached(expandState))
	return state == fully || state == partly
}

func (n *uiaNode) role() string {
	index := int(as[int32](n.cached(controlType))) - firstControlType
	role := RoleGroup
	if index >= 0 && index < len(controlRoles) {
		role = controlRoles[index]
	}
	switch {
	case n.is(isModal):
		return "dialog"
	case role == RoleGroup && n.root != 0:
		return "window"
	}
	return role
}

func (n *uiaNode) Mark() string {
	return fmt.Sprint(n.root, n.cached(runtimeID), n.cached(controlType))
}

func (n *uiaNode) Hidden(menus bool) bool {
	if n.root != 0 {
		return false
	}
	// A dialog is also a child of the window that owns it.
	if slices.Contains(n.uia.windows, window(as[int32](n.cached(nativeWindow)))) {
		return true
	}
	inMenu := n.role() == "menu" || n.role() == "menuitem"
	return n.is(isOffscreen) && (!menus || !inMenu)
}

func (n *uiaNode) Children() iter.Seq2[*uiaNode, error] {
	if n.element == nil {
		return n.uia.roots
	}
	return func(yield func(*uiaNode, error) bool) {
		u := n.uia
		child, err := u.get(u.walker, walkerFirstChildBuildCache, n.element.address(), u.request.address())
		// Wine cannot keep a walk to the controls.
		if errors.Is(err, errNotImplemented) && u.walkView(automationRawViewCondition) == nil {
			child, err = u.get(u.walker, walkerFirstChildBuildCache, n.element.address(), u.request.address())
		}
		for child != nil {
			if !yield(&uiaNode{uia: u, element: child}, nil) {
				return
			}
			child, err = u.get(u.walker, walkerNextSiblingBuildCache, child.address(), u.request.address())
		}
		// Applications fail in many ways for one element, which should not cost the rest of the tree.
		if errors.Is(err, errTimeout) {
			yield(nil, notAnswering())
		}
	}
}

func (u *automation) roots(yield func(*uiaNode, error) bool) {
	for _, w := range u.windows {
		element, err := u.get(u.client, automationElementFromHandle, uintptr(w))
		if element != nil {
			element, err = u.get(element, elementBuildUpdatedCache, u.request.address())
		}
		if element == nil && (err == nil || !errors.Is(err, errTimeout) && (!w.ordinary() || !windows.IsWindow(windows.HWND(w)))) {
			continue
		}
		if !yield(&uiaNode{uia: u, element: element, root: w}, explained(err, "a tree")) {
			return
		}
	}
}

func (n *uiaNode) Describe() (Element, error) {
	const on = 1
	element := Element{
		Role: n.role(), Name: as[string](n.cached(elementName)),
		Password: n.is(isPassword), Disabled: n.cached(isEnabled) == false, Focused: n.is(hasFocus),
		Checkable: n.is(canToggle), Checked: as[int32](n.cached(toggleState)) == on,
		Selected: n.is(isSelected), Expanded: n.expanded(),
	}
	if element.Role == "radio" {
		element.Checkable, element.Checked, element.Selected = true, element.Checked || element.Selected, false
	}
	takesText := element.Role == "textbox" || element.Role == "document"
	element.Editable = !n.is(isReadOnly) && (element.Role == "textbox" || n.is(hasValue) && (takesText || element.Role == "combobox"))
	if box := as[[]float64](n.cached(boundingRectangle)); len(box) == 4 && !n.is(isOffscreen) {
		element.Bounds = image.Rect(int(box[0]), int(box[1]), int(box[0]+box[2]), int(box[1]+box[3]))
	}
	var err error
	switch {
	case element.Password:
	case n.is(hasRange):
		element.Value = formatNumber(as[float64](n.cached(rangeValue)))
	case n.is(hasValue):
		var value any
		value, err = n.read(elementCurrentPropertyValueEx, textValue)
		element.Value = as[string](value)
	case takesText && n.is(hasText):
		element.Value, err = n.text()
	}
	// An element that will not give its value is still worth listing.
	if errors.Is(err, errTimeout) || errors.Is(err, errNotAvailable) {
		return element, explained(err, "reading")
	}
	return element, nil
}

func (n *uiaNode) text() (string, error) {
	text, err := n.pattern(textPattern)
	if err != nil {
		return "", err
	}
	whole, err := n.uia.get(text, textDocumentRange)
	if whole == nil {
		return "", err
	}
	value := variant{kind: variantText}
	if err := whole.call(rangeGetText, MaxValue, uintptr(unsafe.Pointer(&value.data))); err != nil {
		return "", err
	}
	return as[string](value.take()), nil
}

func (n *uiaNode) pattern(p pattern) (*object, error) {
	found, err := n.uia.get(n.element, elementCurrentPatternAs, p.id, uintptr(unsafe.Pointer(guid(p.interfaceID))))
	if found == nil && err == nil {
		err = errNotSupported
	}
	return found, err
}

func (n *uiaNode) act(p pattern, method int, args ...uintptr) error {
	found, err := n.pattern(p)
	if err != nil {
		return err
	}
	return found.call(method, args...)
}
