package agent

import (
	"slices"
	"strings"

	"gangway/internal/fault"
)

// The kinds of request.
const (
	KindApproval = "approval"
	KindQuestion = "question"
)

// Decision answers an approval.
type Decision string

// The decisions. None outlasts the run.
const (
	ApproveOnce    Decision = "approve_once"
	ApproveSession Decision = "approve_session"
	Deny           Decision = "deny"
	CancelTask     Decision = "cancel_task"
)

// Approves reports whether the agent may go ahead.
func (d Decision) Approves() bool { return d == ApproveOnce || d == ApproveSession }

// The categories of approval.
const (
	CategoryCommand     = "command"
	CategoryFileChange  = "file_change"
	CategoryPermissions = "permissions"
	CategoryTool        = "tool"
)

// Request is something that the agent waits for. All but its kind is the payload.
type Request struct {
	Kind string `json:"-"`

	Category           string       `json:"category,omitempty"`
	Title              string       `json:"title,omitempty"`
	AvailableDecisions []Decision   `json:"available_decisions,omitempty"`
	Reason             string       `json:"reason,omitempty"`
	Command            string       `json:"command_display,omitempty"`
	Cwd                string       `json:"relative_cwd,omitempty"`
	FileChanges        []FileChange `json:"file_changes,omitempty"`
	Tool               string       `json:"tool,omitempty"`
	// ToolInput is JSON text.
	ToolInput   string       `json:"tool_input,omitempty"`
	Permissions []Permission `json:"requested_permissions,omitempty"`
	// LeavesSandbox marks a request to act outside the agent's own sandbox. Gangway's still holds.
	LeavesSandbox bool `json:"leaves_sandbox,omitempty"`
	// Truncated says that a text was too long to show whole.
	Truncated bool `json:"truncated,omitempty"`

	Questions []Question `json:"questions,omitempty"`
}

// FileChange is an edit that awaits approval.
type FileChange struct {
	Path string `json:"path"`
	Diff string `json:"diff,omitempty"`
}

// Permission is a right that the agent asks for.
type Permission struct {
	ID   string `json:"permission_id"`
	Kind string `json:"kind"`
	// Details is JSON text.
	Details string `json:"details,omitempty"`
}

// Question is one of a request's questions.
type Question struct {
	ID            string   `json:"question_id"`
	Prompt        string   `json:"prompt"`
	Options       []Option `json:"options,omitempty"`
	MultiSelect   bool     `json:"multi_select,omitempty"`
	AllowFreeText bool     `json:"allow_free_text,omitempty"`
}

// Option is a suggested answer.
type Option struct {
	ID          string `json:"option_id"`
	Label       string `json:"label"`
	Description string `json:"description,omitempty"`
}

// Answer settles a request: a decision for an approval, or else a reply to each question.
type Answer struct {
	Decision Decision `json:"decision,omitempty"`
	// GrantedPermissionIDs narrows an approval. None means all that were asked for.
	GrantedPermissionIDs []string `json:"granted_permission_ids,omitempty"`
	Answers              []Reply  `json:"answers,omitempty"`
}

// Reply answers one question.
type Reply struct {
	QuestionID        string   `json:"question_id"`
	SelectedOptionIDs []string `json:"selected_option_ids,omitempty"`
	Text              string   `json:"text,omitempty"`
}

// Check refuses an answer that does not fit the request.
func (r Request) Check(answer Answer) error {
	if r.Kind == KindQuestion {
		return r.checkReplies(answer)
	}
	if !slices.Contains(r.AvailableDecisions, answer.Decision) {
		return fault.New(fault.InvalidRequest, "invalid_approval_decision", "The request is an approval, and takes one of %v.", r.AvailableDecisions).
			WithHint("Send one of them with respond_to_approval.")
	}
	for _, id := range answer.GrantedPermissionIDs {
		if !slices.ContainsFunc(r.Permissions, func(p Permission) bool { return p.ID == id }) {
			return fault.New(fault.InvalidRequest, "invalid_approval_decision", "The permission %.64q was not asked for.", id).
				WithHint("Grant only ids from requested_permissions.")
		}
	}
	return nil
}

func (r Request) checkReplies(answer Answer) error {
	if answer.Decision != "" || len(answer.Answers) != len(r.Questions) {
		return badReply("The request has %d question(s), and takes one answer to each.", len(r.Questions))
	}
	for _, question := range r.Questions {
		reply, found := answer.to(question)
		hasText := strings.TrimSpace(reply.Text) != ""
		switch {
		case !found:
			return badReply("The question %q has no answer.", question.ID)
		case !hasText && len(reply.SelectedOptionIDs) == 0:
			return badReply("The answer to %q is empty.", question.ID)
		case hasText && !question.AllowFreeText:
			return badReply("The question %q takes no text.", question.ID)
		case len(reply.SelectedOptionIDs) > 1 && !question.MultiSelect:
			return badReply("The question %q takes one option.", question.ID)
		}
		for _, id := range reply.SelectedOptionIDs {
			if !slices.ContainsFunc(question.Options, func(o Option) bool { return o.ID == id }) {
				return badReply("The question %q has no option %.64q.", question.ID, id)
			}
		}
	}
	return nil
}

func badReply(format string, args ...any) error {
	return fault.New(fault.InvalidRequest, "invalid_question_answer", format, args...).
		WithHint("Answer each question of pending_request once with reply_to_task, by its question_id and option_id.")
}

func (a Answer) to(question Question) (Reply, bool) {
	for _, reply := range a.Answers {
		if reply.QuestionID == question.ID {
			return reply, true
		}
	}
	return Reply{}, false
}
