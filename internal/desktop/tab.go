package desktop

import (
	"bytes"
	"context"
	"image"
	"math"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"

	"gangway/internal/browser"
	"gangway/internal/browser/page"
	"gangway/internal/ident"
	"gangway/internal/platform/desk"
)

// maxTabTreeBytes bounds how much of a tab's tree a snapshot covers.
const maxTabTreeBytes = 5 << 20

// tabSight is a snapshot of a tab together with what is not stored.
type tabSight struct {
	snapshot
	title      string
	lines      []string
	elements   []desk.Element
	incomplete bool
}

func (e *Engine) observeTab(ctx context.Context, o Observing) (out Observation, err error) {
	seen, err := e.readTab(ctx, o.Account, o.View)
	if err != nil {
		return out, err
	}
	out = Observation{URL: seen.URL, Title: seen.title, Incomplete: seen.incomplete}
	if o.View.Tree {
		lines := seen.shown()
		out.Tree, out.Next = o.Page.of(lines)
		out.Folded = len(lines) < len(seen.lines)
	}
	if o.Screenshot {
		if out.Picture, err = e.photographTab(ctx, seen); err != nil {
			return out, err
		}
	}
	out.SnapshotID, err = e.keep(&seen.snapshot)
	return out, err
}

func (e *Engine) readTab(ctx context.Context, account string, view View) (*tabSight, error) {
	reading, err := browser.Read.Call(ctx, e.browser, view.TabID, page.Query{Limit: maxTabTreeBytes})
	if err != nil {
		return nil, err
	}
	seen := &tabSight{
		snapshot: snapshot{Account: account, View: view, URL: reading.URL, Identities: map[string]string{}},
		title:    reading.Title, incomplete: reading.Next > 0,
	}
	for line := range strings.Lines(reading.Text) {
		line = strings.TrimSuffix(line, "\n")
		element := parseLine(line)
		seen.lines, seen.elements = append(seen.lines, line), append(seen.elements, element)
		if element.Handle != "" {
			seen.Identities[string(element.Handle)] = ident.Digest(element.Role + " " + element.Name)[:8]
		}
	}
	return seen, nil
}

// shown returns the lines that the view takes in. A frame that is left out keeps its own line.
func (s *tabSight) shown() (lines []string) {
	frames, deepest := 1, math.MaxInt
	for i, line := range s.lines {
		depth := len(line) - len(strings.TrimLeft(line, " "))
		if depth > deepest || s.View.TabDepth > 0 && depth >= s.View.TabDepth {
			continue
		}
		if deepest = math.MaxInt; s.elements[i].Role == "iframe" {
			if frames++; s.View.TabFrames > 0 && frames > s.View.TabFrames {
				deepest = depth
			}
		}
		lines = append(lines, s.View.filtered(line))
	}
	return lines
}

// valueInLine matches the start of an element's line, in a tree or in a list of changes, and then its value.
var valueInLine = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`(?m)^([-+~ ]*\w+ [\w-]+(?: "(?:[^"\\]|\\.)*")?) value="(?:[^"\\]|\\.)*"`)
})

// filtered takes the values out of lines about a tab, unless the view has them.
func (v View) filtered(lines string) string {
	if v.Values {
		return lines
	}
	return valueInLine().ReplaceAllString(lines, "$1")
}

// parseLine reads a line of a page's snapshot. The handle is its ref, which mere text lacks.
func parseLine(line string) (element desk.Element) {
	rest := strings.TrimLeft(line, " ")
	if !strings.HasPrefix(rest, `"`) {
		var ref string
		ref, rest, _ = strings.Cut(rest, " ")
		element.Handle = desk.Handle(ref)
		element.Role, rest, _ = strings.Cut(rest, " ")
	}
	element.Name, rest = cutQuoted(rest)
	if value, found := strings.CutPrefix(rest, "value="); found {
		element.Value, rest = cutQuoted(value)
	}
	rest, _, _ = strings.Cut(rest, "options=")
	words := strings.Fields(rest)
	element.Checked, element.Focused = slices.Contains(words, "checked"), slices.Contains(words, "focused")
	if element.Password = slices.Contains(words, "password") || element.Value == "••••"; element.Password {
		element.Value = ""
	}
	return element
}

func cutQuoted(text string) (content, rest string) {
	quoted, err := strconv.QuotedPrefix(text)
	if err != nil {
		return "", text
	}
	content, _ = strconv.Unquote(quoted) // It was just found to be quoted.
	return content, strings.TrimPrefix(text[len(quoted):], " ")
}

func (s *tabSight) element(ref string) (desk.Element, bool) {
	if i := slices.IndexFunc(s.elements, func(e desk.Element) bool { return e.Handle == desk.Handle(ref) }); i >= 0 && ref != "" {
		return s.elements[i], true
	}
	return desk.Element{}, false
}

func (e *Engine) photographTab(ctx context.Context, seen *tabSight) (*Picture, error) {
	view := seen.View
	picture, err := browser.Screenshot.Call(ctx, e.browser, view.TabID, browser.Shot{
		Shot: page.Shot{Format: view.Format, Quality: view.Quality, Limit: maxPictureBytes}, AllowSwitch: view.TabSwitch,
	})
	if err != nil {
		return nil, err
	}
	shot, _, err := image.Decode(bytes.NewReader(picture.Data))
	if err != nil {
		return nil, err
	}
	seen.Look, seen.Area = lookOf(shot), picture.Area
	return &Picture{picture.Data, picture.MIMEType}, nil
}
