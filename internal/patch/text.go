// Package patch changes text: by literal edits, and by patches in the unified
// and "*** Begin Patch" forms. It touches no file.
//
// Callers describe a file as they were shown it: with LF endings, and with
// U+FFFD for bytes that are not UTF-8. Matching uses that shown form, while
// whatever a change does not touch is copied from the raw one.
package patch

import (
	"bytes"
	"strings"
	"unicode/utf8"

	"golang.org/x/text/encoding"

	"gangway/internal/charset"
	"gangway/internal/fault"
)

const (
	// MaxFileBytes is the largest file that a change may produce.
	MaxFileBytes = 64 << 20
	// binaryProbe is how far git, too, looks for a NUL.
	binaryProbe = 8000
	// maxCandidates bounds the line numbers in one error.
	maxCandidates = 20

	byteOrderMark = "\ufeff"
	unknownRune   = "\ufffd"
)

// charsetOf hands the byte order mark, as part of the text, to a caller that
// spells it out, as git does.
func charsetOf(file []byte, spellsBOM bool) charset.Charset {
	if set := charset.Of(file); !spellsBOM || set.BOM != byteOrderMark {
		return set
	}
	return charset.Of(nil)
}

func decode(name string, set charset.Charset, file []byte) (string, error) {
	text, err := set.Decode(file)
	if err == nil && strings.Contains(text[:min(len(text), binaryProbe)], "\x00") {
		return "", fault.New(fault.InvalidRequest, "binary_file", "%q holds NUL bytes: it is binary, or UTF-16 with no byte order mark.", name).
			WithHint("Replace it whole with write_file, or name its charset in edit_file's encoding.").WithPath(name)
	}
	// Decoding replaces what it cannot read, and saving that would lose it.
	if err != nil || set.Encoding != encoding.Nop && !encodesTo(set, text, file) {
		return "", fault.New(fault.InvalidRequest, "unsupported_encoding", "%q is not valid %s, so saving it would change other bytes.", name, set.Name).
			WithHint("Replace it whole with write_file.").WithPath(name)
	}
	return text, nil
}

func encodesTo(set charset.Charset, text string, file []byte) bool {
	encoded, err := set.Encode(text)
	return err == nil && bytes.Equal(encoded, file)
}

func encode(name string, set charset.Charset, text string) ([]byte, error) {
	file, err := set.Encode(text)
	switch {
	case err != nil:
		return nil, fault.New(fault.InvalidRequest, "unsupported_encoding", "The new text has a character that %s cannot store.", set.Name).
			WithHint("Use another character, or replace the whole file with write_file.").WithPath(name)
	case len(file) > MaxFileBytes:
		return nil, tooLarge(name)
	}
	return file, nil
}

func tooLarge(name string) error {
	return fault.New(fault.LimitExceeded, "write_limit", "The change would make %q larger than 64 MiB.", name).
		WithHint("Change a file of that size with a command.").WithPath(name)
}

// shown is raw text in the form that matching uses.
func shown(raw string) string {
	text := strings.ReplaceAll(raw, "\r\n", "\n")
	if utf8.ValidString(text) {
		return text
	}
	text, _ = charset.Of(nil).Displayer().String(text) // It replaces what is invalid, and so cannot fail.
	return text
}

// rawLength is the length of the start of raw whose shown form has n bytes.
func rawLength(raw string, n int) int {
	at := 0
	for n > 0 {
		r, size := utf8.DecodeRuneInString(raw[at:])
		if strings.HasPrefix(raw[at:], "\r\n") {
			size = 2
		}
		// The start of a character that breaks off is shown as one U+FFFD.
		for r == utf8.RuneError && at+size < len(raw) && !utf8.FullRuneInString(raw[at:at+size+1]) {
			size++
		}
		at, n = at+size, n-utf8.RuneLen(r)
	}
	return at
}

// firstEnding is the ending of the first line of raw, or else fallback.
func firstEnding(raw, fallback string) string {
	if _, ending := cutEnding(firstLine(raw)); ending != "" {
		return ending
	}
	return fallback
}

// lastEnding is the last line ending in raw, or else fallback.
func lastEnding(raw, fallback string) string {
	if _, ending := cutEnding(raw[:charset.LineStart(raw, len(raw))]); ending != "" {
		return ending
	}
	return fallback
}

// endsLinesWithCR reports the endings of classic Mac OS, which count as text here.
func endsLinesWithCR(text string) bool {
	return !strings.Contains(text, "\n") && strings.Contains(text, "\r")
}

// cutEnding splits one line from its ending, if it has one.
func cutEnding(line string) (content, ending string) {
	content, ended := strings.CutSuffix(line, "\n")
	if ended {
		content = strings.TrimSuffix(content, "\r")
	}
	return content, line[len(content):]
}

// firstLine includes the line's ending.
func firstLine(text string) string {
	if end := strings.IndexByte(text, '\n'); end >= 0 {
		return text[:end+1]
	}
	return text
}
