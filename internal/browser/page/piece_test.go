package page

import (
	"math/rand/v2"
	"strings"
	"testing"
	"unicode/utf8"
)

func TestPiecesAddUp(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	letters := []rune("ab é你😀\n")
	for range 500 {
		runes := make([]rune, random.IntN(200))
		for i := range runes {
			runes[i] = letters[random.IntN(len(letters))]
		}
		text, limit := string(runes), 1+random.IntN(40)
		var joined strings.Builder
		for offset, more := 0, true; more; more = offset != 0 {
			var part string
			if part, offset = piece(text, offset, limit); !utf8.ValidString(part) || len(part) > max(limit, utf8.UTFMax) {
				t.Fatalf("a piece of %q within %d is %q", text, limit, part)
			}
			joined.WriteString(part)
		}
		if joined.String() != text {
			t.Fatalf("the pieces of %q within %d make %q", text, limit, &joined)
		}
	}
	if part, next := piece("short", 99, 10); part != "" || next != 0 {
		t.Errorf("past the end: %q, %d", part, next)
	}
}
