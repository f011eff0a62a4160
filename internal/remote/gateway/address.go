package gateway

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"slices"
	"strings"
	"time"

	"gangway/internal/dispatch"
	"gangway/internal/fault"
	"gangway/internal/identity"
	"gangway/internal/mcpserver"
	"gangway/internal/plainjson"
	"gangway/internal/policy"
	"gangway/internal/tool"
	"gangway/internal/workspace"
)

// A task's machine is remembered for a day longer than the task says that it is kept, within bounds.
const (
	taskMargin  = 24 * time.Hour
	longestTask = 90 * 24 * time.Hour
)

// qualify is a workspace's name among several machines, in the URI of a resource.
func qualify(machine, alias string) string { return machine + "." + alias }

// unqualify is the reverse. An alias may have dots of its own, and a sole machine's go unqualified.
func (g *Gateway) unqualify(caller policy.Caller, given string) (machine, alias string, qualified bool) {
	if machine, alias, qualified = strings.Cut(given, "."); !qualified {
		return "", given, false
	}
	reached := g.index.summary(holderOf(caller))
	own := len(reached.names) == 1 && slices.ContainsFunc(reached.workspaces, func(w mcpserver.Workspace) bool { return w.Alias == given })
	return machine, alias, !own
}

// address finds the machine that a request is for, and takes the name out of
// its arguments. Resources name it in their URI, and Tasks by their id.
func (g *Gateway) address(ctx context.Context, request *dispatch.Request) (name string, several bool, err error) {
	count, sole := g.index.count(request.Caller)
	several = count > 1
	ofResource := isOfResource(*request)
	var arguments object
	// A sole machine may be named too, by a host that still has the tools of several.
	if count != 1 || ofResource || bytes.Contains(request.Arguments, []byte(`"`+machineArgument+`"`)) {
		arguments = parseObject(request.Arguments)
	}
	if given := arguments.values[machineArgument]; given != nil {
		if count == 1 && g.meansOwnMachine(ctx, *request, arguments) {
			return sole, false, nil
		}
		if json.Unmarshal(given, &name) != nil {
			return "", several, fault.New(fault.InvalidRequest, "wrong_type", "machine must be of type string.").WithHint("Send a name from list_machines.")
		}
		arguments.remove(machineArgument)
		request.Arguments = arguments.encode()
	} else if machine, alias, qualified := g.unqualify(request.Caller, arguments.text("workspace")); ofResource && qualified {
		name = machine
		arguments.values["workspace"], _ = plainjson.Marshal(alias) // A string always encodes.
		request.Arguments = arguments.encode()
	}
	switch {
	case name != "":
		return identity.FoldName(name), several, nil
	case count == 1:
		return sole, several, nil
	case count == 0:
		return "", several, fault.New(fault.Unavailable, "no_machine", "This account reaches no machine.").
			WithHint("Ask the owner to enrol one with `gangway machine add`, or to grant one with `gangway machine grant`.").WithRetry(false)
	case ofResource:
		return "", several, machineRequired().WithHint("Use a URI of the form %s.", workspace.URI(qualify("MACHINE", "WORKSPACE"), "PATH"))
	case isOfTask(*request):
		name, _, err = g.tasks.Get(ctx, taskKey(*request, arguments.text("job_id")))
		if errors.Is(err, identity.ErrNotFound) {
			err = fault.New(fault.NotFound, "job_not_found", "This account has no such task.").WithHint("Look for it with list_jobs, on its machine.")
		}
		return name, several, err
	}
	return "", several, machineRequired().WithHint("Add machine, a name from list_machines. If the host lacks that tool, have it refresh its tools.").
		WithCandidates(g.index.some(request.Caller)...)
}

func isOfResource(r dispatch.Request) bool { return strings.HasSuffix(r.Transport, "/resources") }
func isOfTask(r dispatch.Request) bool     { return strings.HasSuffix(r.Transport, "/tasks") }

func machineRequired() *fault.Error {
	return fault.New(fault.InvalidRequest, "machine_required", "This account reaches several machines, and the call names none.")
}

// unknownMachine is also the answer for a machine that the caller may not reach.
func unknownMachine(name string) *fault.Error {
	return fault.New(fault.NotFound, "unknown_machine", "This account reaches no machine called %.70q.", name).
		WithHint("Take a name from list_machines, or ask the owner to grant the machine.")
}

func taskKey(request dispatch.Request, id string) string { return request.Caller.Account + " " + id }

// readdress makes what a result points to lead back to its machine, through any gateway.
func (g *Gateway) readdress(ctx context.Context, request dispatch.Request, m Machine, several bool, result *tool.Result) {
	if result.Payload != nil && several {
		if alias, path, ok := workspace.ParseURI(result.Payload.URI); ok {
			result.Payload.URI = workspace.URI(qualify(m.Name, alias), path)
		}
	}
	if task := result.Task; task != nil && task.Deferred {
		// This holds for a sole machine too, as a second may join while the task runs.
		_, err := g.tasks.Update(ctx, taskKey(request, task.ID), func(machine *string, found bool) (time.Time, error) {
			if found && *machine != m.Name {
				return time.Time{}, errors.New("another machine has a task of that id")
			}
			*machine = m.Name
			return time.Now().Add(min(max(task.KeptFor, 0), longestTask) + taskMargin), nil
		})
		if err != nil {
			// The plain result names the job, so nothing is lost.
			g.log.Warn("a task could not be recorded", "machine", m.Name, "error", err)
			task.Deferred = false
		}
	}
}
