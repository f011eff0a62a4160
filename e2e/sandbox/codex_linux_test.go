//go:build hosts

package sandbox

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"gangway/e2e/harness"
	"gangway/e2e/hosts/model"
	"gangway/e2e/hosts/offline"
	"gangway/internal/workspace"
)

func TestCodexNestsItsSandboxWhereNothingIsMasked(t *testing.T) {
	// Each sandbox counts processes anew, and Landlock shows the machine's first.
	const probe = `if grep -q codex /proc/1/cmdline && ! grep -q "enter-[s]andbox" /proc/1/cmdline; then echo nested; else echo alone; fi >seen; cat .env >>seen; git commit -qam Mine || echo refused >>seen`
	offline.Run(t, func() {
		programs := filepath.Join(harness.Root(), "e2e", "hosts", "node_modules", ".bin")
		if _, err := os.Stat(filepath.Join(programs, "codex")); err != nil {
			harness.Lacking(t, "Codex is not installed; scripts/test installs it")
		}
		t.Setenv("PATH", workspace.RealPath(programs)+":"+filepath.Dir(workspace.RealPath(harness.Need(t, "node")))+":"+workspace.RealPath(filepath.Dir(programs))+":"+os.Getenv("PATH"))
		api := model.Start(t, func(turn model.Turn) (model.Step, error) {
			if len(turn.Results) == 0 {
				return model.Step{Tool: "exec_command", Input: args{"cmd": probe}}, nil
			}
			return model.Step{Say: "Done."}, nil
		})
		for _, c := range []struct{ name, backend, copyIn, want string }{
			{"plain", bubblewrap, "", "nested"},
			{"masked", bubblewrap, "'.env'", "alone"},
			{"landlock", landlock, "", "alone"},
		} {
			t.Run(c.name, func(t *testing.T) {
				b := newBox(t, c.backend, false)
				b.Write(".gitignore", ".env\n")
				b.repository()
				b.Write(".env", "hush")
				b.flags, b.config = []string{"--toolsets", "agents"}, "[agents]\ncopy_in = ["+c.copyIn+"]\n"
				b.Env = append(append(b.Env, offline.ProxyEnv(t)...), "SCRIPTED_KEY=dummy")
				b.Write("../home/.codex/config.toml", `model_provider = "scripted"
analytics.enabled = false
[model_providers.scripted]
name = "scripted"
base_url = "`+api.URL+`/v1"
env_key = "SCRIPTED_KEY"
wire_api = "responses"
`)
				s := b.Connect(b.unprivileged("stdio"))
				id := s.Task("create_task", args{"goal": "Look around.", "start": true, "worker_profile": "codex"}).Task.ID
				seen, err := os.ReadFile(filepath.Join(s.Ends(id, "completed").Task.Worktree, "seen"))
				if want := c.want + "\nrefused\n"; string(seen) != want {
					t.Fatalf("saw %q (%v), want %q", seen, err, want)
				}
			})
		}
	})
}

// unprivileged also works for the root of a user namespace, which has no other user to become.
func (b *box) unprivileged(arguments ...string) *exec.Cmd {
	if ids, _ := os.ReadFile("/proc/self/uid_map"); !strings.HasSuffix(string(ids), " 1\n") {
		return b.gangway(arguments...)
	}
	b.root = true
	cmd := b.gangway(arguments...)
	mapping := []syscall.SysProcIDMap{{ContainerID: 1000, Size: 1}}
	cmd.SysProcAttr = &syscall.SysProcAttr{Cloneflags: syscall.CLONE_NEWUSER, UidMappings: mapping, GidMappings: mapping}
	return cmd
}
