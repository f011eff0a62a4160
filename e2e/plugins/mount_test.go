//go:build hosts

package plugins_test

import (
	"context"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"gangway/e2e/harness"
)

func TestAPluginIsAlikeOnEveryTransport(t *testing.T) {
	harness.OnEveryTransport(t, func(t *testing.T, via harness.Transport) {
		m := harness.NewMachine(t)
		m.Configure(fake(m, "p", "good"))
		var changes atomic.Int32
		s := via.Open(m, via.Revision, &mcp.ClientOptions{ToolListChangedHandler: func(context.Context, *mcp.ToolListChangedRequest) { changes.Add(1) }})
		if tool := awaitTool(s, "p_echo"); tool.Annotations.ReadOnlyHint || !*tool.Annotations.DestructiveHint {
			t.Errorf("the plugin's own annotations were believed: %s", encoded(tool))
		}

		const trace = "4bf92f3577b34da6a3ce929d0e0e4736"
		echo, err := s.CallTool(t.Context(), &mcp.CallToolParams{
			Name: "p_echo", Arguments: harness.Args{"machine": "lathe", "n": nil}, Meta: mcp.Meta{"traceparent": "00-" + trace + "-00f067aa0ba902b7-01"},
		})
		harness.Check(t, err)
		holds(t, echo.Content[0].(*mcp.TextContent).Text, `"name":"echo"`, `"arguments":{"machine":"lathe"}`, `"traceparent":"00-`+trace)
		holds(t, encoded(echo.StructuredContent), `{"tool":"echo"}`)
		holds(t, encoded(call(s, "p_blocks", nil).Content), `"first"},{"type":"image","mimeType":"image/png","data":"AQID"},{"type":"audio","mimeType":"audio/wav","data":"BAU="},`,
			`"uri":"demo://x"`, `"blob":"Bg=="`, `"last"},{"type":"text","text":"{\"truncated\":false}"}]`)
		s.Fails("p_echo", harness.Args{"n": "one"}, "invalid_request/invalid_arguments")
		s.Fails("p_echo", harness.Args{"other": 1}, "invalid_request/invalid_arguments")
		s.Fails("p_nothing", nil, "not_found/unknown_tool")

		says(s, "p_grow", nil)
		awaitTool(s, "p_grown")
		says(s, "p_grown", nil)
		if !strings.HasPrefix(via.Name, "gateway") {
			harness.Eventually(t, "the host to hear of the change", func() bool { return changes.Load() > 0 })
		}
	})
}

func TestAPluginStartsOnlyWhenItIsNeeded(t *testing.T) {
	t.Parallel()
	m := harness.NewMachine(t)
	m.Configure(fake(m, "p", "good"))
	first := m.Start()
	first.OK("server_info", nil)
	if len(starts(m, "p")) != 0 {
		t.Fatal("it started with the server")
	}
	awaitTool(first, "p_echo")
	second := m.Start()
	if listed(second, "p_echo") == nil || statusOf(second, "p", nil).Status != "running" {
		t.Error("another process does not see the tools, or that it runs")
	}
	harness.Check(t, first.Close())
	harness.Eventually(t, "it to be idle", func() bool { return statusOf(second, "p", nil).Status == "idle" })
	holds(t, m.Gangway("tools").Stdout, "p_echo", "list_plugins")
	if got := starts(m, "p"); len(got) != 1 {
		t.Errorf("listing started it again: %v", got)
	}

	records, _ := filepath.Glob(filepath.Join(m.State, "plugins", "*.json"))
	harness.Check(t, os.WriteFile(records[0], []byte("{torn"), 0o600))
	holds(t, m.Gangway("call", "p_blocks").Stdout, "first\n[3 bytes of image/png", "last\n")
}

func TestAnOpenSubscriptionDoesNotKeepTheServer(t *testing.T) {
	t.Parallel()
	m := harness.NewMachine(t)
	m.Configure(fake(m, "p", "good"))
	cmd := m.Command(harness.Binary(t), "stdio")
	cmd.Stdin = strings.NewReader(`{"jsonrpc":"2.0","id":1,"method":"subscriptions/listen","params":{"notifications":{"toolsListChanged":true},` +
		`"_meta":{"io.modelcontextprotocol/protocolVersion":"2026-07-28","io.modelcontextprotocol/clientCapabilities":{}}}}` + "\n")
	holds(t, m.Finish(cmd).Stdout, `"toolsListChanged":true`)
}

