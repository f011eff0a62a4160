//go:build hosts

package sandbox

import (
	"cmp"
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"gangway/e2e/harness"
)

const goTest = "package m\nimport \"testing\"\nfunc TestM(t *testing.T) { t.TempDir() }\n"

// goSeed is a build cache that holds the standard library, which would take each box half a minute.
var goSeed = sync.OnceValues(func() (string, error) {
	seed := filepath.Join(harness.Root(), ".cache", "test", "go-seed")
	cmd := exec.Command("go", "vet", "testing/internal/testdeps")
	cmd.Env = []string{"PATH=" + os.Getenv("PATH"), "GOCACHE=" + seed, "GOPATH=" + seed, "CGO_ENABLED=0"}
	build := exec.Command("go", "build", "testing/internal/testdeps")
	build.Env = cmd.Env
	return seed, cmp.Or(build.Run(), cmd.Run())
})

func TestGoTest(t *testing.T) {
	everywhere(t, func(b *box) {
		b.Write("go.mod", "module m\n")
		b.Write("m_test.go", goTest)
		b.Write("../home/.config/go/env", "GOPROXY=https://user:hush@proxy.invalid\nGOPRIVATE=example.com\n")
		b.Env = append(b.Env, "GOCACHE="+b.Path("../home/own-cache"), "CGO_ENABLED=0")
		seed, err := goSeed()
		harness.Check(b.t, err)
		harness.Check(b.t, os.CopyFS(strings.TrimSpace(b.works("echo $GOCACHE")), os.DirFS(seed)))
		if first, again := b.works("go test ./..."), b.works("go test ./..."); !strings.HasPrefix(first, "ok") || !strings.Contains(again, "(cached)") {
			b.t.Fatal(first, again)
		}
		if settings := b.works("go env GOPRIVATE GOPROXY"); !strings.HasPrefix(settings, "example.com\n") || strings.Contains(settings, "hush") {
			b.t.Fatal(settings)
		}
		b.absent("../home/own-cache", "../home/.cache")
	})
}

func TestPytest(t *testing.T) {
	harness.Need(t, "pytest")
	everywhere(t, func(b *box) {
		b.Write(".env", "hush")
		b.Write(".ssh/key", "hush")
		b.Write("test_m.py", "import multiprocessing\ndef test_m(tmp_path):\n    multiprocessing.Lock()\n    (tmp_path / 'x').write_text('x')\n")
		if output := b.works("pytest -q"); !strings.Contains(output, "1 passed") {
			b.t.Fatal(output)
		}
	})
}

func TestCargoBuild(t *testing.T) {
	harness.Need(t, "cargo")
	everywhere(t, func(b *box) {
		if home, err := os.UserHomeDir(); err == nil {
			b.Env = append(b.Env, "RUSTUP_HOME="+cmp.Or(os.Getenv("RUSTUP_HOME"), filepath.Join(home, ".rustup")))
		}
		b.Write("../home/.cargo/config.toml", "[alias]\ngo = 'run -q'\n[registry]\ntoken = 'hush'\n")
		b.Write("../home/.cargo/credentials.toml", "hush")
		b.prints("cargo new -q app; cd app; cargo build -q; cargo go", "Hello, world!\n")
		b.denied(`grep -h token "$CARGO_HOME/config.toml" ~/.cargo/config.toml || cat ~/.cargo/credentials.toml`, "")
	})
}

