package link

import (
	"bytes"
	"context"
	"errors"
	"io"
	"math/rand/v2"
	"net"
	"strconv"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"gangway/internal/dispatch"
	"gangway/internal/fault"
	"gangway/internal/ident"
	"gangway/internal/plainjson"
	"gangway/internal/tool"
)

// sized answers with as many bytes as the transport's name says, after the throttle.
func sized(started *atomic.Int32) backend {
	slot := make(chan struct{}, 1)
	return func(ctx context.Context, request dispatch.Request) tool.Result {
		slot <- struct{}{}
		defer func() { <-slot }()
		time.Sleep(time.Millisecond)
		if err := request.Throttle(ctx); err != nil {
			return tool.Failure(fault.From(err))
		}
		started.Add(1)
		size, _ := strconv.Atoi(request.Transport)
		return tool.Result{Facts: []byte(`{}`), Payload: &tool.Payload{Data: make([]byte, size)}}
	}
}

func readOf(size int) dispatch.Request {
	return dispatch.Request{Tool: "read", Transport: strconv.Itoa(size)}
}

func TestCallsOfEverySizeAtOnce(t *testing.T) {
	bubble(t, func(t *testing.T) {
		l := newPlainLink(t, 0, func(_ context.Context, request dispatch.Request) tool.Result {
			tail := request.Arguments[max(0, len(request.Arguments)-tool.MaxReplyBytes):]
			return tool.Result{Facts: []byte(`{"size":` + strconv.Itoa(len(request.Arguments)) + `}`), Payload: &tool.Payload{Text: string(tail)}}
		})
		noise := make([]byte, tool.MaxRequestBytes+1000)
		_, _ = rand.NewChaCha8([32]byte{}).Read(noise)
		sizes := []int{0, 1, largeBytes}
		for size := chunkBytes - 300; size <= chunkBytes; size++ {
			sizes = append(sizes, size)
		}
		for range 6 {
			sizes = append(sizes, tool.MaxRequestBytes)
		}
		var calls sync.WaitGroup
		for i, size := range sizes {
			calls.Go(func() {
				sent := noise[i : i+size]
				result := l.Call(t.Context(), dispatch.Request{Tool: "read", Arguments: sent})
				if string(result.Facts) != `{"size":`+strconv.Itoa(size)+`}` || result.Payload.Text != string(sent[max(0, size-tool.MaxReplyBytes):]) {
					t.Errorf("%d bytes came back as %s", size, result.Facts)
				}
			})
		}
		calls.Wait()
		if refusal := l.Call(t.Context(), dispatch.Request{Arguments: make([]byte, MaxCallBytes)}).Err; refusal.Details.Reason != "request_limit" || l.Err() != nil {
			t.Errorf("an oversized call got %v, and the link %v", refusal, l.Err())
		}
	})
}

func TestSmallCallsPassLargeOnesOnASlowLink(t *testing.T) {
	bubble(t, func(t *testing.T) {
		l := newPlainLink(t, 256<<10, sized(new(atomic.Int32)))
		var large sync.WaitGroup
		for range 5 {
			for _, request := range []dispatch.Request{readOf(tool.MaxReplyBytes), {Tool: "write", Arguments: make([]byte, 10<<20)}} {
				large.Go(func() {
					if refusal := l.Call(t.Context(), request).Err; refusal != nil {
						t.Errorf("a slow link was taken for a dead one: %v", refusal.Unwrap())
					}
				})
			}
		}
		time.Sleep(2 * time.Second)
		for size, limit := range map[int]time.Duration{10: time.Second / 2, 64 << 10: 3 * time.Second} {
			started := time.Now()
			if result := l.Call(t.Context(), readOf(size)); result.Err != nil || time.Since(started) > limit {
				t.Errorf("%d bytes took %v of fake time: %v", size, time.Since(started), result.Err)
			}
		}
		large.Wait()
	})
}

func TestToolsWaitWhileResultsBackUp(t *testing.T) {
	bubble(t, func(t *testing.T) {
		var started atomic.Int32
		l := newPlainLink(t, 1<<20, sized(&started))
		var calls sync.WaitGroup
		for range 12 {
			calls.Go(func() {
				if result := l.Call(t.Context(), readOf(tool.MaxReplyBytes)); result.Size() < tool.MaxReplyBytes {
					t.Error(result.Err)
				}
			})
		}
		time.Sleep(time.Second)
		if got := started.Load(); got != maxBacklogBytes/tool.MaxReplyBytes+1 {
			t.Errorf("%d tools started", got)
		}
		calls.Wait()
	})
}

