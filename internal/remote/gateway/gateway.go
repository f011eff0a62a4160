// Package gateway serves a fleet of machines as one MCP server. It runs no tool
// itself: it finds a call's machine, signs the call, and passes it over the bus
// to the gateway that holds that machine's link.
package gateway

import (
	"context"
	"errors"
	"log/slog"
	"math"
	"net/http"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"golang.org/x/sync/semaphore"

	"gangway/internal/clock"
	"gangway/internal/ident"
	"gangway/internal/identity"
	"gangway/internal/policy"
	"gangway/internal/remote/link"
	"gangway/internal/tool"
)

const (
	storePatience = 30 * time.Second
	// The commands that change the records cannot reach an embedded bus, so a gateway looks for itself.
	pollGap = 500 * time.Millisecond
	// Reading many accounts takes at most about a tenth of the time, and rests no longer than this.
	longestRest = 5 * time.Second
	// A gateway's own record outlasts an election in the cluster.
	beatGap  = 5 * time.Second
	beatLife = 30 * time.Second
	sweepGap = 5 * time.Minute
	// strandedAfter is longer than an election, and shorter than the store's own patience.
	strandedAfter = 15 * time.Second
	// drainTime is how long a gateway that is stopping waits for replies.
	drainTime = 3 * time.Second
)

// Gateway is an [mcpserver.Backend] for hosts, and a [link.Fleet] for machines.
type Gateway struct {
	*Records
	// id is its address on the bus, and new at each start.
	id           string
	bus          Bus
	log          *slog.Logger
	index        *index
	links        *links
	handlers     *link.Handlers
	listMachines *tool.Tool
	// fetched holds on, until the next sweep, to the catalogues of machines that are linked elsewhere.
	fetched sync.Map
	// readers maps an account to the semaphore of its reading calls.
	readers sync.Map

	// forwarding counts the calls on this gateway's links. Close waits for all of it, which bars more.
	forwarding *semaphore.Weighted

	// serving ends when the gateway begins to stop, and open with its links.
	serving, open context.Context
	shut          context.CancelFunc
	stopListening func()
	chores        sync.WaitGroup

	lastRead atomic.Pointer[time.Time]

	// These belong to one chore each.
	revocations []policy.Revocation
	unused      map[string]uint64
}

// Open starts a gateway. The end of ctx tells it that [Gateway.Close] is near.
func Open(ctx context.Context, directory *identity.Directory, bus Bus, log *slog.Logger) (g *Gateway, err error) {
	g = &Gateway{
		Records: NewRecords(directory), id: ident.New("gateway"), bus: bus, log: log,
		serving: ctx, forwarding: semaphore.NewWeighted(math.MaxInt64),
		links: &links{doubted: make(chan struct{}, 1), byName: map[string][]*heldLink{}, doubts: map[*heldLink]bool{}},
	}
	g.lastRead.Store(new(time.Now()))
	g.index, g.handlers, g.listMachines = newIndex(g.Records, g.links.doubt), &link.Handlers{Fleet: g, Log: log}, g.declareListMachines()
	if _, err := g.Keyring(ctx); err != nil {
		return nil, err
	}
	for _, start := range []func(context.Context) error{g.sweep, g.beat} {
		if err := start(ctx); err != nil {
			return nil, err
		}
	}
	if g.stopListening, err = bus.Listen(g.id, g.receive); err != nil {
		return nil, err
	}
	g.open, g.shut = context.WithCancel(context.WithoutCancel(ctx))
	g.repeat("renewing the gateway's record", beatGap, nil, g.beat)
	g.repeat("reading changes", pollGap, nil, g.pollMachines)
	g.repeat("reading accounts", pollGap, nil, g.pollAccounts)
	g.repeat("reading all machines", sweepGap, nil, g.sweep)
	g.repeat("checking links", pollGap, g.links.doubted, func(context.Context) error { return g.links.settle(g.check) })
	return g, nil
}

// Routes mounts the routes that machines use.
func (g *Gateway) Routes(mux *http.ServeMux) { g.handlers.Routes(mux) }

// Healthy is false once the store has been out of reach for longer than an election takes.
func (g *Gateway) Healthy() bool { return time.Since(*g.lastRead.Load()) <= strandedAfter }

// Close ends the links, whose machines then dial again.
func (g *Gateway) Close() {
	draining, giveUp := context.WithTimeout(context.Background(), drainTime)
	defer giveUp()
	_ = g.forwarding.Acquire(draining, math.MaxInt64) // The callers of what is left hear of a lost reply.
	g.shut()
	g.stopListening()
	g.chores.Wait()
	ctx, cancel := context.WithTimeout(context.Background(), time.Second)
	defer cancel()
	_ = g.gateways.Delete(ctx, g.id, identity.Any) // It soon expires anyway.
}

// repeat runs a chore after each gap, or when woken, and logs the first of a run of failures.
func (g *Gateway) repeat(what string, gap time.Duration, wake <-chan struct{}, chore func(context.Context) error) {
	g.chores.Go(func() {
		for failing := false; ; {
			select {
			case <-g.open.Done():
				return
			case <-wake:
			case <-time.After(gap):
			}
			ctx, cancel := context.WithTimeout(g.open, max(gap, storePatience))
			err := chore(ctx)
			cancel()
			if err != nil && !failing && g.open.Err() == nil {
				g.log.Warn(what+" failed", "error", err, "cause", errors.Unwrap(err))
			}
			failing = err != nil
		}
	})
}

func (g *Gateway) beat(ctx context.Context) error {
	_, err := g.gateways.Put(ctx, g.id, struct{}{}, identity.Any, time.Now().Add(beatLife))
	return err
}

func (g *Gateway) pollMachines(ctx context.Context) error {
	_, err := g.index.refresh(ctx)
	if err == nil {
		g.lastRead.Store(new(time.Now()))
	} else if !g.Healthy() {
		// No call and no revocation reaches its machines, which another gateway may serve.
		g.links.endAll(errStranded)
	}
	return err
}

func (g *Gateway) pollAccounts(ctx context.Context) error {
	began := time.Now()
	revocations, err := g.directory.Revocations(ctx)
	if err == nil && !slices.Equal(revocations, g.revocations) {
		g.revocations = revocations
		g.links.doubt(nil)
	}
	_ = clock.Sleep(ctx, min(10*time.Since(began)-pollGap, longestRest))
	return err
}

// sweep mends what a crash or a lost message left unannounced.
func (g *Gateway) sweep(ctx context.Context) error {
	if err := g.index.catchUp(ctx, true); err != nil {
		return err
	}
	return g.dropCatalogues(ctx)
}
