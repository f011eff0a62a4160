package agent

import "gangway/internal/fault"

// For returns the adapter that a profile names.
func For(profile Profile) (Adapter, error) {
	return nil, fault.New(fault.InvalidRequest, "unknown_adapter", "The profile %q names the adapter %q, which does not exist.", profile.ID, profile.Adapter).
		WithHint("Use codex, codex-exec, claude, acp or generic-cli.")
}
