package page

import (
	"context"
	"fmt"
	"math"
	"slices"
	"strings"

	"gangway/internal/charset"
)

const (
	// changeBytes bounds the lines that differ, or those of a new page.
	changeBytes = 2 << 10
	// glimpseBytes is all that is shown of a longer page, since the caller will read that anyway.
	glimpseBytes = 100
	// fewRemoved is how many removals are worth listing. They cannot be acted on.
	fewRemoved = 5
	mostFolded = 12
)

// Change is what an action did to a page.
type Change struct {
	// URL and Title are masked, and empty if they are as before.
	URL, Title string
	// Text is the lines that came (+), changed or moved (~) and went (-).
	// For a new document, it is the snapshot without the site's menus, or only its start if it is long.
	Text string
	// Errors counts the console's new errors.
	Errors int
}

// Changes compares the page with an earlier [Tab.Mark]. If that is nil, all is new.
func (t *Tab) Changes(ctx context.Context, before *Snapshot) (Change, error) {
	after, err := t.Mark(ctx)
	if err != nil {
		return Change{}, err
	}
	return after.Since(before), nil
}

// Since is [Tab.Changes] between two snapshots.
func (s *Snapshot) Since(before *Snapshot) (change Change) {
	if before == nil || s.URL != before.URL {
		change.URL = charset.Clip(s.URL, longestURL)
	}
	if before == nil || s.Title != before.Title {
		change.Title = charset.Clip(s.Title, longestName)
	}
	if before == nil || s.world != before.world {
		change.Text = overview(s.nodes)
		change.Errors = s.errors
		return change
	}
	change.Text, change.Errors = difference(before.nodes, s.nodes), s.errors-before.errors
	return change
}

// lazyLine is rendered only if it fits, since that gives out refs.
type lazyLine func() string

// overview folds what surrounds the main content, which is much the same on all of a site's pages.
func overview(nodes []node) string {
	hasMain := slices.ContainsFunc(nodes, func(n node) bool { return n.Role == "main" })
	var lines []lazyLine
	var folded []string
	var top node
	for _, n := range nodes {
		if n.Depth == 0 {
			top = n
		}
		around := hasMain && slices.Contains([]string{"banner", "navigation", "complementary", "contentinfo"}, top.Role)
		if around && n.Depth == 0 && len(folded) < mostFolded {
			folded = append(folded, n.line(detail{name: 40}))
		}
		if top.Role == "main" {
			n.Depth--
		}
		if !around && n.Depth >= 0 {
			lines = append(lines, func() string { return n.indented(terse) })
		}
	}
	if len(folded) > 0 {
		lines = append(lines, func() string { return "… not shown: " + strings.Join(folded, ", ") })
	}
	text, all := bounded(lines, changeBytes)
	if !all {
		text, _ = bounded(lines, glimpseBytes)
	}
	return text
}

// bounded joins as many lines as fit, and says how many did not.
func bounded(lines []lazyLine, limit int) (text string, all bool) {
	var out strings.Builder
	for i, line := range lines {
		next := line()
		if i > 0 && out.Len()+len(next) > limit {
			return fmt.Sprintf("%s… %d more lines: browser_read", &out, len(lines)-i), false
		}
		out.WriteString(next)
	}
	return strings.TrimSuffix(out.String(), "\n"), true
}

// identity tells a node from all others. Text is known by its parent and its words.
type identity struct {
	element Element
	text    string
	repeat  int
}

func identities(nodes []node) []identity {
	all := make([]identity, len(nodes))
	repeats := map[identity]int{}
	var path []Element
	for i, n := range nodes {
		path = path[:min(len(path), n.Depth)]
		if all[i].element = n.element; n.isText() {
			if all[i].text = n.Name; len(path) > 0 {
				all[i].element = path[len(path)-1]
			}
			first := all[i]
			all[i].repeat = repeats[first]
			repeats[first]++
		}
		path = append(path, n.element)
	}
	return all
}

// trace gives the earlier place of each node, or -1, and the places of the elements that kept their order.
func trace(before, after []node) (from []int, stayed []bool, inOrder map[int]bool) {
	places := make(map[identity]int, len(before))
	for i, id := range identities(before) {
		places[id] = i
	}
	from, stayed = make([]int, len(after)), make([]bool, len(before))
	var order []int
	for i, id := range identities(after) {
		place, existed := places[id]
		if from[i] = -1; existed {
			from[i], stayed[place] = place, true
			if !after[i].isText() {
				order = append(order, place)
			}
		}
	}
	return from, stayed, longestRising(order)
}

func difference(before, after []node) string {
	from, stayed, inOrder := trace(before, after)
	var lines []lazyLine
	// What is new is indented from its own top.
	previous, top := func() string { return "the start" }, math.MaxInt
	for i, n := range after {
		if n.Focused = false; n.Depth <= top {
			top = math.MaxInt
		}
		switch {
		case from[i] < 0:
			top = min(top, n.Depth)
			n.Depth -= top
			lines = append(lines, func() string { return "+ " + n.indented(terse) })
		case !n.isText() && !inOrder[from[i]]:
			neighbour := previous
			lines = append(lines, func() string { return "~ " + n.line(brief) + " now after " + neighbour() + "\n" })
		case !n.same(before[from[i]]):
			n.Options = changedOptions(n.Options, before[from[i]].Options)
			lines = append(lines, func() string { return "~ " + n.line(brief) + "\n" })
		}
		if !n.isText() {
			previous = n.element.Ref
		}
	}
	text, _ := bounded(append(lines, removals(before, stayed)...), changeBytes)
	return text
}

func (n node) same(other node) bool {
	return n.Role == other.Role && n.Name == other.Name && n.Value == other.Value && n.States == other.States &&
		n.URL == other.URL && slices.Equal(n.Options, other.Options)
}

func changedOptions(now, before []string) []string {
	if slices.Equal(now, before) {
		return nil
	}
	return now
}

// removals lists the tops of what went.
func removals(before []node, stayed []bool) (lines []lazyLine) {
	count, goneBelow := 0, -1
	for i, n := range before {
		if goneBelow >= 0 && n.Depth > goneBelow {
			continue
		}
		if goneBelow = -1; stayed[i] {
			continue
		}
		if goneBelow, count = n.Depth, count+1; count <= fewRemoved {
			gone := node{element: n.element, entry: entry{Role: n.Role, Name: n.Name}}
			lines = append(lines, func() string { return "- " + gone.line(detail{text: 60, name: 60}) + "\n" })
		}
	}
	if count > fewRemoved {
		lines = append(lines, func() string { return fmt.Sprintf("- %d more\n", count-fewRemoved) })
	}
	return lines
}

// longestRising picks the most values that are in order. The others have moved.
func longestRising(values []int) map[int]bool {
	var ends []int
	previous := make(map[int]int, len(values))
	for _, value := range values {
		length, _ := slices.BinarySearch(ends, value)
		if previous[value] = -1; length > 0 {
			previous[value] = ends[length-1]
		}
		if length == len(ends) {
			ends = append(ends, value)
		}
		ends[length] = value
	}
	picked := make(map[int]bool, len(ends))
	if len(ends) > 0 {
		for value := ends[len(ends)-1]; value >= 0; value = previous[value] {
			picked[value] = true
		}
	}
	return picked
}
