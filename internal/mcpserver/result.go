package mcpserver

import (
	"encoding/json"

	"github.com/modelcontextprotocol/go-sdk/jsonrpc"
	"github.com/modelcontextprotocol/go-sdk/mcp"

	"gangway/internal/tool"
)

// CallResult is how tools/call shows a result. It is plain data, which is encoded in
// one pass. The SDK's own types encode themselves, and each level rescans those within it.
type CallResult struct {
	mcp.ResultBase
	Content           []block         `json:"content"`
	StructuredContent json.RawMessage `json:"structuredContent,omitempty"`
	IsError           bool            `json:"isError,omitempty"`
	// ResultType is for the current revision alone.
	ResultType string `json:"resultType,omitempty"`

	size int
}

// block is one item of content. Pointers tell an empty member from one that its type lacks.
type block struct {
	Type     string  `json:"type"`
	Text     *string `json:"text,omitempty"`
	MIMEType *string `json:"mimeType,omitempty"`
	Data     []byte  `json:"data,omitzero"`
	Resource *blob   `json:"resource,omitempty"`
}

type blob struct {
	URI      string `json:"uri"`
	MIMEType string `json:"mimeType,omitempty"`
	Blob     []byte `json:"blob"`
}

// Render gives a result the form that hosts get.
func Render(result tool.Result) *CallResult {
	rendered := &CallResult{StructuredContent: result.Object, size: result.Size()}
	if result.Structured {
		rendered.StructuredContent, rendered.IsError = result.Facts, result.Err != nil
	} else {
		rendered.add(*result.Payload)
		rendered.add(result.More...)
	}
	rendered.add(tool.Text(string(result.Facts)))
	if picture := result.Picture; picture != nil {
		rendered.add(tool.Payload{Data: picture.Data, MIMEType: picture.MIMEType, Image: true})
	}
	return rendered
}

// protocolError is a failure for a method whose result cannot hold one.
func protocolError(code int64, failure tool.Result) *jsonrpc.Error {
	return &jsonrpc.Error{Code: code, Message: failure.Err.Message + " " + failure.Err.Hint, Data: failure.Facts}
}

func (r *CallResult) add(payloads ...tool.Payload) {
	for _, payload := range payloads {
		r.Content = append(r.Content, renderPayload(payload))
	}
}

func renderPayload(payload tool.Payload) block {
	switch {
	case payload.Image && payload.Data == nil:
		return block{Type: "image", MIMEType: &payload.MIMEType, Data: []byte{}}
	case payload.Image:
		return block{Type: "image", MIMEType: &payload.MIMEType, Data: payload.Data}
	case payload.Data == nil:
		return block{Type: "text", Text: &payload.Text}
	case payload.URI == "":
		return block{Type: "audio", MIMEType: &payload.MIMEType, Data: payload.Data}
	}
	return block{Type: "resource", Resource: &blob{URI: payload.URI, MIMEType: payload.MIMEType, Blob: payload.Data}}
}
