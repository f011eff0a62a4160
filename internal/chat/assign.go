package chat

import (
	"cmp"
	"context"
	"slices"

	"gangway/internal/fault"
	"gangway/internal/task"
	"gangway/internal/workspace"
)

// Order asks an agent to do a task.
type Order struct {
	Agent string
	// TaskID is the caller's own name for the task, or the ledger's id of an earlier one, or empty.
	TaskID string
	// Objective is empty to give an earlier task again as it is.
	Objective string
	// Workspace is an alias, WorkingPath a folder in it, and the scopes start from that.
	Workspace, WorkingPath                      string
	ReadScopes, WriteScopes, AcceptanceCriteria []string
}

// work is an order with its paths resolved.
type work struct {
	place
	payload task.Payload
	claims  []workspace.Path
}

// Assign records a task, claims what it may change, and has it dispatched in the background.
// Repeated, it sends the task again only if it has not reached the agent's tab.
func (e *Engine) Assign(ctx context.Context, by task.Actor, o Order) (t task.Task, err error) {
	err = e.dir.hold(ctx, func(r *roster) error {
		a, open, err := e.withTask(ctx, r, o.Agent)
		if err != nil {
			return err
		}
		earlier, err := e.earlier(ctx, by, o, open)
		if err != nil {
			return err
		}
		w, err := e.plan(by, o, earlier)
		if err != nil {
			return err
		}
		if err := checkFree(a, open, earlier, w); err != nil {
			return err
		}
		if open != nil && e.told(a, *open) {
			t = *open
			return nil
		}
		if err := e.checkIdle(ctx, a); err != nil {
			return err
		}
		_, err = e.launch(ctx, by, r, a, func(m *Message) (err error) {
			if t, err = e.record(ctx, by, o, w, earlier, task.Assignment{Agent: a.Name, WorkingPath: w.dir.Name, MessageID: m.ID}); err == nil {
				m.TaskID, m.Text, m.Authority.Workspace = t.ID, brief(*a, t), t.Authority.Workspace
				if t.CallID == by.CallID {
					m.Span = t.Span.Child()
				}
			}
			return err
		})
		if err != nil && open == nil && t.Assigned() {
			return fault.From(err).WithHint("%s is assigned, and was not sent. Send the call again.", t.ID).AfterSideEffects()
		}
		return err
	})
	return t, err
}

func named(t task.Task, id string) bool { return id != "" && (t.ID == id || t.CorrelationID == id) }

// latest returns the newest task of any chat agent that is chosen, or nil.
func (e *Engine) latest(ctx context.Context, chosen func(task.Task) bool) (*task.Task, error) {
	found, _, err := e.Tasks.List(ctx, task.Query{Limit: 1, Visible: func(t task.Task) bool { return t.Assignment != nil && chosen(t) }})
	if len(found) == 0 {
		return nil, err
	}
	return &found[0], err
}

// earlier returns the task that an order names, or nil if it is new.
func (e *Engine) earlier(ctx context.Context, by task.Actor, o Order, open *task.Task) (*task.Task, error) {
	if o.TaskID == "" {
		if open != nil && (o.Objective == "" || o.Objective == open.Payload.Goal) {
			return open, nil
		}
		return nil, nil
	}
	t, err := e.latest(ctx, func(t task.Task) bool { return named(t, o.TaskID) })
	if t != nil || err != nil {
		return t, err
	}
	if _, err := e.Tasks.Get(ctx, by, o.TaskID); err == nil {
		return nil, fault.New(fault.Conflict, "wrong_task_type", "%s is to be verified, which a chat agent's work is not.", o.TaskID).
			WithHint("Start it with delegate_task, or assign a new task.")
	}
	return nil, nil
}

func (e *Engine) plan(by task.Actor, o Order, earlier *task.Task) (w work, err error) {
	if o.Objective == "" {
		if earlier == nil || o.WorkingPath != "" || len(o.ReadScopes)+len(o.WriteScopes)+len(o.AcceptanceCriteria) > 0 {
			return w, fault.New(fault.InvalidRequest, "missing_argument", "A new or changed task needs an objective.").
				WithHint("Send one. To give an earlier task again as it is, send only name and task_id.")
		}
		if w.place, err = e.placeOf(by, *earlier); err != nil {
			return w, err
		}
		w.payload = earlier.Payload
		if w.claims, err = resolve(w.view, w.view.Workspace().Dir, w.payload.AllowedScope); err != nil {
			return w, err
		}
		return w, e.Tasks.CheckAssignable(w.view, w.payload, "")
	}
	if o.Workspace == "" && earlier != nil {
		o.Workspace = e.Tasks.Workspaces.AliasOf(earlier.Authority.Workspace)
	}
	if w.place, err = e.placeIn(by, o.Workspace, o.WorkingPath); err != nil {
		return w, err
	}
	if err := w.checkFolder(); err != nil {
		return w, err
	}
	read, readErr := resolve(w.view, w.dir.Abs, o.ReadScopes)
	w.claims, err = resolve(w.view, w.dir.Abs, o.WriteScopes)
	w.payload = task.Payload{Goal: o.Objective, AllowedScope: namesOf(w.claims), AcceptanceCriteria: o.AcceptanceCriteria}
	w.payload.ContextFiles = namesOf(read)
	return w, cmp.Or(readErr, err, e.Tasks.CheckAssignable(w.view, w.payload, o.TaskID))
}

