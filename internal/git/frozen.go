package git

import (
	"context"
	"os"
	"path/filepath"
	"strings"

	"gangway/internal/workspace"
)

// Frozen is a repository that a server has found and checked, in a form that a
// supervisor can use with no Client and no View. It holds no secret.
type Frozen struct {
	Top       string `json:"top"`
	GitDir    string `json:"git_dir"`
	CommonDir string `json:"common_dir"`
	// Workspace is the folder that names in errors start from.
	Workspace  string   `json:"workspace"`
	Program    string   `json:"program"`
	SearchPath []string `json:"search_path"`
	Env        []string `json:"env"`
}

// Freeze records where the repository and git are.
func (r *Repo) Freeze() Frozen {
	c := r.git.client
	program, _ := c.program() // Open has found it.
	return Frozen{
		Top: r.top, GitDir: r.gitDir, CommonDir: r.commonDir, Workspace: r.start.Root(),
		Program: program, SearchPath: c.searchPath(), Env: c.environment(false),
	}
}

// Client is the git that the server had.
func (f Frozen) Client() *Client {
	return &Client{
		searchPath: func() []string { return f.SearchPath },
		program:    func() (string, error) { return f.Program, nil },
	}
}

// Open reads the configuration as it stands and raises the fence against it,
// whatever the caller's profile was. No .git entry is consulted.
func (f Frozen) Open(ctx context.Context) (Plumbing, error) {
	r := &Repo{layout: layout{f.Top, f.GitDir, f.CommonDir}, start: workspace.Recorded(f.Workspace, f.Workspace), scope: "."}
	if _, err := os.Stat(f.Top); err != nil || !exists(f.GitDir, "HEAD") {
		return Plumbing{}, noRepository().WithHint("Ask the owner whether the repository was moved or removed.")
	}
	// A replace ref would make an object id stand for other content.
	r.git = runner{client: f.Client(), dir: f.Top, env: f.Env}.withEnv("GIT_DIR="+f.GitDir, "GIT_WORK_TREE="+f.Top, "GIT_NO_REPLACE_OBJECTS=1")
	var err error
	if r.config, err = listSettings(ctx, r.git); err != nil {
		return Plumbing{}, err
	}
	r.fence = newFence(r.config)
	r.fence.set("submodule.recurse", "false")
	// What Gangway records as safe must outlast a loss of power.
	r.fence.set("core.fsync", "committed")
	r.fence.set("core.fsyncMethod", "batch")
	r.git = r.git.withEnv(asEnvironment(r.fence.overrides)...).writing()
	return Plumbing{r, r.git}, nil
}

// At is the same git for another working tree, such as a submodule's or a new worktree's.
func (f Frozen) At(folders Folders) Frozen {
	f.Top, f.GitDir, f.CommonDir = filepath.Clean(folders.Top), folders.GitDir, folders.CommonDir
	return f
}

// WorktreeOf is the working tree that a folder in .git/worktrees belongs to.
func WorktreeOf(gitDir string) (top string, found bool) {
	back, found := readSmall(gitDir, "gitdir")
	return follow(gitDir, strings.TrimSuffix(back, ".git")), found
}
