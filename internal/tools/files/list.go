package files

import (
	"context"
	"errors"
	"io/fs"
	"strconv"
	"strings"
	"time"

	"gangway/internal/fault"
	"gangway/internal/policy"
	"gangway/internal/search"
	"gangway/internal/tool"
	"gangway/internal/workspace"
)

// walkTimeLimit leaves time to reply with what was found before a host gives up.
const walkTimeLimit = tool.MaxWait - 10*time.Second

// walkInput is what list_files and search_text have in common.
type walkInput struct {
	Path           string         `json:"path" doc:"Folder or file"`
	Glob           string         `json:"glob" doc:"*.go (any depth) or src/**/*.{js,ts}"`
	Exclude        tool.OneOrMore `json:"exclude" doc:"Globs" max:"100"`
	IncludeIgnored bool           `json:"include_ignored"`
	After          string         `json:"after" doc:"From next"`
	tool.Budget
	tool.InWorkspace
}

type walkCursor struct {
	After string `json:"after"`
}

// walkFacts are the facts that list_files and search_text have in common.
type walkFacts struct {
	tool.Page[walkCursor]
	// Workspace is set if the paths are relative to another than the call's.
	Workspace  string `json:"workspace,omitempty"`
	Unreadable int    `json:"unreadable,omitempty"`
	Ignored    int    `json:"ignored,omitempty"`
}

func (in walkInput) scope(call *tool.Call, memory *search.Memory) (search.Scope, fs.FileInfo, error) {
	view, err := call.View(in.Workspace)
	if err != nil {
		return search.Scope{}, nil, err
	}
	root, info, err := view.Existing(in.Path)
	return search.Scope{View: view, Root: root, Glob: in.Glob, Exclude: in.Exclude, IncludeIgnored: in.IncludeIgnored, Memory: memory}, info, err
}

func newWalkFacts(scope search.Scope, skipped search.Skipped) walkFacts {
	facts := walkFacts{Unreadable: skipped.Unreadable, Ignored: skipped.Ignored}
	if w := scope.Root.Workspace; w != nil && w != scope.View.Workspace() {
		facts.Workspace = w.Alias
	}
	return facts
}

func noRoomForLine(needed int) error {
	return fault.New(fault.LimitExceeded, "max_bytes_too_small", "The next line does not fit in max_bytes.").
		WithHint("Raise max_bytes to at least %d, or leave it out.", needed)
}

type listInput struct {
	walkInput
	Depth      int  `json:"depth" doc:"Default 1; unlimited with glob" min:"1"`
	Details    bool `json:"details" doc:"Add size and mtime"`
	MaxResults int  `json:"max_results" min:"1"`
}

type listFacts struct {
	Entries int `json:"entries"`
	walkFacts
}

func listFiles(memory *search.Memory) *tool.Tool {
	return tool.Reading(tool.Spec{
		Name:        "list_files",
		Description: "List a folder, or find files by glob. One path per line; folders end in /. Skips what .gitignore ignores.",
		Toolset:     tool.Files, Effect: policy.Read, Idempotent: true,
	}, func(ctx context.Context, call *tool.Call, in listInput) (tool.Payload, listFacts, error) {
		return runListFiles(ctx, call, in, memory)
	})
}

func runListFiles(ctx context.Context, call *tool.Call, in listInput, memory *search.Memory) (tool.Payload, listFacts, error) {
	scope, _, err := in.scope(call, memory)
	if err != nil {
		return tool.Payload{}, listFacts{}, err
	}
	scope.After, scope.Depth = workspace.UnquoteName(in.After), in.Depth
	if in.Depth == 0 && in.Glob == "" {
		scope.Depth = 1
	}
	ctx, cancel := context.WithTimeout(ctx, walkTimeLimit)
	defer cancel()
	var out strings.Builder
	entries, last, more := 0, "", false
	skipped, err := search.Walk(ctx, scope, func(entry search.Entry) error {
		line := listingLine(entry, in.Details)
		if entries == 0 && len(line) > in.Limit() {
			return noRoomForLine(len(line))
		}
		if more = entries > 0 && entries == in.MaxResults || out.Len()+len(line) > in.Limit(); more {
			return fs.SkipAll
		}
		out.WriteString(line)
		entries, last = entries+1, entry.Name
		return nil
	})
	if errors.Is(err, context.DeadlineExceeded) && entries > 0 {
		more, err = true, nil
	}
	facts := listFacts{Entries: entries, walkFacts: newWalkFacts(scope, skipped)}
	if more {
		facts.Page = tool.More(walkCursor{After: workspace.QuoteName(last)})
	}
	return tool.Text(out.String()), facts, err
}

func listingLine(entry search.Entry, withDetails bool) string {
	name := entry.Name
	if entry.Type.IsDir() {
		name += "/"
	}
	name = workspace.QuoteName(name)
	if !withDetails {
		return name + "\n"
	}
	details, err := entry.Details()
	if err != nil {
		return name + "\t?\t?\n"
	}
	size := "special"
	switch {
	case entry.Type.IsRegular():
		size = strconv.FormatInt(details.Size, 10)
	case entry.Type.IsDir():
		size = "folder"
	case entry.Type&fs.ModeSymlink != 0:
		size = "link"
	}
	return name + "\t" + size + "\t" + details.Modified.UTC().Format(time.RFC3339) + "\n"
}
