package git

import (
	"context"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"gangway/internal/policy"
	"gangway/internal/workspace"
)

const maxConfigFiles = 64

// Unasked returns a test of whether a person's own git would run or obey the
// file at abs, for a reason that its name does not show. The test looks at
// each folder once, so it is for one operation and one goroutine. It starts git
// only to read a configuration file that has changed and mentions hooks or includes.
func (c *Client) Unasked() func(abs string) bool {
	known := map[string]*surroundings{}
	return func(abs string) bool {
		around := c.surroundingsOf(filepath.Dir(abs), known)
		if plantsRepository(abs) || isGitDir(abs) || around.inGitDir && !exists(abs, ".git") {
			return true
		}
		target := policy.Fold(abs)
		return slices.ContainsFunc(around.obeyed, func(obeyed string) bool { return within(obeyed, target) })
	}
}

// plantsRepository reports whether a file could turn its folder into a bare
// repository, whose configuration git obeys when run there. HEAD is refused
// even alone, because one patch may bring the other files with it.
func plantsRepository(abs string) bool {
	dir, base := filepath.Split(abs)
	switch policy.Fold(base) {
	case "head":
		return base == "HEAD" || exists(dir, "config") || exists(dir, "commondir")
	case "config", "commondir":
		_, hasHead := readSmall(dir, "HEAD")
		return hasHead
	}
	return false
}

// surroundings are what the user's configuration, and each repository at or
// above a folder, mean for the entries in it.
type surroundings struct {
	// obeyed are the files and folders that git reads or runs, folded. written has them as they are.
	obeyed, written []string
	usersHooks      []string
	inGitDir        bool
}

func (s *surroundings) obey(files ...string) {
	s.obeyed, s.written = slices.Clip(s.obeyed), slices.Concat(s.written, files)
	for _, file := range files {
		s.obeyed = append(s.obeyed, policy.Fold(file))
	}
}

func (c *Client) surroundingsOf(dir string, known map[string]*surroundings) *surroundings {
	if known[dir] != nil {
		return known[dir]
	}
	var s surroundings
	if parent := filepath.Dir(dir); parent == dir {
		s = c.usersSurroundings()
	} else {
		s = *c.surroundingsOf(parent, known)
		// People keep worktrees inside the folder of a bare repository.
		s.inGitDir = isGitDir(dir) || s.inGitDir && !exists(dir, ".git")
	}
	if l, found := layoutAt(dir); found {
		files, ownHooks := c.withIncludes(l.configFiles())
		s.obey(append(files, l.gitDir)...)
		if !within(l.commonDir, l.top) {
			s.obey(l.commonDir)
		}
		for _, hooks := range slices.Concat(s.usersHooks, ownHooks, []string{filepath.Join(l.commonDir, "hooks")}) {
			s.obey(c.hookFiles(l.top, hooks)...)
		}
	}
	known[dir] = &s
	return &s
}

func (c *Client) usersSurroundings() surroundings {
	files, hooks := c.withIncludes(usersConfigFiles())
	s := surroundings{usersHooks: hooks}
	s.obey(files...)
	for _, folder := range hooks {
		if filepath.IsAbs(folder) {
			s.obey(c.hookFiles("", folder)...)
		}
	}
	return s
}

// hookFiles is a hooks folder, and the scripts that its links point to.
func (c *Client) hookFiles(top, written string) []string {
	if written == "" {
		return nil
	}
	dir := follow(top, written)
	if within(dir, top) {
		// With hooks at the top of the project, the folder cannot be protected whole.
		return hooksIn(dir)
	}
	version := stamp(dir)
	scripts, known := c.hookLinks.get(dir, version)
	if !known {
		scripts = linksIn(dir)
		c.hookLinks.put(dir, version, scripts)
	}
	files := append([]string{dir, spelled(top, written)}, scripts...)
	if filepath.Base(dir) == "_" {
		// Husky's hooks, in .husky/_, run the scripts of the same names one folder up.
		files = append(files, hooksIn(filepath.Dir(dir))...)
	}
	return files
}

func hooksIn(dir string) []string {
	names := strings.Fields(`applypatch-msg pre-applypatch post-applypatch pre-commit pre-merge-commit prepare-commit-msg
		commit-msg post-commit pre-rebase post-checkout post-merge pre-push pre-receive update proc-receive post-receive
		post-update reference-transaction push-to-checkout pre-auto-gc post-rewrite sendemail-validate post-index-change`)
	for i, name := range names {
		names[i] = filepath.Join(dir, name)
	}
	return names
}

// spelled is follow without the following of links, so that a link is protected along with its target.
func spelled(base, written string) string {
	if filepath.IsAbs(written) {
		return filepath.Clean(written)
	}
	return filepath.Join(base, written)
}

// references are the paths that one configuration file names.
type references struct{ includes, hooks []string }

// withIncludes adds all that some configuration files include, whatever the
// condition, and returns the hooks folders that any of them names.
func (c *Client) withIncludes(files []string) (all, hooks []string) {
	for i := 0; i < len(files) && i < maxConfigFiles; i++ {
		all = append(all, files[i])
		if _, err := os.Readlink(files[i]); err == nil {
			all = append(all, workspace.RealPath(files[i]))
		}
		named := c.referencesOf(files[i])
		hooks = append(hooks, named.hooks...)
		for _, include := range named.includes {
			dir := filepath.Dir(files[i])
			for _, file := range [...]string{spelled(dir, include), follow(dir, include)} {
				if !slices.Contains(files, file) {
					files = append(files, file)
				}
			}
		}
	}
	return all, hooks
}

func (c *Client) referencesOf(file string) references {
	version := stamp(file)
	if version == "" {
		return references{}
	}
	if named, known := c.references.get(file, version); known {
		return named
	}
	var named references
	content, _ := readSmall(file)
	if content = strings.ToLower(content); strings.Contains(content, "hookspath") || strings.Contains(content, "[include") {
		err := c.outside().records(context.Background(), func(record string) error {
			if key, value, _ := strings.Cut(record, "\n"); isInclude(key) {
				named.includes = append(named.includes, value)
			} else {
				named.hooks = append(named.hooks, value)
			}
			return nil
		}, "config", "--file", file, "--no-includes", "-z", "--type=path", "--get-regexp", `^(core\.hookspath|include\.path|includeif\..*\.path)$`)
		if err != nil && !AnsweredNo(err) {
			return named
		}
	}
	c.references.put(file, version, named)
	return named
}
