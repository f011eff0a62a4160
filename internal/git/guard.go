package git

import (
	"context"
	"errors"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"time"

	"gangway/internal/workspace"
)

// This file answers what a sandbox must know about git.

// guardPatience bounds a git that reads what a command left behind.
const guardPatience = 15 * time.Second

// Folders are the parts of a repository, with every link resolved.
type Folders struct{ Top, GitDir, CommonDir string }

// FoldersAt reads the .git entry of a folder.
func FoldersAt(top string) (Folders, bool) {
	l, found := layoutAt(top)
	return Folders{l.top, l.gitDir, l.commonDir}, found
}

// Beyond finds the repository of a workspace whose git data lies outside it,
// provided that the git tools would serve it.
func (c *Client) Beyond(ctx context.Context, view *workspace.View, root workspace.Path) (Folders, bool) {
	l, found := discover(root.Abs)
	if !found || within(root.Abs, l.commonDir) {
		return Folders{}, false
	}
	_, err := c.Open(ctx, view, root)
	return Folders{l.top, l.gitDir, l.commonDir}, err == nil
}

// SearchPath is PATH without the folders that a caller could put a program in.
func (c *Client) SearchPath() []string { return c.searchPath() }

// Obeyed lists the configuration files and hooks of the user and of the
// repositories around some folders, whether they exist or not.
func (c *Client) Obeyed(dirs []string) (paths []string) {
	known := map[string]*surroundings{}
	for _, dir := range dirs {
		paths = append(paths, c.surroundingsOf(dir, known).written...)
	}
	slices.Sort(paths)
	return slices.DeleteFunc(slices.Compact(paths), isGitDir)
}

// UsersFiles are the user's configuration files with all that they include,
// and the hooks folders that they name.
func (c *Client) UsersFiles() (configs, hooks []string) {
	configs, hooks = c.withIncludes(usersConfigFiles())
	return configs, slices.DeleteFunc(hooks, func(dir string) bool { return !filepath.IsAbs(dir) })
}

// Indexed visits each entry of a repository's index.
func (c *Client) Indexed(f Folders, visit func(file, object string, submodule bool)) error {
	ctx, cancel := context.WithTimeout(context.Background(), guardPatience)
	defer cancel()
	git := c.outside().withEnv("GIT_DIR="+f.GitDir, "GIT_WORK_TREE="+f.Top)
	git.dir, git.options = f.Top, []string{"-c", "core.fsmonitor=", "-c", "core.hooksPath=/dev/null"}
	return git.records(ctx, func(record string) error {
		facts, file, _ := strings.Cut(record, "\t")
		mode, rest, _ := strings.Cut(facts, " ")
		object, _, _ := strings.Cut(rest, " ")
		visit(file, object, mode == modeSubmodule)
		return nil
	}, "ls-files", "--stage", "-z")
}

// inertSettings are those that git writes in ordinary work. None names a program or a file to obey.
const inertSettings = `^(core\.(repositoryformatversion|filemode|bare|logallrefupdates|symlinks|ignorecase|precomposeunicode|autocrlf|eol|safecrlf|quotepath|longpaths|sparsecheckout(cone)?)` +
	`|user\.(name|email)|init\.defaultbranch|(commit|tag)\.gpgsign|pull\.(rebase|ff)|push\.(default|autosetupremote)|gc\.auto|index\.sparse|(advice|color)\..*` +
	`|extensions\.(objectformat|refstorage|worktreeconfig|relativeworktrees)|lfs\.(repositoryformatversion|.*\.(access|locksverify))` +
	`|branch\..*\.(remote|pushremote|merge|rebase|description|vscode-merge-base)|submodule\.(active|.*\.(url|active))` +
	`|remote\..*\.(url|pushurl|fetch|tagopt|mirror|promisor|partialclonefilter))$`

// AddsPower reports whether a configuration file has a setting that could make
// git run something, and that its earlier text lacked. One that git cannot read counts.
func (c *Client) AddsPower(file, earlier string) bool {
	ctx, cancel := context.WithTimeout(context.Background(), guardPatience)
	defer cancel()
	text, readable := readSmall(file)
	known := map[string]bool{}
	list := func(text string, visit func(record string) error) error {
		return c.outside().withInput(text+"\n").records(ctx, visit, "config", "--file", "-", "--no-includes", "--list", "-z")
	}
	_ = list(earlier, func(record string) error { known[record] = true; return nil }) // Then nothing is known.
	inert := regexp.MustCompile(inertSettings)
	return !readable || list(text, func(record string) error {
		key, value, _ := strings.Cut(record, "\n")
		// A submodule's git directory names its working tree, which names it in return.
		ownTree := false
		if key == "core.worktree" {
			l, found := layoutAt(follow(filepath.Dir(file), value))
			ownTree = found && samePath(l.gitDir, filepath.Dir(file))
		}
		// A URL with :: names a helper program.
		if known[record] || ownTree || inert.MatchString(key) && !strings.Contains(value, "::") {
			return nil
		}
		return errors.ErrUnsupported
	}) != nil
}
