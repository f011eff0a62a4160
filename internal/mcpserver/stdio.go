package mcpserver

import (
	"bufio"
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"io"
	"runtime"
	"strconv"
	"strings"
	"time"

	"github.com/modelcontextprotocol/go-sdk/jsonrpc"
	"github.com/modelcontextprotocol/go-sdk/mcp"

	"gangway/internal/dispatch"
	"gangway/internal/plainjson"
	"gangway/internal/tool"
)

const (
	// lingerAfterInput lets a script that pipes in its requests still see a
	// quick command finish.
	lingerAfterInput = time.Second
	// shutdownGrace is how long cancelled calls get to roll back and reply.
	shutdownGrace = 5 * time.Second

	tooLargeAdvice    = "The request is over the limit of 16 MiB. Send less at once: write_file can append, and manage_files can copy."
	currentOnlyAdvice = "This server was started with --protocol current, so it speaks only MCP " + CurrentRevision +
		", which has no initialize. Upgrade the host, or start Gangway with --protocol any."
)

// ServeStdio serves one host until its input ends and every reply is out, or
// until ctx ends.
func ServeStdio(ctx context.Context, options Options, in io.Reader, out io.Writer) error {
	return serveStream(ctx, options, dispatch.Request{Caller: options.Caller, Transport: "stdio", Local: true}, in, out)
}

// serveStream takes a message on each line, and writes each reply with one Write.
func serveStream(ctx context.Context, options Options, request dispatch.Request, in io.Reader, out io.Writer) error {
	disconnected, disconnect := context.WithCancel(ctx)
	defer disconnect()
	conn := &stdioConn{exchange: newExchange(out, disconnect), messages: make(chan jsonrpc.Message), currentOnly: options.CurrentOnly}
	go func() {
		defer close(conn.messages)
		conn.readAll(ctx, bufio.NewReaderSize(in, 64<<10))
		time.AfterFunc(lingerAfterInput, disconnect)
		conn.waitUntilAnswered()
	}()
	request.Throttle, request.Disconnected = conn.waitForRoom, disconnected
	h := &handler{Options: options, connected: disconnected, request: request}
	server := options.newServer("", func(mcp.Request) *handler { return h })
	server.AddReceivingMiddleware(conn.keepingResults, conn.counting, endingWith(ctx))
	options.announceChanges(disconnected, server)
	session, err := server.Connect(context.WithoutCancel(ctx), conn, nil)
	if err != nil {
		return err
	}
	ended := make(chan error, 1)
	go func() { ended <- session.Wait() }()
	select {
	case err := <-ended:
		return err
	case <-ctx.Done():
	}
	answered := make(chan struct{})
	go func() {
		defer close(answered)
		conn.waitUntilAnswered()
	}()
	select {
	case <-answered:
	case <-time.After(shutdownGrace):
	}
	return nil
}

// endingWith cancels requests when the server stops. Closing the session would
// do that too, but the SDK then drops their replies.
func endingWith(serving context.Context) mcp.Middleware {
	return func(next mcp.MethodHandler) mcp.MethodHandler {
		return func(ctx context.Context, method string, request mcp.Request) (mcp.Result, error) {
			ctx, cancel := context.WithCancelCause(ctx)
			defer cancel(nil)
			defer context.AfterFunc(serving, func() { cancel(context.Cause(serving)) })()
			return next(ctx, method, request)
		}
	}
}

// stdioConn replaces the SDK's stdio transport, which ends the process on one
// bad line, drops pending replies at the end of input, and buffers without bound.
type stdioConn struct {
	*exchange
	messages    chan jsonrpc.Message
	currentOnly bool
}

func (c *stdioConn) Connect(context.Context) (mcp.Connection, error) { return c, nil }

func (c *stdioConn) SessionID() string { return "" }

func (c *stdioConn) Close() error { return nil }

func (c *stdioConn) Read(context.Context) (jsonrpc.Message, error) {
	if message, more := <-c.messages; more {
		return message, nil
	}
	return nil, io.EOF
}

func (c *stdioConn) Write(_ context.Context, message jsonrpc.Message) error {
	return c.send(message)
}

func (c *stdioConn) readAll(ctx context.Context, in *bufio.Reader) {
	for {
		c.waitToAdmit()
		line, err := readLine(in, tool.MaxRequestBytes)
		if ctx.Err() != nil {
			return
		}
		if long, ok := errors.AsType[*lineTooLong](err); ok {
			c.refuse(long.id, jsonrpc.CodeInvalidRequest, tooLargeAdvice, nil)
			continue
		}
		// PowerShell starts what it pipes with a byte order mark.
		if line = bytes.TrimSpace(bytes.TrimPrefix(line, []byte("\ufeff"))); len(line) > 0 {
			c.acceptLine(line)
		}
		if err != nil {
			return
		}
		// A read of stdin blocks its thread, and the request queued behind it would
		// wait until another is woken, or is done with a batch of the record.
		if in.Buffered() == 0 {
			runtime.Gosched()
		}
	}
}

