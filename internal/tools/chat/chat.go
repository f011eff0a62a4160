// Package chat is the toolset for named agents that live in the chat tabs of A3_2.
package chat

import (
	"math"
	"time"

	"gangway/internal/chat"
	"gangway/internal/policy"
	"gangway/internal/task"
	"gangway/internal/tool"
)

// replyBudget leaves room for the rest of a reply.
const replyBudget = 48 << 10

type handlers struct {
	engine *chat.Engine
}

// Tools declares the toolset.
func Tools(engine *chat.Engine) []*tool.Tool {
	h := handlers{engine}
	tools := []*tool.Tool{
		h.registerAgent(), h.listAgents(), h.unregisterAgent(),
		h.initializeAgent(), h.sendToAgent(), h.readAgentReply(),
		h.assignAgentTask(), h.completeAgentTask(), h.listAgentTasks(),
		h.claimAgentPaths(), h.releaseAgentPaths(), h.listAgentPathClaims(),
	}
	for _, t := range tools {
		// The tabs are logged in as the owner, and no sandbox holds their agents.
		t.Toolset, t.MinProfile = tool.Chat, policy.Full
	}
	return tools
}

func actor(call *tool.Call) task.Actor { return task.Actor{Caller: call.Caller, CallID: call.ID} }

// agentName is embedded in the input of every tool that acts on one agent.
type agentName struct {
	Name string `json:"name" required:"true"`
}

// wait says when the next message can go.
type wait struct {
	RetryAfterSeconds int    `json:"retry_after_seconds,omitempty"`
	CooldownUntil     string `json:"cooldown_until,omitempty"`
}

// waitUntil rounds up, so that whoever keeps to it is not refused again.
func waitUntil(until time.Time) wait {
	if until.IsZero() {
		return wait{}
	}
	return wait{max(int(math.Ceil(time.Until(until).Seconds())), 0), until.Add(time.Second - 1).UTC().Format(time.RFC3339)}
}
