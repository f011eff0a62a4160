package agent

import (
	"cmp"
	"context"
	"encoding/json"
	"strings"
)

type claudeRequest struct {
	Subtype        string
	ToolName       string `json:"tool_name"`
	ToolUseID      string `json:"tool_use_id"`
	Input          json.RawMessage
	BlockedPath    string `json:"blocked_path"`
	DecisionReason string `json:"decision_reason"`
}

// claudeInput holds the arguments of Claude Code's own tools.
type claudeInput struct {
	Command, Description      string
	DangerouslyDisableSandbox bool
	FilePath                  string `json:"file_path"`
	NotebookPath              string `json:"notebook_path"`
	Path                      string
	Content                   string
	OldString                 string `json:"old_string"`
	NewString                 string `json:"new_string"`
	NewSource                 string `json:"new_source"`
	Questions                 []struct {
		Question    string
		MultiSelect bool
		Options     []Option
	}
}

func (in claudeInput) event(tool string) Event {
	event := Event{Type: ToolStarted, Tool: tool}
	switch tool {
	case "Bash", "PowerShell":
		return Event{Type: CommandStarted, Command: in.Command}
	case "Write", "Edit", "MultiEdit", "NotebookEdit":
		event = Event{Type: FileChangeStarted}
	}
	if path := cmp.Or(in.FilePath, in.NotebookPath, in.Path); path != "" {
		event.Paths = []string{path}
	}
	return event
}

func (r *claudeRun) serve(ctx context.Context, id string, request claudeRequest) {
	response := object{"subtype": "success", "request_id": id}
	switch {
	case request.Subtype != "can_use_tool":
		response["subtype"], response["error"] = "error", "Gangway does not offer this."
	case request.ToolName == "AskUserQuestion":
		response["response"] = r.ask(ctx, request)
	default:
		response["response"] = r.permit(ctx, request)
	}
	r.send(object{"type": "control_response", "response": response})
}

func (r *claudeRun) permit(ctx context.Context, asked claudeRequest) object {
	in := decode[claudeInput](asked.Input)
	event := in.event(asked.ToolName)
	request := Request{
		Reason:        cmp.Or(asked.DecisionReason, in.Description),
		LeavesSandbox: in.DangerouslyDisableSandbox || r.anyOutside(append(event.Paths, asked.BlockedPath)),
	}
	switch {
	case event.Type == CommandStarted:
		request.Category, request.Title, request.Command = CategoryCommand, "Run a command", in.Command
	case event.Type == FileChangeStarted && len(event.Paths) > 0:
		request.Category, request.Title = CategoryFileChange, "Change a file"
		request.FileChanges = []FileChange{{event.Paths[0], diffOf(in.OldString, in.NewString+in.Content+in.NewSource)}}
	default:
		request.Category, request.Title, request.Tool, request.ToolInput = CategoryTool, "Use "+asked.ToolName, asked.ToolName, string(asked.Input)
	}
	answer := Answer{Decision: ApproveOnce}
	if request.LeavesSandbox || !r.isCheck(request.Command) {
		answer = r.approve(ctx, request)
	}
	if answer.Decision.Approves() {
		return object{"behavior": "allow", "updatedInput": asked.Input}
	}
	r.declined.Store(asked.ToolUseID, true)
	return object{"behavior": "deny", "message": "This was denied. Go on without it, or report that you are blocked.", "interrupt": answer.Decision == CancelTask}
}

func (r *claudeRun) ask(ctx context.Context, asked claudeRequest) object {
	var questions []Question
	for _, question := range decode[claudeInput](asked.Input).Questions {
		questions = append(questions, Question{Prompt: question.Question, MultiSelect: question.MultiSelect, Options: question.Options})
	}
	answers, answered := r.inquire(ctx, questions)
	if !answered {
		return object{"behavior": "deny", "message": noAnswer}
	}
	byPrompt := object{}
	for i, answer := range answers {
		byPrompt[questions[i].Prompt] = strings.Join(answer, ", ")
	}
	input := decode[object](asked.Input)
	input["answers"] = byPrompt
	return object{"behavior": "allow", "updatedInput": input}
}
