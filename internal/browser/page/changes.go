package page

import (
	"context"
	"fmt"
	"math"
	"slices"
	"strings"
)

const (
	// changeBytes bounds the lines that differ, or those of a new page.
	changeBytes = 2 << 10
	// glimpseBytes is all that is shown of a longer page, since the caller will read that anyway.
	glimpseBytes = 100
	// fewRemoved is how many removals are worth listing. They cannot be acted on.
	fewRemoved = 5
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
		change.URL = clip(s.URL, longestURL)
	}
	if before == nil || s.Title != before.Title {
		change.Title = clip(s.Title, longestName)
	}
	if before == nil || s.world != before.world {
		change.Text = overview(s.nodes)
		change.Errors = s.errors
		return change
	}
	change.Text, change.Errors = difference(before.nodes, s.nodes), s.errors-before.errors
	return change
}

// overview folds what surrounds the main content, which is much the same on all of a site's pages.
func overview(nodes []node) string {
	hasMain := slices.ContainsFunc(nodes, func(n node) bool { return n.Role == "main" })
	var lines, folded []string
	size, inMain := 0, false
	for i := 0; i < len(nodes); i++ {
		n := nodes[i]
		if n.Depth == 0 {
			inMain = n.Role == "main"
		}
		switch {
		case n.Depth == 0 && inMain && n.Name == "":
		case n.Depth == 0 && hasMain && slices.Contains([]string{"banner", "navigation", "complementary", "contentinfo"}, n.Role):
			folded = append(folded, n.ref+" "+n.Role)
			for i+1 < len(nodes) && nodes[i+1].Depth > 0 {
				i++
			}
		default:
			if inMain && n.Depth > 0 {
				n.Depth--
			}
			lines = append(lines, n.indented(terse))
			size += len(lines[len(lines)-1])
		}
	}
	if size > changeBytes {
		return bounded(lines, max(glimpseBytes, len(lines[0])))
	}
	if len(folded) > 0 {
		lines = append(lines, "… not shown: "+strings.Join(folded, ", "))
	}
	return strings.TrimSuffix(strings.Join(lines, ""), "\n")
}

// bounded joins as many lines as fit, and says how many did not.
func bounded(lines []string, limit int) string {
	var out strings.Builder
	for i, next := range lines {
		if out.Len()+len(next) > limit {
			return fmt.Sprintf("%s… %d more lines: browser_read", &out, len(lines)-i)
		}
		out.WriteString(next)
	}
	return strings.TrimSuffix(out.String(), "\n")
}

// identity tells a node from all others. An element has its ref, and text its place and words.
type identity struct {
	ref, text string
	repeat    int
}

func identities(nodes []node) []identity {
	all := make([]identity, len(nodes))
	repeats := map[identity]int{}
	var path []string
	for i, n := range nodes {
		path = path[:min(len(path), n.Depth)]
		if all[i].ref = n.ref; n.ref == "" {
			if all[i].text = n.Name; len(path) > 0 {
				all[i].ref = path[len(path)-1]
			}
			first := all[i]
			all[i].repeat = repeats[first]
			repeats[first]++
		}
		path = append(path, n.ref)
	}
	return all
}

func difference(before, after []node) string {
	places := map[identity]int{}
	for i, id := range identities(before) {
		places[id] = i
	}
	// from is where each node was, or -1. Only elements can be said to have moved.
	from, stayed := make([]int, len(after)), make([]bool, len(before))
	var order []int
	for i, id := range identities(after) {
		place, existed := places[id]
		if from[i] = -1; existed {
			from[i], stayed[place] = place, true
			if after[i].ref != "" {
				order = append(order, place)
			}
		}
	}
	inOrder := longestRising(order)

	var lines []string
	// What is new is indented from its own top.
	previous, top := "the start", math.MaxInt
	for i, n := range after {
		if n.Focused = false; n.Depth <= top {
			top = math.MaxInt
		}
		switch {
		case from[i] < 0:
			top = min(top, n.Depth)
			n.Depth -= top
			lines = append(lines, "+ "+n.indented(terse))
		case n.ref != "" && !inOrder[from[i]]:
			lines = append(lines, "~ "+n.line(brief)+" now after "+previous+"\n")
		case !n.same(before[from[i]]):
			n.Options = changedOptions(n.Options, before[from[i]].Options)
			lines = append(lines, "~ "+n.line(brief)+"\n")
		}
		if n.ref != "" {
			previous = n.ref
		}
	}
	lines = append(lines, removals(before, stayed)...)
	return bounded(lines, changeBytes)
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
func removals(before []node, stayed []bool) (lines []string) {
	count, goneBelow := 0, -1
	for i, n := range before {
		if goneBelow >= 0 && n.Depth > goneBelow {
			continue
		}
		if goneBelow = -1; stayed[i] {
			continue
		}
		if goneBelow, count = n.Depth, count+1; count <= fewRemoved {
			gone := node{ref: n.ref, entry: entry{Role: n.Role, Name: n.Name}}
			lines = append(lines, "- "+gone.line(detail{text: 60, name: 60})+"\n")
		}
	}
	if count > fewRemoved {
		lines = append(lines, fmt.Sprintf("- %d more\n", count-fewRemoved))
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
