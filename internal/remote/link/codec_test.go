package link

import (
	"encoding/json"
	"reflect"
	"runtime"
	"slices"
	"testing"
	"time"

	"gangway/internal/dispatch"
	"gangway/internal/fault"
	"gangway/internal/ident"
	"gangway/internal/mcpserver"
	"gangway/internal/plainjson"
	"gangway/internal/policy"
	"gangway/internal/tool"
)

func TestEveryFactOfARequestCrosses(t *testing.T) {
	bubble(t, func(t *testing.T) {
		sent := dispatch.Request{
			Caller: policy.Caller{Account: "ada", Profile: policy.Edit, Remote: true, Epoch: 3}, Transport: "http", Tool: "write",
			Arguments: []byte(`{"a": "<é>"}`), MayDefer: true, MayAsk: true, WaitUntil: time.Now().Add(time.Second),
			Answer: &dispatch.Answer{State: "s", Filled: tool.Filled{}}, Traceparent: "00-parent",
		}
		for field, value := range reflect.ValueOf(sent).Fields() {
			if value.IsZero() && !slices.Contains([]string{"Local", "Throttle", "Disconnected"}, field.Name) {
				t.Errorf("Request.%s is new: carry it in callHead, or list it here", field.Name)
			}
		}
		local := sent
		local.Local = true
		if _, got, err := decodeCall(NewKeyring().Sign(machineID, local)); err != nil || !reflect.DeepEqual(got, sent) {
			t.Errorf("got %+v: %v", got, err)
		}
	})
}

func results() []tool.Result {
	facts, now := json.RawMessage(`{"a":"<é>"}`), time.Unix(1e9, 5).UTC()
	return []tool.Result{
		{Facts: facts, Structured: true},
		{Facts: facts, Structured: true, Task: &tool.Task{ID: "j", State: tool.TaskWorking, Message: "m", CreatedAt: now, UpdatedAt: now, KeptFor: time.Hour, Deferred: true}},
		{Facts: facts, Payload: &tool.Payload{}},
		{Facts: facts, Payload: &tool.Payload{Text: "a\x00\xe9\r\n"}},
		{Facts: facts, Payload: &tool.Payload{Data: []byte{}, MIMEType: "a/b", URI: "u"}},
		{Facts: facts, Payload: &tool.Payload{Data: []byte{1}, Image: true, MIMEType: "image/png"}},
		{Facts: facts, Payload: &tool.Payload{Text: "tree"}, Picture: &tool.Picture{Data: []byte{1, 2}, MIMEType: "image/png"}},
		{Facts: facts, Structured: true, Picture: &tool.Picture{Data: []byte{3}, MIMEType: "image/jpeg"}},
		{Form: &tool.Form{Key: "k", Message: "m", State: "s", Wait: time.Second, Fields: []tool.Field{{Name: "n", Choices: []tool.Choice{{Value: "v"}}}}}},
		tool.Failure(fault.New(fault.Conflict, "r", "m").WithHint("h").WithLines(2).AfterSideEffects()).WithNotice("n"),
	}
}

func TestResultsCrossUnchanged(t *testing.T) {
	for _, sent := range results() {
		if got := DecodeResult(EncodeResult(sent)); !reflect.DeepEqual(got, sent) {
			t.Errorf("sent %+v, got %+v", sent, got)
		}
	}
}

// Other releases speak these bytes.
func TestTheWireStaysAsReleased(t *testing.T) {
	const head = `{"machine":"m","nonce":"AQ==","issued":1,"expires":2,"caller":{"account":"ada","profile":"edit","epoch":1},"transport":"","tool":"write"}`
	call := encodeCall(callHead{Machine: "m", Nonce: []byte{1}, Issued: 1, Expires: 2}, writeBy("ada", 1))
	if got := string(call[64:]); got != "\x00\x00\x00"+string([]byte{byte(len(head))})+head+`{"path":"a"}` {
		t.Errorf("%q", got)
	}
	if got := string(frame(kindResult, 1, 2, EncodeResult(results()[5]))); got != "\x08\x00\x00\x00\x01\x00\x00\x00\x02\x00\x00\x00\x4b"+
		`{"facts":12,"payload":{"binary":true,"image":true,"mime_type":"image/png"}}{"a":"<é>"}`+"\x01" {
		t.Errorf("%q", got)
	}
}

