package dispatch

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"log/slog"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"gangway/internal/fault"
	"gangway/internal/policy"
	"gangway/internal/store"
	"gangway/internal/telemetry"
	"gangway/internal/tool"
)

type memoryLedger struct {
	telemetry.Ledger
	mu     sync.Mutex
	calls  map[string]store.Event
	broken error
}

func (l *memoryLedger) AppendEvents(_ context.Context, calls ...store.Event) error {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.broken == nil {
		for _, call := range calls {
			l.calls[call.RunID] = call
		}
	}
	return l.broken
}

func (*memoryLedger) RunningCalls(context.Context) ([]store.Event, error) { return nil, nil }

func declare(name string, effect policy.Effect, lane tool.Lane, run func(context.Context) (string, error)) *tool.Tool {
	return tool.Reading(tool.Spec{Name: name, Toolset: tool.Files, Effect: effect, Lane: lane},
		func(ctx context.Context, _ *tool.Call, _ struct{}) (tool.Payload, struct{}, error) {
			text, err := run(ctx)
			return tool.Text(text), struct{}{}, err
		})
}

func succeed(context.Context) (string, error) { return "", nil }

func newDispatcher(t *testing.T, tools ...*tool.Tool) (*Dispatcher, *memoryLedger) {
	ledger := &memoryLedger{calls: map[string]store.Event{}}
	log := slog.New(slog.DiscardHandler)
	recorder := telemetry.New(telemetry.Options{StateDir: t.TempDir(), Ledger: ledger, Log: log})
	t.Cleanup(recorder.Close)
	d := New(Options{
		Ceiling: policy.Edit, Toolsets: []tool.Toolset{tool.Files}, Recorder: recorder, Log: log,
		HostPaths: map[string]string{"/app": "<app>", "/app/state": "<state>"},
	})
	d.Register(tools...)
	return d, ledger
}

func run(ctx context.Context, d *Dispatcher, name string) tool.Result {
	return d.Call(ctx, Request{Caller: policy.Caller{Profile: policy.Full}, Tool: name})
}

func outcome(result tool.Result) string {
	if result.Err == nil {
		return "ok"
	}
	return fmt.Sprint(result.Err.Code, "/", result.Err.Details.Reason)
}

func TestRefusalsComeBeforeTheHandlerAndAreRecorded(t *testing.T) {
	never := func(context.Context) (string, error) {
		t.Error("the handler ran")
		return "", nil
	}
	off := declare("off", policy.Read, tool.Work, never)
	off.Toolset = tool.Git
	d, ledger := newDispatcher(t, off, declare("write", policy.Write, tool.Work, never), declare("execute", policy.Execute, tool.Work, never))
	cases := []struct {
		profile               policy.Profile
		tool, arguments, want string
	}{
		{policy.Full, "execute", "", "policy_denied/profile"},
		{policy.Review, "write", "", "authorization_denied/role"},
		{"unheard-of", "write", "", "authorization_denied/role"},
		{policy.Full, "off", "", "policy_denied/toolset_disabled"},
		{policy.Full, "exec", "", "not_found/unknown_tool"},
		{policy.Full, "write", `{"x":1}`, "invalid_request/unknown_argument"},
	}
	for _, c := range cases {
		result := d.Call(t.Context(), Request{Caller: policy.Caller{Profile: c.profile}, Tool: c.tool, Arguments: json.RawMessage(c.arguments)})
		if outcome(result) != c.want || result.Err.SideEffectsStarted || strings.Contains(result.Err.Hint, "execute") {
			t.Errorf("%+v: %s", c, result.Facts)
		}
	}
	if d.Recorder.Flush(t.Context()) != nil || len(ledger.calls) != len(cases) {
		t.Errorf("%d of %d calls are recorded", len(ledger.calls), len(cases))
	}
	if listed := d.Tools(policy.Caller{Profile: policy.Full}); len(listed) != 1 || listed[0].Name != "write" {
		t.Errorf("%d tools are listed", len(listed))
	}
}

func TestAHandlersBugBecomesAnInternalError(t *testing.T) {
	for name, bug := range map[string]func(context.Context) (string, error){
		"panic":       func(context.Context) (string, error) { panic("private") },
		"plain error": func(context.Context) (string, error) { return "", errors.New("private") },
		"huge reply":  func(ctx context.Context) (string, error) { return strings.Repeat("private", 1<<20), ctx.Err() },
		"nil fault":   func(context.Context) (string, error) { return "", (*fault.Error)(nil) },
	} {
		for _, effect := range []policy.Effect{policy.Read, policy.Write} {
			d, _ := newDispatcher(t, declare("bug", effect, tool.Work, bug))
			result := run(t.Context(), d, "bug")
			if outcome(result) != "internal_error/unexpected" || result.Err.SideEffectsStarted != (effect == policy.Write) ||
				strings.Contains(string(result.Facts), "private") || d.Capacity()[tool.Work].Running != 0 {
				t.Errorf("%s, %v: %.300s", name, effect, result.Facts)
			}
		}
	}
}

