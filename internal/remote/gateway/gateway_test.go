package gateway

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"strings"
	"testing"
	"time"

	"gangway/internal/dispatch"
	"gangway/internal/identity"
	"gangway/internal/policy"
	"gangway/internal/remote/link"
	"gangway/internal/remote/relay"
	"gangway/internal/store"
)

var owner = policy.Caller{Account: "owner_a", Profile: policy.Full, Remote: true}

// metered counts the records that are read under a context which carries a meter.
type (
	metered struct{ identity.Store }
	meter   struct{}
)

func (m metered) Get(ctx context.Context, key string) ([]byte, uint64, error) {
	if reads, ok := ctx.Value(meter{}).(*int); ok {
		*reads++
	}
	return m.Store.Get(ctx, key)
}

func (m metered) List(ctx context.Context, prefix string) ([]identity.Entry, error) {
	entries, err := m.Store.List(ctx, prefix)
	if reads, ok := ctx.Value(meter{}).(*int); ok {
		*reads += len(entries)
	}
	return entries, err
}

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// open gives a gateway whose chores have stopped, so that only the test makes it read.
func open(t *testing.T) *Gateway {
	t.Parallel()
	log, ledger := slog.New(slog.DiscardHandler), store.New(t.TempDir())
	bus, err := relay.Embedded(log)
	check(t, err)
	g, err := Open(t.Context(), identity.NewDirectory(metered{ledger.Identity()}), bus, log)
	check(t, err)
	g.shut()
	g.chores.Wait()
	t.Cleanup(func() {
		g.Close()
		bus.Close()
		check(t, ledger.Close())
	})
	return g
}

func enrol(t *testing.T, g *Gateway, names ...string) {
	for _, name := range names {
		_, token, err := g.Add(t.Context(), name, time.Hour)
		check(t, err)
		_, err = g.Enrol(t.Context(), token, "hash")
		check(t, err)
	}
}

func TestACallReadsTheSameInAFleetOfAnySize(t *testing.T) {
	g := open(t)
	cost := func(arguments, want string) (reads int) {
		t.Helper()
		result := g.Call(context.WithValue(t.Context(), meter{}, &reads), dispatch.Request{Caller: owner, Tool: "read_file", Arguments: []byte(arguments)})
		if !strings.Contains(string(result.Facts), want) {
			t.Fatalf("%s", result.Facts)
		}
		return reads
	}
	const named = `{"machine":"a"}`
	enrol(t, g, "a")
	cost(named, "machine_offline")
	alone := cost(named, "machine_offline")

	// This is more than the bulletin remembers.
	for i := range recentChanges + 1 {
		enrol(t, g, fmt.Sprint("m", i))
	}
	cost(named, "machine_offline")
	if n, _ := g.index.count(owner); n != recentChanges+2 {
		t.Fatalf("%d machines are known", n)
	}
	if reads := cost(named, "machine_offline"); reads != alone || cost(`{}`, "machine_required") > alone {
		t.Errorf("%d reads, and %d with one machine", reads, alone)
	}
	enrol(t, g, "last")
	if reads := cost(named, "machine_offline"); reads != alone+2 {
		t.Errorf("%d reads after one change, and %d before", reads, alone)
	}
}

func TestAnUnannouncedRemovalHoldsAndIsSweptUp(t *testing.T) {
	g := open(t)
	enrol(t, g, "a")
	check(t, g.keepCatalogue(t.Context(), &link.Catalogue{Hash: "unused", Encoded: []byte("{}")}))
	check(t, g.sweep(t.Context()))
	_, err := g.catalogue(t.Context(), "unused")
	check(t, err)

	check(t, g.machines.Delete(t.Context(), "a", identity.Any))
	if result := g.Call(t.Context(), dispatch.Request{Caller: owner, Tool: "read_file"}); result.Err.Details.Reason != "unknown_machine" {
		t.Errorf("%s", result.Facts)
	}
	check(t, g.sweep(t.Context()))
	_, err = g.catalogue(t.Context(), "unused")
	if n, _ := g.index.count(owner); n != 0 || !errors.Is(err, identity.ErrNotFound) {
		t.Errorf("%d machines, and the catalogue: %v", n, err)
	}
}
