package hostconfig

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/tailscale/hujson"
)

// jsonFormat is JSON, with the comments and trailing commas that some hosts allow.
type jsonFormat struct{}

// parseJSON also returns the text that it parsed, in which a file that holds
// only comments, or nothing, has gained its braces.
func parseJSON(text string) (hujson.Value, string, error) {
	newline := newlineOf(text)
	// The parser wants a line break after a last comment.
	root, err := hujson.Parse([]byte(text + "\n"))
	if err != nil {
		filled := terminated(text, newline) + "{}" + newline
		if empty, again := hujson.Parse([]byte(filled)); again == nil {
			return empty, filled, nil
		}
		// What follows "invalid literal" is the value itself, which may be a secret.
		problem, _, cut := strings.Cut(strings.TrimPrefix(err.Error(), "hujson: "), "invalid literal")
		if cut {
			problem += "a value is not JSON (text needs straight double quotes, and each backslash doubled)"
		} else if strings.ContainsAny(problem, "“”‘’") {
			problem += "; use straight double quotes"
		}
		return root, text, errors.New(problem)
	}
	if root.Value.Kind() != '{' {
		return root, text, errors.New("it must hold one JSON object")
	}
	return root, text, nil
}

func (jsonFormat) decode(text string, path []string) (table, error) {
	root, _, err := parseJSON(text)
	if err != nil {
		return nil, err
	}
	// Hosts differ on which of two equal keys counts.
	for depth, value := 0, &root; depth < len(path); depth++ {
		members := membersOf(value)
		i := indexOf(members, path[depth])
		if i < 0 {
			break
		}
		if twin := indexOf(members[i+1:], path[depth]); twin >= 0 {
			return nil, fmt.Errorf("line %d: the key %q appears twice", 1+strings.Count(text[:members[i+1+twin].Name.StartOffset], "\n"), path[depth])
		}
		value = &members[i].Value
	}
	root.Standardize()
	var decoded table
	return decoded, json.Unmarshal(root.Pack(), &decoded)
}

func membersOf(value *hujson.Value) []hujson.ObjectMember {
	if object, ok := value.Value.(*hujson.Object); ok {
		return object.Members
	}
	return nil
}

func indexOf(members []hujson.ObjectMember, key string) int {
	return slices.IndexFunc(members, func(m hujson.ObjectMember) bool {
		name, _ := m.Name.Value.(hujson.Literal)
		return name.String() == key
	})
}

// set makes one missing object of the path at a time.
func (f jsonFormat) set(text string, path []string, key string, value any) (string, error) {
	root, text, err := parseJSON(text)
	if err != nil {
		return "", err
	}
	layout := layoutOf(text, &root)
	object := &root
	for _, step := range path {
		members := membersOf(object)
		i := indexOf(members, step)
		if i < 0 || members[i].Value.Value.Kind() != '{' {
			return f.set(layout.put(text, object, step, "{}"), path, key, value)
		}
		object = &members[i].Value
	}
	return layout.put(text, object, key, literal(value)), nil
}

// jsonLayout is a file's own way of writing a member.
type jsonLayout struct {
	newline, indent string
	oneLine         bool
}

func layoutOf(text string, root *hujson.Value) jsonLayout {
	layout := jsonLayout{newline: newlineOf(text), indent: "  "}
	if members := membersOf(root); len(members) > 0 {
		layout.indent = cmp.Or(indentAt(text, members[0].Name.StartOffset), layout.indent)
		layout.oneLine = !strings.Contains(text[root.StartOffset:root.EndOffset], "\n")
	}
	return layout
}

// put replaces a member's value, or adds the member at the end of the object.
func (l jsonLayout) put(text string, object *hujson.Value, key, value string) string {
	members := membersOf(object)
	if i := indexOf(members, key); i >= 0 {
		return text[:members[i].Value.StartOffset] + value + text[members[i].Value.EndOffset:]
	}
	member := literal(key) + ": " + value
	outer := indentAt(text, object.StartOffset)
	indent := outer + l.indent
	ownLines := strings.Contains(text[object.StartOffset:object.EndOffset], "\n")

	// The member goes after any last comment, and before the break that leads to the brace.
	brace := object.EndOffset - 1
	at := skipBack(text, brace, whitespace)
	if lineBreak := strings.IndexAny(text[at:brace], "\r\n"); lineBreak >= 0 {
		at += lineBreak
	}
	head := text[:at]
	if len(members) > 0 {
		last := members[len(members)-1]
		if hasTrailingComma(members) {
			member += ","
		} else {
			head = text[:last.Value.EndOffset] + "," + text[last.Value.EndOffset:at]
		}
		if last.Name.StartOffset > lineEnd(text, object.StartOffset) {
			indent = indentAt(text, last.Name.StartOffset)
		}
	}
	switch {
	case ownLines:
		return head + l.newline + indent + member + text[at:]
	case len(members) > 0:
		return head + " " + member + text[at:]
	case l.oneLine:
		return head + member + text[at:]
	}
	return head + l.newline + indent + member + l.newline + outer + text[brace:]
}

func hasTrailingComma(members []hujson.ObjectMember) bool {
	return members[len(members)-1].Value.AfterExtra != nil
}

func commaAfter(member hujson.ObjectMember) int {
	return member.Value.EndOffset + len(member.Value.AfterExtra)
}

func (jsonFormat) remove(text string, path []string) (string, error) {
	object, text, err := parseJSON(text)
	if err != nil {
		return "", err
	}
	top := membersOf(&object)
	if i := indexOf(top, path[0]); i >= 0 {
		object = top[i].Value
		if i := indexOf(membersOf(&object), path[1]); i >= 0 {
			return withoutMember(text, &object, i), nil
		}
	}
	return text, nil
}

func withoutMember(text string, object *hujson.Value, i int) string {
	members := membersOf(object)
	start, end := members[i].Name.StartOffset, members[i].Value.EndOffset
	head, tail := text[:start], text[end:]
	if comma := commaAfter(members[i]); i < len(members)-1 || hasTrailingComma(members) {
		tail = text[end:comma] + text[comma+1:]
	} else if i > 0 {
		comma := commaAfter(members[i-1])
		head = text[:comma] + text[comma+1:start]
	}
	if len(members) == 1 && skipBack(head, len(head), whitespace) == object.StartOffset+1 && tail[skip(tail, 0, whitespace)] == '}' {
		return text[:object.StartOffset] + "{}" + text[object.EndOffset:]
	}
	// A line that held only the member goes with it. Any other break may end a comment.
	switch trimmed := strings.TrimRight(head, blanks); {
	case !strings.HasSuffix(trimmed, "\n"):
		return trimmed + tail
	case skip(tail, 0, whitespace) >= lineEnd(tail, 0):
		return trimmed + tail[lineEnd(tail, 0):]
	}
	return head + strings.TrimLeft(tail, blanks)
}