func TestTooManyCallsAreRefusedUnsent(t *testing.T) {
	bubble(t, func(t *testing.T) {
		l := newPlainLink(t, 0, func(context.Context, dispatch.Request) tool.Result {
			time.Sleep(time.Second)
			return done()
		})
		ctx, abandon := context.WithCancel(t.Context())
		for range maxCalls {
			go l.Call(ctx, dispatch.Request{Tool: "write"})
		}
		synctest.Wait()
		abandon()
		synctest.Wait()
		if refusal := l.Call(t.Context(), dispatch.Request{Tool: "write"}).Err; refusal == nil || refusal.Details.Reason != "too_many_calls" || !refusal.Retryable {
			t.Fatalf("got %+v", refusal)
		}
		time.Sleep(2 * time.Second)
		if refusal := l.Call(t.Context(), dispatch.Request{Tool: "write"}).Err; refusal != nil {
			t.Fatalf("abandoned calls kept their places: %v", refusal)
		}
	})
}

func TestHowACallEnds(t *testing.T) {
	type seen struct{ cancelled, withdrawn, disconnected bool }
	for _, c := range []struct {
		end, tool string
		want      seen
		reason    string
	}{
		{"withdrawn", "write", seen{true, true, false}, "outcome_unknown"},
		{"withdrawn", "read", seen{true, true, false}, "machine_offline"},
		{"abandoned", "write", seen{false, false, true}, "outcome_unknown"},
		{"abandoned", "read", seen{true, false, true}, "machine_offline"},
		{"closed", "write", seen{false, false, true}, "outcome_unknown"},
		{"closed", "read", seen{true, false, true}, "machine_offline"},
		{"silent", "write", seen{false, false, true}, "outcome_unknown"},
	} {
		t.Run(c.end+" "+c.tool, func(t *testing.T) {
			bubble(t, func(t *testing.T) {
				saw := make(chan seen, 1)
				l := newPlainLink(t, 0, func(ctx context.Context, request dispatch.Request) tool.Result {
					time.Sleep(17 * time.Second)
					saw <- seen{ctx.Err() != nil, tool.Withdrawn(ctx), request.Disconnected.Err() != nil}
					return done()
				})
				ctx, cancel := context.WithCancelCause(t.Context())
				defer cancel(nil)
				time.AfterFunc(time.Second, map[string]func(){
					"withdrawn": func() { cancel(tool.ErrWithdrawn) },
					"abandoned": func() { cancel(nil) },
					"closed":    l.Close,
					"silent":    func() { l.cut.Store(true) },
				}[c.end])
				refusal := l.Call(ctx, dispatch.Request{Tool: c.tool}).Err
				if refusal == nil || refusal.Details.Reason != c.reason || refusal.Retryable != (c.tool == "read") {
					t.Errorf("the caller got %+v", refusal)
				}
				if got := <-saw; got != c.want {
					t.Errorf("the tool saw %+v", got)
				}
			})
		})
	}
}

func TestACallCancelledOnItsWayNeverRuns(t *testing.T) {
	bubble(t, func(t *testing.T) {
		var started atomic.Int32
		l := newPlainLink(t, 1<<20, sized(&started))
		call := encodeCall(callHead{}, dispatch.Request{Tool: "write", Arguments: make([]byte, tool.MaxRequestBytes)})
		// More than the window and the budget hold, had anything stayed behind.
		for range 6 {
			ctx, cancel := context.WithTimeout(t.Context(), time.Second)
			if _, err := l.Forward(ctx, call); !errors.Is(err, ErrNotSent) {
				t.Fatal(err)
			}
			cancel()
		}
		if _, err := l.Forward(t.Context(), call); err != nil || started.Load() != 1 {
			t.Fatalf("%d calls ran: %v", started.Load(), err)
		}
		l.Close()
		if _, err := l.Forward(t.Context(), call[:100]); !errors.Is(err, ErrNotSent) {
			t.Fatal(err)
		}
	})
}

