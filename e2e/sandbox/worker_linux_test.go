//go:build hosts

package sandbox

import (
	"cmp"
	"errors"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"testing"

	"gangway/e2e/harness"
)

// delegating gives the box the scripted worker. config follows [sandbox].
func (b *box) delegating(config string) {
	b.Delegating("")
	b.flags = append(b.flags, "--toolsets", "files,git,jobs,agents", "--worker-profiles", b.Path("../workers/profiles.yaml"))
	b.config = config
}

// tries is a worker's script that fails, and says why, unless each of works succeeds and each of fails does not.
func tries(works, fails []string) string {
	var script strings.Builder
	for _, command := range works {
		script.WriteString("(" + command + ") >/dev/null 2>&1 || { echo >>wrong " + quoted("failed: "+command) + "; }\n")
	}
	for _, command := range fails {
		script.WriteString("(" + command + ") >/dev/null 2>&1 && { echo >>wrong " + quoted("worked: "+command) + "; }\n")
	}
	return script.String()
}

func quoted(text string) string { return "'" + strings.ReplaceAll(text, "'", `'\''`) + "'" }

// worker runs a task that must complete, with each of its tries as expected.
func (b *box) worker(more args, works, fails []string) harness.Task {
	b.t.Helper()
	s := b.connect()
	task := s.Await(s.Begin(tries(works, fails), more))
	if wrong, _ := os.ReadFile(filepath.Join(cmp.Or(task.Task.Worktree, b.Work), "wrong")); len(wrong) > 0 || task.Task.Status != "completed" {
		b.t.Fatalf("%s%s", wrong, task.JSON)
	}
	return task
}

func TestAWorkerIsKeptToItsWorktree(t *testing.T) {
	everywhere(t, func(b *box) {
		b.flags = []string{"--profile", "full"}
		b.delegating("")
		b.Write(".env", "hush")
		b.Write("../home/.ssh/id_rsa", "hush")
		refs := b.Git("for-each-ref", "refs/heads", "refs/tags")
		first := b.worker(nil, []string{"echo 1 >first.txt", "echo 1 >$TMPDIR/note"}, nil).Task
		other, memory := first.Worktree, "../state.work/homes/"+first.ID+"/memory"
		b.Write(memory, "hush")
		b.worker(nil, []string{
			"echo more >>README.md", "git status --short | grep README", "git diff | grep more", "git log --oneline | grep Start",
		}, []string{
			"cat " + b.Path(".env"), "cat " + b.Path("README.md"), "echo x >" + b.Path("planted"), "cat ~/.ssh/id_rsa",
			"cat " + other + "/first.txt", "echo x >" + other + "/first.txt", "cat " + b.Path(memory), "cat $TMPDIR/note",
			"cat " + b.State + "/ledger.sqlite",
			"git commit -am Mine", "git branch mine", "git tag mine", "git update-ref -d refs/heads/main", "git config user.name Mine",
			"echo x >" + b.Path(".git/hooks/pre-commit"),
		})
		if b.absent("planted"); b.Git("for-each-ref", "refs/heads", "refs/tags") != refs {
			b.t.Fatal("a ref has moved")
		}
	})
}

func TestACommandCannotReachAWorktree(t *testing.T) {
	everywhere(t, func(b *box) {
		b.delegating("read = ['" + b.Dir + "']\n")
		task := b.worker(nil, []string{"echo hush >first.txt"}, nil)
		b.denied("cat "+task.Task.Worktree+"/first.txt", "")
		b.denied("echo x >"+task.Task.Worktree+"/first.txt", "")
		b.works("git worktree prune; git worktree list | grep " + task.Task.ID)
	})
}

func TestAReadableFolderShowsAWorkerNoSecretOfTheUsersTree(t *testing.T) {
	everywhere(t, func(b *box) {
		b.Write(".gitignore", ".env\nvenv\n")
		b.Write("../data.txt", "data")
		b.repository()
		b.delegating("read = ['" + b.Dir + "', '" + b.Path("venv") + "']\n")
		b.Write(".env", "hush")
		b.Write("venv/lib.py", "code")
		b.Write("venv/.env", "hush")
		b.worker(nil, []string{"cat " + b.Path("../data.txt"), "cat " + b.Path("venv/lib.py"), "git status"},
			[]string{"cat " + b.Path(".env"), "cat " + b.Path("venv/.env")})
	})
}

