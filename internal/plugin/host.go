package plugin

import (
	"context"
	"log/slog"
	"maps"
	"slices"
	"strings"
	"sync"
	"time"

	"gangway/internal/config"
	"gangway/internal/policy"
)

// listingPatience is how long a listing waits for a plugin that has never told its tools.
const listingPatience = 3 * time.Second

// Options are the parts that a Host is made of.
type Options struct {
	Settings *config.Settings
	Load     Loader
	// Reserved reports whether a name is that of one of Gangway's own tools.
	Reserved func(name string) bool
	// SearchPath lists the folders of PATH that no caller can put a program in.
	SearchPath func() []string
	Version    string
	Log        *slog.Logger
}

// Host holds the configured plugins. Making one reads and starts nothing.
type Host struct {
	Options
	plugins []*Plugin
	// open ends with the host, and work counts what must end before the process does.
	open  context.Context
	close context.CancelFunc
	work  sync.WaitGroup

	mu      sync.Mutex
	changed chan struct{}
}

// New returns the host of the plugins in the settings.
func New(options Options) *Host {
	h := &Host{Options: options, changed: make(chan struct{})}
	h.open, h.close = context.WithCancel(context.Background())
	for _, name := range slices.Sorted(maps.Keys(options.Settings.Plugins)) {
		h.plugins = append(h.plugins, newPlugin(h, name))
	}
	return h
}

// All lists the plugins, by name.
func (h *Host) All() []*Plugin { return h.plugins }

// For lists the plugins that a profile may use.
func (h *Host) For(profile policy.Profile) []*Plugin {
	return slices.DeleteFunc(slices.Clone(h.plugins), func(p *Plugin) bool { return !profile.Includes(p.Profile()) })
}

// Owner is the plugin with the longest prefix that a tool's name has, or nil.
func (h *Host) Owner(tool string) *Plugin {
	for _, p := range slices.Backward(h.plugins) {
		if strings.HasPrefix(tool, p.Name+"_") {
			return p
		}
	}
	return nil
}

// Discover starts those of a profile's plugins whose tools are not known yet,
// and waits a little for them. The tools of a slower one come as a change.
func (h *Host) Discover(ctx context.Context, profile policy.Profile) {
	var all sync.WaitGroup
	for _, p := range h.For(profile) {
		all.Go(func() { p.discover(ctx) })
	}
	all.Wait()
}

// Changed is closed when the tools next change.
func (h *Host) Changed() <-chan struct{} {
	h.mu.Lock()
	defer h.mu.Unlock()
	return h.changed
}

func (h *Host) announce() {
	h.mu.Lock()
	defer h.mu.Unlock()
	close(h.changed)
	h.changed = make(chan struct{})
}

// spawn runs work that Close waits for. It reports false if the host has closed.
func (h *Host) spawn(work func()) bool {
	h.mu.Lock()
	defer h.mu.Unlock()
	if h.open.Err() != nil {
		return false
	}
	h.work.Go(work)
	return true
}

// Close ends every plugin that this process started.
func (h *Host) Close() {
	h.mu.Lock()
	h.close()
	h.mu.Unlock()
	h.work.Wait()
}
