package telemetry

import (
	"context"
	"slices"
	"time"

	"gangway/internal/charset"
	"gangway/internal/overview"
	"gangway/internal/policy"
	"gangway/internal/store"
	"gangway/internal/tool"
)

const (
	// listBytes is for each of the five lists.
	listBytes      = 10 << 10
	maxDetailBytes = 500
	maxRules       = 32
	shownEvents    = 10
	shownLosses    = 5
)

type snapshotResult struct {
	Summary      summary         `json:"summary"`
	Running      []entry         `json:"running"`
	Waiting      []entry         `json:"waiting"`
	Leases       []entry         `json:"leases"`
	Interrupted  []event         `json:"interrupted"`
	RecentEvents []event         `json:"recent_events"`
	Health       overview.Health `json:"execution_runtime_health"`
	Truncated    bool            `json:"truncated,omitempty"`
}

// summary also counts what the lists had no room for.
type summary struct {
	Calls   int `json:"running_calls"`
	Jobs    int `json:"running_jobs"`
	Tasks   int `json:"running_tasks"`
	Waiting int `json:"waiting"`
	Leases  int `json:"leases"`
}

type entry struct {
	Kind      string    `json:"kind"`
	ID        string    `json:"id"`
	Title     string    `json:"title"`
	Status    string    `json:"status"`
	Since     time.Time `json:"since"`
	TraceID   string    `json:"trace_id"`
	Account   string    `json:"account"`
	Workspace string    `json:"workspace,omitempty"`
	Worker    string    `json:"worker_profile,omitempty"`
	RunID     string    `json:"run_id,omitempty"`
	RequestID string    `json:"request_id,omitempty"`
	Detail    string    `json:"detail,omitempty"`
	Command   string    `json:"owner_command,omitempty"`
	ExpiresAt time.Time `json:"expires_at,omitzero"`
}

func (h handlers) snapshot() *tool.Tool {
	return tool.Structured(tool.Spec{
		Name:        "runtime_snapshot",
		Description: "What runs, what waits for a person, leases, what a crash interrupted, and how commands have fared, as far as you may see.",
		Toolset:     tool.Telemetry, Effect: policy.Read,
	}, func(ctx context.Context, call *tool.Call, _ struct{}) (snapshotResult, error) {
		now, err := h.Snapshot(ctx, visibleTo(call))
		if err != nil {
			return snapshotResult{}, err
		}
		out := describe(call, now)
		lost, err := h.events(ctx, call, eventsInput{Limit: shownLosses, Status: string(store.CallInterrupted)}, listBytes)
		if err != nil {
			return out, err
		}
		recent, err := h.events(ctx, call, eventsInput{Limit: shownEvents}, listBytes)
		out.Interrupted, out.RecentEvents = lost.Events, recent.Events
		for _, events := range [][]event{out.Interrupted, out.RecentEvents} {
			for i := range events {
				events[i].Data = nil
			}
		}
		return out, err
	})
}

func describe(call *tool.Call, now overview.Snapshot) snapshotResult {
	out := snapshotResult{Running: []entry{}, Waiting: []entry{}, Leases: []entry{}, Health: now.Health}
	out.Health.KnownIssueRules = out.Health.KnownIssueRules[:min(len(out.Health.KnownIssueRules), maxRules)]
	kinds := map[string]int{}
	for _, w := range slices.DeleteFunc(now.Running, func(w overview.Work) bool { return w.ID == call.ID }) {
		e := entryOf(call, w.Kind, w.Item)
		e.Worker, e.RunID = w.Worker, w.RunID
		out.Running = append(out.Running, e)
		kinds[w.Kind]++
	}
	for _, w := range now.Waiting {
		e := entryOf(call, w.Kind, w.Item)
		e.RequestID, e.Detail, e.Command, e.ExpiresAt = w.RequestID, charset.Clip(w.Detail, maxDetailBytes), w.Command, brief(w.ExpiresAt)
		out.Waiting = append(out.Waiting, e)
	}
	for _, l := range now.Leases {
		e := entryOf(call, l.Kind, l.Item)
		e.ExpiresAt = brief(l.ExpiresAt)
		out.Leases = append(out.Leases, e)
	}
	out.Summary = summary{kinds["call"], kinds["job"], kinds["task"], len(out.Waiting), len(out.Leases)}
	for _, list := range []*[]entry{&out.Running, &out.Waiting, &out.Leases} {
		kept := fitting(*list, listBytes)
		*list, out.Truncated = kept, out.Truncated || len(kept) < len(*list)
	}
	return out
}

func entryOf(call *tool.Call, kind string, item overview.Item) entry {
	return entry{
		Kind: kind, ID: item.ID, Title: item.Title, Status: item.Status, Since: brief(item.Since), TraceID: traceOf(item.Span),
		Account: item.Authority.Account, Workspace: aliasOf(call, item.Authority),
	}
}

func brief(t time.Time) time.Time { return t.UTC().Truncate(time.Second) }
