package mcpserver

import (
	"bufio"
	"bytes"
	"encoding/json"
	"errors"
	"testing"
)

func FuzzLinesAreKeptOrRefusedWhole(f *testing.F) {
	f.Add([]byte("{\"id\":1}\r\n\n{\"params\":{\"id\":2,\"a\":\"}\\\"\"},\"id\":\"x\"}\nlast"), uint8(12))
	f.Fuzz(func(t *testing.T, stream []byte, limit uint8) {
		in := bufio.NewReaderSize(bytes.NewReader(stream), 16)
		for want := range bytes.Lines(stream) {
			got, err := readLine(in, int(limit))
			long, refused := errors.AsType[*lineTooLong](err)
			switch {
			case refused && (len(want) <= int(limit) || !bytes.Equal(long.id, findID(want))):
				t.Fatalf("%q is refused with the id %s", want, long.id)
			case !refused && (!bytes.Equal(got, want) || len(bytes.TrimRight(got, "\r\n")) > int(limit)):
				t.Fatalf("%q is read as %q", want, got)
			}
		}
	})
}

func FuzzRefusalsFindTheID(f *testing.F) {
	f.Add([]byte(`{"params":{"id":2,"a":["}\""]},"id":"x,y"}`))
	f.Add([]byte(`{"id":-1.5}`))
	f.Add([]byte(`{"id":null,"a":[{"id":1}]}`))
	f.Fuzz(func(t *testing.T, message []byte) {
		if id := findID(message); id != nil && !json.Valid(id) {
			t.Fatalf("the id of %q is %q", message, id)
		}
		var members map[string]json.RawMessage
		if json.Unmarshal(message, &members) != nil || len(members["id"]) > longestIDMember/2 {
			return
		}
		// As a host writes it: each key once, and with no needless escape.
		written, _ := json.Marshal(members)
		_ = json.Unmarshal(written, &members)
		want := members["id"]
		if want != nil && !bytes.ContainsAny(want[:1], `"-0123456789`) {
			want = nil
		}
		if got := findID(written); len(want) < longestIDMember/2 && !bytes.Equal(got, want) {
			t.Fatalf("the id of %s is %s", written, got)
		}
	})
}
