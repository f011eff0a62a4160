package relay

import (
	"bytes"
	"strings"
	"testing"
)

func FuzzFramesAreBoundedAndExact(f *testing.F) {
	f.Add(frame{kindRequest, strings.Repeat("A", idBytes), 3, 9, []byte("abc")}.encode())
	f.Add([]byte("Q"))
	f.Fuzz(func(t *testing.T, encoded []byte) {
		got, ok := decode(encoded)
		if ok && (!bytes.Equal(got.encode(), encoded) || min(got.offset, got.total) < 0 || max(got.offset, got.total) > MaxBytes) {
			t.Fatalf("%q is read as %+v", encoded, got)
		}
	})
}
