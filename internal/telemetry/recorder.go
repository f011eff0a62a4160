package telemetry

import (
	"cmp"
	"context"
	"encoding/json"
	"log/slog"
	"slices"
	"strings"
	"sync"
	"time"

	"gangway/internal/fault"
	"gangway/internal/ident"
	"gangway/internal/platform/stack"
	"gangway/internal/policy"
	"gangway/internal/store"
)

const (
	flushDelay = 100 * time.Millisecond
	retryDelay = 2 * time.Second
	// maxUnsaved bounds memory while the ledger cannot be written.
	maxUnsaved = 10_000
	// maxQueuedBytes is the most of one value that waits for a batch uncut.
	maxQueuedBytes = 8 << 10
	tidyEvery      = 10 * time.Minute
)

// EventsLost is the type of the event that counts those which the ledger never took.
const EventsLost = "events.lost"

// Ledger is where events are kept.
type Ledger interface {
	AppendEvents(context.Context, ...Event) error
	RunningCalls(context.Context) ([]Event, error)
	PruneEvents(ctx context.Context, cutoff time.Time, bootID string) (more bool, err error)
}

// Exporter takes events once they are stored.
type Exporter interface {
	// Export must not block.
	Export([]Event)
	Close()
}

// Options are the parts that a Recorder is made of.
type Options struct {
	StateDir string
	Ledger   Ledger
	Log      *slog.Logger
	// Retention is how long events are kept. Zero is for ever.
	Retention time.Duration
	// Masker and Exporter are optional.
	Masker   *Masker
	Exporter Exporter
}

// Recorder masks and writes events in batches, so that no reply waits for the
// ledger. A nil Recorder records nothing.
type Recorder struct {
	options Options
	boot    boot

	mu      sync.Mutex
	unsaved []*pending
	// quiet holds the calls under way that have no event yet.
	quiet  map[*Call]bool
	timer  *time.Timer
	closed bool

	// writing is a lock on what follows, for which a caller can stop waiting.
	writing        chan struct{}
	wrote, failing bool
	lost           int
	nextTidy       time.Time
}

// pending is an event that may not be masked yet.
type pending struct {
	Event
	// fill makes the event's data, and is nil once it has.
	fill func(*known) json.RawMessage
}

// New returns a Recorder, which does nothing until its first event.
func New(options Options) *Recorder {
	if options.Masker == nil {
		options.Masker = NewMasker(options.StateDir)
	}
	return &Recorder{
		options: options, boot: boot{id: ident.New("boot"), stateDir: options.StateDir},
		quiet: map[*Call]bool{}, writing: make(chan struct{}, 1),
	}
}

// BootID names this process in its events.
func (r *Recorder) BootID() string {
	if r == nil {
		return ""
	}
	return r.boot.id
}

// Mask hides the secrets in a text, as [Masker.Text] does.
func (r *Recorder) Mask(text string) string {
	if r == nil {
		return text
	}
	return r.options.Masker.Text(text)
}