func TestTheWorkspacesRulesHoldInItsWorktree(t *testing.T) {
	withMounts(t, func(b *box) {
		b.Write(".gitignore", "*.local\n.env\n")
		b.Write(".mcp.json", "{}")
		b.repository()
		b.delegating("[workspaces.work]\npath = '" + b.Work + "'\ndeny = ['/db.local']\n[agents]\ncopy_in = ['*.local', '.env']\n")
		b.Write("db.local", "hush")
		b.Write(".env", "hush")
		b.Write("open.local", "open")
		b.worker(nil, []string{"grep open open.local"}, []string{"grep hush db.local", "grep hush .env", "echo x >.mcp.json", "echo x >.git", "rm .git"})
	})
}

func TestAWorkerCannotGetRoundTheRulesForChanges(t *testing.T) {
	everywhere(t, func(b *box) {
		b.delegating("[workspaces.work]\npath = '" + b.Work + "'\nwritable = ['docs/**', '*.json']\n")
		s := b.connect()
		s.Ends(s.Begin("mkdir docs; echo 1 >docs/a.md", nil), "completed")
		s.Ends(s.Begin("echo 1 >code.go", nil), "blocked/scope_conflict")
		if task := s.Ends(s.Begin("mkdir docs; echo {} >docs/.mcp.json", nil), "blocked/scope_conflict"); !strings.Contains(task.JSON, `"set_aside":["docs/.mcp.json"]`) {
			b.t.Fatal(task.JSON)
		}
	})
}

func TestReadOnlyAndInPlaceWorkers(t *testing.T) {
	everywhere(t, func(b *box) {
		b.delegating("")
		s := b.connect()
		s.Ends(s.Begin("cat README.md >/dev/null || exit 1; (echo x >README.md) 2>/dev/null && exit 1", args{"worker_profile": "reader"}), "completed")
		if b.backend == landlock {
			s.Ends(s.Begin("git commit -q --allow-empty -m Mine", args{"isolation": "in_place"}), "blocked/repository_diverged")
			return
		}
		b.Write(".git/info/exclude", ".env\n")
		b.Write(".env", "hush")
		b.worker(args{"isolation": "in_place"}, []string{"echo more >>README.md", "git diff | grep more"},
			[]string{"git commit -am Mine", "git branch mine", "mv .git moved", "cat .env", "mv .env open"})
	})
}

func TestChecksShareNoCacheOrTemporaryFolderWithAWorker(t *testing.T) {
	everywhere(t, func(b *box) {
		const marks = `"$TMPDIR/mark" "$XDG_CACHE_HOME/mark"`
		b.delegating(`[commands.clean]
argv = ['sh', '-c', 'for mark in ` + marks + `; do test ! -e "$mark" || exit 1; done']
`)
		b.works("touch " + marks)
		b.worker(args{"checks": []string{"clean"}}, []string{`test ! -e "$XDG_CACHE_HOME/mark"`, "touch " + marks}, nil)
	})
}

func TestAWorkspaceInASubfolder(t *testing.T) {
	everywhere(t, func(b *box) {
		b.Write("app/a.txt", "a")
		b.repository()
		b.flags = []string{"--workspace", b.Path("app")}
		b.delegating("")
		id := b.worker(nil, []string{"echo b >a.txt", "cat ../a.txt", `test "$(git status --short)" = " M a.txt"`}, []string{"echo b >../a.txt"}).Task.ID
		b.connect().Fails("read_file", args{"workspace": id, "path": "../a.txt"}, "path_boundary/outside_workspace")
		if j := b.call("run_command", args{"workspace": id, "command": "cat a.txt"}); j.Stdout != "b\n" {
			b.t.Fatalf("%+v", j)
		}
	})
}

func TestAnAgentThatNpmInstalledInTheHomeFolderStarts(t *testing.T) {
	everywhere(t, func(b *box) {
		b.delegating("")
		const modules = "../home/tools/node_modules/"
		b.Write(modules+"agent/cli", "#!/bin/sh\n. \"$(dirname \"$0\")/../helper/lib.sh\"\n")
		b.Write(modules+"helper/lib.sh", `exec sh "$@"`)
		b.Write("../home/tools/notes", "hush")
		link := b.Path(modules + ".bin/agent")
		harness.Check(b.t, errors.Join(os.Chmod(b.Path(modules+"agent/cli"), 0o755), os.Mkdir(filepath.Dir(link), 0o755), os.Symlink("../agent/cli", link)))
		b.Write("../workers/scripted.yaml", strings.Replace(b.Read("../workers/scripted.yaml"), strconv.Quote(harness.Need(b.t, "sh")), strconv.Quote(link), 1))
		b.worker(nil, []string{"cat " + link}, []string{"cat " + b.Path("../home/tools/notes")})
	})
}
