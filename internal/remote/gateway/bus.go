package gateway

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"gangway/internal/dispatch"
	"gangway/internal/fault"
	"gangway/internal/remote/link"
	"gangway/internal/remote/relay"
	"gangway/internal/tool"
)

// Bus carries requests between gateways, each at most once.
type Bus interface {
	Listen(address string, handle func(ctx context.Context, request []byte) (reply []byte)) (stop func(), err error)
	// Call fails with [relay.ErrNotSent] only if the handler never ran. When ctx ends,
	// so does the handler's, and it is [tool.Withdrawn] if ctx is.
	Call(ctx context.Context, address string, request []byte) (reply []byte, err error)
}

// A request is the line "VERB MACHINE LINK", and then its body.
const (
	// verbForward passes a signed call to the link.
	verbForward = "forward"
	// verbRecheck says that the link has been replaced.
	verbRecheck = "recheck"
)

// A reply ends in one of these, after the machine's own bytes if there are any.
const (
	answered  = 'a'
	notSent   = 'n'
	replyLost = 'l'
)

func envelope(verb string, m Machine, body []byte) []byte {
	return slices.Concat([]byte(verb+" "+m.Name+" "+m.Link.ID+"\n"), body)
}

// send fails with [link.ErrNotSent] if the call surely did not run.
func (g *Gateway) send(ctx context.Context, m Machine, keyring link.Keyring, request dispatch.Request) ([]byte, error) {
	if m.Link.ID == "" {
		return nil, link.ErrNotSent
	}
	reply, err := g.deliver(ctx, m.Link.Gateway, envelope(verbForward, m, keyring.Sign(m.ID, request)))
	switch {
	case errors.Is(err, relay.ErrNotSent), err == nil && bytes.Equal(reply, []byte{notSent}):
		return nil, link.ErrNotSent
	case err != nil:
		return nil, fmt.Errorf("%w: %w", link.ErrReplyLost, err)
	case !bytes.HasSuffix(reply, []byte{answered}):
		return nil, link.ErrReplyLost
	}
	return reply[:len(reply)-1], nil
}

// deliver spares the bus a request for this gateway itself.
func (g *Gateway) deliver(ctx context.Context, gateway string, request []byte) ([]byte, error) {
	if gateway == g.id {
		return g.receive(ctx, request), nil
	}
	return g.bus.Call(ctx, gateway, request)
}

// receive serves the other gateways, and this one.
func (g *Gateway) receive(ctx context.Context, request []byte) []byte {
	line, body, _ := bytes.Cut(request, []byte("\n"))
	words := strings.Fields(string(line))
	if len(words) < 3 {
		return []byte{notSent}
	}
	verb, name, id := words[0], words[1], words[2]
	if verb == verbRecheck {
		g.links.doubt([]string{name})
	}
	peer := g.links.find(name, id)
	if verb != verbForward || peer == nil || !g.forwarding.TryAcquire(1) {
		return []byte{notSent}
	}
	defer g.forwarding.Release(1)
	reply, err := peer.Forward(ctx, body)
	if refusal, coded := errors.AsType[*fault.Error](err); coded && errors.Is(err, link.ErrNotSent) {
		reply, err = link.EncodeResult(tool.Failure(refusal)), nil
	}
	switch {
	case err == nil:
		return append(reply, answered)
	case errors.Is(err, link.ErrNotSent):
		return []byte{notSent}
	}
	return []byte{replyLost}
}
