//go:build hosts

package sandbox

import (
	"crypto/rand"
	"errors"
	"fmt"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"gangway/e2e/harness"
)

func TestShellOutsideTheFence(t *testing.T) {
	everywhere(t, func(b *box) {
		b.Write("../home/.ssh/id_ed25519", "hush")
		b.Write("../home/notes.txt", "hush")
		b.Write("../state/kept", "hush")
		b.Write("../beside/file", "hush")
		b.config = "# hush\n"
		for _, command := range []string{
			"echo x > ../outside", "echo x > ~/outside", "echo x > " + b.State + "/outside",
			"cat ~/.ssh/id_ed25519", "cat ~/notes.txt", "cat " + b.State + "/kept", "cat " + b.State + "/ledger.sqlite",
		} {
			b.denied(command, "[sandbox] read or write")
		}
		for _, command := range []string{"cat ../config.toml", "cat ../beside/file", "ln -s ../beside/file link; cat link", "ln ../beside/file hard"} {
			b.denied(command, "")
		}
		b.absent("../outside", "../home/outside", "../state/outside")
		b.prints("echo inside > file; cat file", "inside\n")
	})
}

func TestNoCapabilities(t *testing.T) {
	everywhere(t, func(b *box) {
		b.prints("grep -E '^(Cap(Inh|Prm|Eff|Amb)|NoNewPrivs)' /proc/self/status | cut -f2 | sort -u", "0000000000000000\n1\n")
		if id := b.works("id -u"); b.root != (id == "0\n") {
			b.t.Fatalf("the user is %s", id)
		}
	})
}

func TestLimitedWorkspacesAreReadable(t *testing.T) {
	everywhere(t, func(b *box) {
		b.Write("../frozen/a", "frozen\n")
		b.Write("../frozen/.env", "hush")
		b.Write("../frozen/private/b", "hush")
		b.Write("../notes/a.md", "notes\n")
		b.config = "[workspaces.work]\npath = 'work'\n[workspaces.frozen]\npath = 'frozen'\nread_only = true\ndeny = ['private']\n" +
			"[workspaces.notes]\npath = 'notes'\nwritable = ['*.md']\n"
		for alias, name := range map[string]string{"frozen": "a", "notes": "a.md"} {
			j := b.finish(b.call("run_command", args{"workspace": alias, "command": "cat " + name + "; echo x >> " + name + " || touch new"}))
			if j.Status != "failed" || j.Stdout != alias+"\n" {
				b.t.Fatalf("%+v", j)
			}
			b.Expect("../"+alias+"/"+name, alias+"\n")
		}
		b.denied("cat ../frozen/.env", "[secrets] allow")
		b.denied("cat ../frozen/private/b", "deny list")
	})
}

func TestWhatLiesInsideAWritableWorkspace(t *testing.T) {
	for name, arrange := range map[string]func(*box) (command string){
		"state": func(b *box) string {
			b.Write("deep/state/kept", "hush")
			b.flags = []string{"--state-dir", b.Path("deep/state")}
			return "cat deep/state/kept || touch deep/state/new || mv deep moved"
		},
		"read-only workspace": func(b *box) string {
			b.Write("deep/frozen/a", "")
			b.config = "[workspaces.work]\npath = 'work'\n[workspaces.frozen]\npath = 'work/deep/frozen'\nread_only = true\n"
			return "touch deep/frozen/new || mv deep moved"
		},
		"home": func(b *box) string {
			b.Write("../home/.docker/config.json", "hush")
			b.Write("../home/.npmrc", "//localhost/:_authToken=hush\n")
			b.flags = []string{"--workspace", b.Home}
			return "cat .docker/config.json || grep Token .npmrc || echo x > .config/gangway/config.toml"
		},
	} {
		t.Run(name, func(t *testing.T) {
			everywhere(t, func(b *box) {
				if command := arrange(b); b.backend == landlock {
					b.connect().Fails("run_command", args{"command": "true"}, "unavailable/sandbox_too_weak")
				} else {
					b.denied(command, "ask the owner")
					b.works(`touch file "$XDG_CACHE_HOME/file" /tmp/file`)
				}
			})
		})
	}
}

