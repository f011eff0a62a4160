package worktree

import (
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/bmatcuk/doublestar/v4"
	"golang.org/x/text/unicode/norm"

	"gangway/internal/fault"
	"gangway/internal/policy"
)

// Scope is where a task may make changes. An entry is a name or a folder in the
// workspace, and one with glob characters is a glob as well,
// which without a slash matches at any depth.
type Scope struct {
	// Allowed is everything when nil, and nothing when empty.
	Allowed   []string `json:"allowed"`
	Forbidden []string `json:"forbidden,omitempty"`
}

// Check refuses an entry that could match nothing in the workspace.
func (s Scope) Check() error {
	for _, entry := range slices.Concat(s.Allowed, s.Forbidden) {
		if !filepath.IsLocal(filepath.FromSlash(entry)) {
			if filepath.IsAbs(entry) {
				entry = "…/" + filepath.Base(entry) // An error shows no host path.
			}
			return fault.New(fault.InvalidRequest, "invalid_scope", "The scope entry %.200q is not a path inside the workspace.", entry).
				WithHint(`Send paths relative to the workspace, such as "src" or "docs/a.md". "." is everything.`)
		}
	}
	return nil
}

// Permits reports whether the file of that name may change. What is forbidden
// is so in every spelling that a file system could take for the same name.
func (s Scope) Permits(name string) bool {
	if name == ".." || strings.HasPrefix(name, "../") {
		return false
	}
	folded := policy.Fold(name)
	return !slices.ContainsFunc(s.Forbidden, func(entry string) bool { return covers(policy.Fold(entry), folded) }) &&
		(s.Allowed == nil || slices.ContainsFunc(s.Allowed, func(entry string) bool { return covers(norm.NFC.String(entry), norm.NFC.String(name)) }))
}

func covers(entry, name string) bool {
	anyDepth := !strings.Contains(filepath.ToSlash(entry), "/")
	entry = path.Clean(filepath.ToSlash(entry))
	isGlob := strings.ContainsAny(entry, "*?[{") && doublestar.ValidatePattern(entry)
	for ; name != "."; name = path.Dir(name) {
		if name == entry || isGlob && (doublestar.MatchUnvalidated(entry, name) || anyDepth && doublestar.MatchUnvalidated(entry, path.Base(name))) {
			return true
		}
	}
	return entry == "."
}
