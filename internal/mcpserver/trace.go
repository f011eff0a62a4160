package mcpserver

import (
	"github.com/modelcontextprotocol/go-sdk/mcp"

	"gangway/internal/ident"
)

// tracing returns the handler for a request whose _meta may name a parent span. That wins
// over an HTTP header, which a proxy may have added, and which a whole batch shares.
func (h *handler) tracing(meta mcp.Meta) *handler {
	text, _ := meta["traceparent"].(string)
	parent := ident.ParseTraceparent(text)
	if !parent.Correlated() {
		return h
	}
	traced := *h
	traced.request.Traceparent = parent.Traceparent()
	return &traced
}
