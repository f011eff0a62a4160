package link

import (
	"gangway/internal/mcpserver"
	"gangway/internal/plainjson"
	"gangway/internal/policy"
)

// offer sends the catalogue again each time that a plugin changes it, until the link ends.
func (s *session) offer(caller policy.Caller, changed <-chan struct{}) {
	for {
		select {
		case <-s.wire.alive.Done():
			return
		case <-changed:
		}
		changed = mcpserver.ToolsChanged(s.backend)
		all, _, err := describe(s.wire.alive, s.backend, caller)
		if err != nil {
			continue
		}
		catalogue, _ := plainjson.Marshal(all) // It did in the greeting.
		s.wire.send(kindOffer, 0, catalogue)
		// Only one long message about the link may be under way.
		s.wire.flush(s.wire.alive)
	}
}

// Offers delivers the machine's latest catalogue whenever it has changed since the greeting.
func (p *Peer) Offers() <-chan *Catalogue { return p.offers }

func (p *Peer) takeOffer(encoded []byte) {
	offered, err := p.catalogues.Add(encoded)
	if err != nil {
		p.wire.end(err)
		return
	}
	select {
	case <-p.offers:
	default:
	}
	p.offers <- offered
}
