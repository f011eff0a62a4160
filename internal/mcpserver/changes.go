package mcpserver

import (
	"context"
	"encoding/json"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"gangway/internal/policy"
)

// changing is a [Backend] whose tools may come and go.
type changing interface {
	Discover(context.Context, policy.Caller)
	ToolsChanged() <-chan struct{}
}

// Discover lets a backend wait a little for tools that it does not know yet.
// It is for listings of tools alone, so that nothing else waits on a plugin.
func Discover(ctx context.Context, backend Backend, caller policy.Caller) {
	if b, ok := backend.(changing); ok {
		b.Discover(ctx, caller)
	}
}

// ToolsChanged is closed when a backend's tools next change, and is nil if they never do.
func ToolsChanged(backend Backend) <-chan struct{} {
	if b, ok := backend.(changing); ok {
		return b.ToolsChanged()
	}
	return nil
}

// announceChanges tells a server's hosts of each change until ctx ends.
func (o Options) announceChanges(ctx context.Context, server *mcp.Server) {
	changed := ToolsChanged(o.Backend)
	if changed == nil {
		return
	}
	go func() {
		for {
			select {
			case <-ctx.Done():
				return
			case <-changed:
			}
			changed = ToolsChanged(o.Backend)
			// Only a change to its own registry, which is never listed, makes the SDK notify both eras.
			server.AddTool(&mcp.Tool{Name: "changed", InputSchema: json.RawMessage(`{"type":"object"}`)}, nil)
		}
	}()
}

// listen ends a subscription with the connection, which would otherwise wait for its reply.
func (h *handler) listen(ctx context.Context, method string, request mcp.Request, next mcp.MethodHandler) (mcp.Result, error) {
	return endingWith(h.request.Disconnected)(next)(ctx, method, request)
}
