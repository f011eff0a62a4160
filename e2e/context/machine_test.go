package context

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"gangway/e2e/harness"
	"gangway/internal/health"
	"gangway/internal/tool"
)

func toolNames(t *testing.T, s *harness.Server) (names []string) {
	listing, err := s.ListTools(t.Context(), nil)
	harness.Check(t, err)
	for _, listed := range listing.Tools {
		names = append(names, listed.Name)
	}
	return names
}

func TestServerInfo(t *testing.T) {
	m := harness.NewMachine(t)
	type info struct {
		Ready         bool
		Authorization struct {
			Role, Account string
			Policy        struct{ Write, Execute bool } `json:"effective_policy"`
			Tools         []string                      `json:"effective_tools"`
		}
		Daemon     struct{ Policy struct{ Profile string } }
		Workspaces []struct {
			Alias   string
			Missing bool
		}
		Capacity []tool.LaneLoad
		Limits   map[string]int
		Delivery map[string]int `json:"tool_delivery"`
	}
	for profile, want := range map[string]string{"review": "reviewer{false false}", "edit": "editor{true false}", "agent": "operator{true true}", "full": "owner{true true}"} {
		s := m.Start("--profile", profile, "--workspace", "gone=absent", "--workspace", ".")
		var summary, full info
		s.OK("server_info", nil).Decode(&summary)
		s.OK("server_info", args{"detail": "full"}).Decode(&full)
		expect(t, "role", summary.Authorization.Role+fmt.Sprint(summary.Authorization.Policy), want)
		expect(t, "ceiling", summary.Daemon.Policy.Profile, profile)
		expect(t, "workspaces", fmt.Sprint(summary.Ready, summary.Workspaces), "true [{gone true} {work false}]")
		expect(t, "its own lane", summary.Capacity[tool.Control].Running, 1)
		expect(t, "limits", fmt.Sprint(summary.Limits["wait_ms"], summary.Delivery["schema_generation"]), fmt.Sprint(50_000, tool.SchemaGeneration))
		expect(t, "a summary", fmt.Sprint(summary.Authorization.Account, summary.Authorization.Tools), "[]")
		expect(t, "tools", fmt.Sprint(full.Authorization.Tools), fmt.Sprint(toolNames(t, s)))
	}
	expect(t, "always on", fmt.Sprint(toolNames(t, m.Start("--toolsets", ""))), "[server_info diagnose_runtime]")
}

// statuses also checks that whatever is not well has a remedy.
func statuses(t *testing.T, text string) map[string]health.Status {
	t.Helper()
	var report health.Report
	harness.Check(t, json.Unmarshal([]byte(text), &report))
	found := map[string]health.Status{}
	for _, check := range report.Checks {
		if found[check.Name] = check.Status; check.Detail == "" || (check.Remedy == "") != (check.Status == health.OK) {
			t.Errorf("incomplete: %+v", check)
		}
	}
	return found
}

// onlyOnPath keeps the hosts of the real machine out of sight.
func onlyOnPath(m *harness.Machine, programs ...string) {
	dir := m.T.TempDir()
	for _, program := range programs {
		harness.Check(m.T, os.Symlink(harness.Need(m.T, program), filepath.Join(dir, program)))
	}
	m.Env = append(m.Env, "PATH="+dir)
}

func TestDoctor(t *testing.T) {
	harness.Slow(t)
	for name, c := range map[string]struct {
		arrange func(*harness.Machine)
		flags   []string
		want    string
		exit    int
	}{
		"healthy": {want: "config=ok state=ok ledger=ok workspace:work=ok files=ok git=ok process=ok host=warn"},
		"optional program": {
			arrange: func(m *harness.Machine) { m.Configure("[commands.x]\nargv = ['no-such-program']") }, want: "command:x=warn"},
		"no author": {
			arrange: func(m *harness.Machine) { m.Write("../home/.gitconfig", "[user]\nuseConfigOnly = true\n") }, want: "git=warn"},
		"broken gitconfig": {
			arrange: func(m *harness.Machine) { m.Write("../home/.gitconfig", "[user") }, want: "git=fail", exit: 1},
		"no git": {
			arrange: func(m *harness.Machine) { onlyOnPath(m, "sh") }, want: "git=fail process=ok", exit: 1},
		"no git, none wanted": {
			arrange: func(m *harness.Machine) { onlyOnPath(m, "sh") }, flags: []string{"--toolsets", "files"}, want: "git=warn"},
		"broken config": {
			arrange: func(m *harness.Machine) { m.Configure("profil = 'edit'") }, want: "config=fail git=ok ledger=ok", exit: 1},
		"bad flag": {flags: []string{"--profile", "root"}, want: "config=fail", exit: 1},
		"state is a file": {
			arrange: func(m *harness.Machine) { m.Write("../state", "") }, want: "state=fail ledger=fail process=fail git=ok", exit: 1},
		"damaged ledger": {
			arrange: func(m *harness.Machine) { m.Write("../state/ledger.sqlite", strings.Repeat("junk", 2000)) }, want: "state=ok ledger=fail", exit: 1},
		"no temporary folder": {
			arrange: func(m *harness.Machine) { m.Env = append(m.Env, "TMPDIR="+m.Path("absent")) }, want: "files=fail", exit: 1},
		"one workspace missing":   {flags: []string{"--workspace", ".", "--workspace", "gone"}, want: "workspace:work=ok workspace:gone=warn"},
		"every workspace missing": {flags: []string{"--workspace", "gone"}, want: "workspace:gone=fail", exit: 1},
		"hosts": {
			arrange: func(m *harness.Machine) {
				m.Write("../home/.codex/config.toml", fmt.Sprintf("[mcp_servers.gangway]\ncommand = '%s'\n", harness.Binary(m.T)))
				m.Write("../home/.cursor/mcp.json", `{"mcpServers":{"gangway":{"command":"/moved/gangway"}}}`)
				m.Write("../home/.gemini/settings.json", "{}")
				m.Write("../home/.claude.json", "{")
			}, want: "host:codex=ok host:cursor=fail host:gemini=warn host:claude-code=warn", exit: 1},
	} {
		t.Run(name, func(t *testing.T) {
			m := harness.NewMachine(t)
			if onlyOnPath(m, "git", "sh"); c.arrange != nil {
				c.arrange(m)
			}
			output := m.Gangway(append([]string{"doctor", "--json"}, c.flags...)...)
			found := statuses(t, output.Stdout)
			for pair := range strings.FieldsSeq(c.want) {
				check, want, _ := strings.Cut(pair, "=")
				expect(t, check+" in "+output.Stdout, string(found[check]), want)
			}
			expect(t, "exit of "+output.Stdout, output.Exit, c.exit)
			left, err := os.ReadDir(m.Work)
			harness.Check(t, err)
			expect(t, "files left in the workspace", len(left), 0)
		})
	}
}

