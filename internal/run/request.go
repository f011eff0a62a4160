package run

import (
	"context"
	"errors"
	"path/filepath"
	"strings"
	"time"

	"gangway/internal/agent"
	"gangway/internal/fault"
	"gangway/internal/ident"
	"gangway/internal/job"
	"gangway/internal/plainjson"
)

const requestPrefix = "req"

// MaxMessageBytes bounds a steering message, and the texts of an answer.
const MaxMessageBytes = 64 << 10

const controlPatience = 15 * time.Second

// The statuses of a request.
const (
	requestPending  = "pending"
	requestResolved = "resolved"
	requestStale    = "stale"
	requestExpired  = "expired"
)

// Request is something that the agent waits for. A run shows one at a time.
type Request struct {
	ID string `json:"request_id"`
	// Kind is agent.KindApproval or agent.KindQuestion.
	Kind      string        `json:"kind"`
	Status    string        `json:"status"`
	Payload   agent.Request `json:"payload"`
	ExpiresAt time.Time     `json:"expires_at"`
}

// Answer settles a request.
type Answer struct {
	RequestID string `json:"request_id"`
	agent.Answer
	// MayLeaveSandbox says that it comes from a caller with the full profile, or from a local person.
	MayLeaveSandbox bool `json:"may_leave_sandbox,omitempty"`
	// By names who answered, for the event.
	By string `json:"by,omitempty"`
}

// requestEvent is the payload of what befalls a request.
type requestEvent struct {
	ID string `json:"request_id"`
	agent.Answer
	By string `json:"by,omitempty"`
}

// control is what a server asks of a run's supervisor. One field is set.
type control struct {
	// Await is answered when a request is pending.
	Await   bool    `json:"await,omitempty"`
	Answer  *Answer `json:"answer,omitempty"`
	Message string  `json:"message,omitempty"`
}

// Answer settles the pending request. Of two answers to one request, the second is refused.
func (e *Engine) Answer(ctx context.Context, ref Ref, answer Answer) error {
	if encoded, _ := plainjson.Marshal(answer); len(encoded) > MaxMessageBytes {
		return tooLong()
	}
	if !ident.Valid(requestPrefix, answer.RequestID) {
		return e.folder(ref).notPending(answer.RequestID)
	}
	err := e.ask(ctx, ref, control{Answer: &answer})
	if errors.Is(err, job.ErrEnded) {
		return e.folder(ref).notPending(answer.RequestID)
	}
	return err
}

// Steer gives the agent a message while it works.
func (e *Engine) Steer(ctx context.Context, ref Ref, message string) error {
	switch {
	case strings.TrimSpace(message) == "":
		return fault.New(fault.InvalidRequest, "empty_message", "The message is empty.").WithHint("Send what the agent should know.")
	case len(message) > MaxMessageBytes:
		return tooLong()
	}
	err := e.ask(ctx, ref, control{Message: message})
	if errors.Is(err, job.ErrEnded) {
		return notWorking()
	}
	return err
}

func (e *Engine) ask(ctx context.Context, ref Ref, question control) error {
	ctx, stop := context.WithTimeout(context.WithoutCancel(ctx), controlPatience)
	defer stop()
	err := e.Jobs.Ask(ctx, ref.JobID, question, nil)
	if errors.Is(err, context.DeadlineExceeded) {
		return fault.New(fault.Timeout, "supervisor_unresponsive", "The run's supervisor does not answer.").
			WithHint("It may have got this: read the task's events before you send it again.").AfterSideEffects()
	}
	return err
}

func tooLong() error {
	return fault.New(fault.LimitExceeded, "message_too_large", "A message or an answer takes at most %d KiB.", MaxMessageBytes>>10).WithHint("Send a shorter one.")
}

func notWorking() error {
	return fault.New(fault.Conflict, "task_not_active", "The agent has stopped working, and the message was not sent.").
		WithHint("Resume the task, or follow it up with create_task and continue_from_task_id.")
}

// noteRequest keeps a request's status, by which a late answer is told what became of it.
func (f folder) noteRequest(id, status string) error {
	return writeRecord(filepath.Join(f.path(requestsName), id), status, false)
}

func (f folder) notPending(id string) error {
	var status string
	if ident.Valid(requestPrefix, id) {
		status, _ = readRecord[string](filepath.Join(f.path(requestsName), id)) // Absent, it was never made.
	}
	const hint = "Call get_task for the request that is pending now, if any."
	switch status {
	case "":
		return fault.New(fault.NotFound, "request_not_found", "The run has made no request %.64q.", id).WithHint(hint)
	case requestResolved:
		return fault.New(fault.Conflict, "request_already_resolved", "%s has been answered already, and that answer stands.", id).WithHint(hint)
	case requestExpired:
		return fault.New(fault.Conflict, "request_expired", "%s expired, which ended the run.", id).WithHint("Resume the task, with the answer as feedback.")
	}
	return fault.New(fault.Conflict, "request_stale", "The agent no longer waits for an answer to %s.", id).WithHint(hint)
}
