// Package identity keeps who may connect: accounts, their passwords and
// tokens, and the keys that servers share. All of it rests on one small
// key-value interface, so that a state directory and a cluster behave alike.
package identity

import (
	"context"
	"errors"
	"math"
	"time"
)

// The revisions that a write may name beside one that it has read.
const (
	// Absent makes a Put succeed only if the key is not there.
	Absent uint64 = 0
	// Any makes a write unconditional.
	Any uint64 = math.MaxUint64
)

var (
	// ErrNotFound is returned for a key that is not there, or has expired.
	ErrNotFound = errors.New("no such identity record")
	// ErrConflict is returned when a key is not at the revision that a write named.
	ErrConflict = errors.New("the identity record has changed")
)

// Entry is one key as it stands.
type Entry struct {
	Key      string
	Value    []byte
	Revision uint64
}

// Store is a key-value store with compare-and-swap on single keys. A read sees
// every write that returned before it, in any process.
//
// A key is words of A-Z, a-z, 0-9, "-", "_" and "=", joined by dots. A key never
// has the same revision twice, even after it was deleted. One that has expired
// is absent for every method. package identitytest checks all this.
type Store interface {
	Get(ctx context.Context, key string) (value []byte, revision uint64, err error)
	// Put returns the new revision. A zero expires means never.
	Put(ctx context.Context, key string, value []byte, ifRevision uint64, expires time.Time) (uint64, error)
	// Delete of an absent key succeeds with Any, and is a conflict otherwise.
	Delete(ctx context.Context, key string, ifRevision uint64) error
	// List returns the keys under a prefix that ends in a dot, in key order.
	List(ctx context.Context, prefix string) ([]Entry, error)
}
