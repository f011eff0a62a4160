package agent

import "gangway/internal/fault"

// For returns the adapter that a profile names.
func For(profile Profile) (Adapter, error) {
	switch profile.Adapter {
	case Codex:
		return codexServer{}, nil
	case CodexExec:
		return codexExec{}, nil
	case Claude:
		return claudeCode{}, nil
	case ACP:
		return acpAgent{}, nil
	case GenericCLI:
		if profile.Manifest != nil {
			return genericCLI{}, nil
		}
	}
	return nil, fault.New(fault.InvalidRequest, "unknown_adapter", "The profile %q names the adapter %q, which does not exist.", profile.ID, profile.Adapter).
		WithHint("Use codex, codex-exec, claude, acp or generic-cli.")
}
