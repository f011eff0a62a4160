package link

import (
	"context"
	"encoding/json"
	"errors"
	"io"
	"runtime"
	"sync"
	"time"

	"gangway/internal/dispatch"
	"gangway/internal/fault"
	"gangway/internal/ident"
	"gangway/internal/mcpserver"
	"gangway/internal/plainjson"
	"gangway/internal/policy"
	"gangway/internal/tool"
)

const (
	// maxBacklogBytes of results may wait for the link. Past that, no tool starts.
	maxBacklogBytes = 32 << 20
	// shutdownGrace is how long cancelled calls get to roll back and reply.
	shutdownGrace = 5 * time.Second
)

// Machine is the end of a link that does the work.
type Machine struct {
	Backend mcpserver.Backend
	Version string
	// Profile is the machine's ceiling.
	Profile policy.Profile
}

// Serve takes unsigned calls from a stream that is authenticated already, and
// runs them all as caller. It owns conn. It returns once the stream or ctx has
// ended, and the calls too.
func (m Machine) Serve(ctx context.Context, conn io.ReadWriteCloser, caller policy.Caller) error {
	s, err := m.open(ctx, conn, caller)
	if err != nil {
		return err
	}
	s.admit = func(_ context.Context, _ []byte, _ callHead, request *dispatch.Request, _ time.Time) error {
		request.Caller = caller
		return nil
	}
	defer s.running.Wait()
	return s.serve(ctx)
}

// session is one connection of a machine.
type session struct {
	backend mcpserver.Backend
	wire    *wire
	// reads names the tools that change nothing.
	reads map[string]bool
	// admit decides whether a call that began to arrive at some time may run.
	admit func(ctx context.Context, call []byte, head callHead, request *dispatch.Request, arrived time.Time) error
	// asker is nil where calls are not signed.
	asker   *asker
	running sync.WaitGroup

	mu        sync.Mutex
	calls     map[uint32]*runningCall
	heldBytes int64
	stopping  bool
}

type runningCall struct {
	cancel     context.CancelCauseFunc
	disconnect context.CancelFunc
}

func (m Machine) open(ctx context.Context, conn io.ReadWriteCloser, caller policy.Caller) (*session, error) {
	s := &session{backend: m.Backend, wire: newWire(conn), reads: map[string]bool{}, calls: map[uint32]*runningCall{}}
	defer s.wire.handshaking(ctx)()
	mcpserver.Discover(ctx, m.Backend, caller)
	changed := mcpserver.ToolsChanged(m.Backend)
	all, workspaces, err := describe(ctx, m.Backend, caller)
	if err != nil {
		return nil, s.wire.fail(err)
	}
	for _, t := range all.Tools {
		s.reads[t.Name] = t.Effect == policy.Read
	}
	catalogue, err := plainjson.Marshal(all)
	if err != nil {
		return nil, s.wire.fail(err)
	}
	s.wire.sendJSON(kindHello, Hello{
		Protocols: []int{Protocol}, Version: m.Version, OS: runtime.GOOS, Profile: m.Profile, Catalogue: ident.Digest([]byte(catalogue)), Workspaces: workspaces,
	})
	body, err := s.wire.expect(kindWelcome, maxNoteBytes)
	if err != nil {
		return nil, err
	}
	var welcomed welcome
	if json.Unmarshal(body, &welcomed) != nil || welcomed.Protocol != Protocol {
		return nil, s.wire.fail(fault.New(fault.ProtocolError, "link_version", "The two ends of the link have no version in common.").
			WithHint("Upgrade Gangway at the older end."))
	}
	if welcomed.WantCatalogue {
		s.wire.send(kindCatalogue, 0, catalogue)
		// A short message would overtake it.
		s.wire.flush(ctx)
	}
	if changed != nil {
		go s.offer(caller, changed)
	}
	return s, nil
}