// Emit records an event without waiting, so it may be called inside a ledger transaction. The caller sets
// the Type and Authority, and the Span unless the work is uncorrelated: no link is guessed. Time defaults
// to now and Source to the type's family. data is nil or encodes as a JSON object, and is masked and cut.
func (r *Recorder) Emit(e Event, data any) {
	if r == nil {
		return
	}
	if e.Time.IsZero() {
		e.Time = time.Now()
	}
	family, _, _ := strings.Cut(e.Type, ".")
	e.Source = cmp.Or(e.Source, family)
	p := &pending{Event: e}
	if data != nil {
		encoded, err := json.Marshal(data)
		if err != nil {
			r.options.Log.Error("an event has lost its data", "type", e.Type, "error", err)
		}
		p.fill = func(k *known) json.RawMessage { return k.scrubber(nil).object(encoded) }
		if len(encoded) > maxQueuedBytes {
			p.Data, p.fill = p.fill(r.options.Masker.current()), nil
		}
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	r.unsaved = append(r.unsaved, p)
	r.schedule(flushDelay)
}

// schedule needs r.mu.
func (r *Recorder) schedule(delay time.Duration) {
	if r.timer != nil || r.closed {
		return
	}
	r.timer = time.AfterFunc(delay, func() {
		stack.Reserve()
		r.writing <- struct{}{}
		defer func() { <-r.writing }()
		r.mu.Lock()
		r.timer = nil
		closed := r.closed
		r.announceSlowCalls()
		r.mu.Unlock()
		if !closed {
			r.writeAndTidy()
		}
	})
}

// Flush writes the events that wait in memory. They go on waiting if it fails.
func (r *Recorder) Flush(ctx context.Context) error {
	if r == nil {
		return nil
	}
	select {
	case r.writing <- struct{}{}:
		defer func() { <-r.writing }()
		return r.write(ctx)
	case <-ctx.Done():
		return ctx.Err()
	}
}

// Close writes what is left. From then on the process counts as gone.
func (r *Recorder) Close() {
	if r == nil {
		return
	}
	r.mu.Lock()
	if r.closed = true; r.timer != nil {
		r.timer.Stop()
	}
	r.mu.Unlock()
	r.writing <- struct{}{}
	defer func() { <-r.writing }()
	r.writeAndTidy()
	r.boot.release()
	if r.options.Exporter != nil {
		r.options.Exporter.Close()
	}
}

func (r *Recorder) write(ctx context.Context) error {
	r.mu.Lock()
	batch := r.unsaved
	r.unsaved = nil
	r.mu.Unlock()
	if len(batch) == 0 {
		return nil
	}
	events := r.finish(batch)
	// A call may not read as running before others can tell that its process lives.
	var err error
	if slices.ContainsFunc(events, func(e Event) bool { return e.Type == store.ToolStarted }) {
		err = r.boot.hold()
	}
	if err == nil {
		err = r.options.Ledger.AppendEvents(ctx, events...)
	}
	if err != nil {
		r.keep(ctx, batch, err)
		return err
	}
	r.wrote, r.failing, r.lost = true, false, 0
	if r.options.Exporter != nil {
		r.options.Exporter.Export(events)
	}
	return nil
}

// finish masks a batch in place, and returns its events.
func (r *Recorder) finish(batch []*pending) []Event {
	secrets := r.options.Masker.current()
	events := make([]Event, 0, len(batch)+1)
	if r.lost > 0 {
		e := Event{
			ID: ident.New("evt"), Time: time.Now(), Type: EventsLost, Source: "events", Severity: store.Error, BootID: r.boot.id,
			Authority: policy.Authority{Account: policy.LocalAccount, Profile: policy.Full},
		}
		e.Data, _ = json.Marshal(map[string]int{"count": r.lost}) // A number.
		events = append(events, e)
	}
	for _, p := range batch {
		if p.fill != nil {
			p.Data, p.fill = p.fill(secrets), nil
		}
		if p.ID == "" {
			p.ID, p.BootID, p.Severity, p.Tool = ident.New("evt"), r.boot.id, cmp.Or(p.Severity, store.Info), secrets.name(p.Tool)
		}
		events = append(events, p.Event)
	}
	return events
}

// keep puts a batch back, for when the ledger can be written again.
func (r *Recorder) keep(ctx context.Context, batch []*pending, err error) {
	if !r.failing && ctx.Err() == nil {
		r.options.Log.Warn("calls are not being recorded", "error", err)
		r.failing = true
	}
	excess := max(0, len(batch)-maxUnsaved)
	r.lost += excess
	r.mu.Lock()
	defer r.mu.Unlock()
	r.unsaved = append(batch[excess:], r.unsaved...)
	if ctx.Err() != nil {
		r.schedule(flushDelay)
	} else if fault.From(err).Retryable {
		r.schedule(retryDelay)
	}
}

// writeAndTidy also does the upkeep, now and then. A process that records nothing does none.
func (r *Recorder) writeAndTidy() {
	ctx := context.Background()
	if r.write(ctx) != nil || !r.wrote || time.Now().Before(r.nextTidy) {
		return
	}
	more, err := false, r.InterruptLost(ctx)
	if err == nil && r.options.Retention > 0 {
		more, err = r.options.Ledger.PruneEvents(ctx, time.Now().Add(-r.options.Retention), r.boot.id)
	}
	if err != nil {
		r.options.Log.Warn("old events were not tidied", "error", err)
	}
	if err != nil || !more {
		r.nextTidy = time.Now().Add(tidyEvery)
	}
}
