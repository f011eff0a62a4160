package plugin

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/modelcontextprotocol/go-sdk/jsonrpc"
	"github.com/modelcontextprotocol/go-sdk/mcp"

	"gangway/internal/fault"
	"gangway/internal/plainjson"
)

const (
	reasonToolError = "plugin_error"
	reasonFlood     = "plugin_flood"
	// handshakeRevision is the last that opens with initialize. For latestRevision the SDK asks what the server speaks.
	handshakeRevision = "2025-11-25"
	latestRevision    = ""
	// maxPages of a listing are read, which ends one that goes round in a circle.
	maxPages = 100
)

// server is an MCP server behind any transport.
type server struct {
	session *mcp.ClientSession
	done    chan struct{}
}

// connect offers the server no roots, sampling or forms: it gets nothing but calls.
func (p *Plugin) connect(ctx context.Context, in *instance, transport mcp.Transport, revision string) (server, error) {
	client := mcp.NewClient(&mcp.Implementation{Name: "gangway", Title: "Gangway", Version: p.host.Version}, &mcp.ClientOptions{
		Capabilities:           &mcp.ClientCapabilities{},
		ToolListChangedHandler: func(context.Context, *mcp.ToolListChangedRequest) { in.doubt() },
	})
	session, err := within(ctx, func() (*mcp.ClientSession, error) {
		return client.Connect(ctx, transport, &mcp.ClientSessionOptions{ProtocolVersion: revision})
	})
	if err != nil {
		return server{}, err
	}
	s := server{session, make(chan struct{})}
	go func() {
		defer close(s.done)
		_ = session.Wait() // The transport knows better why it ended.
	}()
	return s, nil
}

func (s server) Done() <-chan struct{} { return s.done }

func (s server) Tools(ctx context.Context) (tools []Tool, _ error) {
	params, size := &mcp.ListToolsParams{}, 0
	for range maxPages {
		page, err := s.session.ListTools(ctx, params)
		if err != nil {
			return nil, err
		}
		for _, t := range page.Tools {
			schema, _ := plainjson.Marshal(t.InputSchema) // It was decoded from JSON.
			tools = append(tools, Tool{Name: t.Name, Description: cmp.Or(t.Description, t.Title), InputSchema: schema})
			size += len(t.Name) + len(t.Description) + len(schema)
		}
		if page.NextCursor == "" {
			return tools, nil
		}
		if params = (&mcp.ListToolsParams{Cursor: page.NextCursor}); size > MaxMessageBytes {
			break
		}
	}
	return nil, fault.New(fault.LimitExceeded, reasonFlood, "Its list of tools has no end.")
}

func (s server) Call(ctx context.Context, request Request) (reply Reply, _ error) {
	params := &mcp.CallToolParams{Name: request.Tool, Arguments: request.Arguments}
	if request.Traceparent != "" {
		params.Meta = mcp.Meta{"traceparent": request.Traceparent}
	}
	result, err := s.session.CallTool(ctx, params)
	if refusal, ok := errors.AsType[*jsonrpc.Error](err); ok && !errors.Is(err, mcp.ErrConnectionClosed) {
		return reply, toolError(refusal.Message)
	} else if err != nil {
		return reply, err
	}
	var texts []string
	for _, content := range result.Content {
		block := blockOf(content)
		reply.Blocks, texts = append(reply.Blocks, block), append(texts, block.Text)
	}
	if result.StructuredContent != nil {
		reply.Structured, _ = plainjson.Marshal(result.StructuredContent) // It was decoded from JSON.
		if len(reply.Blocks) == 0 {
			reply.Blocks, texts = []Block{{Text: string(reply.Structured)}}, []string{string(reply.Structured)}
		}
	}
	if result.IsError {
		return Reply{}, toolError(strings.Join(texts, "\n"))
	}
	return reply, nil
}

func toolError(words string) error {
	return fault.New(fault.ExecutionFailed, reasonToolError, "%s", cmp.Or(strings.TrimSpace(words), "The tool failed, and did not say why.")).
		WithHint("These are the plugin's own words. Correct the call if they say how.")
}

// blockOf turns a link to a resource into text, as a plugin's resources are not served.
func blockOf(content mcp.Content) Block {
	switch c := content.(type) {
	case *mcp.TextContent:
		return Block{Text: c.Text}
	case *mcp.ImageContent:
		return Block{Data: append([]byte{}, c.Data...), MIMEType: c.MIMEType}
	case *mcp.AudioContent:
		return Block{Data: append([]byte{}, c.Data...), MIMEType: c.MIMEType}
	case *mcp.ResourceLink:
		return Block{Text: strings.TrimSpace(fmt.Sprintf("%s: %s %s", c.Name, c.URI, c.Description))}
	case *mcp.EmbeddedResource:
		if r := c.Resource; r != nil && len(r.Blob) > 0 {
			return Block{Data: r.Blob, MIMEType: r.MIMEType, URI: r.URI}
		} else if r != nil {
			return Block{Text: r.Text}
		}
	}
	return Block{Text: "[a block that Gangway cannot pass on]"}
}
