// Package c2c serves the one tool of engineering-c2c/1, as a view of delegate_task.
package c2c

import (
	"context"
	"encoding/json"
	"slices"

	"gangway/internal/dispatch"
	"gangway/internal/fault"
	"gangway/internal/mcpserver"
	"gangway/internal/plainjson"
	"gangway/internal/policy"
	"gangway/internal/tool"
)

// Contract is the version that is served.
const Contract = "engineering-c2c/1"

const toolName = "execute_c2c_plan"

type plan struct {
	ProtocolVersion  string `json:"protocol_version" required:"true" enum:"engineering-c2c/1"`
	MessageID        string `json:"message_id" required:"true"`
	TaskID           string `json:"task_id" required:"true"`
	SenderRole       string `json:"sender_role" required:"true" enum:"OWNER"`
	State            string `json:"state" required:"true" enum:"PLAN"`
	ExpectedRevision int    `json:"expected_revision" required:"true" min:"1"`
}

type input struct {
	Plan          plan   `json:"plan_message" required:"true"`
	AcceptanceID  string `json:"acceptance_command_id" required:"true"`
	DelegationID  string `json:"delegation_command_id" required:"true"`
	WorkerProfile string `json:"worker_profile_id" required:"true"`
}

type output struct {
	OK bool `json:"ok"`
	// Stage is set by a failure alone.
	Stage string `json:"stage,omitempty"`
	Task  struct {
		ID       string `json:"task_id"`
		Status   string `json:"status"`
		Revision int    `json:"revision"`
	} `json:"task"`
	Run struct {
		ID     string `json:"run_id"`
		Status string `json:"status"`
	} `json:"run"`
}

// Backend offers that tool alone, and passes its calls to machine.
func Backend(machine mcpserver.Backend) mcpserver.Backend { return backend{machine} }

type backend struct{ machine mcpserver.Backend }

func (b backend) declare(request dispatch.Request) *tool.Tool {
	return tool.Structured(tool.Spec{
		Name: toolName, Toolset: tool.Agents, Effect: policy.Execute, Destructive: true, Idempotent: true, OpenWorld: true,
		Description: "Start a ready task at the plan's revision. Send the same ids again if the reply is lost. ok means launched, not finished.",
	}, func(ctx context.Context, _ *tool.Call, in input) (out output, err error) {
		ids := []string{in.Plan.MessageID, in.AcceptanceID, in.DelegationID}
		if slices.Contains(ids, "") || in.WorkerProfile == "" {
			return out, fault.New(fault.InvalidRequest, "missing_argument", "The message, both commands and the worker profile need an id.").WithHint("Send ids that are not empty.")
		}
		key, _ := plainjson.Marshal(ids) // Strings and numbers always encode.
		request.Tool = "delegate_task"
		request.Arguments, _ = plainjson.Marshal(struct {
			TaskID        string `json:"task_id"`
			Revision      int    `json:"revision"`
			WorkerProfile string `json:"worker_profile"`
			Key           string `json:"idempotency_key"`
		}{in.Plan.TaskID, in.Plan.ExpectedRevision, in.WorkerProfile, string(key)})
		result := b.machine.Call(ctx, request)
		if result.Err != nil {
			return out, result.Err
		}
		out.OK = true
		return out, json.Unmarshal(result.Facts, &out)
	})
}

func (b backend) Catalogue(context.Context, policy.Caller) (mcpserver.Catalogue, error) {
	return mcpserver.Catalogue{Tools: []mcpserver.Tool{mcpserver.Describe(b.declare(dispatch.Request{}))}}, nil
}

func (b backend) Call(ctx context.Context, request dispatch.Request) tool.Result {
	if request.Tool != toolName {
		return failure("input", fault.New(fault.NotFound, "unknown_tool", "There is no tool called %.64q.", request.Tool).WithHint("This server has only %s.", toolName))
	}
	handle, err := b.declare(request).Bind(request.Arguments)
	if err != nil {
		return failure("input", fault.From(err))
	}
	result, err := handle(ctx, nil)
	if err != nil {
		return failure(stageOf(fault.From(err)), fault.From(err))
	}
	return result
}

func stageOf(err *fault.Error) string {
	switch reason := err.Details.Reason; {
	case reason == "missing_argument":
		return "input"
	case slices.Contains([]string{"task_not_found", "revision_mismatch", "illegal_transition", "wrong_task_type"}, reason):
		return "evaluation"
	case reason == "idempotency_key_reused", err.Code == fault.AuthorizationDenied, err.Code == fault.PolicyDenied:
		return "acceptance"
	case err.Code == fault.NotFound, err.Code == fault.Conflict, err.Code == fault.InvalidRequest:
		return "delegation"
	}
	return "launch"
}

func failure(stage string, err *fault.Error) tool.Result {
	result := tool.Failure(err)
	result.Facts = slices.Concat([]byte(`{"ok":false,"stage":"`+stage+`",`), result.Facts[1:])
	return result
}
