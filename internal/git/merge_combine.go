package git

import (
	"cmp"
	"context"
	"crypto/sha256"
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"gangway/internal/fault"
)

// Combined is the result of a three-way merge.
type Combined struct {
	// Tree has conflict markers in the text files among Conflicts.
	Tree string
	// Conflicts are relative to the top of the repository.
	Conflicts []string
}

// Combine applies what changed from base to change onto tip. It adds objects
// to the store and touches nothing else.
//
// git merges in a repository of its own, made in the folder private, which
// shares only the objects. So it has never heard of the real one's merge
// drivers, filters and hooks, and the conflict markers name the two sides.
func (p Plumbing) Combine(ctx context.Context, private, base, tip, change string) (Combined, error) {
	git, l := p.git, p.repo.layout
	out, err := git.line(ctx, "rev-parse", base+"^{tree}", tip+"^{tree}", change+"^{tree}")
	if err != nil {
		return Combined{}, err
	}
	trees := strings.Fields(out)
	switch base, tip, change := trees[0], trees[1], trees[2]; {
	case tip == base:
		return Combined{Tree: change}, nil
	case change == base || change == tip:
		return Combined{Tree: tip}, nil
	}
	if err := os.MkdirAll(private, 0o700); err != nil {
		return Combined{}, err
	}
	dir, err := os.MkdirTemp(private, "combine")
	if err != nil {
		return Combined{}, err
	}
	defer func() { _ = os.RemoveAll(dir) }() // It goes with the task's folder otherwise.
	// The working tree is only read, for attributes such as merge=union.
	git = p.AsGangway().git.withEnv("GIT_DIR="+dir, "GIT_COMMON_DIR="+dir, "GIT_INDEX_FILE="+filepath.Join(dir, "index"),
		"GIT_OBJECT_DIRECTORY="+filepath.Join(l.commonDir, "objects"), "GIT_CONFIG_COUNT=0")
	git.dir, git.options = l.top, []string{"--work-tree=" + l.top, "-c", "merge.renormalize=false", "-c", "core.fsync=committed", "-c", "core.fsmonitor=", "-c", "core.hooksPath=" + os.DevNull}
	if err := fork(ctx, git, dir, trees[0], map[string]string{"branch": trees[1], "task": trees[2]}); err != nil {
		return Combined{}, err
	}
	out, err = git.line(ctx, "merge-tree", "--write-tree", "--name-only", "--no-messages", "-z", "branch", "task")
	fields := strings.FieldsFunc(out, func(c rune) bool { return c == 0 })
	switch {
	case err == nil && len(fields) == 1, AnsweredNo(err) && len(fields) > 1:
		return Combined{Tree: fields[0], Conflicts: slices.Compact(fields[1:])}, nil
	case AnsweredNo(err) && len(fields) == 1:
		return Combined{Tree: fields[0], Conflicts: []string{"."}}, nil // A folder that was split in two is no one file's conflict.
	case said(err, "usage: git merge-tree <base-tree>"):
		return combineWholeFiles(ctx, git, trees)
	}
	return Combined{}, cmp.Or(err, errors.New("git merge-tree gave no tree"))
}

// fork fills an empty folder with a repository whose branches share one parent.
func fork(ctx context.Context, git runner, dir, base string, branches map[string]string) error {
	config := ""
	if len(base) == sha256.Size*2 {
		config = "[core]\nrepositoryformatversion = 1\n[extensions]\nobjectformat = sha256\n"
	}
	write := func(name, content string) error {
		return os.WriteFile(filepath.Join(dir, name), []byte(content), 0o600)
	}
	if err := errors.Join(os.Mkdir(filepath.Join(dir, "refs"), 0o700), write("HEAD", "ref: refs/heads/none\n"), write("config", config)); err != nil {
		return err
	}
	parent, err := git.line(ctx, "commit-tree", "--no-gpg-sign", "-m", "base", base)
	if err != nil {
		return err
	}
	for name, tree := range branches {
		commit, err := git.line(ctx, "commit-tree", "--no-gpg-sign", "-m", name, "-p", parent, tree)
		if err != nil {
			return err
		}
		if err := write("refs/"+name, commit+"\n"); err != nil {
			return err
		}
	}
	return nil
}

// combineWholeFiles is all that a git before 2.38 can merge without a working tree.
func combineWholeFiles(ctx context.Context, git runner, trees []string) (Combined, error) {
	if err := git.run(ctx, append([]string{"read-tree", "-i", "-m", "--aggressive"}, trees...)...); err != nil {
		return Combined{}, err
	}
	tree, err := git.line(ctx, "write-tree")
	if said(err, "unmerged") {
		return Combined{}, fault.New(fault.Unavailable, "git_too_old", "The branch and the task changed the same files, which this git cannot merge without touching the working tree.").
			WithHint("Ask the owner to install git 2.38 or later.").WithRetry(false).WithCause(err)
	}
	return Combined{Tree: tree}, err
}
