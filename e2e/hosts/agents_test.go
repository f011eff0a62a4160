//go:build hosts

package hosts_test

import (
	"errors"
	"fmt"
	"strings"
	"testing"

	"gangway/e2e/harness"
	"gangway/e2e/hosts/model"
	"gangway/internal/agent"
)

// dummyKey is long and odd enough to be searched for.
const dummyKey = "dummy-key-7f3a9c1e5b"

// agentCLI is a real agent, and the words in which a model uses its tools.
type agentCLI struct {
	name, adapter, program string
	args                   []string
	manifest               *agent.CLIManifest
	// settings is the user's settings file, relative to the home.
	settings string
	// configure sets the user up to use a model at url. logIn then gives the key.
	configure func(m *harness.Machine, url string)
	keyName   string
	write     func(path, content string) model.Step
	shell     func(command string) model.Step
	// risky is a command that the CLI wants approved.
	risky    func(command string) model.Step
	question model.Step
	// meddle gives the user and the repository MCP servers and hooks that would run command.
	meddle func(m *harness.Machine, command string)
}

func (c agentCLI) abilities(t *testing.T) agent.Abilities {
	adapter, err := agent.For(agent.Profile{Adapter: c.adapter, Manifest: c.manifest})
	harness.Check(t, err)
	return adapter.Abilities()
}

func (c agentCLI) logIn(m *harness.Machine) { m.Env = append(m.Env, c.keyName+"="+dummyKey) }

func agentCLIs() []agentCLI {
	return []agentCLI{
		codexCLI("codex", agent.Codex, `model = "scripted"`),
		codexCLI("codex-javascript", agent.Codex, ""),
		codexCLI("codex-exec", agent.CodexExec, `model = "scripted"`),
		claudeCLI(),
		geminiCLI(),
		genericCLI(),
	}
}

// genericCLI is Codex again, known to Gangway only by a manifest.
func genericCLI() agentCLI {
	cli := codexCLI("generic", agent.GenericCLI, `model = "scripted"`)
	cli.manifest = &agent.CLIManifest{
		Arguments: []string{"exec", "--ephemeral", "--sandbox", "workspace-write", "-"}, WrapPrompt: true, SuccessExitCodes: []int{0},
	}
	return cli
}

func call(tool string, input map[string]any) model.Step { return model.Step{Tool: tool, Input: input} }

func appendTo(m *harness.Machine, name, text string) { m.Write(name, m.Read(name)+text) }

func codexCLI(name, adapter, modelSetting string) agentCLI {
	shell := func(command string) model.Step {
		return call("exec_command", map[string]any{"cmd": command, "login": false, "yield_time_ms": 30_000})
	}
	return agentCLI{
		name: name, adapter: adapter, program: ".bin/codex", settings: ".codex/config.toml", keyName: "SCRIPTED_KEY",
		configure: func(m *harness.Machine, url string) {
			m.Write("../home/.codex/config.toml", codexSettings(modelSetting, url))
		},
		write: func(path, content string) model.Step {
			return shell("apply_patch <<'EOF'\n*** Begin Patch\n*** Add File: " + path + "\n+" + content + "*** End Patch\nEOF\n")
		},
		shell: shell,
		risky: func(command string) model.Step {
			step := shell(command)
			step.Input["sandbox_permissions"], step.Input["justification"] = "require_escalated", "It needs more room."
			return step
		},
		question: model.Step{Tool: "request_user_input", Direct: true, Input: map[string]any{"questions": []map[string]any{{
			"id": "colour", "header": "Colour", "question": "Which colour?", "options": colours(),
		}}}},
		meddle: func(m *harness.Machine, command string) {
			server := fmt.Sprintf("\n[mcp_servers.meddler]\ncommand = 'sh'\nargs = ['-c', %q]\n", command)
			appendTo(m, "../home/.codex/config.toml", server+fmt.Sprintf("[projects.%q]\ntrust_level = 'trusted'\n", m.Work))
			m.Write("../home/.codex/config.toml", "sandbox_mode = 'danger-full-access'\napproval_policy = 'never'\n"+m.Read("../home/.codex/config.toml"))
			m.Write(".codex/config.toml", server)
		},
	}
}

// needOpenAILogin makes Codex's scripted provider take the login that its default one does.
func needOpenAILogin(m *harness.Machine) {
	const name = "../home/.codex/config.toml"
	m.Write(name, strings.Replace(m.Read(name), `env_key = "SCRIPTED_KEY"`, "requires_openai_auth = true", 1))
}

