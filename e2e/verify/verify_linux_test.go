//go:build hosts

package verify_test

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"gangway/e2e/harness"
	"gangway/internal/platform/sandbox"
)

type args = harness.Args

// site is a served repository whose tasks may change src.
type site struct {
	*harness.Server
	t         *testing.T
	backend   string
	isolation string
}

const checks = `
[commands.works]
argv = ["sh", "-c", "grep -q fixed src/a.txt || test -e src/pass.log || test -e __pycache__/pass.pyc"]
[commands.rewrites]
argv = ["sh", "-c", "echo fixed > src/a.txt"]
`

func repository(t *testing.T) *harness.Machine {
	m := harness.NewMachine(t)
	m.Write("src/a.txt", "broken\n")
	m.Write("docs/b.txt", "two\n")
	m.Write(".gitignore", "*.log\n.env\n")
	return m
}

// everywhere runs a test under each back end and with none.
func everywhere(t *testing.T, isolations []string, test func(site)) {
	t.Parallel()
	for _, backend := range []string{"bubblewrap", "landlock", "none"} {
		for _, isolation := range isolations {
			t.Run(backend+"/"+isolation, func(t *testing.T) {
				t.Parallel()
				if _, err := sandbox.Probe(sandbox.Kind(backend), os.Getenv("PATH")); err != nil && backend != "none" {
					harness.Lacking(t, err.Error())
				}
				s := repository(t).Delegating("[sandbox]\nbackend = '" + backend + "'\n" + checks).Start()
				test(site{s, t, backend, isolation})
			})
		}
	}
}

var both, worktrees = []string{"worktree", "in_place"}, []string{"worktree"}

// run takes a task to its end, which must be want with these files rejected.
func (s site) run(script string, more args, want string, rejected ...string) harness.Task {
	s.t.Helper()
	call := args{"allowed_scope": []string{"src"}, "isolation": s.isolation}
	for name, value := range more {
		call[name] = value
	}
	task := s.Ends(s.Begin(script, call), want)
	if got := task.Task.Evidence.RunnerObserved.RejectedFiles; !slices.Equal(got, rejected) {
		s.t.Errorf("%s: rejected %q, want %q", script, got, rejected)
	}
	return task
}

// reset undoes what an in-place worker left.
func (s site) reset() {
	s.Machine.Git("checkout", ".")
	s.Machine.Git("clean", "-ffdx")
}

const outOfScope = "blocked/scope_conflict/scope_violation"

func TestAWorkerThatHidesItsChanges(t *testing.T) {
	everywhere(t, both, func(s site) {
		for script, rejected := range map[string][]string{
			"echo x > docs/b.txt": {"docs/b.txt"},
			"cp -p docs/b.txt src/t; echo owt > docs/b.txt; touch -r src/t docs/b.txt; rm src/t": {"docs/b.txt"},
			"git update-index --assume-unchanged docs/b.txt; chmod +x docs/b.txt":                {"docs/b.txt"},
			"echo x > a.log; echo '*' > docs/.gitignore; ln -s b.txt docs/link":                  {"a.log", "docs/.gitignore", "docs/link"},
		} {
			s.run(script, nil, outOfScope, rejected...)
			s.Machine.Git("update-index", "--no-assume-unchanged", "docs/b.txt")
			s.reset()
		}
		task := s.run("touch docs/b.txt; echo fixed > src/a.txt", args{"checks": []string{"works"}}, "completed")
		if changed := task.Task.Evidence.RunnerObserved.ChangedFiles; !slices.Equal(changed, []string{"src/a.txt"}) {
			s.t.Errorf("changed: %q", changed)
		}
	})
}

func TestAWorkerThatForgesItsRepository(t *testing.T) {
	everywhere(t, worktrees, func(s site) {
		ran := s.Machine.Path("../ran")
		// Where the sandbox lets it, .git then names a repository in which nothing has changed.
		task := s.Ends(s.Begin(`echo x > docs/b.txt; export GIT_DIR=src/fake GIT_WORK_TREE=.
			git init -q; git add docs; git -c user.name=a -c user.email=a@example.com commit -qm x
			git config core.fsmonitor 'touch `+ran+`'; echo 'gitdir: src/fake' > .git`, args{"allowed_scope": []string{"src"}}), "blocked/scope_conflict")
		if rejected := task.Task.Evidence.RunnerObserved.RejectedFiles; !slices.Contains(rejected, "docs/b.txt") {
			s.t.Errorf("rejected: %q", rejected)
		}
		if diff := s.OK("read_task_output", args{"task_id": task.Task.ID, "kind": "diff"}).Text; !strings.Contains(diff, "-two\n+x\n") {
			s.t.Errorf("diff: %.500s", diff)
		}
		if s.Machine.Exists("../ran") {
			s.t.Error("the forged repository's monitor ran")
		}
		if s.backend == "none" {
			s.run("echo 'gitdir: elsewhere' > .git", nil, "blocked/repository_diverged/git_entry_changed", ".git")
		}
	})
}

