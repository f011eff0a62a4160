package page

import (
	"fmt"
	"math"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"

	"gangway/internal/charset"
)

// entry is what outline.js says of an element, or of a run of text, which has no id.
type entry struct {
	Depth   int      `json:"d"`
	ID      int      `json:"i"`
	Role    string   `json:"r"`
	Name    string   `json:"n"`
	Value   string   `json:"v"`
	States  string   `json:"s"`
	URL     string   `json:"u"`
	Options []string `json:"o"`
	Focused bool     `json:"f"`
}

// node is a line of a snapshot. It is masked.
type node struct {
	entry
	// element is zero for text. It gets its ref only when it is shown, which keeps refs short.
	element Element
}

func (e entry) node(w *world, hide func(string) string) node {
	e.Name, e.Value, e.URL = hide(e.Name), hide(e.Value), hide(e.URL)
	for i, option := range e.Options {
		e.Options[i] = hide(option)
	}
	if e.ID == 0 {
		return node{entry: e}
	}
	return node{entry: e, element: Element{w, e.ID}}
}

const (
	longestName = 200
	longestURL  = 2000
)

// detail bounds the parts of a line, in bytes and in options.
type detail struct{ text, name, url, options int }

var (
	brief = detail{text: longestName, name: 120, url: 80, options: 8}
	// terse has no addresses, which a caller that clicks does not need.
	terse  = detail{text: longestName, name: 120, options: 8}
	normal = detail{text: 2000, name: 500, url: 120, options: 25}
	whole  = detail{text: math.MaxInt, name: math.MaxInt, url: math.MaxInt, options: math.MaxInt}
)

func (n node) isText() bool { return n.element == Element{} }

func (n node) line(limit detail) string {
	if n.isText() {
		return n.words(limit)
	}
	return n.element.Ref() + " " + n.words(limit)
}

// words quotes all that the page wrote, so that it cannot pass for a line of its own.
func (n node) words(limit detail) string {
	if n.isText() {
		return quote(n.Name, limit.text)
	}
	parts := []string{n.Role}
	if n.Name != "" {
		parts = append(parts, quote(n.Name, limit.name))
	}
	if n.Value != "" {
		parts = append(parts, "value="+quote(n.Value, limit.name))
	}
	if n.States != "" {
		parts = append(parts, n.States)
	}
	if n.Focused {
		parts = append(parts, "focused")
	}
	if n.URL != "" && limit.url > 0 {
		parts = append(parts, strings.ReplaceAll(charset.Clip(n.URL, limit.url), " ", "%20"))
	}
	if shown := min(len(n.Options), limit.options); shown > 0 {
		options := make([]string, shown)
		for i := range options {
			options[i] = quote(n.Options[i], limit.name)
		}
		if more := len(n.Options) - shown; more > 0 {
			options = append(options, fmt.Sprintf("+%d", more))
		}
		parts = append(parts, "options="+strings.Join(options, ","))
	}
	return strings.Join(parts, " ")
}

// quote escapes less than strconv.Quote, since some scripts and emoji need their invisible joiners.
func quote(text string, limit int) string {
	out := []byte{'"'}
	for _, r := range charset.Clip(text, limit) {
		if r == '"' || r == '\\' || unicode.IsControl(r) || r == '\u2028' || r == '\u2029' {
			escaped := strconv.Quote(string(r))
			out = append(out, escaped[1:len(escaped)-1]...)
		} else {
			out = utf8.AppendRune(out, r)
		}
	}
	return string(append(out, '"'))
}
