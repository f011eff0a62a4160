package chat

import (
	"context"
	"time"

	"gangway/internal/charset"
	"gangway/internal/chat"
	"gangway/internal/plainjson"
	"gangway/internal/policy"
	"gangway/internal/tool"
)

type patience struct {
	WaitMS int `json:"wait_ms" doc:"Up to 50000; the message goes on after it" default:"45000" min:"0"`
}

// length lets the reply to the longest wait arrive within the limit too.
func (p patience) length() time.Duration {
	return min(tool.WaitFor(p.WaitMS), tool.MaxWait-time.Second)
}

type initializeInput struct {
	agentName
	TimeoutSeconds int `json:"timeout_seconds" doc:"For the reply; default 120" min:"5" max:"600"`
	patience
}

type sendInput struct {
	initializeInput
	Message string `json:"message" required:"true"`
}

type readInput struct {
	agentName
	MessageID string `json:"message_id" doc:"Default the latest"`
	Offset    int    `json:"offset" doc:"A reply's next_offset" min:"0"`
	patience
}

type messageOutput struct {
	Name            string      `json:"name"`
	Status          chat.Status `json:"status"`
	MessageID       string      `json:"message_id,omitempty"`
	Reply           string      `json:"reply,omitempty"`
	NextOffset      int         `json:"next_offset,omitempty"`
	ConversationURL string      `json:"conversation_url,omitempty"`
	wait
	Hint string `json:"hint,omitempty"`
}

func (h handlers) initializeAgent() *tool.Tool {
	return tool.Structured(tool.Spec{
		Name: "initialize_agent", Effect: policy.Execute, OpenWorld: true, Lane: tool.Wait,
		Description: "Tell a chat agent its role and standing instructions. It must reply AGENT_READY.",
	}, func(ctx context.Context, call *tool.Call, in initializeInput) (messageOutput, error) {
		m, err := h.engine.Initialize(ctx, actor(call), in.Name, in.TimeoutSeconds)
		if err != nil {
			return messageOutput{}, err
		}
		return h.follow(ctx, m, in.patience)
	})
}

func (h handlers) sendToAgent() *tool.Tool {
	return tool.Structured(tool.Spec{
		Name: "send_to_agent", Effect: policy.Execute, Destructive: true, OpenWorld: true, Lane: tool.Wait,
		Description: "Send a message to a chat agent, initializing it first if need be, and wait for its reply. " +
			"With the status cooldown or rate_limited it was not delivered, and is never retried for you.",
	}, func(ctx context.Context, call *tool.Call, in sendInput) (messageOutput, error) {
		m, err := h.engine.Send(ctx, actor(call), in.Name, in.Message, in.TimeoutSeconds)
		if err != nil {
			return messageOutput{}, err
		}
		return h.follow(ctx, m, in.patience)
	})
}

// follow waits for the call's own message, which is withdrawn if the call is.
func (h handlers) follow(ctx context.Context, m chat.Message, p patience) (messageOutput, error) {
	m, err := h.engine.Await(ctx, m, p.length())
	if err == nil && tool.Withdrawn(ctx) {
		err = h.engine.Withdraw(m)
	}
	if err != nil {
		return messageOutput{}, err
	}
	return showMessage(m, 0)
}

func (h handlers) readAgentReply() *tool.Tool {
	return tool.Structured(tool.Spec{
		Name: "read_agent_reply", Effect: policy.Read, Lane: tool.Wait,
		Description: "Wait for a chat agent's reply to a message or a task, or read it again.",
	}, func(ctx context.Context, _ *tool.Call, in readInput) (messageOutput, error) {
		m, err := h.engine.Find(in.Name, in.MessageID)
		if err == nil {
			m, err = h.engine.Await(ctx, m, in.length())
		}
		if err != nil {
			return messageOutput{}, err
		}
		return showMessage(m, in.Offset)
	})
}

func showMessage(m chat.Message, offset int) (messageOutput, error) {
	if m.Error != nil {
		return messageOutput{}, m.Error
	}
	start := charset.RuneStart(m.Reply, offset)
	end := start + len(firstPage(m.Reply[start:]))
	out := messageOutput{
		Name: m.Agent, Status: m.Status, MessageID: m.ID, Reply: m.Reply[start:end], ConversationURL: m.ConversationURL, wait: waitUntil(m.Until), Hint: hintOf(m),
	}
	if end < len(m.Reply) {
		out.NextOffset, out.Hint = end, "The reply goes on. Call read_agent_reply with message_id, and next_offset as offset."
	}
	return out, nil
}

// firstPage is as much of a text as fits a reply, with JSON's escapes.
func firstPage(text string) string {
	for size := 32 << 10; ; size /= 2 {
		page := text[:charset.RuneStart(text, size)]
		if plainjson.Size(page) <= replyBudget {
			return page
		}
	}
}

func hintOf(m chat.Message) string {
	switch m.Status {
	case chat.OK:
		return ""
	case chat.Cooldown:
		return "Nothing was sent. Send it again after retry_after_seconds."
	case chat.RateLimited:
		return "The service has limited this login, so every agent is halted. Send it again after retry_after_seconds."
	case chat.InitializationFailed:
		return "The agent did not reply AGENT_READY, so nothing else was sent. Check its tab and its instructions."
	case chat.Failed:
		return m.Error.Message + " " + m.Error.Hint
	default:
		return "It is under way. Wait with read_agent_reply."
	}
}
