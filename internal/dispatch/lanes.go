package dispatch

import (
	"context"
	"sync/atomic"
	"time"

	"gangway/internal/fault"
	"gangway/internal/tool"
)

// maxQueued is how many calls may wait for a slot in one lane.
const maxQueued = 1024

type lane struct {
	name     string
	slots    chan struct{}
	patience time.Duration
	queued   atomic.Int64
}

type lanes [3]*lane

func newLanes() lanes {
	return lanes{
		tool.Work: {name: "work", slots: make(chan struct{}, 16), patience: 30 * time.Second},
		// Its calls go on to wait up to 50 s, and hosts give up near 60.
		tool.Wait:    {name: "wait", slots: make(chan struct{}, 64), patience: 5 * time.Second},
		tool.Control: {name: "control", slots: make(chan struct{}, 8), patience: 30 * time.Second},
	}
}

func (ls lanes) enter(ctx context.Context, which tool.Lane) (release func(), err error) {
	if which == tool.Own {
		return func() {}, nil
	}
	return ls[which].enter(ctx)
}

func (l *lane) enter(ctx context.Context) (release func(), err error) {
	release = func() { <-l.slots }
	select {
	case l.slots <- struct{}{}:
		return release, nil
	default:
	}
	defer l.queued.Add(-1)
	if l.queued.Add(1) <= maxQueued {
		select {
		case l.slots <- struct{}{}:
			return release, nil
		case <-ctx.Done():
			return nil, ctx.Err()
		case <-time.After(l.patience):
		}
	}
	return nil, fault.New(fault.LimitExceeded, "too_many_calls", "All %d %s slots are taken.", cap(l.slots), l.name).
		WithHint("Let some calls finish, then send this one again.").WithRetry(true)
}

// Capacity reports how busy each lane is.
func (d *Dispatcher) Capacity() []tool.LaneLoad {
	loads := make([]tool.LaneLoad, len(d.lanes))
	for i, l := range d.lanes {
		loads[i] = tool.LaneLoad{Lane: l.name, Slots: cap(l.slots), Running: len(l.slots), Queued: int(l.queued.Load())}
	}
	return loads
}
