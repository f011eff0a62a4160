package task

import (
	"cmp"
	"context"
	"time"

	"gangway/internal/run"
	"gangway/internal/telemetry"
)

// Events take their ids from the record, and never from the call that happens to look.

// Asked is a request of a run that has no end yet.
type Asked struct {
	ID    string    `json:"request_id"`
	Kind  string    `json:"kind"`
	Since time.Time `json:"since"`
}

func (a Asked) differs(pending *run.Request) bool {
	return a.ID != cmp.Or(pending, &run.Request{}).ID
}

// spanOfRun is below the task if one call made both, and otherwise below the run's own call.
func (t Task) spanOfRun(call telemetry.Span) telemetry.Span {
	if call.Correlated() && call.RunID == t.Span.RunID {
		return t.Span.Child()
	}
	return call.Child()
}

func (e *Engine) emitRevision(t Task, endsSpan bool) {
	event := telemetry.Event{Type: "task.updated", Status: string(t.Status), Span: t.Span, Authority: t.Authority, TaskID: t.ID, AgentID: t.Worker()}
	data := struct {
		Goal     string `json:"goal,omitempty"`
		Action   string `json:"action"`
		Revision int    `json:"revision"`
		CallID   string `json:"call_id,omitempty"`
		By       string `json:"by,omitempty"`
		Reason   string `json:"reason,omitempty"`
	}{Action: t.Receipt.Action, Revision: t.Revision, CallID: t.Receipt.CallID, By: t.Receipt.Account, Reason: cmp.Or(t.Blocker, &run.Blocker{}).Reason}
	switch {
	case t.Receipt.PreviousStatus == "":
		event.Type, data.Goal = "task.created", t.Payload.Goal
	case t.Receipt.PreviousStatus != t.Status:
		event.Type = "task." + string(t.Status)
	}
	if endsSpan {
		event = telemetry.Ended(event, t.CreatedAt, t.UpdatedAt)
	}
	e.Recorder.Emit(event, data)
}

func (t Task) runEvent(kind, status string) telemetry.Event {
	return telemetry.Event{Type: kind, Status: status, Span: t.Run.Span, Authority: t.Authority, TaskID: t.ID, AgentID: t.Run.WorkerProfile}
}

type runData struct {
	Run       string `json:"task_run_id"`
	Title     string `json:"title"`
	ErrorCode string `json:"error_code,omitempty"`
}

func (r *Run) data() runData {
	return runData{r.ID, cmp.Or(r.WorkerProfile, r.ID), cmp.Or(r.Outcome, &run.Outcome{}).ErrorCode}
}

func (e *Engine) emitRunStart(t Task) {
	event := t.runEvent("run.started", string(run.Running))
	event.Time = t.Run.CreatedAt
	e.Recorder.Emit(event, t.Run.data())
}

// emitRunEnd is for a task that has just been stored.
func (e *Engine) emitRunEnd(t *Task) {
	if r := t.Run; r != nil && r.endIsNews && r.Outcome != nil {
		r.endIsNews = false
		e.Recorder.Emit(telemetry.Ended(t.runEvent("run.finished", string(r.Status)), r.CreatedAt, r.Outcome.FinishedAt), r.data())
	}
}

// hearRequests records what a run has asked, and what came of it, since the ledger last heard.
// The caller holds the task's lock, and has yet to absorb the state.
func (e *Engine) hearRequests(ctx context.Context, t *Task, state run.State) {
	if state.Outcome == nil && !t.Run.Asked.differs(state.Pending) {
		return
	}
	news, cursor := e.Runner.RequestNews(t.ref(), t.Run.Heard)
	if state.Outcome != nil {
		// A supervisor that died left its request open.
		news = append(news, run.RequestNews{At: state.Outcome.FinishedAt, Ending: telemetry.Stale})
	}
	next := *t
	next.Run = new(*t.Run)
	next.Run.Heard = cursor
	var emits []func()
	for _, n := range news {
		if event, data, ok := next.hear(n); ok {
			emits = append(emits, func() { e.Recorder.Emit(event, data) })
		}
	}
	if len(emits) == 0 {
		return
	}
	if err := e.amend(ctx, &next); err != nil {
		e.Log.Debug("a run's requests were not recorded", "task", t.ID, "error", err)
		return
	}
	*t = next
	for _, emit := range emits {
		emit()
	}
}

// requestData holds no answer, which may be a password.
type requestData struct {
	Title         string `json:"title,omitempty"`
	Command       string `json:"command,omitempty"`
	LeavesSandbox bool   `json:"leaves_sandbox,omitempty"`
	By            string `json:"by,omitempty"`
}

// hear is not ok for the end of a request when none is open.
func (t *Task) hear(n run.RequestNews) (event telemetry.Event, data requestData, ok bool) {
	asked := t.Run.Asked
	if made := n.Made; made != nil {
		asked = Asked{made.ID, made.Kind, n.At}
		event, t.Run.Asked = t.runEvent(made.Kind+".requested", "waiting"), asked
		event.Time, data = n.At, requestData{Title: made.Payload.Title, Command: made.Payload.Command, LeavesSandbox: made.Payload.LeavesSandbox}
	} else {
		event, t.Run.Asked = telemetry.Ended(t.runEvent(asked.Kind+".resolved", n.Ending), asked.Since, n.At), Asked{}
		data.By = n.By
	}
	event.RequestID, event.Span = asked.ID, t.Run.Span.ChildNamed(asked.ID)
	return event, data, asked.ID != ""
}
