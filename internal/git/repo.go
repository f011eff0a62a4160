package git

import (
	"context"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"gangway/internal/fault"
	"gangway/internal/policy"
	"gangway/internal/workspace"
)

// maxPathspecBytes keeps a command line within what Windows allows.
const maxPathspecBytes = 24 << 10

// Repo is a repository as one caller sees it, for the length of one call.
//
// Inside this package a "file" is git's path, relative to the top of the
// repository, and a "name" is the caller's, relative to the workspace.
type Repo struct {
	layout
	view *workspace.View
	// start is the place from which the repository was found.
	start workspace.Path
	// trusted callers get git as it is; all others get it behind the fence.
	trusted bool
	// scope is the folder of the repository that the caller may see, or ".".
	scope string
	// twins are other working trees of the same history, whose hidden files are hidden here too.
	twins  []string
	config *configuration
	fence  fence
	git    runner
}

// Open finds the repository around a path. Without one, the error is
// not_found. It usually starts no process.
func (c *Client) Open(ctx context.Context, view *workspace.View, at workspace.Path) (*Repo, error) {
	if _, err := c.program(); err != nil {
		return nil, err
	}
	l, found := discover(at.Abs)
	if !found {
		return nil, noRepository()
	}
	// A worker may have written what a repository in its worktree names.
	trusted := view.Caller().Profile == policy.Full && view.Set().TaskAt(at.Abs) == ""
	r := &Repo{layout: l, view: view, start: at, trusted: trusted, scope: "."}
	if rel, inside := workspace.Within(l.top, at.Root()); inside && !r.trusted {
		r.scope = rel
	}
	if l.commonDir != l.gitDir && filepath.Base(l.commonDir) == ".git" {
		r.twins = []string{filepath.Dir(l.commonDir)}
	}
	// git still finds the repository by itself, since naming it would skip the check of its owner.
	r.git = runner{client: c, dir: l.top, env: c.environment(r.trusted)}
	if !r.trusted {
		r.git = r.git.withEnv("GIT_CEILING_DIRECTORIES=" + filepath.Dir(l.top))
		r.git.options = []string{"--work-tree=" + l.top, "-c", "safe.bareRepository=explicit"}
	}
	var err error
	if r.config, err = c.configuration(ctx, l, r.git); err != nil {
		return nil, err
	}
	if err := r.checkWorkTree(); err != nil {
		return nil, err
	}
	if r.trusted {
		return r, nil
	}
	r.fence = newFence(r.config)
	r.git = r.git.withEnv(asEnvironment(r.fence.overrides)...)
	return r, r.checkReach()
}

// Top is the host path of the working tree. It may lie above the workspace.
func (r *Repo) Top() string { return r.top }

// Root is Top as results name it: ".", a subfolder, or ".." and so on.
func (r *Repo) Root() string {
	if root := r.start.Root(); root != "" && within(r.top, root) {
		if up, err := filepath.Rel(root, r.top); err == nil {
			return filepath.ToSlash(up)
		}
	}
	return r.name(".")
}

// withHooks is for the two commands that run hooks for a trusted caller.
func (r *Repo) withHooks(git runner) runner {
	git.mayFetch = r.trusted
	return git.writing()
}

func (r *Repo) path(file string) workspace.Path {
	abs := filepath.Join(r.top, filepath.FromSlash(file))
	if rel, inside := workspace.Within(r.start.Root(), abs); inside {
		return workspace.Path{Workspace: r.start.Workspace, Abs: abs, Name: rel}
	}
	return workspace.Path{Abs: abs, Name: filepath.ToSlash(abs)}
}

func (r *Repo) name(file string) string { return r.path(file).Name }

func (r *Repo) inScope(file string) bool { return r.trusted || r.path(file).Workspace != nil }

func (r *Repo) hidden(file string) bool {
	under := func(top string) bool { return r.view.Hidden(filepath.Join(top, filepath.FromSlash(file))) }
	return under(r.top) || slices.ContainsFunc(r.twins, under)
}

func (r *Repo) visible(file string) bool { return r.inScope(file) && !r.hidden(file) }

