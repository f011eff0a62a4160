package relay

import (
	"bytes"
	"context"
	"math"
	"slices"
	"strings"
	"sync"

	"github.com/nats-io/nats.go/jetstream"
	"golang.org/x/sync/errgroup"

	"gangway/internal/identity"
)

// listReads is how many reads a listing has under way.
const listReads = 32

// queue is those who wait to read one key. They share a read that began after
// they came, since JetStream vouches for a key only once at a time.
type queue struct {
	turn chan struct{}
	// waiting and begun are under the store's mutex. begun counts the reads.
	waiting, begun int
	// found belongs to whoever has the turn, and came of the read numbered foundBy.
	found   record
	foundBy int
}

func (s *store) Get(ctx context.Context, key string) (value []byte, revision uint64, err error) {
	s.mu.Lock()
	q := s.queues[key]
	if q == nil {
		q = &queue{turn: make(chan struct{}, 1)}
		s.queues[key] = q
	}
	q.waiting++
	earlier := q.begun
	s.mu.Unlock()
	defer func() {
		s.mu.Lock()
		defer s.mu.Unlock()
		if q.waiting--; q.waiting == 0 {
			delete(s.queues, key)
		}
	}()

	var r record
	if err := s.patiently(ctx, func(ctx context.Context) (err error) { r, err = s.inTurn(ctx, key, q, earlier); return err }); err != nil {
		return nil, identity.Absent, err
	}
	if revision = r.revision(); revision == identity.Absent {
		return nil, identity.Absent, identity.ErrNotFound
	}
	return bytes.Clone(r.Data), revision, nil
}

func (s *store) inTurn(ctx context.Context, key string, q *queue, earlier int) (record, error) {
	select {
	case q.turn <- struct{}{}:
		defer func() { <-q.turn }()
	case <-ctx.Done():
		return record{}, ctx.Err()
	}
	if q.foundBy > earlier {
		return q.found, nil
	}
	s.mu.Lock()
	q.begun++
	number := q.begun
	s.mu.Unlock()
	r, err := s.last(ctx, key)
	if err == nil {
		err = s.vouch(ctx, key, r.sequence())
	}
	if err == nil {
		q.found, q.foundBy = r, number
	}
	return r, err
}

// List walks the bucket in the order of writing. It takes the newest writes
// last, and so meets there a key that is rewritten meanwhile.
func (s *store) List(ctx context.Context, prefix string) ([]identity.Entry, error) {
	var l *lease
	if err := s.patiently(ctx, func(ctx context.Context) (err error) { l, err = s.confirm(ctx); return err }); err != nil {
		return nil, err
	}
	w := &walk{store: s, filter: keyPrefix + prefix + ">", found: map[string]record{}}
	helpers, shared := errgroup.WithContext(ctx)
	helpers.SetLimit(listReads)
	helpers.Go(func() error { return w.cover(shared, 1, l.sequence, helpers) })
	if err := helpers.Wait(); err != nil {
		return nil, err
	}
	if err := w.cover(ctx, l.sequence+1, math.MaxUint64, nil); err != nil {
		return nil, err
	}
	var entries []identity.Entry
	for subject, r := range w.found {
		if r.revision() != identity.Absent {
			entries = append(entries, identity.Entry{Key: strings.TrimPrefix(subject, keyPrefix), Value: r.Data, Revision: r.Sequence})
		}
	}
	slices.SortFunc(entries, func(a, b identity.Entry) int { return strings.Compare(a.Key, b.Key) })
	return entries, nil
}

type walk struct {
	*store
	filter string

	foundMu sync.Mutex
	found   map[string]record
}

// cover reads the sequences from first to last, and gives half of what is left to any helper that is free.
func (w *walk) cover(ctx context.Context, first, last uint64, helpers *errgroup.Group) error {
	for first <= last {
		var r record
		err := w.patiently(ctx, func(ctx context.Context) (err error) {
			r, err = w.read(ctx, func() (*jetstream.RawStreamMsg, error) {
				return w.stream.GetMsg(ctx, first, jetstream.WithGetMsgSubject(w.filter))
			})
			return err
		})
		if err != nil || r.RawStreamMsg == nil || r.Sequence > last {
			return err
		}
		w.foundMu.Lock()
		w.found[r.Subject] = r
		w.foundMu.Unlock()
		first = r.Sequence + 1
		if left := last - r.Sequence; helpers != nil && left > listReads {
			middle, end := last-left/2, last
			if helpers.TryGo(func() error { return w.cover(ctx, middle+1, end, helpers) }) {
				last = middle
			}
		}
	}
	return nil
}
