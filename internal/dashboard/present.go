package dashboard

import (
	"cmp"
	"context"
	"encoding/json"
	"net/http"

	"gangway/internal/approval"
	"gangway/internal/dashboard/view"
	"gangway/internal/job"
	"gangway/internal/shell"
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
	if err := s.Recorder.InterruptLost(ctx); err != nil {
		s.Log.Debug("lost calls were not marked", "error", err)
	}
	calls, callsErr := s.Ledger.RunningCalls(ctx)
	for _, e := range calls {
		call := s.callRow(e)
		body.Running = append(body.Running, view.Work{
			Kind: "call", Link: view.Link{Text: call.Tool + " " + call.Summary, Href: call.Trace.Href}, Status: call.Status, Account: call.Account, Since: call.At, Trace: call.Trace,
		})
	}
	jobs, jobsErr := s.Jobs.Active(ctx, nil)
	for _, j := range jobs {
		switch row := s.jobRow(j); {
		case j.Status == job.Staged:
			body.Waiting = append(body.Waiting, view.Wait{Kind: "draft", Link: row.Link, Command: s.command("job start", j.ID), Since: row.At})
		case j.WorkKind == "": // The others show as their tasks.
			body.Running = append(body.Running, view.Work{Kind: "job", Link: row.Link, Status: row.Status, Account: row.Account, Since: row.At, Trace: s.traceOf(ctx, j.CallID)})
		}
	}
	tasks, tasksErr := s.Tasks.Outstanding(ctx)
	for _, t := range tasks {
		if row := s.taskRow(t); t.Status == task.Running {
			body.Running = append(body.Running, view.Work{Kind: "task", Link: row.Link, Status: row.Status, Account: row.Account, Since: row.At, Trace: s.traceOf(ctx, t.CallID)})
		}
		if wait := s.taskWait(t); wait != nil {
			body.Waiting = append(body.Waiting, *wait)
		}
	}
	asks, asksErr := s.Approvals.Waiting(ctx)
	body.Waiting = append(body.Waiting, each(asks, s.callWait)...)
	leases, leasesErr := s.Leases.List(ctx)
	for _, held := range leases {
		if held.Doubt != "" {
			body.Waiting = append(body.Waiting, view.Wait{
				Kind: "lease", Link: view.Link{Text: held.Path, Href: href("leases")}, Detail: held.Doubt, Command: s.command("lease clear", shell.Word(held.Holder)), Since: held.Since,
			})
		}
	}
	return cmp.Or(callsErr, jobsErr, tasksErr, asksErr, leasesErr)
}

// callWait shows a remote call's arguments as its event has them. The request's own are not masked by name.
func (s *source) callWait(request approval.Request) view.Wait {
	arguments := map[string]json.RawMessage{}
	for name, value := range request.Arguments {
		if arguments[name] = json.RawMessage(value); !json.Valid(arguments[name]) {
			arguments[name] = json.RawMessage(`"(too long to show)"`)
		}
	}
	encoded, _ := json.Marshal(arguments) // Each part is valid.
	return view.Wait{
		Kind: "approval", Link: view.Link{Text: request.Tool + " for " + accountName(request.Account)},
		Detail: indented(s.Recorder.Scrub(request.Tool, encoded)), Command: s.command("approve", request.ID), ExpiresAt: request.ExpiresAt,
	}
}

func (s *source) plugins(_ *http.Request, page *view.Page) error {
	page.Name, page.Body = view.PluginsPage, &view.Plugins{ConfigFile: s.Settings.ConfigFile}
	return nil
}
