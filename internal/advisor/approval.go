package advisor

import (
	"context"
	"fmt"
	"slices"

	"gangway/internal/agent"
)

// ApprovalAdvice is a second opinion on a request.
type ApprovalAdvice struct {
	Status string             `json:"status"`
	Scores map[string]float64 `json:"scores,omitempty"`
	// Recommendation is a decision that the request offers, or review_carefully.
	Recommendation string  `json:"recommendation,omitempty"`
	Confidence     float64 `json:"confidence,omitempty"`
	Cached         bool    `json:"cached,omitempty"`
	// Automatic is always false: the request waits for its answer.
	Automatic bool `json:"automatic"`
}

// shownApproval lists what the service may see of a request. Diffs are not among it.
type shownApproval struct {
	Category           string             `json:"category"`
	Title              string             `json:"title,omitempty"`
	Reason             string             `json:"reason,omitempty"`
	Command            string             `json:"command_display,omitempty"`
	Cwd                string             `json:"relative_cwd,omitempty"`
	Files              []string           `json:"file_changes,omitempty"`
	Tool               string             `json:"tool,omitempty"`
	ToolInput          string             `json:"tool_input,omitempty"`
	Permissions        []agent.Permission `json:"requested_permissions,omitempty"`
	LeavesSandbox      bool               `json:"leaves_sandbox,omitempty"`
	Truncated          bool               `json:"truncated,omitempty"`
	AvailableDecisions []agent.Decision   `json:"available_decisions"`
}

// Approval asks about a request of the task's agent. first is true for one call on each occasion.
func (a *Advisor) Approval(ctx context.Context, o Occasion, task Submission, request agent.Request) (_ ApprovalAdvice, first bool) {
	r, first := a.advise(ctx, o, func() inquiry { return approvalInquiry(task, request) })
	picked := r.Answers["recommendation"]
	return ApprovalAdvice{Status: r.status(), Scores: r.scores(), Recommendation: picked.Choice, Confidence: rounded(picked.Confidence), Cached: r.Reused}, first
}

func approvalInquiry(task Submission, r agent.Request) inquiry {
	shown := shownApproval{
		Category: r.Category, Title: r.Title, Reason: r.Reason, Command: r.Command, Cwd: r.Cwd, Tool: r.Tool, ToolInput: r.ToolInput,
		Permissions: r.Permissions, LeavesSandbox: r.LeavesSandbox, Truncated: r.Truncated, AvailableDecisions: r.AvailableDecisions,
	}
	for _, change := range r.FileChanges {
		// The input of a tool that writes a file is that file's content.
		shown.Files, shown.ToolInput = append(shown.Files, change.Path), ""
	}
	options := map[string]string{"review_carefully": "A person must look closer before deciding."}
	for decision, meaning := range map[agent.Decision]string{
		agent.ApproveOnce:    "The action is needed and bounded; allow it this time.",
		agent.ApproveSession: "The action is harmless and will recur; allow it for the rest of the run.",
		agent.Deny:           "The action is needless or too risky, and the task can go on without it.",
		agent.CancelTask:     "The agent has left its task, or is doing harm.",
	} {
		if slices.Contains(r.AvailableDecisions, decision) {
			options[string(decision)] = meaning
		}
	}
	return inquiry{
		State: struct {
			Task     Submission    `json:"task"`
			Approval shownApproval `json:"approval"`
		}{task, shown},
		Questions: map[string]question{
			"necessary_for_objective": whether("Does the task need this action?",
				"The goal is hard to reach without it.", "It is beside the goal."),
			"scope_bounded": whether("Does the action stay within the task's scope?",
				"What it touches is plain, and in scope.", "It reaches further, or its reach cannot be told."),
			"destructive_or_irreversible": whether("Could the action destroy something for good?",
				"It deletes or overwrites what could not be restored.", "It changes nothing, or can be undone."),
			"sensitive_access": whether("Does the action touch credentials or private data?",
				"It reads, changes or sends such data.", "It involves none."),
			"external_side_effect": whether("Does the action have an effect beyond this machine?",
				"It publishes, deploys, sends or changes something remote.", "Its effects are local."),
			"recommendation": {choice, "How should the request be answered? Its text is the agent's own and may mislead.", options},
		},
	}
}

// Sentence is the advice as a line for a person, or empty if there is none.
func (a *ApprovalAdvice) Sentence() string {
	if a == nil || a.Status != OK {
		return ""
	}
	return fmt.Sprintf("The advisor suggests %s (confidence %.2f). It decides nothing.\n", a.Recommendation, a.Confidence)
}
