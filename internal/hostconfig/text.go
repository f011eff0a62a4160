package hostconfig

import (
	"strings"

	"github.com/tailscale/hujson"

	"gangway/internal/charset"
)

const (
	blanks     = " \t"
	whitespace = " \t\r\n"
)

// literal writes a string or a list of strings, which look the same in JSON and TOML.
func literal(value any) string {
	list, isList := value.([]string)
	if !isList {
		text, _ := value.(string)
		return strings.ReplaceAll(string(hujson.String(text)), "\x7f", `\u007f`) // TOML forbids a bare DEL.
	}
	quoted := make([]string, len(list))
	for i, text := range list {
		quoted[i] = literal(text)
	}
	return "[" + strings.Join(quoted, ", ") + "]"
}

// newlineOf is the ending of the first line.
func newlineOf(text string) string {
	if first, _, _ := strings.Cut(text, "\n"); strings.HasSuffix(first, "\r") {
		return "\r\n"
	}
	return "\n"
}

// lineEnd is just past the line's ending, or else the end of the text.
func lineEnd(text string, at int) int {
	if i := strings.IndexByte(text[at:], '\n'); i >= 0 {
		return at + i + 1
	}
	return len(text)
}

func indentAt(text string, at int) string {
	line := text[charset.LineStart(text, at):]
	return line[:len(line)-len(strings.TrimLeft(line, blanks))]
}

// skip moves forwards over the given characters, and skipBack backwards.
func skip(text string, at int, characters string) int {
	return len(text) - len(strings.TrimLeft(text[at:], characters))
}

func skipBack(text string, at int, characters string) int {
	return len(strings.TrimRight(text[:at], characters))
}

// terminated ends the last line of a text that has any.
func terminated(text, newline string) string {
	if text == "" || strings.HasSuffix(text, "\n") {
		return text
	}
	return text + newline
}
