package desk

import (
	"cmp"
	"context"
	"image"
	"os"
	"slices"
	"strconv"
	"strings"

	"github.com/jezek/xgb/res"
	"github.com/jezek/xgb/xproto"
	"golang.org/x/text/encoding/charmap"

	"gangway/internal/fault"
)

// xWindow is an application's top-level window, without the manager's frame.
type xWindow struct {
	Window
	id xproto.Window
}

func (x *xServer) Running(ctx context.Context) ([]App, error) {
	return askX(ctx, x, func() ([]App, error) {
		var apps []App
		focus, err := xproto.GetInputFocus(x.conn).Reply()
		if err != nil {
			return nil, err
		}
		focused := x.clientAround(focus.Focus)
		for _, id := range x.clients() {
			pid := x.owner(id)
			window, err := x.describe(id)
			if pid == 0 || err != nil {
				continue // It has just closed, or is another machine's.
			}
			at := slices.IndexFunc(apps, func(app App) bool { return app.PID == pid })
			if at < 0 {
				at, apps = len(apps), append(apps, App{PID: pid, Name: x.className(id, pid)})
			}
			apps[at].Windows = append(apps[at].Windows, window.Window)
			apps[at].Active = apps[at].Active || id == focused
		}
		return apps, x.flush()
	})
}

func (x *xServer) Activate(ctx context.Context, app App) error {
	return x.tell(ctx, func() error {
		windows := x.windowsOf(app.PID)
		if len(windows) == 0 {
			return cmp.Or[error](x.flush(), fault.New(fault.NotFound, "no_window", "The application has no window any more.").
				WithHint("List the applications again."))
		}
		front := windows[max(0, slices.IndexFunc(windows, func(w xWindow) bool { return !w.Minimized }))].id
		if !x.managed() {
			xproto.ConfigureWindow(x.conn, front, xproto.ConfigWindowStackMode, []uint32{xproto.StackModeAbove})
			return xproto.SetInputFocusChecked(x.conn, xproto.InputFocusPointerRoot, front, xproto.TimeCurrentTime).Check()
		}
		const (
			toManager     = xproto.EventMaskSubstructureRedirect | xproto.EventMaskSubstructureNotify
			everyDesktop  = 0xFFFFFFFF
			onUsersBehalf = 2 // Managers ignore an application that asks for the focus itself.
		)
		if desktop := x.numbers(front, "_NET_WM_DESKTOP"); len(desktop) == 1 && desktop[0] != everyDesktop &&
			!slices.Equal(desktop, x.numbers(x.root, "_NET_CURRENT_DESKTOP")) {
			if err := x.send(x.root, toManager, x.root, "_NET_CURRENT_DESKTOP", desktop[0]); err != nil {
				return err
			}
		}
		return x.send(x.root, toManager, front, "_NET_ACTIVE_WINDOW", onUsersBehalf)
	})
}

func (x *xServer) OwnerAt(ctx context.Context, at image.Point) (int, error) {
	return askX(ctx, x, func() (int, error) {
		// The server leaves out windows that take no input there, as the ring.
		hit, err := xproto.TranslateCoordinates(x.conn, x.root, x.root, int16(at.X), int16(at.Y)).Reply()
		if err != nil || hit.Child == xproto.WindowNone {
			return 0, err
		}
		// A frame is the manager's window, but a click on it is for the application.
		for _, id := range x.clients() {
			if slices.Contains(x.lineage(id), hit.Child) {
				return x.owner(id), nil
			}
		}
		return x.owner(hit.Child), nil
	})
}

// managed reports whether a window manager runs. One that has died leaves its
// properties on the root, but not the window that this one names.
func (x *xServer) managed() bool {
	const check = "_NET_SUPPORTING_WM_CHECK"
	named := x.numbers(x.root, check)
	return len(named) == 1 && slices.Equal(named, x.numbers(xproto.Window(named[0]), check))
}

// clients lists the top-level windows, the front one first.
func (x *xServer) clients() []xproto.Window {
	var ids []xproto.Window
	if x.managed() {
		listed := x.numbers(x.root, "_NET_CLIENT_LIST_STACKING")
		if listed == nil {
			listed = x.numbers(x.root, "_NET_CLIENT_LIST")
		}
		for _, id := range listed {
			ids = append(ids, xproto.Window(id))
		}
	} else if tree, err := xproto.QueryTree(x.conn, x.root).Reply(); err == nil {
		ids = slices.DeleteFunc(tree.Children, func(id xproto.Window) bool {
			state, err := xproto.GetWindowAttributes(x.conn, id).Reply()
			return err != nil || state.OverrideRedirect || state.MapState != xproto.MapStateViewable
		})
	}
	slices.Reverse(ids)
	return ids
}

