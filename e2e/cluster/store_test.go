//go:build hosts

package cluster_test

import (
	"context"
	"errors"
	"log/slog"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"gangway/e2e/harness"
	"gangway/internal/identity"
	"gangway/internal/identity/identitytest"
	"gangway/internal/remote/relay"
)

func openStore(t *testing.T, urls string) identity.Store {
	t.Helper()
	bus, err := relay.Dial(t.Context(), urls, slog.New(slog.NewTextHandler(t.Output(), nil)))
	harness.Check(t, err)
	t.Cleanup(bus.Close)
	store, err := bus.Store(t.Context())
	harness.Check(t, err)
	return store
}

func TestStore(t *testing.T) {
	t.Parallel()
	c := startCluster(t, 3)
	store := openStore(t, c.urls())
	t.Run("keeps the contract", func(t *testing.T) { identitytest.Suite(t, store) })

	t.Run("counts each update once while its leader is killed", func(t *testing.T) {
		leader := c.leader()
		var updates atomic.Int64
		var finished atomic.Bool
		var writers sync.WaitGroup
		for _, n := range c.nodes {
			counters := identity.NewTable[int64](openStore(t, n.url()), "failover")
			writers.Go(func() {
				for ; !finished.Load(); time.Sleep(2 * time.Millisecond) {
					if _, err := counters.Update(t.Context(), "n", func(n *int64, _ bool) (never time.Time, _ error) { *n++; return never, nil }); err != nil {
						t.Error(err)
					}
					updates.Add(1)
				}
			})
		}
		harness.Eventually(t, "they write", func() bool { return updates.Load() > 50 })
		kill(leader.process)
		before, killed := updates.Load(), time.Now()
		harness.Eventually(t, "they write again", func() bool { return updates.Load() > before+50 })
		t.Log("writes went on after", time.Since(killed))
		finished.Store(true)
		writers.Wait()
		if n, _, err := identity.NewTable[int64](store, "failover").Get(t.Context(), "n"); n != updates.Load() {
			t.Errorf("%d updates counted %d (%v)", updates.Load(), n, err)
		}
		c.start(leader)
	})

	t.Run("a leader that is cut off revives no token", func(t *testing.T) {
		leader := c.leader()
		minority, majority := openStore(t, leader.url()), openStore(t, c.except(leader)[0].url())
		_, err := minority.Put(t.Context(), "token.a", []byte("valid"), identity.Absent, time.Time{})
		harness.Check(t, err)
		for _, line := range c.cables(leader) {
			line.Stall()
		}
		isMute := func(when string) {
			ctx, cancel := context.WithTimeout(t.Context(), time.Second)
			defer cancel()
			if value, _, err := minority.Get(ctx, "token.a"); !errors.Is(err, context.DeadlineExceeded) {
				t.Errorf("%s, the old leader answers %q, %v", when, value, err)
			}
		}
		// Left to itself, it would answer for longer than the others need to elect a new one.
		time.Sleep(1500 * time.Millisecond)
		isMute("before an election can end")
		harness.Check(t, majority.Delete(t.Context(), "token.a", identity.Any))
		isMute("after the revocation")
		for _, line := range c.cables(leader) {
			line.Resume()
		}
		if value, _, err := minority.Get(t.Context(), "token.a"); !errors.Is(err, identity.ErrNotFound) {
			t.Errorf("once joined again, it answers %q, %v", value, err)
		}
	})
}

func TestStoreGrowsWithItsCluster(t *testing.T) {
	t.Parallel()
	c := startCluster(t, 2)
	_, err := openStore(t, c.nodes[0].url()).Put(t.Context(), "account.a", []byte("kept"), identity.Absent, time.Time{})
	harness.Check(t, err)
	c.start(c.nodes[2])
	// Nothing tells a client when a server has joined.
	var store identity.Store
	harness.Eventually(t, "a start adds the third copy", func() bool {
		store = openStore(t, c.nodes[2].url())
		return c.leaderNow() != nil
	})
	if value, _, err := store.Get(t.Context(), "account.a"); string(value) != "kept" {
		t.Errorf("got %q, %v", value, err)
	}
}
