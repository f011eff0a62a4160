package desk

import (
	"cmp"
	"context"
	"errors"
	"os"
	"path/filepath"
	"strings"

	"github.com/godbus/dbus/v5"

	"gangway/internal/fault"
)

const (
	atspiPrefix = "org.a11y.atspi."
	atspiRoot   = "/org/a11y/atspi/accessible/root"
	atspiNull   = "/org/a11y/atspi/null"
)

// atspiBus is the accessibility bus, on which each application serves its own elements.
type atspiBus struct{ conn *dbus.Conn }

// atspiRef is how AT-SPI names an element.
type atspiRef struct {
	Owner string
	Path  dbus.ObjectPath
}

func (r atspiRef) exists() bool { return r.Owner != "" && r.Path != atspiNull }

// accessibility looks for the bus where the applications do.
func (d *linuxDesktop) accessibility(ctx context.Context) (*atspiBus, error) {
	if d.bus != nil {
		return d.bus, nil
	}
	advertised, err := askX(ctx, d.xServer, func() (string, error) { return d.text(d.root, "AT_SPI_BUS"), d.flush() })
	if err != nil {
		return nil, err
	}
	conn, err := dialBus(ctx, cmp.Or(os.Getenv("AT_SPI_BUS_ADDRESS"), advertised))
	if err != nil {
		conn, err = dialBusOfSession(ctx)
	}
	if err != nil {
		return nil, cmp.Or[error](ctx.Err(), noAccessibilityBus(err))
	}
	d.bus = &atspiBus{conn}
	return d.bus, nil
}

func noAccessibilityBus(cause error) error {
	return Unavailable("no_accessibility", "The desktop has no accessibility bus that Gangway can reach.",
		"Install at-spi2-core, set DBUS_SESSION_BUS_ADDRESS for Gangway to the desktop session's, and restart the application.").WithCause(cause)
}

// dialBusOfSession avoids godbus's own search, which may start a session bus.
func dialBusOfSession(ctx context.Context) (*dbus.Conn, error) {
	address := os.Getenv("DBUS_SESSION_BUS_ADDRESS")
	if runtime := os.Getenv("XDG_RUNTIME_DIR"); address == "" && runtime != "" {
		address = "unix:path=" + dbus.EscapeBusAddressValue(filepath.Join(runtime, "bus"))
	}
	session, err := dialBus(ctx, address)
	if err != nil {
		return nil, err
	}
	defer session.Close()
	if err := session.Object("org.a11y.Bus", "/org/a11y/bus").CallWithContext(ctx, "org.a11y.Bus.GetAddress", 0).Store(&address); err != nil {
		return nil, err
	}
	return dialBus(ctx, address)
}

func dialBus(ctx context.Context, addresses string) (*dbus.Conn, error) {
	return dialLocal(ctx, addresses, dbus.Connect)
}

// dialLocal takes only a Unix socket, because other programs supply the address.
func dialLocal(ctx context.Context, addresses string, connect func(string, ...dbus.ConnOption) (*dbus.Conn, error)) (*dbus.Conn, error) {
	address, _, _ := strings.Cut(addresses, ";")
	if !strings.HasPrefix(address, "unix:") {
		return nil, errors.New("no address of a local bus")
	}
	return unlessEnded(ctx, func() (*dbus.Conn, error) { return connect(address) }, func(conn *dbus.Conn) { _ = conn.Close() })
}

// directLine returns a connection of its own to an application, or nil if it
// offers none. GTK 3 answers nothing more on a connection until an action has
// returned, and one that opens a modal dialog returns only when that closes.
func (b *atspiBus) directLine(ctx context.Context, owner string) *atspiBus {
	var address string
	if b.call(ctx, atspiRef{owner, atspiRoot}, "Application.GetApplicationBusAddress").Store(&address) != nil {
		return nil
	}
	conn, err := dialLocal(ctx, address, func(address string, _ ...dbus.ConnOption) (*dbus.Conn, error) {
		conn, err := dbus.Dial(address)
		if err != nil {
			return nil, err
		}
		if err := conn.Auth(nil); err != nil {
			return nil, errors.Join(err, conn.Close())
		}
		return conn, nil
	})
	if err != nil {
		return nil
	}
	return &atspiBus{conn}
}

// call takes a method such as "Text.GetText".
func (b *atspiBus) call(ctx context.Context, ref atspiRef, method string, args ...any) *dbus.Call {
	return b.conn.Object(ref.Owner, ref.Path).CallWithContext(ctx, atspiPrefix+method, 0, args...)
}

// get takes a property such as "Accessible.Name".
func (b *atspiBus) get(ctx context.Context, ref atspiRef, property string, value any) error {
	kind, name, _ := strings.Cut(property, ".")
	return b.conn.Object(ref.Owner, ref.Path).CallWithContext(ctx, "org.freedesktop.DBus.Properties.Get", 0, atspiPrefix+kind, name).Store(value)
}

func (b *atspiBus) set(ctx context.Context, ref atspiRef, property string, value any) error {
	kind, name, _ := strings.Cut(property, ".")
	return b.conn.Object(ref.Owner, ref.Path).CallWithContext(ctx, "org.freedesktop.DBus.Properties.Set", 0, atspiPrefix+kind, name, dbus.MakeVariant(value)).Err
}

// rootsOf finds a process's trees, one for each toolkit in it. It asks nothing
// of any application, so one that hangs holds up no other.
func (b *atspiBus) rootsOf(ctx context.Context, pid int) ([]atspiRef, error) {
	var all, roots []atspiRef
	if err := b.call(ctx, atspiRef{atspiPrefix + "Registry", atspiRoot}, "Accessible.GetChildren").Store(&all); err != nil {
		return nil, cmp.Or[error](ctx.Err(), noAccessibilityBus(err))
	}
	for _, root := range all {
		var owner uint32
		err := b.conn.BusObject().CallWithContext(ctx, "org.freedesktop.DBus.GetConnectionUnixProcessID", 0, root.Owner).Store(&owner)
		if err == nil && int(owner) == pid {
			roots = append(roots, root)
		}
	}
	if len(roots) == 0 {
		return nil, cmp.Or[error](ctx.Err(), Unavailable("not_accessible", "The application does not publish its elements.",
			"Use the screenshot. Or quit it and open it through Gangway, which turns on the accessibility of Qt, Firefox and Chromium."))
	}
	return roots, nil
}

// atspiFailure codes the failure of a call to an element.
func atspiFailure(ctx context.Context, err error) error {
	var refusal dbus.Error
	var coded *fault.Error
	switch {
	case err == nil || errors.As(err, &coded):
		return err
	case ctx.Err() != nil:
		return ctx.Err()
	case errors.As(err, &refusal):
		// Toolkits answer for a destroyed element with all kinds of errors.
		return ElementGone().WithCause(err)
	}
	return noAccessibilityBus(err)
}
