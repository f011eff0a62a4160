package chat

import (
	"fmt"
	"path/filepath"
	"strings"

	"gangway/internal/task"
)

const readyWord = "AGENT_READY"

func introduction(a Agent) string {
	return fmt.Sprintf("You are %s, one of several agents. Your role: %s\n%s\nMessages and tasks will follow. For now, reply with exactly %s.",
		a.Name, a.Role, standing(a), readyWord)
}

func standing(a Agent) string {
	if a.Instructions == "" {
		return ""
	}
	return "\nYour standing instructions:\n" + a.Instructions + "\n"
}

// saysReady wants the word on a line of its own, however a chat dresses it up. A sentence about it is no consent.
func saysReady(reply string) bool {
	for line := range strings.Lines(strings.ReplaceAll(reply, `\_`, "_")) {
		if strings.Trim(line, " \t\r\n*_`\"'.!。") == readyWord {
			return true
		}
	}
	return false
}

// brief is all that an agent is told of a task.
func brief(a Agent, t task.Task) string {
	var text strings.Builder
	fmt.Fprintf(&text, "%s, this is your task %s.\n%s\nObjective:\n%s\n\nWorkspace: %s\nWorking folder: %s\n", a.Name, t.ID, standing(a), t.Payload.Goal,
		t.Authority.Workspace, filepath.Join(t.Authority.Workspace, t.Assignment.WorkingPath))
	list := func(heading string, items ...string) {
		if len(items) > 0 {
			fmt.Fprintf(&text, "\n%s\n- %s\n", heading, strings.Join(items, "\n- "))
		}
	}
	list("Read these paths of the workspace:", t.Payload.ContextFiles...)
	list("These paths of the workspace are claimed for you to change:", t.Payload.AllowedScope...)
	list("The task is done when:", t.Payload.AcceptanceCriteria...)
	if t.Feedback != "" {
		list("Feedback on the last attempt:", t.Feedback)
	}
	fmt.Fprintf(&text, "\nOthers work here too, so change only what is claimed for you. If you have Gangway's tools, claim more with claim_agent_paths, "+
		"and end with complete_agent_task (name %q, task_id %q). Otherwise reply with what you did, or what blocks you.", a.Name, t.ID)
	return text.String()
}
