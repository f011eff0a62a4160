//go:build unix

package worktree_test

import (
	"encoding/json"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"gangway/internal/git"
	"gangway/internal/policy"
	"gangway/internal/workspace"
	"gangway/internal/worktree"
)

// lab is a user's repository, with room for sites beside it.
type lab struct {
	*testing.T
	root, top string
	// spec is the workspace, which is the whole repository unless a test says otherwise.
	spec workspace.Spec
}

func newLab(t *testing.T, script string) *lab {
	root := workspace.RealPath(t.TempDir())
	l := &lab{T: t, root: root, top: filepath.Join(root, "repo")}
	l.spec = workspace.Spec{Alias: "w", Dir: l.top}
	t.Setenv("HOME", root)
	t.Setenv("XDG_CONFIG_HOME", root)
	t.Setenv("GIT_CONFIG_NOSYSTEM", "1")
	t.Setenv("GIT_CONFIG_GLOBAL", filepath.Join(root, ".gitconfig"))
	l.sh(root, `git config --global user.name A; git config --global user.email a@example.com
		git config --global protocol.file.allow always; git init -q -b main repo; cd repo
		mkdir src docs; echo one > src/a.txt; echo two > docs/b.txt; printf 'build/\n*.log\n.env\n' > .gitignore
		`+script+`
		git add -A; git commit -qm first`)
	return l
}

func (l *lab) sh(dir, script string) string {
	l.Helper()
	cmd := exec.CommandContext(l.Context(), "sh", "-ec", script)
	cmd.Dir = dir
	out, err := cmd.CombinedOutput()
	if err != nil {
		l.Fatalf("%s: %v\n%s", script, err, out)
	}
	return strings.TrimSpace(string(out))
}

func (l *lab) ok(err error) {
	l.Helper()
	if err != nil {
		l.Fatal(err)
	}
}

func (l *lab) equal(what string, got, want any) {
	l.Helper()
	if a, b := l.asJSON(got), l.asJSON(want); a != b {
		l.Errorf("%s is %s, want %s", what, a, b)
	}
}

func (l *lab) asJSON(value any) string {
	text, err := json.Marshal(value)
	l.ok(err)
	return strings.Replace(string(text), "null", "[]", 1)
}

func (l *lab) view() (*git.Client, *workspace.View, workspace.Rules) {
	rules := workspace.Rules{Secrets: policy.SecretPatterns(), SecretExceptions: policy.SecretExceptions(), Protected: policy.ProtectedPatterns()}
	set, err := workspace.NewSet([]workspace.Spec{l.spec}, rules)
	l.ok(err)
	view, err := set.View(policy.Caller{Profile: policy.Agent}, "")
	l.ok(err)
	return git.New([]workspace.Spec{l.spec}), view, rules
}

// plan returns a site as a supervisor gets it, through JSON.
func (l *lab) plan(id string, inPlace bool) (site worktree.Site) {
	l.Helper()
	client, view, rules := l.view()
	repo, head, err := worktree.Inspect(l.Context(), client, view, []workspace.Spec{l.spec}, rules)
	l.ok(err)
	text, err := json.Marshal(worktree.Site{
		Repo: repo, ID: id, Dir: filepath.Join(l.root, "trees", id), Private: filepath.Join(l.root, "state", id),
		Shared: filepath.Join(l.root, "state", "shared"), InPlace: inPlace, Base: head.Commit, Branch: head.Branch, Caches: worktree.DefaultCaches(),
	})
	l.ok(err)
	l.ok(json.Unmarshal(text, &site))
	return site
}

func (l *lab) start(site worktree.Site, setUp string) worktree.Site {
	l.Helper()
	_, err := site.Create(l.Context())
	l.ok(err)
	l.sh(site.WorkDir(), setUp)
	l.ok(site.Baseline(l.Context()))
	return site
}

func (l *lab) worktree() worktree.Site { return l.start(l.plan("t1", false), "") }

// work runs a worker, and verifies what it did.
func (l *lab) work(site worktree.Site, script string, allowed ...string) worktree.Verdict {
	l.Helper()
	l.sh(site.WorkDir(), script)
	verdict, err := site.Verify(l.Context(), worktree.Rules{Scope: worktree.Scope{Allowed: allowed}})
	l.ok(err)
	return verdict
}

func (l *lab) expect(verdict worktree.Verdict, code string, changed ...string) {
	l.Helper()
	got := worktree.Finding{}
	if verdict.Finding != nil {
		got = *verdict.Finding
	}
	if got.Code != code || !slices.Equal(verdict.Changed, changed) {
		l.Errorf("got %+v with changes %q, want %q with %q", got, verdict.Changed, code, changed)
	}
	if strings.Contains(got.Summary, l.root) {
		l.Errorf("a host path in %q", got.Summary)
	}
}

func (l *lab) committed(site worktree.Site, verdict worktree.Verdict) []string {
	l.Helper()
	return strings.Fields(l.sh(l.top, "git diff-tree -r --name-only "+site.Base+" "+verdict.Commit))
}

func present(path ...string) bool {
	_, err := os.Lstat(filepath.Join(path...))
	return err == nil
}
