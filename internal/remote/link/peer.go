package link

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"slices"
	"sync"

	"golang.org/x/sync/semaphore"

	"gangway/internal/dispatch"
	"gangway/internal/fault"
	"gangway/internal/ident"
	"gangway/internal/mcpserver"
	"gangway/internal/policy"
	"gangway/internal/tool"
)

// Every error of [Peer.Forward] is one of these two.
var (
	// ErrNotSent says that the machine did not get the call, and never will.
	ErrNotSent = errors.New("the call was not sent")
	// ErrReplyLost says that the machine may have run the call.
	ErrReplyLost = errors.New("the call was sent, and its reply was lost")
)

var errClosed = errors.New("the link was closed at this end")

type welcome struct {
	// Protocol is 0 if the two ends have none in common.
	Protocol      int  `json:"protocol"`
	WantCatalogue bool `json:"want_catalogue,omitempty"`
}

// Peer is a machine, as the other end of its link sees it.
type Peer struct {
	Hello Hello
	// Offered is the machine's catalogue.
	Offered *Catalogue

	wire       *wire
	held       *semaphore.Weighted
	catalogues *Catalogues
	offers     chan *Catalogue
	// standing is nil where calls are not signed.
	standing *answerer

	mu     sync.Mutex
	lastID uint32
	// A call stays here until the machine answers it, wanted or not, which
	// bounds what the machine holds.
	calls map[uint32]*pendingCall
}

type pendingCall struct {
	weight int64
	reply  chan []byte
}

// Accept greets a machine that takes unsigned calls, over a stream that is
// authenticated already. ctx bounds the greeting alone. The Peer owns conn.
func Accept(ctx context.Context, conn io.ReadWriteCloser) (*Peer, error) {
	return accept(ctx, conn, &Catalogues{}, nil)
}

func accept(ctx context.Context, conn io.ReadWriteCloser, catalogues *Catalogues, standing *answerer) (*Peer, error) {
	p := &Peer{wire: newWire(conn), held: semaphore.NewWeighted(maxHeldBytes), standing: standing, calls: map[uint32]*pendingCall{}}
	p.catalogues, p.offers = catalogues, make(chan *Catalogue, 1)
	defer p.wire.handshaking(ctx)()
	if err := p.greet(ctx, catalogues); err != nil {
		return nil, p.wire.fail(err)
	}
	go p.readAll()
	return p, nil
}

func (p *Peer) greet(ctx context.Context, catalogues *Catalogues) error {
	body, err := p.wire.expect(kindHello, maxNoteBytes)
	if err != nil {
		return err
	}
	var spoken struct{ Protocols []int }
	if json.Unmarshal(body, &spoken) != nil || !slices.Contains(spoken.Protocols, Protocol) {
		p.wire.sendJSON(kindWelcome, welcome{})
		p.wire.flush(ctx)
		return violation("it does not speak version %d", Protocol)
	}
	if json.Unmarshal(body, &p.Hello) != nil {
		return violation("the hello is malformed")
	}
	if err := p.Hello.check(); err != nil {
		return err
	}
	p.Offered = catalogues.Get(p.Hello.Catalogue)
	p.wire.sendJSON(kindWelcome, welcome{Protocol: Protocol, WantCatalogue: p.Offered == nil})
	if p.Offered != nil {
		return nil
	}
	if body, err = p.wire.expect(kindCatalogue, maxCatalogueBytes); err != nil {
		return err
	}
	if ident.Digest(body) != p.Hello.Catalogue {
		return violation("the catalogue does not have the hash that was given")
	}
	p.Offered, err = catalogues.Add(body)
	return err
}

// Done is closed when the link has ended.
func (p *Peer) Done() <-chan struct{} { return p.wire.alive.Done() }

// Err says why the link ended, or is nil.
func (p *Peer) Err() error { return context.Cause(p.wire.alive) }

// Close ends the link. A machine dials again, and learns then if it was removed.
func (p *Peer) Close() { p.End(errClosed) }

// End is Close with a reason, which [Peer.Err] then gives.
func (p *Peer) End(why error) { p.wire.end(why) }

// Changed makes the machine ask [Fleet.Standing] again. Call it when an account
// was revoked, a grant taken away, the key rotated or the machine removed.
func (p *Peer) Changed() {
	if p.standing != nil && !p.standing.told.Swap(true) {
		p.wire.send(kindChanged, 0, nil)
	}
}

func (p *Peer) readAll() {
	for {
		m, err := p.wire.receive(p.limit)
		if err != nil {
			return
		}
		switch m.kind {
		case kindQuestion:
			p.standing.answer(p.wire, m.body)
		case kindOffer:
			p.takeOffer(m.body)
		case kindResult:
			if call := p.release(m.id); call != nil {
				call.reply <- m.body
			}
		default:
		}
	}
}

