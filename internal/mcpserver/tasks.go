package mcpserver

import (
	"context"
	"encoding/json"
	"time"

	"github.com/modelcontextprotocol/go-sdk/jsonrpc"
	"github.com/modelcontextprotocol/go-sdk/mcp"

	"gangway/internal/fault"
	"gangway/internal/plainjson"
	"gangway/internal/tool"
)

// Tasks are a view of read_job and cancel_job, and a task's id is its job's.
// So each request passes the pipeline, and any server can answer it.
const (
	tasksExtension = "io.modelcontextprotocol/tasks"

	getTask    = "tasks/get"
	updateTask = "tasks/update"
	cancelTask = "tasks/cancel"

	shortestPoll = 250 * time.Millisecond
	longestPoll  = 2 * time.Second
)

type taskParams struct {
	mcp.ParamsBase
	TaskID string `json:"taskId"`
}

type taskRequest = mcp.ServerRequest[*taskParams]

// taskAck is the empty result.
type taskAck struct {
	mcp.ResultBase
	ResultType string `json:"resultType"`
}

type taskResult struct {
	taskAck
	TaskID         string         `json:"taskId"`
	Status         tool.TaskState `json:"status"`
	StatusMessage  string         `json:"statusMessage,omitempty"`
	CreatedAt      time.Time      `json:"createdAt"`
	LastUpdatedAt  time.Time      `json:"lastUpdatedAt"`
	TTLMs          int64          `json:"ttlMs"`
	PollIntervalMs int64          `json:"pollIntervalMs,omitempty"`
	Result         *CallResult    `json:"result,omitempty"`
	Error          *jsonrpc.Error `json:"error,omitempty"`
}

// registerTaskMethods makes the SDK decode these requests. Routing answers
// them, because a method's own handler is not told what its client declared.
func registerTaskMethods(server *mcp.Server) {
	for _, method := range []string{getTask, updateTask, cancelTask} {
		_ = mcp.AddReceivingCustomMethod[*taskParams, *taskAck](server, method, nil) // Only a standard method's name is refused.
	}
}

func withTasks(capabilities *mcp.ServerCapabilities) *mcp.ServerCapabilities {
	capabilities.AddExtension(tasksExtension, nil)
	return capabilities
}

// declaresTasks goes by the request alone. Some hosts declare the extension in
// initialize, under revisions that do not have it.
func declaresTasks[P mcp.Params](request *mcp.ServerRequest[P]) bool {
	declared, _ := request.Params.GetMeta()[mcp.MetaKeyClientCapabilities].(map[string]any)
	extensions, _ := declared["extensions"].(map[string]any)
	return isCurrent(request) && extensions[tasksExtension] != nil
}

func (h *handler) answerTask(ctx context.Context, method string, request *taskRequest) (mcp.Result, error) {
	if request.Params == nil || !declaresTasks(request) {
		return nil, &jsonrpc.Error{
			Code:    mcp.CodeMissingRequiredClientCapabilities,
			Message: "Tasks need MCP " + CurrentRevision + ", and the extension declared on each request. Otherwise use read_job and cancel_job.",
			Data:    json.RawMessage(`{"requiredCapabilities":{"extensions":{"` + tasksExtension + `":{}}}}`),
		}
	}
	call := h.tracing(request.Params.GetMeta()).request
	// Hosts poll unasked, which the ledger must not show as a model's call.
	call.Tool, call.Transport = "read_job", call.Transport+"/tasks"
	arguments := struct {
		JobID  string `json:"job_id"`
		WaitMS *int   `json:"wait_ms,omitempty"`
	}{request.Params.TaskID, new(0)}
	if method == cancelTask {
		call.Tool, arguments.WaitMS = "cancel_job", nil
	}
	call.Arguments, _ = plainjson.Marshal(arguments) // Strings and numbers always encode.
	result := h.Backend.Call(ctx, call)
	if result.Err != nil {
		return nil, taskRefusal(result)
	}
	if method != getTask {
		// No job asks for input, and answers to unknown requests are to be ignored.
		return &taskAck{ResultType: "complete"}, nil
	}
	task := renderTask("complete", *result.Task)
	if task.Status == tool.TaskCompleted {
		task.Result = Render(result)
	}
	if task.Status == tool.TaskFailed {
		task.Error = &jsonrpc.Error{Code: jsonrpc.CodeInternalError, Message: task.StatusMessage, Data: result.Facts}
	}
	return task, nil
}

// taskRefusal tells an id that will never do from a fault that may pass.
func taskRefusal(result tool.Result) error {
	refusal := protocolError(jsonrpc.CodeInternalError, result)
	switch result.Err.Code {
	case fault.NotFound, fault.InvalidRequest, fault.AuthorizationDenied, fault.PolicyDenied:
		refusal.Code = jsonrpc.CodeInvalidParams
	default:
	}
	return refusal
}

func renderTask(resultType string, task tool.Task) *taskResult {
	rendered := &taskResult{
		taskAck: taskAck{ResultType: resultType}, TaskID: task.ID, Status: task.State, StatusMessage: task.Message,
		CreatedAt: task.CreatedAt.UTC(), LastUpdatedAt: task.UpdatedAt.UTC(), TTLMs: task.KeptFor.Milliseconds(),
	}
	if task.State == tool.TaskWorking {
		// Polling adds about a tenth to the time that the work takes.
		rendered.PollIntervalMs = min(max(time.Since(task.CreatedAt)/10, shortestPoll), longestPoll).Milliseconds()
	}
	return rendered
}
