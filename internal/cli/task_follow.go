package cli

import (
	"cmp"
	"encoding/json"
	"fmt"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"gangway/internal/agent"
	"gangway/internal/charset"
	"gangway/internal/run"
	"gangway/internal/task"
)

func (s *shared) followTask() *cobra.Command {
	return s.onTask("follow TASK", "Print a task's events until it stops; exit 1 unless it completes", cobra.ExactArgs(1),
		func(d desk, _ []string) error { return d.follow() })
}

func (d desk) follow() error {
	var runID, shown string
	var cursor int64
	for d.ctx.Err() == nil {
		// The task is read first, so that the events of one that has stopped are all there.
		t, err := d.task()
		if t.Run != nil && t.Run.ID != runID {
			runID, cursor = t.Run.ID, 0
		}
		if err == nil {
			cursor, err = d.printEvents(t, cursor)
		}
		if pending := t.Pending(); err == nil && pending != nil && pending.ID != shown && !d.json {
			shown, err = pending.ID, d.present(t)
		}
		switch {
		case d.ctx.Err() != nil:
		case err != nil:
			return err
		case t.Status != task.Running:
			return d.conclude(t)
		default:
			time.Sleep(followPause)
		}
	}
	fmt.Fprintf(d.cmd.ErrOrStderr(), "\nThe task is not affected. `gangway task cancel %s` stops it.\n", d.id)
	return errReported
}

func (d desk) conclude(t task.Task) (err error) {
	if d.json {
		err = d.change("get_task", arguments{}, false)
	} else {
		_, err = fmt.Fprint(d.out, "\n", taskHeadline(t), "\n", taskVerdict(t), nextCommands(t))
	}
	if err == nil && t.Status != task.Completed {
		return errReported
	}
	return err
}

func (d desk) printEvents(t task.Task, after int64) (int64, error) {
	for {
		page, err := d.app.Tasks.Events(t, after, run.MaxEventsPerPage, pageBytes)
		for i := 0; err == nil && i < len(page.Events); i++ {
			if d.json {
				err = printJSON(d.out, page.Events[i])
			} else {
				_, err = fmt.Fprint(d.out, eventLine(page.Events[i]))
			}
		}
		if after = max(after, page.Next); err != nil || !page.More {
			return after, err
		}
	}
}

func eventLine(event run.Event) string {
	var payload struct {
		agent.Event
		Decision, Message, Name string
	}
	_ = json.Unmarshal(event.Payload, &payload) // Of an event with another shape, the type is enough.
	detail := cmp.Or(payload.Text, payload.Command, strings.Join(payload.Paths, ", "), payload.Tool, payload.Decision, payload.Message, payload.Name)
	label := event.CreatedAt.Local().Format(time.TimeOnly) + " " + visible(event.Type+when(payload.Status == agent.Failed || payload.Status == agent.Declined, " ("+payload.Status+")"))
	return cmp.Or(charset.Labelled(label, detail), label+"\n")
}
