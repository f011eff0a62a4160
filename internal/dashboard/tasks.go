package dashboard

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"slices"
	"strconv"
	"strings"

	"gangway/internal/agent"
	"gangway/internal/dashboard/view"
	"gangway/internal/fault"
	"gangway/internal/git"
	"gangway/internal/policy"
	"gangway/internal/run"
	"gangway/internal/task"
)

const (
	titleRunes     = 100
	runEvents      = 100
	runEventsBytes = 512 << 10
)

func (s *source) tasks(r *http.Request, page *view.Page) error {
	q := newQuery(r, "tasks",
		choice("status", "Status", "ready", "running", "waiting_for_approval", "waiting_for_question", "blocked", "failed", "completed", "cancelled", "closed"),
		box("worker", "Worker"), box("account", "Account"))
	cursor, err := number(q.get(cursorName))
	if err != nil {
		return err
	}
	wanted := task.Query{Cursor: cursor, Limit: pageRows, Visible: func(t task.Task) bool {
		return q.is("worker", worker(t)) && q.is("account", accountName(t.Authority.Account)) && s.finds(q, t.ID, t.Payload.Goal, t.Authority.Workspace, t.CorrelationID)
	}}
	status := q.get("status")
	runWaits := strings.HasPrefix(status, "waiting_")
	if runWaits {
		// Only a listing says how a run stands now. Running tasks are few, and make one page.
		wanted.Statuses, wanted.Limit = []task.Status{task.Running}, 0
	} else if status != "" {
		wanted.Statuses = []task.Status{task.Status(status)}
	}
	found, next, err := s.Tasks.List(r.Context(), wanted)
	if runWaits {
		found = slices.DeleteFunc(found, func(t task.Task) bool { return t.Run == nil || string(t.Run.Status) != status })
	}
	page.Name, page.Body = view.TasksPage, listOf(q, each(found, s.taskRow), cursorAt(next))
	return err
}

func worker(t task.Task) string {
	if t.Run != nil {
		return cmp.Or(t.Run.WorkerProfile, t.WorkerProfile)
	}
	return t.Worker()
}

func (s *source) taskRow(t task.Task) view.TaskRow {
	row := view.TaskRow{
		ID: t.ID, Link: view.Link{Text: s.line(t.Payload.Goal, titleRunes), Href: pageOf(t.ID)}, Status: view.Status(t.Status),
		Worker: worker(t), Account: accountName(t.Authority.Account), Workspace: place(t.Authority.Workspace), At: t.CreatedAt, UpdatedAt: t.UpdatedAt,
	}
	// The run of a claimed task has ended once it has made the tree.
	if t.Status == task.Running && t.Run != nil && t.Run.Status != "" && !t.Run.Status.Final() {
		row.Status = view.Status(t.Run.Status)
	}
	return row
}

func (s *source) task(r *http.Request, page *view.Page) error {
	ctx := r.Context()
	t, err := s.Tasks.Get(ctx, task.Actor{Caller: policy.Caller{Account: policy.LocalAccount, Profile: policy.Full}}, r.PathValue("id"))
	if fault.Is(err, fault.NotFound) {
		return fault.From(err).WithHint("Finished tasks are kept for a limited time. Search the events for its id.")
	}
	if err != nil {
		return err
	}
	history, err := s.Tasks.History(ctx, t)
	if err != nil {
		return err
	}
	asOf, err := s.Tasks.AsOf(ctx, t, r.URL.Query().Get("run"))
	if err != nil {
		return fault.From(err).WithHint("The task's page lists its runs.")
	}
	body := &view.Task{
		TaskRow: s.taskRow(t), Trace: traceLink(cmp.Or(asOf.Run, &task.Run{Span: t.Span}).Span.TraceID), Goal: t.Payload.Goal, Facts: taskFacts(t),
		Allowed: t.Payload.AllowedScope, Forbidden: t.Payload.ForbiddenScope, Criteria: t.Payload.AcceptanceCriteria,
		History: each(history.Receipts, revision), Commands: s.taskCommands(t), Unobserved: t.Assignment != nil,
	}
	if wait := s.Overview.WaitOf(t); wait != nil {
		body.Wait = new(s.wait(ctx, *wait))
	}
	if body.Allowed == nil {
		body.Allowed = []string{"**"}
	}
	for i, attempt := range history.Runs {
		body.Runs = append(body.Runs, view.Choice{
			Link:    view.Link{Text: fmt.Sprintf("Run %d: %s", i+1, strings.ReplaceAll(string(attempt.Status), "_", " ")), Href: href("tasks/"+t.ID, "run", attempt.RunID)},
			Current: attempt.RunID == asOf.Run.ID,
		})
	}
	// A task's own evidence includes what a worker that claimed it has reported.
	if t.Run == nil || asOf.Run.ID == t.Run.ID && t.Evidence != nil {
		verdict := view.Status(t.Status)
		// Cancelling or closing the task does not change what its run was found to be.
		if t.Run != nil && t.Run.Status.Final() && !t.Claimed() && (t.Status == task.Cancelled || t.Status == task.Closed) {
			verdict = view.Status(t.Run.Status)
		}
		weigh(body, t.Evidence, verdict)
	} else if ended := asOf.Run.Outcome; ended != nil && !t.Claimed() {
		weigh(body, &ended.Evidence, view.Status(asOf.Run.Status))
	}
	if body.Diff, err = s.taskDiff(ctx, asOf); err != nil {
		return err
	}
	page.Name, page.Title, page.Body = view.TaskPage, body.Text, body
	return s.runEvents(r, asOf, body)
}

