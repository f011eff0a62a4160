// Package relay joins gateways through NATS: calls from one to another, which
// run at most once, and the identity store that they share. It alone imports NATS.
package relay

import (
	"crypto/rand"
	"errors"
	"log/slog"
	"strings"
	"sync"
	"time"

	"github.com/nats-io/nats-server/v2/server"
	"github.com/nats-io/nats.go"
)

// MaxBytes is the size limit of a request, and of a reply.
const MaxBytes = 64 << 20

var (
	// ErrNotSent means that the handler has not run for this call, and never will.
	ErrNotSent = errors.New("the call was not sent")
	// ErrReplyLost means that the handler may have run.
	ErrReplyLost = errors.New("the call was sent, but its reply was lost")
)

// timing is how long the bus waits. Every gateway of a cluster must use the same.
type timing struct {
	// probe is how often a caller asks after a call.
	probe time.Duration
	// silence is how long each end of a call bears with the other. It is
	// more than it takes to notice a frozen server and move to another.
	silence time.Duration
	// vacancy is how long an address may be without a listener who is only changing servers.
	vacancy time.Duration
	// election is how long the store waits for a leader. NATS takes 4 to 9 seconds.
	election time.Duration
}

func usualTiming() timing {
	return timing{probe: time.Second, silence: 7 * time.Second, vacancy: time.Second, election: 20 * time.Second}
}

// Bus is one process's connection to NATS.
type Bus struct {
	conn     *nats.Conn
	embedded *server.Server
	log      *slog.Logger
	timing   timing
	inbox    string
	closed   chan struct{}
	close    sync.Once

	mu      sync.Mutex
	waiting map[string]chan *nats.Msg // By call id.
}

// Embedded starts a NATS server inside this process. It opens no port and keeps nothing.
func Embedded(log *slog.Logger) (*Bus, error) {
	embedded, err := server.NewServer(&server.Options{DontListen: true, NoSigs: true, NoLog: true, NoSystemAccount: true})
	if err != nil {
		return nil, err
	}
	embedded.Start()
	conn, err := nats.Connect("", append(connectionOptions(log), nats.InProcessServer(embedded))...)
	if err != nil {
		embedded.Shutdown()
		return nil, err
	}
	bus, err := newBus(conn, log)
	if err != nil {
		embedded.Shutdown()
		return nil, err
	}
	bus.embedded, bus.timing.vacancy = embedded, 0
	return bus, nil
}

func newBus(conn *nats.Conn, log *slog.Logger) (*Bus, error) {
	b := &Bus{
		conn: conn, log: log, timing: usualTiming(), inbox: "gangway.reply." + rand.Text() + ".",
		closed: make(chan struct{}), waiting: map[string]chan *nats.Msg{},
	}
	if _, err := conn.Subscribe(b.inbox+">", b.deliver); err != nil {
		conn.Close()
		return nil, err
	}
	return b, nil
}

// deliver hands an answer to the call that waits for it.
func (b *Bus) deliver(message *nats.Msg) {
	id, _, _ := strings.Cut(message.Subject[len(b.inbox):], ".")
	b.mu.Lock()
	answers := b.waiting[id]
	b.mu.Unlock()
	select {
	case answers <- message:
	default: // The call is over, or will ask again.
	}
}

// Close ends the connection, and with it every call and listener.
func (b *Bus) Close() {
	b.close.Do(func() {
		close(b.closed)
		b.conn.Close()
		if b.embedded != nil {
			b.embedded.Shutdown()
			b.embedded.WaitForShutdown()
		}
	})
}

func subjectOf(address string) string { return "gangway.call." + address }
