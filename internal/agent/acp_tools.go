package agent

import (
	"cmp"
	"context"
	"encoding/json"
	"slices"
	"strings"

	"github.com/coder/acp-go-sdk"
)

// acpTool is what is known of a call so far. Each update may add to it.
type acpTool struct {
	title     string
	kind      acp.ToolKind
	locations []acp.ToolCallLocation
	content   []acp.ToolCallContent
	input     json.RawMessage
}

func patch[T any](field *T, change acp.Patch[T]) {
	if value, isSet := change.Value(); isSet {
		*field = value
	}
}

func (t *acpTool) apply(u acp.ToolCallUpdate) {
	patch(&t.title, u.Title)
	patch(&t.kind, u.Kind)
	patch(&t.locations, u.Locations)
	patch(&t.content, u.Content)
	patch(&t.input, u.RawInput)
}

func (t *acpTool) event() Event {
	var event Event
	switch t.kind {
	case acp.ToolKindExecute:
		event = Event{Type: CommandStarted, Command: cmp.Or(decode[struct{ Command string }](t.input).Command, t.title)}
	case acp.ToolKindEdit, acp.ToolKindDelete, acp.ToolKindMove:
		event = Event{Type: FileChangeStarted}
	default:
		event = Event{Type: ToolStarted, Tool: cmp.Or(t.title, string(t.kind))}
	}
	for _, location := range t.locations {
		event.Paths = append(event.Paths, location.Path)
	}
	for _, content := range t.content {
		if content.Diff != nil && !slices.Contains(event.Paths, content.Diff.Path) {
			event.Paths = append(event.Paths, content.Diff.Path)
		}
	}
	return event
}

func (r *acpRun) update(u acp.SessionUpdate) {
	r.mu.Lock()
	defer r.mu.Unlock()
	switch {
	case !r.prompted:
	case u.AgentMessageChunk != nil && u.AgentMessageChunk.Content.Text != nil:
		text := u.AgentMessageChunk.Content.Text.Text
		if r.message.Len()+len(text) > MaxResultBytes {
			r.abort(oversized())
			return
		}
		r.message.WriteString(text)
	case u.ToolCall != nil:
		call := u.ToolCall
		r.track(acp.ToolCallUpdate{
			ToolCallId: call.ToolCallId, Title: acp.PatchSet(call.Title), Kind: acp.PatchSet(call.Kind), Status: acp.PatchSet(call.Status),
			Locations: acp.PatchSet(call.Locations), Content: acp.PatchSet(call.Content), RawInput: acp.PatchSet(call.RawInput),
		})
	case u.ToolCallUpdate != nil:
		call := u.ToolCallUpdate
		r.track(acp.ToolCallUpdate{
			ToolCallId: call.ToolCallId, Title: call.Title, Kind: call.Kind, Status: call.Status,
			Locations: call.Locations, Content: call.Content, RawInput: call.RawInput,
		})
	}
}

func (r *acpRun) endMessage() {
	if r.message.Len() > 0 {
		r.last = r.message.String()
		r.message.Reset()
		r.emit(Event{Type: AgentMessage, Text: r.last})
	}
}

// track takes in news of a call, and returns all that is known of it.
func (r *acpRun) track(u acp.ToolCallUpdate) acpTool {
	tool, known := r.tools[u.ToolCallId]
	if !known {
		tool = &acpTool{}
		r.tools[u.ToolCallId] = tool
	}
	tool.apply(u)
	if !known {
		r.endMessage()
		r.emit(tool.event())
	}
	if status, _ := u.Status.Value(); status == acp.ToolCallStatusCompleted || status == acp.ToolCallStatusFailed {
		delete(r.tools, u.ToolCallId)
		r.emit(tool.event().completed(r.statusOf(string(u.ToolCallId), status == acp.ToolCallStatusCompleted)))
	}
	return *tool
}

// serve offers approvals alone. The agent reaches files and terminals itself, inside the sandbox.
func (r *acpRun) serve(ctx context.Context, method string, params json.RawMessage) (any, *acp.RequestError) {
	if method != acp.ClientMethodSessionRequestPermission {
		return nil, acp.NewMethodNotFound(method)
	}
	var asked acp.RequestPermissionRequest
	if err := json.Unmarshal(params, &asked); err != nil {
		return nil, acp.NewInvalidParams(err.Error())
	}
	r.mu.Lock()
	tool := r.track(asked.ToolCall)
	r.mu.Unlock()

	decision, wanted := r.decide(ctx, tool), acp.PermissionOptionKindAllowOnce
	if !decision.Approves() {
		r.declined.Store(string(asked.ToolCall.ToolCallId), true)
		wanted = acp.PermissionOptionKindRejectOnce
	}
	outcome := acp.NewRequestPermissionOutcomeCancelled()
	for _, option := range asked.Options {
		if option.Kind == wanted && decision != CancelTask {
			outcome = acp.NewRequestPermissionOutcomeSelected(option.OptionId)
			break
		}
	}
	return acp.RequestPermissionResponse{Outcome: outcome}, nil
}

// decide lets edits in the agent's own folder through: they are the task, and are verified afterwards.
func (r *acpRun) decide(ctx context.Context, tool acpTool) Decision {
	event := tool.event()
	request := Request{Title: tool.title, LeavesSandbox: r.anyOutside(event.Paths)}
	for _, content := range tool.content {
		if content.Content != nil && content.Content.Content.Text != nil {
			request.Reason += content.Content.Content.Text.Text
		}
	}
	// Gemini CLI says so before every command, with or without a reason.
	request.Reason = strings.TrimSpace(strings.TrimPrefix(request.Reason, "[current working directory "+r.Dir+"]"))
	ordinary := false
	switch {
	case event.Type == CommandStarted:
		request.Category, request.Title, request.Command = CategoryCommand, "Run a command", event.Command
		ordinary = r.isCheck(event.Command)
	case event.Type == FileChangeStarted && len(event.Paths) > 0:
		request.Category, ordinary = CategoryFileChange, !r.Profile.ReadOnly
		for _, path := range event.Paths {
			request.FileChanges = append(request.FileChanges, FileChange{path, tool.diff(path)})
		}
	default:
		request.Category, request.Tool, request.ToolInput = CategoryTool, cmp.Or(tool.title, string(tool.kind)), string(tool.input)
	}
	if ordinary && !request.LeavesSandbox {
		return ApproveOnce
	}
	return r.approve(ctx, request).Decision
}

func (t *acpTool) diff(path string) string {
	for _, content := range t.content {
		if diff := content.Diff; diff != nil && diff.Path == path {
			return diffOf(*cmp.Or(diff.OldText, new("")), diff.NewText)
		}
	}
	return ""
}
