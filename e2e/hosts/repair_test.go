//go:build hosts

package hosts_test

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"

	"gangway/e2e/harness"
	"gangway/e2e/hosts/model"
	"gangway/e2e/hosts/offline"
	"gangway/internal/store"
)

const (
	prompt  = "The tests of this list fail after Remove. Fix that, and commit."
	subject = "Count a removed element once"
)

func TestHostRepairsABugInFiveCalls(t *testing.T) {
	for name, host := range map[string]func(*testing.T, *harness.Machine, *model.API) string{
		"codex-functions":  codex(`model = "scripted"`, setUp),
		"codex-javascript": codex("", setUp),
		"claude-code":      claudeCode(setUp),
		"codex-http":       codex(`model = "scripted"`, addURL),
		"claude-code-http": claudeCode(addURL),
	} {
		t.Run(name, func(t *testing.T) {
			offline.Run(t, func() {
				m := newMachine(t)
				original := seedBug(m)
				if before := m.Finish(m.Command("go", "test", "./...")); !strings.Contains(before.Stdout, "--- FAIL: TestRemove") {
					t.Fatalf("the seeded bug does not show: %+v", before)
				}

				said := host(t, m, model.Start(t, repairScript()))

				m.Expect("list/list.go", original)
				run(m, "go", "test", "./...")
				if log := m.Git("log", "--format=%s"); log != subject+"\nAdd the list\n" {
					t.Errorf("the history is %q", log)
				}
				if files, status := m.Git("show", "--name-only", "--format="), m.Git("status", "--porcelain"); files != "list/list.go\n" || status != "?? notes.txt\n" {
					t.Errorf("committed %q, and left %q", files, status)
				}
				if head := m.Git("rev-parse", "HEAD")[:7]; !strings.Contains(said, "Fixed in "+head) {
					t.Errorf("the host did not report commit %s:\n%s", head, said)
				}
				expectCalls(m, "search_text", "read_file", "edit_file", "run_command", "git_commit")
			})
		})
	}
}

// seedBug commits a broken copy of container/list, and returns the sound source.
func seedBug(m *harness.Machine) string {
	printed, err := exec.Command("go", "env", "GOROOT", "GOCACHE").Output()
	harness.Check(m.T, err)
	goroot, cache, _ := strings.Cut(strings.TrimSpace(string(printed)), "\n")
	for _, name := range []string{"list.go", "list_test.go"} {
		source, err := os.ReadFile(filepath.Join(goroot, "src", "container", "list", name))
		harness.Check(m.T, err)
		m.Write("list/"+name, string(source))
	}
	original := m.Read("list/list.go")
	m.Write("list/list.go", strings.Replace(original, "l.len--", "l.len -= 2", 1))
	m.Write("go.mod", "module example.com/containers\n\ngo 1.26\n")
	m.Git("init")
	m.Git("add", ".")
	m.Git("commit", "-m", "Add the list")
	m.Write("notes.txt", "Not for the commit.\n")
	// Settings in the scratch home reach commands whatever their environment.
	// With a cold cache, each host would compile the standard library.
	run(m, "go", "telemetry", "off")
	run(m, "go", "env", "-w", "GOCACHE="+cache, "CGO_ENABLED=0", "GOTOOLCHAIN=local", "GOPROXY=off")
	m.Write("../home/.config/gangway/config.toml", "[sandbox]\nwrite = ['"+cache+"']\nenv = ['GOCACHE="+cache+"']\n")
	return original
}

// repairScript knows the symptom and nothing else. The file, the line, the wrong
// text, the verdict and the commit each come from the result before.
func repairScript() model.Script {
	var path string
	call := func(tool string, input map[string]any) (model.Step, error) {
		return model.Step{Server: "gangway", Tool: tool, Input: input}, nil
	}
	steps := []struct {
		expect string
		then   func(found []string) (model.Step, error)
	}{
		{`([\w/]+\.go):(\d+):func \(l \*List\) remove\(`, func(found []string) (model.Step, error) {
			line, _ := strconv.Atoi(found[2])
			path = found[1]
			return call("read_file", map[string]any{"path": path, "start_line": line, "end_line": line + 8})
		}},
		{`l\.len -= \d+`, func(found []string) (model.Step, error) {
			return call("edit_file", map[string]any{"path": path, "edits": []map[string]string{{"old_text": found[0], "new_text": "l.len--"}}})
		}},
		{`\+(\\+t|\t)l\.len--`, func([]string) (model.Step, error) {
			return call("run_command", map[string]any{"command": "go test ./...", "wait_ms": 50_000})
		}},
		{`"exit_code":\s*0\b`, func([]string) (model.Step, error) {
			return call("git_commit", map[string]any{"message": subject, "paths": []string{path}})
		}},
		{`"commit":\s*"([0-9a-f]{7,})"`, func(found []string) (model.Step, error) {
			return model.Step{Say: "Fixed in " + found[1]}, nil
		}},
	}
	return func(turn model.Turn) (model.Step, error) {
		done := len(turn.Results)
		if done == 0 {
			if !strings.Contains(turn.Request, "git_commit with `paths` (it stages them)") {
				return model.Step{}, errors.New("the server's instructions did not reach the model")
			}
			return call("search_text", map[string]any{"query": "func (l *List) remove("})
		}
		step, result := steps[done-1], turn.Results[done-1]
		if found := regexp.MustCompile(step.expect).FindStringSubmatch(result); found != nil {
			return step.then(found)
		}
		return model.Step{}, fmt.Errorf("no %s in %q", step.expect, result)
	}
}

