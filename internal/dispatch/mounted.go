package dispatch

import (
	"cmp"
	"context"
	"slices"

	"gangway/internal/policy"
	"gangway/internal/telemetry"
	"gangway/internal/tool"
)

// Mounted is tools that come and go: those of plugins.
type Mounted interface {
	// Tools and Known start nothing. Known returns nil for any other name.
	Tools() []*tool.Tool
	Known(name string) *tool.Tool
	// Find and Discover may start what the profile can use, to learn its tools.
	Find(ctx context.Context, profile policy.Profile, name string) (*tool.Tool, error)
	Discover(context.Context, policy.Profile)
	// Changed is closed when the tools next change.
	Changed() <-chan struct{}
}

// Discover waits a little for the caller's tools that are not known yet.
func (d *Dispatcher) Discover(ctx context.Context, caller policy.Caller) {
	if d.Mounted != nil {
		d.Mounted.Discover(ctx, caller.Profile.Narrow(d.Ceiling))
	}
}

// ToolsChanged is closed when the tools next change, and is nil if they never do.
func (d *Dispatcher) ToolsChanged() <-chan struct{} {
	if d.Mounted == nil {
		return nil
	}
	return d.Mounted.Changed()
}

// Registered returns one of Gangway's own tools, whether it is on or not, or nil.
func (d *Dispatcher) Registered(name string) *tool.Tool {
	if i := slices.IndexFunc(d.tools, func(t *tool.Tool) bool { return t.Name == name }); i >= 0 {
		return d.tools[i]
	}
	return nil
}

func (d *Dispatcher) all() []*tool.Tool {
	if d.Mounted == nil {
		return slices.Clone(d.tools)
	}
	return slices.Concat(d.tools, d.Mounted.Tools())
}

func (d *Dispatcher) find(ctx context.Context, request Request) (*tool.Tool, error) {
	if t := d.Registered(request.Tool); t != nil || d.Mounted == nil {
		return t, nil
	}
	return d.Mounted.Find(ctx, request.Caller.Profile, request.Tool)
}

// known starts no plugin.
func (d *Dispatcher) known(name string) *tool.Tool {
	if t := d.Registered(name); t != nil || d.Mounted == nil {
		return t
	}
	return d.Mounted.Known(name)
}

func (d *Dispatcher) changes(name string) bool {
	t := d.known(name)
	return t != nil && t.Effect != policy.Read
}

// private takes a name that the tool lacks, or a tool that is unknown, for a slip.
// That may carry what is private in any tool, and a refused call is recorded too.
func (d *Dispatcher) private(name string) (own telemetry.Private, strays func() telemetry.Private) {
	if t := d.known(name); t != nil {
		if own = t.Private(); own == nil {
			return nil, nil // A plugin's names mean something else.
		}
	}
	return own, d.allPrivate
}

func (d *Dispatcher) gatherPrivate() telemetry.Private {
	all := telemetry.Private{}
	for _, t := range d.tools {
		for name, hiding := range t.Private() {
			all[name] = cmp.Or(all[name], hiding)
		}
	}
	return all
}
