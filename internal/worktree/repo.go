// Package worktree gives a task a place to work, and finds out what was done
// there. It believes nothing that a worker could write: it walks the files
// itself, and runs git only on the frozen git directory and an index of its own.
//
// A "file" is git's path, relative to the top of the repository. A "name" is
// the caller's, relative to the workspace.
package worktree

import (
	"context"
	"path/filepath"
	"strings"

	"gangway/internal/fault"
	"gangway/internal/git"
	"gangway/internal/workspace"
)

// Repo is the user's repository and the rules for its paths, frozen by the
// server. Open gives fenced plumbing on the user's own working tree.
type Repo struct {
	git.Frozen
	// Prefix is the workspace's folder in the repository, or ".".
	Prefix     string           `json:"prefix"`
	Workspaces []workspace.Spec `json:"workspaces"`
	Rules      workspace.Rules  `json:"rules"`
	// Registered are the files of secret resources.
	Registered []string `json:"registered,omitempty"`
	// Submodules are those that the user has checked out, nested ones included.
	Submodules []git.Frozen `json:"submodules,omitempty"`
}

// Head is where a working tree stands. Branch is a short name, and "" when HEAD is detached.
type Head struct {
	Commit string `json:"commit"`
	Branch string `json:"branch,omitempty"`
}

// Inspect finds the repository of a view's workspace. specs and rules are those
// that the view's Set was made from.
func Inspect(ctx context.Context, client *git.Client, view *workspace.View, specs []workspace.Spec, rules workspace.Rules) (Repo, Head, error) {
	root, err := view.Resolve("")
	if err != nil {
		return Repo{}, Head{}, err
	}
	opened, err := client.Open(ctx, view, root)
	if err != nil {
		if fault.Is(err, fault.NotFound) {
			err = fault.From(err).WithHint("Tasks need a git repository with a commit. Use git_init and git_commit, or pass another workspace.")
		}
		return Repo{}, Head{}, err
	}
	repo := Repo{Frozen: opened.Freeze(), Workspaces: specs, Rules: rules}
	repo.Prefix, _ = workspace.Within(repo.Top, root.Abs)
	if rules.Registered != nil {
		if repo.Registered, err = rules.Registered(); err != nil {
			return Repo{}, Head{}, err
		}
	}
	head, err := repo.Head(ctx)
	if err == nil {
		repo.Submodules = submodulesOf(ctx, client, view, repo.Frozen)
	}
	return repo, head, err
}

// Head is where the user's working tree stands now.
func (r Repo) Head(ctx context.Context) (Head, error) {
	g, err := r.Open(ctx)
	if err != nil {
		return Head{}, err
	}
	return headOf(ctx, g, "HEAD")
}

func headOf(ctx context.Context, g git.Plumbing, ref string) (Head, error) {
	commit, err := g.Line(ctx, "rev-parse", "--quiet", "--verify", ref+"^{commit}")
	if git.AnsweredNo(err) {
		return Head{}, fault.New(fault.Conflict, "no_commit", "The repository has no commit to start from.").
			WithHint("Make one with git_commit, then send the call again.")
	} else if err != nil {
		return Head{}, err
	}
	branch, err := g.Line(ctx, "symbolic-ref", "--quiet", ref)
	if git.AnsweredNo(err) {
		err = nil
	}
	return Head{commit, strings.TrimPrefix(branch, "refs/heads/")}, err
}

// RequireClean refuses unless the workspace can take an in-place run: on a
// named branch, with no change and no untracked file that is not ignored.
func (r Repo) RequireClean(ctx context.Context) error {
	g, err := r.Open(ctx)
	if err != nil {
		return err
	}
	switch head, err := headOf(ctx, g, "HEAD"); {
	case err != nil:
		return err
	case head.Branch == "":
		return fault.New(fault.Conflict, "detached_head", "An in-place run needs a named branch, and HEAD is detached.").
			WithHint(`Call git_switch, or use isolation "worktree".`)
	}
	if err := g.CheckIdle(); err != nil {
		return err
	}
	guard, err := r.guard()
	if err != nil {
		return err
	}
	return g.Records(ctx, func(record string) error {
		file := record[min(len(record), len("XY ")):]
		// The caller can neither see nor commit an untracked secret. The baseline covers it.
		if guard.hidden(file) && strings.HasPrefix(record, "??") {
			return nil
		}
		dirty := fault.New(fault.Conflict, "dirty_worktree", "An in-place run needs a clean working tree.").
			WithHint(`Commit the changes that git_status lists, or use isolation "worktree", which leaves them alone.`)
		if guard.hidden(file) {
			return dirty
		}
		return dirty.WithPath(r.Name(file))
	}, "status", "--porcelain", "-z", "--no-renames", "--untracked-files=all", "--ignore-submodules=dirty", "--", ":(literal)"+r.Prefix)
}

// Name is a file's path from the workspace. It starts with "../" outside it.
func (r Repo) Name(file string) string {
	if r.Prefix == "." {
		return file
	}
	name, _ := filepath.Rel(filepath.FromSlash(r.Prefix), filepath.FromSlash(file)) // Both are relative.
	return filepath.ToSlash(name)
}

func (r Repo) names(files []string) []string {
	names := make([]string, len(files))
	for i, file := range files {
		names[i] = r.Name(file)
	}
	return names
}

func under(dir, file string) string { return filepath.Join(dir, filepath.FromSlash(file)) }
