// Package mcpserver speaks MCP, in revision 2026-07-28 and the older ones, on
// top of the official SDK. It translates; every decision is dispatch's.
package mcpserver

import (
	"context"
	"fmt"
	"log/slog"
	"runtime/debug"

	"github.com/modelcontextprotocol/go-sdk/jsonrpc"
	"github.com/modelcontextprotocol/go-sdk/mcp"

	"gangway/internal/dispatch"
	"gangway/internal/policy"
)

// CurrentRevision is the MCP revision that Gangway speaks natively.
const CurrentRevision = "2026-07-28"

// Options configure a server.
type Options struct {
	Dispatcher *dispatch.Dispatcher
	Caller     policy.Caller
	Version    string
	// CurrentOnly refuses the revisions that open with initialize.
	CurrentOnly bool
	Log         *slog.Logger
}

// handler answers the requests of one caller on one transport.
type handler struct {
	Options
	// request is the part of every call that the transport fixes.
	request dispatch.Request
}

func (h *handler) newServer() *mcp.Server {
	server := mcp.NewServer(&mcp.Implementation{Name: "gangway", Title: "Gangway", Version: h.Version}, &mcp.ServerOptions{
		Instructions:              h.instructions(),
		Capabilities:              capabilities(),
		SupportedProtocolVersions: h.revisions(),
	})
	registerTaskMethods(server)
	server.AddReceivingMiddleware(h.recovering, h.routing)
	return server
}

func (h *handler) revisions() []string {
	if h.CurrentOnly {
		return []string{CurrentRevision}
	}
	return mcp.SupportedProtocolVersions()
}

func capabilities() *mcp.ServerCapabilities {
	return &mcp.ServerCapabilities{Tools: &mcp.ToolCapabilities{}, Resources: &mcp.ResourceCapabilities{}}
}

// uncached tells hosts to keep nothing, as what a caller may see can change.
func uncached() mcp.Cacheable { return mcp.Cacheable{TTLMs: 0, CacheScope: "private"} }

// routing answers ahead of the SDK, whose own tool registry would resolve
// every schema at start-up and show every tool to every caller.
func (h *handler) routing(next mcp.MethodHandler) mcp.MethodHandler {
	return func(ctx context.Context, method string, request mcp.Request) (mcp.Result, error) {
		switch request := request.(type) {
		case *mcp.ServerRequest[*mcp.DiscoverParams]:
			// The SDK would mark the session initialized, and then refuse a
			// host that probes with discover and falls back to initialize.
			return &mcp.DiscoverResult{
				Cacheable: uncached(), SupportedVersions: h.revisions(), Capabilities: withTasks(capabilities()), Instructions: h.instructions(),
			}, nil
		case *mcp.ListToolsRequest:
			return &mcp.ListToolsResult{Cacheable: uncached(), Tools: Listing(h.Dispatcher.Tools(h.Caller))}, nil
		case *mcp.CallToolRequest:
			return h.callTool(ctx, request), nil
		case *taskRequest:
			return h.answerTask(ctx, method, request)
		case *mcp.ListResourcesRequest:
			return h.listResources(ctx), nil
		case *mcp.ListResourceTemplatesRequest:
			return h.listResourceTemplates(), nil
		case *mcp.ReadResourceRequest:
			return h.readResource(ctx, request.Params.URI)
		case *mcp.ListPromptsRequest, *mcp.GetPromptRequest:
			return nil, &jsonrpc.Error{Code: jsonrpc.CodeMethodNotFound, Message: "Gangway has no prompts"}
		}
		return next(ctx, method, request)
	}
}

// recovering makes a panic outside a tool cost one error too.
func (h *handler) recovering(next mcp.MethodHandler) mcp.MethodHandler {
	return func(ctx context.Context, method string, request mcp.Request) (result mcp.Result, err error) {
		defer func() {
			if value := recover(); value != nil {
				h.Log.Error("panic", "method", method, "value", fmt.Sprint(value), "stack", string(debug.Stack()))
				result, err = nil, &jsonrpc.Error{Code: jsonrpc.CodeInternalError, Message: "internal error; the server's log has the cause"}
			}
		}()
		return next(ctx, method, request)
	}
}
