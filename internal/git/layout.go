package git

import (
	"os"
	"path/filepath"
	"strings"
)

// layout is where the parts of a repository are, with every link resolved.
type layout struct {
	// top is the working tree: the folder that holds .git.
	top string
	// gitDir holds HEAD and the index. commonDir holds the objects, refs and
	// configuration, and differs from gitDir in a linked worktree.
	gitDir, commonDir string
}

// layoutAt reads the .git entry of a folder, which may name a git directory that does not exist.
func layoutAt(top string) (layout, bool) {
	entry := filepath.Join(top, ".git")
	info, err := os.Lstat(entry)
	if err != nil {
		return layout{}, false
	}
	l := layout{top: top, gitDir: entry}
	if !info.IsDir() {
		l.gitDir = follow(top, ".git")
		if pointer, ok := readSmall(entry); ok {
			l.gitDir = follow(top, strings.TrimPrefix(pointer, "gitdir: "))
		}
	}
	l.commonDir = l.gitDir
	if pointer, ok := readSmall(l.gitDir, "commondir"); ok {
		l.commonDir = follow(l.gitDir, pointer)
	}
	return l, true
}

// discover finds the repository around abs, which need not exist. Like git,
// it passes over a .git folder that is no repository, but not a broken pointer.
func discover(abs string) (layout, bool) {
	for dir := abs; ; dir = filepath.Dir(dir) {
		if l, ok := layoutAt(dir); ok && (!l.plain() || isGitDir(l.gitDir)) {
			return l, true
		}
		if dir == filepath.Dir(dir) {
			return layout{}, false
		}
	}
}

// plain reports whether everything is in a real folder called .git.
func (l layout) plain() bool {
	return l.gitDir == filepath.Join(l.top, ".git") && l.commonDir == l.gitDir
}

// linked reports whether the shared repository itself lists top as one of its
// worktrees. A forged .git file cannot make it do so.
func (l layout) linked() bool {
	top, ok := WorktreeOf(l.gitDir)
	return ok && samePath(filepath.Dir(l.gitDir), filepath.Join(l.commonDir, "worktrees")) && samePath(top, l.top)
}

func isGitDir(dir string) bool {
	return exists(dir, "HEAD") && (exists(dir, "objects") && exists(dir, "refs") || exists(dir, "commondir"))
}

// operation names what git is in the middle of, or is "".
func (l layout) operation() string {
	for _, sign := range [...]struct{ file, operation string }{
		{"rebase-merge", "rebase"}, {"rebase-apply/applying", "am"}, {"rebase-apply", "rebase"},
		{"MERGE_HEAD", "merge"}, {"CHERRY_PICK_HEAD", "cherry-pick"}, {"REVERT_HEAD", "revert"},
		// A commit would apply this stash to the working tree.
		{"MERGE_AUTOSTASH", "merge"},
	} {
		if exists(l.gitDir, sign.file) {
			return sign.operation
		}
	}
	switch todo, _ := readSmall(l.gitDir, "sequencer", "todo"); {
	case strings.HasPrefix(todo, "revert"):
		return "revert"
	case todo != "":
		return "cherry-pick"
	}
	return ""
}
