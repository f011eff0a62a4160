// Package git drives the real git program on behalf of one caller. It treats
// a repository as untrusted input: below the full profile nothing that the
// repository names is run, and nothing beyond the caller's view is reached.
package git

import (
	"context"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"sync"

	"gangway/internal/fault"
	"gangway/internal/platform/proc"
	"gangway/internal/workspace"
)

// Client is the git program, and what is remembered about repositories.
type Client struct {
	searchPath func() []string
	program    func() (string, error)
	// landings is the folder for merges in progress, or "".
	landings string

	configs    memo[*configuration]
	references memo[references]
	hookLinks  memo[[]string]
}

// New returns a Client that takes no program from these workspaces. It looks
// for git on first use.
func New(workspaces []workspace.Spec) *Client {
	c := &Client{searchPath: sync.OnceValue(func() []string { return trustedPath(workspaces) })}
	c.program = sync.OnceValues(c.find)
	return c
}

// trustedPath is PATH without the folders that a caller could put a program in.
func trustedPath(workspaces []workspace.Spec) []string {
	return slices.DeleteFunc(filepath.SplitList(os.Getenv("PATH")), func(dir string) bool {
		resolved := workspace.RealPath(dir)
		return !filepath.IsAbs(dir) || slices.ContainsFunc(workspaces, func(w workspace.Spec) bool {
			return within(w.Dir, dir) || within(w.Dir, resolved)
		})
	})
}

func (c *Client) lookPath(name string) (program string, found bool) {
	if runtime.GOOS == "windows" {
		name += ".exe"
	}
	for _, dir := range c.searchPath() {
		if program := filepath.Join(dir, name); isExecutable(program) {
			return program, true
		}
	}
	return "", false
}

func (c *Client) find() (string, error) {
	if program, found := c.lookPath("git"); found {
		return program, nil
	}
	return "", fault.New(fault.Unavailable, "git_missing", "There is no git on Gangway's PATH, outside the workspaces.").
		WithHint("Ask the owner to install git %s or later, then restart Gangway.", oldestVersion).WithRetry(false)
}

// Version is git's version, such as "2.39.5".
func (c *Client) Version(ctx context.Context) (string, error) {
	out, err := c.outside().line(ctx, "version")
	return strings.TrimPrefix(out, "git version "), err
}

// outside runs the commands that need no repository.
func (c *Client) outside() runner {
	program, _ := c.program() // The runner reports a missing program.
	return runner{client: c, dir: filepath.Dir(program), env: append(c.environment(false), "GIT_DIR="+os.DevNull)}
}

// usersOwn are the variables that carry a person's identity, configuration
// and signing keys to git.
var usersOwn = []string{
	"GIT_AUTHOR_NAME", "GIT_AUTHOR_EMAIL", "GIT_COMMITTER_NAME", "GIT_COMMITTER_EMAIL", "EMAIL",
	"GIT_CONFIG_GLOBAL", "GIT_CONFIG_SYSTEM", "GIT_CONFIG_NOSYSTEM", "GIT_EXEC_PATH", "GIT_TEMPLATE_DIR",
	"GNUPGHOME", "SSH_AUTH_SOCK", "XDG_RUNTIME_DIR", "DEVELOPER_DIR",
}

// environment never inherits the variables that redirect git, such as GIT_DIR.
// Of two entries with one name, the later wins.
func (c *Client) environment(trusted bool) []string {
	var env []string
	if trusted {
		env = slices.DeleteFunc(os.Environ(), func(entry string) bool {
			name, _, _ := strings.Cut(entry, "=")
			return strings.HasPrefix(name, "GIT_") && !slices.Contains(usersOwn, name)
		})
	} else {
		env = append(proc.CleanEnv(usersOwn...), "PATH="+strings.Join(c.searchPath(), string(os.PathListSeparator)))
	}
	// Failures are told apart by git's English words.
	return append(env, "LANGUAGE=en", "GIT_OPTIONAL_LOCKS=0", "GIT_EDITOR=:", "GIT_TERMINAL_PROMPT=0",
		"SSH_ASKPASS_REQUIRE=never", "GIT_NO_LAZY_FETCH=1", "GIT_LFS_SKIP_SMUDGE=1")
}