// file checks a name that the caller sent. A link in the last place stands for itself, as it does to git.
func (r *Repo) file(name string) (string, error) {
	p, err := r.view.ResolveEntry(name)
	if err != nil {
		return "", err
	}
	file, inside := workspace.Within(r.top, p.Abs)
	switch {
	case !inside && within(p.Abs, r.top):
		// A folder around a nested repository, such as ".", holds all of it.
		return r.scope, nil
	case !inside || !r.inScope(file):
		return "", fault.New(fault.InvalidRequest, "outside_repository", "%q is not in this repository.", p).
			WithHint("Paths start at the workspace, so begin them with %q. One call serves one repository.", r.path(r.scope).String()+"/").WithPath(p.String())
	case r.hidden(file):
		return "", hiddenContent(p.String())
	}
	return file, nil
}

// files checks the caller's names. With none, it is all that the caller may see.
func (r *Repo) files(names []string) ([]string, error) {
	if len(names) == 0 {
		return []string{r.scope}, nil
	}
	files := make([]string, len(names))
	for i, name := range names {
		if name == "" {
			return nil, fault.New(fault.InvalidRequest, "invalid_path", "A path is empty.").WithHint(`Send "." for the whole workspace.`)
		}
		var err error
		if files[i], err = r.file(name); err != nil {
			return nil, err
		}
	}
	return files, nil
}

// pathspec ends a command line with literal paths, and reports whether they fit on one.
func pathspec(files ...string) (args []string, fits bool) {
	args, size := []string{"--"}, 0
	if slices.Contains(files, ".") {
		return args, true
	}
	for _, file := range files {
		args = append(args, ":(literal)"+file)
		size += len(file) + len(` ":(literal)"`)
	}
	return args, size <= maxPathspecBytes
}

// selection is the pathspec of a reading command.
func (r *Repo) selection(ctx context.Context, names []string) ([]string, error) {
	files, err := r.files(names)
	if err != nil {
		return nil, err
	}
	args, fits := pathspec(files...)
	if !fits {
		return nil, fault.New(fault.LimitExceeded, "too_many_paths", "The paths take more than %d KiB.", maxPathspecBytes>>10).
			WithHint("Name their folders, or split the call.")
	}
	for _, file := range files {
		if err := r.checkNotNested(ctx, file); err != nil {
			return nil, err
		}
	}
	return args, nil
}

// checkNotNested refuses a path that only a repository inside this one knows,
// where git would report no changes. A submodule itself is known to both.
func (r *Repo) checkNotNested(ctx context.Context, file string) error {
	p := r.path(file)
	if owner, _ := discover(p.Abs); owner.top == r.top {
		return nil
	}
	paths, _ := pathspec(file)
	tracked := false
	err := r.git.records(ctx, func(string) error {
		tracked = true
		return errEnough
	}, append([]string{"ls-files", "-z"}, paths...)...)
	if err != nil || tracked {
		return err
	}
	return fault.New(fault.InvalidRequest, "nested_repository", "%q belongs to another repository inside this one.", p).
		WithHint("Pass that repository's folder as path, in a call of its own.").WithPath(p.String())
}

func (r *Repo) everything() []string {
	args, _ := pathspec(r.scope)
	return args
}

// emptyTree is the tree before the first commit, which git knows without storing it.
func (r *Repo) emptyTree() string {
	if format, _ := r.config.value("extensions.objectformat"); strings.EqualFold(format, "sha256") {
		return "6ef19b41225c5369f1c104d45d8d85efa9b057b53b14b4b9b939dd74decc5321"
	}
	return "4b825dc642cb6eb9a060e54bf8d69288fbee4904"
}

func (r *Repo) holdsFiles(file string) bool {
	entries, _ := os.ReadDir(r.path(file).Abs) // What is no folder holds nothing.
	return len(entries) > 0
}

func hiddenContent(name string) error {
	return fault.New(fault.PolicyDenied, "denied_path", "%q has the content of a hidden file.", name).
		WithHint("Work without it, or ask the owner to allow the hidden file.").WithPath(name)
}
