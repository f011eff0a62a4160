package mcpserver

import (
	"context"
	"strings"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"gangway/internal/policy"
	"gangway/internal/tool"
)

// Listing is how tools/list shows tools.
func Listing(tools []*tool.Tool) []*mcp.Tool {
	described := make([]Tool, len(tools))
	for i, t := range tools {
		described[i] = Describe(t)
	}
	return renderTools(described)
}

func renderTools(tools []Tool) []*mcp.Tool {
	listed := make([]*mcp.Tool, len(tools))
	for i, t := range tools {
		readOnly := t.Effect == policy.Read
		listed[i] = &mcp.Tool{
			Name: t.Name, Description: t.Description, InputSchema: t.InputSchema, Meta: t.Meta,
			Annotations: &mcp.ToolAnnotations{
				ReadOnlyHint: readOnly, DestructiveHint: &t.Destructive, IdempotentHint: t.Idempotent || readOnly, OpenWorldHint: &t.OpenWorld,
			},
		}
		if t.OutputSchema != nil {
			listed[i].OutputSchema = t.OutputSchema
		}
	}
	return listed
}

func (h *handler) callTool(ctx context.Context, call *mcp.CallToolRequest) mcp.Result {
	ctx, stop := markingWithdrawal(ctx)
	defer stop()
	if token := call.Params.GetProgressToken(); token != nil {
		defer reportProgress(ctx, func(notice *mcp.ProgressNotificationParams) {
			notice.ProgressToken = token
			_ = call.Session.NotifyProgress(ctx, notice) // A lost notice harms nothing.
		})()
	}
	request := h.request
	request.Tool, request.Arguments = call.Params.Name, call.Params.Arguments
	request.MayDefer = declaresTasks(call)
	result := h.callAsking(ctx, call, request)
	if result.Form != nil {
		return renderAsking(result.Form)
	}
	if result.Task != nil && result.Task.Deferred {
		return renderTask("task", *result.Task)
	}
	rendered := Render(result)
	if isCurrent(call) {
		rendered.ResultType = "complete"
	}
	return rendered
}

// isCurrent goes by the request alone, as each one names its revision.
func isCurrent[P mcp.Params](request *mcp.ServerRequest[P]) bool {
	return request.Params.GetMeta()[mcp.MetaKeyProtocolVersion] == CurrentRevision
}

// isWithdrawn tells notifications/cancelled from every other end of a
// request. The SDK exports no type for it, only this wording.
func isWithdrawn(request context.Context) bool {
	cause := context.Cause(request)
	return cause != nil && strings.HasPrefix(cause.Error(), "request cancelled by the peer")
}

func markingWithdrawal(request context.Context) (context.Context, func()) {
	ctx, cancel := context.WithCancelCause(context.WithoutCancel(request))
	unwatch := context.AfterFunc(request, func() {
		cause := context.Cause(request)
		if isWithdrawn(request) {
			cause = tool.ErrWithdrawn
		}
		cancel(cause)
	})
	return ctx, func() {
		unwatch()
		cancel(nil)
	}
}
