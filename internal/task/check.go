package task

import (
	"cmp"
	"encoding/json"
	"maps"
	"path/filepath"
	"slices"
	"strings"
	"unicode"

	"gangway/internal/fault"
	"gangway/internal/workspace"
	"gangway/internal/worktree"
)

const (
	maxTextBytes        = 64 << 10
	maxCorrelationBytes = 256
	maxChecks           = 32
)

// Scope is where the task may make changes.
func (p Payload) Scope() worktree.Scope {
	return worktree.Scope{Allowed: p.AllowedScope, Forbidden: p.ForbiddenScope}
}

// relativeTo rewrites the scope's absolute paths that are inside the workspace.
func (p Payload) relativeTo(dir string) Payload {
	for _, entries := range []*[]string{&p.AllowedScope, &p.ForbiddenScope} {
		*entries = slices.Clone(*entries)
		for i, entry := range *entries {
			if !filepath.IsAbs(entry) {
				continue
			}
			name, inside := workspace.Within(dir, filepath.Clean(entry))
			if !inside {
				name, inside = workspace.Within(dir, workspace.RealPath(entry))
			}
			if _, isGlob := stemOf(name); inside && isGlob {
				(*entries)[i] = "./" + name // The slash keeps it at its depth.
			} else if inside {
				(*entries)[i] = name
			}
		}
	}
	return p
}

func (e *Engine) checkPayload(p Payload) error {
	if strings.TrimSpace(p.Goal) == "" {
		return fault.New(fault.InvalidRequest, "empty_goal", "The goal is empty.").WithHint("Say what is to be done, and when to stop.")
	}
	if len(p.Checks) > maxChecks {
		return fault.New(fault.LimitExceeded, "check_limit", "A task has at most %d checks.", maxChecks).WithHint("Name fewer.")
	}
	goal := p.Goal
	p.Goal = ""
	rest, err := json.Marshal(p)
	return cmp.Or(err, checkLength("The goal", goal), checkLength("The task's other text", string(rest)), p.Scope().Check(), e.checkRegistered(p.Checks))
}

func checkLength(what, text string) error {
	if len(text) <= maxTextBytes {
		return nil
	}
	return fault.New(fault.LimitExceeded, "text_limit", "%s is longer than 64 KiB.", what).
		WithHint("Shorten it, or put the detail in a file of the repository and name that.")
}

func (e *Engine) checkRegistered(checks []string) error {
	for _, name := range checks {
		if _, known := e.Settings.Commands[name]; known {
			continue
		}
		unknown := fault.New(fault.NotFound, "command_not_registered", "The check %.64q is not a registered command.", name)
		names := slices.Sorted(maps.Keys(e.Settings.Commands))
		if len(names) == 0 {
			return unknown.WithHint(`Ask the owner to add a [commands.NAME] table to the configuration, with a line such as argv = ["make", "test"]. Or leave checks out.`)
		}
		return unknown.WithHint("The nearest is %s.", fault.Nearest(name, names)).WithCandidates(names...)
	}
	return nil
}

func checkCorrelation(id string) error {
	if len(id) <= maxCorrelationBytes && !strings.ContainsFunc(id, unicode.IsControl) {
		return nil
	}
	return fault.New(fault.InvalidRequest, "invalid_correlation_id", "A correlation_id has at most %d bytes, and no control character.", maxCorrelationBytes).
		WithHint("Send a short id of your own.")
}