func TestToolchainsInTheHomeDirectory(t *testing.T) {
	everywhere(t, func(b *box) {
		script := func(name, text string) {
			b.Write("../home/"+name, "#!/bin/sh\n"+text)
			harness.Check(b.t, os.Chmod(b.Path("../home/"+name), 0o755))
		}
		script(".nvm/versions/node/v24/bin/a", "echo nvm")
		script("go/bin/b", "echo go")
		script(".pyenv/shims/c", `exec ~/.pyenv/versions/3/bin/c`)
		script(".pyenv/versions/3/bin/c", "echo pyenv")
		script("tools/x/bin/d", "cat ~/tools/x/lib/data")
		script("apps/y/e", "cat ~/apps/y/data")
		b.Write("../home/tools/x/lib/data", "prefix\n")
		b.Write("../home/apps/y/data", "linked\n")
		b.Write("../home/tools/x/notes", "hush")
		b.Write("../home/ca/company.pem", "certificate\n")
		b.Write("../home/bin/README", "")
		harness.Check(b.t, os.Symlink("../apps/y/e", b.Path("../home/bin/e")))
		path := os.Getenv("PATH")
		for _, dir := range []string{".nvm/versions/node/v24/bin", "go/bin", ".pyenv/shims", "tools/x/bin", "bin", ""} {
			path = filepath.Join(b.Home, dir) + ":" + path
		}
		b.Env = append(b.Env, "PATH="+path, "SSL_CERT_FILE="+b.Path("../home/ca/company.pem"), "HTTPS_PROXY=http://proxy.invalid")
		b.config = "read = ['~/apps/y']\n"
		b.prints(`a; b; c; d; e; cat $SSL_CERT_FILE; echo $HTTPS_PROXY`, "nvm\ngo\npyenv\nprefix\nlinked\ncertificate\nhttp://proxy.invalid\n")
		b.denied("cat ~/tools/x/notes", "[sandbox] read")
		script("elsewhere/f", "echo hush")
		if j := b.finish(b.call("run_command", args{"argv": []string{b.Path("../home/elsewhere/f")}})); !strings.Contains(j.Note, "[sandbox] read") {
			b.t.Fatalf("%+v", j)
		}
		if j := b.run("touch plain; ./plain; cat absent"); strings.Contains(j.Note, "sandbox") {
			b.t.Fatalf("a hint where the sandbox refused nothing: %+v", j)
		}
	})
}

func TestEverydayGit(t *testing.T) {
	everywhere(t, func(b *box) {
		b.Write("../home/dotfiles/identity", "[user]\nname = Included\n")
		b.Write("../home/ignored", "*.log\n")
		b.Write("../home/.gitconfig", b.Read("../home/.gitconfig")+
			"[include]\npath = dotfiles/identity\n[core]\nexcludesFile = ~/ignored\n[url \"https://hush@example.com/\"]\ninsteadOf = x:\n")
		b.prints("git init -q; touch a x.log; git add -A; git commit -qm First; git log --format=%an --name-only", "Included\n\na\n")
		b.prints("git switch -qc topic; echo b > a; git stash -q; git stash pop -q; git commit -qam Second; git switch -q main; git merge -q topic; git gc -q; cat a", "b\n")
		b.denied("git config --list | grep hush", "")
	})
}

func TestGitInALinkedWorktree(t *testing.T) {
	everywhere(t, func(b *box) {
		b.repository()
		b.Write("untracked", "hush")
		b.Git("worktree", "add", "-q", "../linked")
		b.Git("worktree", "add", "-q", "../sibling")
		b.Write("../linked/.env", "hush")
		b.flags = []string{"--workspace", b.Path("../linked")}
		b.works("echo b > a.txt; git stash -q; git stash pop -q; git commit -qam Second; git switch -qc other")
		if subject := b.Git("log", "-1", "--format=%s", "linked"); subject != "Second\n" {
			b.t.Fatal(subject)
		}
		b.denied("cat ../work/untracked", "")
		b.run(b.hook("../work/.git/hooks/pre-commit") + "; git config " + b.monitor())
		b.usersGitRunsNothing()
		if b.backend == bubblewrap {
			b.run("git worktree prune")
			b.Git("-C", "../sibling", "status")
			b.prints("git add -A; git status -s", "")
		}
	})
}

func TestGitInASubfolder(t *testing.T) {
	everywhere(t, func(b *box) {
		b.Write("app/b.txt", "b\n")
		b.repository()
		b.Write(".env", "hush")
		b.flags = []string{"--workspace", b.Path("app")}
		b.prints("echo c > b.txt; git commit -qam Second; git show --format= --name-status", "M\tapp/b.txt\n")
		b.denied("echo x > ../a.txt", "ask the owner")
		b.denied("cat ../.env", "")
		b.run(b.hook("../.git/hooks/pre-commit") + "; git config " + b.monitor())
		b.usersGitRunsNothing()
	})
}

func TestAPointerOpensNoOtherRepository(t *testing.T) {
	everywhere(t, func(b *box) {
		b.Git("init", "-q", "../other")
		b.Write("../other/.git/description", "hush")
		b.Write(".git", "gitdir: ../other/.git\n")
		b.denied("cat ../other/.git/description", "")
	})
}

