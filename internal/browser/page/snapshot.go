package page

import (
	"context"
	"slices"
	"strings"
)

// Snapshot is the accessibility tree of a tab at one moment.
type Snapshot struct {
	// URL and Title are masked.
	URL, Title string

	world  *world
	nodes  []node
	errors int
}

// Mark takes a snapshot, for [Tab.Changes] to compare with.
func (t *Tab) Mark(ctx context.Context) (*Snapshot, error) { return t.snapshot(ctx, "") }

func (t *Tab) snapshot(ctx context.Context, ref string) (*Snapshot, error) {
	top, err := gather(ctx, t, ref, "outline", func(entries []entry) (frames []int) {
		for _, e := range entries {
			if e.Role == "iframe" {
				frames = append(frames, e.ID)
			}
		}
		return frames
	})
	if err != nil {
		return nil, err
	}
	hide := t.masker()
	s := &Snapshot{URL: hide(t.URL()), Title: hide(top.Title), world: top.world, nodes: make([]node, 0, len(top.Content))}
	s.add(top, 0, hide)
	s.errors = t.consoleErrors()
	return s, nil
}

func (s *Snapshot) add(d *document[[]entry], depth int, hide func(string) string) {
	for _, e := range d.Content {
		inner := d.inner[e.ID]
		if e.Depth += depth; e.Role == "iframe" && inner == nil {
			e.States = strings.TrimSpace(e.States + " unreadable")
		}
		s.nodes = append(s.nodes, e.node(d.world, hide))
		if inner != nil {
			s.add(inner, e.Depth+1, hide)
		}
	}
}

// deepestIndent keeps the size of a snapshot in proportion to its lines.
const deepestIndent = 24

func (n node) indented(limit detail) string {
	return strings.Repeat(" ", min(n.Depth, deepestIndent)) + n.line(limit) + "\n"
}

// render shortens long lines, unless the caller has asked for just one part of the page.
func render(nodes []node, scoped bool) string {
	var out strings.Builder
	for _, n := range nodes {
		if scoped {
			out.WriteString(n.indented(whole))
		} else {
			out.WriteString(n.indented(normal))
		}
	}
	return out.String()
}

// matching keeps the nodes whose line has a text, with those above and below them.
// A match inside a row or a list item keeps all of that, where its buttons are.
func matching(nodes []node, text string) (kept []node) {
	text = strings.ToLower(text)
	keep := make([]bool, len(nodes))
	var path []int
	for i, keptUntil := 0, 0; i < len(nodes); i++ {
		path = append(path[:min(len(path), nodes[i].Depth)], i)
		if i < keptUntil || !strings.Contains(strings.ToLower(nodes[i].words(whole)+"\n"+nodes[i].Name), text) {
			continue
		}
		first := i
		if len(path) > 1 && slices.Contains([]string{"row", "listitem"}, nodes[path[len(path)-2]].Role) {
			first = path[len(path)-2]
		}
		for keptUntil = first; keptUntil == first || keptUntil < len(nodes) && nodes[keptUntil].Depth > nodes[first].Depth; keptUntil++ {
			keep[keptUntil] = true
		}
		for _, above := range path {
			keep[above] = true
		}
	}
	for i, n := range nodes {
		if keep[i] {
			kept = append(kept, n)
		}
	}
	return kept
}
