package worker

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"

	"gangway/internal/charset"
	"gangway/internal/fault"
	"gangway/internal/platform/smallfile"
)

const (
	maxFileBytes = 256 << 10
	maxDefects   = 20
)

// document is a YAML or JSON file that gathers its defects as it is read.
type document struct {
	path    string
	defects []string
}

// value is one field of a document. Its node is nil if the field is absent.
type value struct {
	doc  *document
	name string
	node *yaml.Node
	// orphan marks a field whose parent has been blamed already.
	orphan bool
}

// open returns the top of a file.
func open(path string) value {
	doc := &document{path: path}
	top, err := parse(path)
	if err != nil {
		doc.defects = []string{fmt.Sprintf("%s: %v", path, err)}
	}
	return value{doc: doc, node: top, orphan: err != nil}
}

func parse(path string) (*yaml.Node, error) {
	text, err := readText(path)
	if located, ok := errors.AsType[*fs.PathError](err); ok {
		return nil, fmt.Errorf("cannot be read: %w", located.Err)
	} else if err != nil {
		return nil, err
	}
	if line, problem := charset.Fault(text); line > 0 {
		return nil, fmt.Errorf("line %d: %s", line, problem)
	}
	// YAML does not have all of JSON's escapes.
	var fromJSON any
	if json.Unmarshal([]byte(text), &fromJSON) == nil {
		var top, placed yaml.Node
		err := top.Encode(fromJSON)
		if yaml.Unmarshal([]byte(text), &placed) == nil && len(placed.Content) > 0 {
			copyLines(&top, placed.Content[0])
		}
		return &top, err
	}
	var file, second yaml.Node
	decoder := yaml.NewDecoder(strings.NewReader(text))
	if err := decoder.Decode(&file); errors.Is(err, io.EOF) {
		return nil, errors.New("is empty")
	} else if err != nil {
		return nil, fmt.Errorf("is not YAML or JSON in UTF-8: %s (look for tabs, no-break spaces, a backslash in double quotes, // comments and a code fence)",
			strings.TrimPrefix(err.Error(), "yaml: "))
	}
	if err := decoder.Decode(&second); !errors.Is(err, io.EOF) && (err != nil || second.Content[0].Tag != "!!null") {
		return nil, errors.New("goes on after its first YAML document")
	}
	return file.Content[0], nil
}

// copyLines gives the nodes of a JSON file the lines and quotes that YAML finds.
func copyLines(to, from *yaml.Node) {
	to.Line, to.Style = from.Line, from.Style
	if to.Kind != yaml.MappingNode {
		for i := range min(len(to.Content), len(from.Content)) {
			copyLines(to.Content[i], from.Content[i])
		}
		return
	}
	placed := map[string][]*yaml.Node{}
	for pair := range slices.Chunk(from.Content, 2) {
		placed[pair[0].Value] = pair
	}
	for pair := range slices.Chunk(to.Content, 2) {
		for i, node := range placed[pair[0].Value] {
			copyLines(pair[i], node)
		}
	}
}

func readText(path string) (string, error) {
	content, err := smallfile.Read(path, maxFileBytes)
	if errors.Is(err, smallfile.ErrTooLarge) {
		return "", fmt.Errorf("is larger than %d KiB", maxFileBytes>>10)
	} else if err != nil {
		return "", err
	}
	return charset.Of(content).Decode(content)
}

func (v value) given() bool { return v.node != nil }

func (v value) blame(format string, args ...any) {
	place := v.doc.path
	if v.given() && v.node.Line > 0 {
		place = fmt.Sprintf("%s:%d", place, v.node.Line)
	}
	if !v.orphan && len(v.doc.defects) < maxDefects {
		v.doc.defects = append(v.doc.defects, fmt.Sprintf("%s: %.200s: %s", place, cmp.Or(v.name, "top level"), fmt.Sprintf(format, args...)))
	}
}

func (v value) needed() value {
	if !v.given() {
		v.blame("is missing")
		v.orphan = true
	}
	return v
}

func (v value) child(name string, node *yaml.Node) value {
	if node != nil && node.Kind == yaml.AliasNode {
		node = node.Alias
	}
	return value{doc: v.doc, name: strings.TrimPrefix(v.name+name, "."), node: node, orphan: v.orphan}
}

// table is a mapping, with its keys in the order of the file.
type table struct {
	value
	keys  []string
	nodes map[string]*yaml.Node
}

// table takes only the valid keys, or any if none is named.
func (v value) table(valid ...string) table {
	t := table{value: v, nodes: map[string]*yaml.Node{}}
	if !v.given() || v.node.Kind != yaml.MappingNode {
		if v.given() {
			v.blame("must be a mapping of keys to values")
		}
		t.orphan = true
		return t
	}
	for pair := range slices.Chunk(v.node.Content, 2) {
		switch key, place := pair[0].Value, v.child("."+pair[0].Value, pair[0]); {
		case t.nodes[key] != nil:
			place.blame("is there twice")
		case valid != nil && !slices.Contains(valid, key):
			place.blame("unknown key; the nearest valid key is %q", fault.Nearest(key, valid))
		default:
			t.keys, t.nodes[key] = append(t.keys, key), pair[1]
		}
	}
	return t
}

func (t table) get(key string) value { return t.child("."+key, t.nodes[key]) }

func (v value) list() (items []value) {
	if !v.given() {
		return nil
	}
	if v.node.Kind != yaml.SequenceNode {
		v.blame("must be a list")
		return nil
	}
	for i, node := range v.node.Content {
		items = append(items, v.child(fmt.Sprintf("[%d]", i), node))
	}
	return items
}

func (v value) is(tags ...string) bool {
	return v.given() && v.node.Kind == yaml.ScalarNode && slices.Contains(tags, v.node.ShortTag())
}

// text may be empty, as an absent field is.
func (v value) text() string {
	switch {
	case !v.given():
	case v.is("!!null"):
		v.blame("has no value")
	case !v.is("!!str", "!!timestamp"):
		v.blame("must be text; put it in quotes")
	case strings.ContainsRune(v.node.Value, 0):
		v.blame("holds a NUL character")
	case v.name == "name" || strings.HasSuffix(v.name, ".description"):
		return v.node.Value
	case v.node.Style == 0 && inCurlyQuotes(v.node.Value):
		v.blame("is in curly quotes, which YAML takes for part of the text; use straight quotes")
	case v.node.Style == yaml.DoubleQuotedStyle && charset.LostBackslash(v.node.Value):
		v.blame("%s", charset.BackslashAdvice)
	default:
		return v.node.Value
	}
	return ""
}

func inCurlyQuotes(text string) bool {
	const quotes = "“”„‘’"
	return strings.TrimLeft(text, quotes) != text && strings.TrimRight(text, quotes) != text
}

// word is text that is not empty if it is given.
func (v value) word() string {
	if v.is("!!str") && v.node.Value == "" {
		v.blame("must not be empty")
	}
	return v.text()
}

func (v value) oneOf(choices ...string) string {
	if v.given() && (!v.is("!!str") || !slices.Contains(choices, v.node.Value)) {
		v.blame("must be %s, not %.64q", strings.Join(choices, " or "), v.node.Value)
		return ""
	}
	return v.text()
}

func (v value) flag(absent bool) bool {
	if v.given() && (!v.is("!!bool") || v.node.Decode(&absent) != nil) {
		v.blame("must be true or false")
	}
	return absent
}

func (v value) integer() (number int) {
	if !v.is("!!int") || v.node.Decode(&number) != nil {
		v.blame("must be a whole number, without quotes")
	}
	return number
}
