package desk

import (
	"context"
	"image"
	"slices"
	"strings"
)

// shownPages narrows the children of a GTK 4 stack to the page in front. The
// others claim to be visible, at the place where they last were.
func (p atspiPlace) shownPages(ctx context.Context, stack *atspiNode, bounds image.Rectangle, pages []atspiRef) []atspiRef {
	// Only a stack's children name another parent, which stands for their page.
	var parent atspiRef
	if len(pages) < 2 || stack.bus.get(ctx, pages[0], "Accessible.Parent", &parent) != nil || parent == stack.ref {
		return pages
	}
	window := atspiNode{bus: stack.bus, ref: p.trail[0]}
	for _, hit := range p.alongDiagonal(ctx, &window, bounds) {
		const deepest = 64
		for range deepest {
			if slices.Contains(pages, hit) {
				return []atspiRef{hit}
			}
			if !hit.exists() || hit == stack.ref || stack.bus.get(ctx, hit, "Accessible.Parent", &hit) != nil {
				break
			}
		}
	}
	return pages
}

// isWidgetClass recognises what GTK 4 gives for a name when there is none.
func isWidgetClass(name string) bool {
	return len(name) > 3 && (strings.HasPrefix(name, "Gtk") || strings.HasPrefix(name, "Adw")) &&
		name[3] >= 'A' && name[3] <= 'Z' && !strings.ContainsAny(name, " .")
}
