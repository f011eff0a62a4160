package fault

import (
	"strings"

	"github.com/agnivade/levenshtein"
)

// longestTypo keeps a huge unknown name from costing a huge comparison.
const longestTypo = 128

// Nearest returns the valid name closest to a mistyped one, or "" if there
// are no valid names.
func Nearest(typed string, valid []string) string {
	typed = strings.ToLower(typed[:min(len(typed), longestTypo)])
	nearest, shortest := "", 0
	for _, name := range valid {
		if distance := levenshtein.ComputeDistance(typed, strings.ToLower(name)); nearest == "" || distance < shortest {
			nearest, shortest = name, distance
		}
	}
	return nearest
}

// Suggestion is a sentence and a space that name the nearest valid name, or ""
// if none is near enough to be what was meant.
func Suggestion(typed string, valid []string) string {
	name := Nearest(typed, valid)
	typed, folded := strings.ToLower(typed[:min(len(typed), longestTypo)]), strings.ToLower(name)
	alike := 5*levenshtein.ComputeDistance(typed, folded) <= 2*max(len(typed), len(folded))
	if name == "" || !alike && !strings.Contains(typed, folded) && !strings.Contains(folded, typed) {
		return ""
	}
	return "The nearest is " + name + ". "
}