func TestALaterCommandReachesADevServer(t *testing.T) {
	harness.Need(t, "perl")
	everywhere(t, func(b *box) {
		server := b.start(`perl -MIO::Socket::INET -e '$s = IO::Socket::INET->new(LocalAddr => "127.0.0.1", Listen => 5); open F, ">port"; print F $s->sockport; close F;
			while ($c = $s->accept) { print $c "served\n"; close $c }' & until [ -s port ]; do sleep 0.02; done`, nil)
		b.prints("cat < /dev/tcp/127.0.0.1/$(cat port)", "served\n")
		b.call("cancel_job", args{"job_id": server.JobID})
		if conn, err := net.Dial("tcp", "127.0.0.1:"+b.Read("port")); err == nil {
			b.t.Fatal("the server outlived its job", conn.Close())
		}
	})
}

func TestTheTemporaryFolderIsPrivateAndLasts(t *testing.T) {
	everywhere(t, func(b *box) {
		file := "/tmp/" + filepath.Base(filepath.Dir(b.Dir)) + ".txt"
		if b.backend == landlock {
			b.denied("echo x > "+file, "$TMPDIR")
			file = "$TMPDIR/x"
		}
		b.works("echo kept > " + file)
		b.reconfigure("")
		b.prints("cat "+file, "kept\n")
		if _, err := os.Stat(file); err == nil {
			b.t.Fatal("it is the machine's /tmp")
		}
		if b.backend == bubblewrap {
			b.works("cp /bin/echo /tmp/built")
			if j := b.finish(b.call("run_command", args{"argv": []string{"/tmp/built", "ran"}})); j.Stdout != "ran\n" {
				b.t.Fatalf("%+v", j)
			}
		}
		b.Write("../other/a", "")
		b.flags, b.server = []string{"--workspace", b.Path("../other")}, nil
		b.denied("cat "+file, "")
	})
}

func TestCommandsEndAsTheyDoOutside(t *testing.T) {
	everywhere(t, func(b *box) {
		for command, want := range map[string]string{
			"exit 137": "failed 137 ", "kill -KILL $$": "failed 137 SIGKILL", "kill -SEGV $$": "failed 139 SIGSEGV",
			"trap '' TERM; kill 0; exit 3": "failed 3 ", "yes | head -1; exit ${PIPESTATUS[0]}": "failed 141 ",
		} {
			if j := b.run(command); j.ExitCode == nil || fmt.Sprint(j.Status, " ", *j.ExitCode, " ", j.Signal) != want {
				b.t.Fatalf("%s: %+v", command, j)
			}
		}
		if j := b.run("sleep 99 & setsid sleep 99 & echo started"); j.Stdout != "started\n" || !strings.Contains(j.Note, "Ended 2 background") {
			b.t.Fatalf("%+v", j)
		}
		// A host may leave a descriptor open in its servers.
		server := b.gangway("stdio")
		left, err := os.Open(b.Home)
		harness.Check(b.t, err)
		defer left.Close()
		server.ExtraFiles = []*os.File{6: left}
		b.server = b.Connect(server)
		if j := b.finish(b.call("run_command", args{"command": "cat /dev/stdin > /dev/stdout; ls /proc/self/fd", "stdin": "in\n"})); j.Stdout != "in\n0\n1\n2\n3\n" {
			b.t.Fatalf("%+v", j)
		}
		if j := b.call("cancel_job", args{"job_id": b.start("trap 'echo tidied; exit' TERM", nil).JobID}); j.Status != "cancelled" || j.Stdout != "tidied\n" {
			b.t.Fatalf("%+v", j)
		}
		b.works("printf '#!/absent\\n' > script; chmod +x script")
		if j := b.finish(b.call("run_command", args{"argv": []string{"./script"}})); j.Reason != "start_failed" || !strings.Contains(j.Note, "interpreter") {
			b.t.Fatalf("%+v", j)
		}
	})
}

func TestATerminal(t *testing.T) {
	everywhere(t, func(b *box) {
		j := b.start("trap 'echo caught > /dev/tty; read line; echo $line > /dev/stderr; exit 5' INT; test -t 0 || exit", args{"interactive": true})
		for _, typed := range []string{"\x03", "typed\n"} {
			b.connect().OK("write_job", args{"job_id": j.JobID, "data": typed, "wait_ms": 0})
			harness.Eventually(b.t, "the command answers", func() bool {
				return strings.Contains(b.call("read_job", args{"job_id": j.JobID, "wait_ms": 0, "stdout_offset": 0}).Stdout, "caught")
			})
		}
		if j = b.finish(j); j.ExitCode == nil || *j.ExitCode != 5 || strings.Count(j.Stdout, "typed") != 2 {
			b.t.Fatalf("%+v", j)
		}
	})
}
