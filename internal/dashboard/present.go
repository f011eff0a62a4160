package dashboard

import (
	"context"
	"strings"

	"gangway/internal/dashboard/view"
	"gangway/internal/ident"
	"gangway/internal/overview"
	"gangway/internal/store"
	"gangway/internal/telemetry"
)

// catchUp takes in what has ended, or died, with no server to see it.
func (s *source) catchUp(ctx context.Context) {
	if err := s.Overview.CatchUp(ctx); err != nil {
		s.Log.Debug("the dashboard may be behind", "error", err)
	}
}

// present fills in what runs, what waits, and how commands have fared.
func (s *source) present(ctx context.Context, body *view.Home) error {
	now, err := s.Overview.Snapshot(ctx, nil)
	for _, work := range now.Running {
		body.Running = append(body.Running, view.Work{
			Kind: work.Kind, Link: s.itemLink(ctx, work.Item), Status: view.Status(work.Status),
			Account: accountName(work.Authority.Account), Since: work.Since, Trace: traceLink(work.Span.TraceID),
		})
	}
	for _, wait := range now.Waiting {
		body.Waiting = append(body.Waiting, s.wait(ctx, wait))
	}
	body.Health = health(now.Health)
	return err
}

// itemLink leads to the item's own page, or else to its trace.
func (s *source) itemLink(ctx context.Context, item overview.Item) view.Link {
	link := view.Link{Text: s.line(item.Title, titleRunes), Href: pageOf(item.ID)}
	if link.Href == "" {
		link.Href = traceLink(item.Span.TraceID).Href
	}
	if ident.Valid("job", item.ID) {
		if j, err := s.Jobs.Get(ctx, item.ID); err == nil {
			link.Text = s.jobLabel(j)
		}
	}
	return link
}

func (s *source) wait(ctx context.Context, w overview.Wait) view.Wait {
	shown := view.Wait{
		Kind: w.Kind, Link: s.itemLink(ctx, w.Item), Detail: strings.TrimSpace(w.Detail), Command: w.Command + s.commandFlags, Since: w.Since, ExpiresAt: w.ExpiresAt,
	}
	// A remote call's arguments are in its event, where they are masked.
	if w.ID == w.RequestID && w.Span.RunID != "" {
		if calls, _ := s.Ledger.Events(ctx, store.EventFilter{RunID: w.Span.RunID, Type: "tool", Limit: 1}); len(calls) > 0 {
			shown.Detail += "\n" + s.summary(telemetry.DataOfCall(calls[0]).Arguments)
		}
	}
	return shown
}

func health(h overview.Health) view.Health {
	bar := func(c overview.Count) view.Count { return view.Count{Name: c.Name, Count: c.Count} }
	return view.Health{
		Total: h.Total, Running: h.Running, Succeeded: h.Success, Failed: h.Failed, Cancelled: h.Cancelled, SuccessPercent: h.SuccessRate,
		Figures: []view.Count{
			{Name: "Timeouts", Count: h.Timeouts}, {Name: "Process trees ended", Count: h.ProcessTreesTerminated},
			{Name: "Recoveries", Count: h.Recoveries}, {Name: "Retries", Count: h.Retries}, {Name: "Known issues prevented", Count: h.KnownIssuesPrevented},
		},
		ByShell: each(h.ByShell, bar), Classifications: each(h.Classifications, bar), Rules: each(h.KnownIssueRules, bar),
	}
}