func TestOnlyTheOwnerSaysWhatAToolNeeds(t *testing.T) {
	t.Parallel()
	m := harness.NewMachine(t)
	m.Configure(fake(m, "p", "good", `profile = "review"`, `read_only = ["ec*"]`, `tools = ["echo", "status", "typo"]`) +
		fake(m, "q", "good") + fake(m, "r", "good", `profile = "review"`, `write_profile = "full"`))
	reviewer := m.Start("--profile", "review")
	if !awaitTool(reviewer, "p_echo").Annotations.ReadOnlyHint || listed(reviewer, "p_status") != nil {
		t.Error("a reviewer is shown the wrong tools")
	}
	says(reviewer, "p_echo", nil)
	reviewer.Fails("p_status", nil, "policy_denied/profile")
	reviewer.Fails("q_echo", nil, "policy_denied/profile")
	reviewer.Fails("list_plugins", harness.Args{"start": "q"}, "not_found/unknown_plugin")
	holds(t, encoded(statusOf(reviewer, "p", nil)), `"Tools":["p_echo"]`, "typo")
	if statusOf(reviewer, "q", nil).Name != "" || len(starts(m, "q")) > 0 {
		t.Error("a reviewer saw or started a plugin that it may not use")
	}
	editor := m.Start("--profile", "edit")
	says(editor, "p_status", nil)
	editor.Fails("p_env", nil, "not_found/unknown_tool")
	m.Start().Fails("r_echo", nil, "policy_denied/profile")
}

func TestAToolKeepsItsOwnMachineArgumentAmongSeveralMachines(t *testing.T) {
	t.Parallel()
	m, gateway := harness.NewMachine(t), harness.NewMachine(t).Gateway()
	m.Configure(fake(m, "p", "good"))
	gateway.Enrol("one", m)
	s := gateway.Dial(gateway.Token("owner"))
	awaitTool(s, "p_echo")
	both := harness.Args{"machine": "one", "tool_machine": "lathe"}
	holds(t, says(s, "p_echo", both), `"arguments":{"machine":"lathe"}`)
	gateway.Enrol("two", harness.NewMachine(t))
	awaitTool(s, "list_machines")
	holds(t, encoded(listed(s, "p_echo").InputSchema), `"tool_machine":{"type":"string"}`, `"required":["machine"]`)
	holds(t, says(s, "p_echo", both), `"arguments":{"machine":"lathe"}`)
	holds(t, says(s, "p_echo", harness.Args{"machine": "one"}), `"arguments":{}`)
}

func TestCredentialsReachThePluginAndNoCaller(t *testing.T) {
	t.Parallel()
	const value, written, inherited = "correct-horse-battery", "staple-in-the-file", "not-for-plugins"
	m := harness.NewMachine(t)
	m.Env = append(m.Env, "OTHER="+inherited)
	env := `env = { LOGIN = "is {{resource:login}}", API_TOKEN = "` + written + `", PLAIN = "as it is" }`
	m.Configure(fake(m, "p", "good", env) + fake(m, "dead", "dead", env))
	m.AddResource("login", value)
	s := m.Start()
	seen := encoded(call(s, "p_env", nil)) + encoded(s.Fails("p_fail", nil, "execution_failed/plugin_error"))
	s.Fails("dead_echo", nil, "unavailable/plugin_unavailable")
	seen += encoded(statusOf(s, "dead", nil))
	holds(t, seen, "LOGIN=is ", "PLAIN=as it is", "refused is ", "no login for is ")
	records, _ := filepath.Glob(filepath.Join(m.State, "plugins", "*.json"))
	for _, record := range records {
		saved, err := os.ReadFile(record)
		harness.Check(t, err)
		seen += string(saved)
	}
	events := ""
	harness.Eventually(t, "the calls to be recorded", func() bool {
		events = m.Gangway("events", "--json").Stdout
		return strings.Contains(events, "plugin_unavailable")
	})
	harness.Lacks(t, seen+events+m.Gangway("call", "dead_echo").Stderr, value, written, inherited, "{{resource")

	m.AddResource("login", "another-value", "--replace")
	if says(s, "p_echo", nil); len(starts(m, "p")) != 2 {
		t.Errorf("a new value did not restart it: %v", starts(m, "p"))
	}
	m.Gangway("resource", "remove", "login")
	holds(t, s.Fails("p_echo", nil, "unavailable/plugin_unavailable").Message, `no resource called "login"`)
}

func TestABadTableNamesItsLine(t *testing.T) {
	t.Parallel()
	m := harness.NewMachine(t)
	for table, want := range map[string]string{
		"[plugins.p]":                                         ":1: plugins.p: needs a command",
		"[plugins.'a.b']\ncommand = ['x']":                    ":1: plugins.a.b: ",
		"[plugins.p]\ncommand = ['x']\nprofile = 'root'":      ":3: plugins.p.profile",
		"[plugins.p]\ncommand = ['x']\ntools = ['[']":         ":3: plugins.p.tools",
		"[plugins.p]\ncommand = ['x']\ntimeout = 5":           `:3: unknown key "plugins.p.timeout"`,
		"[plugins.p]\nurl = 'ftp://127.0.0.1'":                ":2: plugins.p.url",
		"[plugins.p]\nurl = 'http://127.0.0.1'\nenv.A = 'b'":  ":3: plugins.p.env",
		"[plugins.p]\nurl = 'http://127.0.0.1'\ncommand = []": ":3: plugins.p.command",
	} {
		m.Configure(table)
		holds(t, m.Gangway("tools").Stderr, want)
	}
}