// serve returns when the link ends. Calls may outlast it.
func (s *session) serve(ctx context.Context) error {
	defer context.AfterFunc(ctx, s.shutDown)()
	for {
		m, err := s.wire.receive(s.limit)
		if err != nil {
			return err
		}
		switch m.kind {
		case kindCall:
			if err := s.start(ctx, m); err != nil {
				return s.wire.fail(err)
			}
		case kindWithdraw, kindAbandon:
			s.cancel(m)
		case kindStanding:
			s.asker.hear(m.body)
		case kindChanged:
			s.asker.ask()
		default:
		}
	}
}

func (s *session) shutDown() {
	s.mu.Lock()
	s.stopping = true
	s.mu.Unlock()
	grace, cancel := context.WithTimeout(s.wire.alive, shutdownGrace)
	defer cancel()
	go func() {
		s.running.Wait()
		s.wire.flush(grace)
		cancel()
	}()
	<-grace.Done()
	s.wire.end(errClosed)
}

func (s *session) limit(k kind, _ uint32) int {
	switch {
	case k == kindCall:
		return MaxCallBytes
	case k == kindWithdraw, k == kindAbandon, k > kindChanged:
		return chunkBytes
	case s.asker != nil && (k == kindStanding || k == kindChanged):
		return largeBytes
	}
	return -1
}

func (s *session) start(serving context.Context, m message) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	weight := weigh(len(m.body))
	if s.calls[m.id] != nil || len(s.calls) >= maxCalls || s.heldBytes+weight > maxHeldBytes {
		return violation("too many calls at once, or two with one id")
	}
	if s.stopping {
		s.wire.send(kindResult, m.id, EncodeResult(tool.Failure(fault.New(fault.Unavailable, "machine_offline", "Gangway is stopping on the machine.").
			WithHint("Send the call again in a moment."))))
		return nil
	}
	// A call's context does not end with the link.
	ctx, cancel := context.WithCancelCause(serving)
	connected, disconnect := context.WithCancel(s.wire.alive)
	s.calls[m.id], s.heldBytes = &runningCall{cancel, disconnect}, s.heldBytes+weight
	s.running.Go(func() {
		defer cancel(nil)
		defer disconnect()
		result := s.run(ctx, connected, m)
		var encoded []byte
		if connected.Err() == nil && !tool.Withdrawn(ctx) {
			encoded = EncodeResult(result)
		}
		if len(encoded) > MaxResultBytes {
			encoded = nil
		}
		s.mu.Lock()
		delete(s.calls, m.id)
		s.heldBytes -= weight
		s.mu.Unlock()
		// Even a result that nobody wants frees its place at the other end.
		s.wire.send(kindResult, m.id, encoded)
	})
	return nil
}

func (s *session) run(ctx, connected context.Context, m message) tool.Result {
	head, request, err := decodeCall(m.body)
	if err != nil {
		return tool.Failure(fault.New(fault.InvalidRequest, "bad_call", "The machine could not read the call.").
			WithHint("Check the tool's name, and keep the answers to a form short."))
	}
	if err := s.admit(connected, m.body, head, &request, m.arrived); err != nil {
		return tool.Failure(fault.From(err))
	}
	request.Disconnected = connected
	request.Throttle = func(ctx context.Context) error {
		s.wire.waitUntil(ctx, func() bool { return s.wire.backlogBytes <= maxBacklogBytes })
		// What has not started when its caller is gone never does.
		return errors.Join(ctx.Err(), connected.Err())
	}
	if s.reads[request.Tool] {
		var cancel context.CancelFunc
		ctx, cancel = context.WithCancel(ctx)
		defer cancel()
		defer context.AfterFunc(connected, cancel)()
	}
	return s.backend.Call(ctx, request)
}

func (s *session) cancel(m message) {
	s.mu.Lock()
	defer s.mu.Unlock()
	switch call := s.calls[m.id]; {
	case call == nil:
	case m.kind == kindWithdraw:
		call.cancel(tool.ErrWithdrawn)
	default:
		call.disconnect()
	}
}
