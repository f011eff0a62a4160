// Package tool declares tools. One declaration, beside its handler, yields the
// listing, the schemas, argument checks, policy and the reference doc.
package tool

import (
	"context"
	"encoding/json"
	"reflect"
	"sync"

	"gangway/internal/plainjson"
	"gangway/internal/policy"
	"gangway/internal/telemetry"
)

// SchemaGeneration goes up in each release that changes a tool's schema, so
// that a host's stale catalogue can be recognised.
const SchemaGeneration = 1

// Toolset is a group of tools that is turned on or off together.
type Toolset string

// The toolsets. Always and Plugins cannot be turned off.
const (
	Always    Toolset = "always"
	Plugins   Toolset = "plugins"
	Files     Toolset = "files"
	Git       Toolset = "git"
	Jobs      Toolset = "jobs"
	Context   Toolset = "context"
	Agents    Toolset = "agents"
	Desktop   Toolset = "desktop"
	Browser   Toolset = "browser"
	Chat      Toolset = "chat"
	Admin     Toolset = "admin"
	Telemetry Toolset = "telemetry"
)

// Lane is a pool of call slots. Keeping them apart means that neither heavy
// work nor long waits can crowd out a status or a cancellation.
type Lane int

// The lanes.
const (
	// Work is for calls that keep the machine busy.
	Work Lane = iota
	// Wait is for calls that mostly wait on a job. Their context also ends
	// when the caller's connection does.
	Wait
	// Control is for quick status and cancellation, which must work even when
	// the ledger cannot be written.
	Control
	// Own is for calls that take no slot, as a plugin has its own and must hold up no other.
	Own
)

// LaneLoad is how busy one lane is.
type LaneLoad struct {
	Lane    string `json:"lane"`
	Slots   int    `json:"slots"`
	Running int    `json:"running"`
	Queued  int    `json:"queued"`
}

// Spec is all that is known about a tool besides its types and its handler.
type Spec struct {
	Name        string
	Description string
	Toolset     Toolset
	Effect      policy.Effect
	// MinProfile, if set, asks for more than the effect does.
	MinProfile policy.Profile
	// Destructive tools may overwrite or remove something.
	Destructive bool
	// Idempotent tools do nothing more when a call is repeated.
	Idempotent bool
	// OpenWorld tools may reach beyond this machine.
	OpenWorld bool
	Lane      Lane
	// Meta is for the extensions of hosts.
	Meta map[string]any
	// Announce, if set, is told of an allowed call before that is recorded. It must neither wait nor change anything.
	Announce func()
}

// Needs is the weakest profile that may call the tool.
func (s Spec) Needs() policy.Profile {
	if s.MinProfile.Includes(s.Effect.Needs()) {
		return s.MinProfile
	}
	return s.Effect.Needs()
}

// Handler runs a call whose arguments have been checked.
type Handler func(context.Context, *Call) (Result, error)

// Tool is a declared tool.
type Tool struct {
	Spec
	input   func() *Schema
	output  func() *Schema
	private func() telemetry.Private
	// preset is nil, or the schemas as they were encoded ahead of time or by another program.
	preset *encodedSchemas
	bind   func(arguments json.RawMessage) (Handler, error)
}

type encodedSchemas struct{ input, output json.RawMessage }

// Preset spares a listing the work of deriving the schemas. It must come before any call is served.
func (t *Tool) Preset(input, output json.RawMessage) {
	t.preset = &encodedSchemas{input: input}
	if len(output) > 0 {
		t.preset.output = output
	}
}

// InputSchema describes the arguments.
func (t *Tool) InputSchema() *Schema { return t.input() }

// EncodedInput is the schema of the arguments as hosts get it.
func (t *Tool) EncodedInput() json.RawMessage {
	if t.preset != nil {
		return t.preset.input
	}
	encoded, _ := plainjson.Marshal(t.input()) // Schemas always encode.
	return encoded
}

// OutputSchema describes the structured result, or is nil for a reading tool.
func (t *Tool) OutputSchema() *Schema { return t.output() }

// EncodedOutput is the schema of the result as hosts get it, or nil.
func (t *Tool) EncodedOutput() (encoded json.RawMessage) {
	if t.preset != nil {
		return t.preset.output
	}
	if schema := t.output(); schema != nil {
		encoded, _ = plainjson.Marshal(schema) // Schemas always encode.
	}
	return encoded
}

// Private says how the record keeps each argument. It is nil for a [Foreign] tool.
func (t *Tool) Private() telemetry.Private {
	if t.private == nil {
		return nil
	}
	return t.private()
}

// Bind checks arguments and returns the handler that runs with them.
func (t *Tool) Bind(arguments json.RawMessage) (Handler, error) { return t.bind(arguments) }

// Structured declares a tool whose result is the JSON form of the struct Out.
// See [Schema] for the tags that In may carry.
func Structured[In, Out any](spec Spec, handle func(context.Context, *Call, In) (Out, error)) *Tool {
	t := declare(spec, func(ctx context.Context, call *Call, in In) (Result, error) {
		out, err := handle(ctx, call, in)
		if err != nil {
			return Result{}, err
		}
		facts, err := plainjson.Marshal(out)
		return Result{Facts: facts, Structured: true, Task: taskOf(out), Picture: pictureOf(out)}, err
	})
	t.output = sync.OnceValue(func() *Schema { return outputSchema(reflect.TypeFor[Out]()) })
	return t
}

// Reading declares a tool whose result is bulk text or an image, followed by
// one line of facts: the JSON form of the struct Facts, which embeds a [Page].
func Reading[In, Facts any](spec Spec, handle func(context.Context, *Call, In) (Payload, Facts, error)) *Tool {
	return declare(spec, func(ctx context.Context, call *Call, in In) (Result, error) {
		payload, facts, err := handle(ctx, call, in)
		if err != nil {
			return Result{}, err
		}
		line, err := plainjson.Marshal(facts)
		return Result{Payload: &payload, Facts: line, Picture: pictureOf(facts)}, err
	})
}

// Foreign declares a reading tool whose schema another program wrote, and which bind checks.
func Foreign(spec Spec, schema json.RawMessage, bind func(arguments json.RawMessage) (Handler, error)) *Tool {
	return &Tool{
		Spec: spec, preset: &encodedSchemas{input: schema}, bind: bind,
		input:  func() *Schema { return &Schema{Type: "object"} },
		output: func() *Schema { return nil },
	}
}

func declare[In any](spec Spec, run func(context.Context, *Call, In) (Result, error)) *Tool {
	input := sync.OnceValue(func() *Schema { return inputSchema(reflect.TypeFor[In]()) })
	return &Tool{
		Spec:    spec,
		input:   input,
		private: sync.OnceValue(func() telemetry.Private { return privateIn(reflect.TypeFor[In]()) }),
		output:  func() *Schema { return nil },
		bind: func(arguments json.RawMessage) (Handler, error) {
			var in In
			if err := decodeArguments(input(), arguments, reflect.ValueOf(&in).Elem()); err != nil {
				return nil, err
			}
			return func(ctx context.Context, call *Call) (Result, error) { return run(ctx, call, in) }, nil
		},
	}
}
