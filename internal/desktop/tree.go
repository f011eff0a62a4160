package desktop

import (
	"fmt"
	"image"
	"slices"
	"strconv"
	"strings"

	"gangway/internal/charset"
	"gangway/internal/ident"
	"gangway/internal/platform/desk"
)

const (
	maxNameBytes    = 300
	maxChangesBytes = 4 << 10
	// maxTreeAfterBytes leaves room in a reply for the rest, and for JSON's escapes.
	maxTreeAfterBytes = 24 << 10
)

// node is an element that is worth a line.
type node struct {
	Ref    string          `json:"ref"`
	Handle desk.Handle     `json:"handle"`
	Role   string          `json:"role"`
	Name   string          `json:"name,omitempty"`
	Bounds image.Rectangle `json:"bounds"`
	// Visible is the part of Bounds that its containers do not cut off.
	Visible image.Rectangle `json:"visible"`
	// Window is the name of the top-level element that it is in.
	Window string `json:"window,omitempty"`
	States string `json:"states,omitempty"`
	// ValueDigest tells a later reading whether the value has changed.
	ValueDigest string `json:"value_digest,omitempty"`

	depth int
	value string
}

func shortName(element desk.Element) string {
	return charset.Clip(element.Name, maxNameBytes)
}

func (n node) is(element desk.Element) bool {
	return n.Role == element.Role && n.Name == shortName(element)
}

func states(element desk.Element) string {
	var words []string
	for _, state := range []struct {
		word string
		set  bool
	}{
		{"password", element.Password}, {"disabled", element.Disabled}, {"focused", element.Focused},
		{"checked", element.Checked}, {"unchecked", element.Checkable && !element.Checked},
		{"selected", element.Selected}, {"expanded", element.Expanded},
	} {
		if state.set {
			words = append(words, state.word)
		}
	}
	return strings.Join(words, " ")
}

// outline drops mere layout, and labels that repeat their parent.
func outline(elements []desk.Element) []node {
	type ancestor struct {
		depth int
		// shown is the nearest element with a line: this one, or one above.
		shown   node
		visible image.Rectangle
	}
	var nodes []node
	above := []ancestor{{depth: -1, shown: node{depth: -1}}}
	for _, element := range elements {
		for above[len(above)-1].depth >= max(element.Depth, 0) {
			above = above[:len(above)-1]
		}
		parent := above[len(above)-1]
		n := node{
			Handle: element.Handle, Role: element.Role, Name: shortName(element), Bounds: element.Bounds, Visible: element.Bounds,
			Window: parent.shown.Window, States: states(element), depth: parent.shown.depth + 1, value: element.Value,
		}
		if len(above) == 1 {
			n.Window = element.Name
		}
		// What lies wholly outside its container, as a menu does, is not cut off by it.
		if element.Bounds.Overlaps(parent.visible) {
			n.Visible = element.Bounds.Intersect(parent.visible)
		}
		if n.value != "" {
			n.ValueDigest = ident.Digest(n.value)[:16]
		}
		self := ancestor{element.Depth, parent.shown, n.Visible}
		layout := n.Role == desk.RoleGroup && n.Name == "" || n.Role == "text" && (n.Name == "" || n.Name == parent.shown.Name)
		if !layout || n.value != "" && n.value != n.Name || element.Editable || element.Checkable {
			self.shown, nodes = n, append(nodes, n)
		}
		above = append(above, self)
	}
	return nodes
}

// number gives out refs. An element that was in before keeps its ref, unless
// it has become something else.
func number(nodes []node, before *snapshot) (lastRef int) {
	known := map[desk.Handle]node{}
	for _, n := range before.Nodes {
		known[n.Handle] = n
	}
	lastRef = before.LastRef
	for i, n := range nodes {
		if old, found := known[n.Handle]; found && old.Role == n.Role && old.Name == n.Name {
			nodes[i].Ref = old.Ref
			delete(known, n.Handle)
		} else {
			lastRef++
			nodes[i].Ref = "e" + strconv.Itoa(lastRef)
		}
	}
	return lastRef
}

func (n node) label() string {
	if n.Name == "" {
		return n.Ref + " " + n.Role
	}
	return fmt.Sprintf("%s %s %q", n.Ref, n.Role, n.Name)
}

func (n node) line(withValue bool) string {
	line := n.label()
	if withValue && n.value != "" && n.value != n.Name {
		line += fmt.Sprintf(" value=%q", n.value)
	}
	if n.States != "" {
		line += " " + n.States
	}
	if !n.Visible.Empty() {
		at := centre(n.Visible)
		line += fmt.Sprintf(" @%d,%d", at.X, at.Y)
	}
	return line
}

func centre(area image.Rectangle) image.Point { return area.Min.Add(area.Size().Div(2)) }

func render(nodes []node, withValues bool) (lines []string) {
	for _, n := range nodes {
		lines = append(lines, strings.Repeat(" ", n.depth)+n.line(withValues))
	}
	return lines
}

// Page selects the lines of a tree.
type Page struct {
	Query                   string
	Offset, Lines, MaxBytes int
}

// of returns a page of the lines that match, and the offset of the next page, or 0.
func (p Page) of(lines []string) (text string, next int) {
	if p.Query != "" {
		lines = filter(lines, func(line string) bool { return containsFold(line, p.Query) })
		for i, line := range lines {
			lines[i] = strings.TrimLeft(line, " ")
		}
	}
	var out strings.Builder
	for i := p.Offset; i < len(lines); i++ {
		if i > p.Offset && (i-p.Offset == p.Lines || out.Len()+len(lines[i]) >= p.MaxBytes) {
			return out.String(), i
		}
		out.WriteString(charset.Head(lines[i], p.MaxBytes-1) + "\n")
	}
	return out.String(), 0
}

// first returns the first page, and says how many lines it leaves out.
func (p Page) first(lines []string) string {
	text, next := p.of(lines)
	if next > 0 {
		text += fmt.Sprintf("… and %d more", len(lines)-next)
	}
	return strings.TrimSuffix(text, "\n")
}

func containsFold(text, part string) bool {
	return strings.Contains(strings.ToLower(text), strings.ToLower(part))
}

// changesSince lists what is new (+), different (~) and gone (-).
func (s *sight) changesSince(before []node) string {
	withValues := s.View.Values
	gone := map[string]node{}
	for _, n := range before {
		gone[n.Ref] = n
	}
	var lines []string
	for _, n := range s.Nodes {
		old, known := gone[n.Ref]
		delete(gone, n.Ref)
		switch {
		case !known:
			lines = append(lines, "+ "+n.line(withValues))
		case old.ValueDigest != n.ValueDigest && (!withValues || n.value == ""):
			lines = append(lines, "~ "+n.line(false)+" (value changed)")
		case old.ValueDigest != n.ValueDigest || old.States != n.States:
			lines = append(lines, "~ "+n.line(withValues))
		}
	}
	// What the walk did not get to may still be there.
	cutShort := s.incomplete && len(s.elements) >= s.View.Elements
	for _, n := range before {
		if _, isGone := gone[n.Ref]; isGone && !cutShort {
			lines = append(lines, "- "+n.label())
		}
	}
	return Page{MaxBytes: maxChangesBytes}.first(lines)
}

func shows(elements []desk.Element, text string) bool {
	return slices.ContainsFunc(elements, func(e desk.Element) bool {
		return strings.Contains(e.Name, text) || strings.Contains(e.Value, text)
	})
}
