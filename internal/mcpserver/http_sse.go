package mcpserver

import (
	"bytes"
	"context"
	"encoding/json"
	"io"
	"net/http"
	"slices"
	"sync"
	"time"

	"github.com/modelcontextprotocol/go-sdk/jsonrpc"

	"gangway/internal/dispatch"
	"gangway/internal/policy"
)

// ServeSSE answers a request to /sse, the transport of revision 2024-11-05.
// That is one stream each way, so it is served as stdio is, within the same bounds.
func (h *HTTP) ServeSSE(w http.ResponseWriter, r *http.Request, caller policy.Caller) {
	switch id := r.URL.Query().Get("session"); {
	case r.Method == http.MethodGet:
		h.streamEvents(w, r, caller)
	case r.Method == http.MethodPost && id != "":
		h.takeMessage(w, r, caller, id)
	default:
		// Clients try Streamable HTTP first, and fall back on this status.
		w.Header().Set("Allow", http.MethodGet)
		http.Error(w, "Open this address with GET, or use /mcp.", http.StatusMethodNotAllowed)
	}
}

func (h *HTTP) streamEvents(w http.ResponseWriter, r *http.Request, caller policy.Caller) {
	h.running.RLock()
	defer h.running.RUnlock()
	in, input := io.Pipe()
	s := h.sessions.fresh(h.draining, caller)
	s.input = input
	h.sessions.add(s)
	defer h.sessions.leave(s)
	defer s.end()
	defer context.AfterFunc(r.Context(), s.end)()
	context.AfterFunc(s.open, func() { _ = input.Close() }) // A pipe always closes.

	w.Header().Set("Content-Type", "text/event-stream")
	w.Header().Set("Cache-Control", "no-cache, no-transform")
	w.Header().Set("X-Accel-Buffering", "no")
	events := &eventWriter{w: w}
	defer events.close()
	if events.send([]byte("event: endpoint\ndata: /sse?session="+s.id+"\n\n")) != nil {
		return
	}
	go events.keepAlive(s.open)
	if err := serveStream(h.working, h.options, dispatch.Request{Caller: caller, Transport: "sse"}, in, events); err != nil {
		h.options.Log.Debug("an SSE stream ended", "error", err)
	}
}

func (h *HTTP) takeMessage(w http.ResponseWriter, r *http.Request, caller policy.Caller, id string) {
	s := h.sessions.enter(id, caller, true)
	if s == nil {
		refuseSession(w)
		return
	}
	defer h.sessions.leave(s)
	body, release, ok := h.budgetOf(caller).read(w, r)
	if !ok {
		return
	}
	defer release()
	var line bytes.Buffer
	if json.Compact(&line, body) != nil {
		refuseHTTP(w, http.StatusBadRequest, nil, jsonrpc.Error{Code: jsonrpc.CodeParseError, Message: "The body is not valid JSON. Send one JSON-RPC message."})
		return
	}
	if _, err := s.input.Write(append(line.Bytes(), '\n')); err != nil {
		refuseSession(w)
		return
	}
	w.WriteHeader(http.StatusAccepted)
}

// eventWriter sends each line as an event.
type eventWriter struct {
	mu sync.Mutex
	// w is nil once its handler has returned.
	w http.ResponseWriter
}

func (e *eventWriter) Write(line []byte) (int, error) {
	if err := e.send(slices.Concat([]byte("event: message\ndata: "), line, []byte("\n"))); err != nil {
		return 0, err
	}
	return len(line), nil
}

func (e *eventWriter) send(event []byte) error {
	e.mu.Lock()
	defer e.mu.Unlock()
	if e.w == nil {
		return io.ErrClosedPipe
	}
	if _, err := e.w.Write(event); err != nil {
		return err
	}
	return http.NewResponseController(e.w).Flush()
}

func (e *eventWriter) close() {
	e.mu.Lock()
	defer e.mu.Unlock()
	e.w = nil
}

// keepAlive keeps proxies from cutting a quiet stream.
func (e *eventWriter) keepAlive(ctx context.Context) {
	for {
		select {
		case <-ctx.Done():
			return
		case <-time.After(keepAliveGap):
			_ = e.send([]byte(":\n\n")) // A failed write ends the request's context.
		}
	}
}
