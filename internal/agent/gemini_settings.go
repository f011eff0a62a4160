package agent

import (
	"os"
	"path/filepath"
	"slices"
)

var geminiNames = []string{
	"GEMINI_API_KEY*", "GEMINI_MODEL", "GEMINI_CLI_HOME", "GEMINI_CLI_CUSTOM_HEADERS", "GEMINI_DEFAULT_AUTH_TYPE", "GEMINI_TELEMETRY_ENABLED",
	"GOOGLE_API_KEY", "GOOGLE_GEMINI_BASE_URL", "GOOGLE_VERTEX_BASE_URL", "GOOGLE_GENAI_*", "GOOGLE_CLOUD_*", "GOOGLE_APPLICATION_CREDENTIALS",
}

var geminiLogins = []string{"oauth_creds.json", "google_accounts.json", "gemini-credentials.json"}

// isGemini tells Gemini CLI, whose settings Gangway knows, from other ACP agents.
func isGemini(profile Profile) bool {
	return profile.Adapter == ACP && slices.ContainsFunc(append([]string{profile.Program}, profile.Args...), func(word string) bool {
		return slices.Contains([]string{"gemini", "gemini.js", "gemini.cmd", "gemini.exe"}, filepath.Base(word))
	})
}

func (b Brief) geminiFolder() string {
	return filepath.Join(b.userFolder("GEMINI_CLI_HOME", ""), ".gemini")
}

func geminiInheritance(b Brief) Inheritance {
	folder := b.geminiFolder()
	environ := slices.Concat(dotEnv(filepath.Join(filepath.Dir(folder), ".env")), dotEnv(filepath.Join(folder, ".env")), b.Env)
	inherited := Inheritance{Env: pickEnv(environ, geminiNames...)}
	for _, name := range geminiLogins {
		inherited.Logins = append(inherited.Logins, filepath.Join(folder, name))
	}
	return inherited
}

// geminiLoginType is how the user logs in. Gemini CLI continues no conversation until that is chosen.
func (s *session) geminiLoginType() string {
	_, noLogin := os.Stat(filepath.Join(s.geminiFolder(), geminiLogins[0]))
	switch {
	case s.variable("GOOGLE_GENAI_USE_VERTEXAI") == "true":
		return "vertex-ai"
	case s.variable("GEMINI_API_KEY") == "" && noLogin == nil:
		return "oauth-personal"
	}
	return "gemini-api-key"
}

func (s *session) furnishGemini() (env []string, leave func(), err error) {
	users, err := readSettings(filepath.Join(s.geminiFolder(), "settings.json"), unmarshalCommented)
	if err != nil {
		return nil, nil, err
	}
	// Its interactive shell needs a terminal, which not every sandbox gives.
	settings := merged(
		object{"security": object{"auth": object{"selectedType": s.geminiLoginType()}}},
		only(users, "model", "modelConfigs", "privacy", "billing"),
		object{
			"security": object{"auth": table(users, "security", "auth"), "disableYoloMode": true, "folderTrust": object{"enabled": true}},
			"general":  merged(only(table(users, "general"), "maxAttempts", "retryFetchErrors"), object{"enableAutoUpdate": false, "enableAutoUpdateNotification": false}),
			"tools":    merged(only(table(users, "tools"), "exclude"), object{"shell": object{"enableInteractiveShell": false}}),
			"advanced": object{"ignoreLocalEnv": true},
		})
	leave, err = s.furnish(func(h *home) {
		h.put(".gemini/settings.json", []byte(compact(settings)))
		// Conversations are filed by folder, and a follow-up works in another.
		h.put(".gemini/projects.json", []byte(compact(object{"projects": object{s.Dir: "task"}})))
		for _, name := range []string{"tmp/task/.project_root", "history/task/.project_root", "policies", "extensions"} {
			h.remove(".gemini/" + name)
		}
		h.copy(".gemini/GEMINI.md", filepath.Join(s.geminiFolder(), "GEMINI.md"))
		for _, name := range geminiLogins {
			h.login(".gemini/"+name, filepath.Join(s.geminiFolder(), name))
		}
	})
	// An untrusted folder's settings, hooks and MCP servers stay off.
	env = s.environment("GEMINI_CLI_HOME="+s.Home, "GEMINI_CLI_TRUST_WORKSPACE=false", "GEMINI_CLI_NO_RELAUNCH=true", "NO_BROWSER=true")
	if s.Profile.Model != "" {
		env = append(env, "GEMINI_MODEL="+s.Profile.Model)
	}
	return env, leave, err
}
