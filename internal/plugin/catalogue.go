package plugin

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"sync"

	"github.com/google/jsonschema-go/jsonschema"

	"gangway/internal/charset"
	"gangway/internal/plainjson"
	"gangway/internal/policy"
	"gangway/internal/secret/mask"
)

const (
	// All plugins share these in equal parts, which keeps a machine's catalogue within what a gateway takes.
	maxTools          = 768
	maxCatalogueBytes = 1536 << 10

	maxDescriptionBytes = 4 << 10
	maxSchemaBytes      = 64 << 10
	maxProblems         = 20
	// maxNameBytes is the longest name that every host takes.
	maxNameBytes = 64
)

// Mounted is a plugin's tool under its prefix.
type Mounted struct {
	Name, Description string
	InputSchema       json.RawMessage
	// Needs and ReadOnly come from the owner, and never from the plugin.
	Needs    policy.Profile
	ReadOnly bool

	plugin  *Plugin
	ownName string
	checker func() (*jsonschema.Resolved, error)
}

// problems is a list that stays short.
type problems struct {
	told []string
	more int
}

func (ps *problems) add(tool, format string, args ...any) {
	if len(ps.told) == maxProblems {
		ps.more++
		return
	}
	ps.told = append(ps.told, fmt.Sprintf("%.80q was left out: %.200s.", tool, fmt.Sprintf(format, args...)))
}

func (ps *problems) list() []string {
	if ps.more > 0 {
		return append(ps.told, fmt.Sprintf("%d more were left out.", ps.more))
	}
	return ps.told
}

// vet keeps the tools that are allowed and that no host would choke on.
func (p *Plugin) vet(offered []Tool, secrets *mask.Set) (tools []Tool, _ []string) {
	var left problems
	allowed, shares := p.setup().Tools, len(p.host.plugins)
	room := maxCatalogueBytes / shares
	for _, t := range offered {
		if allowed != nil && !matches(allowed, t.Name) {
			continue
		}
		t.Name, t.Description = secrets.Text(t.Name), charset.Head(secrets.Text(t.Description), maxDescriptionBytes)
		t.InputSchema = json.RawMessage(secrets.Text(string(t.InputSchema)))
		// A link escapes no more than this does.
		encoded, _ := json.Marshal(t) // What does not encode has a bad schema.
		if len(tools) == maxTools/shares || len(encoded) > room {
			left.add(t.Name, "the plugin has too many tools; choose some with its tools key")
		} else if _, err := compile(t.InputSchema); err != nil {
			left.add(t.Name, "its schema is not valid: %v", err)
		} else {
			t.InputSchema, _ = plainjson.Marshal(t.InputSchema) // It has compiled.
			tools, room = append(tools, t), room-len(encoded)
		}
	}
	for _, glob := range allowed {
		if !slices.ContainsFunc(offered, func(t Tool) bool { return matches([]string{glob}, t.Name) }) {
			left.add(glob, "the plugin has no such tool")
		}
	}
	return tools, left.list()
}

// mount names the tools, and gives each what it needs.
func (p *Plugin) mount(tools []Tool) (mounted []*Mounted, clashes []string) {
	var left problems
	s, taken := p.setup(), map[string]bool{}
	for _, t := range tools {
		m := &Mounted{
			Name: p.Name + "_" + strings.Map(inName, t.Name), Description: t.Description, InputSchema: t.InputSchema,
			Needs: s.WriteProfile, ReadOnly: matches(s.ReadOnly, t.Name), plugin: p, ownName: t.Name,
			checker: sync.OnceValues(func() (*jsonschema.Resolved, error) { return compile(t.InputSchema) }),
		}
		if m.ReadOnly {
			m.Needs = s.Profile
		}
		switch owner := p.host.Owner(m.Name); {
		case t.Name == "" || len(m.Name) > maxNameBytes:
			left.add(t.Name, "hosts take names of 1 to %d characters, the prefix included", maxNameBytes)
		case p.host.Reserved(m.Name):
			left.add(t.Name, "%s is one of Gangway's own tools; give the plugin another name", m.Name)
		case owner != p:
			left.add(t.Name, "%s has the prefix of the %s plugin", m.Name, owner.Name)
		case taken[m.Name]:
			left.add(t.Name, "another of its tools is called %s", m.Name)
		default:
			mounted, taken[m.Name] = append(mounted, m), true
		}
	}
	return mounted, left.list()
}

// inName replaces what some model APIs refuse in a tool's name.
func inName(r rune) rune {
	if r == '-' || r >= '0' && r <= '9' || r >= 'a' && r <= 'z' || r >= 'A' && r <= 'Z' {
		return r
	}
	return '_'
}
