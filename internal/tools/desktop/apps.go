package desktop

import (
	"context"
	"net/url"
	"time"

	"gangway/internal/desktop"
	"gangway/internal/fault"
	"gangway/internal/plainjson"
	"gangway/internal/tool"
)

const (
	// listBudget leaves room for the rest of a reply.
	listBudget = 48 << 10
	// launchPatience is for all that comes before the wait for a window.
	launchPatience = 10 * time.Second
)

type appsInput struct {
	Action      string `json:"action" required:"true" enum:"list|open|activate"`
	Application string `json:"application" doc:"To open: a name, id or program. To activate: a name, pid or window title"`
	Target      string `json:"target" doc:"A file or URL for it to open"`
	Background  bool   `json:"background"`
	Query       string `json:"query" doc:"List only what contains this"`
	MaxResults  int    `json:"max_results" default:"200" min:"1"`
	timeout
	tool.InWorkspace
}

type appsOutput struct {
	Application *desktop.App      `json:"application,omitempty"`
	Running     []desktop.App     `json:"running,omitzero"`
	Installed   []desktop.Program `json:"installed,omitzero"`
	Truncated   bool              `json:"truncated,omitempty"`
	Hint        string            `json:"hint,omitempty"`
}

func apps(engine *desktop.Engine) *tool.Tool {
	spec := acting("computer_apps", "List running and installed applications, open one and wait for its window, or bring one to the front.")
	return tool.Structured(spec, func(ctx context.Context, call *tool.Call, in appsInput) (out appsOutput, err error) {
		patience := in.patience(launchPatience)
		ctx, cancel := context.WithTimeout(ctx, patience+launchPatience)
		defer cancel()
		switch {
		case in.Action == "list":
			return list(ctx, engine, in)
		case in.Application == "":
			return out, missing("application")
		case in.Action == "activate":
			out.Application, err = engine.Activate(ctx, in.Application)
			return out, err
		}
		target, err := in.resolveTarget(call)
		if err != nil {
			return out, err
		}
		out.Application, err = engine.Open(ctx, desktop.Opening{Name: in.Application, Target: target, Background: in.Background, Wait: patience})
		if out.Application == nil {
			out.Hint = "It was started, but no new window has shown. List the applications before opening it again."
		}
		return out, err
	})
}

func list(ctx context.Context, engine *desktop.Engine, in appsInput) (appsOutput, error) {
	running, installed, err := engine.List(ctx, in.Query)
	room := space{items: in.MaxResults, bytes: listBudget}
	out := appsOutput{Running: fitting(running, &room)}
	out.Installed = fitting(installed, &room)
	if len(out.Running)+len(out.Installed) < len(running)+len(installed) {
		out.Truncated, out.Hint = true, "Narrow the list with query."
	}
	return out, err
}

type space struct{ items, bytes int }

func fitting[T any](all []T, room *space) []T {
	kept := []T{}
	for _, item := range all {
		if room.items, room.bytes = room.items-1, room.bytes-plainjson.Size(item); room.items < 0 || room.bytes < 0 {
			break
		}
		kept = append(kept, item)
	}
	return kept
}

// resolveTarget returns a URL or an absolute path, neither of which a program can take for an option.
func (in appsInput) resolveTarget(call *tool.Call) (string, error) {
	if in.Target == "" {
		return "", nil
	}
	// A scheme of one letter is a drive.
	if address, err := url.Parse(in.Target); err == nil && len(address.Scheme) > 1 {
		if address.Scheme == "file" {
			return "", fault.New(fault.InvalidRequest, "file_url", "The target is a file: URL.").WithHint("Give the file's path.")
		}
		return in.Target, nil
	}
	view, err := call.View(in.Workspace)
	if err != nil {
		return "", err
	}
	path, _, err := view.Existing(in.Target)
	return path.Abs, err
}
