// Package telemetry records what happened: every call, and the work that calls
// cause, as masked events in the ledger's hash chain.
package telemetry

import (
	"context"

	"gangway/internal/ident"
	"gangway/internal/store"
)

type (
	// Span places work in a trace. Work that outlives its call stores one.
	Span = ident.Span
	// Event is one entry of the audit trail.
	Event = store.Event
)

// Uncorrelated is the label of work that no known call caused.
const Uncorrelated = "uncorrelated"

type spanKey struct{}

// WithSpan makes span the cause of whatever is done with the context.
func WithSpan(ctx context.Context, span Span) context.Context {
	return context.WithValue(ctx, spanKey{}, span)
}

// SpanFrom returns the context's span, which is zero outside any call.
func SpanFrom(ctx context.Context) Span {
	span, _ := ctx.Value(spanKey{}).(Span)
	return span
}
