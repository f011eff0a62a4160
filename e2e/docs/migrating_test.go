package docs

import (
	"maps"
	"regexp"
	"slices"
	"strings"
	"testing"

	"gangway/internal/config"
)

// knows judges a span that has the form of a tool, a key or a shared flag, and passes any other.
func (c checker) knows(span string) bool {
	if call := regexp.MustCompile(`^([a-z]+_[a-z_]+)(?:\{(.*)\})?$`).FindStringSubmatch(span); call != nil {
		tool, exists := c.schemas[call[1]]
		return exists && (call[2] == "" || !slices.ContainsFunc(strings.Split(call[2], ", "), func(argument string) bool {
			name, value, hasValue := strings.Cut(argument, ": ")
			schema, exists := tool.Properties[name]
			return !exists || hasValue && !slices.Contains(schema.Enum, any(value))
		}))
	}
	if key := regexp.MustCompile(`^(?:(\[.+\]) (\w+)|(\w+) = .*)$`).FindStringSubmatch(span); key != nil {
		c.help.machine.Configure(key[1] + "\n" + key[2] + key[3] + " = 1\n")
		return !strings.Contains(c.help.machine.Gangway("tools").Stderr, "nearest valid key")
	}
	flag, _, _ := strings.Cut(span, " ")
	return !strings.HasPrefix(flag, "--") || c.help.hasFlag(nil, flag)
}

func TestMigrationGuideNamesWhatExists(t *testing.T) {
	t.Parallel()
	c := newChecker(t)
	bothSides := inputSchemas(t, c.help.machine, config.RoleJunior)
	maps.Copy(bothSides, c.schemas)
	c.schemas = bothSides
	for _, wrong := range []string{"grep_text", "read_file{lines}", "write_file{mode: replace}", "[sandbox] reed", "[box] read", "profil = 1", "--repo"} {
		if c.knows(wrong) {
			t.Errorf("%s passes", wrong)
		}
	}
	// The first cell of a row holds the other system's names.
	ours := regexp.MustCompile(`(?m)^\|[^|]*\|`).ReplaceAllString(readPage(t, "docs/migrating.md").prose, "")
	spans := regexp.MustCompile("`[^`]+`").FindAllString(ours, -1)
	for _, span := range slices.Compact(slices.Sorted(slices.Values(spans))) {
		if !c.knows(strings.Trim(span, "`")) {
			t.Errorf("Gangway has no %s", span)
		}
	}
}
