package plugins

import (
	"context"
	"math"
	"slices"
	"time"

	"gangway/internal/fault"
	"gangway/internal/plugin"
	"gangway/internal/policy"
	"gangway/internal/tool"
)

type listInput struct {
	Start string `json:"start" doc:"A plugin to start first, which refreshes its tools"`
}

type listOutput struct {
	Plugins []entry `json:"plugins"`
}

type entry struct {
	Name         string         `json:"name"`
	Kind         string         `json:"kind"`
	Status       string         `json:"status"`
	Profile      policy.Profile `json:"profile"`
	Tools        []string       `json:"tools"`
	Error        string         `json:"error,omitempty"`
	Detail       string         `json:"detail,omitempty"`
	Failures     int            `json:"failures,omitempty"`
	RetrySeconds int            `json:"retry_in_seconds,omitempty"`
	Problems     []string       `json:"problems,omitempty"`
}

// List declares list_plugins.
func List(host *plugin.Host) *tool.Tool {
	return tool.Structured(tool.Spec{
		Name: "list_plugins", Toolset: tool.Plugins, Effect: policy.Read, Lane: tool.Own,
		Description: "List the plugins that you may use: status (idle, starting, running or failed), tools, and what went wrong. An idle one starts when its tool is called.",
	}, func(ctx context.Context, call *tool.Call, in listInput) (listOutput, error) {
		out, usable := listOutput{Plugins: []entry{}}, host.For(call.Caller.Profile)
		if in.Start != "" {
			i := slices.IndexFunc(usable, func(p *plugin.Plugin) bool { return p.Name == in.Start })
			if i < 0 {
				return out, fault.New(fault.NotFound, "unknown_plugin", "You may use no plugin called %.64q.", in.Start).WithHint("Leave start out to see those that you may.")
			}
			ctx, cancel := context.WithTimeout(ctx, tool.MaxWait-5*time.Second)
			defer cancel()
			_ = usable[i].Start(ctx) // Its status says how that went.
		}
		host.Discover(ctx, call.Caller.Profile)
		for _, p := range usable {
			out.Plugins = append(out.Plugins, entryOf(p.Status(), call.Caller))
		}
		return out, ctx.Err()
	})
}

func entryOf(s plugin.Status, caller policy.Caller) entry {
	e := entry{
		Name: s.Name, Kind: s.Kind, Status: s.State, Profile: s.Profile, Tools: []string{}, Error: s.Error, Failures: s.Failures,
		RetrySeconds: int(math.Ceil(max(time.Until(s.RetryAt), 0).Seconds())), Problems: s.Problems,
	}
	// A program's last words may name anything on the machine.
	if !caller.Remote || caller.Profile == policy.Full {
		e.Detail = s.Detail
	}
	for _, t := range s.Tools {
		if caller.Profile.Includes(t.Needs) {
			e.Tools = append(e.Tools, t.Name)
		}
	}
	return e
}
