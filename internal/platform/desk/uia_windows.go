package desk

import (
	"context"
	"errors"
	"math"
	"runtime"
	"unsafe"

	"golang.org/x/sys/windows"

	"gangway/internal/fault"
)

const (
	automationClass     = "{E22AD333-B25F-460C-83D0-0581107395C9}" // CUIAutomation8
	automationInterface = "{34723AFF-0C9D-49D0-9896-7AB52DF8CD8A}" // IUIAutomation2
)

// Places in the method tables of UIAutomationClient.h.
const (
	automationElementFromHandle     = 6
	automationCreateTreeWalker      = 13
	automationRawViewCondition      = 17
	automationControlViewCondition  = 18
	automationCreateCacheRequest    = 20
	automationPutAutoSetFocus       = 59
	automationPutConnectionTimeout  = 61
	automationPutTransactionTimeout = 63
	requestAddProperty              = 3
	walkerFirstChildBuildCache      = 10
	walkerNextSiblingBuildCache     = 12
	elementSetFocus                 = 3
	elementBuildUpdatedCache        = 9
	elementCurrentPropertyValueEx   = 11
	elementCachedPropertyValueEx    = 13
	elementCurrentPatternAs         = 14
	textDocumentRange               = 7
	rangeGetText                    = 12
	// patternAct is Invoke, Toggle, Select, Expand or SetValue.
	patternAct          = 3
	patternCollapse     = 4
	legacyDefaultAction = 4
)

const (
	errNotImplemented   hresult = 0x80004001
	errNoInterface      hresult = 0x80004002
	errNoMember         hresult = 0x80020003
	errNotEnabled       hresult = 0x80040200
	errNotAvailable     hresult = 0x80040201
	errNotSupported     hresult = 0x80040204
	errDisconnected     hresult = 0x80010108
	errInvalidArgument  hresult = 0x80070057
	errInvalidWindow    hresult = 0x80070578
	errServerGone       hresult = 0x800706BA
	errTimeout          hresult = 0x80131505
	errInvalidOperation hresult = 0x80131509
)

// pattern is one way in which an element can be operated.
type pattern struct {
	id          uintptr
	interfaceID string
}

var (
	invokePattern = pattern{10000, "{FB377FBE-8EA6-46D5-9C73-6499642D3059}"}
	valuePattern  = pattern{10002, "{A94CD8B1-0844-4CD6-9D2D-640537AB39E9}"}
	rangePattern  = pattern{10003, "{59213F4F-7346-49E5-B120-80555987A148}"}
	expandPattern = pattern{10005, "{619BE086-1F4E-4EE4-BAFA-210128738730}"}
	selectPattern = pattern{10010, "{A8EFA66A-0FDA-421A-9194-38021F3578EA}"}
	textPattern   = pattern{10014, "{32EBA289-3583-42C9-9C59-3B6D9A1E9B6A}"}
	togglePattern = pattern{10015, "{94CF8058-9B8D-4AB9-8BFD-4CD0A33C8C70}"}
	legacyPattern = pattern{10018, "{828055AD-355B-4435-86D5-3B51C14A9B1B}"}
)

// automation is a client of UI Automation, for one application and one call.
type automation struct {
	*apartment
	client, walker, request *object
	windows                 []window
}

// automate gives work the element that stands for an application.
func automate[T any](ctx context.Context, app App, work func(*uiaNode) (T, error)) (T, error) {
	return inApartment(ctx, windows.COINIT_MULTITHREADED, func(a *apartment) (none T, _ error) {
		if err := mayControl(uint32(app.PID)); err != nil {
			return none, err
		}
		uia := &automation{apartment: a, windows: windowsOf(app)}
		if err := uia.connect(); err != nil {
			return none, Unavailable("no_accessibility", "UI Automation could not be started.",
				"Work from screenshots, with the pointer and the keyboard.").WithCause(err)
		}
		return work(&uiaNode{uia: uia})
	})
}

