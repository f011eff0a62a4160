package dashboard

import (
	"cmp"
	"context"
	"maps"
	"net/http"
	"slices"
	"time"

	"gangway/internal/dashboard/view"
	"gangway/internal/store"
)

const (
	latestCalls  = 12
	sampledCalls = 200
	chartedTools = 7
	chartSteps   = 60
)

func (s *source) home(r *http.Request, page *view.Page) error {
	ctx, body := r.Context(), &view.Home{}
	if err := s.present(ctx, body); err != nil {
		return err
	}
	calls, err := s.Ledger.Events(ctx, store.EventFilter{Calls: true, Limit: sampledCalls})
	if err != nil {
		return err
	}
	body.Calls, body.Tools, body.Sampled = each(calls[:min(len(calls), latestCalls)], s.callRow), toolUses(calls), len(calls)
	if len(body.Tools) > chartedTools {
		body.Tools, body.OtherTools = body.Tools[:chartedTools], len(body.Tools)-chartedTools
	}
	page.Name, page.Body = view.HomePage, body
	if len(calls) == 0 {
		return nil
	}
	return s.chart(ctx, body, calls[0].Time)
}

func toolUses(calls []store.Event) (uses []view.ToolUse) {
	byTool := map[string][]store.Event{}
	for _, call := range calls {
		byTool[call.Tool] = append(byTool[call.Tool], call)
	}
	for _, name := range slices.Sorted(maps.Keys(byTool)) {
		use := view.ToolUse{Link: view.Link{Text: name, Href: href("calls", "tool", name)}, Calls: len(byTool[name])}
		var durations []time.Duration
		for _, call := range byTool[name] {
			if view.Status(call.Status).Tone() == view.Bad {
				use.Failed++
			}
			if call.EndsCall() {
				durations = append(durations, call.Duration)
			}
		}
		if slices.Sort(durations); len(durations) > 0 {
			use.Median, use.Slowest = durations[len(durations)/2], durations[len(durations)-1]
		}
		uses = append(uses, use)
	}
	slices.SortStableFunc(uses, func(a, b view.ToolUse) int { return cmp.Compare(b.Calls, a.Calls) })
	return uses
}

// chart covers the last hour, or as much longer as it takes to show the latest call.
func (s *source) chart(ctx context.Context, body *view.Home, latest time.Time) error {
	for _, body.Step = range []time.Duration{time.Minute, 24 * time.Minute, 4 * time.Hour} {
		if time.Since(latest) < (chartSteps-1)*body.Step {
			break
		}
	}
	start := time.Now().Truncate(body.Step).Add(-(chartSteps - 1) * body.Step)
	body.Activity = make([]view.Bucket, chartSteps)
	for i := range body.Activity {
		body.Activity[i].Start = start.Add(time.Duration(i) * body.Step)
	}
	counts, err := s.Ledger.CallCounts(ctx, start, body.Step)
	for _, count := range counts {
		if i := count.Start.Sub(start) / body.Step; i < chartSteps {
			body.Activity[i].Calls, body.Activity[i].Failed = count.Calls, count.Failed
		}
	}
	return err
}
