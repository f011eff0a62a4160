package gateway

import (
	"context"
	"slices"
	"strings"
	"time"

	"gangway/internal/identity"
	"gangway/internal/plainjson"
	"gangway/internal/policy"
	"gangway/internal/tool"
)

const (
	listMachinesName = "list_machines"
	// shownWorkspaces keeps a page small. A machine's server_info lists all.
	shownWorkspaces = 8
)

type listInput struct {
	Prefix     string `json:"prefix" doc:"Only names that start so"`
	After      string `json:"after" doc:"Go on after this name"`
	MaxResults int    `json:"max_results" default:"50" min:"1" max:"200"`
}

type listOutput struct {
	Machines []listedMachine `json:"machines"`
	Total    int             `json:"total"`
	tool.Page[listNext]
}

type listNext struct {
	After string `json:"after"`
}

type listedMachine struct {
	Name       string         `json:"name"`
	Online     bool           `json:"online"`
	LastSeen   time.Time      `json:"last_seen,omitzero"`
	OS         string         `json:"os,omitempty"`
	Version    string         `json:"version,omitempty"`
	Profile    policy.Profile `json:"profile,omitempty"`
	Workspaces []string       `json:"workspaces,omitempty"`
}

func (g *Gateway) declareListMachines() *tool.Tool {
	return tool.Structured(tool.Spec{
		Name:        listMachinesName,
		Description: "List the machines that you can reach. Every other tool takes one's name as machine. Jobs, tasks and changes stay on their machine.",
		Toolset:     tool.Always, Effect: policy.Read,
	}, g.list)
}

func (g *Gateway) list(ctx context.Context, call *tool.Call, in listInput) (listOutput, error) {
	names, prefix := g.index.summary(holderOf(call.Caller)).names, identity.FoldName(in.Prefix)
	first, _ := slices.BinarySearch(names, prefix)
	end, _ := slices.BinarySearch(names, prefix+"\xff")
	next, _ := slices.BinarySearch(names[first:end], strings.ToLower(in.After)+"\x00")
	names = names[first+next : end]

	var machines []Machine
	for _, name := range names[:min(len(names), in.MaxResults)] {
		m, err := g.named(ctx, name)
		if err != nil {
			return listOutput{}, err
		}
		machines = append(machines, m)
	}
	states, err := g.States(ctx, machines)
	if err != nil {
		return listOutput{}, err
	}
	out, shown := listOutput{Machines: []listedMachine{}, Total: end - first}, 0
	// Half of the limit leaves room for the last machine and for all that surrounds the list.
	for size := 0; shown < len(machines) && size < tool.DefaultReplyBytes/2; shown++ {
		if m := machines[shown]; m.admits(call.Caller) {
			listed := showMachine(m, states[shown] == Online, call.Caller)
			encoded, _ := plainjson.Marshal(listed) // It is plain data.
			out.Machines, size = append(out.Machines, listed), size+len(encoded)
		}
	}
	if shown < len(names) {
		out.Page = tool.More(listNext{names[shown-1]})
	}
	return out, nil
}

func showMachine(m Machine, online bool, caller policy.Caller) listedMachine {
	listed := listedMachine{Name: m.Name, Online: online, OS: m.Hello.OS, Version: m.Hello.Version}
	// One that has never connected has not said what it allows.
	if m.Hello.Profile != "" {
		listed.Profile = caller.Profile.Narrow(m.Hello.Profile)
	}
	if !online {
		listed.LastSeen = m.SeenAt.Truncate(time.Second)
	}
	for _, w := range m.Hello.Workspaces[:min(len(m.Hello.Workspaces), shownWorkspaces)] {
		listed.Workspaces = append(listed.Workspaces, w.Alias)
	}
	return listed
}
