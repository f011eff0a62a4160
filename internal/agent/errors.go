package agent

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
