// Package ignore decides which entries a walk leaves out: git's pattern
// language, with ripgrep's files and order of precedence.
//
// Paths here are absolute and slash-separated, and a folder's ends in a slash.
package ignore

import (
	"slices"
	"strings"
)

// GitEntry is the name that makes a folder the top of a repository.
const GitEntry = ".git"

// fileNames are the ignore files, strongest first. Any file of a stronger kind
// outranks every file of a weaker one, however near that is.
var fileNames = [...]string{".rgignore", ".ignore", ".gitignore"}

const gitKind = len(fileNames) - 1

// generated are the folders that are skipped where no repository says what to skip.
var generated = []string{
	"node_modules", "bower_components", "vendor", "Pods", ".venv", "venv", ".tox", "__pycache__",
	".mypy_cache", ".pytest_cache", ".ruff_cache", ".gradle", ".terraform", ".next", ".nuxt",
	"build", "dist", "target", "obj", ".hg", ".svn",
}

// layer is one ignore file, above the weaker ones of its kind.
type layer struct {
	dir      string
	patterns []pattern
	weaker   *layer
}

// Rules are those in force in one folder. The zero value holds above the root.
type Rules struct {
	layers       [len(fileNames)]*layer
	inRepository bool
}

// Folder is the way to a folder's own ignore files.
type Folder interface {
	Has(name string) bool
	// Text is the text of a regular file in the folder, or "".
	Text(name string) string
}

// Above returns the rules that dir inherits from the folders around it.
func Above(dir string) Rules {
	var rules Rules
	for i := range len(dir) - 1 {
		if dir[i] == '/' {
			rules = rules.Enter(dir[:i+1], hostFolder(dir[:i+1]))
		}
	}
	return rules
}

// Enter returns the rules in force in dir, given those of its parent.
func (r Rules) Enter(dir string, folder Folder) Rules {
	if folder.Has(GitEntry) {
		// An outer repository has no say in a nested one.
		r.inRepository, r.layers[gitKind] = true, nil
		r.push(gitKind, dir, globalExcludes())
		r.push(gitKind, dir, repositoryExcludes(dir))
	}
	for kind, name := range fileNames {
		if (kind != gitKind || r.inRepository) && folder.Has(name) {
			r.push(kind, dir, folder.Text(name))
		}
	}
	return r
}

// Consults reports whether [Rules.Enter] asks a folder about an entry of this name.
func Consults(name string) bool { return name == GitEntry || slices.Contains(fileNames[:], name) }

func (r *Rules) push(kind int, dir, text string) {
	var patterns []pattern
	for line := range strings.Lines(text) {
		if p, ok := parsePattern(strings.TrimSuffix(strings.TrimSuffix(line, "\n"), "\r")); ok {
			patterns = append(patterns, p)
		}
	}
	if patterns != nil {
		r.layers[kind] = &layer{dir: dir, patterns: patterns, weaker: r.layers[kind]}
	}
}

// Ignores reports whether an entry of the folder is left out. Its path has no final slash.
func (r *Rules) Ignores(path string, isDir bool) bool {
	name := path[strings.LastIndexByte(path, '/')+1:]
	for _, l := range r.layers {
		for ; l != nil; l = l.weaker {
			rel := path[len(l.dir):]
			for i := len(l.patterns) - 1; i >= 0; i-- {
				if p := &l.patterns[i]; p.matches(rel, name, isDir) {
					return !p.negated
				}
			}
		}
	}
	return isDir && !r.inRepository && slices.Contains(generated, name)
}
