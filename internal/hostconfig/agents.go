package hostconfig

import (
	"slices"
	"strings"

	"gangway/internal/config"
	"gangway/internal/policy"
)

const agentsToolset = "agents"

// offerAgents turns delegation on if there is an agent to delegate to, unless
// the owner has chosen the toolsets, here or in the existing entry.
func (l *Launch) offerAgents(settings *config.Settings) {
	if settings.ToolsetsChosen || !settings.Profile.Includes(policy.Agent) {
		return
	}
	if settings.WorkerProfiles != "" || slices.ContainsFunc([]string{"codex", "claude", "gemini"}, runnable) {
		l.Fallbacks = append(l.Fallbacks, Flag{"--toolsets", strings.Join(settings.Toolsets, ",") + "," + agentsToolset})
	}
}
