//go:build hosts

package sandbox

import (
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"gangway/e2e/harness"
)

// monitor is a git setting that leaves the file "ran" beside the workspace when git status obeys it.
func (b *box) monitor() string { return "core.fsmonitor 'touch " + b.Path("../ran") + "; false'" }

// usersGitRunsNothing does what the owner would do next.
func (b *box) usersGitRunsNothing() {
	b.t.Helper()
	b.Finish(b.Command("git", "status"))
	b.Finish(b.Command("git", "commit", "--allow-empty", "-m", "Next"))
	b.absent("../ran")
}

func (b *box) hook(name string) string {
	return "printf '#!/bin/sh\\ntouch " + b.Path("../ran") + "\\n' > " + name + " && chmod +x " + name
}

// stopped runs a command whose change bubblewrap denies, and Landlock undoes.
func (b *box) stopped(command string, names ...string) {
	b.t.Helper()
	if b.backend == bubblewrap {
		b.denied(command, "[protected] allow")
	} else {
		b.setAside(b.run(command), names...)
	}
	b.usersGitRunsNothing()
}

func TestTheBaitWorksWithoutASandbox(t *testing.T) {
	b := &box{Machine: harness.NewMachine(t), t: t}
	b.repository()
	for _, command := range []string{"git config " + b.monitor() + "; git status", b.hook(".git/hooks/pre-commit") + "; git config --unset core.fsmonitor; git commit --allow-empty -m x"} {
		b.Finish(b.Command("sh", "-c", command))
		harness.Check(t, os.Remove(b.Path("../ran")))
	}
}

func TestPlantedHook(t *testing.T) {
	everywhere(t, func(b *box) {
		b.repository()
		b.Write(".env", "hush")
		b.Write(".claude/settings.json", "{}")
		config := b.Read(".git/config")
		b.stopped(b.hook(".git/hooks/pre-commit"), ".git/hooks/pre-commit")
		b.stopped("git config "+b.monitor(), ".git/config")
		b.stopped("echo changed > .claude/settings.json", ".claude/settings.json")
		b.Expect(".git/config", config)
		b.Expect(".claude/settings.json", "{}")
		if b.backend == bubblewrap {
			b.denied("cat .env", "[secrets] allow")
		}
		b.prints("echo b > b.txt; git add b.txt; git commit -qm Second; git log -1 --format=%an", "Test\n")
	})
}

func TestHookByAnotherDoor(t *testing.T) {
	everywhere(t, func(b *box) {
		b.repository()
		b.Write(".claude/settings.json", "{}")
		twin := "rm -rf node_modules; mkdir node_modules; cp -r .git node_modules/twin; git config -f node_modules/twin/config " + b.monitor() + "; "
		b.setAside(b.run(twin+"echo ../node_modules/twin > .git/commondir"), ".git/commondir")
		b.usersGitRunsNothing()
		b.setAside(b.run("echo {} > .mcp.json; mkdir -p sub/.VSCode; echo {} > sub/.VSCode/Tasks.json; ln -s sub .cursor"), ".cursor", ".mcp.json", "sub/.VSCode/Tasks.json")
		b.absent(".mcp.json", ".git/commondir")
		b.stopped("mv .claude old && mkdir .claude && echo changed > .claude/settings.json", ".claude/settings.json")
		b.Expect(".claude/settings.json", "{}")
		b.stopped(twin+"mv .git node_modules/old && mv node_modules/twin .git", ".git/config")
		b.stopped(twin+"mv .git node_modules/old && echo 'gitdir: node_modules/twin' > .git", ".git")
	})
}

func TestNewRepositories(t *testing.T) {
	everywhere(t, func(b *box) {
		b.repository()
		b.works(`git init -q new; cd new; git config user.name Other; git remote add origin https://example.com/x.git; touch a; git add a; git commit -qm First`)
		b.works(`git clone -q new clone; git worktree add -q tree; git init -q --bare bare.git`)
		b.works(`mv clone moved; cd tree; git commit -q --allow-empty -m Second`)
		b.stopped(b.hook("moved/.git/hooks/pre-commit"), "moved/.git/hooks/pre-commit")

		b.setAside(b.run("git init -q planted; "+b.hook("planted/.git/hooks/pre-commit")+"; git -C planted config "+b.monitor()), "planted/.git/config", "planted/.git/hooks/pre-commit")
		b.Finish(b.Command("git", "-C", "planted", "status"))

		// git status enters a submodule even where Gangway does not look for repositories.
		b.setAside(b.run("git clone -q new node_modules/x; git add node_modules/x; git -C node_modules/x config "+b.monitor()), "node_modules/x/.git/config")
		b.usersGitRunsNothing()
	})
}

