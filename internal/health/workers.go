package health

import (
	"context"
	"slices"
	"strings"

	"gangway/internal/fault"
	"gangway/internal/worker"
)

// workers reads the profiles again, since they may have been broken after a server started.
func (e examination) workers(ctx context.Context) (checks []Check) {
	file := e.Settings.WorkerProfiles
	if file == "" && !slices.Contains(e.Settings.Toolsets, "agents") {
		return nil
	}
	registry, err := worker.Load(e.Settings, e.Git.SearchPath)
	if err != nil {
		return []Check{{Status: Fail, Detail: "The worker profiles are defective, so no new server can start.",
			Remedy: "Correct the field that `gangway profiles` names.", Local: fault.From(err).Message}}
	}
	var available []string
	for _, p := range registry.List(ctx).Profiles {
		check := Check{Name: p.ID, Status: OK, Detail: strings.TrimSpace("Found "+p.Version) + ". Its login was not tried.", Local: p.Program}
		switch {
		case p.Available:
			available = append(available, p.ID)
		case p.BuiltIn && p.Program == "":
			continue
		default:
			check.Status, check.Detail, check.Remedy = Warn, p.Problem, "Install or repair it, or correct the profile's command."
		}
		checks = append(checks, check)
	}
	summary := Check{Status: OK, Detail: "Tasks can go to: " + strings.Join(available, ", ") + ".", Local: file}
	if available == nil {
		summary = Check{Status: Warn, Detail: "No coding agent is installed, so no task can be delegated.",
			Remedy: "Install codex, claude or gemini outside the workspaces, or describe another with --worker-profiles."}
	}
	if exposed := registry.Exposed(); exposed != nil {
		checks = append(checks, Check{Name: "files", Status: Warn, Local: strings.Join(exposed, ", "),
			Detail: "A worker's file lies in a workspace or a [sandbox] write path. Only servers that load these profiles guard it, and none guards what it imports.",
			Remedy: "Move it to a folder of its own."})
	}
	return append([]Check{summary}, checks...)
}
