package httpapi

import (
	"fmt"
	"net/url"
	"regexp"
	"strings"
	"sync"
)

const (
	namePattern = `[A-Za-z_][A-Za-z0-9_-]*`
	nameRule    = "a name has letters, digits, '_' and '-', and starts with a letter or '_'"
)

// placeholder matches {name}, and {{name}}, which stands for that text. Other braces are plain.
var placeholder = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`\{\{` + namePattern + `\}\}|\{` + namePattern + `\}`)
})

func isName(name string) bool {
	return !strings.HasPrefix(name, "{") && placeholder().FindString("{"+name+"}") == "{"+name+"}"
}

// expand makes one pass, so a value is never read as a template.
func expand(template string, text func(name string) string) string {
	return placeholder().ReplaceAllStringFunc(template, func(match string) string {
		inner := match[1 : len(match)-1]
		if inner[0] == '{' {
			return inner
		}
		return text(inner)
	})
}

func placeholdersIn(template string) (names []string) {
	expand(template, func(name string) string {
		names = append(names, name)
		return ""
	})
	return names
}

// values are a call's arguments, without the optional ones that it left out.
type values map[string]any

// fill gives a lone placeholder's value with its type, and otherwise text.
// It reports false if the template needs an argument that was left out.
func (v values) fill(template string) (any, bool) {
	names := placeholdersIn(template)
	for _, name := range names {
		if v[name] == nil {
			return nil, false
		}
	}
	if len(names) == 1 && template == "{"+names[0]+"}" {
		return v[names[0]], true
	}
	return expand(template, func(name string) string { return fmt.Sprint(v[name]) }), true
}

// fields fills a query, a form or headers. An array repeats its key.
func (v values) fields(templates map[string]string) url.Values {
	fields := url.Values{}
	for key, template := range templates {
		value, given := v.fill(template)
		items, isArray := value.([]any)
		if given && !isArray {
			items = []any{value}
		}
		for _, item := range items {
			fields.Add(key, fmt.Sprint(item))
		}
	}
	return fields
}

// mapStrings copies a JSON value with each string replaced, or else left out.
func mapStrings(value any, replace func(string) (any, bool)) (_ any, kept bool) {
	switch value := value.(type) {
	case string:
		return replace(value)
	case []any:
		items := []any{}
		for _, item := range value {
			if item, kept := mapStrings(item, replace); kept {
				items = append(items, item)
			}
		}
		return items, true
	case map[string]any:
		members := map[string]any{}
		for _, name := range sorted(value) {
			if member, kept := mapStrings(value[name], replace); kept {
				members[name] = member
			}
		}
		return members, true
	}
	return value, value != nil
}
