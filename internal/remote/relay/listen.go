package relay

import (
	"context"
	"errors"
	"sync"
	"time"

	"github.com/nats-io/nats.go"

	"gangway/internal/tool"
)

var errCallerGone = errors.Join(errors.New("the caller is gone"), context.Canceled)

// Listen answers the calls to an address, each in a goroutine of its own,
// until stop is called. An address is one word, and serves one listener, once:
// a second could not know what the first has run.
func (b *Bus) Listen(address string, handle func(ctx context.Context, request []byte) (reply []byte)) (stop func(), err error) {
	ctx, cancel := context.WithCancel(context.Background())
	l := &listener{bus: b, handle: handle, calls: map[string]*incoming{}, refused: map[string]bool{}}
	subscription, err := b.conn.Subscribe(subjectOf(address), func(message *nats.Msg) { l.receive(ctx, message) })
	if err != nil {
		cancel()
		return nil, err
	}
	stop = func() {
		_ = subscription.Unsubscribe() // It fails only when it is gone already.
		cancel()
	}
	if err := b.conn.FlushTimeout(b.timing.silence); err != nil {
		stop()
		return nil, err
	}
	go func() {
		defer cancel()
		l.sweep(ctx)
	}()
	return stop, nil
}

type listener struct {
	bus    *Bus
	handle func(context.Context, []byte) []byte

	mu    sync.Mutex
	calls map[string]*incoming
	// refused holds the calls that were said not to have arrived. It is never
	// cleared, as a frozen server may deliver one at any time; only failures add to it.
	refused map[string]bool
}

type incoming struct {
	heard          time.Time
	request, reply []byte
	held, total    int
	replied, over  bool
	cancel         context.CancelCauseFunc // Set once the handler runs.
}

func (c *incoming) end(cause error) {
	if c.cancel != nil {
		c.cancel(cause)
	}
	*c = incoming{heard: c.heard, over: true}
}

func (l *listener) receive(ctx context.Context, message *nats.Msg) {
	f, ok := decode(message.Data)
	if !ok {
		return
	}
	l.mu.Lock()
	answer, wanted := l.step(ctx, f, message.Reply)
	l.mu.Unlock()
	if wanted && message.Reply != "" {
		l.send(message.Reply, answer)
	}
}

func (l *listener) send(inbox string, f frame) {
	_ = l.bus.conn.Publish(inbox, f.encode()) // The caller asks again.
}

// step applies a caller's frame, and returns the answer if one is due.
func (l *listener) step(ctx context.Context, f frame, inbox string) (answer frame, wanted bool) {
	c := l.calls[f.id]
	if c == nil {
		if f.kind != kindRequest || f.offset != 0 || l.refused[f.id] {
			l.refused[f.id] = true
			return frame{kind: kindUnknown, id: f.id}, true
		}
		c = &incoming{total: f.total}
		l.calls[f.id] = c
	}
	c.heard = time.Now()
	switch {
	case f.kind == kindEnd:
		c.end(errCallerGone)
	case f.kind == kindWithdraw:
		c.end(tool.ErrWithdrawn)
	case f.kind == kindRequest && !c.over && c.cancel == nil && f.offset == c.held:
		c.request = gather(c.request, f)
		if c.held = len(c.request); c.held >= c.total {
			ctx, c.cancel = context.WithCancelCause(ctx)
			go l.run(ctx, f.id, c, c.request, inbox)
			c.request = nil
			return frame{}, false
		}
	}
	switch {
	case c.over:
		return frame{kind: kindOver, id: f.id}, true
	case c.replied && f.kind == kindProbe:
		return l.bus.chunk(kindReply, f.id, c.reply, f.offset), true
	}
	return frame{kind: kindHolding, id: f.id, offset: c.held}, true
}

func (l *listener) run(ctx context.Context, id string, c *incoming, request []byte, inbox string) {
	reply := l.handle(ctx, request)
	answer := frame{kind: kindOver, id: id}
	l.mu.Lock()
	if len(reply) > MaxBytes {
		l.bus.log.Error("a reply is too large to relay", "bytes", len(reply), "limit", MaxBytes)
		c.end(errCallerGone)
	}
	if !c.over {
		c.reply, c.replied = reply, true
		answer = l.bus.chunk(kindReply, id, reply, 0)
	}
	l.mu.Unlock()
	l.send(inbox, answer)
}

// sweep ends the calls whose caller has gone silent, and later forgets them.
func (l *listener) sweep(ctx context.Context) {
	ticker := time.NewTicker(l.bus.timing.probe)
	defer ticker.Stop()
	for {
		select {
		case <-ctx.Done():
			return
		case <-l.bus.closed:
			return
		case now := <-ticker.C:
			l.mu.Lock()
			for id, c := range l.calls {
				quiet := now.Sub(c.heard)
				if quiet > l.bus.timing.silence {
					c.end(errCallerGone)
				}
				if quiet > 2*l.bus.timing.silence {
					delete(l.calls, id)
				}
			}
			l.mu.Unlock()
		}
	}
}
