package chat

import (
	"context"
	"fmt"

	"gangway/internal/chat"
	"gangway/internal/policy"
	"gangway/internal/tool"
)

type shownAgent struct {
	Name         string `json:"name"`
	Role         string `json:"role"`
	TabID        string `json:"tab_id"`
	Instructions string `json:"instructions,omitempty"`
	// InstructionsCut says that list_agents with the name has more of them.
	InstructionsCut bool        `json:"instructions_cut,omitempty"`
	Initialized     bool        `json:"initialized"`
	TaskID          string      `json:"task_id,omitempty"`
	Busy            bool        `json:"busy,omitempty"`
	HeldBy          chat.Status `json:"held_by,omitempty"`
	wait
}

func showAgent(a chat.Standing, whole bool) shownAgent {
	shown := shownAgent{
		Name: a.Name, Role: a.Role, TabID: a.TabID, Instructions: a.Instructions, Initialized: a.Initialized,
		Busy: a.Busy, HeldBy: a.Hold.Status, wait: waitUntil(a.Hold.Until),
	}
	if !whole {
		shown.Instructions = fmt.Sprintf("%.100s", a.Instructions)
		shown.InstructionsCut = shown.Instructions != a.Instructions
	}
	if a.Task != nil {
		shown.TaskID = a.Task.ID
	}
	return shown
}

type registerInput struct {
	agentName
	Role         string  `json:"role" doc:"Needed for a new agent, as is tab_id"`
	TabID        string  `json:"tab_id" doc:"A3_2's id of a chat tab"`
	Instructions *string `json:"instructions" doc:"Standing ones"`
}

type registerOutput struct {
	Agent shownAgent `json:"agent"`
	Hint  string     `json:"hint,omitempty"`
}

func (h handlers) registerAgent() *tool.Tool {
	return tool.Structured(tool.Spec{
		Name: "register_agent", Effect: policy.Write, Destructive: true, Idempotent: true,
		Description: "Bind a chat agent's name to an A3_2 tab, or rebind it. It keeps what you leave out. Nothing is sent.",
	}, func(ctx context.Context, _ *tool.Call, in registerInput) (out registerOutput, err error) {
		if err := h.engine.Register(ctx, chat.Registration{Name: in.Name, Role: in.Role, TabID: in.TabID, Instructions: in.Instructions}); err != nil {
			return out, err
		}
		found, err := h.engine.Agents(ctx, in.Name)
		if err != nil {
			return out, err
		}
		a := found[0]
		if out.Agent = showAgent(a, false); a.Task != nil && h.engine.Dispatch(*a.Task).TabID != a.TabID {
			out.Hint = "This tab has not heard of the agent's task. Call assign_agent_task with only name and task_id."
		}
		return out, nil
	})
}

type listAgentsInput struct {
	Name string `json:"name" doc:"Only this one, with its instructions whole"`
}

type listAgentsOutput struct {
	Count  int          `json:"count"`
	Agents []shownAgent `json:"agents"`
}

func (h handlers) listAgents() *tool.Tool {
	return tool.Structured(tool.Spec{
		Name: "list_agents", Effect: policy.Read, Lane: tool.Control,
		Description: "List the chat agents, their open tasks, and how long each must wait for a message.",
	}, func(ctx context.Context, _ *tool.Call, in listAgentsInput) (listAgentsOutput, error) {
		found, err := h.engine.Agents(ctx, in.Name)
		out := listAgentsOutput{Count: len(found), Agents: make([]shownAgent, len(found))}
		for i, a := range found {
			out.Agents[i] = showAgent(a, in.Name != "")
		}
		return out, err
	})
}

type unregisterOutput struct {
	Unregistered   string `json:"unregistered"`
	OrphanedTaskID string `json:"orphaned_task_id,omitempty"`
}

func (h handlers) unregisterAgent() *tool.Tool {
	return tool.Structured(tool.Spec{
		Name: "unregister_agent", Effect: policy.Write, Destructive: true,
		Description: "Forget a chat agent, free its claims and orphan its task. Its tab stays open.",
	}, func(ctx context.Context, call *tool.Call, in agentName) (unregisterOutput, error) {
		orphaned, err := h.engine.Unregister(ctx, actor(call), in.Name)
		return unregisterOutput{in.Name, orphaned}, err
	})
}
