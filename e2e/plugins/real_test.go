//go:build hosts

package plugins_test

import (
	"context"
	"fmt"
	"net"
	"net/http"
	"net/http/httputil"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"gangway/e2e/harness"
)

func scriptOf(t *testing.T, name string) string {
	script := filepath.Join(harness.Root(), "e2e/hosts/node_modules/@modelcontextprotocol", name, "dist/index.js")
	if _, err := os.Stat(script); err != nil {
		harness.Lacking(t, name+", which scripts/test installs")
	}
	return script
}

func reference(t *testing.T, name, argument string) string {
	return fmt.Sprintf("command = [%q, %q, %q]\n", harness.Need(t, "node"), scriptOf(t, name), argument)
}

// listenEverything gives the server a socket file behind a loopback proxy, since a port would be on every interface.
func listenEverything(m *harness.Machine, t *testing.T, transport string) (address string) {
	socket := filepath.Join(m.Dir, "everything.sock")
	server := m.Command(harness.Need(t, "node"), scriptOf(t, "server-everything"), transport)
	server.Env, server.Dir = append(slices.Clone(m.Env), "PORT="+filepath.Base(socket)), m.Dir
	harness.Check(t, server.Start())
	t.Cleanup(func() { _, _ = server.Process.Kill(), server.Wait() })
	// A socket's path is limited, so it is dialled by a short link.
	short, err := os.MkdirTemp("", "gw")
	harness.Check(t, err)
	t.Cleanup(func() { _ = os.RemoveAll(short) })
	harness.Check(t, os.Symlink(socket, filepath.Join(short, "s")))
	dial := func(ctx context.Context, _, _ string) (net.Conn, error) {
		return new(net.Dialer).DialContext(ctx, "unix", filepath.Join(short, "s"))
	}
	harness.Eventually(t, "it to listen", func() bool {
		connection, err := dial(t.Context(), "", "")
		return err == nil && connection.Close() == nil
	})
	return listen(t, &httputil.ReverseProxy{
		Rewrite:   func(r *httputil.ProxyRequest) { r.Out.URL.Scheme, r.Out.URL.Host = "http", r.In.Host },
		Transport: &http.Transport{DialContext: dial},
	})
}

func TestARealPluginWorksOverBothHTTPTransports(t *testing.T) {
	t.Parallel()
	for transport, path := range map[string]string{"streamableHttp": "/mcp", "sse": "/sse"} {
		t.Run(transport, func(t *testing.T) {
			t.Parallel()
			m := harness.NewMachine(t)
			m.Configure(fmt.Sprintf("[plugins.all]\nurl = '%s%s'\n[plugins.lost]\nurl = '%[1]s/typo'", listenEverything(m, t, transport), path))
			s := m.Start()
			holds(t, says(s, "all_echo", harness.Args{"message": "héllo"}), "Echo: héllo")
			holds(t, encoded(call(s, "all_get-tiny-image", nil)), `"type":"image"`)
			holds(t, says(s, "all_trigger-long-running-operation", harness.Args{"duration": 0.1, "steps": 2}), "completed")
			holds(t, s.Fails("lost_echo", nil, "unavailable/plugin_unavailable").Message, "HTTP 404")
		})
	}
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
