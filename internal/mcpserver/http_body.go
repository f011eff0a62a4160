package mcpserver

import (
	"bytes"
	"context"
	"encoding/base64"
	"encoding/json"
	"errors"
	"io"
	"net/http"
	"os"
	"strings"
	"time"

	"github.com/modelcontextprotocol/go-sdk/jsonrpc"
	"github.com/modelcontextprotocol/go-sdk/mcp"
	"golang.org/x/sync/semaphore"

	"gangway/internal/policy"
	"gangway/internal/tool"
)

const (
	admissionPatience = 10 * time.Second
	glimpsePatience   = 500 * time.Millisecond
)

// budget bounds the memory that one account's requests and unread replies hold.
type budget struct {
	requests *semaphore.Weighted
	replies  *exchange
}

func (h *HTTP) budgetOf(caller policy.Caller) *budget {
	found, known := h.budgets.Load(caller.Account)
	if !known {
		fresh := &budget{requests: semaphore.NewWeighted(maxPendingBytes), replies: newExchange(nil, nil)}
		// An account has several hosts, and one that reads slowly should not hold up the rest.
		fresh.replies.room = maxPendingBytes
		found, _ = h.budgets.LoadOrStore(caller.Account, fresh)
	}
	return found.(*budget)
}

// read is not ok if it has refused the request.
func (b *budget) read(w http.ResponseWriter, r *http.Request) (body []byte, release func(), ok bool) {
	var received []byte
	// A client may drop its whole session over a refusal that names no request.
	refuse := func(status int, message string) {
		refuseHTTP(w, status, findID(received), jsonrpc.Error{Code: jsonrpc.CodeInvalidRequest, Message: message})
	}
	reserved := r.ContentLength + messageOverhead
	if r.ContentLength > tool.MaxRequestBytes {
		received = glimpse(w, r)
		refuse(http.StatusRequestEntityTooLarge, tooLargeAdvice)
		return nil, nil, false
	} else if r.ContentLength < 0 {
		reserved = tool.MaxRequestBytes + messageOverhead
	}
	if !b.admit(r.Context(), reserved) {
		w.Header().Set("Retry-After", "5")
		refuse(http.StatusTooManyRequests, "This account has 64 MiB of requests unanswered. Nothing ran: send it again when some have finished.")
		return nil, nil, false
	}
	received, err := io.ReadAll(http.MaxBytesReader(w, r.Body, tool.MaxRequestBytes))
	if err == nil {
		held := int64(len(received)) + messageOverhead
		b.requests.Release(reserved - held)
		return received, func() { b.requests.Release(held) }, true
	}
	b.requests.Release(reserved)
	if _, large := errors.AsType[*http.MaxBytesError](err); large {
		refuse(http.StatusRequestEntityTooLarge, tooLargeAdvice)
	} else if errors.Is(err, os.ErrDeadlineExceeded) {
		refuse(http.StatusRequestTimeout, "The request came too slowly. Nothing ran: send it again.")
	} else {
		refuse(http.StatusBadRequest, "The request was cut short. Nothing ran: send it again.")
	}
	return nil, nil, false
}

// glimpse is the start of a body that will not be read, as far as it comes at once.
func glimpse(w http.ResponseWriter, r *http.Request) []byte {
	// Reading would invite the client to send it all.
	if r.Header.Get("Expect") != "" {
		return nil
	}
	read := make(chan []byte, 1)
	go func() {
		start := make([]byte, longestIDMember)
		n, _ := r.Body.Read(start) // The request is refused either way.
		read <- start[:n]
	}()
	for {
		select {
		case start := <-read:
			return start
		case <-time.After(glimpsePatience):
			_ = http.NewResponseController(w).SetReadDeadline(time.Now()) // Only a closed connection fails, and so does its read.
		}
	}
}

func (b *budget) admit(ctx context.Context, size int64) bool {
	if b.requests.TryAcquire(size) {
		return true
	}
	ctx, cancel := context.WithTimeout(ctx, admissionPatience)
	defer cancel()
	return b.requests.Acquire(ctx, size) == nil
}

func refuseHTTP(w http.ResponseWriter, status int, id json.RawMessage, refusal jsonrpc.Error) {
	w.Header().Set("Content-Type", "application/json")
	w.WriteHeader(status)
	_, _ = w.Write(encodeRefusal(id, refusal)) // The client may have gone.
}

// requestIn decodes a body only if it may be a request of that method.
func requestIn(body []byte, method string) *jsonrpc.Request {
	// Some encoders escape a slash.
	if !bytes.Contains(body, []byte(method[strings.LastIndex(method, "/")+1:]+`"`)) {
		return nil
	}
	message, _ := jsonrpc.DecodeMessage(body) // The SDK refuses what is malformed.
	if request, _ := message.(*jsonrpc.Request); request != nil && request.Method == method {
		return request
	}
	return nil
}

// checkTaskName refuses an Mcp-Name that is not the task's id. The SDK checks
// that header only for its own methods.
func checkTaskName(w http.ResponseWriter, r *http.Request, body []byte) bool {
	method, name := r.Header.Get("Mcp-Method"), r.Header.Get("Mcp-Name")
	if name == "" || !strings.HasPrefix(method, "tasks/") {
		return true
	}
	var params taskParams
	if request := requestIn(body, method); request == nil || json.Unmarshal(request.Params, &params) != nil {
		return true
	}
	if name == params.TaskID || name == "=?base64?"+base64.StdEncoding.EncodeToString([]byte(params.TaskID))+"?=" {
		return true
	}
	refuseHTTP(w, http.StatusBadRequest, findID(body), jsonrpc.Error{Code: mcp.CodeHeaderMismatch, Message: "The Mcp-Name header must be the taskId."})
	return false
}
