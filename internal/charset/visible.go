package charset

import (
	"fmt"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"
)

// Visible escapes what could steer a terminal or hide from a reader.
func Visible(text string) string { return escapeBut("", text) }

// VisibleLines is Visible for text whose line ends and tabs are kept.
func VisibleLines(text string) string { return escapeBut("\n\t", text) }

func escapeBut(kept, text string) string {
	var shown strings.Builder
	for _, r := range text {
		if strconv.IsPrint(r) || strings.ContainsRune(kept, r) {
			shown.WriteRune(r)
		} else {
			shown.WriteString(strings.Trim(strconv.QuoteRune(r), "'"))
		}
	}
	return shown.String()
}

// Labelled is one fact for a reader, or "" if there is no text. Further lines
// are marked, so that the text cannot pass for a fact of its own.
func Labelled(label, text string) string {
	if text = strings.TrimRight(text, "\n"); text == "" {
		return ""
	}
	return label + ": " + strings.ReplaceAll(VisibleLines(text), "\n", "\n  | ") + "\n"
}

// VisibleJSON escapes what JSON may leave raw and a terminal would obey or hide. The value stays the same.
func VisibleJSON(encoded []byte) []byte {
	shown := make([]byte, 0, len(encoded))
	for _, r := range string(encoded) {
		if r >= 0x7f && (unicode.IsControl(r) || unicode.Is(unicode.Bidi_Control, r)) {
			shown = fmt.Appendf(shown, `\u%04x`, r)
		} else {
			shown = utf8.AppendRune(shown, r)
		}
	}
	return shown
}
