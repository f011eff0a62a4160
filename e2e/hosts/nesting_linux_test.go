//go:build hosts

package hosts_test

import (
	"os"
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
		m.Write("look.sh", `touch "$XDG_CACHE_HOME/probe" && echo "$1 network off: ${CODEX_SANDBOX_NETWORK_DISABLED:-0}" >> seen`)
		m.Git("add", ".")
		m.Git("commit", "-m", "Look around")
		server := m.Command(harness.Binary(t), "stdio", "--profile", "full")
		server.SysProcAttr = &syscall.SysProcAttr{
			Cloneflags:  syscall.CLONE_NEWUSER,
			UidMappings: []syscall.SysProcIDMap{{ContainerID: 1000, HostID: os.Getuid(), Size: 1}},
			GidMappings: []syscall.SysProcIDMap{{ContainerID: 1000, HostID: os.Getgid(), Size: 1}},
		}
		d := delegator{m.Connect(server), m, cli}

		id := d.begin(harness.Args{"goal": "Look around."})
		request, _ := d.pending(id, "approval")
		d.OK("respond_to_approval", harness.Args{"task_id": id, "request_id": request, "decision": "approve_once"})
		d.merge(id)

		d.Expect("hello.txt", "hello\n")
		d.Expect("seen", "inside network off: 1\napproved network off: 0\n")
	})
}