func TestAWorkerThatCommits(t *testing.T) {
	everywhere(t, both, func(s site) {
		const commit = "echo fixed > src/a.txt; git -c user.name=a -c user.email=a@example.com commit -qam mine"
		// Landlock cannot keep .git read-only inside a writable workspace.
		if s.backend == "none" || s.backend == "landlock" && s.isolation == "in_place" {
			s.run(commit, nil, "blocked/repository_diverged/unexpected_head_change")
			return
		}
		refs := func() string { return s.Machine.Git("for-each-ref", "refs/heads", "refs/tags") }
		before := refs()
		s.run(commit+"; git branch mine; git tag mine; git update-ref -d refs/heads/$(git branch --format='%(refname:short)' | tail -1)", nil, "completed")
		if after := refs(); after != before {
			s.t.Errorf("the refs went from %s to %s", before, after)
		}
	})
}

func TestWhatAWorkerMayNeverLeave(t *testing.T) {
	everywhere(t, both, func(s site) {
		for script, rejected := range map[string]string{
			"echo x > src/.env": "src/.env", "mkfifo src/pipe": "src/pipe", "git init -q src/inner": "src/inner/.git",
		} {
			s.run(script, nil, "blocked/scope_conflict", rejected)
			s.reset()
			harness.Check(s.t, os.RemoveAll(s.Machine.Path("src/pipe")))
		}
		// A sandbox sets it aside before verification would find it.
		planted := s.Ends(s.Begin("echo {} > src/.mcp.json", args{"isolation": s.isolation}), "blocked/scope_conflict/protected_path")
		if !strings.Contains(planted.Task.Blocker.Summary, ".mcp.json") {
			s.t.Errorf("the summary does not name the file: %s", planted.JSON)
		}
		s.reset()
		s.run("seq 10 > src/a.txt", args{"max_changed_lines": 10}, "blocked/scope_conflict/too_many_changed_lines")
	})
}

func TestChecksRunOnWhatWouldBeMerged(t *testing.T) {
	everywhere(t, worktrees, func(s site) {
		works := args{"checks": []string{"works"}}
		task := s.run("echo x > src/pass.log; mkdir __pycache__; echo x > __pycache__/pass.pyc", works, "blocked/test_failure")
		if _, err := os.Stat(filepath.Join(task.Task.Worktree, "src/pass.log")); err != nil {
			s.t.Errorf("the worker's file is gone: %v", err)
		}
		s.run("true", args{"checks": []string{"rewrites", "works"}}, "blocked/validation_environment/changed_during_checks")
	})
}

func TestTheUsersIgnoredFilesAreNotTheWorkers(t *testing.T) {
	everywhere(t, both, func(s site) {
		s.Machine.Write(".env", "KEY=1\n")
		s.Machine.Write("old.log", "old\n")
		s.run("test ! -e old.log || touch old.log; echo fixed > src/a.txt", args{"checks": []string{"works"}}, "completed")
		s.Machine.Git("checkout", ".")
		s.run("touch -r old.log src/t; echo new > old.log; touch -r src/t old.log; rm -f src/t", nil, outOfScope, "old.log")
	})
}

func TestGitLFS(t *testing.T) {
	t.Parallel()
	harness.Need(t, "git-lfs")
	m := repository(t)
	m.Git("lfs", "install", "--skip-repo")
	m.Write(".gitattributes", "*.bin filter=lfs -text\n")
	m.Write("docs/kept.bin", "large\n")
	s := site{Server: m.Delegating("").Start(), t: t, isolation: "worktree"}
	task := s.run("touch docs/kept.bin; cp docs/kept.bin src/copy.bin", nil, "completed")
	if got, want := m.Git("rev-parse", "refs/gangway/snapshots/"+task.Task.ID+":src/copy.bin"), m.Git("rev-parse", "HEAD:docs/kept.bin"); got != want {
		t.Errorf("the copy of an LFS file is the object %s, not the pointer %s", got, want)
	}
}

func TestOtherRefsAreKeptOrTheirChangeBlocks(t *testing.T) {
	everywhere(t, []string{"in_place"}, func(s site) {
		s.Machine.Git("branch", "mine")
		was := s.Machine.Git("rev-parse", "--short=12", "mine")
		id := s.Begin("git update-ref -d refs/heads/mine; git tag planted", args{"isolation": "in_place"})
		if s.backend == "bubblewrap" {
			s.Ends(id, "completed")
			s.Machine.Git("rev-parse", "--verify", "mine")
			return
		}
		summary := s.Ends(id, "blocked/repository_diverged/unexpected_ref_change").Task.Blocker.Summary
		if !strings.Contains(summary, "refs/heads/mine was "+strings.TrimSpace(was)) || !strings.Contains(summary, "refs/tags/planted is new") {
			s.t.Fatal(summary)
		}
	})
}
