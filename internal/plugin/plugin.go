package plugin

import (
	"cmp"
	"context"
	"maps"
	"path"
	"slices"
	"sync"
	"time"

	"gangway/internal/config"
	"gangway/internal/fault"
	"gangway/internal/policy"
)

const (
	// defaultTimeoutSeconds stays below the minute after which hosts give up.
	defaultTimeoutSeconds = 50
	defaultReplyKiB       = 64
	// maxCalls of one plugin run at once. The rest wait within their timeout.
	maxCalls = 16
	kindAPI  = "api"
)

// Plugin is one [plugins.NAME] table.
type Plugin struct {
	Name  string
	host  *Host
	setup func() *setup
	slots chan struct{}

	mu      sync.Mutex
	loaded  bool
	record  record
	mounted []*Mounted
	// clashes are the tools that were left out for their names.
	clashes []string
	// current is starting or running, or nil.
	current *instance
	// failure is why the last instance of this process ended.
	failure  *fault.Error
	failures int
	retryAt  time.Time
}

// setup is the owner's table, filled in from its definition and the defaults.
type setup struct {
	config.Plugin
	open func(Endpoint) (Source, error)
	// broken says why the definition cannot be used.
	broken error
}

func newPlugin(h *Host, name string) *Plugin {
	return &Plugin{Name: name, host: h, slots: make(chan struct{}, maxCalls), setup: sync.OnceValue(func() *setup {
		s := &setup{Plugin: h.Settings.Plugins[name]}
		if s.Definition != "" && h.Load != nil {
			var definition Definition
			definition, s.broken = h.Load(s.Definition)
			s.open = definition.Open
			s.fillFrom(definition.Defaults)
		}
		s.Profile = cmp.Or(s.Profile, policy.Agent)
		s.WriteProfile = strongest(s.WriteProfile, s.Profile, policy.Edit)
		s.TimeoutSeconds, s.MaxReplyKiB = cmp.Or(s.TimeoutSeconds, defaultTimeoutSeconds), cmp.Or(s.MaxReplyKiB, defaultReplyKiB)
		return s
	})}
}

func (s *setup) fillFrom(defaults config.Plugin) {
	s.URL, s.TimeoutSeconds = cmp.Or(s.URL, defaults.URL), cmp.Or(s.TimeoutSeconds, defaults.TimeoutSeconds)
	s.Profile, s.WriteProfile = cmp.Or(s.Profile, defaults.Profile), cmp.Or(s.WriteProfile, defaults.WriteProfile)
	if s.Tools == nil {
		s.Tools = defaults.Tools
	}
	if s.ReadOnly == nil {
		s.ReadOnly = defaults.ReadOnly
	}
	headers := canonical(defaults.Headers)
	maps.Copy(headers, canonical(s.Headers))
	s.Headers = headers
}

func strongest(profiles ...policy.Profile) policy.Profile {
	return slices.MaxFunc(profiles, func(a, b policy.Profile) int {
		return slices.Index(policy.Profiles(), a) - slices.Index(policy.Profiles(), b)
	})
}

func (s *setup) timeout() time.Duration { return time.Duration(s.TimeoutSeconds) * time.Second }

func (s *setup) kind() string {
	switch {
	case s.Command != nil:
		return "stdio"
	case s.open != nil || s.broken != nil:
		return kindAPI
	}
	return "http"
}

func matches(globs []string, name string) bool {
	return slices.ContainsFunc(globs, func(glob string) bool {
		matched, _ := path.Match(glob, name) // The configuration has checked them.
		return matched
	})
}

// Profile is the weakest that may call any of the plugin's tools.
func (p *Plugin) Profile() policy.Profile { return p.setup().Profile }

// Tools are those that the plugin last had, in this process or another. It starts nothing.
func (p *Plugin) Tools() []*Mounted {
	p.lock()
	defer p.mu.Unlock()
	return p.mounted
}

// lock takes the mutex, with the record read.
func (p *Plugin) lock() {
	p.mu.Lock()
	if !p.loaded {
		p.loaded, p.record = true, p.readRecord()
		// A definition is its own cache, and may have been edited.
		if p.setup().kind() == kindAPI {
			p.record.Listed, p.record.Tools = false, nil
		}
		p.mounted, p.clashes = p.mount(p.record.Tools)
	}
}

// discover waits for a plugin whose tools are unknown, unless it has been slow before.
func (p *Plugin) discover(ctx context.Context) {
	p.lock()
	listed, slow := p.record.Listed, p.record.Slow
	p.mu.Unlock()
	if listed {
		return
	}
	in, err := p.begin()
	if err != nil || slow {
		return
	}
	select {
	case <-in.settled:
	case <-ctx.Done():
	case <-time.After(time.Until(in.began.Add(listingPatience))):
		p.lock()
		defer p.mu.Unlock()
		if !p.record.Listed {
			p.record.Slow = true
			p.save()
		}
	}
}

// Start returns once the plugin runs and its tools are known.
func (p *Plugin) Start(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, p.setup().timeout())
	defer cancel()
	_, err := p.ready(ctx)
	return err
}
