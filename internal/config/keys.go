package config

import (
	"bytes"
	"slices"

	"github.com/pelletier/go-toml/v2/unstable"

	"gangway/internal/charset"
)

// keyPlace is a key, with the tables above it, and the line that it is on.
type keyPlace struct {
	parts []string
	line  int
	// lostBackslash says that its value holds a path which was misread.
	lostBackslash bool
}

// keyScanner counts lines as it goes, since keys come in the order of the text.
type keyScanner struct {
	text         []byte
	offset, line int
	places       []keyPlace
}

// placeKeys lists the keys of a valid TOML text in order, which decoding
// into maps forgets.
func placeKeys(text []byte) []keyPlace {
	scanner := keyScanner{text: text, line: 1}
	var parser unstable.Parser
	var table []string
	for parser.Reset(text); parser.NextExpression(); {
		if node := parser.Expression(); node.Kind == unstable.KeyValue {
			scanner.add(table, node)
		} else {
			table = scanner.add(nil, node)
		}
	}
	return scanner.places
}

func (s *keyScanner) add(table []string, node *unstable.Node) []string {
	parts := slices.Clone(table)
	for key := node.Key(); key.Next(); {
		parts = append(parts, string(key.Node().Data))
		if start := int(key.Node().Raw.Offset); start > s.offset {
			s.line += bytes.Count(s.text[s.offset:start], []byte("\n"))
			s.offset = start
		}
	}
	s.places = append(s.places, keyPlace{parts, s.line, node.Kind == unstable.KeyValue && lostBackslash(node.Value())})
	if node.Kind == unstable.KeyValue && node.Value().Kind == unstable.InlineTable {
		for member := node.Value().Children(); member.Next(); {
			if member.Node().Kind == unstable.KeyValue {
				s.add(parts, member.Node())
			}
		}
	}
	return parts
}

func lostBackslash(value *unstable.Node) bool {
	for item := value.Children(); value.Kind == unstable.Array && item.Next(); {
		if lostBackslash(item.Node()) {
			return true
		}
	}
	return value.Kind == unstable.String && charset.LostBackslash(string(value.Data))
}

// workspaceOrder lists the aliases as the file does, because the first is the default.
func (d *document) workspaceOrder() []string {
	var aliases []string
	seen := map[string]bool{}
	for _, key := range d.keys {
		if len(key.parts) > 1 && key.parts[0] == "workspaces" && !seen[key.parts[1]] {
			seen[key.parts[1]] = true
			aliases = append(aliases, key.parts[1])
		}
	}
	return aliases
}
