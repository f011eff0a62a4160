package transfer

import (
	"cmp"
	"encoding/json"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"gangway/internal/config"
	"gangway/internal/policy"
)

// Effect is why a change deserves a look.
type Effect string

// The effects.
const (
	// Runs chooses a program, its arguments or its environment.
	Runs Effect = "runs"
	// Widens may let callers do or reach more, or sends data elsewhere.
	Widens Effect = "widens"
	Other  Effect = "other"
)

// Change is a value that an import adds or removes.
type Change struct {
	Key string `json:"key"`
	// Value is JSON. A list counts item by item, unless it is a command.
	Value   string `json:"value"`
	Removed bool   `json:"removed,omitempty"`
	Effect  Effect `json:"effect"`
}

type fact struct {
	key   key
	value string
}

func (f fact) line() string { return f.key.String() + " = " + f.value }

func factsOf(k key, value any) (facts []fact) {
	switch value := value.(type) {
	case table:
		// A rule is read as a whole.
		if !k.under("known_issues.rules") {
			for _, name := range sorted(value) {
				facts = append(facts, factsOf(k.with(name), value[name])...)
			}
			return facts
		}
	case []any:
		if !k.isArgv() && len(value) > 0 {
			for _, item := range value {
				facts = append(facts, factsOf(k, item)...)
			}
			return facts
		}
	}
	var encoded strings.Builder
	encoder := json.NewEncoder(&encoded)
	encoder.SetEscapeHTML(false)
	_ = encoder.Encode(value) // It was decoded from JSON, or is about to be refused as that.
	return []fact{{k, strings.TrimSpace(encoded.String())}}
}

func (b *Bundle) facts() []fact {
	facts := factsOf(nil, b.parts())
	if len(b.WorkspaceOrder) > 1 {
		facts = append(facts, factsOf(key{"default_workspace"}, b.WorkspaceOrder[0])...)
	}
	return facts
}

func (b *Bundle) profile() policy.Profile {
	name, _ := b.Config["profile"].(string)
	return cmp.Or(policy.Profile(name), policy.Agent)
}

func compare(old, next *Bundle) []Change {
	changes := []Change{}
	add := func(facts, others []fact, removed bool) {
		kept := map[string]bool{}
		for _, f := range others {
			kept[f.line()] = true
		}
		for _, f := range facts {
			if kept[f.line()] {
				continue
			}
			effect := f.effect(removed)
			if f.key.under("config.profile") && old.profile().Includes(next.profile()) {
				effect = Other
			}
			changes = append(changes, Change{f.key.String(), f.value, removed, effect})
		}
	}
	before, after := old.facts(), next.facts()
	add(before, after, true)
	add(after, before, false)
	slices.SortStableFunc(changes, func(a, b Change) int { return cmp.Compare(a.Key, b.Key) })
	return changes
}

// effect takes a new value for a widening unless it is known not to be, so that a later key is not missed.
func (f fact) effect(removed bool) Effect {
	k := f.key
	limits := k.under("config.secrets.deny", "config.protected.deny", "config.workspaces.*.deny", "config.approval.remote") ||
		f.value == "true" && k.under("config.workspaces.*.read_only", "config.sandbox.required", "worker_profiles.profiles.*.read_only") ||
		f.value == "false" && k.under("config.sandbox.network", "worker_profiles.builtins")
	switch last := k[len(k)-1]; {
	// With none of these, a default that may be wider holds.
	case k.under("config.profile", "config.toolsets", "config.workspaces.*.writable", "config.plugins.*.tools", "config.plugins.*.profile",
		"config.plugins.*.write_profile", "config.sandbox.backend", "config.uploads", "config.serve.origins"), limits && removed:
		return Widens
	case removed, limits:
		return Other
	case k.isArgv(), k.under("config.browser.executable", "config.commands.*.cwd", "config.plugins.*.cwd", "config.plugins.*.env", "known_issues.rules",
		"worker_profiles.profiles.*.adapter", "worker_profiles.profiles.*.command", "worker_profiles.profiles.*.env",
		"manifests.*.command", "manifests.*.working_directory", "manifests.*.prompt.argument"):
		return Runs
	case k.under(inDefinitions) && !k.under("*.*.url", "*.*.headers", "*.*.tools.*.request", "*.*.tools.*.read_only"),
		k.under(inManifests, "default_workspace", "known_issues.version", "config.undo", "config.jobs", "config.log_level", "config.protocol", "worker_profiles.schema"),
		!k.under("config.oauth", "config.approval", "config.plugins.*.headers") && (last == "description" || last == "model" || strings.HasSuffix(last, "_seconds")):
		return Other
	}
	return Widens
}

// missing lists the files and folders that the settings name, and this machine lacks.
func (b *Bundle) missing(configDir string) []string {
	paths := []string{}
	rewrite(nil, b.parts(), func(k key, _, text string) string {
		path := text
		if k.under(inConfig) && strings.HasPrefix(text, "./") && !k.under("config.commands", "config.agents", "config.workspaces") {
			path = filepath.Join(configDir, text)
		} else if strings.HasPrefix(text, "~/") {
			path = config.Absolute(text)
		}
		if k.namesFiles() && !k.under("config.service") && filepath.IsAbs(path) && !strings.Contains(path[1:], string(os.PathListSeparator)+"/") {
			if _, err := os.Stat(path); errors.Is(err, fs.ErrNotExist) {
				paths = append(paths, filepath.Clean(path))
			}
		}
		return text
	})
	slices.Sort(paths)
	return slices.Compact(paths)
}
