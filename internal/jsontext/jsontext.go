// Package jsontext decodes JSON that a person wrote, and says on which line it is wrong.
package jsontext

import (
	"encoding/json"
	"errors"
	"fmt"
	"strconv"
	"strings"
	"unicode/utf8"

	"gangway/internal/charset"
)

// Error is a fault on one line.
type Error struct {
	Line    int
	Problem string
}

func (e *Error) Error() string { return fmt.Sprintf("line %d: %s", e.Line, e.Problem) }

func errorAt(text string, offset int, problem string) *Error {
	return &Error{1 + strings.Count(text[:min(max(offset, 0), len(text))], "\n"), problem}
}

// Check is nil for one JSON value in UTF-8.
func Check(text string) *Error {
	if line, problem := charset.Fault(text); line > 0 {
		return &Error{line, problem}
	}
	wrong, found := errors.AsType[*json.SyntaxError](json.Unmarshal([]byte(text), new(json.RawMessage)))
	if !found {
		return nil
	}
	at := max(int(wrong.Offset)-1, 0)
	problem, before := wrong.Error(), strings.TrimRight(text[:at], " \t\r\n")
	switch r, size := utf8.DecodeRuneInString(text[at:]); {
	case strings.Contains(problem, "end of JSON"):
	case strings.Contains(problem, "after top-level") && size == 1:
		problem = "something follows the closing brace"
	case strings.Contains(problem, "escape"):
		problem = `a backslash must be doubled, as in "C:\\src"`
	case size > 1:
		problem = fmt.Sprintf("unexpected character %#U; outside a string, use plain spaces and straight quotes", r)
	case (r == '}' || r == ']') && strings.HasSuffix(before, ","):
		at, problem = len(before)-1, "JSON allows no comma after the last item"
	case r == '/' || r == '#':
		problem = "JSON allows no comments"
	}
	return errorAt(text, at, problem)
}

// Decode refuses unknown keys, and keeps numbers as they are written. Where a
// key is wrong it still fills in the others, so that a version can be read.
func Decode(text string, target any) error {
	if err := Check(text); err != nil {
		return err
	}
	decoder := json.NewDecoder(strings.NewReader(text))
	decoder.DisallowUnknownFields()
	decoder.UseNumber()
	err := decoder.Decode(target)
	if wrong, found := errors.AsType[*json.UnmarshalTypeError](err); found {
		return errorAt(text, int(wrong.Offset), fmt.Sprintf("%s takes no %s", strconv.Quote(wrong.Field), wrong.Value))
	}
	// The decoder gives no place for an unknown key.
	if name, unknown := strings.CutPrefix(fmt.Sprint(err), "json: unknown field "); unknown {
		return errorAt(text, strings.Index(text, name), "unknown field "+name)
	}
	return err
}
