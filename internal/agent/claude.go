package agent

import (
	"cmp"
	"context"
	"fmt"
	"strings"

	"github.com/google/uuid"
)

// firstRetries is how often a model that has never answered may fail to connect. Claude Code would go on for minutes.
const firstRetries = 3

// claudeCode runs `claude --print` with stream-json both ways.
type claudeCode struct{}

func (claudeCode) Abilities() Abilities {
	return Abilities{Approvals: true, Questions: true, Steering: true, Continuation: true}
}

type claudeMessage struct {
	Type, Subtype string
	SessionID     string `json:"session_id"`
	// Parent is set on the messages of an agent that Claude Code started.
	Parent  string `json:"parent_tool_use_id"`
	Message struct{ Content []claudeBlock }
	Error   string

	RequestID string `json:"request_id"`
	Request   claudeRequest

	CommandUUID string `json:"command_uuid"`
	State       string

	Attempt     int
	ErrorStatus int `json:"error_status"`

	Result  string
	IsError bool `json:"is_error"`
	Errors  []string
}

type claudeBlock struct {
	Type, Text, ID, Name string
	Input                claudeInput
	ToolUseID            string `json:"tool_use_id"`
	IsError              bool   `json:"is_error"`
}

// claudeRun is one conversation with the CLI. Only its loop touches its fields.
type claudeRun struct {
	*child
	waiting waiting
	// queued are the messages that no turn has taken up. Each that comes too late for one starts another.
	queued map[string]bool
	// tools are the calls in progress.
	tools             map[string]Event
	started, answered bool
	// result is set between turns.
	result *claudeMessage
}

func (claudeCode) Run(ctx context.Context, brief Brief, host Host) (Result, error) {
	s := newSession(brief, host)
	env, leave, err := s.furnishClaude()
	if err != nil {
		return Result{}, err
	}
	defer leave()
	r := &claudeRun{queued: map[string]bool{}, tools: map[string]Event{}}
	if r.child, err = s.start(env, s.claudeArgs()...); err != nil {
		return Result{}, err
	}
	defer r.waiting.close()
	defer r.close()
	r.say(s.Prompt())
	if err := r.follow(ctx); err != nil {
		r.send(object{"type": "control_request", "request_id": "interrupt", "request": object{"subtype": "interrupt"}})
		return Result{}, err
	}
	return s.resultOf(r.result.Result)
}

func (r *claudeRun) say(text string) (id string) {
	id = uuid.NewString()
	r.send(object{"type": "user", "uuid": id, "message": object{"role": "user", "content": text}})
	return id
}

func (r *claudeRun) follow(ctx context.Context) error {
	for r.busy() {
		select {
		case <-ctx.Done():
			return ctx.Err()
		case text := <-r.host.Messages():
			r.queued[r.say(text)] = true
		case line := <-r.lines:
			if line == nil {
				return r.ended(ctx)
			}
			if err := r.receive(ctx, decode[claudeMessage](line)); err != nil {
				return cmp.Or(ctx.Err(), err)
			}
		}
	}
	return nil
}

func (r *claudeRun) busy() bool {
	select {
	case text := <-r.host.Messages(): // It may have come as the turn ended.
		r.queued[r.say(text)] = true
	default:
	}
	return r.result == nil || len(r.queued) > 0
}

func (r *claudeRun) receive(ctx context.Context, m claudeMessage) error {
	switch m.Type {
	case "command_lifecycle":
		if m.State != "queued" && r.queued[m.CommandUUID] {
			delete(r.queued, m.CommandUUID)
			if m.State == "started" {
				r.result = nil
			}
		}
	case "system":
		return r.notice(m)
	case "assistant":
		r.answered = r.answered || m.Error == ""
		r.report(m)
	case "user":
		r.report(m)
	case "control_request":
		r.waiting.serve(ctx, m.RequestID, func(ctx context.Context) { r.serve(ctx, m.RequestID, m.Request) })
	case "control_cancel_request":
		r.waiting.withdraw(m.RequestID)
	case "result":
		if said := strings.TrimSpace(m.Result + " " + strings.Join(m.Errors, " ")); m.IsError && !r.started && r.Conversation != "" {
			return r.notResumable(said)
		} else if m.IsError {
			return r.providerError(cmp.Or(said, m.Subtype))
		}
		r.result = &m
	}
	return nil
}

func (r *claudeRun) notice(m claudeMessage) error {
	switch m.Subtype {
	case "init":
		r.started = true
		r.host.Remember(m.SessionID)
		r.emit(Event{Type: TurnStarted})
	case "api_retry":
		cause := "no connection"
		if m.ErrorStatus != 0 {
			cause = fmt.Sprintf("status %d, %s", m.ErrorStatus, m.Error)
		}
		r.emit(Event{Type: ProviderError, Text: fmt.Sprintf("Attempt %d failed: %s.", m.Attempt, cause)})
		switch hopeless := !r.answered && m.Attempt >= firstRetries; {
		case hopeless && m.ErrorStatus == 0:
			return r.unreachable("")
		case hopeless && m.Error == "authentication_failed":
			return r.loggedOut(cause)
		}
	}
	return nil
}

func (r *claudeRun) report(m claudeMessage) {
	for _, block := range m.Message.Content {
		switch {
		case block.Type == "text" && m.Type == "assistant" && m.Error != "":
			r.emit(Event{Type: ProviderError, Text: block.Text})
		case block.Type == "text" && m.Type == "assistant" && m.Parent == "":
			r.emit(Event{Type: AgentMessage, Text: block.Text})
		case block.Type == "tool_use":
			r.tools[block.ID] = block.Input.event(block.Name)
			r.emit(r.tools[block.ID])
		case block.Type == "tool_result":
			if started, found := r.tools[block.ToolUseID]; found {
				delete(r.tools, block.ToolUseID)
				r.emit(started.completed(r.statusOf(block.ToolUseID, !block.IsError)))
			}
		}
	}
}
