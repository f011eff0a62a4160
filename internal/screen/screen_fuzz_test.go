package screen

import (
	"bytes"
	"testing"
)

func FuzzTextDoesNotDependOnWrites(f *testing.F) {
	for _, seed := range []string{"a\r\nb\n", "10%\r20%\x1b[K\n", "\x1b[31mé\x1b[0m", "\x1b]0;title\ax\x1b[2;5Hy\x1b[2J", "\x1b[2;4r\x1bM\x1b[3L\x1b[9@\x1b7\x1b8\b\xe9"} {
		f.Add([]byte(seed), uint8(1), true)
		f.Add([]byte(seed), uint8(3), false)
	}
	f.Fuzz(func(t *testing.T, output []byte, size uint8, terminal bool) {
		whole, pieces := New(terminal), New(terminal)
		if used := whole.Draw(output, len(output), true); used != len(output) {
			t.Fatalf("%d of the bytes of %q were drawn", used, output)
		}
		done := 0
		for end := 0; end < len(output); {
			end = min(end+int(size)+1, len(output))
			done += pieces.Draw(output[done:end], end-done, end == len(output))
		}
		text := whole.Take()
		if got := pieces.Take(); !bytes.Equal(got, text) {
			t.Fatalf("%q gives %q at once, and %q in pieces", output, text, got)
		}
		if !Plain(text, terminal) {
			t.Fatalf("%q leaves a control in %q", output, text)
		}
		if Plain(output, terminal) && !terminal && !bytes.Equal(text, output) {
			t.Fatalf("the plain %q became %q", output, text)
		}
	})
}
