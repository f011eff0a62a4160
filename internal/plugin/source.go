// Package plugin mounts other servers' tools. It starts each plugin on first
// use, and keeps one that is dead, slow or unruly from harming anything else.
package plugin

import (
	"context"
	"encoding/json"
	"net/http"

	"gangway/internal/config"
)

// MaxMessageBytes bounds what a Source reads for one reply.
const MaxMessageBytes = 8 << 20

// Source is a plugin that has started: an MCP server, or an HTTP API. Its
// caller applies the allow-list, profile and timeout, checks arguments against
// the schema, masks credentials and cuts long text. Calls come side by side.
type Source interface {
	Tools(context.Context) ([]Tool, error)
	// Call fails with a *fault.Error if it can say what went wrong.
	Call(context.Context, Request) (Reply, error)
	// Done is closed if the source has died, and is nil for one that cannot.
	Done() <-chan struct{}
	Close()
}

// Tool is a tool as its plugin describes it, without the prefix.
type Tool struct {
	Name        string `json:"name"`
	Description string `json:"description,omitempty"`
	// InputSchema is a JSON Schema of type object.
	InputSchema json.RawMessage `json:"input_schema"`
}

// Request is one call of a plugin's tool.
type Request struct {
	Tool string
	// Arguments is a JSON object.
	Arguments json.RawMessage
	// Traceparent is the call's W3C trace context, or empty.
	Traceparent string
}

// Reply is what a tool gave back.
type Reply struct {
	Blocks []Block
	// Structured, if set, is a JSON value that the blocks repeat.
	Structured json.RawMessage
}

// Block is text, unless it has Data. Data is an image or a sound if MIMEType
// says so and there is no URI, and otherwise a file.
type Block struct {
	Text     string `json:"text,omitempty"`
	Data     []byte `json:"data,omitempty"`
	MIMEType string `json:"mime_type,omitempty"`
	URI      string `json:"uri,omitempty"`
}

// Endpoint is where an HTTP plugin is reached. Header holds its credentials.
type Endpoint struct {
	URL    string
	Header http.Header
}

// Definition is a plugin that a file describes.
type Definition struct {
	// Defaults gives the URL, Headers, Tools, ReadOnly, Profile, WriteProfile
	// and TimeoutSeconds that the owner's table leaves out.
	Defaults config.Plugin
	// Open is nil if the address is that of an MCP server. It does not connect.
	Open func(Endpoint) (Source, error)
}

// Loader reads a definition: a shipped one by its name, or a file by its absolute path.
type Loader func(definition string) (Definition, error)