func (c *stdioConn) acceptLine(line []byte) {
	if !json.Valid(line) {
		c.refuse(nil, jsonrpc.CodeParseError, "The line is not valid JSON. Send one JSON-RPC message per line.", nil)
		return
	}
	// Revision 2025-03-26 requires servers to take batches.
	var members []json.RawMessage
	if line[0] != '[' || json.Unmarshal(line, &members) != nil || len(members) == 0 {
		c.accept(line, nil)
		return
	}
	if len(members) > maxBatchLength {
		c.refuse(nil, jsonrpc.CodeInvalidRequest, "A batch may hold at most 32 messages.", nil)
		return
	}
	group := &batch{open: 1}
	for _, member := range members {
		c.accept(member, group)
	}
	c.deliver(nil, group)
}

func (c *stdioConn) accept(raw []byte, group *batch) {
	message, err := jsonrpc.DecodeMessage(raw)
	request, _ := message.(*jsonrpc.Request)
	switch {
	case request == nil && isReply(raw):
		// Answering a bad reply could start an endless exchange of errors.
		if err != nil {
			return
		}
	case request == nil:
		c.refuseIn(group, findID(raw), jsonrpc.CodeInvalidRequest, `The message is not JSON-RPC: it needs "jsonrpc":"2.0" and a method.`, nil)
		return
	case !keepsID(request, raw):
		c.refuseIn(group, findID(raw), jsonrpc.CodeInvalidRequest, "A request's id must be a string or an integer.", nil)
		return
	case !request.IsCall():
		if id, found := cancelledID(request); found {
			c.withdraw(id)
		}
	case c.currentOnly && request.Method == "initialize":
		c.refuseIn(group, findID(raw), mcp.CodeUnsupportedProtocolVersion, currentOnlyAdvice, unsupportedRevision(request))
		return
	case !c.expect(request.ID, len(raw), group):
		c.refuseIn(group, nil, jsonrpc.CodeInvalidRequest, "That request id is already in use.", nil)
		return
	}
	c.messages <- message
}

func isReply(raw []byte) bool {
	var members struct{ Method, Result, Error json.RawMessage }
	return json.Unmarshal(raw, &members) == nil && members.Method == nil && (members.Result != nil || members.Error != nil)
}

// keepsID is false where the host would wait for ever: the SDK takes a null
// id for none, and rounds a fraction.
func keepsID(request *jsonrpc.Request, raw []byte) bool {
	if !request.IsCall() {
		var members struct{ ID json.RawMessage }
		return json.Unmarshal(raw, &members) == nil && (members.ID == nil || strings.HasPrefix(request.Method, "notifications/"))
	}
	decoded, isNumber := request.ID.Raw().(int64)
	if !isNumber {
		return true
	}
	sent, err := strconv.ParseFloat(string(findID(raw)), 64)
	return err != nil || sent == float64(decoded)
}

func unsupportedRevision(initialize *jsonrpc.Request) json.RawMessage {
	var params struct{ ProtocolVersion string }
	_ = json.Unmarshal(initialize.Params, &params) // The refusal stands whatever was asked.
	data, _ := plainjson.Marshal(mcp.UnsupportedProtocolVersionData{Supported: []string{CurrentRevision}, Requested: params.ProtocolVersion})
	return data
}

func (c *stdioConn) refuse(id json.RawMessage, code int64, message string, data json.RawMessage) {
	c.refuseIn(nil, id, code, message, data)
}

// refuseIn answers a message that the SDK never sees. A nil id is sent as null.
func (c *stdioConn) refuseIn(group *batch, id json.RawMessage, code int64, message string, data json.RawMessage) {
	c.join(group)
	c.deliver(encodeRefusal(id, jsonrpc.Error{Code: code, Message: message, Data: data}), group)
}

func encodeRefusal(id json.RawMessage, refusal jsonrpc.Error) []byte {
	reply, _ := plainjson.Marshal(struct { // The id and the data are valid JSON, so this cannot fail.
		Version string          `json:"jsonrpc"`
		ID      json.RawMessage `json:"id"`
		Error   jsonrpc.Error   `json:"error"`
	}{"2.0", id, refusal})
	return reply
}
