package charset

import (
	"strings"
	"unicode/utf8"
)

// Fault finds the first line that shows a decoded file of settings to be in another encoding. It is 0 if none does.
func Fault(text string) (number int, problem string) {
	for line := range strings.Lines(text) {
		switch number++; {
		case strings.Contains(line, "\x00"):
			return number, "it holds NUL bytes, so it is damaged, or is UTF-16 without a byte order mark; save it as UTF-8"
		case !utf8.ValidString(line):
			return number, "it is not saved as UTF-8"
		}
	}
	return 0, ""
}

// LostBackslash reports whether a value looks like a Windows path in which \t or \n was read as an escape.
func LostBackslash(value string) bool {
	const escapes = "\a\b\f\n\r\t\v\x1b"
	start := value[:max(strings.IndexAny(value, `\`+escapes), 0)]
	return strings.ContainsAny(value, escapes) && (start == "~" || start == "." || start == ".." || len(start) == 2 && start[1] == ':')
}

// BackslashAdvice goes with [LostBackslash], for TOML and YAML alike.
const BackslashAdvice = `a backslash in double quotes was read as an escape; write a Windows path in single quotes, as 'C:\temp'`