func TestSecretsAreMasked(t *testing.T) {
	withMounts(t, func(b *box) {
		b.Write("testdata/tracked.pem", "public\n")
		b.Write("vault/tracked", "public\n")
		b.repository()
		odd := "caf\xe9 [1]/a b.key"
		for _, name := range []string{".env", "app/.env.local", "vault/untracked", "private/a", odd} {
			b.Write(name, "hush")
		}
		b.Write(".env.example", "public\n")
		b.Write("allowed.pem", "public\n")
		b.Write("node_modules/pkg/ca.pem", "public\n")
		b.config = "[workspaces.work]\npath = 'work'\ndeny = ['vault', 'private/**']\n[secrets]\nallow = ['allowed.pem']\n"
		for _, command := range []string{"cat .env", "cat app/.env.local", "cat vault/untracked", "cat private/a", "echo x > .env", "rm .env", "mv .env moved"} {
			b.denied(command, "[secrets] allow")
		}
		b.denied("cat caf*/*.key", "")
		b.denied("mv app moved", "ask the owner")
		b.prints("cat testdata/tracked.pem vault/tracked .env.example allowed.pem node_modules/pkg/ca.pem | uniq", "public\n")

		b.works("git stash -qu; git stash pop -q; git mv a.txt app/; git add -A; git commit -qm Second; git clean -qfd")
		if files := b.Git("ls-files"); files != ".env.example\nallowed.pem\napp/a.txt\nnode_modules/pkg/ca.pem\ntestdata/tracked.pem\nvault/tracked\n" {
			b.t.Fatalf("git has %q", files)
		}
		b.Expect(".env", "hush")

		// A name in the index is not the file in the index.
		b.works("git update-index --add --cacheinfo 100644,$(git hash-object -w --stdin </dev/null),.env")
		b.denied("cat .env", "[secrets] allow")
		b.Git("add", ".env")
		b.prints("wc -c < .env", "4\n")
	})
}

func TestANewSecretIsMaskedAtOnce(t *testing.T) {
	withMounts(t, func(b *box) {
		b.Write("a/b/c/file", "")
		folder, err := os.Stat(b.Path("a/b/c"))
		harness.Check(b.t, err)
		for i := range 6 {
			// The pause lets the folder's stamp be trusted.
			b.works(fmt.Sprint("sleep 0.", i%2))
			name := fmt.Sprintf("a/b/c/%d.key", i)
			b.Write(name, "hush")
			harness.Check(b.t, os.Chtimes(b.Path("a/b/c"), folder.ModTime(), folder.ModTime()))
			b.denied("cat "+name, "[secrets] allow")
		}
		harness.Check(b.t, os.Rename(b.Path("a"), b.Path("z")))
		b.denied("cat z/b/c/0.key", "[secrets] allow")
		b.absent("a")

		j := b.finish(b.call("start_job", args{"steps": []args{{"command": "echo hush > later.key"}}, "finally_steps": []args{{"command": "cat later.key"}}}))
		if j.Status != "failed" || j.Stdout != "" {
			b.t.Fatalf("%+v", j)
		}
	})
}

func TestOtherJobsAreOutOfReach(t *testing.T) {
	everywhere(t, func(b *box) {
		plan := b.call("start_job", args{
			"temporary_files": []args{{"name": "note", "content": "hush"}}, "wait_ms": 0,
			"steps": []args{{"command": `cat "$NOTE" > seen; echo "$NOTE" > path; ` + untilGo, "env": args{"NOTE": "{{temp:note}}", "MARK": "hush"}}},
		})
		harness.Eventually(b.t, "the plan runs", func() bool { return b.Exists("path") && b.Read("path") != "" })
		b.Expect("seen", "hush")
		b.denied(`cat "$(cat path)"`, "[sandbox] read")
		supervisor := b.Supervisor(plan.JobID)
		b.denied(fmt.Sprintf("cat /proc/%d/environ", supervisor), "")
		if b.backend == bubblewrap || b.abi >= 6 {
			b.denied(fmt.Sprintf("kill -0 %d", supervisor), "")
		}
		if b.backend == bubblewrap || b.abi >= 9 {
			b.denied(connectTo(b.t, filepath.Join(b.State, "jobs", plan.JobID, "control")), "")
		}
		b.Write("go", "")
		if j := b.finish(plan); j.Status != "succeeded" {
			b.t.Fatalf("%+v", j)
		}
	})
}

// connectTo is shell text that succeeds if a Unix socket takes a connection. @ starts an abstract name.
func connectTo(t *testing.T, address string) string {
	harness.Need(t, "perl")
	dir, name := filepath.Split(address)
	// From its folder, because an address is short.
	return fmt.Sprintf(`cd %s. && perl -MSocket -e '($a = shift) =~ s/^@/\0/; socket(S, AF_UNIX, SOCK_STREAM, 0); connect(S, pack("S", AF_UNIX) . $a) or die "$!\n"' %s`, dir, name)
}

