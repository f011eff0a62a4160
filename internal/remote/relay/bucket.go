package relay

import (
	"context"
	"errors"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	"gangway/internal/fault"
	"gangway/internal/identity"
)

const (
	streamName = "KV_gangway"
	keyPrefix  = "$KV.gangway."
	replicas   = 3
	// errCodeNoPeers is JetStream's "no suitable peers for placement".
	errCodeNoPeers jetstream.ErrorCode = 10005
)

// Store opens the cluster's identity store, the key-value bucket "gangway",
// and creates it if this is the first use.
func (b *Bus) Store(ctx context.Context) (identity.Store, error) {
	js, err := jetstream.New(b.conn)
	if err != nil {
		return nil, err
	}
	s := &store{bus: b, js: js, confirming: make(chan struct{}, 1), queues: map[string]*queue{}}
	wanted := 1
	if b.conn.ConnectedClusterName() != "" {
		wanted = replicas
	}
	// A third server that is still starting is worth the wait.
	err = s.patiently(ctx, func(ctx context.Context) error { return s.open(ctx, wanted) })
	if hasCode(err, errCodeNoPeers) {
		err = s.patiently(ctx, func(ctx context.Context) error { return s.open(ctx, replicas-1) })
	}
	if err != nil {
		if coded := fault.From(err); coded.Details.Reason == reasonAway {
			return nil, fault.New(fault.Unavailable, reasonAway, "Cannot open the identity store on NATS: %v.", coded.Unwrap()).
				WithHint("It needs nats-server 2.11 or later, JetStream for this account, and a majority of the servers running.")
		}
		return nil, err
	}
	s.replicate(ctx, wanted)
	return s, nil
}

func (s *store) open(ctx context.Context, copies int) (err error) {
	s.stream, err = s.js.Stream(ctx, streamName)
	if errors.Is(err, jetstream.ErrStreamNotFound) {
		// This is a bucket as the client's own CreateKeyValue makes it, but for
		// AllowDirect, which would let a replica that lags answer reads.
		s.stream, err = s.js.CreateStream(ctx, jetstream.StreamConfig{
			Name: streamName, Description: "Gangway's accounts, tokens and machines", Subjects: []string{keyPrefix + ">"},
			Storage: jetstream.FileStorage, Replicas: copies, MaxMsgsPerSubject: 1, Discard: jetstream.DiscardNew,
			AllowRollup: true, DenyDelete: true, AllowMsgTTL: true, Duplicates: 2 * time.Minute,
		})
	}
	if errors.Is(err, nats.ErrNoResponders) {
		return jetstream.ErrJetStreamNotEnabled
	}
	if err != nil {
		return err
	}
	config := s.stream.CachedInfo().Config
	if !config.AllowDirect && config.AllowMsgTTL && config.MaxMsgsPerSubject == 1 {
		return nil
	}
	// An operator made the bucket. With a history, an expired value would uncover the one before.
	config.AllowDirect, config.AllowMsgTTL, config.MaxMsgsPerSubject = false, true, 1
	s.stream, err = s.js.UpdateStream(ctx, config)
	return err
}

// replicate adds copies of the bucket if the cluster has grown since it was made.
func (s *store) replicate(ctx context.Context, wanted int) {
	config := s.stream.CachedInfo().Config
	has := config.Replicas
	if has >= wanted {
		return
	}
	ctx, cancel := context.WithTimeout(ctx, attemptTime)
	defer cancel()
	config.Replicas = wanted
	if _, err := s.js.UpdateStream(ctx, config); err != nil {
		s.bus.log.Warn("the identity store will not outlast the loss of a NATS server", "replicas", has, "error", err)
	}
}

func hasCode(err error, code jetstream.ErrorCode) bool {
	refusal, ok := errors.AsType[*jetstream.APIError](err)
	return ok && refusal.ErrorCode == code
}
