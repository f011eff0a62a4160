package relay

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"time"

	"github.com/nats-io/nats.go"

	"gangway/internal/clock"
	"gangway/internal/tool"
)

const (
	retryPause = 50 * time.Millisecond
	// opening marks the inbox of a call's first frame, so that NATS's "no
	// responders" for it is told from that for a later one.
	opening = ".open"
	// maxVacantProbes is how many probes in a row find nobody before the listener counts as dead.
	maxVacantProbes = 3
)

var (
	errVacant   = errors.New("nobody listens at the address")
	errDropped  = errors.New("the request did not arrive")
	errSilent   = errors.New("the listener does not answer")
	errGivenUp  = errors.New("the listener has given the call up")
	errNoServer = errors.New("no NATS server is connected")
)

// Call runs the handler at address, at most once, and returns its reply. It
// outlasts the loss of a NATS server, and waits as long as the listener lives.
// An error is either [ErrNotSent] or [ErrReplyLost]. When ctx ends, so does the handler's.
func (b *Bus) Call(ctx context.Context, address string, request []byte) ([]byte, error) {
	if len(request) > MaxBytes {
		return nil, fmt.Errorf("%w: %d bytes are over the limit of %d", ErrNotSent, len(request), MaxBytes)
	}
	began := time.Now()
	for ctx.Err() == nil {
		c := outgoing{bus: b, subject: subjectOf(address), id: rand.Text()[:idBytes], request: request}
		reply, err := c.run(ctx)
		switch waited := time.Since(began); {
		case err == nil:
			return reply, nil
		case c.mayHaveRun:
			return nil, fmt.Errorf("%w: %w", ErrReplyLost, err)
		case errors.Is(err, errVacant) && waited < b.timing.vacancy:
		case (errors.Is(err, errDropped) || errors.Is(err, errNoServer)) && waited < b.timing.silence:
		default:
			return nil, fmt.Errorf("%w: %w", ErrNotSent, err)
		}
		_ = clock.Sleep(ctx, retryPause)
	}
	return nil, fmt.Errorf("%w: %w", ErrNotSent, context.Cause(ctx))
}

// outgoing is one attempt at a call.
type outgoing struct {
	bus         *Bus
	subject, id string
	request     []byte
	reply       []byte

	opened, heard time.Time
	// mayHaveRun is set from the moment that the request's last chunk leaves.
	mayHaveRun bool
	// known is set once the listener has shown that it has the call.
	known bool
	// held is how much of the request the listener has confirmed.
	held int
	// probed allows a chunk to be sent again, once for each probe.
	probed       bool
	vacantProbes int
}

func (c *outgoing) run(ctx context.Context) ([]byte, error) {
	b, answers := c.bus, make(chan *nats.Msg, 8)
	b.mu.Lock()
	b.waiting[c.id] = answers
	b.mu.Unlock()
	defer func() {
		b.mu.Lock()
		delete(b.waiting, c.id)
		b.mu.Unlock()
	}()

	c.opened = time.Now()
	c.heard = c.opened
	if err := c.sendChunk(0, opening); err != nil {
		return nil, err
	}
	switch err := c.await(ctx, answers); {
	case err == nil:
		// The listener keeps the reply until then, or for its silence if this is lost.
		_ = b.conn.Publish(c.subject, frame{kind: kindEnd, id: c.id}.encode())
		return c.reply, nil
	case ctx.Err() != nil:
		go c.cancel(context.WithoutCancel(ctx), tool.Withdrawn(ctx))
		return nil, err
	default:
		return nil, err
	}
}

func (c *outgoing) await(ctx context.Context, answers <-chan *nats.Msg) error {
	probes := time.NewTicker(c.bus.timing.probe)
	defer probes.Stop()
	for {
		select {
		case <-ctx.Done():
			return context.Cause(ctx)
		case <-c.bus.closed:
			return nats.ErrConnectionClosed
		case <-probes.C:
			if time.Since(c.heard) > c.bus.timing.silence {
				return errSilent
			}
			c.probed = true
			c.probe()
		case answer := <-answers:
			if done, err := c.take(answer); done || err != nil {
				return err
			}
		}
	}
}

// take acts on one answer, and reports whether the reply is whole.
func (c *outgoing) take(answer *nats.Msg) (done bool, err error) {
	if answer.Header.Get("Status") == "503" {
		if answer.Subject == c.bus.inbox+c.id+opening && !c.known {
			c.mayHaveRun = false
			return false, errVacant
		}
		if c.vacantProbes++; c.vacantProbes >= maxVacantProbes && time.Since(c.heard) >= c.bus.timing.vacancy {
			return false, errVacant
		}
		return false, nil
	}
	f, ok := decode(answer.Data)
	if !ok {
		return false, nil
	}
	c.heard, c.vacantProbes = time.Now(), 0
	switch f.kind {
	case kindUnknown:
		// A listener remembers a call for twice its silence, so this early it cannot have forgotten one.
		if !c.known && time.Since(c.opened) < c.bus.timing.silence*3/2 {
			c.mayHaveRun = false
			return false, errDropped
		}
		return false, errGivenUp
	case kindOver:
		return false, errGivenUp
	case kindHolding:
		c.known = true
		if f.offset < len(c.request) && (f.offset > c.held || f.offset == c.held && c.probed) {
			c.held, c.probed = f.offset, false
			_ = c.sendChunk(f.offset, "") // The next probe makes up for it.
		}
	case kindReply:
		c.known = true
		if f.offset == len(c.reply) {
			if c.reply = gather(c.reply, f); len(c.reply) >= f.total {
				return true, nil
			}
			c.probe()
		}
	default: // A later release may have more to say.
	}
	return false, nil
}

func (c *outgoing) probe() {
	// One that cannot be sent counts as silence.
	_ = c.bus.conn.PublishRequest(c.subject, c.bus.inbox+c.id, frame{kind: kindProbe, id: c.id, offset: len(c.reply)}.encode())
}

// sendChunk fails only if the chunk surely did not leave.
func (c *outgoing) sendChunk(offset int, mark string) error {
	f := c.bus.chunk(kindRequest, c.id, c.request, offset)
	switch err := c.bus.conn.PublishRequest(c.subject, c.bus.inbox+c.id+mark, f.encode()); {
	case errors.Is(err, nats.ErrReconnectBufExceeded):
		return errNoServer
	case errors.Is(err, nats.ErrConnectionClosed), errors.Is(err, nats.ErrBadSubject), errors.Is(err, nats.ErrMaxPayload):
		return err
	}
	c.mayHaveRun = c.mayHaveRun || offset+len(f.data) == f.total
	return nil
}

// cancel tells the listener until it has heard, or has ended the call by itself.
func (c *outgoing) cancel(ctx context.Context, withdrawn bool) {
	f := frame{kind: kindEnd, id: c.id}
	if withdrawn {
		f.kind = kindWithdraw
	}
	ctx, stop := context.WithTimeout(ctx, c.bus.timing.silence)
	defer stop()
	for ctx.Err() == nil && !c.bus.conn.IsClosed() {
		attempt, stop := context.WithTimeout(ctx, c.bus.timing.probe)
		if _, err := c.bus.conn.RequestWithContext(attempt, c.subject, f.encode()); err == nil {
			stop()
			return
		}
		<-attempt.Done()
		stop()
	}
}
