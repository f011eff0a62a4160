package identity

import (
	"bytes"
	"context"
	"sync/atomic"
)

// Reader reads a table on the path of every call. It asks the store each time,
// and saves only the decoding of bytes that it has lately decoded.
type Reader[T any] struct {
	table  Table[T]
	recent [256]atomic.Pointer[decoded[T]]
}

type decoded[T any] struct {
	encoded []byte
	value   T
}

// Reader returns a new one.
func (t Table[T]) Reader() *Reader[T] { return &Reader[T]{table: t} }

// Get is [Table.Get] for a caller that changes nothing in the record, which is shared.
func (r *Reader[T]) Get(ctx context.Context, id string) (value T, err error) {
	encoded, revision, err := r.table.fetch(ctx, id)
	if err != nil {
		return value, err
	}
	slot := &r.recent[revision%uint64(len(r.recent))]
	if known := slot.Load(); known != nil && bytes.Equal(known.encoded, encoded) {
		return known.value, nil
	}
	if err = r.table.decode(encoded, &value); err == nil {
		slot.Store(&decoded[T]{encoded, value})
	}
	return value, err
}