// namesOf is never nil, which as a scope would allow everything.
func namesOf(paths []workspace.Path) []string {
	names := make([]string, len(paths))
	for i, p := range paths {
		names[i] = p.Name
	}
	return names
}

// checkFree keeps to one open task for an agent, and one agent for a task.
func checkFree(a *Agent, open, earlier *task.Task, w work) error {
	switch {
	case open != nil && (earlier == nil || earlier.ID != open.ID):
		return fault.New(fault.Conflict, "agent_has_task", "%s has the open task %s.", a.Name, open.ID).
			WithHint("End that with complete_agent_task, or choose another agent.")
	case earlier == nil:
		return nil
	case earlier.Assigned() && open == nil:
		return fault.New(fault.Conflict, "task_assigned", "%s has that task.", earlier.Assignment.Agent).
			WithHint(`Take it back first, with complete_agent_task and the status "blocked".`)
	case !slices.Contains([]task.Status{task.Running, task.Blocked, task.Ready}, earlier.Status),
		earlier.Authority.Workspace != w.view.Workspace().Dir, open != nil && !w.asks(*open):
		return fault.New(fault.Conflict, "task_id_used", "That task_id names %s, which is %s, and cannot be given like this.", earlier.ID, StatusOf(*earlier)).
			WithHint("Send a new task_id for a new task. An open one can be added to with send_to_agent.")
	}
	return nil
}

func (w work) asks(t task.Task) bool {
	a, b := w.payload, t.Payload
	return a.Goal == b.Goal && w.dir.Name == t.Assignment.WorkingPath && slices.Equal(a.AllowedScope, b.AllowedScope) &&
		slices.Equal(a.ContextFiles, b.ContextFiles) && slices.Equal(a.AcceptanceCriteria, b.AcceptanceCriteria)
}

// told reports whether a task's brief has reached the agent's present tab, or is on its way there.
func (e *Engine) told(a *Agent, t task.Task) bool {
	m, err := e.message(t.Assignment.MessageID)
	return err == nil && m.TabID == a.TabID && (m.Status == OK || !m.Status.Final())
}

// record claims first, so that a conflict leaves no task.
func (e *Engine) record(ctx context.Context, by task.Actor, o Order, w work, earlier *task.Task, a task.Assignment) (t task.Task, err error) {
	holder := e.claimant(by, w.view, a.Agent)
	if err := e.claim(ctx, holder, w.claims); err != nil {
		return t, err
	}
	if earlier != nil {
		t, err = e.Tasks.Reassign(ctx, by, refOf(earlier), w.payload, a)
	} else {
		t, err = e.Tasks.Assign(ctx, by, w.view, w.payload, o.TaskID, a)
	}
	if err != nil && !t.Assigned() {
		_, _ = e.Tasks.Leases.Unclaim(context.WithoutCancel(ctx), holder, w.claims) // What stays is listed, and can be released.
	}
	return t, err
}

// Complete ends an agent's open task, or cancels one that it left blocked or orphaned. It may be repeated.
func (e *Engine) Complete(ctx context.Context, by task.Actor, name, id string, end task.Ending) (t task.Task, err error) {
	err = e.dir.hold(ctx, func(r *roster) error {
		found, err := e.latest(ctx, func(t task.Task) bool { return named(t, id) && SameName(t.Assignment.Agent, name) })
		switch {
		case err != nil:
		case found == nil:
			if _, err = r.find(name); err == nil {
				err = notItsTask(name, id)
			}
		case found.Assigned():
			t, err = e.Tasks.EndAssignment(ctx, by, refOf(found), end)
		case found.Status == end.Status:
			t = *found
		case found.Status == task.Blocked && end.Status == task.Cancelled:
			t, err = e.Tasks.Cancel(ctx, by, refOf(found), end.Summary)
		default:
			err = fault.New(fault.Conflict, "illegal_transition", "%s is already %s.", found.ID, StatusOf(*found)).
				WithHint("A blocked or orphaned task can be cancelled, or given again with assign_agent_task.")
		}
		return err
	})
	return t, err
}

func notItsTask(agent, id string) error {
	return fault.New(fault.NotFound, "task_not_found", "%.64s has no open task %.64q.", agent, id).WithHint("list_agent_tasks shows who has what.")
}

// StatusOf is a task's status, with assigned for running, and orphaned for blocked if its agent was unregistered.
func StatusOf(t task.Task) string {
	switch {
	case t.Assigned():
		return "assigned"
	case t.Status == task.Blocked && t.Assignment.Orphaned:
		return "orphaned"
	}
	return string(t.Status)
}

// Dispatch returns the message that carries a task's brief. Of an ended task it may be gone, and then has no status.
func (e *Engine) Dispatch(t task.Task) Message {
	m, err := e.message(t.Assignment.MessageID)
	switch {
	case err == nil:
		return m
	case t.Assigned():
		return Message{Status: Failed, Error: fault.New(fault.ExecutionFailed, reasonInterrupted, "There is no record that the task was sent.").WithHint(lookFirst)}
	}
	return Message{}
}
