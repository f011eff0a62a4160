package config

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"path/filepath"
	"slices"
	"strings"

	"gangway/internal/charset"
	"gangway/internal/policy"
	"gangway/internal/workspace"
)

// Toolsets lists the toolsets that can be turned on.
func Toolsets() []string {
	return append(defaultToolsets(), "agents", "browser", "desktop", "chat", "telemetry", "admin")
}

func defaultToolsets() []string { return []string{"files", "git", "jobs", "context"} }

// The values of the protocol setting.
const (
	ProtocolAny     = "any"
	ProtocolCurrent = "current"
)

func checkProfile(name string) error {
	if name == "" {
		return nil
	}
	_, err := policy.ParseProfile(name)
	return err
}

func checkProtocol(name string) error {
	return checkChoice("protocol", name, ProtocolAny, ProtocolCurrent)
}

func checkLogLevel(name string) error {
	return checkChoice("log level", name, "debug", "info", "warn", "error")
}

func checkToolsets(names []string) error {
	for _, name := range names {
		if err := checkChoice("toolset", name, Toolsets()...); err != nil {
			return err
		}
	}
	return nil
}

func checkChoice(what, value string, choices ...string) error {
	if value == "" || slices.Contains(choices, value) {
		return nil
	}
	return fmt.Errorf("unknown %s %q: use %s", what, value, strings.Join(choices, ", "))
}

// checkName holds for aliases and environments, which go into URIs and folder names.
func checkName(name string) error {
	if name == "" || len(name) > 64 || name[0] == '.' || name[0] == '-' || strings.ContainsFunc(name, notInName) {
		return fmt.Errorf("%q is not a valid name: use up to 64 letters, digits, '.', '-' and '_'", name)
	}
	return nil
}

func notInName(r rune) bool {
	return (r < 'a' || r > 'z') && (r < 'A' || r > 'Z') && (r < '0' || r > '9') && !strings.ContainsRune("._-", r)
}

// checkPatterns also refuses valid globs that no path could match, since a
// rule that silently does nothing is worse than none.
func checkPatterns(patterns []string) error {
	escapes := strings.NewReplacer(`\[`, "", `\]`, "", `\{`, "", `\}`, "")
	for _, pattern := range patterns {
		parts := strings.Split(strings.Trim(strings.TrimPrefix(pattern, "./"), "/"), "/")
		switch {
		case strings.Contains(escapes.Replace(pattern), `\`):
			return fmt.Errorf("%q: separate folders with /, on every system", pattern)
		case strings.HasPrefix(pattern, "~/"), strings.Contains(pattern, "//"), slices.Contains(parts, "."), slices.Contains(parts, ".."):
			return fmt.Errorf("%q: a pattern starts at the workspace, and has no part that is ~, ., .. or empty", pattern)
		}
	}
	_, err := policy.CompilePatterns(patterns)
	return err
}

func require(ok bool, problem string) error {
	if ok {
		return nil
	}
	return errors.New(problem)
}

func between[N int | int64](value, least, most N) error {
	if value < least || value > most {
		return fmt.Errorf("must be from %d to %d", least, most)
	}
	return nil
}

func (d *document) checkValues() error {
	var first error
	check := func(err error, key ...string) {
		if err != nil && first == nil {
			first = d.errorAt(key, "%s: %v", strings.Join(key, "."), err)
		}
	}
	for _, key := range d.keys {
		prose := slices.Contains([]string{"instructions", "description"}, key.parts[len(key.parts)-1])
		check(require(prose || !key.lostBackslash, charset.BackslashAdvice), key.parts...)
	}
	check(checkProfile(d.Profile), "profile")
	check(checkProtocol(d.Protocol), "protocol")
	check(checkLogLevel(d.LogLevel), "log_level")
	check(checkToolsets(d.Toolsets), "toolsets")
	for _, alias := range d.workspaceOrder() {
		w := d.Workspaces[alias]
		check(checkName(alias), "workspaces", alias)
		check(require(w.Path != "", "path is missing"), "workspaces", alias)
		check(checkPatterns(w.Deny), "workspaces", alias, "deny")
		check(checkPatterns(w.Writable), "workspaces", alias, "writable")
		Preparation{w.CopyIn, w.Setup}.check(check, "workspaces", alias)
	}
	for _, name := range slices.Sorted(maps.Keys(d.Commands)) {
		command := d.Commands[name]
		check(require(len(command.Argv) > 0 && command.Argv[0] != "", "argv must name a program"), "commands", name)
		check(require(command.TimeoutSeconds >= 0, "must not be negative"), "commands", name, "timeout_seconds")
	}
	check(checkPatterns(d.Secrets.Deny), "secrets", "deny")
	check(checkPatterns(d.Secrets.Allow), "secrets", "allow")
	check(checkPatterns(d.Protected.Deny), "protected", "deny")
	check(checkPatterns(d.Protected.Allow), "protected", "allow")
	d.checkPlugins(check)
	d.Sandbox.check(check)
	d.Uploads.check(check)
	d.Browser.check(check)
	d.Chat.check(check)
	d.Advisor.check(check)
	d.Agents.check(check)
	d.Approval.check(check)
	d.OAuth.check(check)
	d.Serve.check(check)
	d.Service.check(check)
	d.Telemetry.check(check)
	check(between(d.Undo.MaxChanges, 1, 100_000), "undo", "max_changes")
	check(between(d.Undo.MaxChangeMiB, 1, 1<<20), "undo", "max_change_mib")
	check(between(d.Undo.MaxTotalMiB, 1, 1<<20), "undo", "max_total_mib")
	check(between(d.Undo.MaxAgeDays, 1, 36_500), "undo", "max_age_days")
	const week = 7 * 24 * 60 * 60
	check(between(d.Jobs.MaxPlans, 1, 256), "jobs", "max_plans")
	check(between(d.Jobs.MaxCommands, 1, 256), "jobs", "max_commands")
	check(between(d.Jobs.CommandSlotSeconds, 0, week), "jobs", "command_slot_seconds")
	check(between(d.Jobs.DraftSeconds, 1, week), "jobs", "draft_seconds")
	return first
}

// checkRelative refuses a deny pattern that spells out a workspace's folder,
// because a leading slash stands for the workspace and it would match nothing.
func (d *document) checkRelative(alias string, dirs ...string) error {
	check := func(patterns []string, key ...string) error {
		for _, pattern := range patterns {
			for _, dir := range dirs {
				if rel, inside := workspace.Within(dir, pattern); inside && dir != filepath.Dir(dir) {
					return d.errorAt(key, "%s: %q: a pattern starts at the workspace, as in %q", strings.Join(key, "."), pattern, "/"+rel)
				}
			}
		}
		return nil
	}
	return cmp.Or(check(d.Workspaces[alias].Deny, "workspaces", alias, "deny"),
		check(d.Secrets.Deny, "secrets", "deny"), check(d.Protected.Deny, "protected", "deny"))
}
