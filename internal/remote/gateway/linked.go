package gateway

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"gangway/internal/clock"
	"gangway/internal/ident"
	"gangway/internal/remote/link"
)

// Linked is [link.Fleet.Linked].
func (g *Gateway) Linked(machine link.Member, peer *link.Peer) {
	held := &heldLink{machine: machine, id: ident.New("link"), peer: peer}
	// Calls can come as soon as the record names the link.
	g.links.add(held)
	defer g.links.remove(held)
	defer g.release(held)
	if err := g.claim(held); err != nil {
		g.log.Warn("a machine's link could not be recorded", "machine", machine.Name, "error", err)
		return
	}
	g.links.confirm(held)
	g.log.Info("machine connected", "machine", machine.Name, "version", peer.Hello.Version)
	for {
		select {
		case offered := <-peer.Offers():
			// A machine that is cut off comes back with its new catalogue.
			if err := g.takeOffer(held, offered); err != nil {
				peer.End(err)
			}
		case <-peer.Done():
			g.log.Info("machine disconnected", "machine", machine.Name, "reason", peer.Err())
			return
		case <-g.open.Done():
			return
		}
	}
}

// takeOffer records the catalogue that a machine has changed to.
func (g *Gateway) takeOffer(held *heldLink, offered *link.Catalogue) error {
	ctx, cancel := context.WithTimeout(g.open, storePatience)
	defer cancel()
	_, err := g.machines.Update(ctx, held.machine.Name, func(m *Machine, _ bool) (never time.Time, err error) {
		if m.Link.ID != held.id {
			return never, errReplaced
		}
		m.Hello.Catalogue = offered.Hash
		return never, g.keepCatalogue(ctx, offered)
	})
	if err != nil {
		return err
	}
	return g.announce(ctx, held.machine.Name)
}

// claim makes a link the machine's only one.
func (g *Gateway) claim(held *heldLink) error {
	ctx, cancel := context.WithTimeout(g.open, storePatience)
	defer cancel()
	hello := held.peer.Hello
	hello.Protocols, hello.Workspaces = nil, slices.Clone(hello.Workspaces[:min(len(hello.Workspaces), maxWorkspaces)])
	for i, w := range hello.Workspaces {
		hello.Workspaces[i].Description = fmt.Sprintf("%.*s", maxDescriptionRunes, w.Description)
	}
	var before Machine
	_, err := g.machines.Update(ctx, held.machine.Name, func(m *Machine, _ bool) (never time.Time, err error) {
		if before = *m; m.ID != held.machine.ID {
			return never, link.ErrUnknownMachine
		}
		if m.Hello.Catalogue != hello.Catalogue {
			err = g.keepCatalogue(ctx, held.peer.Offered)
		}
		m.Hello, m.Link, m.SeenAt = hello, Route{g.id, held.id}, time.Now().UTC()
		return never, err
	})
	if err != nil {
		return err
	}
	if old := before.Link.Gateway; old != "" && old != g.id {
		go func() {
			ctx, cancel := context.WithTimeout(g.open, storePatience)
			defer cancel()
			_, _ = g.bus.Call(ctx, old, envelope(verbRecheck, before, nil)) // That gateway is gone, or finds out in its next sweep.
		}()
	}
	if before.Hello.Catalogue != hello.Catalogue || !slices.Equal(before.Hello.Workspaces, hello.Workspaces) {
		return g.announce(ctx, held.machine.Name)
	}
	return nil
}

// release outlasts an outage of the store, or the machine would show as online for good.
// It writes nothing for a gateway that is closing, whose links all end with its own record.
func (g *Gateway) release(held *heldLink) {
	held.peer.Close()
	ended := time.Now().UTC()
	for pause := pollGap; g.open.Err() == nil; pause = min(2*pause, beatLife) {
		_, err := g.machines.Update(g.open, held.machine.Name, func(m *Machine, _ bool) (never time.Time, err error) {
			if m.Link.ID != held.id {
				return never, errReplaced
			}
			m.Link, m.SeenAt = Route{}, ended
			return never, nil
		})
		if err == nil || errors.Is(err, errReplaced) {
			return
		}
		if pause == pollGap && g.open.Err() == nil {
			g.log.Warn("the end of a link is not recorded yet", "machine", held.machine.Name, "error", err)
		}
		_ = clock.Sleep(g.open, pause)
	}
}

// check cuts a link whose machine was removed or has another, and has any other ask who may still use it.
func (g *Gateway) check(held *heldLink) error {
	ctx, cancel := context.WithTimeout(g.open, storePatience)
	defer cancel()
	switch m, err := g.named(ctx, held.machine.Name); {
	case err != nil:
		return err
	case m.ID != held.machine.ID:
		held.peer.End(errRemoved)
	case m.Link.ID != held.id:
		held.peer.End(errReplaced)
	default:
		held.peer.Changed()
	}
	return nil
}