func TestDiagnoseRuntime(t *testing.T) {
	m := harness.NewMachine(t)
	m.Configure("")
	agent, reviewer := m.Start(), m.Start("--profile", "review")
	found := statuses(t, agent.OK("diagnose_runtime", nil).JSON)
	delete(found, "shell:pwsh") // It is optional.
	delete(found, "sandbox")    // It depends on the kernel, and e2e/sandbox tests it.
	expect(t, "an operator", fmt.Sprint(found), "map[config:ok files:ok git:ok ledger:ok process:ok shell:ok shell:bash:ok shell:sh:ok state:ok workspace:work:ok]")
	expect(t, "a reviewer starts no job", statuses(t, reviewer.OK("diagnose_runtime", nil).JSON)["process"], "")

	m.Write("../config.toml", "\nprofil = 'edit'")
	m.Write("../home/.gitconfig", "[user")
	reply := agent.OK("diagnose_runtime", nil)
	expect(t, "broken since the start", fmt.Sprint(reply.Fields["ok"], " ", statuses(t, reply.JSON)["config"]), "false fail")
	expect(t, "a host path in "+reply.JSON, strings.Contains(reply.JSON, m.Dir), false)
	text := m.Gangway("doctor").Stdout
	expect(t, "doctor names the line in "+text, strings.Contains(text, "config.toml:2") && strings.Contains(text, "Remedy: "), true)
}

func TestAnUnusableLedgerIsExplained(t *testing.T) {
	m := harness.NewMachine(t)
	m.Write("../state/ledger.sqlite", strings.Repeat("junk", 2000))
	s := m.Start()
	s.OK("server_info", nil)
	expect(t, "ledger", statuses(t, s.OK("diagnose_runtime", nil).JSON)["ledger"], health.Fail)
	output := m.Gangway("status")
	expect(t, output.Stdout, output.Exit == 1 && strings.Contains(output.Stdout, "damaged") && strings.Contains(output.Stdout, m.Work), true)
}

func TestStatus(t *testing.T) {
	m := harness.NewMachine(t)
	fresh := m.Gangway("status", "--profile", "edit", "--workspace", "gone")
	expect(t, fresh.Stdout, fresh.Exit == 0 && strings.Contains(fresh.Stdout, "edit") && strings.Contains(fresh.Stdout, "(missing)"), true)
	expect(t, "looking makes no state", m.Exists("../state"), false)

	s := m.Start()
	job := s.OK("run_command", args{"command": "sleep 60 # \x1b[2J", "wait_ms": 1}).Field("job_id")
	defer s.OK("cancel_job", args{"job_id": job})
	change := s.OK("write_file", args{"path": "a.txt", "content": "a"}).Field("change_id")
	var status struct {
		Profile string
		Jobs    []map[string]any `json:"running_jobs"`
		Calls   []map[string]any `json:"recent_calls"`
		Changes []map[string]any `json:"recent_changes"`
	}
	harness.Check(t, json.Unmarshal([]byte(m.Gangway("status", "--json").Stdout), &status))
	expect(t, "status", fmt.Sprint([]any{status.Profile, status.Jobs[0]["job_id"], status.Changes[0]["change_id"], status.Calls[0]["tool"]}),
		fmt.Sprint([]any{"agent", job, change, "write_file"}))
	text := m.Gangway("status").Stdout
	expect(t, text, slices.ContainsFunc([]string{job, change, "run_command", m.State}, func(part string) bool { return !strings.Contains(text, part) }), false)
	expect(t, "escape codes", strings.Contains(text, "\x1b"), false)
}
