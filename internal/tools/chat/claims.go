package chat

import (
	"context"

	"gangway/internal/chat"
	"gangway/internal/lease"
	"gangway/internal/policy"
	"gangway/internal/task"
	"gangway/internal/tool"
)

type startingPoint struct {
	Workspace string `json:"workspace" doc:"Alias; by default, paths start from the open task's working_path"`
}

type claimInput struct {
	agentName
	Paths  []string `json:"paths" required:"true" doc:"Files or folders"`
	TaskID string   `json:"task_id" doc:"Fail unless this is its open task"`
	startingPoint
}

type claimOutput struct {
	Claimed []string `json:"claimed"`
	// Overlaps are the open tasks of other workers that may change what was claimed.
	Overlaps []task.Overlap `json:"overlaps,omitempty"`
}

func (h handlers) claimAgentPaths() *tool.Tool {
	return tool.Structured(tool.Spec{
		Name: "claim_agent_paths", Effect: policy.Write, Idempotent: true,
		Description: "Claim paths for a chat agent, until its task ends. Advisory: an overlapping claim fails, writes do not.",
	}, func(ctx context.Context, call *tool.Call, in claimInput) (claimOutput, error) {
		claimed, overlaps, err := h.engine.Claim(ctx, actor(call), chat.Paths{Agent: in.Name, TaskID: in.TaskID, Workspace: in.Workspace, Names: in.Paths})
		return claimOutput{claimed, overlaps}, err
	})
}

type releaseInput struct {
	agentName
	Paths []string `json:"paths" doc:"Default all"`
	startingPoint
}

type releaseOutput struct {
	Released int `json:"released"`
}

func (h handlers) releaseAgentPaths() *tool.Tool {
	return tool.Structured(tool.Spec{
		Name: "release_agent_paths", Effect: policy.Write, Idempotent: true,
		Description: "End a chat agent's claims at or below some paths.",
	}, func(ctx context.Context, call *tool.Call, in releaseInput) (releaseOutput, error) {
		released, err := h.engine.Release(ctx, actor(call), chat.Paths{Agent: in.Name, Workspace: in.Workspace, Names: in.Paths})
		return releaseOutput{released}, err
	})
}

type listClaimsInput struct {
	Workspace string `json:"workspace" doc:"Alias; default all"`
}

type listedClaim struct {
	Workspace string `json:"workspace"`
	lease.Claim
}

type listClaimsOutput struct {
	Count     int           `json:"count"`
	Claims    []listedClaim `json:"claims"`
	Truncated bool          `json:"truncated,omitempty"`
}

func (h handlers) listAgentPathClaims() *tool.Tool {
	return tool.Structured(tool.Spec{
		Name: "list_agent_path_claims", Effect: policy.Read, Lane: tool.Control,
		Description: "List the claims on paths: those of chat agents, whose holder is chat:NAME, and of other workers.",
	}, func(ctx context.Context, call *tool.Call, in listClaimsInput) (listClaimsOutput, error) {
		const besidePath = 200
		out, room := listClaimsOutput{Claims: []listedClaim{}}, replyBudget
		for _, alias := range in.aliases(call) {
			view, err := call.View(alias)
			if err != nil && in.Workspace == "" {
				continue // One whose folder is missing must not hide the others.
			} else if err != nil {
				return out, err
			}
			claims, err := h.engine.Tasks.Leases.Claims(ctx, view, call.Covers)
			if err != nil {
				return out, err
			}
			for _, claim := range claims {
				if room -= len(claim.Path) + besidePath; room >= 0 {
					out.Claims = append(out.Claims, listedClaim{alias, claim})
				}
			}
			out.Count += len(claims)
		}
		out.Truncated = room < 0
		return out, nil
	})
}

func (in listClaimsInput) aliases(call *tool.Call) (aliases []string) {
	if in.Workspace != "" {
		return []string{in.Workspace}
	}
	for _, w := range call.Workspaces.All() {
		aliases = append(aliases, w.Alias)
	}
	return aliases
}
