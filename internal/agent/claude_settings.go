package agent

import (
	"fmt"
	"path/filepath"
	"slices"
)

// claudeNames leaves out the variables by which a Claude Code that hosts Gangway marks its children.
var claudeNames = []string{
	"ANTHROPIC_*", "CLAUDE_CONFIG_DIR", "CLAUDE_CODE_OAUTH_TOKEN", "CLAUDE_CODE_USE_*", "CLAUDE_CODE_SKIP_*", "CLAUDE_CODE_CLIENT_*",
	"CLAUDE_CODE_MAX_*", "CLAUDE_CODE_DISABLE_*", "CLAUDE_CODE_SUBAGENT_MODEL", "DISABLE_*", "API_TIMEOUT_MS", "MAX_THINKING_TOKENS",
}

var claudeKeys = []string{
	"model", "availableModels", "modelOverrides", "effortLevel", "alwaysThinkingEnabled", "language",
	"apiKeyHelper", "forceLoginMethod", "forceLoginOrgUUID",
}

func (b Brief) claudeFolder() string { return b.userFolder("CLAUDE_CONFIG_DIR", ".claude") }

func claudeSettings(b Brief) (object, error) {
	return readSettings(filepath.Join(b.claudeFolder(), "settings.json"), unmarshalCommented)
}

// claudeInheritance takes the variables of the settings as variables, so that they are not written again.
func claudeInheritance(b Brief) Inheritance {
	settings, _ := claudeSettings(b)
	values := map[string]string{}
	for name, value := range table(settings, "env") {
		if text, isText := value.(string); isText {
			values[name] = text
		} else {
			values[name] = compact(value)
		}
	}
	login, environ, names := filepath.Join(b.claudeFolder(), ".credentials.json"), b.Env, claudeNames
	b.Env = slices.Concat(environ, entries(values))
	if b.variable("CLAUDE_CODE_USE_BEDROCK") != "" {
		names = slices.Concat(names, []string{"AWS_*"})
	}
	if b.variable("CLAUDE_CODE_USE_VERTEX") != "" {
		names = slices.Concat(names, []string{"GOOGLE_*", "CLOUD_ML_REGION", "VERTEX_REGION_*"})
	}
	delete(values, "CLAUDE_CONFIG_DIR")
	return Inheritance{Env: append(pickEnv(environ, names...), entries(values)...), Logins: []string{login}}
}

func (s *session) furnishClaude() (env []string, leave func(), err error) {
	users, err := claudeSettings(s.Brief)
	if err != nil {
		return nil, nil, err
	}
	permissions := only(table(users, "permissions"), "allow", "ask", "deny")
	if s.Profile.ReadOnly {
		delete(permissions, "allow")
	}
	permissions["disableBypassPermissionsMode"] = "disable"
	settings := merged(only(users, claudeKeys...), object{"permissions": permissions, "disableAllHooks": true})
	// A key from the Console's login is kept among the CLI's state.
	state, _ := readSettings(filepath.Join(s.userFolder("CLAUDE_CONFIG_DIR", ""), ".claude.json"), unmarshalCommented)
	leave, err = s.furnish(func(h *home) {
		h.put(".claude/settings.json", []byte(compact(settings)))
		h.put(".claude/.claude.json", []byte(compact(only(state, "oauthAccount"))))
		h.copy(".claude/CLAUDE.md", filepath.Join(s.claudeFolder(), "CLAUDE.md"))
		h.login(".claude/.credentials.json", filepath.Join(s.claudeFolder(), ".credentials.json"))
	})
	env = s.environment("CLAUDE_CONFIG_DIR="+filepath.Join(s.Home, ".claude"), "CLAUDE_CODE_TMPDIR="+s.RunDir, "DISABLE_AUTOUPDATER=1",
		"CLAUDE_CODE_DISABLE_BACKGROUND_TASKS=1", "CLAUDE_CODE_DISABLE_AUTO_MEMORY=1")
	if key, has := state["primaryApiKey"]; has && s.variable("ANTHROPIC_API_KEY")+s.variable("ANTHROPIC_AUTH_TOKEN") == "" {
		env = append(env, fmt.Sprint("ANTHROPIC_API_KEY=", key))
	}
	return env, leave, err
}

func (s *session) claudeArgs() []string {
	// The repository's settings and MCP servers stay off. So do the tools that leave the folder or outlive the run.
	mode, barred := "acceptEdits", "EnterWorktree,ExitWorktree,EnterPlanMode,CronCreate,ScheduleWakeup,RemoteTrigger"
	if s.Profile.ReadOnly {
		mode, barred = "manual", barred+",Edit,Write,NotebookEdit"
	}
	args := []string{
		"--print", "--verbose", "--input-format=stream-json", "--output-format=stream-json", "--permission-prompt-tool=stdio",
		"--setting-sources=user", "--strict-mcp-config", "--permission-mode=" + mode, "--disallowedTools=" + barred,
	}
	if s.Profile.Model != "" {
		args = append(args, "--model="+s.Profile.Model)
	}
	if s.Conversation != "" {
		args = append(args, "--resume="+s.Conversation)
	}
	return args
}