func taskFacts(t task.Task) []view.Fact {
	all := []view.Fact{
		code("Folder", t.Authority.Workspace), fact("Profile", string(t.Authority.Profile)), fact("Isolation", string(t.Isolation)),
		code("Worktree", t.Worktree()), fact("Checks", strings.Join(t.Payload.Checks, ", ")), counted("Revision", t.Revision),
		code("Correlation", t.CorrelationID), linked("Continues", t.ContinuesFrom), fact("Feedback", t.Feedback),
		code("Merged as", t.MergedCommit), code("Rescued to", t.RescuedTo), fact("Worktree kept", t.Kept),
	}
	for _, id := range t.DependsOn {
		all = append(all, linked("Depends on", id))
	}
	if t.Blocker != nil {
		all = append(all, fact("Stopped by", t.Blocker.Reason+": "+t.Blocker.Summary), fact("Needs", t.Blocker.NeedFromOwner))
	}
	if t.Run != nil && t.Run.Span.TraceID != t.Span.TraceID {
		all = append(all, view.Fact{Name: "Created in", Link: traceLink(t.Span.TraceID), Code: true})
	}
	if t.Run != nil {
		all = append(all, linked("Job", t.Run.JobID), fact("Phase", t.Run.Phase), fact("Warnings", strings.Join(t.Run.Warnings, " ")))
	}
	if t.Merge != nil && t.Merge.Error != nil {
		all = append(all, fact("Merge failed", t.Merge.Error.Message))
	}
	return facts(all...)
}

func (s *source) taskCommands(t task.Task) (commands []view.Command) {
	for _, verb := range map[task.Status][]string{
		task.Ready: {"Start", "Cancel"}, task.Running: {"Follow", "Cancel"}, task.Blocked: {"Diff", "Resume", "Cancel"},
		task.Failed: {"Diff", "Resume", "Close"}, task.Completed: {"Diff", "Close"}, task.Cancelled: {"Diff", "Close"},
	}[t.Status] {
		commands = append(commands, view.Command{Label: verb, Line: s.command("task", strings.ToLower(verb), t.ID)})
	}
	return commands
}

func revision(r task.Receipt) view.Event {
	return view.Event{Seq: int64(r.Revision), At: r.At, Type: r.Action, Status: view.Status(r.Status), Summary: r.Note, Account: accountName(r.Account)}
}

// runEvents shows those after the address's cursor, or the last ones.
func (s *source) runEvents(r *http.Request, t task.Task, body *view.Task) error {
	asked := r.URL.Query().Get("after")
	after, err := number(asked)
	if err != nil || t.Run == nil {
		return err
	}
	count := s.Tasks.Runner.CountEvents(run.Ref{TaskID: t.ID, RunID: t.Run.ID})
	if asked == "" {
		after = max(0, count-runEvents)
	}
	found, err := s.Tasks.Events(t, min(after, count), runEvents, runEventsBytes)
	for _, e := range found.Events {
		var payload agent.Event
		_ = json.Unmarshal(e.Payload, &payload) // Gangway's own events have other fields.
		body.Events = append(body.Events, view.Event{
			Seq: e.ID, At: e.CreatedAt, Type: e.Type, Status: view.Status(payload.Status), Summary: s.summary(e.Payload), Data: indented(e.Payload),
		})
	}
	if after > 0 {
		body.EarlierEvents = with(r, "after", strconv.FormatInt(max(0, after-runEvents), 10))
	}
	if found.More {
		body.LaterEvents = with(r, "after", strconv.FormatInt(found.Next, 10))
	}
	return err
}

// taskDiff puts a failure in the diff's note, as the rest of the page still stands.
func (s *source) taskDiff(ctx context.Context, t task.Task) (view.Diff, error) {
	if t.Run == nil {
		return view.Diff{}, nil
	}
	return s.diff(fmt.Sprint(t.Run.ID, t.Revision, t.Run.Status, t.Prepared), func(b *diffBuilder) (err error) {
		engine := *s.Tasks
		if engine.Workspaces, engine.Git, err = s.workspacesAt(t.Authority.Workspace); err != nil {
			return err
		}
		diff, err := engine.Diff(ctx, task.Actor{Caller: onlooker()}, t, git.Window{Limit: maxDiffBytes})
		if err != nil {
			b.note("The diff cannot be shown. %s", fault.From(err).Message)
		}
		if diff.Hidden > 0 {
			b.note("Secret or denied files that are not shown: %d.", diff.Hidden)
		}
		b.addGit(diff.Text)
		b.cut = b.cut || diff.Next > 0
		return ctx.Err()
	})
}
