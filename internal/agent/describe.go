package agent

import (
	"strings"

	"gangway/internal/charset"
)

// Describe puts all of a request in lines for the person who is to answer it.
func (r Request) Describe() string {
	var lines strings.Builder
	add := func(label, text string) { lines.WriteString(charset.Labelled(label, text)) }
	if r.LeavesSandbox {
		add("Caution", "this goes outside the agent's own sandbox.")
	}
	if r.Truncated {
		add("Caution", "the request was too long to show whole.")
	}
	add("Asks", r.Title)
	add("Command", r.Command)
	add("In", r.Cwd)
	add("Tool", strings.TrimSpace(r.Tool+" "+r.ToolInput))
	for _, change := range r.FileChanges {
		add("Change", change.Path+"\n"+change.Diff)
	}
	for _, permission := range r.Permissions {
		add("Permission", strings.TrimSpace(permission.Kind+" "+permission.Details))
	}
	add("Its reason", r.Reason)
	for _, question := range r.Questions {
		add("Question", question.Prompt)
		for _, option := range question.Options {
			add("  Option "+charset.Visible(option.ID), strings.TrimSuffix(option.Label+": "+option.Description, ": "))
		}
	}
	return lines.String()
}

// Label is how a person is offered the decision.
func (d Decision) Label() string {
	return map[Decision]string{
		ApproveOnce: "Allow this once", ApproveSession: "Allow the like for the rest of this run", Deny: "Deny", CancelTask: "Cancel the task",
	}[d]
}
