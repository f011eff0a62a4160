package mcpserver

import (
	"encoding/json"
	"net/http"
	"slices"
	"sync"

	"github.com/modelcontextprotocol/go-sdk/jsonrpc"
	"github.com/modelcontextprotocol/go-sdk/mcp"

	"gangway/internal/tool"
)

const cancelledNotice = "notifications/cancelled"

// calls lets notifications/cancelled find a request that has no session, by its token and its id.
type calls struct {
	mu      sync.Mutex
	pending map[callKey][]*visit
}

type callKey struct {
	credential string
	id         jsonrpc.ID
}

func (c *calls) add(v *visit, id jsonrpc.ID) {
	if !id.IsValid() {
		return
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.pending == nil {
		c.pending = map[callKey][]*visit{}
	}
	v.id = id
	key := callKey{v.credential, id}
	c.pending[key] = append(c.pending[key], v)
}

func (c *calls) remove(v *visit) {
	if !v.id.IsValid() {
		return
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	key := callKey{v.credential, v.id}
	if c.pending[key] = slices.DeleteFunc(c.pending[key], func(other *visit) bool { return other == v }); len(c.pending[key]) == 0 {
		delete(c.pending, key)
	}
}

// withdraw does nothing if clients that share a token both use the id: it might stop the wrong command.
func (c *calls) withdraw(credential string, id jsonrpc.ID) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if found := c.pending[callKey{credential, id}]; len(found) == 1 {
		found[0].cancel(tool.ErrWithdrawn)
	}
}

// silencing drops the reply to a cancelled request, as the protocol asks. The SDK would send it.
type silencing struct {
	http.ResponseWriter
	visit *visit
}

func (s silencing) Unwrap() http.ResponseWriter { return s.ResponseWriter }

func (s silencing) Write(p []byte) (int, error) {
	if s.visit.withdrawn.Load() {
		return len(p), nil
	}
	return s.ResponseWriter.Write(p)
}

// cancelledID names the request that a message withdraws, if it does.
func cancelledID(notice *jsonrpc.Request) (id jsonrpc.ID, found bool) {
	var params mcp.CancelledParams
	if notice == nil || notice.Method != cancelledNotice || json.Unmarshal(notice.Params, &params) != nil {
		return id, false
	}
	id, err := jsonrpc.MakeID(params.RequestID)
	return id, err == nil
}