func (u *automation) connect() (err error) {
	u.client, err = u.receive(func(out **object) error {
		return checked(call(ole32, "CoCreateInstance", uintptr(unsafe.Pointer(guid(automationClass))), 0,
			windows.CLSCTX_INPROC_SERVER, uintptr(unsafe.Pointer(guid(automationInterface))), uintptr(unsafe.Pointer(out))))
	})
	if err != nil {
		return err
	}
	// The defaults would do: they take the focus for an action, and wait longer.
	_ = u.client.call(automationPutAutoSetFocus, 0)
	_ = u.client.call(automationPutConnectionTimeout, uintptr(answerLimit.Milliseconds()))
	_ = u.client.call(automationPutTransactionTimeout, uintptr(answerLimit.Milliseconds()))
	if err := u.walkView(automationControlViewCondition); err != nil {
		return err
	}
	if u.request, err = u.get(u.client, automationCreateCacheRequest); err != nil {
		return err
	}
	for _, id := range cachedProperties {
		if err := u.request.call(requestAddProperty, uintptr(id)); err != nil {
			return err
		}
	}
	return nil
}

func (u *automation) walkView(view int) error {
	condition, err := u.get(u.client, view)
	if err != nil {
		return err
	}
	u.walker, err = u.get(u.client, automationCreateTreeWalker, condition.address())
	return err
}

// explained turns a failure of UI Automation into what a caller can act on.
func explained(err error, action string) error {
	code, isCOM := errors.AsType[hresult](err)
	if !isCOM {
		return err
	}
	switch code {
	case errNotAvailable, errDisconnected, errInvalidWindow, errServerGone:
		return ElementGone().WithCause(err)
	case errTimeout:
		return notAnswering().WithCause(err)
	case errNotImplemented, errNoInterface, errNoMember, errNotSupported, errNotEnabled, errInvalidOperation, errInvalidArgument:
		return Unsupported(action).WithCause(err)
	default:
		return fault.New(fault.ExecutionFailed, "accessibility_failed", "The application failed when asked for %s: %v.", action, code).
			WithHint("Call computer_observe to see where things stand.")
	}
}

func (win32) Tree(ctx context.Context, app App, limits TreeLimits) ([]Element, bool, error) {
	tree, err := automate(ctx, app, func(root *uiaNode) (tree wholeTree, err error) {
		tree.elements, tree.truncated, err = walkTrails(ctx, root, limits)
		return tree, err
	})
	return tree.elements, tree.truncated, err
}

func (win32) Element(ctx context.Context, app App, handle Handle) (Element, error) {
	return automate(ctx, app, func(root *uiaNode) (Element, error) { return elementAt(ctx, root, handle) })
}

func operate(ctx context.Context, app App, handle Handle, action string, do func(*uiaNode) error) error {
	_, err := automate(ctx, app, func(root *uiaNode) (none struct{}, _ error) {
		return none, operateAt(ctx, root, handle, func(n *uiaNode) error { return explained(do(n), action) })
	})
	return err
}

func (win32) Press(ctx context.Context, app App, handle Handle) error {
	return operate(ctx, app, handle, "press", func(n *uiaNode) error {
		switch {
		case n.is(canToggle):
			return n.act(togglePattern, patternAct)
		case n.is(canInvoke) && n.role() != "radio":
			return n.act(invokePattern, patternAct)
		case n.is(canSelect):
			return n.act(selectPattern, patternAct)
		case n.is(canExpand) && n.expanded():
			return n.act(expandPattern, patternCollapse)
		case n.is(canExpand):
			return n.act(expandPattern, patternAct)
		}
		// Every element has this pattern, and its action succeeds even where there is none.
		if name, _ := n.read(elementCurrentPropertyValueEx, defaultActionName); as[string](name) == "" {
			return errNotSupported
		}
		return n.act(legacyPattern, legacyDefaultAction)
	})
}

func (win32) Focus(ctx context.Context, app App, handle Handle) error {
	return operate(ctx, app, handle, "focus", func(n *uiaNode) error { return n.element.call(elementSetFocus) })
}

func (win32) SetValue(ctx context.Context, app App, handle Handle, value string) error {
	return operate(ctx, app, handle, "set_value", func(n *uiaNode) error {
		// Go puts a system call's arguments in the floating-point registers too, but only on amd64.
		if n.is(hasRange) && runtime.GOARCH == "amd64" {
			number, err := parseNumber(value)
			if err != nil {
				return err
			}
			return n.act(rangePattern, patternAct, uintptr(math.Float64bits(number)))
		}
		if !n.is(hasValue) || n.is(isReadOnly) {
			return errNotSupported
		}
		return withBSTR(value, func(bstr uintptr) error { return n.act(valuePattern, patternAct, bstr) })
	})
}
