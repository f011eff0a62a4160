package charset

import (
	"strings"
	"unicode/utf8"
)

// RuneStart is the start of the character that holds the byte at an offset, or the end of the text.
// Among bytes that are no UTF-8 it is the offset itself.
func RuneStart[T string | []byte](text T, at int) int {
	if at >= len(text) {
		return len(text)
	}
	for back := at; back > at-utf8.UTFMax; back-- {
		if back == 0 || utf8.RuneStart(text[back]) {
			return back
		}
	}
	return at
}

// LineStart is the start of the line that holds the byte at an offset.
func LineStart(text string, at int) int { return strings.LastIndexByte(text[:at], '\n') + 1 }

// Head is the longest start of UTF-8 text that fits limit bytes and splits no character.
func Head(text string, limit int) string { return text[:RuneStart(text, limit)] }

// Clip is Head, with an ellipsis if anything was cut.
func Clip(text string, limit int) string {
	if len(text) <= limit {
		return text
	}
	return Head(text, limit) + "…"
}

// Tail is the end of a program's output, as valid UTF-8 of at most limit bytes.
func Tail(text string, limit int) string {
	return strings.ToValidUTF8(text[max(0, len(text)-limit):], "")
}