func expectCalls(m *harness.Machine, want ...string) {
	ledger := store.New(m.State)
	defer ledger.Close()
	calls, err := ledger.RecentCalls(m.T.Context(), 100)
	harness.Check(m.T, err)
	var got []string
	for _, call := range slices.Backward(calls) {
		// Claude Code lists resources when it connects.
		if !strings.HasSuffix(call.Transport, "/resources") {
			got = append(got, call.Tool)
		}
		if call.Status != store.CallSucceeded {
			m.T.Errorf("the ledger has %+v", call)
		}
	}
	if !slices.Equal(got, want) {
		m.T.Errorf("the ledger has the calls %v, want %v", got, want)
	}
}

// codex calls tools as functions under a model that it does not know, and from JavaScript under its default one.
func codex(modelSetting string, register registration) func(*testing.T, *harness.Machine, *model.API) string {
	return func(t *testing.T, m *harness.Machine, api *model.API) string {
		m.Env = append(m.Env, "SCRIPTED_KEY=dummy")
		m.Write("../home/.codex/config.toml", codexSettings(modelSetting, api.URL))
		register(t, m, "codex")
		// Nobody is there to approve a call, and setup leaves that choice to the user.
		return run(m, node(t), installed(t, "@openai/codex/bin/codex.js"), "exec", "--ephemeral",
			"-c", `mcp_servers.gangway.default_tools_approval_mode="approve"`, "-c", "mcp_servers.gangway.required=true",
			"-c", "mcp_servers.gangway.startup_timeout_sec=60", prompt).Stdout
	}
}

func codexSettings(modelSetting, url string) string {
	return modelSetting + `
model_provider = "scripted"
check_for_update_on_startup = false
analytics.enabled = false
feedback.enabled = false
features = { plugins = false, apps = false, unbounded_connection_retries = false }

[model_providers.scripted]
name = "scripted"
base_url = "` + url + `/v1"
env_key = "SCRIPTED_KEY"
wire_api = "responses"
request_max_retries = 0
stream_max_retries = 0
`
}

func claudeCode(register registration) func(*testing.T, *harness.Machine, *model.API) string {
	return func(t *testing.T, m *harness.Machine, api *model.API) string {
		m.Env = append(m.Env, "ANTHROPIC_BASE_URL="+api.URL, "ANTHROPIC_API_KEY=dummy", "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC=1",
			"DISABLE_TELEMETRY=1", "DISABLE_ERROR_REPORTING=1", "DISABLE_AUTOUPDATER=1")
		// On a busy machine it would otherwise ask the model before its servers have connected.
		m.Env = append(m.Env, "MCP_CONNECTION_NONBLOCKING=0", "MCP_CONNECT_TIMEOUT_MS=60000", "MCP_TIMEOUT=60000")
		register(t, m, "claude-code")
		return run(m, installed(t, "@anthropic-ai/claude-code/bin/claude.exe"), "-p", prompt,
			"--no-session-persistence", "--permission-mode", "manual", "--allowedTools", "mcp__gangway").Stdout
	}
}

// registration tells a host about Gangway.
type registration func(t *testing.T, m *harness.Machine, host string)

func setUp(t *testing.T, m *harness.Machine, host string) {
	run(m, harness.Binary(t), "setup", host, "--yes")
}

func addURL(t *testing.T, m *harness.Machine, host string) {
	url, token := m.Serve().URL, m.Token("owner")
	if host == "codex" {
		m.Env = append(m.Env, "GANGWAY_TOKEN="+token)
		run(m, node(t), installed(t, "@openai/codex/bin/codex.js"), "mcp", "add", "gangway", "--url", url, "--bearer-token-env-var", "GANGWAY_TOKEN")
		return
	}
	run(m, installed(t, "@anthropic-ai/claude-code/bin/claude.exe"), "mcp", "add", "--transport", "http", "gangway", url, "--header", "Authorization: Bearer "+token)
}
