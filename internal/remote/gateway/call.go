package gateway

import (
	"context"
	"errors"
	"slices"

	"gangway/internal/dispatch"
	"gangway/internal/fault"
	"gangway/internal/mcpserver"
	"gangway/internal/policy"
	"gangway/internal/remote/link"
	"gangway/internal/tool"
)

// Call is [mcpserver.Backend.Call].
func (g *Gateway) Call(ctx context.Context, request dispatch.Request) tool.Result {
	if request.Disconnected != nil {
		// The machine hears that the caller is gone, and ends no more than a wait.
		var abandon context.CancelFunc
		ctx, abandon = context.WithCancel(ctx)
		defer abandon()
		defer context.AfterFunc(request.Disconnected, abandon)()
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
	reply, err := g.send(ctx, m, keyring, request)
	if errors.Is(err, link.ErrNotSent) {
		// The machine may have moved to another link since its record was read.
		if moved, _ := g.reached(ctx, request.Caller, name); moved.ID == m.ID && moved.Link != m.Link {
			reply, err = g.send(ctx, moved, keyring, request)
		}
	}
	if err != nil {
		return tool.Result{}, g.explain(ctx, m, request, err)
	}
	result := link.DecodeResult(reply)
	g.readdress(ctx, request, m, several, &result)
	return result, nil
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

// explain never lets a mutation that may have run pass for one that is safe to repeat.
func (g *Gateway) explain(ctx context.Context, m Machine, request dispatch.Request, err error) error {
	if errors.Is(err, link.ErrNotSent) {
		return fault.New(fault.Unavailable, "machine_offline", "The machine %s is offline, so the call did not run.", m.Name).
			WithHint("Send it again later. The machine reconnects by itself while `gangway connect` runs there, and its jobs go on.")
	}
	g.log.Debug("a reply was lost", "machine", m.Name, "error", err)
	return link.Explain(link.ErrReplyLost, g.repeatable(ctx, m, request))
}

// repeatable goes by the machine's own catalogue, in which another version may give a tool another effect.
func (g *Gateway) repeatable(ctx context.Context, m Machine, request dispatch.Request) bool {
	offered, err := g.catalogue(ctx, m.Hello.Catalogue)
	if err != nil {
		return false
	}
	const key = "idempotency_key"
	arguments := parseObject(request.Arguments)
	return slices.ContainsFunc(offered.Tools(policy.Full), func(t mcpserver.Tool) bool {
		return t.Name == request.Tool && (t.Effect == policy.Read ||
			arguments.text(key) != "" && parseObject(parseObject(t.InputSchema).values["properties"]).values[key] != nil)
	})
}