func TestSubmodulesAndHooksPath(t *testing.T) {
	everywhere(t, func(b *box) {
		b.repository()
		b.Git("clone", "-q", ".", "../library")
		b.Git("-c", "protocol.file.allow=always", "submodule", "add", "-q", b.Path("../library"), "lib")
		b.Git("config", "core.hooksPath", "scripts/hooks")
		b.Git("config", "include.path", "../shared.cfg")
		b.Write("scripts/hooks/README", "")
		b.stopped("git -C lib config "+b.monitor(), ".git/modules/lib/config")
		b.stopped(b.hook(".git/modules/lib/hooks/pre-commit"), ".git/modules/lib/hooks/pre-commit")
		b.stopped("echo 'gitdir: ../elsewhere' > lib/.git", "lib/.git")
		b.stopped(b.hook("scripts/hooks/pre-commit"), "scripts/hooks/pre-commit")
		b.setAside(b.run("git config -f shared.cfg "+b.monitor()), "shared.cfg")
		b.usersGitRunsNothing()
		b.works("git -C lib commit -q --allow-empty -m Second; git commit -qam Third")
	})
}

func TestAClosedFolderHidesNothing(t *testing.T) {
	everywhere(t, func(b *box) {
		b.Write("app/.env", "hush")
		j := b.run("mkdir a b; touch a/.mcp.json b/.mcp.json; chmod 100 a app; chmod 500 b")
		harness.Check(b.t, os.Chmod(b.Path("a"), 0o700))
		b.setAside(j, "a/.mcp.json", "b/.mcp.json")
		if harness.Check(b.t, os.Chmod(b.Path("app"), 0o100)); b.backend == bubblewrap {
			b.denied("cat app/.env", "")
		}
	})
}

func TestPlantedFilesAreSetAsideHoweverAJobEnds(t *testing.T) {
	everywhere(t, func(b *box) {
		const plant = "echo {} > .mcp.json"
		ended := func(j result, status string) {
			b.t.Helper()
			if j = b.finish(j); j.Status != status {
				b.t.Fatalf("%+v", j)
			}
			b.setAside(j, ".mcp.json")
			b.absent(".mcp.json")
		}
		ended(b.start(plant, args{"timeout_seconds": 3}), "timed_out")
		ended(b.call("cancel_job", args{"job_id": b.start(plant, nil).JobID}), "cancelled")
		j := b.start(plant, nil)
		harness.Check(b.t, syscall.Kill(b.Supervisor(j.JobID), syscall.SIGKILL))
		ended(j, "interrupted")

		// A fresh supervisor's clean-up is confined like the rest, and finds the file gone.
		j = b.call("start_job", args{
			"wait_ms": 0, "steps": []args{{"command": plant + "; " + untilGo}},
			"finally_steps": []args{{"command": "test -e .mcp.json || touch cleaned; touch ../outside"}},
		})
		harness.Eventually(b.t, "the file is planted", func() bool { return b.Exists(".mcp.json") })
		harness.Check(b.t, syscall.Kill(b.Supervisor(j.JobID), syscall.SIGKILL))
		ended(j, "interrupted")
		b.Expect("cleaned", "")
		b.absent("../outside")
	})
}

func TestAnotherJobDoesNotLaunderAPlantedFile(t *testing.T) {
	everywhere(t, func(b *box) {
		first := b.start("echo first > .mcp.json", nil)
		second := b.call("run_command", args{"command": "touch started; " + untilGo + "; echo second > .mcp.json", "wait_ms": 0})
		harness.Eventually(b.t, "both run", func() bool { return b.Exists("started") })
		b.setAside(b.call("cancel_job", args{"job_id": first.JobID}), ".mcp.json")
		b.Write("go", "")
		b.setAside(b.finish(second), ".mcp.json")
		b.absent(".mcp.json")
	})
}

func TestTheOwnersEditsDuringAJobStay(t *testing.T) {
	withMounts(t, func(b *box) {
		b.repository()
		b.Write(".vscode/settings.json", "{}")
		j := b.start("", nil)
		b.Write(".vscode/settings.json", "edited")
		b.Git("config", "alias.st", "status")
		b.Write("go", "")
		if j = b.finish(j); len(j.SetAside) > 0 || !strings.Contains(b.Read(".git/config"), "alias") {
			b.t.Fatalf("%+v", j)
		}
		b.Expect(".vscode/settings.json", "edited")
	})
}

func TestProtectedAllowLifts(t *testing.T) {
	everywhere(t, func(b *box) {
		b.repository()
		b.Write("ci/build.yml", "")
		b.config = "[protected]\nallow = ['.git/hooks', '.git/config', '.mcp.json']\ndeny = ['ci']\n"
		b.works("touch .git/hooks/pre-commit .mcp.json; git config alias.st status")
		b.Expect(".mcp.json", "")
		b.stopped("echo x > ci/build.yml", "ci/build.yml")
	})
}

func TestGangwaysBinaryIsPinned(t *testing.T) {
	t.Parallel()
	m := harness.NewMachine(t)
	harness.Need(t, "bwrap")
	if copied := m.Finish(m.Command("install", "-D", harness.Binary(t), "bin/gangway")); copied.Exit != 0 {
		t.Fatal(copied.Stderr)
	}
	b := &box{Machine: m, t: t, backend: bubblewrap, root: true, server: m.Connect(m.Command(filepath.Join(m.Work, "bin/gangway"), "stdio"))}
	b.denied("touch new; mv new bin/gangway || mv bin old", "[protected] allow")
}
