package hostconfig

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/pelletier/go-toml/v2"
	"github.com/pelletier/go-toml/v2/unstable"

	"gangway/internal/charset"
	"gangway/internal/tomltext"
)

// tomlFormat edits an entry however it is written: under a header, with dotted keys, or inline.
type tomlFormat struct{}

func (tomlFormat) decode(text string, _ []string) (table, error) {
	var decoded table
	err := tomltext.Unmarshal([]byte(text), &decoded)
	if located, ok := errors.AsType[*toml.DecodeError](err); ok {
		line, column := located.Position()
		problem := strings.TrimPrefix(err.Error(), "toml: ")
		// The parser names only the first byte of a character that was pasted from a web page.
		if at := strings.SplitN(text, "\n", line+1)[line-1]; column <= len(at) && at[column-1] >= utf8.RuneSelf {
			if r, _ := utf8.DecodeRuneInString(at[column-1:]); r != utf8.RuneError {
				problem = fmt.Sprintf("unexpected %+q; outside a string, use plain spaces and straight quotes", r)
			}
		}
		if strings.Contains(problem, "escape") {
			problem += "; write a Windows path in single quotes"
		}
		err = fmt.Errorf("line %d, column %d: %s", line, column, problem)
	}
	return decoded, err
}

// statement is a [header] or a key with its value.
type statement struct {
	// path is the whole key, of which the first depth parts are not written here.
	path  []string
	depth int
	// A header spans only its key. A value runs from value to end.
	start, value, end int
	header, inline    bool
}

func (s statement) under(path []string) bool { return hasPrefix(s.path, path) }

func hasPrefix(path, prefix []string) bool {
	return len(path) >= len(prefix) && slices.Equal(path[:len(prefix)], prefix)
}

func statementsOf(text string) ([]statement, error) {
	var all []statement
	var add func(node *unstable.Node, above []string, inline bool) []string
	add = func(node *unstable.Node, above []string, inline bool) []string {
		s := statement{path: slices.Clone(above), depth: len(above), header: node.Kind != unstable.KeyValue, inline: inline}
		for key := node.Key(); key.Next(); {
			if len(s.path) == s.depth {
				s.start = int(key.Node().Raw.Offset)
			}
			s.path = append(s.path, string(key.Node().Data))
			s.end = int(key.Node().Raw.Offset + key.Node().Raw.Length)
		}
		if !s.header {
			s.value, s.end = skip(text, s.end, blanks+"="), int(node.Raw.Offset+node.Raw.Length)
		}
		all = append(all, s)
		if !s.header && node.Value().Kind == unstable.InlineTable {
			for member := node.Value().Children(); member.Next(); {
				add(member.Node(), s.path, true)
			}
		}
		return s.path
	}
	var parser unstable.Parser
	var current []string
	for parser.Reset([]byte(text)); parser.NextExpression(); {
		if node := parser.Expression(); node.Kind == unstable.KeyValue {
			add(node, current, false)
		} else {
			current = add(node, nil, false)
		}
	}
	return all, parser.Error()
}

func (tomlFormat) set(text string, path []string, key string, value any) (string, error) {
	all, err := statementsOf(text)
	if err != nil {
		return "", err
	}
	whole := append(slices.Clone(path), key)
	pair := func(depth int) string { return strings.Join(whole[depth:], ".") + " = " + literal(value) }
	var braces, neighbour *statement
	for _, s := range all {
		switch {
		case s.header && slices.Equal(s.path, path):
			s.depth = len(path)
			neighbour = &s
		case s.header:
		case slices.Equal(s.path, whole):
			return text[:s.value] + literal(value) + text[s.end:], nil
		case hasPrefix(path, s.path):
			braces = &s
		case s.under(path) && s.depth <= len(path) && !s.inline:
			neighbour = &s
		}
	}
	newline := newlineOf(text)
	switch {
	case braces != nil && text[skip(text, braces.value+1, whitespace)] == '}':
		return text[:braces.value] + "{ " + pair(len(braces.path)) + " }" + text[braces.end:], nil
	case braces != nil:
		return text[:braces.value+1] + " " + pair(len(braces.path)) + "," + text[braces.value+1:], nil
	case neighbour != nil:
		at := lineEnd(text, neighbour.end)
		return terminated(text[:at], newline) + indentAt(text, neighbour.start) + pair(neighbour.depth) + newline + text[at:], nil
	case text != "":
		text = terminated(text, newline) + newline
	}
	return text + "[" + strings.Join(path, ".") + "]" + newline + pair(len(path)) + newline, nil
}

// remove leaves comments that stand on lines of their own, which may be about what follows.
func (tomlFormat) remove(text string, path []string) (string, error) {
	all, err := statementsOf(text)
	if err != nil {
		return "", err
	}
	var kept strings.Builder
	done := 0
	for _, s := range all {
		if !s.under(path) || s.start < done {
			continue
		}
		start, end := s.extent(text)
		kept.WriteString(text[done:max(start, done)])
		done = end
		// The last member of an inline table leaves the comma before it behind.
		if s.inline && text[end-1] != ',' {
			rest := strings.TrimSuffix(strings.TrimRight(kept.String(), blanks), ",")
			kept.Reset()
			kept.WriteString(rest)
		}
	}
	return kept.String() + text[done:], nil
}

// extent is what goes with a statement: its comma, or its lines and the blank one above a header.
func (s statement) extent(text string) (start, end int) {
	if s.inline {
		if end = skip(text, s.end, whitespace); text[end] == ',' {
			return skipBack(text, s.start, blanks), end + 1
		}
		return s.start, s.end
	}
	start = charset.LineStart(text, s.start)
	if s.header && start > 0 {
		if above := charset.LineStart(text, start-1); strings.TrimSpace(text[above:start]) == "" {
			start = above
		}
	}
	return start, lineEnd(text, s.end)
}
