package mcpserver

import (
	"context"
	"encoding/json"
	"slices"

	"gangway/internal/dispatch"
	"gangway/internal/policy"
	"gangway/internal/tool"
)

// Backend is what a transport serves: this machine, or others behind a relay.
// Resources and Tasks are views of tools, so they need nothing more.
type Backend interface {
	// Catalogue lists what the caller may use.
	Catalogue(context.Context, policy.Caller) (Catalogue, error)
	// Call runs a request. Every failure is a Result too. The caller has
	// cancelled on purpose only if [tool.Withdrawn] says so of the context.
	Call(context.Context, dispatch.Request) tool.Result
}

// Catalogue is plain data, so that it can cross a link as JSON.
type Catalogue struct {
	Tools []Tool `json:"tools"`
	// Workspaces are those that resources/list shows.
	Workspaces []Workspace `json:"workspaces,omitempty"`
}

// Tool is a declared tool without its handler.
type Tool struct {
	Name        string         `json:"name"`
	Description string         `json:"description"`
	Toolset     tool.Toolset   `json:"toolset"`
	Effect      policy.Effect  `json:"effect"`
	Needs       policy.Profile `json:"needs"`
	Destructive bool           `json:"destructive,omitempty"`
	Idempotent  bool           `json:"idempotent,omitempty"`
	OpenWorld   bool           `json:"open_world,omitempty"`
	// The schemas stay encoded, which keeps the order of their properties.
	InputSchema  json.RawMessage `json:"input_schema"`
	OutputSchema json.RawMessage `json:"output_schema,omitempty"`
	// Meta is the tool's _meta in tools/list.
	Meta map[string]any `json:"meta,omitempty"`
}

// Workspace is as much of one as a caller is told.
type Workspace struct {
	Alias       string `json:"alias"`
	Description string `json:"description,omitempty"`
}

// Offers reports whether the catalogue has a tool of that name.
func (c Catalogue) Offers(name string) bool {
	return slices.ContainsFunc(c.Tools, func(t Tool) bool { return t.Name == name })
}

// Describe gives a tool as plain data.
func Describe(t *tool.Tool) Tool {
	return Tool{
		Name: t.Name, Description: t.Description, Toolset: t.Toolset, Effect: t.Effect, Needs: t.Needs(),
		Destructive: t.Destructive, Idempotent: t.Idempotent, OpenWorld: t.OpenWorld, Meta: t.Meta,
		InputSchema: t.EncodedInput(), OutputSchema: t.EncodedOutput(),
	}
}

// Local is the backend of this machine.
func Local(dispatcher *dispatch.Dispatcher) Backend { return &local{dispatcher} }

type local struct{ *dispatch.Dispatcher }

func (l *local) Catalogue(_ context.Context, caller policy.Caller) (Catalogue, error) {
	var catalogue Catalogue
	for _, t := range l.Tools(caller) {
		catalogue.Tools = append(catalogue.Tools, Describe(t))
	}
	if catalogue.Offers(readTool) {
		for _, w := range l.Workspaces.All() {
			catalogue.Workspaces = append(catalogue.Workspaces, Workspace{Alias: w.Alias, Description: w.Description})
		}
	}
	return catalogue, nil
}
