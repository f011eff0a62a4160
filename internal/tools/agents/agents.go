// Package agents is the toolset that hands tasks to coding agents and follows them.
package agents

import (
	"gangway/internal/task"
	"gangway/internal/tool"
)

type handlers struct {
	engine *task.Engine
}

// Tools declares the toolset.
func Tools(engine *task.Engine) []*tool.Tool {
	h := handlers{engine: engine}
	return []*tool.Tool{
		h.createTask(),
		h.delegateTask(),
		h.getTask(),
		h.listTasks(),
		h.readTaskOutput(),
		h.respondToApproval(),
		h.replyToTask(),
		h.updateTask(),
		h.mergeTask(),
		h.listWorkerProfiles(),
		h.claimPaths(),
	}
}

func actor(call *tool.Call) task.Actor { return task.Actor{Caller: call.Caller, CallID: call.ID} }

// taskID is embedded in the input of every tool that acts on one task.
type taskID struct {
	TaskID string `json:"task_id" required:"true"`
}
