package mask

import (
	"bytes"
	"encoding/base64"
	"encoding/hex"
	"slices"
	"testing"
)

func FuzzNoFormOfAValueIsShown(f *testing.F) {
	f.Add([]byte("hunter2-hunter2"), []byte("hunter2-"), []byte("\r\n"), uint8(0))
	f.Add([]byte("first line\nsecond line\n"), []byte("x"), []byte("é"), uint8(6))
	label := []byte("resource:")
	f.Fuzz(func(t *testing.T, value, before, after []byte, size uint8) {
		// A marker is made of these, and a CR is passed over.
		core := bytes.TrimSpace(value)
		if len(core) < shortestLine || len(value) > 100 || bytes.ContainsAny(core, "[]\r") || bytes.Contains(label, core) {
			return
		}
		set := NewSet(Secret{Name: "", Value: value})
		for _, form := range [][]byte{core, hex.AppendEncode(nil, core), base64.StdEncoding.AppendEncode(nil, core)} {
			var shown bytes.Buffer
			w := set.Writer(&shown)
			for piece := range slices.Chunk(slices.Concat(before, form, after), int(size)+1) {
				_, _ = w.Write(piece)
			}
			if err := w.Close(); err != nil || bytes.Contains(shown.Bytes(), form) || !bytes.Contains(shown.Bytes(), []byte("[resource:]")) {
				t.Fatalf("%q shows in %q: %v", form, shown.Bytes(), err)
			}
		}
	})
}
