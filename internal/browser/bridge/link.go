package bridge

import (
	"context"
	"errors"
	"net"
	"path/filepath"
	"sync"
	"time"

	"github.com/chromedp/cdproto"

	"gangway/extension"
	"gangway/internal/clock"
	"gangway/internal/fault"
	"gangway/internal/platform/filelock"
)

const (
	// patience is many times the second that the extension leaves between looks.
	patience     = 8 * time.Second
	retryEvery   = 50 * time.Millisecond
	recheckEvery = time.Second
)

var errUnpaired = errors.New("the browser is no longer paired")

// Link is a chromedp.Transport to the paired browser, on which the extension plays the browser's own session.
type Link struct {
	channel *channel
	// current reports whether the pairing that let it in still stands.
	current func() bool
	release func()
	closed  chan struct{}
	once    sync.Once
}

// Connect waits for the paired extension.
func (b Bridge) Connect(ctx context.Context) (*Link, error) {
	paired, err := b.pairing()
	if err != nil {
		return nil, err
	}
	arrived, err := b.await(ctx, paired)
	if err != nil {
		return nil, err
	}
	if arrived.Stopped {
		arrived.close()
		return nil, fault.New(fault.PermissionDenied, "extension_stopped", "The person has stopped Gangway in their browser.").
			WithHint("Only they can resume it, with the Gangway button in the browser's toolbar.")
	}
	link := &Link{channel: arrived.channel, closed: make(chan struct{})}
	link.current = func() bool {
		now, err := b.pairing()
		return err == nil && now == paired
	}
	if link.release, err = filelock.Take(ctx, b.lockFile(), filelock.Forever); err != nil {
		arrived.close()
		return nil, err
	}
	go link.watch()
	return link, nil
}

// lockFile is held while there is a Link.
func (b Bridge) lockFile() string { return filepath.Join(b.dir, "link.lock") }

func (b Bridge) await(ctx context.Context, paired pairing) (arrival, error) {
	// The extension reloads itself when it finds its folder upgraded.
	if unpacked := extension.BuildIn(b.Folder()); unpacked != "" && unpacked != extension.Build() {
		if err := extension.Unpack(b.Folder()); err != nil {
			return arrival{}, err
		}
	}
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	listener, err := listenSoon(ctx, paired.Port)
	if err != nil {
		return arrival{}, fault.New(fault.Unavailable, "extension_port_taken", "Another program holds port %d, where the extension looks for Gangway.", paired.Port).
			WithHint("Ask the owner to run `gangway browser pair`, which picks another.").WithCause(err)
	}
	arrived, err := admit(ctx, listener, paired.Secret, welcome{Build: extension.Build()})
	if errors.Is(err, context.DeadlineExceeded) {
		err = fault.New(fault.Unavailable, "extension_not_connected", "The paired browser did not answer.").
			WithHint("Ask the person to open it, with the Gangway extension on. `gangway browser status` checks.")
	}
	return arrived, err
}

// listenSoon outwaits a status check, which takes the port for a moment.
func listenSoon(ctx context.Context, port int) (net.Listener, error) {
	for {
		if listener, err := listen(port); err == nil || clock.Sleep(ctx, retryEvery) != nil {
			return listener, err
		}
	}
}

// watch lets go of a browser that is unpaired while nothing is sent.
func (l *Link) watch() {
	defer l.Close()
	for l.current() {
		select {
		case <-l.closed:
			return
		case <-time.After(recheckEvery):
		}
	}
}

func (l *Link) Read(ctx context.Context, message *cdproto.Message) error {
	return l.channel.receive(ctx, message)
}

func (l *Link) Write(ctx context.Context, message *cdproto.Message) error {
	if !l.current() {
		return errUnpaired
	}
	return l.channel.send(ctx, message)
}

// Close makes the extension let go of every tab.
func (l *Link) Close() error {
	l.once.Do(func() {
		close(l.closed)
		l.release()
		l.channel.close()
	})
	return nil
}
