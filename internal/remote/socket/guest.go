package socket

import (
	"context"
	"encoding/json"
	"io"
	"log/slog"
	"net"
	"slices"
	"time"

	"golang.org/x/sync/semaphore"

	"gangway/internal/clock"
	"gangway/internal/dispatch"
	"gangway/internal/fault"
	"gangway/internal/identity"
	"gangway/internal/mcpserver"
	"gangway/internal/platform/proc"
	"gangway/internal/policy"
	"gangway/internal/remote/link"
	"gangway/internal/tool"
)

const (
	revocationGap = time.Second
	// listingPatience keeps a host that hangs from taking the machine's own tools with it.
	listingPatience = 5 * time.Second
)

// Guest is a machine's own tools and those of its host. It dials for each
// request, so either end may restart.
type Guest struct {
	machine   mcpserver.Backend
	path      string
	directory *identity.Directory
	log       *slog.Logger
	revoking  *semaphore.Weighted
}

// NewGuest adds to machine the tools of the host at path.
func NewGuest(machine mcpserver.Backend, path string, accounts *identity.Directory, log *slog.Logger) *Guest {
	return &Guest{machine: machine, path: path, directory: accounts, log: log, revoking: semaphore.NewWeighted(1)}
}

func (g *Guest) dial(said greeting) (net.Conn, error) {
	conn, err := proc.Dial(g.path)
	if err != nil {
		return nil, err
	}
	if err := json.NewEncoder(conn).Encode(said); err != nil {
		_ = conn.Close()
		return nil, err
	}
	return conn, nil
}

func (g *Guest) open(ctx context.Context, caller policy.Caller) (*link.Peer, error) {
	// First, or a late revocation would stop work that began after it.
	if err := g.passRevocations(ctx); err != nil {
		return nil, err
	}
	conn, err := g.dial(greeting{Caller: &caller})
	if err != nil {
		return nil, err
	}
	return link.Accept(ctx, conn)
}

// Catalogue lacks the host's tools while it is away.
func (g *Guest) Catalogue(ctx context.Context, caller policy.Caller) (mcpserver.Catalogue, error) {
	own, err := g.machine.Catalogue(ctx, caller)
	if err != nil {
		return own, err
	}
	ctx, cancel := context.WithTimeout(ctx, listingPatience)
	defer cancel()
	host, err := g.open(ctx, caller)
	if err != nil {
		g.log.Warn("the agent socket does not answer", "error", err)
		return own, nil
	}
	defer host.Close()
	hosts, err := host.Catalogue(ctx, caller)
	own.Tools = slices.Concat(own.Tools, slices.DeleteFunc(slices.Clone(hosts.Tools), func(t mcpserver.Tool) bool { return own.Offers(t.Name) }))
	return own, err
}

// Discover is for this machine's own plugins.
func (g *Guest) Discover(ctx context.Context, caller policy.Caller) {
	mcpserver.Discover(ctx, g.machine, caller)
}

// ToolsChanged is for this machine's own plugins too.
func (g *Guest) ToolsChanged() <-chan struct{} { return mcpserver.ToolsChanged(g.machine) }

// Call goes to the host for the tools that only the host has.
func (g *Guest) Call(ctx context.Context, request dispatch.Request) tool.Result {
	if own, err := g.machine.Catalogue(ctx, request.Caller); err != nil || own.Offers(request.Tool) {
		return g.machine.Call(ctx, request)
	}
	host, err := g.open(ctx, request.Caller)
	if err != nil {
		g.log.Warn("the agent socket does not answer", "error", err)
		return tool.Failure(fault.New(fault.Unavailable, "agents_unreachable", "This server has no such tool of its own, and the host with the agents does not answer.").
			WithHint("Ask the owner to check `gangway agent-socket` and its --peer-uid."))
	}
	defer host.Close()
	if hosts, err := host.Catalogue(ctx, request.Caller); err == nil && !hosts.Offers(request.Tool) {
		return g.machine.Call(ctx, request)
	}
	return host.Call(ctx, request)
}

// Watch tells the host of changed accounts until ctx ends.
func (g *Guest) Watch(ctx context.Context) {
	for {
		if err := g.passRevocations(ctx); err != nil {
			g.log.Debug("the host has not heard of a revocation yet", "error", err)
		}
		if clock.Sleep(ctx, revocationGap) != nil {
			return
		}
	}
}

func (g *Guest) passRevocations(ctx context.Context) error {
	if err := g.revoking.Acquire(ctx, 1); err != nil {
		return err
	}
	defer g.revoking.Release(1)
	passed := identity.NewTable[uint64](g.directory.Store, "passed")
	revocations, err := g.directory.Revocations(ctx)
	for _, revocation := range revocations {
		if epoch, _, _ := passed.Get(ctx, revocation.Account); epoch >= revocation.Epoch { // In doubt, it is passed again.
			continue
		}
		if err := g.revoke(ctx, revocation); err != nil {
			return err
		}
		if _, err := passed.Put(ctx, revocation.Account, revocation.Epoch, identity.Any, time.Time{}); err != nil {
			return err
		}
	}
	return err
}

func (g *Guest) revoke(ctx context.Context, revocation policy.Revocation) error {
	conn, err := g.dial(greeting{Revocation: &revocation})
	if err != nil {
		return err
	}
	defer conn.Close()
	ctx, cancel := context.WithTimeout(ctx, tool.MaxWait)
	defer cancel()
	defer context.AfterFunc(ctx, func() { _ = conn.Close() })()
	_, err = io.ReadFull(conn, make([]byte, 1))
	return err
}
