//go:build hosts

package hosts_test

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"gangway/e2e/harness"
)

// Codex's sandbox nests only for a user who is not root, which the offline tests otherwise are.
func TestRealCodexKeepsItsOwnSandboxForAnOrdinaryUser(t *testing.T) {
	eachAgent(t, named("codex"), func(t *testing.T, cli agentCLI) {
		harness.Need(t, "bwrap")
		script := inOrder(cli.write("hello.txt", "hello\n"), cli.shell("sh look.sh inside"), cli.risky("sh look.sh approved"), done())
		m := newAgentMachine(t, cli, script, "[sandbox]\nbackend = 'bubblewrap'\n")
		m.Write("look.sh", `touch "$XDG_CACHE_HOME/probe" && readlink /proc/self/ns/net > $1`)
		m.Git("add", ".")
		m.Git("commit", "-m", "Look around")
		d := delegator{m.Connect(asOrdinaryUser(m, harness.Binary(t), "stdio", "--profile", "full")), m, cli}

		id := d.begin(harness.Args{"goal": "Look around."})
		request, _ := d.pending(id, "approval")
		d.OK("respond_to_approval", harness.Args{"task_id": id, "request_id": request, "decision": "approve_once"})
		d.merge(id)

		d.Expect("hello.txt", "hello\n")
		network, err := os.Readlink("/proc/self/ns/net")
		harness.Check(t, err)
		d.Expect("approved", network+"\n")
		if inside := d.Read("inside"); !strings.HasPrefix(inside, "net:") || inside == d.Read("approved") {
			t.Errorf("an ordinary command has the network %q", inside)
		}
	})
}

func asOrdinaryUser(m *harness.Machine, argv ...string) *exec.Cmd {
	if m.Command("chown", "-R", "65534:65534", m.Dir).Run() == nil {
		harness.Check(m.T, os.Chmod(filepath.Dir(m.Dir), 0o755))
		argv = append(harness.AsNobody(m.T), argv...)
		return m.Command(argv[0], argv[1:]...)
	}
	// This is an ordinary user already, whom at most a namespace calls root.
	cmd := m.Command(argv[0], argv[1:]...)
	cmd.SysProcAttr = &syscall.SysProcAttr{
		Cloneflags:  syscall.CLONE_NEWUSER,
		UidMappings: []syscall.SysProcIDMap{{ContainerID: 1000, HostID: os.Getuid(), Size: 1}},
		GidMappings: []syscall.SysProcIDMap{{ContainerID: 1000, HostID: os.Getgid(), Size: 1}},
	}
	return cmd
}
