package link

import (
	"context"
	"encoding/json"
	"reflect"
	"runtime"
	"slices"
	"strings"
	"sync"
	"unicode"
	"weak"

	"gangway/internal/ident"
	"gangway/internal/mcpserver"
	"gangway/internal/policy"
)

const (
	maxCatalogueBytes = 2 << 20
	maxTools          = 1024
	maxNameBytes      = 128
)

// Hello is what a machine says of itself. It is plain data, checked for shape only.
type Hello struct {
	// Protocols lists the versions that the machine speaks.
	Protocols []int `json:"protocols"`
	// Version is that of its Gangway.
	Version string `json:"version"`
	OS      string `json:"os"`
	// Profile is the machine's ceiling.
	Profile policy.Profile `json:"profile"`
	// Catalogue is the hash of its [Catalogue].
	Catalogue  string                `json:"catalogue"`
	Workspaces []mcpserver.Workspace `json:"workspaces,omitempty"`
}

func (h Hello) check() error {
	words := []string{h.Version, h.OS, string(h.Profile), h.Catalogue}
	for _, w := range h.Workspaces {
		words = append(words, w.Alias)
	}
	if slices.ContainsFunc(words, func(word string) bool { return !isLabel(word) }) {
		return violation("a name in the hello is too long or not printable")
	}
	return nil
}

func isLabel(text string) bool {
	return len(text) <= maxNameBytes && !strings.ContainsFunc(text, func(r rune) bool { return !unicode.IsPrint(r) })
}

// Catalogue is the tools that a machine offers to each role. Alike machines
// share one, so nothing in it may be changed.
type Catalogue struct {
	Hash string
	// Encoded is what [Catalogues.Add] takes, on another gateway too.
	Encoded []byte
	byRole  map[policy.Profile][]mcpserver.Tool
}

// Tools lists what an account with this profile may call.
func (c *Catalogue) Tools(profile policy.Profile) []mcpserver.Tool {
	return slices.Clip(c.byRole[profile])
}

// encodedCatalogue holds each tool once.
type encodedCatalogue struct {
	Tools []mcpserver.Tool         `json:"tools"`
	Roles map[policy.Profile][]int `json:"roles"`
}

// describe asks a backend what it offers to each role of a caller.
func describe(ctx context.Context, backend mcpserver.Backend, caller policy.Caller) (all encodedCatalogue, workspaces []mcpserver.Workspace, err error) {
	all.Roles = map[policy.Profile][]int{}
	ceiling := caller.Profile
	for _, profile := range policy.Profiles() {
		caller.Profile = profile.Narrow(ceiling)
		offered, err := backend.Catalogue(ctx, caller)
		if err != nil {
			return all, nil, err
		}
		for _, t := range offered.Tools {
			index := slices.IndexFunc(all.Tools, func(known mcpserver.Tool) bool { return known.Name == t.Name && reflect.DeepEqual(known, t) })
			if index < 0 {
				index, all.Tools = len(all.Tools), append(all.Tools, t)
			}
			all.Roles[profile] = append(all.Roles[profile], index)
		}
		workspaces = offered.Workspaces
	}
	return all, workspaces, nil
}

// Catalogues keeps one copy of each catalogue, for as long as somebody else
// holds it. The zero value is ready.
type Catalogues struct {
	// byHash maps a hash to a weak.Pointer[Catalogue].
	byHash sync.Map
}

// Get returns nil for a catalogue that is not here.
func (c *Catalogues) Get(hash string) *Catalogue {
	if held, found := c.byHash.Load(hash); found {
		return held.(weak.Pointer[Catalogue]).Value()
	}
	return nil
}

// Add checks a catalogue and returns the one copy. It works out the hash itself,
// so that no machine can put words in the mouth of another.
func (c *Catalogues) Add(encoded []byte) (*Catalogue, error) {
	hash := ident.Digest(encoded)
	if known := c.Get(hash); known != nil {
		return known, nil
	}
	byRole, err := decodeCatalogue(encoded)
	if err != nil {
		return nil, err
	}
	added := &Catalogue{Hash: hash, Encoded: encoded, byRole: byRole}
	pointer := weak.Make(added)
	for {
		held, found := c.byHash.LoadOrStore(hash, pointer)
		if !found {
			runtime.AddCleanup(added, func(hash string) { c.byHash.CompareAndDelete(hash, pointer) }, hash)
			return added, nil
		}
		if known := held.(weak.Pointer[Catalogue]).Value(); known != nil {
			return known, nil
		}
		c.byHash.CompareAndDelete(hash, held)
	}
}

func decodeCatalogue(encoded []byte) (map[policy.Profile][]mcpserver.Tool, error) {
	// Counting first keeps a list of empty objects from swelling fiftyfold.
	var count struct{ Tools []struct{} }
	var all encodedCatalogue
	if len(encoded) > maxCatalogueBytes || json.Unmarshal(encoded, &count) != nil || len(count.Tools) > maxTools || json.Unmarshal(encoded, &all) != nil {
		return nil, violation("the catalogue is too large or not JSON")
	}
	if index := slices.IndexFunc(all.Tools, isMalformed); index >= 0 {
		return nil, violation("the tool %.64q is malformed", all.Tools[index].Name)
	}
	byRole := map[policy.Profile][]mcpserver.Tool{}
	for _, profile := range policy.Profiles() {
		listed := map[string]bool{}
		for _, index := range all.Roles[profile] {
			if index < 0 || index >= len(all.Tools) || listed[all.Tools[index].Name] {
				return nil, violation("a role lists a tool twice, or one that is not there")
			}
			listed[all.Tools[index].Name] = true
			byRole[profile] = append(byRole[profile], all.Tools[index])
		}
	}
	return byRole, nil
}

// isMalformed finds what would make a host reject the whole fleet's listing.
func isMalformed(t mcpserver.Tool) bool {
	const nameCharacters = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_-."
	describesObject := func(schema json.RawMessage) bool {
		var top struct {
			Type       string              `json:"type"`
			Properties map[string]struct{} `json:"properties"`
			Required   []string            `json:"required"`
		}
		return json.Unmarshal(schema, &top) == nil && top.Type == "object"
	}
	return t.Name == "" || len(t.Name) > maxNameBytes || strings.Trim(t.Name, nameCharacters) != "" ||
		!describesObject(t.InputSchema) || t.OutputSchema != nil && !describesObject(t.OutputSchema)
}
