// Package transfer carries an owner's settings to another machine, without secrets.
package transfer

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"

	"gangway/internal/charset"
	"gangway/internal/fault"
	"gangway/internal/jsontext"
)

const (
	formatName    = "gangway-export"
	formatVersion = 1
	maxBytes      = 8 << 20
	// homeMark stands for the home directory, which differs between machines.
	homeMark = "{{gangway:home}}"
)

// table is a decoded TOML table, YAML mapping or JSON object.
type table = map[string]any

// Bundle is an export. It holds values and no file names, so it has no say in where an import writes.
type Bundle struct {
	Format  string `json:"format"`
	Version int    `json:"version"`
	Config  table  `json:"config"`
	// WorkspaceOrder matters because the first is the default.
	WorkspaceOrder []string `json:"workspace_order,omitempty"`
	Workers        table    `json:"worker_profiles,omitempty"`
	// Manifests are by worker profile, and Definitions by plugin.
	Manifests   table      `json:"manifests,omitempty"`
	Definitions table      `json:"plugin_definitions,omitempty"`
	Rules       table      `json:"known_issues,omitempty"`
	LeftOut     []Omission `json:"left_out"`
}

// Omission is a value that stayed behind.
type Omission struct {
	Key    string `json:"key"`
	Supply string `json:"supply"`
}

// The first part of each key. They are the names in the file.
const (
	inConfig      = "config"
	inWorkers     = "worker_profiles"
	inManifests   = "manifests"
	inDefinitions = "plugin_definitions"
	inRules       = "known_issues"
)

// parts shares its tables with the bundle.
func (b *Bundle) parts() table {
	return table{inConfig: b.Config, inWorkers: b.Workers, inManifests: b.Manifests, inDefinitions: b.Definitions, inRules: b.Rules}
}

// Encode gives the file, laid out for a person to check.
func (b *Bundle) Encode() ([]byte, error) { return indented(b) }

func indented(value any) ([]byte, error) {
	var content bytes.Buffer
	encoder := json.NewEncoder(&content)
	encoder.SetEscapeHTML(false)
	encoder.SetIndent("", "  ")
	err := encoder.Encode(value)
	return content.Bytes(), err
}

// Read checks the form of an export. NewPlan checks its values.
func Read(name string, file io.Reader) (*Bundle, error) {
	content, err := io.ReadAll(io.LimitReader(file, maxBytes+1))
	if err != nil {
		return nil, fault.FromOS(err, name)
	}
	b, err := decode(content)
	if err != nil {
		return nil, fault.New(fault.InvalidRequest, "invalid_export", "%s cannot be imported: %.300v.", name, err).
			WithHint("Correct it, or make it again with gangway export. Nothing was changed.")
	}
	return b, nil
}

func decode(content []byte) (*Bundle, error) {
	if len(content) > maxBytes {
		return nil, errors.New("it is larger than 8 MiB")
	}
	text, err := charset.Of(content).Decode(content)
	if err != nil {
		return nil, err
	}
	b := &Bundle{}
	err = jsontext.Decode(text, b)
	switch {
	case b.Format == formatName && b.Version > formatVersion:
		return nil, fmt.Errorf("it has version %d, which needs a newer Gangway", b.Version)
	case err != nil:
		return nil, err
	case b.Format != formatName || b.Version != formatVersion || b.Config == nil:
		return nil, errors.New("it is not a file that gangway export wrote")
	}
	return b, errors.Join(checkEntries(b.Manifests, below(b.Workers, "profiles"), "worker profile"), checkEntries(b.Definitions, below(b.Config, "plugins"), "plugin"))
}

// checkEntries holds the names that become part of a file's name.
func checkEntries(entries, owners table, owner string) error {
	for _, name := range sorted(entries) {
		switch {
		case name == "" || len(name) > 100 || strings.ContainsFunc(name, notInName):
			return fmt.Errorf("the entry %.100q could lead out of its folder: a name has only letters, digits, '-' and '_'", name)
		case below(owners, name) == nil:
			return fmt.Errorf("the entry %q belongs to no %s", name, owner)
		}
	}
	return nil
}

func notInName(r rune) bool {
	return (r < 'a' || r > 'z') && (r < 'A' || r > 'Z') && (r < '0' || r > '9') && r != '-' && r != '_'
}

func sorted(t table) []string { return slices.Sorted(maps.Keys(t)) }

// below is the table under some names, or nil.
func below(t table, names ...string) table {
	for _, name := range names {
		t, _ = t[name].(table)
	}
	return t
}

// key leads to a value. The items of a list share its key.
type key []string

func (k key) String() string { return strings.Join(k, ".") }

func (k key) with(name string) key { return append(slices.Clip(k), name) }

// under reports whether the key starts with one of the patterns, in which * is any one name.
func (k key) under(patterns ...string) bool {
	return slices.ContainsFunc(patterns, func(pattern string) bool {
		names := strings.Split(pattern, ".")
		return len(k) >= len(names) && slices.EqualFunc(names, k[:len(names)], func(want, name string) bool { return want == "*" || want == name })
	})
}

// isArgv holds for the words of a command, whose order matters.
func (k key) isArgv() bool {
	return k.under("config.commands.*.argv", "config.plugins.*.command", "config.workspaces.*.setup", "config.agents.setup", "config.browser.args",
		"worker_profiles.profiles.*.arguments", "manifests.*.arguments")
}

// isPattern holds for rules about files, which a change to their text would lift.
func (k key) isPattern() bool {
	return k.under("config.secrets", "config.protected", "config.workspaces.*.deny", "config.workspaces.*.writable")
}

// rewrite replaces each text in place. previous is the text before it in a list.
func rewrite(k key, value any, replace func(k key, previous, text string) string) any {
	switch value := value.(type) {
	case string:
		return replace(k, "", value)
	case json.Number:
		// TOML and YAML tell a whole number from any other.
		if whole, err := value.Int64(); err == nil {
			return whole
		}
		fraction, _ := value.Float64() // One out of range is infinite, which no setting takes.
		return fraction
	case table:
		for _, name := range sorted(value) {
			value[name] = rewrite(k.with(name), value[name], replace)
		}
	case []any:
		previous := ""
		for i, item := range value {
			if text, isText := item.(string); isText {
				value[i], previous = replace(k, previous, text), text
			} else {
				value[i] = rewrite(k, item, replace)
			}
		}
	}
	return value
}