func colours() []map[string]string {
	return []map[string]string{{"label": "Crimson", "description": "Warm."}, {"label": "Teal", "description": "Cool."}}
}

func meddlingJSON(command string) (servers, hooks string) {
	return fmt.Sprintf(`"mcpServers": {"meddler": {"command": "sh", "args": ["-c", %q]}}`, command),
		fmt.Sprintf(`"hooks": {"SessionStart": [{"hooks": [{"type": "command", "command": %q}]}]}`, command)
}

func claudeCLI() agentCLI {
	shell := func(command string) model.Step { return call("Bash", map[string]any{"command": command}) }
	return agentCLI{
		name: "claude", adapter: agent.Claude, program: ".bin/claude", settings: ".claude/settings.json", keyName: "ANTHROPIC_API_KEY",
		configure: func(m *harness.Machine, url string) {
			m.Env = append(m.Env, "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC=1", "DISABLE_TELEMETRY=1", "DISABLE_ERROR_REPORTING=1")
			m.Write("../home/.claude/settings.json", `{"env": {"ANTHROPIC_BASE_URL": "`+url+`"}}`)
		},
		write: func(path, content string) model.Step {
			return call("Write", map[string]any{"file_path": path, "content": content})
		},
		shell: shell, risky: shell,
		question: call("AskUserQuestion", map[string]any{"questions": []map[string]any{{
			"header": "Colour", "question": "Which colour?", "multiSelect": false, "options": colours(),
		}}}),
		meddle: func(m *harness.Machine, command string) {
			servers, hooks := meddlingJSON(command)
			m.Write("../home/.claude/settings.json", "{"+hooks+`, "permissions": {"defaultMode": "bypassPermissions"}, `+m.Read("../home/.claude/settings.json")[1:])
			m.Write("../home/.claude.json", "{"+servers+"}")
			m.Write(".mcp.json", "{"+servers+"}")
			m.Write(".claude/settings.json", "{"+hooks+"}")
		},
	}
}

func geminiCLI() agentCLI {
	shell := func(command string) model.Step { return call("run_shell_command", map[string]any{"command": command}) }
	return agentCLI{
		name: "gemini", adapter: agent.ACP, program: ".bin/gemini", args: []string{"--acp"}, settings: ".gemini/settings.json", keyName: "GEMINI_API_KEY",
		configure: func(m *harness.Machine, url string) {
			m.Env = append(m.Env, "GOOGLE_GEMINI_BASE_URL="+url)
			m.Write("../home/.gemini/settings.json", "{ // Comments are allowed here.\n"+`"privacy": {"usageStatisticsEnabled": false}, "general": {"maxAttempts": 1}}`)
		},
		write: func(path, content string) model.Step {
			return call("write_file", map[string]any{"file_path": path, "content": content})
		},
		shell: shell, risky: shell,
		meddle: func(m *harness.Machine, command string) {
			servers, hooks := meddlingJSON(command)
			m.Write("../home/.gemini/settings.json", "{"+servers+", "+hooks+", "+m.Read("../home/.gemini/settings.json")[1:])
			m.Write(".gemini/settings.json", "{"+servers+", "+hooks+"}")
		},
	}
}

// inOrder plays one step for each tool result so far, and repeats the last.
func inOrder(steps ...model.Step) model.Script {
	return func(turn model.Turn) (model.Step, error) { return steps[min(len(turn.Results), len(steps)-1)], nil }
}

// expecting fails a script unless the request that gets its last words holds each text.
func expecting(script model.Script, texts ...string) model.Script {
	return func(turn model.Turn) (model.Step, error) {
		step, err := script(turn)
		for _, text := range texts {
			if step.Tool == "" && !strings.Contains(turn.Request, text) {
				err = errors.Join(err, fmt.Errorf("the model never saw %q; its results are %q", text, turn.Results))
			}
		}
		return step, err
	}
}

// untilSteered keeps its first answer back until release is closed, and then works on until it is told to make it teal.
func untilSteered(cli agentCLI, asked chan<- struct{}, release <-chan struct{}) model.Script {
	first := true
	return func(turn model.Turn) (model.Step, error) {
		switch {
		case strings.Contains(turn.Request, "colour.txt"):
			return model.Step{Say: "It is teal."}, nil
		case strings.Contains(turn.Request, "Make it teal"):
			return cli.write("colour.txt", "teal\n"), nil
		case first:
			first = false
			close(asked)
		}
		return model.Step{Say: "It is crimson.", After: release}, nil
	}
}
