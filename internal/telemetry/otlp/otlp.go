// Package otlp sends events to an OpenTelemetry collector, as spans. They hold
// ids, names and outcomes, and never arguments, paths or messages.
package otlp

import (
	"cmp"
	"context"
	"log/slog"
	"slices"
	"sync"
	"time"

	"go.opentelemetry.io/otel/attribute"
	"go.opentelemetry.io/otel/codes"
	"go.opentelemetry.io/otel/exporters/otlp/otlptrace"
	"go.opentelemetry.io/otel/sdk/resource"
	sdk "go.opentelemetry.io/otel/sdk/trace"
	"go.opentelemetry.io/otel/trace"

	"gangway/internal/config"
	"gangway/internal/job"
	"gangway/internal/secret"
	"gangway/internal/store"
	"gangway/internal/telemetry"
)

const (
	batchDelay = time.Second
	maxQueued  = 8192
	// closeTime is the most that a dead collector adds to a process's exit.
	closeTime = 2 * time.Second
)

// Exporter is a [telemetry.Exporter]. The SDK starts with the first event.
type Exporter struct {
	client  *client
	version string

	mu       sync.Mutex
	provider *sdk.TracerProvider
}

// New returns nil unless the settings name a collector.
func New(settings config.Telemetry, resources secret.Store, version string, log *slog.Logger) telemetry.Exporter {
	if settings.OTLPEndpoint == "" {
		return nil
	}
	return &Exporter{client: newClient(settings, resources, log), version: version}
}

// Export queues the events that belong to a sampled trace. A full queue drops them.
func (x *Exporter) Export(events []telemetry.Event) {
	x.mu.Lock()
	defer x.mu.Unlock()
	for i := range events {
		// A call's end tells all that its start does.
		if e := &events[i]; e.Sequence > 0 && e.Correlated() && !e.Unsampled && e.Type != store.ToolStarted {
			x.export(e)
		}
	}
}

// Close sends what is queued.
func (x *Exporter) Close() {
	x.mu.Lock()
	defer x.mu.Unlock()
	if x.provider == nil {
		return
	}
	ctx, cancel := context.WithTimeout(context.Background(), closeTime)
	defer cancel()
	if err := x.provider.Shutdown(ctx); err != nil {
		x.client.report(err)
	}
}

func (x *Exporter) tracer() trace.Tracer {
	if x.provider == nil {
		x.provider = sdk.NewTracerProvider(
			sdk.WithBatcher(otlptrace.NewUnstarted(x.client), sdk.WithBatchTimeout(batchDelay), sdk.WithMaxQueueSize(maxQueued)),
			sdk.WithResource(resource.NewSchemaless(attribute.String("service.name", "gangway"), attribute.String("service.version", x.version))),
			sdk.WithIDGenerator(recordedIDs{}), sdk.WithSampler(sdk.AlwaysSample()),
		)
	}
	return x.provider.Tracer("gangway")
}

func (x *Exporter) export(e *telemetry.Event) {
	ids, name, kind := e.Span, e.Type, trace.SpanKindInternal
	if e.EndsCall() {
		name, kind = "tools/call "+e.Tool, trace.SpanKindServer
	} else if e.Duration == 0 {
		// It is a moment in its span, whose id belongs to the event that ends it.
		ids = ids.Child()
	}
	ctx := context.WithValue(context.Background(), recordedIDs{}, ids)
	traceID, _ := recordedIDs{}.NewIDs(ctx)
	if parent, err := trace.SpanIDFromHex(ids.ParentSpanID); err == nil {
		ctx = trace.ContextWithSpanContext(ctx, trace.NewSpanContext(trace.SpanContextConfig{TraceID: traceID, SpanID: parent, TraceFlags: trace.FlagsSampled}))
	}
	_, span := x.tracer().Start(ctx, name, trace.WithSpanKind(kind), trace.WithTimestamp(e.StartedAt()), trace.WithAttributes(attributesOf(e)...))
	// Calls, runs and tasks name these outcomes as jobs do.
	if e.Severity == store.Error || slices.Contains([]job.Status{job.Failed, job.Interrupted, job.TimedOut}, job.Status(e.Status)) {
		span.SetStatus(codes.Error, e.Status)
	}
	span.End(trace.WithTimestamp(e.Time))
}

func attributesOf(e *telemetry.Event) []attribute.KeyValue {
	attributes := []attribute.KeyValue{attribute.Int64("gangway.sequence", e.Sequence)}
	add := func(key, value string) {
		if value != "" {
			attributes = append(attributes, attribute.String(key, value))
		}
	}
	add("gangway.event", e.Type)
	add("gangway.source", e.Source)
	add("gangway.status", e.Status)
	add("gangway.account", e.Account)
	add("gangway.profile", string(e.Profile))
	add("gangway.boot_id", e.BootID)
	add("gangway.run_id", e.RunID)
	add("gangway.task_id", e.TaskID)
	add("gangway.job_id", e.JobID)
	if e.EndsCall() {
		add("mcp.method.name", "tools/call")
		add("gen_ai.tool.name", e.Tool)
		if e.Type != store.ToolCompleted {
			data := telemetry.DataOfCall(*e)
			add("error.type", cmp.Or(data.ErrorCode, e.Status))
			add("gangway.reason", data.Reason)
		}
	}
	return attributes
}

// recordedIDs gives a span the ids that the ledger has for it, which are in the context under its own type.
type recordedIDs struct{}

func (key recordedIDs) NewIDs(ctx context.Context) (trace.TraceID, trace.SpanID) {
	ids := ctx.Value(key).(telemetry.Span)
	traceID, _ := trace.TraceIDFromHex(ids.TraceID) // Both were made or checked by ident.
	spanID, _ := trace.SpanIDFromHex(ids.SpanID)
	return traceID, spanID
}

func (key recordedIDs) NewSpanID(ctx context.Context, _ trace.TraceID) trace.SpanID {
	_, spanID := key.NewIDs(ctx)
	return spanID
}
