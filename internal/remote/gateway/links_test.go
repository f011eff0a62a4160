package gateway

import (
	"context"
	"errors"
	"net"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"gangway/internal/identity"
	"gangway/internal/mcpserver"
	"gangway/internal/policy"
	"gangway/internal/remote/link"
)

// unsteady is a store that can go away. It counts the reads that it then refuses.
type unsteady struct {
	identity.Store
	away    atomic.Bool
	refused atomic.Int32
}

func (s *unsteady) Get(ctx context.Context, key string) ([]byte, uint64, error) {
	if s.away.Load() {
		s.refused.Add(1)
		return nil, 0, errors.New("away")
	}
	return s.Store.Get(ctx, key)
}

type toolless struct{ mcpserver.Backend }

func (toolless) Catalogue(context.Context, policy.Caller) (mcpserver.Catalogue, error) {
	return mcpserver.Catalogue{}, nil
}

func TestAGatewayWithoutItsStoreLetsItsMachinesGo(t *testing.T) {
	g := open(t)
	store := &unsteady{Store: g.directory.Store}
	g.Records = NewRecords(identity.NewDirectory(store))
	g.index.records = g.Records
	g.open, g.shut = context.WithCancel(t.Context())
	enrol(t, g, "a")
	onRecord := func() Machine {
		m, err := g.named(t.Context(), "a")
		check(t, err)
		return m
	}
	until := func(what string, happened func() bool) {
		for deadline := time.Now().Add(time.Minute); !happened(); time.Sleep(time.Millisecond) {
			if time.Now().After(deadline) {
				t.Fatal("gave up waiting until", what)
			}
		}
	}

	var ends sync.WaitGroup
	t.Cleanup(ends.Wait)
	near, far := net.Pipe()
	ends.Go(func() { _ = link.Machine{Backend: toolless{}}.Serve(t.Context(), far, owner) }) // It ends with the link.
	peer, err := link.Accept(t.Context(), near)
	check(t, err)
	member := onRecord().member()
	ends.Go(func() { g.Linked(member, peer) })
	until("the link is in use", func() bool { return g.links.recorded("a") })

	store.away.Store(true)
	if g.pollMachines(t.Context()) == nil || peer.Err() != nil {
		t.Fatalf("after one failure, the link: %v", peer.Err())
	}
	g.lastRead.Store(new(g.lastRead.Load().Add(-strandedAfter)))
	if g.pollMachines(t.Context()) == nil || peer.Err() == nil {
		t.Fatal("a stranded gateway keeps its link")
	}
	until("recording the link's end has failed", func() bool { return store.refused.Load() > 2 })
	store.away.Store(false)
	until("the machine is offline", func() bool { return onRecord().Link == Route{} })
}

func (l *links) recorded(name string) bool {
	l.mu.Lock()
	defer l.mu.Unlock()
	return len(l.byName[name]) > 0 && l.byName[name][0].recorded
}
