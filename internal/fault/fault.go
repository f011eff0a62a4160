// Package fault defines the one error type that callers of Gangway see: a
// stable code and reason, a message, and a hint that says what to do next.
package fault

import (
	"context"
	"errors"
	"fmt"
)

// Code is the stable class of an error.
type Code string

// The codes of the public contract.
const (
	Timeout              Code = "timeout"
	NetworkError         Code = "network_error"
	Unavailable          Code = "unavailable"
	Cancelled            Code = "cancelled"
	AuthenticationFailed Code = "authentication_failed"
	AuthorizationDenied  Code = "authorization_denied"
	PolicyDenied         Code = "policy_denied"
	InvalidRequest       Code = "invalid_request"
	NotFound             Code = "not_found"
	Conflict             Code = "conflict"
	LimitExceeded        Code = "limit_exceeded"
	PermissionDenied     Code = "permission_denied"
	PathBoundary         Code = "path_boundary"
	ProtocolError        Code = "protocol_error"
	IntegrityError       Code = "integrity_error"
	ExecutionFailed      Code = "execution_failed"
	Internal             Code = "internal_error"
)

// Error is a failure as a caller sees it. Its text must carry no file
// content, secret or absolute host path: those belong in the cause, which only
// the log shows.
type Error struct {
	Code               Code    `json:"code"`
	Message            string  `json:"message"`
	Hint               string  `json:"hint"`
	Retryable          bool    `json:"retryable"`
	SideEffectsStarted bool    `json:"side_effects_started"`
	Details            Details `json:"details"`

	cause error
}

// Details are the facts of an error that a program can act on.
type Details struct {
	Reason     string   `json:"reason"`
	Path       string   `json:"path,omitempty"`
	Lines      []int    `json:"lines,omitempty"`
	Candidates []string `json:"candidates,omitempty"`
	// RetryAfterSeconds is the wait that a rate limit asks for.
	RetryAfterSeconds int `json:"retry_after_seconds,omitempty"`
}

// New returns an error whose reason is a snake_case refinement of its code.
func New(code Code, reason, format string, args ...any) *Error {
	return &Error{
		Code:      code,
		Message:   fmt.Sprintf(format, args...),
		Retryable: code == Timeout || code == NetworkError || code == Unavailable,
		Details:   Details{Reason: reason},
	}
}

func (e *Error) Error() string { return e.Message }

func (e *Error) Unwrap() error { return e.cause }

// WithHint says what the caller should do next.
func (e *Error) WithHint(format string, args ...any) *Error {
	e.Hint = fmt.Sprintf(format, args...)
	return e
}

// WithCause keeps the underlying error for the log.
func (e *Error) WithCause(cause error) *Error {
	e.cause = cause
	return e
}

// WithPath names the workspace-relative path that the error is about.
func (e *Error) WithPath(name string) *Error {
	e.Details.Path = name
	return e
}

// WithLines lists the line numbers that the error is about.
func (e *Error) WithLines(lines ...int) *Error {
	e.Details.Lines = lines
	return e
}

// WithCandidates lists what the caller may have meant.
func (e *Error) WithCandidates(names ...string) *Error {
	e.Details.Candidates = names
	return e
}

// WithRetry overrides whether the same call is worth sending again.
func (e *Error) WithRetry(retryable bool) *Error {
	e.Retryable = retryable
	return e
}

// AfterSideEffects marks a failure that may have changed something, which is
// never safe to repeat blindly.
func (e *Error) AfterSideEffects() *Error {
	e.SideEffectsStarted, e.Retryable = true, false
	return e
}

// From returns err as a coded error. What it cannot classify becomes an
// internal error that tells the caller nothing about the host.
func From(err error) *Error {
	if coded, ok := errors.AsType[*Error](err); ok {
		return coded
	}
	switch {
	case errors.Is(err, context.DeadlineExceeded):
		return New(Timeout, "deadline", "The call ran out of time.").
			WithHint("Ask for less at once.").WithCause(err)
	case errors.Is(err, context.Canceled):
		return New(Cancelled, "request_cancelled", "The call was cancelled.").
			WithHint("Send it again if it is still wanted.").WithCause(err)
	case isDiskFull(err):
		return DiskFull(err)
	}
	return New(Internal, "unexpected", "Gangway hit an unexpected error.").
		WithHint("Call diagnose_runtime. The server's log (stderr) has the cause.").WithCause(err)
}

// Is reports whether err is a coded error with the given code.
func Is(err error, code Code) bool {
	coded, ok := errors.AsType[*Error](err)
	return ok && coded.Code == code
}
