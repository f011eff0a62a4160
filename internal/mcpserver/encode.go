package mcpserver

import (
	"context"
	"encoding/json"
	"slices"

	"github.com/modelcontextprotocol/go-sdk/jsonrpc"
	"github.com/modelcontextprotocol/go-sdk/mcp"

	"gangway/internal/tool"
)

// standIn is annotated by the SDK in a result's place, but encodes as nothing.
type standIn struct{ *CallResult }

func (standIn) MarshalJSON() ([]byte, error) { return []byte("{}"), nil }

// keepingResults leaves a tool's result for sendResult to encode. The SDK would copy it into new
// memory, which for a large one costs more than all the rest. A batch needs that copy.
func (e *exchange) keepingResults(next mcp.MethodHandler) mcp.MethodHandler {
	return func(ctx context.Context, method string, request mcp.Request) (mcp.Result, error) {
		result, err := next(ctx, method, request)
		if called, _ := result.(*CallResult); called != nil {
			e.update(func() {
				if pending := e.pending[request.GetID()]; pending != nil && pending.group == nil {
					pending.result, result = called, standIn{called}
				}
			})
		}
		return result, err
	}
}

// sendResult writes a reply straight from the encoder's reused buffer, or nothing if it fails.
func (e *exchange) sendResult(id jsonrpc.ID, result *CallResult) error {
	encoder := json.NewEncoder(lineSink{e})
	encoder.SetEscapeHTML(false)
	return encoder.Encode(struct {
		Version string      `json:"jsonrpc"`
		ID      any         `json:"id"`
		Result  *CallResult `json:"result"`
	}{"2.0", id.Raw(), result})
}

// lineSink takes a whole line in each Write, as a json.Encoder gives it.
type lineSink struct{ *exchange }

func (s lineSink) Write(line []byte) (int, error) {
	s.deliver(line[:len(line)-1], nil)
	return len(line), nil
}

// encodeMessage frames a result as it is. The SDK has just encoded that, and
// would scan and copy all of it again, byte by byte.
func encodeMessage(message jsonrpc.Message) ([]byte, error) {
	response, _ := message.(*jsonrpc.Response)
	if response == nil || response.Error != nil || len(response.Result) == 0 {
		return jsonrpc.EncodeMessage(message)
	}
	id, err := tool.Encode(response.ID.Raw())
	framed := slices.Concat([]byte(`{"jsonrpc":"2.0","id":`), id, []byte(`,"result":`), response.Result, []byte("}\n"))
	// The line's end stays behind as spare capacity, so that adding it copies nothing.
	return framed[:len(framed)-1], err
}
