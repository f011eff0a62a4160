package relay

import (
	"context"
	"crypto/rand"
	"errors"
	"strconv"
	"sync"
	"sync/atomic"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	"gangway/internal/identity"
)

const (
	// expiresHeader holds Unix milliseconds. NATS's own expiry is coarser, and only frees the space.
	expiresHeader   = "Gangway-Expires"
	operationHeader = "KV-Operation"
	// afterlife is how long NATS keeps what has expired or was deleted. It
	// covers clocks that differ, and a write that is repeated.
	afterlife = 5 * time.Minute
)

var errOvertaken = errors.New("a write's answer was lost, and the key has been written since")

// store is an identity.Store on a JetStream bucket.
type store struct {
	bus        *Bus
	js         jetstream.JetStream
	stream     jetstream.Stream
	lease      atomic.Pointer[lease]
	confirming chan struct{}

	mu     sync.Mutex
	queues map[string]*queue // By key.
}

// record is a key's last message, if it has one.
type record struct{ *jetstream.RawStreamMsg }

func (r record) sequence() uint64 {
	if r.RawStreamMsg == nil {
		return 0
	}
	return r.Sequence
}

// revision is [identity.Absent] also for a key that has expired or was deleted.
func (r record) revision() uint64 {
	if r.RawStreamMsg == nil || r.Header.Get(operationHeader) != "" || r.Header.Get(jetstream.MarkerReasonHeader) != "" {
		return identity.Absent
	}
	if expires, err := strconv.ParseInt(r.Header.Get(expiresHeader), 10, 64); err == nil && time.Now().UnixMilli() >= expires {
		return identity.Absent
	}
	return r.Sequence
}

// read makes one attempt at asking the leader for a message.
func (s *store) read(ctx context.Context, get func() (*jetstream.RawStreamMsg, error)) (record, error) {
	l, err := s.confirm(ctx)
	if err != nil {
		return record{}, err
	}
	message, err := get()
	if err != nil && !errors.Is(err, jetstream.ErrMsgNotFound) {
		return record{}, err
	}
	if !s.within(l, leaseTime+attemptTime) {
		return record{}, errLeaseOver
	}
	return record{message}, nil
}

func (s *store) last(ctx context.Context, key string) (record, error) {
	return s.read(ctx, func() (*jetstream.RawStreamMsg, error) { return s.stream.GetLastMsgForSubject(ctx, keyPrefix+key) })
}

func (s *store) Put(ctx context.Context, key string, value []byte, ifRevision uint64, expires time.Time) (uint64, error) {
	header := nats.Header{}
	if !expires.IsZero() {
		header.Set(expiresHeader, strconv.FormatInt(expires.UnixMilli(), 10))
		const century = 100 * 365 * 24 * time.Hour
		header.Set(jetstream.MsgTTLHeader, (min(max(time.Until(expires), 0), century) + afterlife).Round(time.Second).String())
	}
	return s.write(ctx, key, ifRevision, header, value)
}

func (s *store) Delete(ctx context.Context, key string, ifRevision uint64) error {
	if ifRevision == identity.Absent {
		return identity.ErrConflict
	}
	_, err := s.write(ctx, key, ifRevision, nats.Header{operationHeader: {"DEL"}, jetstream.MsgTTLHeader: {afterlife.String()}}, nil)
	return err
}

// write names the sequence that it replaces even when the caller does not
// care, so that one which a frozen server delivers late undoes nothing. While
// its outcome is open it is repeated as it is: JetStream knows it by its id,
// and so it takes effect once, and never conflicts with itself.
func (s *store) write(ctx context.Context, key string, ifRevision uint64, header nats.Header, value []byte) (revision uint64, err error) {
	id := rand.Text()
	header.Set(jetstream.MsgIDHeader, id)
	open, repeated := false, false
	err = s.patiently(ctx, func(ctx context.Context) error {
		if !open {
			r, err := s.last(ctx, key)
			switch {
			case err != nil:
				return err
			case r.RawStreamMsg != nil && r.Header.Get(jetstream.MsgIDHeader) == id:
				revision = r.Sequence
				return nil
			case repeated && s.stream.CachedInfo().Config.Replicas == 1:
				// A lone server compares sequences before ids, so this may have come after our write.
				return away(errOvertaken)
			case ifRevision != identity.Any && ifRevision != r.revision():
				return identity.ErrConflict
			}
			header.Set(jetstream.ExpectedLastSubjSeqHeader, strconv.FormatUint(r.sequence(), 10))
		}
		repeated = repeated || open
		ack, err := s.js.PublishMsg(ctx, &nats.Msg{Subject: keyPrefix + key, Header: header, Data: value})
		if open = !hasCode(err, jetstream.JSErrCodeStreamWrongLastSequence); err == nil {
			revision = ack.Sequence
		}
		return err
	})
	return revision, err
}
