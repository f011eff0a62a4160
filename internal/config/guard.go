package config

import (
	"errors"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"gangway/internal/workspace"
)

// CallerMayWrite reports whether a file tool or a sandboxed command may be able to change path.
func (s *Settings) CallerMayWrite(path string) bool {
	folders := slices.Clone(s.Sandbox.Write)
	for _, w := range s.Workspaces {
		folders = append(folders, w.Dir)
	}
	resolved := workspace.RealPath(path)
	return slices.ContainsFunc(folders, func(dir string) bool {
		_, asSpelled := workspace.Within(dir, path)
		_, asResolved := workspace.Within(workspace.RealPath(dir), resolved)
		return asSpelled || asResolved
	})
}

// Guard adds files that decide what a later server runs to the rules. No profile
// reaches the settings, and the scripts can be read but not changed below full.
func (s *Settings) Guard(rules workspace.Rules, settings, scripts []string) workspace.Rules {
	rules.Reserved = slices.Concat(rules.Reserved, settings)
	rules.Configured = slices.Concat(rules.Configured, scripts)
	// A pattern also holds in a task's worktree, and so at its merge.
	literal := strings.NewReplacer(`\`, `\\`, "*", `\*`, "?", `\?`, "[", `\[`, "]", `\]`, "{", `\{`, "}", `\}`)
	for _, path := range slices.Concat(settings, scripts) {
		for _, w := range s.Workspaces {
			if name, inside := workspace.Within(workspace.RealPath(w.Dir), workspace.RealPath(path)); inside {
				rules.Protected = append(slices.Clip(rules.Protected), "/"+literal.Replace(name))
			}
		}
	}
	return rules
}

// guardPlugins keeps callers from choosing where a plugin's credentials go, and what runs outside the sandbox.
func (s *Settings) guardPlugins() {
	for _, name := range slices.Sorted(maps.Keys(s.Plugins)) {
		definitions, scripts := s.Plugins[name].files()
		s.Rules = s.Guard(s.Rules, definitions, scripts)
	}
}

// files are those that the table names. They need not exist yet.
func (p Plugin) files() (definitions, scripts []string) {
	if filepath.IsAbs(p.Definition) {
		definitions = []string{p.Definition}
	}
	for i, word := range p.Command {
		if strings.HasPrefix(word, "-") {
			_, word, _ = strings.Cut(word, "=")
		}
		if word == "" || i == 0 && !filepath.IsAbs(word) {
			continue
		}
		if !filepath.IsAbs(word) {
			word = filepath.Join(p.Cwd, word)
		}
		info, err := os.Stat(word)
		if err == nil && info.Mode().IsRegular() || errors.Is(err, fs.ErrNotExist) && (i == 0 || filepath.Ext(word) != "") {
			scripts = append(scripts, filepath.Clean(word))
		}
	}
	return definitions, scripts
}

// ExposedPaths lists those of a plugin's files, and its folder, that lie where callers write.
func (s *Settings) ExposedPaths(p Plugin) []string {
	definitions, scripts := p.files()
	return slices.DeleteFunc(slices.Concat(definitions, scripts, []string{p.Cwd}), func(path string) bool {
		return path == "" || !s.CallerMayWrite(path) || slices.ContainsFunc(s.Rules.Reserved, func(own string) bool {
			_, inside := workspace.Within(own, path)
			return inside && !slices.Contains(definitions, own)
		})
	})
}
