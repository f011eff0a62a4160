package frame_test

import (
	"encoding/json"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"gangway/e2e/harness"
)

// vocabulary is what the binary knows: each tool's arguments with their allowed values, and the shared flags.
type vocabulary struct {
	m     *harness.Machine
	tools map[string]map[string]struct{ Enum []string }
	help  string
}

func newVocabulary(t *testing.T) vocabulary {
	v := vocabulary{m: harness.NewMachine(t), tools: map[string]map[string]struct{ Enum []string }{}}
	v.help = v.m.Gangway("--help").Stdout
	// A plugin brings list_plugins.
	v.m.Configure("[plugins.mail]\ndefinition = 'mail'\n")
	for _, role := range []string{"owner", "junior"} {
		var listed struct {
			Tools []struct {
				Name        string
				InputSchema struct {
					Properties map[string]struct{ Enum []string }
				}
			}
		}
		printed := v.m.Gangway("tools", "--json", "--profile", "full", "--task-role", role, "--toolsets", "files,git,jobs,context,agents,browser,desktop,chat,telemetry,admin")
		harness.Check(t, json.Unmarshal([]byte(printed.Stdout), &listed))
		for _, tool := range listed.Tools {
			if _, known := v.tools[tool.Name]; !known {
				v.tools[tool.Name] = tool.InputSchema.Properties
			}
		}
	}
	return v
}

// knows judges a span that has the form of a tool, a key or a shared flag, and passes any other.
func (v vocabulary) knows(span string) bool {
	if call := regexp.MustCompile(`^([a-z]+_[a-z_]+)(?:\{(.*)\})?$`).FindStringSubmatch(span); call != nil {
		arguments, exists := v.tools[call[1]]
		return exists && (call[2] == "" || !slices.ContainsFunc(strings.Split(call[2], ", "), func(argument string) bool {
			name, value, hasValue := strings.Cut(argument, ": ")
			schema, exists := arguments[name]
			return !exists || hasValue && !slices.Contains(schema.Enum, value)
		}))
	}
	if key := regexp.MustCompile(`^(?:(\[.+\]) (\w+)|(\w+) = .*)$`).FindStringSubmatch(span); key != nil {
		v.m.Configure(key[1] + "\n" + key[2] + key[3] + " = 1\n")
		return !strings.Contains(v.m.Gangway("tools").Stderr, "nearest valid key")
	}
	flag, _, _ := strings.Cut(span, " ")
	return !strings.HasPrefix(flag, "--") || strings.Contains(v.help, flag+" ")
}

func TestMigrationGuideNamesWhatExists(t *testing.T) {
	v := newVocabulary(t)
	for _, wrong := range []string{"grep_text", "read_file{lines}", "write_file{mode: replace}", "[sandbox] reed", "[box] read", "profil = 1", "--repo"} {
		if v.knows(wrong) {
			t.Errorf("%s passes", wrong)
		}
	}
	page, err := os.ReadFile(filepath.Join(harness.Root(), "docs", "migrating.md"))
	harness.Check(t, err)
	// The first cell of a row holds the other system's names.
	ours := regexp.MustCompile(`(?m)^\|[^|]*\|`).ReplaceAllString(string(page), "")
	spans := regexp.MustCompile("`[^`]+`").FindAllString(ours, -1)
	for _, span := range slices.Compact(slices.Sorted(slices.Values(spans))) {
		if !v.knows(strings.Trim(span, "`")) {
			t.Errorf("Gangway has no %s", span)
		}
	}
}