func TestErrorsLoseHostPathsAndLength(t *testing.T) {
	d, _ := newDispatcher(t, declare("fails", policy.Read, tool.Work, func(context.Context) (string, error) {
		return "", fault.New(fault.Conflict, "why", "/app/f '/app/state/db' src/app /app/app/models /app").WithHint("%s", strings.Repeat("é", 5000))
	}))
	got := run(t.Context(), d, "fails").Err
	if got.Message != "<app>/f '<state>/db' src/app <app>/app/models <app>" || got.Hint != strings.Repeat("é", maxMessageRunes) {
		t.Errorf("got %q and a hint of %d bytes", got.Message, len(got.Hint))
	}
}

func TestNothingChangesUnrecorded(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		d, ledger := newDispatcher(t, declare("read", policy.Read, tool.Work, succeed), declare("write", policy.Write, tool.Work, succeed),
			declare("cancel", policy.Write, tool.Control, succeed))
		ledger.broken = fault.New(fault.Unavailable, "ledger", "Broken.")
		for name, want := range map[string]string{"read": "ok", "write": "unavailable/ledger", "cancel": "ok"} {
			if got := outcome(run(t.Context(), d, name)); got != want {
				t.Errorf("%s: got %s, want %s", name, got, want)
			}
		}
		if d.Recorder.Flush(t.Context()) == nil {
			t.Error("a broken ledger took the calls")
		}
		ledger.broken = nil
		if d.Recorder.Flush(t.Context()) != nil || len(ledger.calls) != 3 {
			t.Errorf("%d of 3 calls are recorded once the ledger is back", len(ledger.calls))
		}
	})
}

func TestAFullLaneHoldsUpOnlyItself(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		block := func(ctx context.Context) (string, error) {
			<-ctx.Done()
			return "", ctx.Err()
		}
		d, _ := newDispatcher(t, declare("work", policy.Read, tool.Work, block), declare("wait", policy.Read, tool.Wait, block),
			declare("status", policy.Read, tool.Control, succeed))
		ctx, cancel := context.WithCancel(t.Context())
		defer cancel()
		outcomes := make(chan string, 4*maxQueued)
		for name, lane := range map[string]tool.Lane{"work": tool.Work, "wait": tool.Wait} {
			for range d.Capacity()[lane].Slots + maxQueued {
				go func() { outcomes <- outcome(run(ctx, d, name)) }()
			}
		}
		synctest.Wait()
		started := time.Now()
		if status, refused := run(ctx, d, "status"), run(ctx, d, "work"); outcome(status) != "ok" ||
			outcome(refused) != "limit_exceeded/too_many_calls" || !refused.Err.Retryable || time.Since(started) != 0 {
			t.Errorf("got %s and %s after %v", status.Facts, refused.Facts, time.Since(started))
		}
		for range 2 * maxQueued {
			if got := <-outcomes; got != "limit_exceeded/too_many_calls" || time.Since(started) > tool.MaxWait {
				t.Fatalf("a queued call ended with %s after %v", got, time.Since(started))
			}
		}
		cancel()
		synctest.Wait()
		for _, load := range d.Capacity() {
			if load.Running+load.Queued != 0 {
				t.Errorf("%+v", load)
			}
		}
	})
}

func TestACallCancelledBeforeItsTurnDoesNotRun(t *testing.T) {
	d, _ := newDispatcher(t, declare("write", policy.Write, tool.Work, succeed))
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	if got := outcome(run(ctx, d, "write")); got != "cancelled/request_cancelled" {
		t.Error(got)
	}
}

func TestAnArgumentThatAToolLacksIsRecordedAsOtherToolsWould(t *testing.T) {
	type typing struct {
		Text string `json:"text" record:"masked"`
	}
	type finding struct {
		Text string `json:"text"`
	}
	spec := func(name string) tool.Spec { return tool.Spec{Name: name, Toolset: tool.Files, Effect: policy.Read} }
	d, ledger := newDispatcher(t, declare("bare", policy.Read, tool.Work, succeed),
		tool.Structured(spec("find"), func(context.Context, *tool.Call, finding) (struct{}, error) { return struct{}{}, nil }),
		tool.Structured(spec("type"), func(context.Context, *tool.Call, typing) (struct{}, error) { return struct{}{}, nil }))
	for _, name := range []string{"bare", "find", "type", "unknown"} {
		d.Call(t.Context(), Request{Caller: policy.Caller{Profile: policy.Edit}, Tool: name, Arguments: json.RawMessage(`{"text":"hunter2"}`)})
	}
	if err := d.Recorder.Flush(t.Context()); err != nil || len(ledger.calls) != 4 {
		t.Fatal(err, ledger.calls)
	}
	for _, call := range ledger.calls {
		if shown := strings.Contains(string(call.Data), "hunter2"); shown != (call.Tool == "find") {
			t.Errorf("%s: %s", call.Tool, call.Data)
		}
	}
}
