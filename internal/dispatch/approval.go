package dispatch

import (
	"bytes"
	"context"
	"encoding/json"
	"slices"
	"time"

	"gangway/internal/plainjson"
	"gangway/internal/policy"
	"gangway/internal/tool"
)

// Approval holds remote calls for a person at this machine.
type Approval struct {
	// Kinds are any of writes, commands, browser and desktop.
	Kinds []string
	// Await returns nil once that exact call may run.
	Await func(ctx context.Context, caller policy.Caller, tool string, arguments json.RawMessage) error
}

// holdsCommands is also true for writes, since a command can write.
func (a Approval) holdsCommands() bool {
	return slices.Contains(a.Kinds, "commands") || slices.Contains(a.Kinds, "writes")
}

func (a Approval) holds(caller policy.Caller, t *tool.Tool) bool {
	switch {
	// Stopping a job and an advisory claim cannot do harm.
	case !caller.Remote || slices.Contains([]string{"cancel_job", "claim_paths", "claim_agent_paths", "release_agent_paths"}, t.Name):
		return false
	case t.Toolset == "browser":
		return slices.Contains(a.Kinds, "browser")
	case t.Toolset == tool.Desktop:
		// They can use a browser too, and type into a terminal.
		return slices.Contains(a.Kinds, "desktop") || slices.Contains(a.Kinds, "browser") || t.Effect != policy.Read && a.holdsCommands()
	case t.Effect == policy.Write:
		// Under full, git tools run hooks, and a write can reach any file that the user's programs run.
		return slices.Contains(a.Kinds, "writes") || caller.Profile == policy.Full && a.holdsCommands()
	}
	return t.Effect != policy.Read && a.holdsCommands()
}

// approve waits for the person. The request then holds the very arguments that
// they saw, and counts as disconnected when its host is about to give up.
func (d *Dispatcher) approve(ctx context.Context, request *Request, started time.Time) (release func(), err error) {
	request.Arguments = canonical(request.Arguments)
	connected := request.Disconnected
	if connected == nil {
		connected = context.WithoutCancel(ctx)
	}
	request.Disconnected, release = context.WithDeadline(connected, started.Add(tool.MaxWait))
	// A call that nobody waits for must not use the approval up.
	ctx, leave := context.WithCancel(ctx)
	defer leave()
	defer context.AfterFunc(connected, leave)()
	return release, d.Approval.Await(ctx, request.Caller, request.Tool, request.Arguments)
}

// canonical gives one spelling to arguments that a client may send again in another order.
func canonical(arguments json.RawMessage) json.RawMessage {
	values := map[string]any{}
	decoder := json.NewDecoder(bytes.NewReader(arguments))
	decoder.UseNumber()
	_ = decoder.Decode(&values)             // They were checked, or are absent.
	encoded, _ := plainjson.Marshal(values) // What was decoded encodes.
	return encoded
}
