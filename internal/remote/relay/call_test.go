package relay

import (
	"bytes"
	"context"
	"errors"
	"log/slog"
	"math/rand/v2"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/nats-io/nats-server/v2/server"

	"gangway/e2e/harness/cable"
	"gangway/internal/tool"
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func quiet() *slog.Logger { return slog.New(slog.DiscardHandler) }

// startServer returns the address of a NATS server on loopback.
func startServer(t *testing.T, options *server.Options) string {
	t.Helper()
	options.Host, options.Port, options.NoSigs, options.NoLog = "127.0.0.1", server.RANDOM_PORT, true, true
	s := must(server.NewServer(options))
	s.Start()
	t.Cleanup(func() { s.Shutdown(); s.WaitForShutdown() })
	if !s.ReadyForConnections(time.Minute) {
		t.Fatal("NATS did not start")
	}
	return s.Addr().String()
}

func dial(t *testing.T, address string) *Bus {
	t.Helper()
	b := must(Dial(t.Context(), address, quiet()))
	b.timing = timing{probe: 100 * time.Millisecond, silence: 2 * time.Second, vacancy: 200 * time.Millisecond, election: time.Second}
	t.Cleanup(b.Close)
	return b
}

// pair is a caller and a listener, each behind a cable. The handler echoes once it is released.
type pair struct {
	caller, listener           *Bus
	callerCable, listenerCable *cable.Cable
	runs                       atomic.Int32
	started                    chan context.Context
	release                    chan struct{}
}

func newPair(t *testing.T, adjust ...func(*timing)) *pair {
	t.Parallel()
	address := startServer(t, &server.Options{})
	p := &pair{callerCable: cable.To(t, address), listenerCable: cable.To(t, address), started: make(chan context.Context, 9), release: make(chan struct{})}
	p.caller, p.listener = dial(t, p.callerCable.Addr()), dial(t, p.listenerCable.Addr())
	for _, change := range adjust {
		change(&p.caller.timing)
		change(&p.listener.timing)
	}
	must(p.listener.Listen("a", func(ctx context.Context, request []byte) []byte {
		p.runs.Add(1)
		p.started <- ctx
		select {
		case <-p.release:
		case <-ctx.Done():
		}
		return request
	}))
	return p
}

func (p *pair) call(ctx context.Context) <-chan error {
	done := make(chan error, 1)
	go func() {
		reply, err := p.caller.Call(ctx, "a", []byte("hello"))
		if err == nil && string(reply) != "hello" {
			err = errors.New("wrong reply: " + string(reply))
		}
		done <- err
	}()
	return done
}

func (p *pair) want(t *testing.T, err, want error, runs int32) {
	t.Helper()
	if !errors.Is(err, want) || errors.Is(err, ErrNotSent) && errors.Is(err, ErrReplyLost) || p.runs.Load() != runs {
		t.Fatalf("got %v after %d runs, want %v after %d", err, p.runs.Load(), want, runs)
	}
}

func noise(size int) []byte {
	data := make([]byte, size)
	_, _ = rand.NewChaCha8([32]byte{byte(size)}).Read(data)
	return data
}

func echo(_ context.Context, request []byte) []byte { return request }

func TestEmbeddedCarriesEverySize(t *testing.T) {
	b := must(Embedded(quiet()))
	defer b.Close()
	if b.embedded.Addr() != nil {
		t.Errorf("it listens on %v", b.embedded.Addr())
	}
	stop := must(b.Listen("a", echo))
	for _, size := range []int{0, 1, chunkBytes - 1, chunkBytes, chunkBytes + 1, 3 * chunkBytes, 24 << 20} {
		request := noise(size)
		if reply, err := b.Call(t.Context(), "a", request); err != nil || !bytes.Equal(reply, request) {
			t.Errorf("%d bytes came back as %d: %v", size, len(reply), err)
		}
	}
	if _, err := b.Call(t.Context(), "a", make([]byte, MaxBytes+1)); !errors.Is(err, ErrNotSent) {
		t.Errorf("over the limit: %v", err)
	}
	stop()
	if _, err := b.Call(t.Context(), "a", nil); !errors.Is(err, ErrNotSent) || !errors.Is(err, errVacant) {
		t.Errorf("with nobody listening: %v", err)
	}
}

func TestTransfersOutlastBrokenConnections(t *testing.T) {
	t.Parallel()
	address := startServer(t, &server.Options{MaxPayload: 8 << 10})
	cables := []*cable.Cable{cable.To(t, address), cable.To(t, address)}
	caller, listener := dial(t, cables[0].Addr()), dial(t, cables[1].Addr())
	caller.timing, listener.timing = usualTiming(), usualTiming()
	caller.timing.probe = 300 * time.Millisecond
	caller.timing.vacancy = caller.timing.silence
	var runs, calls atomic.Int32
	must(listener.Listen("a", func(_ context.Context, request []byte) []byte { runs.Add(1); return request }))
	var callers sync.WaitGroup
	var finished atomic.Bool
	for n := range 8 {
		callers.Go(func() {
			for request := noise(n * 50_000); !finished.Load(); calls.Add(1) {
				if reply, err := caller.Call(t.Context(), "a", request); err != nil || !bytes.Equal(reply, request) {
					t.Errorf("%d bytes came back as %d: %v", len(request), len(reply), err)
					return
				}
			}
		})
	}
	for n := range 4 {
		time.Sleep(500 * time.Millisecond)
		cables[n%2].Reset()
	}
	finished.Store(true)
	callers.Wait()
	if runs.Load() != calls.Load() || calls.Load() < 8 {
		t.Errorf("%d calls ran %d times", calls.Load(), runs.Load())
	}
}

func TestSlowConsumerLosesNothing(t *testing.T) {
	t.Parallel()
	address := startServer(t, &server.Options{MaxPending: 2 << 20, WriteDeadline: 200 * time.Millisecond})
	line := cable.To(t, address)
	caller, listener := dial(t, address), dial(t, line.Addr())
	caller.timing, listener.timing = usualTiming(), usualTiming()
	caller.timing.vacancy = caller.timing.silence
	var runs atomic.Int32
	must(listener.Listen("a", func(_ context.Context, request []byte) []byte { runs.Add(1); return request }))
	line.Stall()
	time.AfterFunc(time.Second, line.Resume)
	const calls = 64
	request := noise(chunkBytes + 1)
	var callers sync.WaitGroup
	for range calls {
		callers.Go(func() {
			if reply, err := caller.Call(t.Context(), "a", request); err != nil || !bytes.Equal(reply, request) {
				t.Errorf("%d bytes came back: %v", len(reply), err)
			}
		})
	}
	callers.Wait()
	if dropped := listener.conn.Stats().Reconnects; runs.Load() != calls || dropped == 0 {
		t.Errorf("%d runs, and NATS dropped the listener %d times", runs.Load(), dropped)
	}
}

func TestCallWaitsLongerThanSilence(t *testing.T) {
	p := newPair(t)
	done := p.call(t.Context())
	ctx := <-p.started
	time.Sleep(p.caller.timing.silence * 3 / 2)
	if ctx.Err() != nil {
		t.Error("the handler was cancelled")
	}
	close(p.release)
	p.want(t, <-done, nil, 1)
}

func TestDroppedReplyIsFetchedAgain(t *testing.T) {
	p := newPair(t)
	done := p.call(t.Context())
	<-p.started
	p.callerCable.StallReplies()
	close(p.release)
	time.Sleep(200 * time.Millisecond)
	p.callerCable.Reset()
	p.callerCable.Resume()
	p.want(t, <-done, nil, 1)
}

func TestRequestThatComesLateDoesNotRun(t *testing.T) {
	p := newPair(t)
	close(p.release)
	c := frame{kind: kindProbe, id: "ABCDEFGHIJKLMNOPQRSTUVWXYZ"}
	for _, f := range []frame{c, p.caller.chunk(kindRequest, c.id, []byte("late"), 0)} {
		if answer, _ := decode(must(p.caller.conn.Request(subjectOf("a"), f.encode(), time.Minute)).Data); answer.kind != kindUnknown {
			t.Fatalf("answered %c with %c", f.kind, answer.kind)
		}
	}
	p.want(t, nil, nil, 0)
}

func TestCallWithoutServerIsNeverSentLater(t *testing.T) {
	p := newPair(t)
	close(p.release)
	p.callerCable.Lead()
	p.callerCable.Reset()
	for p.caller.conn.IsConnected() {
		time.Sleep(10 * time.Millisecond)
	}
	p.want(t, <-p.call(t.Context()), ErrNotSent, 0)
	p.callerCable.Lead(p.listenerCable.Addr())
	p.want(t, <-p.call(t.Context()), nil, 1)
}

func TestListenerHasItsWholeVacancyToReconnect(t *testing.T) {
	p := newPair(t, func(waits *timing) { waits.vacancy, waits.silence = time.Minute, time.Minute })
	done := p.call(t.Context())
	<-p.started
	p.listenerCable.Lead()
	p.listenerCable.Reset()
	for p.listener.conn.IsConnected() {
		time.Sleep(10 * time.Millisecond)
	}
	// Nearly all that the caller hears now is NATS saying that nobody listens.
	for before := p.caller.conn.Stats().InMsgs; p.caller.conn.Stats().InMsgs < before+2*maxVacantProbes; {
		select {
		case err := <-done:
			t.Fatalf("the call ended with %v", err)
		case <-time.After(10 * time.Millisecond):
		}
	}
	p.listenerCable.Lead(p.callerCable.Addr())
	close(p.release)
	p.want(t, <-done, nil, 1)
}

func TestDeadListenerLosesTheReply(t *testing.T) {
	for name, die := range map[string]func(*cable.Cable){"closed": (*cable.Cable).Unplug, "silent": (*cable.Cable).Stall} {
		t.Run(name, func(t *testing.T) {
			p := newPair(t)
			done := p.call(t.Context())
			<-p.started
			die(p.listenerCable)
			p.want(t, <-done, ErrReplyLost, 1)
		})
	}
}

func TestHandlerEndsWithItsCaller(t *testing.T) {
	for name, end := range map[string]func(*pair, context.CancelCauseFunc){
		"cancelled": func(_ *pair, cancel context.CancelCauseFunc) { cancel(nil) },
		"dead":      func(p *pair, _ context.CancelCauseFunc) { p.callerCable.Unplug() },
		"withdrawn": func(_ *pair, cancel context.CancelCauseFunc) { cancel(tool.ErrWithdrawn) },
		"withdrawn while reconnecting": func(p *pair, cancel context.CancelCauseFunc) {
			p.callerCable.Reset()
			cancel(tool.ErrWithdrawn)
		},
	} {
		t.Run(name, func(t *testing.T) {
			p := newPair(t)
			ctx, cancel := context.WithCancelCause(t.Context())
			defer cancel(nil)
			done := p.call(ctx)
			handler := <-p.started
			end(p, cancel)
			<-handler.Done()
			p.want(t, <-done, ErrReplyLost, 1)
			if tool.Withdrawn(handler) != tool.Withdrawn(ctx) {
				t.Errorf("the handler ended with %v", context.Cause(handler))
			}
		})
	}
}

func BenchmarkSmallCall(b *testing.B) {
	bus := must(Embedded(quiet()))
	defer bus.Close()
	must(bus.Listen("a", echo))
	for request := noise(500); b.Loop(); {
		must(bus.Call(b.Context(), "a", request))
	}
}
