// Package telemetry is the opt-in toolset that shows a caller what it may see of Gangway's work.
package telemetry

import (
	"cmp"

	"gangway/internal/overview"
	"gangway/internal/plainjson"
	"gangway/internal/policy"
	"gangway/internal/telemetry"
	"gangway/internal/tool"
)

// Tools declares the toolset.
func Tools(reader *overview.Reader) []*tool.Tool {
	h := handlers{reader}
	return []*tool.Tool{h.snapshot(), h.recentEvents()}
}

type handlers struct{ *overview.Reader }

// visibleTo adds to what a caller covers its own calls that looked at no workspace.
func visibleTo(call *tool.Call) overview.Visible {
	// Judging a task's worktree asks the ledger.
	verdicts := map[policy.Authority]bool{}
	return func(a policy.Authority) bool {
		if _, known := verdicts[a]; !known {
			verdicts[a] = call.Covers(a) || a.Workspace == "" && a.Account == call.Caller.Account && call.Caller.Profile.Includes(a.Profile)
		}
		return verdicts[a]
	}
}

func traceOf(span telemetry.Span) string { return cmp.Or(span.TraceID, telemetry.Uncorrelated) }

func aliasOf(call *tool.Call, a policy.Authority) string {
	if a.Workspace == "" {
		return ""
	}
	return call.Workspaces.AliasOf(a.Workspace)
}

// fitting returns the first entries, as many as take at most room bytes of a reply.
func fitting[T any](entries []T, room int) []T {
	for i, entry := range entries {
		if room -= plainjson.Size(entry) + 1; room < 0 && i > 0 {
			return entries[:i]
		}
	}
	return entries
}
