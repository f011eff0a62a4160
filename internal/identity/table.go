package identity

import (
	"context"
	"encoding/base64"
	"encoding/json"
	"errors"
	"fmt"
	"math/rand/v2"
	"strings"
	"time"

	"gangway/internal/clock"
	"gangway/internal/fault"
)

const (
	// MaxIDBytes keeps a key within what a cluster takes.
	MaxIDBytes = 2048
	// maxAttempts bounds a compare-and-swap loop, to about ten seconds.
	maxAttempts = 100
)

// Table is the records of one type in a Store, as JSON. An id may be any text.
type Table[T any] struct {
	store  Store
	prefix string
}

// Row is a record as it stands.
type Row[T any] struct {
	ID       string
	Value    T
	Revision uint64
}

// NewTable returns the table of that name, which is one word of a key.
func NewTable[T any](store Store, name string) Table[T] {
	return Table[T]{store, name + "."}
}

func (t Table[T]) key(id string) string {
	if id != "" && strings.Trim(id, "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789-_") == "" {
		return t.prefix + id
	}
	return t.prefix + "=" + base64.RawURLEncoding.EncodeToString([]byte(id))
}

func (t Table[T]) id(key string) string {
	word, isEncoded := strings.CutPrefix(key[len(t.prefix):], "=")
	if !isEncoded {
		return word
	}
	id, _ := base64.RawURLEncoding.DecodeString(word) // Table.key encoded it.
	return string(id)
}

// Get returns a record and its revision, or [ErrNotFound].
func (t Table[T]) Get(ctx context.Context, id string) (value T, revision uint64, err error) {
	encoded, revision, err := t.fetch(ctx, id)
	if err != nil {
		return value, Absent, err
	}
	return value, revision, t.decode(encoded, &value)
}

func (t Table[T]) fetch(ctx context.Context, id string) (encoded []byte, revision uint64, err error) {
	if len(id) > MaxIDBytes {
		return nil, Absent, ErrNotFound
	}
	return t.store.Get(ctx, t.key(id))
}

func (t Table[T]) decode(encoded []byte, value *T) error {
	if err := json.Unmarshal(encoded, value); err != nil {
		return fault.New(fault.IntegrityError, "identity_damaged", "A record of the %s table is damaged.", strings.TrimSuffix(t.prefix, ".")).
			WithHint("Ask the owner to restore it from a backup.").WithCause(err)
	}
	return nil
}

// Put is [Store.Put].
func (t Table[T]) Put(ctx context.Context, id string, value T, ifRevision uint64, expires time.Time) (uint64, error) {
	if len(id) > MaxIDBytes {
		return 0, fmt.Errorf("an id of %d bytes is over the limit of %d", len(id), MaxIDBytes)
	}
	encoded, err := json.Marshal(value)
	if err != nil {
		return 0, err
	}
	return t.store.Put(ctx, t.key(id), encoded, ifRevision, expires)
}

// Delete is [Store.Delete].
func (t Table[T]) Delete(ctx context.Context, id string, ifRevision uint64) error {
	return t.store.Delete(ctx, t.key(id), ifRevision)
}

// List returns every record.
func (t Table[T]) List(ctx context.Context) ([]Row[T], error) {
	entries, err := t.store.List(ctx, t.prefix)
	if err != nil {
		return nil, err
	}
	rows := make([]Row[T], len(entries))
	for i, entry := range entries {
		rows[i].ID, rows[i].Revision = t.id(entry.Key), entry.Revision
		if err := t.decode(entry.Value, &rows[i].Value); err != nil {
			return nil, err
		}
	}
	return rows, nil
}

// Update reads, changes and writes a record, and starts again if somebody else
// wrote it meanwhile. If change fails, nothing is written.
func (t Table[T]) Update(ctx context.Context, id string, change func(value *T, found bool) (expires time.Time, err error)) (value T, err error) {
	err = Retry(ctx, func() error {
		var revision uint64
		if value, revision, err = t.Get(ctx, id); err != nil && !errors.Is(err, ErrNotFound) {
			return err
		}
		expires, err := change(&value, revision != Absent)
		if err == nil {
			_, err = t.Put(ctx, id, value, revision, expires)
		}
		return err
	})
	return value, err
}

// Retry runs attempt again, after a random pause, while it ends in [ErrConflict].
func Retry(ctx context.Context, attempt func() error) error {
	for n := range maxAttempts {
		if err := attempt(); !errors.Is(err, ErrConflict) {
			return err
		}
		if err := clock.Sleep(ctx, rand.N(time.Millisecond<<min(n, 8))); err != nil {
			return err
		}
	}
	return fault.New(fault.Unavailable, "identity_busy", "Others keep changing the same record.").WithHint("Try again.")
}
