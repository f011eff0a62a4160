package desk

import (
	"context"
	"os"
)

// linuxDesktop takes windows, pixels and input from X11, elements from AT-SPI,
// and programs from desktop entries.
type linuxDesktop struct {
	*xServer
	// bus is nil until a method needs it.
	bus *atspiBus
}

// Open connects to the user's desktop. The context bounds only the connecting.
func Open(ctx context.Context) (Desktop, error) {
	if os.Getenv("WAYLAND_DISPLAY") != "" || os.Getenv("XDG_SESSION_TYPE") == "wayland" {
		return nil, onWayland()
	}
	display := os.Getenv("DISPLAY")
	if display == "" {
		return nil, Unavailable("no_display", "There is no display: DISPLAY is not set.",
			"Start Gangway from a desktop session, or set DISPLAY and XAUTHORITY for it in the host's configuration.")
	}
	server, err := connectX(ctx, display)
	if err != nil {
		return nil, err
	}
	return &linuxDesktop{xServer: server}, nil
}

func onWayland() error {
	return Unavailable("wayland", "This is a Wayland session, where no program may see or operate another's windows.",
		"Log in with an X11 session, such as \"GNOME on Xorg\", or use the browser tools.")
}

func (d *linuxDesktop) Close() error {
	d.conn.Close()
	if d.bus == nil {
		return nil
	}
	return d.bus.conn.Close()
}

// unlessEnded is for calls that take no context. It gives up on open when ctx
// ends, and then disposes of what open still brings.
func unlessEnded[T any](ctx context.Context, open func() (T, error), dispose func(T)) (T, error) {
	type outcome struct {
		value T
		err   error
	}
	opened := make(chan outcome)
	go func() {
		value, err := open()
		select {
		case opened <- outcome{value, err}:
		case <-ctx.Done():
			if err == nil {
				dispose(value)
			}
		}
	}()
	select {
	case o := <-opened:
		return o.value, o.err
	case <-ctx.Done():
		var none T
		return none, ctx.Err()
	}
}
