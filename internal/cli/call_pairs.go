package cli

import (
	"context"
	"encoding/json"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"unicode/utf8"

	"gangway/internal/app"
	"gangway/internal/plainjson"
	"gangway/internal/tool"
)

// arePairs reports whether a call's words are NAME=VALUE, which no JSON object can be taken for.
func arePairs(words []string) bool {
	return len(words) > 1 || len(words) == 1 && regexp.MustCompile(`^[\w.-]+=`).MatchString(words[0])
}

// findTool also finds one of Gangway's own that is off, and is nil for a name that nothing has.
func findTool(ctx context.Context, a *app.App, name string) *tool.Tool {
	if own := a.Dispatcher.Registered(name); own != nil {
		return own
	}
	a.Dispatcher.Discover(ctx, a.LocalCaller())
	tools := a.Dispatcher.Tools(a.LocalCaller())
	if i := slices.IndexFunc(tools, func(t *tool.Tool) bool { return t.Name == name }); i >= 0 {
		return tools[i]
	}
	return nil
}

// argumentType is the part of a schema that says how to read a word. A plugin's type may be a list.
type argumentType struct {
	Type  any
	Items *argumentType
}

// read keeps text as it is, so that query=404 is no number. What does not fit its type is left for the tool to refuse.
func (t *argumentType) read(word string) any {
	if t == nil || t.Type == nil || strings.Contains(fmt.Sprint(t.Type), "string") || !json.Valid([]byte(word)) {
		return word
	}
	return json.RawMessage(word)
}

// encodePairs turns NAME=VALUE words into the arguments of t, which may be nil.
func encodePairs(t *tool.Tool, words []string) ([]byte, error) {
	var schema struct{ Properties map[string]*argumentType }
	if t != nil {
		_ = json.Unmarshal(t.EncodedInput(), &schema) // What a plugin's schema does not make plain is sent as text.
	}
	args := arguments{}
	for _, word := range words {
		name, value, isPair := strings.Cut(word, "=")
		kind := schema.Properties[name]
		switch earlier, repeated := args[name]; {
		case !isPair:
			return nil, fmt.Errorf("%.64q is not NAME=VALUE; put quotes around JSON, and around a value with spaces", word)
		case !utf8.ValidString(word):
			return nil, fmt.Errorf("%.64q is not UTF-8", word)
		case kind != nil && kind.Type == "array":
			list, _ := earlier.([]any)
			args[name] = append(list, kind.readItems(value)...)
		case repeated:
			return nil, fmt.Errorf("%.64q is given twice, and is not a list", name)
		default:
			args[name] = kind.read(value)
		}
	}
	return plainjson.Marshal(args)
}

// readItems takes a whole JSON list, or else one item.
func (t *argumentType) readItems(word string) (items []any) {
	var whole []json.RawMessage
	if !strings.HasPrefix(word, "[") || json.Unmarshal([]byte(word), &whole) != nil {
		return []any{t.Items.read(word)}
	}
	for _, item := range whole {
		items = append(items, item)
	}
	return items
}
