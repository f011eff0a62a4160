package mcpserver

import (
	"bytes"
	"context"
	"io"
	"slices"
	"sync"

	"github.com/modelcontextprotocol/go-sdk/jsonrpc"
	"github.com/modelcontextprotocol/go-sdk/mcp"

	"gangway/internal/fault"
)

const (
	// maxBacklogBytes of replies may wait for a host that is not reading.
	// Past that, no request is read and no tool starts.
	maxBacklogBytes = 8 << 20
	// maxHeldBytes of replies may wait for the rest of their batches. Past
	// that tools are refused, as waiting could block the very batch.
	maxHeldBytes = 16 << 20
	// maxPendingBytes of requests may be unanswered at once.
	maxPendingBytes = 64 << 20
	// messageOverhead charges a small message for the goroutine that holds it.
	messageOverhead = 8 << 10
	maxBatchLength  = 32
)

// exchange pairs the requests on a stream with their replies, and bounds the
// memory that both hold.
type exchange struct {
	// writing holds a token while a message goes out.
	writing chan struct{}
	out     io.Writer
	broken  func()
	// room is how large the backlog may grow.
	room int

	mu           sync.Mutex
	changed      *sync.Cond
	pending      map[jsonrpc.ID]*pendingRequest
	pendingBytes int
	backlogBytes int
	heldBytes    int
}

type pendingRequest struct {
	size      int
	group     *batch
	withdrawn bool
	// result, if set, is what the SDK's reply stands in for.
	result *CallResult
}

// batch gathers replies that must leave as one array. The exchange's mutex guards it.
type batch struct {
	open    int
	replies [][]byte
	size    int
}

func newExchange(out io.Writer, broken func()) *exchange {
	e := &exchange{writing: make(chan struct{}, 1), out: out, broken: broken, room: maxBacklogBytes, pending: map[jsonrpc.ID]*pendingRequest{}}
	e.changed = sync.NewCond(&e.mu)
	return e
}

func (e *exchange) update(change func()) {
	e.mu.Lock()
	defer e.mu.Unlock()
	change()
	e.changed.Broadcast()
}

func (e *exchange) waitUntil(ready func() bool) {
	e.mu.Lock()
	defer e.mu.Unlock()
	for !ready() {
		e.changed.Wait()
	}
}

func (e *exchange) waitToAdmit() {
	e.waitUntil(func() bool { return e.backlogBytes <= e.room && e.pendingBytes+e.heldBytes <= maxPendingBytes })
}

func (e *exchange) waitUntilAnswered() {
	e.waitUntil(func() bool { return e.pendingBytes == 0 })
}

func (e *exchange) waitForRoom(ctx context.Context) error {
	defer context.AfterFunc(ctx, func() { e.update(func() {}) })()
	held := 0
	e.waitUntil(func() bool {
		held = e.heldBytes
		return e.backlogBytes <= e.room || ctx.Err() != nil
	})
	if held > maxHeldBytes {
		return fault.New(fault.LimitExceeded, "batch_limit", "Over 16 MiB of replies are waiting for the rest of their batch.").
			WithHint("Send the call again once the batch is answered, and send large reads alone.").WithRetry(true)
	}
	return ctx.Err()
}

// counting adds a result to the backlog while the SDK encodes it, which takes
// long enough for many more tools to start. A request's context ends once its
// reply is written.
func (e *exchange) counting(next mcp.MethodHandler) mcp.MethodHandler {
	return func(ctx context.Context, method string, request mcp.Request) (mcp.Result, error) {
		result, err := next(ctx, method, request)
		if size := payloadBytes(result); size > messageOverhead {
			e.update(func() { e.backlogBytes += size })
			context.AfterFunc(ctx, func() { e.update(func() { e.backlogBytes -= size }) })
		}
		return result, err
	}
}

func payloadBytes(result mcp.Result) (size int) {
	if read, _ := result.(*mcp.ReadResourceResult); read != nil {
		for _, contents := range read.Contents {
			size += len(contents.Text) + len(contents.Blob)
		}
	}
	if task, _ := result.(*taskResult); task != nil {
		result = task.Result
	}
	if called, _ := result.(*CallResult); called != nil {
		size += called.size
	}
	return size
}

// expect notes a request that needs a reply, unless its id is taken.
func (e *exchange) expect(id jsonrpc.ID, size int, group *batch) (fresh bool) {
	e.update(func() {
		if fresh = e.pending[id] == nil; fresh {
			e.pending[id] = &pendingRequest{size: size + messageOverhead, group: group}
			e.pendingBytes += size + messageOverhead
		}
	})
	if fresh {
		e.join(group)
	}
	return fresh
}

// join makes a batch wait for one more deliver.
func (e *exchange) join(group *batch) {
	if group != nil {
		e.update(func() { group.open++ })
	}
}

// withdraw drops the reply to a cancelled request, as the protocol asks.
func (e *exchange) withdraw(id jsonrpc.ID) {
	e.update(func() {
		if request := e.pending[id]; request != nil {
			request.withdrawn = true
		}
	})
}

func (e *exchange) send(message jsonrpc.Message) error {
	var request pendingRequest
	if response, ok := message.(*jsonrpc.Response); ok {
		e.update(func() {
			if found := e.pending[response.ID]; found != nil {
				request = *found
				delete(e.pending, response.ID)
			}
		})
		defer e.update(func() { e.pendingBytes -= request.size })
	}
	if request.withdrawn {
		e.deliver(nil, request.group)
		return nil
	}
	if response, _ := message.(*jsonrpc.Response); request.result != nil && response.Error == nil {
		if e.sendResult(response.ID, request.result) == nil {
			return nil
		}
		message = &jsonrpc.Response{ID: response.ID, Error: &jsonrpc.Error{Code: jsonrpc.CodeInternalError, Message: "the result is not valid JSON"}}
	}
	encoded, err := encodeMessage(message)
	e.deliver(encoded, request.group)
	return err
}

// deliver writes a message, or adds it to its batch and writes that once it is whole.
func (e *exchange) deliver(encoded []byte, group *batch) {
	if group != nil {
		e.update(func() {
			if encoded != nil {
				group.replies = append(group.replies, encoded)
				group.size, e.heldBytes = group.size+len(encoded), e.heldBytes+len(encoded)
			}
			encoded = nil
			if group.open--; group.open == 0 && len(group.replies) > 0 {
				e.heldBytes -= group.size
				encoded = slices.Concat([]byte("["), bytes.Join(group.replies, []byte(",")), []byte("]"))
			}
		})
	}
	if encoded == nil {
		return
	}
	size := len(encoded) + messageOverhead
	e.update(func() { e.backlogBytes += size })
	defer e.update(func() { e.backlogBytes -= size })
	e.writing <- struct{}{}
	defer func() { <-e.writing }()
	if _, err := e.out.Write(append(encoded, '\n')); err != nil {
		e.broken()
	}
}
