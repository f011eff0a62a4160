package health

import (
	"context"
	"maps"
	"slices"
	"strings"
)

// plugins starts none: list_plugins says how each stands.
func (e examination) plugins(context.Context) (checks []Check) {
	for _, name := range slices.Sorted(maps.Keys(e.Settings.Plugins)) {
		if exposed := e.Settings.ExposedPaths(e.Settings.Plugins[name]); len(exposed) > 0 {
			checks = append(checks, Check{Name: name, Status: Warn, Local: strings.Join(exposed, ", "),
				Detail: "Its file or folder lies in a workspace or a [sandbox] write path. Only servers with this configuration guard the files that it names, and none guards what they import.",
				Remedy: "Move it to a folder of its own."})
		}
	}
	return checks
}
