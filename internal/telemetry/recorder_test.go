package telemetry

import (
	"context"
	"fmt"
	"log/slog"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"gangway/internal/fault"
)

type memoryLedger struct {
	Ledger
	mu      sync.Mutex
	batches [][]Event
	broken  error
}

func (l *memoryLedger) AppendEvents(_ context.Context, events ...Event) error {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.broken == nil {
		l.batches = append(l.batches, events)
	}
	return l.broken
}

func (*memoryLedger) RunningCalls(context.Context) ([]Event, error) { return nil, nil }

// after lets the bubble's time pass, and returns the batches that were written in it.
func (l *memoryLedger) after(wait time.Duration, broken error) [][]Event {
	l.mu.Lock()
	l.broken, l.batches = broken, nil
	l.mu.Unlock()
	time.Sleep(wait)
	synctest.Wait()
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.batches
}

func inBubble(t *testing.T, test func(*testing.T, *Recorder, *memoryLedger)) {
	synctest.Test(t, func(t *testing.T) {
		ledger := &memoryLedger{}
		r := New(Options{StateDir: t.TempDir(), Ledger: ledger, Log: slog.New(slog.DiscardHandler)})
		defer r.Close()
		test(t, r, ledger)
	})
}

func TestQuickCallsShareABatchAndSlowOnesShowAsRunning(t *testing.T) {
	inBubble(t, func(t *testing.T, r *Recorder, ledger *memoryLedger) {
		expect := func(want string) {
			t.Helper()
			var got strings.Builder
			for _, batch := range ledger.after(time.Second, nil) {
				for _, e := range batch {
					fmt.Fprint(&got, e.Tool, ":", e.Status, " ")
				}
				got.WriteString("| ")
			}
			if got.String() != want {
				t.Errorf("got %q, want %q", &got, want)
			}
		}
		slow := r.Begin(Request{Tool: "slow"})
		r.Begin(Request{Tool: "a"}).End(Outcome{})
		r.Begin(Request{Tool: "b"}).End(Outcome{Err: fault.From(context.Canceled)})
		expect("a:succeeded b:cancelled | slow:running | ")
		expect("")
		slow.End(Outcome{Err: fault.New(fault.Conflict, "why", "No.")})
		expect("slow:failed | ")
		alive := Alive(r.options.StateDir, r.BootID())
		if r.Close(); !alive || Alive(r.options.StateDir, r.BootID()) {
			t.Error("the lock does not last as long as the recorder")
		}
	})
}

func TestTheEndOfAStartedCallWaitsForNoBatch(t *testing.T) {
	inBubble(t, func(t *testing.T, r *Recorder, ledger *memoryLedger) {
		call := r.Begin(Request{Tool: "edit_file"})
		if err := call.Commit(t.Context()); err != nil {
			t.Fatal(err)
		}
		call.End(Outcome{})
		synctest.Wait()
		if len(ledger.batches) != 2 || ledger.batches[1][0].Status != "succeeded" {
			t.Errorf("%+v", ledger.batches)
		}
	})
}

func TestAnOutageIsBoundedAndOwnedUpTo(t *testing.T) {
	inBubble(t, func(t *testing.T, r *Recorder, ledger *memoryLedger) {
		for range maxUnsaved + 3 {
			r.Emit(Event{Type: "job.started"}, nil)
		}
		ledger.after(time.Second, fault.New(fault.Unavailable, "ledger_busy", "Busy."))
		batches := ledger.after(retryDelay, nil)
		if len(batches) != 1 || len(batches[0]) != maxUnsaved+1 {
			t.Fatalf("%d batches", len(batches))
		}
		if first, next := batches[0][0], batches[0][1]; first.Type != EventsLost || string(first.Data) != `{"count":3}` || next.Source != "job" || next.Correlated() {
			t.Errorf("%+v, then %+v", first, next)
		}
	})
}