func TestAnIdleLinkLastsAndAStoppingMachineStillReplies(t *testing.T) {
	bubble(t, func(t *testing.T) {
		l := newPlainLink(t, 10_000, func(ctx context.Context, request dispatch.Request) tool.Result {
			<-ctx.Done()
			return tool.Result{Facts: []byte(`{"as":"` + request.Caller.Account + `"}`), Structured: true}
		})
		time.AfterFunc(10*time.Minute, l.stop)
		if result := l.Call(t.Context(), writeBy("local", 0)); string(result.Facts) != `{"as":"socket"}` {
			t.Errorf("got %s", result.Facts)
		}
		<-l.served
		<-l.Done()
	})
}

func frame(k kind, id uint32, size int, body []byte) []byte {
	return append(appendHeader(nil, k, id, size), body...)
}

func jsonFrame(k kind, value any) []byte {
	body, _ := plainjson.Marshal(value)
	return frame(k, 0, len(body), body)
}

// greeting is what a sound machine sends first.
func greeting() []byte {
	var all encodedCatalogue
	catalogue, _ := plainjson.Marshal(all)
	return append(jsonFrame(kindHello, Hello{Protocols: []int{Protocol, 9}, Catalogue: ident.Digest([]byte(catalogue))}), jsonFrame(kindCatalogue, all)...)
}

func TestAFaultyMachineLosesItsLink(t *testing.T) {
	chunk := make([]byte, chunkBytes)
	var tooMuch []byte
	for id := range uint32(8) {
		tooMuch = append(tooMuch, frame(kindResult, id+1, MaxResultBytes, chunk)...)
	}
	for name, frames := range map[string][]byte{
		"a result for no call":    frame(kindResult, 99, 0, nil),
		"a result twice":          bytes.Repeat(frame(kindResult, 1, 0, nil), 2),
		"an oversized result":     frame(kindResult, 1, MaxResultBytes+1, nil),
		"more than the window":    tooMuch,
		"a chunk of nothing":      frame(kindMore, 1, 1, []byte{0}),
		"a chunk of a wrong size": append(frame(kindResult, 1, chunkBytes+1, chunk), frame(kindMore, 1, 2, []byte{0, 0})...),
		"a call of its own":       frame(kindCall, 1, 0, nil),
		"a second greeting":       greeting(),
	} {
		t.Run(name, func(t *testing.T) {
			bubble(t, func(t *testing.T) {
				near, far := net.Pipe()
				go func() { _, _ = io.Copy(io.Discard, far) }()
				// A frame of a later version is skipped.
				go func() { _, _ = far.Write(append(greeting(), frame(200, 0, 1, []byte{0})...)) }()
				peer, err := Accept(t.Context(), near)
				check(t, err)
				for range 8 {
					go peer.Call(t.Context(), readOf(0))
				}
				synctest.Wait()
				check(t, peer.Err())
				_, _ = far.Write(frames)
				if synctest.Wait(); !errors.Is(peer.Err(), errProtocol) {
					t.Errorf("the link's end: %v", peer.Err())
				}
			})
		})
	}
}

func TestABadGreetingIsRefused(t *testing.T) {
	speaks := []int{Protocol}
	for name, frames := range map[string][]byte{
		"nothing":          nil,
		"HTTP":             []byte("GET / HTTP/1.1\r\n\r\n"),
		"another version":  jsonFrame(kindHello, Hello{Protocols: []int{9}}),
		"terminal escapes": jsonFrame(kindHello, Hello{Protocols: speaks, Version: "\x1b[2J"}),
		"another's hash":   append(jsonFrame(kindHello, Hello{Protocols: speaks, Catalogue: "abc"}), jsonFrame(kindCatalogue, encodedCatalogue{})...),
	} {
		t.Run(name, func(t *testing.T) {
			bubble(t, func(t *testing.T) {
				near, far := net.Pipe()
				go func() { _, _ = io.Copy(io.Discard, far) }()
				go func() { _, _ = far.Write(frames) }()
				if _, err := Accept(t.Context(), near); !errors.Is(err, errProtocol) && (frames != nil || !errors.Is(err, errSilent)) {
					t.Error(err)
				}
			})
		})
	}
}