// lineage lists a window and its ancestors, short of the root.
func (x *xServer) lineage(id xproto.Window) []xproto.Window {
	var ids []xproto.Window
	for id != x.root {
		tree, err := xproto.QueryTree(x.conn, id).Reply()
		if err != nil {
			break
		}
		ids, id = append(ids, id), tree.Parent
	}
	return ids
}

// clientAround returns the top-level window that is or holds id, or None.
func (x *xServer) clientAround(id xproto.Window) xproto.Window {
	if id == xproto.InputFocusPointerRoot {
		if pointer, err := xproto.QueryPointer(x.conn, x.root).Reply(); err == nil {
			id = pointer.Child
		}
	}
	clients := x.clients()
	for _, ancestor := range x.lineage(id) {
		if slices.Contains(clients, ancestor) {
			return ancestor
		}
	}
	return xproto.WindowNone
}

// owner asks the server first, because a program in a sandbox knows itself by
// another process id, and an old one names none.
func (x *xServer) owner(id xproto.Window) int {
	if x.has("X-Resource") {
		reply, err := res.QueryClientIds(x.conn, 1, []res.ClientIdSpec{{Client: uint32(id), Mask: res.ClientIdMaskLocalClientPID}}).Reply()
		if err == nil && len(reply.Ids) == 1 && len(reply.Ids[0].Value) == 1 {
			return int(reply.Ids[0].Value[0])
		}
	}
	if pid := x.numbers(id, "_NET_WM_PID"); len(pid) == 1 {
		return int(pid[0])
	}
	return 0
}

func (x *xServer) windowsOf(pid int) []xWindow {
	var windows []xWindow
	for _, id := range x.clients() {
		if x.owner(id) != pid {
			continue
		}
		if window, err := x.describe(id); err == nil {
			windows = append(windows, window)
		}
	}
	return windows
}

func (x *xServer) describe(id xproto.Window) (xWindow, error) {
	askedSize := xproto.GetGeometry(x.conn, xproto.Drawable(id))
	askedPlace := xproto.TranslateCoordinates(x.conn, id, x.root, 0, 0)
	askedState := xproto.GetWindowAttributes(x.conn, id)
	size, sizeErr := askedSize.Reply()
	place, placeErr := askedPlace.Reply()
	state, stateErr := askedState.Reply()
	if err := cmp.Or(sizeErr, placeErr, stateErr); err != nil {
		return xWindow{}, err
	}
	bounds := image.Rect(0, 0, int(size.Width), int(size.Height)).Add(image.Pt(int(place.DstX), int(place.DstY)))
	// A window that draws its own frame is larger than it looks, by its shadow.
	if shadow := x.numbers(id, "_GTK_FRAME_EXTENTS"); len(shadow) == 4 {
		bounds.Min = bounds.Min.Add(image.Pt(int(shadow[0]), int(shadow[2])))
		bounds.Max = bounds.Max.Sub(image.Pt(int(shadow[1]), int(shadow[3])))
	}
	hidden := slices.Contains(x.numbers(id, "_NET_WM_STATE"), uint32(x.atom("_NET_WM_STATE_HIDDEN")))
	return xWindow{id: id, Window: Window{
		ID: uint64(id), Title: cmp.Or(x.text(id, "_NET_WM_NAME"), x.text(id, "WM_NAME")),
		Bounds: bounds, Minimized: hidden || state.MapState != xproto.MapStateViewable,
	}}, nil
}

func (x *xServer) text(id xproto.Window, name string) string {
	property := x.property(id, name)
	if property.Type == xproto.AtomString {
		property.Value, _ = charmap.ISO8859_1.NewDecoder().Bytes(property.Value) // Every byte is valid.
	}
	return strings.ToValidUTF8(string(property.Value), "\uFFFD")
}

func (x *xServer) className(id xproto.Window, pid int) string {
	instance, class, _ := strings.Cut(x.text(id, "WM_CLASS"), "\x00")
	if name := cmp.Or(strings.TrimRight(class, "\x00"), instance); name != "" {
		return name
	}
	command, _ := os.ReadFile("/proc/" + strconv.Itoa(pid) + "/comm") // Without it, the process id still tells it apart.
	return strings.TrimSpace(string(command))
}
