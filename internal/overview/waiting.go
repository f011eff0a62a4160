package overview

import (
	"cmp"
	"fmt"

	"gangway/internal/identity"
	"gangway/internal/job"
	"gangway/internal/run"
	"gangway/internal/task"
	"gangway/internal/telemetry"
)

const waiting = "waiting"

func (r *Reader) waiting(l live) (all []Wait) {
	for _, a := range l.approvals {
		// Its arguments are in its call's event, where they are masked.
		all = append(all, Wait{
			Kind: "approval", Item: Item{a.ID, a.Tool, waiting, a.CreatedAt, a.Span, a.Authority()}, RequestID: a.ID, ExpiresAt: a.ExpiresAt,
			Detail: fmt.Sprintf("%s, from elsewhere, asks to call %s.", identity.NameOf(a.Account), a.Tool), Command: "gangway approve",
		})
	}
	for _, j := range l.jobs {
		if j.Status == job.Staged {
			all = append(all, Wait{Kind: "draft", Item: jobItem(j), Detail: "It runs nothing until the owner starts it.", Command: "gangway job inspect " + j.ID})
		}
	}
	for _, t := range l.tasks {
		if wait := r.WaitOf(t); wait != nil {
			all = append(all, *wait)
		}
	}
	for _, w := range l.writers {
		if w.Doubt != "" {
			all = append(all, Wait{Kind: "lease", Item: writerItem(w), Detail: "Its agent may still be at work: " + w.Doubt + ".", Command: "gangway lease clear " + w.Holder})
		}
	}
	return all
}

// WaitOf says what a task needs from a person, or is nil. Its texts are not masked yet.
func (r *Reader) WaitOf(t task.Task) *Wait {
	w := &Wait{Item: taskItem(t), Command: "gangway task show " + t.ID}
	switch request := t.Pending(); {
	case request != nil:
		w.Kind, w.Status, w.RequestID, w.ExpiresAt = request.Kind, waiting, request.ID, request.ExpiresAt
		w.Detail, w.Command = request.Payload.Describe(), "gangway approve"
		if t.Run.Asked.ID == request.ID {
			w.Since = t.Run.Asked.Since
		}
	case r.Tasks.Abandoned(t):
		w.Kind, w.Status = "claim", telemetry.Stale
		w.Detail, w.Command = "The worker that claimed it has gone without a report.", "gangway task recover "+t.ID
	case t.Status == task.Blocked:
		w.Kind, w.Detail = "blocked", cmp.Or(t.Blocker, &run.Blocker{}).Summary
	case t.Status == task.Completed && t.AwaitsMerge() && !t.Merge.UnderWay():
		w.Kind, w.Detail, w.Command = "merge", "Its change is verified, and not merged.", "gangway task merge "+t.ID
		if t.Merge != nil && t.Merge.Error != nil {
			w.Detail = t.Merge.Error.Message
		}
	default:
		return nil
	}
	return w
}
