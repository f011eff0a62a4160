package cli

import (
	"strings"

	"gangway/internal/fault"
)

// startsID reports whether start, with or without its kind's prefix, is the start of id.
func startsID(id, start string) bool {
	kind, rest, _ := strings.Cut(id, "_")
	start = strings.TrimPrefix(start, kind+"_")
	return start != "" && strings.HasPrefix(rest, start)
}

func ambiguousID(reason, start, one, other string) error {
	return fault.New(fault.InvalidRequest, reason, "Both %s and %s start with %q.", one, other, start).WithHint("Give more of the id.")
}
