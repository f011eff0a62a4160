//go:build hosts

package plugins_test

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"gangway/e2e/harness"
)

func reference(t *testing.T, name, argument string) string {
	script := filepath.Join(harness.Root(), "e2e/hosts/node_modules/@modelcontextprotocol", name, "dist/index.js")
	if _, err := os.Stat(script); err != nil {
		harness.Lacking(t, name+", which scripts/test installs")
	}
	return fmt.Sprintf("command = [%q, %q, %q]\n", harness.Need(t, "node"), script, argument)
}

func TestRealPluginsWorkBesideADeadOne(t *testing.T) {
	t.Parallel()
	for name, open := range map[string]func(*harness.Machine) (owner, reviewer *harness.Server, refusal string){
		"locally": func(m *harness.Machine) (_, _ *harness.Server, _ string) {
			return m.Start(), m.Start("--profile", "review"), "policy_denied/profile"
		},
		"through the gateway": func(m *harness.Machine) (_, _ *harness.Server, _ string) {
			front := harness.NewMachine(m.T)
			gateway := front.Gateway()
			gateway.Enrol("only", m)
			addReviewer(front, gateway)
			return gateway.Dial(gateway.Token("owner")), gateway.Dial(gateway.Token("reader")), "authorization_denied/role"
		},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			m := harness.NewMachine(t)
			m.Configure("[plugins.all]\n" + reference(t, "server-everything", "stdio") + fake(m, "dead", "dead") +
				"[plugins.fs]\nprofile = 'review'\nread_only = ['read_*']\n" + reference(t, "server-filesystem", m.Work))
			owner, reviewer, refusal := open(m)
			owner.Fails("dead_echo", nil, "unavailable/plugin_unavailable")
			holds(t, says(owner, "all_echo", harness.Args{"message": "héllo"}), "Echo: héllo")
			holds(t, says(owner, "all_get-sum", harness.Args{"a": 2, "b": 3}), "5")
			holds(t, encoded(call(owner, "all_get-tiny-image", nil)), `"type":"image"`)
			holds(t, encoded(call(owner, "all_get-structured-content", harness.Args{"location": "Chicago"}).StructuredContent), "temperature")
			owner.Fails("all_get-sum", harness.Args{"a": 2}, "invalid_request/invalid_arguments")

			note := m.Path("note.txt")
			says(owner, "fs_write_file", harness.Args{"path": note, "content": "by the owner"})
			holds(t, says(reviewer, "fs_read_text_file", harness.Args{"path": note}), "by the owner")
			reviewer.Fails("fs_write_file", harness.Args{"path": note, "content": "by a reviewer"}, refusal)
			// This one calls itself read-only, which counts for nothing.
			reviewer.Fails("fs_list_directory", harness.Args{"path": m.Work}, refusal)
			m.Expect("note.txt", "by the owner")
			if awaitTool(reviewer, "fs_read_text_file"); listed(reviewer, "fs_write_file") != nil || listed(reviewer, "all_echo") != nil {
				t.Error("a reviewer is shown what it cannot call")
			}
			for plugin, want := range map[string]string{"all": "running", "fs": "running", "dead": "failed"} {
				if got := statusOf(owner, plugin, harness.Args{"start": plugin}); got.Status != want || got.Problems != nil {
					t.Errorf("%+v", got)
				}
			}
		})
	}
}

func addReviewer(front *harness.Machine, gateway *harness.Gateway) {
	cmd := front.Command(harness.Binary(front.T), "account", "add", "reader", "--role", "reviewer", "--password-stdin")
	cmd.Stdin = strings.NewReader("a long enough password")
	if out := front.Finish(cmd); out.Exit != 0 {
		front.T.Fatal(out.Stderr)
	}
	gateway.Admin("machine", "grant", "only", "reader")
}
