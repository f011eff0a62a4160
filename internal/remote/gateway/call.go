package gateway

import (
	"context"
	"encoding/json"
	"errors"
	"strings"
	"time"

	"golang.org/x/sync/semaphore"

	"gangway/internal/dispatch"
	"gangway/internal/fault"
	"gangway/internal/mcpserver"
	"gangway/internal/policy"
	"gangway/internal/remote/link"
	"gangway/internal/tool"
)

// maxReaders of an account's calls to reading tools, whose results may be large, are under way at once.
const maxReaders = 32

// Call is [mcpserver.Backend.Call].
func (g *Gateway) Call(ctx context.Context, request dispatch.Request) tool.Result {
	if request.Disconnected != nil {
		// The machine hears that the caller is gone, and ends no more than a wait.
		var abandon context.CancelFunc
		ctx, abandon = context.WithCancel(ctx)
		defer abandon()
		defer context.AfterFunc(request.Disconnected, func() {
			if g.serving.Err() == nil {
				abandon()
			} else {
				// It is the gateway that is leaving, and the caller can still be told.
				time.AfterFunc(drainTime, abandon)
			}
		})()
	}
	result, err := g.call(ctx, request)
	if err == nil {
		return result
	}
	refusal := fault.From(err)
	if refusal.Code == fault.Internal || refusal.Code == fault.IntegrityError {
		g.log.Error("a call could not be relayed", "error", err, "cause", refusal.Unwrap())
	}
	return tool.Failure(refusal)
}

func (g *Gateway) call(ctx context.Context, request dispatch.Request) (tool.Result, error) {
	keyring, err := g.index.refresh(ctx)
	if err != nil {
		return tool.Result{}, err
	}
	if request.Tool == listMachinesName {
		handle, err := g.listMachines.Bind(request.Arguments)
		if err != nil {
			return tool.Result{}, err
		}
		return handle(ctx, &tool.Call{Caller: request.Caller})
	}
	name, several, err := g.address(ctx, &request)
	if err != nil {
		return tool.Result{}, err
	}
	m, err := g.reached(ctx, request.Caller, name)
	if err != nil {
		return tool.Result{}, err
	}
	if m.Link.ID == "" {
		return tool.Result{}, offline(m)
	}
	// Another version may give a tool another effect, so only this machine's word counts.
	declared := g.declared(ctx, m.Hello.Catalogue, request.Tool)
	request.Arguments = restoreMachine(declared, request.Arguments)
	if declared.OutputSchema == nil {
		release, err := g.awaitRoom(ctx, request, declared)
		if err != nil {
			return tool.Result{}, err
		}
		defer release()
	}
	reply, err := g.send(ctx, m, keyring, request)
	if errors.Is(err, link.ErrNotSent) {
		// The machine may have moved to another link since its record was read.
		if moved, _ := g.reached(ctx, request.Caller, name); moved.ID == m.ID && moved.Link != m.Link {
			reply, err = g.send(ctx, moved, keyring, request)
		}
	}
	if errors.Is(err, link.ErrNotSent) {
		return tool.Result{}, offline(m)
	} else if err != nil {
		g.log.Debug("a reply was lost", "machine", m.Name, "error", err)
		return tool.Result{}, link.Explain(link.ErrReplyLost, repeatable(declared, request.Arguments))
	}
	result := link.DecodeResult(reply)
	if !answers(request, result) {
		return tool.Result{}, link.BadReply(errors.New("the result is of another kind than was asked for"))
	}
	g.readdress(ctx, request, m, several, &result)
	return result, nil
}

// answers reports whether a result has the parts that the transport will reach for.
func answers(request dispatch.Request, result tool.Result) bool {
	switch {
	case result.Form != nil:
		return request.MayAsk
	case result.Err != nil:
		return true
	case isOfResource(request):
		return result.Payload != nil
	case isOfTask(request) && request.Tool == "read_job":
		return result.Task != nil
	}
	return true
}

func (g *Gateway) reached(ctx context.Context, caller policy.Caller, name string) (Machine, error) {
	if checkName(name) != nil {
		return Machine{}, unknownMachine(name)
	}
	m, err := g.named(ctx, name)
	if err == nil && !m.admits(caller) {
		return Machine{}, unknownMachine(name)
	}
	return m, err
}

// awaitRoom bounds the memory that an account's replies take, however many calls it makes and however slowly it reads.
func (g *Gateway) awaitRoom(ctx context.Context, request dispatch.Request, t mcpserver.Tool) (release func(), err error) {
	room := request.Caller.Account
	// A slow plugin must hold up no other tool.
	if t.Toolset == tool.Plugins {
		prefix, _, _ := strings.Cut(t.Name, "_")
		room += " " + prefix
	}
	held, _ := g.readers.LoadOrStore(room, semaphore.NewWeighted(maxReaders))
	slots := held.(*semaphore.Weighted)
	if err := slots.Acquire(ctx, 1); err != nil {
		return nil, err
	}
	if request.Throttle != nil {
		if err := request.Throttle(ctx); err != nil {
			slots.Release(1)
			return nil, err
		}
	}
	return func() { slots.Release(1) }, nil
}

func offline(m Machine) error {
	return fault.New(fault.Unavailable, "machine_offline", "The machine %s is offline, so the call did not run.", m.Name).
		WithHint("Send it again later. The machine reconnects by itself while `gangway connect` runs there, and its jobs go on.")
}

// repeatable reports whether a call that may have run is safe to send again.
func repeatable(t mcpserver.Tool, arguments json.RawMessage) bool {
	const key = "idempotency_key"
	// A plugin's schema is its own word.
	if t.Toolset == tool.Plugins {
		return t.Effect == policy.Read
	}
	given := parseObject(arguments)
	return t.Effect == policy.Read || given.text(key) != "" && parseObject(parseObject(t.InputSchema).values["properties"]).values[key] != nil
}
