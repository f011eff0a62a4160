package mcpserver

import (
	"context"
	"encoding/json"
	"strings"

	"github.com/modelcontextprotocol/go-sdk/jsonrpc"
	"github.com/modelcontextprotocol/go-sdk/mcp"
	"golang.org/x/sync/errgroup"

	"gangway/internal/fault"
	"gangway/internal/plainjson"
	"gangway/internal/tool"
	"gangway/internal/workspace"
)

// Resources are a view of read_file and list_files, so they pass the same
// pipeline and obey the same rules.
const (
	readTool = "read_file"
	listTool = "list_files"
	// Hosts fetch the whole list when they connect, so it holds only the top
	// of each workspace. The template reaches the rest.
	listedPerWorkspace = 200
	// listedAtOnce keeps one slow machine of a gateway from delaying the next, and leaves slots for calls.
	listedAtOnce = 8
)

type resourceArguments struct {
	Workspace  string `json:"workspace,omitempty"`
	Path       string `json:"path,omitempty"`
	MaxBytes   int    `json:"max_bytes,omitempty"`
	MaxResults int    `json:"max_results,omitempty"`
}

func (h *handler) callFileTool(ctx context.Context, name string, arguments resourceArguments) tool.Result {
	request := h.request
	// Hosts list resources unasked, which the ledger must not show as a model's call.
	request.Tool, request.Transport = name, request.Transport+"/resources"
	request.Arguments, _ = plainjson.Marshal(arguments) // Strings and numbers always encode.
	return h.Backend.Call(ctx, request)
}

func listResourceTemplates(catalogue Catalogue) *mcp.ListResourceTemplatesResult {
	result := &mcp.ListResourceTemplatesResult{Cacheable: uncached(), ResourceTemplates: []*mcp.ResourceTemplate{}}
	if catalogue.Offers(readTool) {
		result.ResourceTemplates = append(result.ResourceTemplates, &mcp.ResourceTemplate{
			Name: "workspace-file", URITemplate: workspace.URITemplate,
			Description: "A whole file of up to 5 MiB, or the listing of a folder.",
		})
	}
	return result
}

func (h *handler) listResources(ctx context.Context, catalogue Catalogue) *mcp.ListResourcesResult {
	result := &mcp.ListResourcesResult{Cacheable: uncached(), Resources: []*mcp.Resource{}}
	listings := make([]tool.Result, len(catalogue.Workspaces))
	var asking errgroup.Group
	asking.SetLimit(listedAtOnce)
	for i, w := range catalogue.Workspaces {
		asking.Go(func() error {
			listings[i] = h.callFileTool(ctx, listTool, resourceArguments{Workspace: w.Alias, MaxResults: listedPerWorkspace})
			return nil
		})
	}
	_ = asking.Wait() // A failure is in its listing.
	for i, w := range catalogue.Workspaces {
		listing := listings[i]
		if listing.Err != nil {
			continue
		}
		result.Resources = append(result.Resources, &mcp.Resource{URI: workspace.URI(w.Alias, ""), Name: w.Alias + "/", Description: w.Description})
		for line := range strings.Lines(listing.Payload.Text) {
			name := workspace.UnquoteName(strings.TrimSuffix(line, "\n"))
			result.Resources = append(result.Resources, &mcp.Resource{URI: workspace.URI(w.Alias, name), Name: w.Alias + "/" + name})
		}
	}
	return result
}

func (h *handler) readResource(ctx context.Context, uri string) (mcp.Result, error) {
	if uri == monitorURI {
		return readMonitor(), nil
	}
	alias, name, ok := workspace.ParseURI(uri)
	if !ok {
		return nil, mcp.ResourceNotFoundError(uri)
	}
	arguments := resourceArguments{Workspace: alias, Path: name, MaxBytes: tool.MaxReplyBytes}
	var result tool.Result
	if name != "" {
		result = h.callFileTool(ctx, readTool, arguments)
	}
	if name == "" || result.Err != nil && result.Err.Details.Reason == "not_a_file" {
		result = h.callFileTool(ctx, listTool, arguments)
	} else if result.Err == nil {
		var page tool.Page[struct{}]
		if err := json.Unmarshal(result.Facts, &page); err != nil || page.Truncated {
			result = tool.Failure(fault.New(fault.LimitExceeded, "read_limit", "A resource is read whole, and this file is over 5 MiB.").
				WithHint("Read it in pages with read_file."))
		}
	}
	if result.Err != nil {
		return nil, protocolError(jsonrpc.CodeInvalidParams, result)
	}
	contents := &mcp.ResourceContents{URI: uri, MIMEType: "text/plain", Text: result.Payload.Text}
	if result.Payload.Data != nil {
		contents = &mcp.ResourceContents{URI: uri, MIMEType: result.Payload.MIMEType, Blob: result.Payload.Data}
	}
	return &mcp.ReadResourceResult{Cacheable: uncached(), Contents: []*mcp.ResourceContents{contents}}, nil
}