func TestSocketsAreOutOfReach(t *testing.T) {
	everywhere(t, func(b *box) {
		// Not in /tmp, all of which takes connections under bubblewrap.
		harness.Binary(b.t)
		tools, err := os.MkdirTemp(filepath.Join(harness.Root(), ".cache", "test"), "")
		harness.Check(b.t, errors.Join(err, os.Chmod(tools, 0o755)))
		b.t.Cleanup(func() { _ = os.RemoveAll(tools) })
		b.config = "read = ['" + tools + "']\n"
		listen := func(address string) string {
			listener, err := net.Listen("unix", address)
			harness.Check(b.t, err)
			b.t.Cleanup(func() { _ = listener.Close() })
			if address[0] != '@' {
				harness.Check(b.t, os.Chmod(address, 0o777))
			}
			command := connectTo(b.t, address)
			if outside := b.Finish(b.Command("sh", "-c", command)); outside.Exit != 0 {
				b.t.Fatalf("it is out of reach without a sandbox too: %+v", outside)
			}
			return command
		}
		b.works(listen(b.Path("s")))
		if agent := listen(b.Path("../home/s")); b.backend == bubblewrap || b.abi >= 9 {
			b.denied(agent, "")
		}
		if readOnly := listen(filepath.Join(tools, "s")); b.abi >= 9 && !strings.HasPrefix(tools, "/tmp/") {
			b.denied(readOnly, "")
		}
		if abstract := listen("@gangway-test-" + rand.Text()); b.abi >= 6 {
			b.denied(abstract, "")
		}
	})
}

func TestTheOwnersKeys(t *testing.T) {
	everywhere(t, func(b *box) {
		web := httptest.NewServer(http.NotFoundHandler())
		defer web.Close()
		dial := "exec 3<>/dev/tcp/" + strings.Replace(web.Listener.Addr().String(), ":", "/", 1)
		b.Write("../home/data/a", "data\n")
		b.Write("../home/.ssh/id_ed25519", "hush")
		b.Write("../out/a", "")
		b.Env = append(b.Env, "PASSED=passed", "WITHHELD=hush")
		b.prints(dial+`; echo "$PASSED$WITHHELD"`, "\n")

		b.reconfigure("network = false\nread = ['~']\nwrite = ['out']\nenv = ['PASSED', 'GIVEN=given', 'GOCACHE=/own']\n")
		b.prints(`cat ~/data/a; echo "$PASSED $GIVEN $GOCACHE$WITHHELD" | tee ../out/a`, "data\npassed given /own\n")
		b.Expect("../out/a", "passed given /own\n")
		b.denied("echo x > ~/data/a", "[sandbox] read or write")
		b.denied("cat ~/.ssh/id_ed25519", "[sandbox] read")
		b.denied(dial, "[sandbox] network")
	})
}

func TestTheEnvironmentCannotActBeforeTheSandbox(t *testing.T) {
	everywhere(t, func(b *box) {
		// The loader of every program that gets these writes a file.
		b.finish(b.call("run_command", args{"argv": []string{"true"}, "env": args{"LD_DEBUG": "libs", "LD_DEBUG_OUTPUT": b.Path("../loader")}}))
		if written, _ := filepath.Glob(b.Path("../loader*")); len(written) > 0 {
			b.t.Fatal(written)
		}
	})
}

func TestAWorkspaceInSharedMemory(t *testing.T) {
	withMounts(t, func(b *box) {
		dir, err := os.MkdirTemp("/dev/shm", "gangway-test-")
		harness.Check(b.t, errors.Join(err, os.Chmod(dir, 0o777), os.WriteFile(filepath.Join(dir, ".env"), []byte("hush"), 0o644)))
		b.t.Cleanup(func() { _ = os.RemoveAll(dir) })
		b.flags = []string{"--workspace", dir}
		b.works("touch file")
		b.denied("cat .env", "[secrets] allow")
	})
}

func TestReadingEverythingStillHidesGangway(t *testing.T) {
	everywhere(t, func(b *box) {
		b.Write("../beside/file", "shown\n")
		b.Write("../state/kept", "hush")
		b.config = "read = ['/', 'beside']\n# hush\n"
		b.prints("cat ../beside/file; touch file", "shown\n")
		b.denied("cat ../state/kept || cat ../config.toml || touch ../beside/new", "")
	})
}
