package plugin

import (
	"context"
	"encoding/json"
	"errors"
	"strings"
	"time"

	"gangway/internal/charset"
	"gangway/internal/fault"
	"gangway/internal/secret/mask"
)

const (
	// maxReplyBytes bounds the text and data of a reply together.
	maxReplyBytes = 5 << 20
	maxBlocks     = 32
	maxLabelBytes = 1 << 10
	// burialPatience is how long a call whose plugin has died waits to learn how.
	burialPatience = 3 * time.Second
)

// errNotSent says that a call found its connection dead, and so did not run.
var errNotSent = errors.New("the plugin did not get the call")

// Result is a reply that is fit to pass on.
type Result struct {
	Reply
	Truncated bool
}

// Call runs the tool with arguments that [Mounted.Check] returned.
func (m *Mounted) Call(ctx context.Context, arguments json.RawMessage, traceparent string) (Result, error) {
	p := m.plugin
	ctx, cancel := context.WithTimeout(ctx, p.setup().timeout())
	defer cancel()
	select {
	case p.slots <- struct{}{}:
		defer func() { <-p.slots }()
	case <-ctx.Done():
		if errors.Is(ctx.Err(), context.Canceled) {
			return Result{}, ctx.Err()
		}
		return Result{}, fault.New(fault.LimitExceeded, "too_many_calls", "The %s plugin is busy with %d calls, so this one did not run.", p.Name, maxCalls).
			WithHint("Let some finish, then send it again.").WithRetry(true)
	}
	request := Request{Tool: m.ownName, Arguments: arguments, Traceparent: traceparent}
	for again := false; ; again = true {
		in, err := p.ready(ctx)
		if err != nil {
			return Result{}, err
		}
		reply, err := within(ctx, func() (Reply, error) { return in.source.Call(ctx, request) })
		if p.setup().kind() == kindAPI && ctx.Err() == nil {
			p.noteReach(err)
		}
		switch {
		case err == nil:
			return bound(reply, in.credentials.mask, p.setup().MaxReplyKiB<<10), nil
		case errors.Is(err, errNotSent) && !again:
			// A server that has restarted has forgotten the session.
			in.end(errRetired)
		default:
			return Result{}, in.credentials.conceal(m.explain(ctx, in, err))
		}
	}
}

func (m *Mounted) explain(ctx context.Context, in *instance, err error) *fault.Error {
	p := m.plugin
	refusal, coded := errors.AsType[*fault.Error](err)
	switch {
	case errors.Is(ctx.Err(), context.Canceled):
		refusal = fault.From(ctx.Err())
	case ctx.Err() != nil:
		in.doubt()
		refusal = fault.New(fault.Timeout, "plugin_timeout", "The %s plugin did not answer within %v.", p.Name, p.setup().timeout()).
			WithHint("Ask for less at once, or ask the owner to raise its timeout_seconds.")
	case coded && refusal.Details.Reason != reasonToolError:
		return refusal
	case !coded:
		in.doubt()
		refusal = fault.New(fault.Unavailable, "plugin_failed", "The %s plugin gave no usable answer.%s", p.Name, p.lastWords(ctx, in)).
			WithHint("Check what was done before sending the call again. list_plugins gives its status.").WithCause(err)
	}
	if !m.ReadOnly {
		return refusal.AfterSideEffects()
	}
	return refusal
}

// lastWords says how an instance died, if it has.
func (p *Plugin) lastWords(ctx context.Context, in *instance) string {
	if p.setup().Command == nil && in.alive.Err() == nil {
		return ""
	}
	ctx, cancel := context.WithTimeout(ctx, burialPatience)
	defer cancel()
	if p.await(ctx, in.gone) != nil {
		return ""
	}
	p.lock()
	defer p.mu.Unlock()
	if p.failure == nil {
		return ""
	}
	return " " + p.failure.Message
}

// bound masks a reply and then cuts it, so that no cut leaves half a secret.
func bound(reply Reply, secrets *mask.Set, textRoom int) (result Result) {
	room := maxReplyBytes
	for _, block := range reply.Blocks {
		if block.Data != nil {
			block.Data = []byte(secrets.Text(string(block.Data)))
		}
		whole := strings.ToValidUTF8(secrets.Text(block.Text), "\uFFFD")
		block.Text = charset.Head(whole, min(textRoom, room))
		block.MIMEType, block.URI = charset.Head(secrets.Text(block.MIMEType), maxLabelBytes), charset.Head(secrets.Text(block.URI), maxLabelBytes)
		fits := len(result.Blocks) < maxBlocks && len(block.Data) <= room && (block.Text != "" || whole == "")
		result.Truncated = result.Truncated || !fits || len(block.Text) < len(whole)
		if fits {
			result.Blocks = append(result.Blocks, block)
			textRoom, room = textRoom-len(block.Text), room-len(block.Text)-len(block.Data)
		}
	}
	// Hosts show a model the structured form instead of the blocks, so it must hide nothing.
	if structured := string(reply.Structured); strings.HasPrefix(structured, "{") && !result.Truncated &&
		len(structured) <= min(defaultReplyKiB<<10, room) && secrets.Text(structured) == structured && allText(result.Blocks) {
		result.Structured = reply.Structured
	}
	return result
}

func allText(blocks []Block) bool {
	for _, block := range blocks {
		if block.Data != nil {
			return false
		}
	}
	return true
}
