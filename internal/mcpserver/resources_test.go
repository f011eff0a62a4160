package mcpserver

import (
	"context"
	"encoding/json"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"gangway/internal/dispatch"
	"gangway/internal/fault"
	"gangway/internal/tool"
)

// slowMachines takes as many seconds to list a workspace as its alias has letters. One is offline.
type slowMachines struct{ Backend }

func (slowMachines) Call(_ context.Context, request dispatch.Request) tool.Result {
	var arguments resourceArguments
	if err := json.Unmarshal(request.Arguments, &arguments); err != nil || arguments.Workspace == "offline" {
		return tool.Failure(fault.New(fault.Unavailable, "machine_offline", "It is offline."))
	}
	time.Sleep(time.Duration(len(arguments.Workspace)) * time.Second)
	return tool.Result{Payload: new(tool.Text("file\n"))}
}

func TestWorkspacesAreListedSideBySideAndInOrder(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		h, began := &handler{Options: Options{Backend: slowMachines{}}}, time.Now()
		var names []string
		for _, r := range h.listResources(t.Context(), Catalogue{Workspaces: []Workspace{{Alias: "ccc"}, {Alias: "offline"}, {Alias: "a"}, {Alias: "bb"}}}).Resources {
			names = append(names, r.Name)
		}
		if listed, took := strings.Join(names, " "), time.Since(began); listed != "ccc/ ccc/file a/ a/file bb/ bb/file" || took != 3*time.Second {
			t.Errorf("%s, after %v", listed, took)
		}
	})
}
