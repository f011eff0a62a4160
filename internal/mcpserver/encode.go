package mcpserver

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"io"
	"slices"
	"sync"

	"github.com/modelcontextprotocol/go-sdk/jsonrpc"
	"github.com/modelcontextprotocol/go-sdk/mcp"

	"gangway/internal/charset"
	"gangway/internal/plainjson"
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

// sendResult writes a reply straight from a reused buffer, or nothing if it fails.
func (e *exchange) sendResult(id jsonrpc.ID, result *CallResult) error {
	reply := struct {
		Version string     `json:"jsonrpc"`
		ID      any        `json:"id"`
		Result  CallResult `json:"result"`
	}{"2.0", id.Raw(), *result}
	text := result.Content[0].Text
	if text == nil || len(*text) <= pieceBytes {
		return encoderTo(lineSink{e}).Encode(&reply)
	}
	reply.Result.Content = slices.Concat([]block{{Type: "text", Text: new("")}}, result.Content[1:])
	var frame bytes.Buffer
	if err := encoderTo(&frame).Encode(&reply); err != nil {
		return err
	}
	// Within an id or the server's name, these quotes would be escaped.
	const opening = `"text":"`
	at := bytes.Index(frame.Bytes(), []byte(opening)) + len(opening)
	line := lines.Get().(*bytes.Buffer)
	defer lines.Put(line)
	line.Reset()
	line.Grow(frame.Len() + len(*text)*5/4)
	line.Write(frame.Next(at))
	writeEscaped(line, *text)
	line.Write(frame.Bytes())
	_, err := lineSink{e}.Write(line.Bytes())
	return err
}

// pieceBytes of a long text are encoded at once. The encoder grows its buffer
// by a quarter at a time, and so would allocate five times the whole.
const pieceBytes = 32 << 10

var lines = sync.Pool{New: func() any { return new(bytes.Buffer) }}

// writeEscaped writes what stands between the quotes of a JSON string.
func writeEscaped(line *bytes.Buffer, text string) {
	var quoted bytes.Buffer
	encoder := encoderTo(&quoted)
	for text != "" {
		// Only damaged text has no start of a character to cut at.
		piece := cmp.Or(charset.Head(text, pieceBytes), text)
		quoted.Reset()
		_ = encoder.Encode(piece) // A string always encodes.
		line.Write(quoted.Bytes()[1 : quoted.Len()-len("\"\n")])
		text = text[len(piece):]
	}
}

func encoderTo(w io.Writer) *json.Encoder {
	encoder := json.NewEncoder(w)
	encoder.SetEscapeHTML(false)
	return encoder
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
	id, err := plainjson.Marshal(response.ID.Raw())
	framed := slices.Concat([]byte(`{"jsonrpc":"2.0","id":`), id, []byte(`,"result":`), response.Result, []byte("}\n"))
	// The line's end stays behind as spare capacity, so that adding it copies nothing.
	return framed[:len(framed)-1], err
}
