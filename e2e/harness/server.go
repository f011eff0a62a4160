package harness

import (
	"context"
	"encoding/json"
	"os/exec"
	"strings"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"gangway/internal/fault"
)

// Args are the arguments of a call.
type Args map[string]any

// Server is a running `gangway stdio` with the SDK's client attached.
type Server struct {
	*mcp.ClientSession
	Machine *Machine
	Process *exec.Cmd
	// Client is set by StartAs and DialAs.
	Client *mcp.Client
}

// Start runs a server until the test ends.
func (m *Machine) Start(flags ...string) *Server {
	m.T.Helper()
	return m.Connect(m.Command(Binary(m.T), append([]string{"stdio"}, flags...)...))
}

// Connect starts a prepared command that serves MCP on stdio.
func (m *Machine) Connect(cmd *exec.Cmd) *Server {
	m.T.Helper()
	cmd.Stderr = m.T.Output()
	client := mcp.NewClient(&mcp.Implementation{Name: "harness", Version: "1"}, nil)
	session, err := client.Connect(context.Background(), &mcp.CommandTransport{Command: cmd}, nil)
	Check(m.T, err)
	m.T.Cleanup(func() { _ = session.Close() }) // A test may have killed it already.
	return &Server{ClientSession: session, Machine: m, Process: cmd}
}

// Reply is a tool's result.
type Reply struct {
	*mcp.CallToolResult
	server *Server
	// Text is the payload of a reading tool.
	Text string
	// Image is the picture that follows the other blocks, if any.
	Image []byte
	// JSON is the last block of text: the structured result, or a reading tool's facts.
	JSON string
	// Fields is JSON, decoded.
	Fields map[string]any
	Error  *fault.Error
}

// Call calls a tool, and checks what the contract promises of every result.
func (s *Server) Call(name string, args Args) *Reply {
	t := s.Machine.T
	t.Helper()
	result, err := s.CallTool(t.Context(), &mcp.CallToolParams{Name: name, Arguments: args})
	Check(t, err)
	reply, blocks := &Reply{CallToolResult: result, server: s}, result.Content
	if picture, ok := blocks[len(blocks)-1].(*mcp.ImageContent); ok {
		reply.Image, blocks = picture.Data, blocks[:len(blocks)-1]
	}
	reply.JSON = blocks[len(blocks)-1].(*mcp.TextContent).Text
	reply.Decode(&reply.Fields)
	if structured := result.StructuredContent != nil; structured != (len(blocks) == 1) {
		t.Fatalf("%s: %d blocks, structured: %v", name, len(result.Content), structured)
	}
	if first, ok := result.Content[0].(*mcp.TextContent); ok && len(blocks) == 2 {
		reply.Text = first.Text
	}
	if result.IsError {
		reply.Decode(&struct{ Error **fault.Error }{&reply.Error})
		if e := reply.Error; e == nil || e.Message == "" || e.Hint == "" || e.Details.Reason == "" || strings.Contains(reply.JSON, s.Machine.Dir) {
			t.Fatalf("%s: the error is incomplete or shows a host path: %s", name, reply.JSON)
		}
	}
	return reply
}

// OK calls a tool that must succeed.
func (s *Server) OK(name string, args Args) *Reply {
	s.Machine.T.Helper()
	reply := s.Call(name, args)
	if reply.IsError {
		s.Machine.T.Fatalf("%s failed: %s", name, reply.JSON)
	}
	return reply
}

// Fails calls a tool that must fail with want, written as "code/reason".
func (s *Server) Fails(name string, args Args, want string) *fault.Error {
	s.Machine.T.Helper()
	reply := s.Call(name, args)
	if !reply.IsError || string(reply.Error.Code)+"/"+reply.Error.Details.Reason != want {
		s.Machine.T.Fatalf("%s: want %s, got %.300s %s", name, want, reply.Text, reply.JSON)
	}
	return reply.Error
}

// Decode fills target from the reply's JSON.
func (r *Reply) Decode(target any) {
	r.server.Machine.T.Helper()
	Check(r.server.Machine.T, json.Unmarshal([]byte(r.JSON), target))
}

// Field is a string in the reply's JSON, or "".
func (r *Reply) Field(name string) string {
	value, _ := r.Fields[name].(string)
	return value
}
