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
	"gangway/internal/fault"
	"gangway/internal/platform/stack"
	"gangway/internal/policy"
	"gangway/internal/tool"
)

// CurrentRevision is the MCP revision that Gangway speaks natively.
const CurrentRevision = "2026-07-28"

// Options configure a server.
type Options struct {
	Backend Backend
	// Caller is who speaks on stdio. Over HTTP each request has its own.
	Caller  policy.Caller
	Version string
	// CurrentOnly refuses the revisions that open with initialize.
	CurrentOnly bool
	Log         *slog.Logger
}

// handler answers the requests of one caller on one transport.
type handler struct {
	Options
	// request is the part of every call that the transport fixes.
	request dispatch.Request
	// connected ends with the session, which over HTTP outlasts a request.
	connected context.Context
}

// newServer answers each request with the handler that the transport has for it.
func (o Options) newServer(sessionID string, handlerOf func(mcp.Request) *handler) *mcp.Server {
	server := mcp.NewServer(&mcp.Implementation{Name: "gangway", Title: "Gangway", Version: o.Version}, &mcp.ServerOptions{
		Capabilities:              o.capabilities(),
		SupportedProtocolVersions: o.revisions(),
		GetSessionID:              func() string { return sessionID },
	})
	registerTaskMethods(server)
	server.AddReceivingMiddleware(o.recovering, func(next mcp.MethodHandler) mcp.MethodHandler {
		return func(ctx context.Context, method string, request mcp.Request) (mcp.Result, error) {
			stack.Reserve()
			return handlerOf(request).route(ctx, method, request, next)
		}
	})
	return server
}

func (o Options) revisions() []string {
	if o.CurrentOnly {
		return []string{CurrentRevision}
	}
	return mcp.SupportedProtocolVersions()
}

func (o Options) capabilities() *mcp.ServerCapabilities {
	return &mcp.ServerCapabilities{Tools: &mcp.ToolCapabilities{ListChanged: ToolsChanged(o.Backend) != nil}, Resources: &mcp.ResourceCapabilities{}}
}

// currentCapabilities has prompts, though there are none, as that revision's
// conformance suite wants every list answered, and only what is declared.
func (o Options) currentCapabilities() *mcp.ServerCapabilities {
	declared := withTasks(o.capabilities())
	declared.Prompts = &mcp.PromptCapabilities{}
	return declared
}

// uncached tells hosts to keep nothing, as what a caller may see can change.
func uncached() mcp.Cacheable { return mcp.Cacheable{TTLMs: 0, CacheScope: "private"} }

// route answers ahead of the SDK, whose own tool registry would resolve
// every schema at start-up and show every tool to every caller.
func (h *handler) route(ctx context.Context, method string, request mcp.Request, next mcp.MethodHandler) (mcp.Result, error) {
	switch request := request.(type) {
	case *mcp.CallToolRequest:
		return h.tracing(request.Params.Meta).callTool(ctx, request), nil
	case *taskRequest:
		return h.answerTask(ctx, method, request)
	case *mcp.ReadResourceRequest:
		return h.tracing(request.Params.Meta).readResource(ctx, request.Params.URI)
	case *mcp.SubscriptionsListenRequest:
		return h.listen(ctx, method, request, next)
	case *mcp.ListPromptsRequest:
		if request.ProtocolVersion() < CurrentRevision {
			return nil, &jsonrpc.Error{Code: jsonrpc.CodeMethodNotFound}
		}
		return &mcp.ListPromptsResult{Cacheable: uncached(), Prompts: []*mcp.Prompt{}}, nil
	case *mcp.ServerRequest[*mcp.InitializeParams], *mcp.ServerRequest[*mcp.DiscoverParams],
		*mcp.ListToolsRequest, *mcp.ListResourcesRequest, *mcp.ListResourceTemplatesRequest:
		return h.describe(ctx, method, request, next)
	}
	return next(ctx, method, request)
}

// describe answers from the caller's catalogue.
func (h *handler) describe(ctx context.Context, method string, request mcp.Request, next mcp.MethodHandler) (mcp.Result, error) {
	if _, lists := request.(*mcp.ListToolsRequest); lists {
		Discover(ctx, h.Backend, h.request.Caller)
	}
	catalogue, err := h.Backend.Catalogue(ctx, h.request.Caller)
	if err != nil {
		h.Log.Warn("the tools could not be listed", "error", err)
		return nil, protocolError(jsonrpc.CodeInternalError, tool.Failure(fault.From(err)))
	}
	switch request := request.(type) {
	case *mcp.ServerRequest[*mcp.DiscoverParams]:
		// The SDK would mark the session initialized, and then refuse a
		// host that probes with discover and falls back to initialize.
		return &mcp.DiscoverResult{
			Cacheable: uncached(), SupportedVersions: h.revisions(), Capabilities: h.currentCapabilities(), Instructions: catalogue.instructions(),
		}, nil
	case *mcp.ListToolsRequest:
		return &mcp.ListToolsResult{Cacheable: uncached(), Tools: withMonitor(renderTools(catalogue.Tools), request.ClientCapabilities())}, nil
	case *mcp.ListResourcesRequest:
		return h.listResources(ctx, catalogue), nil
	case *mcp.ListResourceTemplatesRequest:
		return listResourceTemplates(catalogue), nil
	}
	result, err := next(ctx, method, request)
	if opened, _ := result.(*mcp.InitializeResult); opened != nil {
		opened.Instructions = catalogue.instructions()
	}
	return result, err
}

// recovering makes a panic outside a tool cost one error too.
func (o Options) recovering(next mcp.MethodHandler) mcp.MethodHandler {
	return func(ctx context.Context, method string, request mcp.Request) (result mcp.Result, err error) {
		defer func() {
			if value := recover(); value != nil {
				o.Log.Error("panic", "method", method, "value", fmt.Sprint(value), "stack", string(debug.Stack()))
				result, err = nil, &jsonrpc.Error{Code: jsonrpc.CodeInternalError, Message: "internal error; the server's log has the cause"}
			}
		}()
		return next(ctx, method, request)
	}
}
