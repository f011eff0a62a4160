package mcpserver

import (
	"encoding/json"
	"reflect"
	"strings"
	"testing"

	"github.com/modelcontextprotocol/go-sdk/jsonrpc"
	"github.com/modelcontextprotocol/go-sdk/mcp"

	"gangway/internal/fault"
	"gangway/internal/plainjson"
	"gangway/internal/tool"
)

func meaningOf(t *testing.T, value any) (meaning any) {
	t.Helper()
	encoded, err := plainjson.Marshal(value)
	if err == nil {
		err = json.Unmarshal(encoded, &meaning)
	}
	if err != nil {
		t.Fatal(err)
	}
	return meaning
}

func TestResultsMeanWhatTheSDKsTypesWould(t *testing.T) {
	const odd = "<a>\"\\\n\x00\u2028é\xff"
	facts, data := json.RawMessage(`{"n":1}`), []byte{0, 255}
	factsBlock := &mcp.TextContent{Text: string(facts)}
	failure := tool.Failure(fault.New(fault.NotFound, "gone", "It is gone."))
	for name, c := range map[string]struct {
		result tool.Result
		want   mcp.CallToolResult
	}{
		"structured": {
			tool.Result{Facts: facts, Structured: true, Picture: &tool.Picture{Data: data, MIMEType: "image/png"}},
			mcp.CallToolResult{Content: []mcp.Content{factsBlock, &mcp.ImageContent{Data: data, MIMEType: "image/png"}}, StructuredContent: facts},
		},
		"failed": {
			failure,
			mcp.CallToolResult{Content: []mcp.Content{&mcp.TextContent{Text: string(failure.Facts)}}, StructuredContent: failure.Facts, IsError: true},
		},
		"empty": {
			tool.Result{Facts: facts, Payload: &tool.Payload{}, More: []tool.Payload{{Image: true}, {Data: []byte{}}, {Data: []byte{}, URI: "a:b"}}},
			mcp.CallToolResult{Content: []mcp.Content{
				&mcp.TextContent{}, &mcp.ImageContent{}, &mcp.AudioContent{},
				&mcp.EmbeddedResource{Resource: &mcp.ResourceContents{URI: "a:b", Blob: []byte{}}}, factsBlock,
			}},
		},
		"mixed": {
			tool.Result{Facts: facts, Object: json.RawMessage("{\"a\":\n[]}"), Payload: &tool.Payload{Text: odd, MIMEType: "text/plain", URI: "a:b"}, More: []tool.Payload{
				{Data: data, MIMEType: "audio/wav"}, {Data: data, MIMEType: "application/zip", URI: "a:c"},
			}},
			mcp.CallToolResult{StructuredContent: json.RawMessage(`{"a":[]}`), Content: []mcp.Content{
				&mcp.TextContent{Text: odd}, &mcp.AudioContent{Data: data, MIMEType: "audio/wav"},
				&mcp.EmbeddedResource{Resource: &mcp.ResourceContents{URI: "a:c", MIMEType: "application/zip", Blob: data}}, factsBlock,
			}},
		},
	} {
		if got, want := meaningOf(t, Render(c.result)), meaningOf(t, &c.want); !reflect.DeepEqual(got, want) {
			t.Errorf("%s:\n got %v\nwant %v", name, got, want)
		}
	}
}

func TestRepliesAreFramedAsTheSDKWould(t *testing.T) {
	for _, raw := range []any{"", "a\"<\n", float64(0), float64(-7), float64(1 << 53)} {
		id, err := jsonrpc.MakeID(raw)
		if err != nil {
			t.Fatal(err)
		}
		for _, reply := range []*jsonrpc.Response{{ID: id, Result: json.RawMessage(`{"a":"<"}`)}, {ID: id, Error: &jsonrpc.Error{Code: 1}}} {
			got, gotErr := encodeMessage(reply)
			if want, err := jsonrpc.EncodeMessage(reply); string(got) != string(want) || gotErr != nil || err != nil {
				t.Errorf("got %s, %v; want %s, %v", got, gotErr, want, err)
			}
		}
	}
}

func TestALongTextIsEncodedAsAShortOne(t *testing.T) {
	id, _ := jsonrpc.MakeID(`"text":"`)
	for _, unit := range []string{"a", "é😀\u2028", "\"\\\n\x00<", "\x80", "a\xf0\x9f"} {
		for shift := range 4 {
			result := Render(tool.Result{Facts: json.RawMessage("{}"), Payload: &tool.Payload{Text: "xxx"[:shift] + strings.Repeat(unit, 3*pieceBytes/len(unit))}})
			var got, want strings.Builder
			encoded, _ := json.Marshal(id.Raw())
			if err := encoderTo(&want).Encode(result); err != nil {
				t.Fatal(err)
			}
			err := newExchange(&got, nil).sendResult(id, result)
			if err != nil || got.String() != `{"jsonrpc":"2.0","id":`+string(encoded)+`,"result":`+strings.TrimSpace(want.String())+"}\n" {
				t.Errorf("%q after %d: %.200q, %v", unit, shift, got.String(), err)
			}
		}
	}
}
