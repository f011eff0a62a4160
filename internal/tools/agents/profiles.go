package agents

import (
	"context"

	"gangway/internal/policy"
	"gangway/internal/tool"
	"gangway/internal/worker"
)

func (h handlers) listWorkerProfiles() *tool.Tool {
	return tool.Structured(tool.Spec{
		Name:        "list_worker_profiles",
		Description: "List the coding agents that can take a task: id, availability, version and abilities. Starts no model.",
		Toolset:     tool.Agents, Effect: policy.Read, MinProfile: policy.Agent,
	}, func(ctx context.Context, _ *tool.Call, _ struct{}) (worker.Listing, error) {
		return h.engine.Workers.List(ctx), nil
	})
}
