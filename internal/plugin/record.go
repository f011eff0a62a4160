package plugin

import (
	"encoding/json"
	"errors"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/gofrs/flock"

	"gangway/internal/fault"
	"gangway/internal/ident"
	"gangway/internal/platform/atomicfile"
	"gangway/internal/policy"
)

const recordVersion = 1

// record is what any process last learnt of a plugin. It is a cache: losing it costs one start.
type record struct {
	Version int `json:"version"`
	// Listed says that Tools are known, even if there are none.
	Listed   bool     `json:"listed,omitempty"`
	Tools    []Tool   `json:"tools,omitempty"`
	Problems []string `json:"problems,omitempty"`
	// Slow says that a listing has waited for it in vain.
	Slow      bool      `json:"slow,omitempty"`
	Error     string    `json:"error,omitempty"`
	Detail    string    `json:"detail,omitempty"`
	Failures  int       `json:"failures,omitempty"`
	RetryAt   time.Time `json:"retry_at,omitzero"`
	UpdatedAt time.Time `json:"updated_at"`
}

// file is named after all that decides the plugin's tools, so an edited table starts afresh.
func (p *Plugin) file(extension string) string {
	s := p.setup()
	decisive, _ := json.Marshal([]any{s.Command, s.Cwd, s.Env, s.URL, s.Headers, s.Definition, s.Tools, slices.Sorted(maps.Keys(p.host.Settings.Plugins))}) // Text always encodes.
	return filepath.Join(p.host.Settings.StateDir, "plugins", p.Name+"-"+ident.Digest(decisive)[:16]+extension)
}

func (p *Plugin) readRecord() (r record) {
	saved, err := os.ReadFile(p.file(".json"))
	if err != nil || json.Unmarshal(saved, &r) != nil || r.Version != recordVersion {
		return record{}
	}
	return r
}

// save writes the record. The mutex is held.
func (p *Plugin) save() {
	p.record.Version, p.record.UpdatedAt = recordVersion, time.Now().UTC()
	path := p.file(".json")
	encoded, err := encode(p.record)
	if err == nil {
		err = os.MkdirAll(filepath.Dir(path), 0o700)
	}
	if old, missing := os.ReadFile(path); err == nil && missing != nil {
		err = atomicfile.WriteNew(path, encoded, 0o600)
	} else if err == nil {
		err = atomicfile.Replace(path, old, encoded)
	}
	// Another process that wrote meanwhile knows as much.
	if err != nil && !errors.Is(err, fs.ErrExist) && !errors.Is(err, atomicfile.ErrChanged) {
		p.host.Log.Warn("a plugin's status was not saved", "plugin", p.Name, "error", err)
	}
}

// noteReach keeps whether a call found an API's service, since starting one connects to nothing.
func (p *Plugin) noteReach(err error) {
	problem := ""
	if failure, ok := errors.AsType[*fault.Error](err); ok && failure.Details.Reason == "plugin_unreachable" {
		problem = "Nothing answered at its address."
	} else if fault.Is(err, fault.InvalidRequest) {
		// The request may never have left.
		return
	}
	p.lock()
	defer p.mu.Unlock()
	if p.record.Error != problem {
		p.record.Error = problem
		p.save()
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