func FuzzAnyReplyCanBeShown(f *testing.F) {
	for _, result := range results() {
		f.Add(EncodeResult(result))
	}
	for _, head := range []resultHead{{Facts: -1}, {Facts: 1}, {Facts: 9}, {Facts: 2, Failed: true}, {Facts: 2, Task: &taskHead{}},
		{Facts: 2, Picture: &pictureHead{Length: 1}}, {Facts: 2, Picture: &pictureHead{Length: -1}}} {
		f.Add(append(appendHead(nil, head, 0), "{}"...))
	}
	f.Add([]byte{})
	f.Fuzz(func(t *testing.T, reply []byte) {
		if result := DecodeResult(reply); result.Form == nil {
			_, err := json.Marshal(mcpserver.Render(result))
			check(t, err)
		}
	})
}

func TestAlikeMachinesShareACatalogue(t *testing.T) {
	all, _, err := describe(t.Context(), backend(nil), policy.Caller{Profile: policy.Full})
	check(t, err)
	encoded, _ := plainjson.Marshal(all)
	var catalogues Catalogues
	first, err := catalogues.Add(encoded)
	check(t, err)
	if second, _ := catalogues.Add(slices.Clone(encoded)); second != first || len(all.Tools) != 2 {
		t.Errorf("there are two copies, of %d tools", len(all.Tools))
	}
	if len(first.Tools(policy.Review)) != 1 || len(first.Tools(policy.Full)) != 2 || first.Tools("other") != nil {
		t.Errorf("the roles have %v", first.byRole)
	}
	if runtime.GC(); catalogues.Get(ident.Digest([]byte(encoded))) != nil {
		t.Error("a catalogue that nobody holds was kept")
	}
	for _, bad := range []string{
		`[`, `{"tools":[{"name":"a b","input_schema":{"type":"object"}}]}`, `{"tools":[{"name":"a"}]}`,
		`{"tools":[{"name":"a","input_schema":{"type":"object","properties":[]}}]}`, `{"roles":{"full":[0]}}`,
		`{"tools":[{"name":"a","input_schema":{"type":"object"}}],"roles":{"full":[0,0]}}`,
	} {
		if _, err := catalogues.Add([]byte(bad)); err == nil {
			t.Errorf("took %s", bad)
		}
	}
}

func TestGatewayURLs(t *testing.T) {
	for text, want := range map[string]string{
		"https://g.example/mcp": "https://g.example", "WSS://g.example:8/a/": "https://g.example:8/a", "http://[::1]:8": "http://[::1]:8",
		"ws://localhost": "http://localhost", "http://127.0.0.2": "http://127.0.0.2",
		"http://g.example": "tls_required", "http://localhost.example": "tls_required", "http://127.0.0.1.example": "tls_required",
		"g.example": "gateway_url", "g.example:443": "gateway_url", "https://a:b@g.example": "gateway_url", "https://": "gateway_url", "%": "gateway_url",
	} {
		u, err := ParseGateway(text, false)
		if err == nil && u.String() != want || err != nil && fault.From(err).Details.Reason != want {
			t.Errorf("%s: %v, %v", text, u, err)
		}
	}
}

func TestBackoffGrowsAndIsSpread(t *testing.T) {
	seen := map[time.Duration]bool{}
	for range 100 {
		first, late := backoff(0), backoff(1000)
		if seen[late] = true; first <= 0 || first > shortestBackoff || late < longestBackoff/4 || late > longestBackoff {
			t.Fatal(first, late)
		}
	}
	if len(seen) < 50 {
		t.Errorf("only %d different waits", len(seen))
	}
}
