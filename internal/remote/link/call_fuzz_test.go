package link

import (
	"reflect"
	"testing"

	"gangway/internal/dispatch"
)

func FuzzACallReadsTheSameWhenSentOn(f *testing.F) {
	f.Add(encodeCall(callHead{Machine: "m", Issued: 1}, dispatch.Request{Tool: "read_file", Arguments: []byte(`{"path":"é"}`), MayAsk: true}))
	f.Add([]byte{})
	f.Fuzz(func(t *testing.T, call []byte) {
		head, request, err := decodeCall(call)
		if err != nil {
			return
		}
		again, sent, err := decodeCall(encodeCall(head, request))
		if err != nil || again.Machine != head.Machine || again.Expires != head.Expires || sent.Tool != request.Tool ||
			sent.Caller.Profile != request.Caller.Profile || !reflect.DeepEqual(sent.Arguments, request.Arguments) {
			t.Fatalf("%+v is sent on as %+v: %v", request, sent, err)
		}
	})
}