func (p *Peer) limit(k kind, id uint32) int {
	p.mu.Lock()
	defer p.mu.Unlock()
	switch {
	case k == kindResult && p.calls[id] != nil:
		return MaxResultBytes
	case k == kindQuestion && id == 0 && p.standing != nil:
		return maxNoteBytes
	case k == kindOffer && id == 0:
		return maxCatalogueBytes
	case k > kindOffer:
		return chunkBytes
	}
	return -1
}

// Forward sends an encoded call and returns the encoded result, unread. When
// ctx ends it tells the machine, and whether the call was [tool.Withdrawn].
func (p *Peer) Forward(ctx context.Context, call []byte) ([]byte, error) {
	id, pending, err := p.reserve(ctx, len(call))
	if err != nil {
		return nil, fmt.Errorf("%w: %w", ErrNotSent, err)
	}
	sending := p.wire.send(kindCall, id, call)
	select {
	case reply := <-pending.reply:
		if !p.wire.retract(sending) {
			return reply, nil
		}
		err = p.wire.fail(violation("a call was answered before it was sent"))
	case <-ctx.Done():
		err = ctx.Err()
	case <-p.Done():
		err = p.Err()
	}
	if p.wire.retract(sending) {
		p.release(id)
		return nil, fmt.Errorf("%w: %w", ErrNotSent, err)
	}
	select {
	case reply := <-pending.reply:
		return reply, nil
	default:
	}
	if tool.Withdrawn(ctx) {
		p.wire.send(kindWithdraw, id, nil)
	} else {
		p.wire.send(kindAbandon, id, nil)
	}
	return nil, fmt.Errorf("%w: %w", ErrReplyLost, err)
}

// weigh is what a call counts towards maxHeldBytes. A short one never waits for a long one.
func weigh(size int) int64 {
	if size <= chunkBytes {
		return 0
	}
	return int64(size)
}

func (p *Peer) reserve(ctx context.Context, size int) (uint32, *pendingCall, error) {
	if size > MaxCallBytes {
		return 0, nil, fault.New(fault.LimitExceeded, "request_limit", "The request is over the limit of 16 MiB.").
			WithHint("Send less at once: write_file can append, and manage_files can copy.")
	}
	if err := ctx.Err(); err != nil {
		return 0, nil, err
	}
	call := &pendingCall{weight: weigh(size), reply: make(chan []byte, 1)}
	if call.weight > 0 {
		waiting, cancel := context.WithTimeoutCause(ctx, handshakePatience, tooManyCalls())
		defer cancel()
		defer context.AfterFunc(p.wire.alive, cancel)()
		if p.held.Acquire(waiting, call.weight) != nil {
			return 0, nil, context.Cause(waiting)
		}
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	if len(p.calls) >= maxCalls {
		p.held.Release(call.weight)
		return 0, nil, tooManyCalls()
	}
	for p.lastID++; p.lastID == 0 || p.calls[p.lastID] != nil; {
		p.lastID++
	}
	p.calls[p.lastID] = call
	return p.lastID, call, nil
}

func tooManyCalls() *fault.Error {
	return fault.New(fault.LimitExceeded, "too_many_calls", "The machine has as many calls under way as its link carries.").
		WithHint("Let some calls finish, then send this one again.").WithRetry(true)
}

func (p *Peer) release(id uint32) *pendingCall {
	p.mu.Lock()
	defer p.mu.Unlock()
	call := p.calls[id]
	if call != nil {
		delete(p.calls, id)
		p.held.Release(call.weight)
	}
	return call
}

// Catalogue and Call make a Peer from [Accept] an [mcpserver.Backend].
func (p *Peer) Catalogue(_ context.Context, caller policy.Caller) (mcpserver.Catalogue, error) {
	return mcpserver.Catalogue{Tools: p.Offered.Tools(caller.Profile), Workspaces: p.Hello.Workspaces}, nil
}

// Call sends a request unsigned, and once.
func (p *Peer) Call(ctx context.Context, request dispatch.Request) tool.Result {
	reply, err := p.Forward(ctx, encodeCall(callHead{}, request))
	if err == nil {
		return DecodeResult(reply)
	}
	reads := slices.ContainsFunc(p.Offered.Tools(policy.Full), func(t mcpserver.Tool) bool { return t.Name == request.Tool && t.Effect == policy.Read })
	return tool.Failure(Explain(err, reads))
}

// Explain words an error of [Peer.Forward] for the caller. repeatable says that
// the call only reads, or has an idempotency key.
func Explain(err error, repeatable bool) *fault.Error {
	if coded, ok := errors.AsType[*fault.Error](err); ok {
		return coded
	}
	if errors.Is(err, ErrNotSent) || repeatable {
		return fault.New(fault.Unavailable, "machine_offline", "The link to the machine is down.").
			WithHint("Send the call again in a moment.").WithCause(err)
	}
	return fault.New(fault.Unavailable, "outcome_unknown", "The link dropped after the call was sent, so its outcome is unknown.").
		WithHint("Do not repeat it blindly. Look at the files, or at list_jobs, first.").WithCause(err).AfterSideEffects()
}
