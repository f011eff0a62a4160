package search

import (
	"bytes"
	"testing"
	"unicode"
)

func TestANeedleIsFoundAmongItsOwnRarestByte(t *testing.T) {
	table := bytes.Repeat([]byte("0x1, "), 2*detourBytes/5)
	for _, n := range []needle{{text: "Exceed"}, {text: "exceed", folded: true}, {text: "x1x"}} {
		planted := n.text
		if n.folded {
			planted = "ExCEED"
		}
		probes := probesFor([]needle{n})
		if at := firstOf(probes, table, 0); at != len(table) {
			t.Fatalf("%+v is found at %d, where it is not", n, at)
		}
		// These cover both ends of the first detour, and the end of the text.
		for _, from := range []int{0, detourBytes, len(table) - 300 - len(planted)} {
			for want := from; want <= from+300; want++ {
				text := bytes.Clone(table)
				copy(text[want:], planted)
				if at := firstOf(probes, text, 0); at != bytes.Index(text, []byte(planted)) {
					t.Fatalf("%+v at %d is found at %d", n, want, at)
				}
			}
		}
	}
}

func TestACaseBlindNeedleFindsEveryCaseOfEveryLetter(t *testing.T) {
	for _, letters := range unicode.CaseRanges {
		for r := rune(letters.Lo); r <= rune(letters.Hi); r++ {
			probes := probesFor(literalNeedles([]rune{foldCase(r), 'Z', 'Q'}, true))
			if text := []byte(string(r) + "zQ"); firstOf(probes, text, 0) == len(text) {
				t.Errorf("%q is not found by %+v", text, probes[0].needle)
			}
		}
	}
}
