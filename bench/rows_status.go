//go:build linux

package main

import (
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"
)

func measureStatus(l *lab) (rows []row, err error) {
	tree, err := l.tree()
	if err != nil {
		return nil, err
	}
	// Other families share the tree.
	defer func() { err = errors.Join(err, l.git(tree, "reset -q --hard", "clean -qfd")) }()
	want, err := l.dirty(tree)
	if err != nil {
		return nil, err
	}
	s, err := l.gangway(tree)
	if err != nil {
		return nil, err
	}
	ours := func() (sample, error) {
		text, took, err := s.call("git_status", object{})
		if got := porcelainOf(text); err == nil && !slices.Equal(got, want) {
			err = fmt.Errorf("we list %q, and git %q", got, want)
		}
		// The server's clock leaves out the git that it ran.
		return sample{value: took.value}, err
	}
	theirs := func() (sample, error) {
		cmd, began := l.command(tree, "git", "status"), time.Now()
		_, err := output(cmd)
		return sample{value: milliseconds(time.Since(began))}, err
	}
	r := row{work: fmt.Sprintf("`git_status` (%d changed files)", len(want)), peer: "`git status`", unit: ms, limit: 1.15}
	err = r.compare(5*l.rounds, ours, theirs)
	return []row{r}, err
}

// dirty leaves a tree as in the middle of some work, and returns git's list of the changes.
func (l *lab) dirty(tree string) ([]string, error) {
	for _, file := range []string{"bytes/buffer.go", "io/io.go", "net/http/server.go", "os/file.go", "io/staged.go", "net/notes.txt"} {
		if err := os.WriteFile(filepath.Join(tree, file), []byte("// "+file+"\n"+sourceText(2000)), 0o644); err != nil {
			return nil, err
		}
	}
	if err := errors.Join(os.Remove(filepath.Join(tree, "fmt/doc.go")), l.git(tree, "add io", "mv sort/search.go sort/find.go")); err != nil {
		return nil, err
	}
	// The first line is the branch, which keeps the next one's leading space from being trimmed.
	listed, err := output(l.command(tree, "git", "status", "--porcelain", "--branch"))
	return slices.Sorted(slices.Values(strings.Split(listed, "\n")[1:])), err
}

// porcelainOf spells a result of git_status as git does.
func porcelainOf(result string) (lines []string) {
	var status struct {
		Files []struct {
			Path, Index, Worktree string
			OldPath               string `json:"old_path"`
		}
	}
	_ = json.Unmarshal([]byte(result), &status) // Anything else lists no files, which is wrong.
	letters := map[string]string{"": " ", "modified": "M", "added": "A", "deleted": "D", "renamed": "R"}
	for _, file := range status.Files {
		state := letters[file.Index] + letters[file.Worktree]
		if file.Worktree == "untracked" {
			state = "??"
		}
		if file.OldPath != "" {
			file.Path = file.OldPath + " -> " + file.Path
		}
		lines = append(lines, state+" "+file.Path)
	}
	slices.Sort(lines)
	return lines
}
