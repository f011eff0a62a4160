package relay

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/nats-io/nats-server/v2/server"
	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	"gangway/e2e/harness/cable"
	"gangway/internal/fault"
	"gangway/internal/identity"
	"gangway/internal/identity/identitytest"
)

func startJetStream(t *testing.T) string {
	t.Parallel()
	return startServer(t, &server.Options{JetStream: true, StoreDir: t.TempDir()})
}

func TestStoreKeepsTheContract(t *testing.T) {
	identitytest.Suite(t, must(dial(t, startJetStream(t)).Store(t.Context())))
}

func TestListMissesNoKeyThatIsRewrittenMeanwhile(t *testing.T) {
	s := must(dial(t, startJetStream(t)).Store(t.Context())).(*store)
	s.bus.timing = usualTiming()
	const keys = 200
	put := func(n int) { must(s.Put(t.Context(), fmt.Sprint("m.", n*7%keys), nil, identity.Any, time.Time{})) }
	for n := range keys {
		put(n)
	}
	s.lease.Store(nil)
	var writer sync.WaitGroup
	var written atomic.Bool
	writer.Go(func() {
		defer written.Store(true)
		for n := range keys {
			put(keys - n)
		}
	})
	defer writer.Wait()
	for again := true; again; again = !written.Load() {
		if entries := must(s.List(t.Context(), "m.")); len(entries) != keys {
			t.Fatalf("%d of %d keys", len(entries), keys)
		}
	}
}

func TestStoreAdoptsAnOperatorsBucket(t *testing.T) {
	b := dial(t, startJetStream(t))
	bucket := must(must(jetstream.New(b.conn)).CreateKeyValue(t.Context(), jetstream.KeyValueConfig{Bucket: "gangway", History: 5}))
	s := must(b.Store(t.Context()))
	if config := s.(*store).stream.CachedInfo().Config; config.AllowDirect || config.MaxMsgsPerSubject != 1 {
		t.Errorf("it is left as %+v", config)
	}
	must(s.Put(t.Context(), "a.b", []byte("v"), identity.Absent, time.Now().Add(time.Hour)))
	if err := bucket.Delete(t.Context(), "a.b"); err != nil {
		t.Fatal(err)
	}
	if _, _, err := s.Get(t.Context(), "a.b"); !errors.Is(err, identity.ErrNotFound) {
		t.Errorf("after the operator's delete: %v", err)
	}
}

func TestStoreThatIsAwayIsNotEmpty(t *testing.T) {
	line := cable.To(t, startJetStream(t))
	s := must(dial(t, line.Addr()).Store(t.Context()))
	line.Unplug()
	_, _, getErr := s.Get(t.Context(), "a.b")
	_, listErr := s.List(t.Context(), "a.")
	for _, err := range []error{getErr, listErr, s.Delete(t.Context(), "a.b", 1)} {
		if !fault.Is(err, fault.Unavailable) || errors.Is(err, identity.ErrNotFound) || errors.Is(err, identity.ErrConflict) {
			t.Errorf("got %v", err)
		}
	}
}

func TestStoreNamesMissingJetStream(t *testing.T) {
	t.Parallel()
	_, err := dial(t, startServer(t, &server.Options{})).Store(t.Context())
	if !fault.Is(err, fault.Unavailable) || fault.From(err).Message != "Cannot open the identity store on NATS: "+jetstream.ErrJetStreamNotEnabled.Error()+"." {
		t.Errorf("got %v", err)
	}
}

func TestWriteWhoseAnswerIsLostDoesNotConflictWithItself(t *testing.T) {
	address := startJetStream(t)
	s, other := must(dial(t, address).Store(t.Context())).(*store), must(dial(t, address).Store(t.Context()))
	js := s.js
	s.js = lossy{js, func() {}, new(bool)}
	revision := must(s.Put(t.Context(), "code.a", []byte("first"), identity.Absent, time.Time{}))

	// If somebody else has gone on from the write, a lone server cannot say that it was made.
	s.js = lossy{js, func() { must(other.Put(t.Context(), "code.a", []byte("third"), identity.Any, time.Time{})) }, new(bool)}
	if _, err := s.Put(t.Context(), "code.a", []byte("second"), revision, time.Time{}); !fault.Is(err, fault.Unavailable) {
		t.Errorf("got %v", err)
	}
	if value, _, _ := s.Get(t.Context(), "code.a"); string(value) != "third" {
		t.Errorf("it holds %q", value)
	}
}

// lossy loses the answer to the first write.
type lossy struct {
	jetstream.JetStream
	meanwhile func()
	lost      *bool
}

func (l lossy) PublishMsg(ctx context.Context, message *nats.Msg, options ...jetstream.PublishOpt) (*jetstream.PubAck, error) {
	ack, err := l.JetStream.PublishMsg(ctx, message, options...)
	if *l.lost {
		return ack, err
	}
	*l.lost = true
	l.meanwhile()
	return nil, context.DeadlineExceeded
}

// deposed answers one read as a leader would that does not know of its successor.
type deposed struct {
	jetstream.Stream
	stale *jetstream.RawStreamMsg
}

func (d *deposed) GetLastMsgForSubject(ctx context.Context, subject string) (*jetstream.RawStreamMsg, error) {
	if stale := d.stale; stale != nil {
		d.stale = nil
		return stale, nil
	}
	return d.Stream.GetLastMsgForSubject(ctx, subject)
}

func TestDeposedLeaderIsNotBelieved(t *testing.T) {
	s := must(dial(t, startJetStream(t)).Store(t.Context())).(*store)
	revision := must(s.Put(t.Context(), "token.a", []byte("valid"), identity.Absent, time.Time{}))
	stale := must(s.last(t.Context(), "token.a"))
	if err := s.Delete(t.Context(), "token.a", revision); err != nil {
		t.Fatal(err)
	}
	s.stream = &deposed{s.stream, stale.RawStreamMsg}
	if value, _, err := s.Get(t.Context(), "token.a"); !errors.Is(err, identity.ErrNotFound) {
		t.Errorf("got %q, %v", value, err)
	}
}
