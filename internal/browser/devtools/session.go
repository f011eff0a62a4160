package devtools

import (
	"context"
	"slices"

	"github.com/chromedp/cdproto"
	"github.com/chromedp/cdproto/cdp"
	"github.com/chromedp/cdproto/cdp/jsonv2"
	"github.com/chromedp/cdproto/target"
	"github.com/chromedp/chromedp"
)

// Session is the way to one target: the browser, a tab, or a frame in another process.
// It ends when the target detaches, or the session through which it was attached ends.
type Session struct {
	ID   target.SessionID
	conn *Conn
	life context.Context
	end  context.CancelCauseFunc
	// listeners is guarded by the connection's lock. Its slices are replaced, never changed.
	listeners map[string][]*listener
}

type listener struct{ hear func(jsonv2.Value) }

// Conn is the connection that carries the session.
func (s *Session) Conn() *Conn { return s.conn }

// Context ends with the session. Its cause is [ErrDetached] or [ErrClosed].
func (s *Session) Context() context.Context { return s.life }

// Done is closed when the session has ended.
func (s *Session) Done() <-chan struct{} { return s.life.Done() }

// Err is nil until the session has ended.
func (s *Session) Err() error { return context.Cause(s.life) }

func (s *Session) child(id target.SessionID) *Session {
	s.conn.mu.Lock()
	defer s.conn.mu.Unlock()
	if known := s.conn.sessions[id]; known != nil {
		return known
	}
	return s.conn.add(s.life, id)
}

// Attach opens a session to a target.
func (c *Conn) Attach(ctx context.Context, id target.ID) (*Session, error) {
	var attached target.AttachToTargetResult
	err := c.browser.Call(ctx, target.CommandAttachToTarget, map[string]any{"targetId": id, "flatten": true}, &attached)
	if err != nil {
		return nil, err
	}
	return c.Session(attached.SessionID), nil
}

// Call sends a command and waits for its reply, or for ctx or the session to end.
// Params and result may be nil, and result may be a leaner type than cdproto's.
func (s *Session) Call(ctx context.Context, method string, params, result any) error {
	if err := ctx.Err(); err != nil {
		return err
	}
	return s.Start(method, params).Wait(ctx, result)
}

// Start sends a command without blocking, so that several can share a round trip.
// Commands leave in the order in which they were started. Wait must follow.
func (s *Session) Start(method string, params any) *Pending {
	call := &Pending{session: s, reply: make(chan reply, 1)}
	if err := s.send(method, params, call); err != nil {
		call.reply <- reply{err: err}
	}
	return call
}

// Send is Start for a command whose reply is of no interest.
func Send[P, R any](s *Session, command cdp.Command[P, R], params P) {
	_ = s.send(command.Method, params, nil) // Nor is its failure.
}

// Do is cdp.Call for a command whose result is of no interest.
func Do[P, R any](ctx context.Context, s *Session, command cdp.Command[P, R], params P) error {
	return s.Call(ctx, command.Method, params, nil)
}

func (s *Session) send(method string, params any, call *Pending) (err error) {
	if err := s.Err(); err != nil {
		return err
	}
	message := &cdproto.Message{SessionID: s.ID, Method: cdproto.MethodType(method)}
	if params != nil {
		if message.Params, err = jsonv2.Marshal(params, chromedp.DefaultMarshalOptions); err != nil {
			return err
		}
	}
	c := s.conn
	c.mu.Lock()
	defer c.mu.Unlock()
	c.lastID++
	message.ID = c.lastID
	if call != nil {
		call.id = message.ID
		c.pending[call.id] = call
	}
	c.outbox.push(message)
	return nil
}

// Pending is a command that awaits its reply.
type Pending struct {
	id      int64
	session *Session
	reply   chan reply
}

type reply struct {
	result jsonv2.Value
	err    error
}

// Wait decodes the reply into result, which may be nil. It is called once.
func (p *Pending) Wait(ctx context.Context, result any) error {
	var r reply
	select {
	case r = <-p.reply:
	case <-ctx.Done():
		r = p.abandon(ctx.Err())
	case <-p.session.Done():
		r = p.abandon(p.session.Err())
	}
	if r.err != nil {
		return r.err
	}
	return decode(r.result, result)
}

// abandon still prefers a reply that came first.
func (p *Pending) abandon(why error) reply {
	c := p.session.conn
	c.mu.Lock()
	delete(c.pending, p.id)
	c.mu.Unlock()
	select {
	case r := <-p.reply:
		return r
	default:
		return reply{err: why}
	}
}

// On calls handle for each such event of a session, until stop is called or the session ends.
//
// Handlers run on the connection's reader: one at a time, in the order of the wire across all
// events and sessions, and before any later reply is delivered. So a handler must not wait, for a
// reply least of all. It may use On, [Send] and [Session.Start], or start a goroutine.
func On[E any](s *Session, event cdp.Event[E], handle func(E)) (stop func()) {
	return s.listen(event.Method, func(raw jsonv2.Value) {
		var payload E
		if decode(raw, &payload) == nil {
			handle(payload)
		}
	})
}

// Subscribe buffers events without bound, for cdp.Events. The channel is closed when the session ends.
func (s *Session) Subscribe(method string) (events <-chan jsonv2.Value, cancel func()) {
	ctx, cancel := context.WithCancel(s.life)
	buffer, out := newQueue[jsonv2.Value](), make(chan jsonv2.Value)
	stop := s.listen(method, buffer.push)
	go func() {
		defer close(out)
		defer stop()
		for event := range buffer.drain(ctx.Done()) {
			select {
			case out <- event:
			case <-ctx.Done():
				return
			}
		}
	}()
	return out, cancel
}

func (s *Session) listen(method string, hear func(jsonv2.Value)) (stop func()) {
	added := &listener{hear}
	s.conn.mu.Lock()
	defer s.conn.mu.Unlock()
	s.listeners[method] = append(slices.Clip(s.listeners[method]), added)
	return func() {
		s.conn.mu.Lock()
		defer s.conn.mu.Unlock()
		s.listeners[method] = slices.DeleteFunc(slices.Clone(s.listeners[method]), func(l *listener) bool { return l == added })
	}
}
