package plugin

import (
	"os"
	"slices"
	"time"

	"github.com/gofrs/flock"

	"gangway/internal/policy"
)

// The states of a plugin.
const (
	Idle     = "idle"
	Starting = "starting"
	Running  = "running"
	Failed   = "failed"
)

// Status is how a plugin stands.
type Status struct {
	Name string
	// Kind is stdio, http or api.
	Kind    string
	State   string
	Profile policy.Profile
	// Error is why it last failed. Detail, such as the end of its stderr, is for the owner.
	Error, Detail      string
	Failures           int
	RetryAt, UpdatedAt time.Time
	Tools              []*Mounted
	// Problems name the tools that were left out, and say why.
	Problems []string
}

// Statuses starts nothing, and sees what other processes do.
func (h *Host) Statuses() []Status {
	statuses := make([]Status, len(h.plugins))
	for i, p := range h.plugins {
		statuses[i] = p.Status()
	}
	return statuses
}

// Status is this process's own view if it has one, and otherwise the record's.
func (p *Plugin) Status() Status {
	p.lock()
	defer p.mu.Unlock()
	r, tools, clashes, state := p.record, p.mounted, p.clashes, Idle
	switch {
	case p.current != nil && !isClosed(p.current.settled):
		state = Starting
	case p.current != nil:
		state = Running
	case p.failure != nil:
		state = Failed
	default:
		r = p.readRecord()
		tools, clashes = p.mount(r.Tools)
		if p.runsElsewhere() {
			state = Running
		} else if r.Error != "" {
			state = Failed
		}
	}
	if p.setup().kind() == kindAPI && r.Error != "" {
		state = Failed
	}
	return Status{
		Name: p.Name, Kind: p.setup().kind(), State: state, Profile: p.Profile(), Error: r.Error, Detail: r.Detail,
		Failures: r.Failures, RetryAt: r.RetryAt, UpdatedAt: r.UpdatedAt, Tools: tools, Problems: slices.Concat(r.Problems, clashes),
	}
}

// holdLock tells other processes that this one runs the plugin, for as long as it lives.
func (p *Plugin) holdLock() (release func()) {
	lock := flock.New(p.file(".lock"))
	_ = lock.RLock() // Without it the plugin only shows as idle elsewhere.
	return func() { _ = lock.Close() }
}

func (p *Plugin) runsElsewhere() bool {
	lock := flock.New(p.file(".lock"), flock.SetFlag(os.O_RDONLY))
	defer lock.Close()
	free, err := lock.TryLock()
	return err == nil && !free
}
