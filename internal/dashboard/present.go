package dashboard

import (
	"context"
	"net/http"

	"gangway/internal/dashboard/view"
	"gangway/internal/task"
)

// catchUp takes in what has ended, or died, with no server to see it.
func (s *source) catchUp(ctx context.Context) {
	if err := s.present(ctx, &view.Home{}); err != nil {
		s.Log.Debug("the dashboard may be behind", "error", err)
	}
}

// present fills in what runs and what waits.
func (s *source) present(ctx context.Context, body *view.Home) error {
	jobs, err := s.Jobs.Active(ctx, nil)
	if err != nil {
		return err
	}
	for _, j := range jobs {
		if row := s.jobRow(j); j.WorkKind == "" {
			body.Running = append(body.Running, view.Work{Kind: "job", Link: row.Link, Status: row.Status, Account: row.Account, Since: row.At, Trace: s.traceOf(ctx, j.CallID)})
		}
	}
	tasks, err := s.Tasks.Outstanding(ctx)
	for _, t := range tasks {
		if row := s.taskRow(t); t.Status == task.Running {
			body.Running = append(body.Running, view.Work{Kind: "task", Link: row.Link, Status: row.Status, Account: row.Account, Since: row.At, Trace: s.traceOf(ctx, t.CallID)})
		}
		if wait := s.taskWait(t); wait != nil {
			body.Waiting = append(body.Waiting, *wait)
		}
	}
	return err
}

func (s *source) plugins(_ *http.Request, page *view.Page) error {
	page.Name, page.Body = view.PluginsPage, &view.Plugins{ConfigFile: s.Settings.ConfigFile}
	return nil
}
