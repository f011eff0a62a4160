// Package devtools speaks the Chrome DevTools Protocol, with flat sessions, over any transport.
// A [Session] is a cdp.Session, so a typed call is cdp.Call(ctx, session, page.Navigate, params).
package devtools

import (
	"context"
	"errors"
	"sync"

	"github.com/chromedp/cdproto"
	"github.com/chromedp/cdproto/cdp/jsonv2"
	"github.com/chromedp/cdproto/inspector"
	"github.com/chromedp/cdproto/target"
	"github.com/chromedp/chromedp"
)

// Besides these, a call fails with its context's error, or with the browser's *cdproto.Error.
var (
	ErrClosed   = errors.New("the connection to the browser has ended")
	ErrDetached = errors.New("the tab or frame has gone")
	ErrCrashed  = errors.New("the page has crashed")
)

// sessionNotFound is the browser's code for a call to a session that has ended.
const sessionNotFound = -32001

// Conn is a connection to a whole browser.
type Conn struct {
	transport chromedp.Transport
	browser   *Session
	outbox    *queue[*cdproto.Message]

	mu       sync.Mutex
	lastID   int64
	pending  map[int64]*Pending
	sessions map[target.SessionID]*Session
}

// New takes over a transport. One goroutine reads it and one writes it.
func New(transport chromedp.Transport) *Conn {
	c := &Conn{
		transport: transport, outbox: newQueue[*cdproto.Message](),
		pending: map[int64]*Pending{}, sessions: map[target.SessionID]*Session{},
	}
	c.browser = c.add(context.Background(), "")
	go c.read()
	go c.write()
	return c
}

// Browser is the session of the browser itself.
func (c *Conn) Browser() *Session { return c.browser }

// Session returns the one Session of an id that attaching gave.
func (c *Conn) Session(id target.SessionID) *Session { return c.browser.child(id) }

// Done is closed when the connection has ended.
func (c *Conn) Done() <-chan struct{} { return c.browser.Done() }

// Close ends the connection, and every session and call.
func (c *Conn) Close() error {
	c.browser.end(ErrClosed)
	return c.transport.Close()
}

func (c *Conn) add(parent context.Context, id target.SessionID) *Session {
	s := &Session{ID: id, conn: c, listeners: map[string][]*listener{}}
	s.life, s.end = context.WithCancelCause(parent)
	c.sessions[id] = s
	context.AfterFunc(s.life, func() {
		c.mu.Lock()
		defer c.mu.Unlock()
		delete(c.sessions, id)
	})
	return s
}

func (c *Conn) write() {
	defer c.Close()
	for message := range c.outbox.drain(c.Done()) {
		if c.transport.Write(c.browser.life, message) != nil {
			return
		}
	}
}

func (c *Conn) read() {
	defer c.Close()
	for {
		var message cdproto.Message
		if c.transport.Read(c.browser.life, &message) != nil {
			return
		}
		if message.ID != 0 {
			c.answer(&message)
		} else {
			c.announce(&message)
		}
	}
}

func (c *Conn) answer(message *cdproto.Message) {
	c.mu.Lock()
	call := c.pending[message.ID]
	delete(c.pending, message.ID)
	c.mu.Unlock()
	switch {
	case call == nil:
	case message.Error == nil:
		call.reply <- reply{result: message.Result}
	case message.Error.Code == sessionNotFound && call.session != c.browser:
		call.session.end(ErrDetached)
	case message.Error.Message == "Target crashed":
		call.reply <- reply{err: ErrCrashed}
	default:
		call.reply <- reply{err: message.Error}
	}
}

func (c *Conn) announce(event *cdproto.Message) {
	method := string(event.Method)
	c.mu.Lock()
	s := c.sessions[event.SessionID]
	if s == nil {
		c.mu.Unlock()
		return
	}
	listeners := s.listeners[method]
	c.mu.Unlock()

	switch method {
	case target.AttachedToTarget.Method:
		s.child(sessionIn(event.Params))
	case target.DetachedFromTarget.Method:
		if id := sessionIn(event.Params); id != "" {
			s.child(id).end(ErrDetached)
		}
	case inspector.TargetCrashed.Method:
		c.failCalls(s, ErrCrashed)
	}
	for _, l := range listeners {
		l.hear(event.Params)
	}
}

func (c *Conn) failCalls(s *Session, err error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	for id, call := range c.pending {
		if call.session == s {
			delete(c.pending, id)
			call.reply <- reply{err: err}
		}
	}
}

func sessionIn(params jsonv2.Value) target.SessionID {
	var event target.EventDetachedFromTarget
	_ = decode(params, &event) // An event without a session names none.
	return event.SessionID
}

// decode lets pass the lone surrogates that a page's text may hold.
func decode(raw jsonv2.Value, into any) error {
	if len(raw) == 0 || into == nil {
		return nil
	}
	return jsonv2.Unmarshal(raw, into, chromedp.DefaultUnmarshalOptions)
}
