package agent

import (
	"slices"
	"strings"

	"gangway/internal/fault"
)

// The reasons of the errors that adapters return.
const (
	ReasonMissing         = "worker_not_found"
	ReasonLoggedOut       = "worker_not_logged_in"
	ReasonUnreachable     = "provider_unreachable"
	ReasonProvider        = "provider_error"
	ReasonProcess         = "worker_process_failed"
	ReasonProtocol        = "worker_protocol_failure"
	ReasonTooLarge        = "result_too_large"
	ReasonNotResumable    = "session_not_resumable"
	ReasonInvalidSettings = "worker_settings_invalid"
)

func (s *session) missing(cause error) error {
	return fault.New(fault.Unavailable, ReasonMissing, "The program of the profile %q cannot be started.", s.Profile.ID).
		WithHint("Ask the owner to install it, or pick another profile from list_worker_profiles.").WithRetry(false).WithCause(cause)
}

func (s *session) loggedOut(said string) error {
	return fault.New(fault.AuthenticationFailed, ReasonLoggedOut, "The agent of the profile %q is not logged in%s", s.Profile.ID, s.quote(said)).
		WithHint("Ask the owner to log in with its CLI, or to give Gangway's environment its API key. Then resume the task.")
}

func (s *session) unreachable(said string) error {
	return fault.New(fault.NetworkError, ReasonUnreachable, "The agent cannot reach its model%s", s.quote(said)).
		WithHint("Ask the owner to check the network and the provider's address. Then resume the task.")
}

func (s *session) garbled(what string) error {
	return fault.New(fault.ProtocolError, ReasonProtocol, "The agent of the profile %q does not speak the %s protocol%s", s.Profile.ID, s.Profile.Adapter, s.quote(what)).
		WithHint("Ask the owner to check the profile's adapter and update the CLI.")
}

func (s *session) notResumable(said string) error {
	return fault.New(fault.Conflict, ReasonNotResumable, "The agent cannot continue the earlier conversation%s", s.quote(said)).
		WithHint("Create a task without continue_from_task_id, and put what matters into its goal.")
}

func (s *session) failed(said string) error {
	return fault.New(fault.ExecutionFailed, ReasonProvider, "The agent gave up%s", s.quote(said)).
		WithHint("Its changes are kept. Resume the task once the cause is gone, or narrow it.")
}

func oversized() error {
	return fault.New(fault.LimitExceeded, ReasonTooLarge, "A message of the agent is over the limit of %d MiB.", MaxResultBytes>>20).
		WithHint("Its changes are kept. Resume the task, and ask for a shorter report.")
}

// providerError sorts a failure by its words: the CLIs share no codes for it.
func (s *session) providerError(said string) error {
	switch {
	case mentions(said, "status 401", "401 unauthorized", "error: 401", "not logged in", "/login", "api key", "api_key", "api-key", "unauthenticated", "authentication", "refresh token", "missing environment variable"):
		return s.loggedOut(said)
	case mentions(said, "error sending request", "connection refused", "connection failed", "connection error", "unable to connect", "econnrefused", "enotfound", "fetch failed", "stream disconnected"):
		return s.unreachable(said)
	}
	return s.failed(said)
}

func mentions(text string, phrases ...string) bool {
	text = strings.ToLower(text)
	return slices.ContainsFunc(phrases, func(phrase string) bool { return strings.Contains(text, phrase) })
}
