// Package identitytest is the contract of an identity.Store, as tests.
package identitytest

import (
	"bytes"
	"errors"
	"fmt"
	"slices"
	"sync"
	"testing"
	"time"

	"gangway/internal/identity"
)

// Suite checks an empty store.
func Suite(t *testing.T, store identity.Store) {
	for _, test := range []struct {
		name string
		run  func(checker)
	}{
		{"compare and swap", checker.compareAndSwap},
		{"delete", checker.delete},
		{"expiry", checker.expiry},
		{"list", checker.list},
		{"any id", checker.anyID},
		{"racing updates", checker.racingUpdates},
	} {
		t.Run(test.name, func(t *testing.T) { test.run(checker{t, store}) })
	}
}

type checker struct {
	*testing.T
	store identity.Store
}

func (c checker) want(err, want error) {
	c.Helper()
	if !errors.Is(err, want) {
		c.Fatalf("got %v, want %v", err, want)
	}
}

func (c checker) put(key, value string, ifRevision uint64, want error) uint64 {
	c.Helper()
	revision, err := c.store.Put(c.Context(), key, []byte(value), ifRevision, time.Time{})
	c.want(err, want)
	return revision
}

func (c checker) holds(key, value string, revision uint64) {
	c.Helper()
	got, at, err := c.store.Get(c.Context(), key)
	if err != nil || !bytes.Equal(got, []byte(value)) || at != revision || at == identity.Absent {
		c.Fatalf("%s is %q at %d (%v), want %q at %d", key, got, at, err, value, revision)
	}
}

func (c checker) lacks(key string) {
	c.Helper()
	_, _, err := c.store.Get(c.Context(), key)
	c.want(err, identity.ErrNotFound)
}

func (c checker) lists(prefix string, want ...string) {
	c.Helper()
	entries, err := c.store.List(c.Context(), prefix)
	c.want(err, nil)
	var keys []string
	for _, entry := range entries {
		c.holds(entry.Key, string(entry.Value), entry.Revision)
		keys = append(keys, entry.Key)
	}
	if !slices.Equal(keys, want) {
		c.Fatalf("%s lists %q, want %q", prefix, keys, want)
	}
}

func (c checker) compareAndSwap() {
	c.lacks("swap.a")
	c.put("swap.a", "early", 7, identity.ErrConflict)
	first := c.put("swap.a", "\x00\xff", identity.Absent, nil)
	c.put("swap.a", "twin", identity.Absent, identity.ErrConflict)
	c.holds("swap.a", "\x00\xff", first)
	second := c.put("swap.a", "\x00\xff", first, nil)
	c.put("swap.a", "stale", first, identity.ErrConflict)
	c.holds("swap.a", "\x00\xff", second)
	c.holds("swap.a", "", c.put("swap.a", "", identity.Any, nil))
	c.holds("swap.b", "new", c.put("swap.b", "new", identity.Any, nil))
}

func (c checker) delete() {
	first := c.put("gone.a", "1", identity.Absent, nil)
	second := c.put("gone.a", "2", first, nil)
	c.want(c.store.Delete(c.Context(), "gone.a", first), identity.ErrConflict)
	c.want(c.store.Delete(c.Context(), "gone.a", second), nil)
	c.want(c.store.Delete(c.Context(), "gone.a", second), identity.ErrConflict)
	c.want(c.store.Delete(c.Context(), "gone.a", identity.Any), nil)
	c.lacks("gone.a")
	c.lists("gone.")
	c.put("gone.a", "stale", second, identity.ErrConflict)
	if again := c.put("gone.a", "3", identity.Absent, nil); again == first || again == second {
		c.Fatalf("revision %d was used twice", again)
	}
}

func (c checker) expiry() {
	_, err := c.store.Put(c.Context(), "expiry.late", []byte("x"), identity.Absent, time.Now().Add(time.Hour))
	c.want(err, nil)
	soon := time.Now().Add(200 * time.Millisecond)
	revision, err := c.store.Put(c.Context(), "expiry.soon", []byte("x"), identity.Absent, soon)
	c.want(err, nil)
	time.Sleep(time.Until(soon) + 5*time.Millisecond)
	c.lacks("expiry.soon")
	c.lists("expiry.", "expiry.late")
	c.put("expiry.soon", "stale", revision, identity.ErrConflict)
	c.holds("expiry.soon", "again", c.put("expiry.soon", "again", identity.Absent, nil))
}

func (c checker) list() {
	for _, key := range []string{"list.b", "list.a.deep", "lists.c", "list-d.e", "list.B", "LIST.f", "l_st.g"} {
		c.put(key, key, identity.Absent, nil)
	}
	c.lists("list.", "list.B", "list.a.deep", "list.b")
	c.lists("list.a.", "list.a.deep")
	c.lists("l_st.", "l_st.g")
	c.lists("none.")
}

func (c checker) anyID() {
	table := identity.NewTable[string](c.store, "ids")
	ids := []string{"", "plain", "a.b", "*", ">", "=YQ", "a", "é \n", "https://example.com/a?b=c", fmt.Sprintf("%*s", identity.MaxIDBytes, "long")}
	for _, id := range ids {
		_, err := table.Put(c.Context(), id, id, identity.Absent, time.Time{})
		c.want(err, nil)
	}
	rows, err := table.List(c.Context())
	c.want(err, nil)
	if len(rows) != len(ids) || slices.ContainsFunc(rows, func(row identity.Row[string]) bool { return row.ID != row.Value }) {
		c.Fatalf("got %v", rows)
	}
}

func (c checker) racingUpdates() {
	const writers, each = 8, 5
	table := identity.NewTable[int](c.store, "count")
	var group sync.WaitGroup
	for range writers {
		group.Go(func() {
			for range each {
				if _, err := table.Update(c.Context(), "n", func(n *int, _ bool) (time.Time, error) { *n++; return time.Time{}, nil }); err != nil {
					c.Error(err)
				}
			}
		})
	}
	group.Wait()
	if n, _, err := table.Get(c.Context(), "n"); n != writers*each {
		c.Fatalf("counted %d (%v), want %d", n, err, writers*each)
	}
}
