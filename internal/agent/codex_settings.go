package agent

import (
	"cmp"
	"context"
	"io"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/pelletier/go-toml/v2"

	"gangway/internal/tomltext"
)

// codexKeys are the settings that a worker keeps, beside all that start with "model".
var codexKeys = []string{
	"chatgpt_base_url", "openai_base_url", "oss_provider", "forced_login_method", "forced_chatgpt_workspace_id", "cli_auth_credentials_store",
	"service_tier", "personality", "web_search", "developer_instructions", "project_doc_max_bytes", "project_doc_fallback_filenames",
	"shell_environment_policy", "analytics", "feedback", "windows",
}

const nestingPatience = 30 * time.Second

func (b Brief) codexFolder() string { return b.userFolder("CODEX_HOME", ".codex") }

// codexSettings are the user's, under the chosen profile in either of the forms that Codex has had.
func codexSettings(b Brief) (object, error) {
	path := filepath.Join(b.codexFolder(), "config.toml")
	settings, err := readSettings(path, tomltext.Unmarshal)
	usual, _ := settings["profile"].(string)
	name := cmp.Or(b.Profile.ProviderProfile, usual)
	if err != nil || name == "" {
		return settings, err
	}
	layer, err := readSettings(filepath.Join(b.codexFolder(), name+".config.toml"), tomltext.Unmarshal)
	inline := table(settings, "profiles", name)
	if err == nil && len(layer) == 0 && inline == nil {
		err = badSettings(path, "has no profile "+compact(name))
	}
	return merged(settings, inline, layer), err
}

// codexKeyNames are the variables in which the chosen provider finds its credentials.
func codexKeyNames(settings object) []string {
	chosen, _ := settings["model_provider"].(string)
	provider := table(settings, "model_providers", chosen)
	names := []string{"OPENAI_API_KEY", "CODEX_API_KEY"}
	for _, value := range append(slices.Collect(maps.Values(table(provider, "env_http_headers"))), provider["env_key"]) {
		if name, isName := value.(string); isName {
			names = append(names, name)
		}
	}
	if chosen == "amazon-bedrock" {
		names = append(names, "AWS_*")
	}
	return names
}

func codexInheritance(b Brief) Inheritance {
	settings, _ := codexSettings(b)
	names := append(codexKeyNames(settings), "CODEX_HOME", "CODEX_CA_CERTIFICATE", "CODEX_OSS_*", "OPENAI_BASE_URL", "OPENAI_ORGANIZATION", "OPENAI_PROJECT")
	return Inheritance{
		Env:    pickEnv(slices.Concat(b.Env, dotEnv(filepath.Join(b.codexFolder(), ".env"))), names...),
		Logins: []string{filepath.Join(b.codexFolder(), "auth.json")},
	}
}

// codexHome is a private home that is ready for Codex.
type codexHome struct {
	env []string
	// apiKey is set if the user has one in a variable, and no login.
	apiKey string
	leave  func()
}

func (s *session) furnishCodex() (codexHome, error) {
	users, err := codexSettings(s.Brief)
	if err != nil {
		return codexHome{}, err
	}
	settings := s.workerCodexSettings(users)
	login := filepath.Join(s.codexFolder(), "auth.json")
	ready := codexHome{env: s.environment("CODEX_HOME=" + filepath.Join(s.Home, ".codex"))}
	if _, err := os.Stat(login); err != nil {
		if ready.apiKey = cmp.Or(s.variable("CODEX_API_KEY"), s.variable("OPENAI_API_KEY")); ready.apiKey != "" {
			settings["cli_auth_credentials_store"] = "ephemeral"
			ready.env = append(ready.env, "CODEX_API_KEY="+ready.apiKey)
		}
	}
	ready.leave, err = s.furnish(func(h *home) {
		for _, key := range []string{"model_instructions_file", "model_catalog_json"} {
			if path, isSet := settings[key].(string); isSet {
				h.copy(".codex/"+key, s.userPath(s.codexFolder(), path))
				settings[key] = filepath.Join(s.Home, ".codex", key)
			}
		}
		text, _ := toml.Marshal(settings) // It holds only what TOML gave, and plain values.
		h.put(".codex/config.toml", text)
		h.remove(".codex/rules")
		h.remove(".codex/.env")
		h.copy(".codex/AGENTS.md", filepath.Join(s.codexFolder(), "AGENTS.md"))
		h.login(".codex/auth.json", login)
	})
	return ready, err
}

// userPath resolves a path that a settings file in folder names.
func (b Brief) userPath(folder, path string) string {
	if rest, inHome := strings.CutPrefix(path, "~/"); inHome {
		return filepath.Join(b.UserHome, rest)
	}
	if filepath.IsAbs(path) {
		return path
	}
	return filepath.Join(folder, path)
}

func (s *session) workerCodexSettings(users object) object {
	kept := merged(object{"shell_environment_policy": object{"exclude": codexKeyNames(users)}}, only(users, codexKeys...))
	if _, has := table(users, "shell_environment_policy")["filters"]; has {
		delete(table(kept, "shell_environment_policy"), "exclude") // Codex refuses the two together.
	}
	for key, value := range users {
		if strings.HasPrefix(key, "model") {
			kept[key] = value
		}
	}
	chosen, _ := kept["model_provider"].(string)
	kept["model_providers"] = only(table(kept, "model_providers"), chosen)
	if s.Profile.Model != "" {
		kept["model"] = s.Profile.Model
	}
	// A shell snapshot would put the environment on the disk.
	features := object{"default_mode_request_user_input": s.Profile.Adapter == Codex}
	for _, name := range []string{"hooks", "plugins", "apps", "memories", "shell_snapshot", "skill_mcp_dependency_install", "unbounded_connection_retries"} {
		features[name] = false
	}
	for name, on := range table(users, "features") {
		if on == false {
			features[name] = false
		}
	}
	// Unless it is told otherwise, Codex trusts a folder that it is asked to write in.
	projects := object{}
	for dir := s.Dir; projects[dir] == nil; dir = filepath.Dir(dir) {
		projects[dir] = object{"trust_level": "untrusted"}
	}
	return merged(kept, object{
		"check_for_update_on_startup": false, "features": features, "projects": projects,
		"sandbox_workspace_write": object{
			"writable_roots": append([]string{s.RunDir}, s.Caches...),
			"network_access": table(users, "sandbox_workspace_write")["network_access"] == true,
		},
	})
}

func (s *session) codexMode() string {
	if s.Profile.ReadOnly {
		return "read-only"
	}
	return "workspace-write"
}

// codexSandbox returns the arguments that choose how Codex confines its commands.
func (s *session) codexSandbox(ctx context.Context, env []string) []string {
	if s.codexNests(ctx, env) {
		return []string{"-c", "sandbox_mode=" + compact(s.codexMode())}
	}
	// Under this profile Codex builds no sandbox, yet still asks before a command for which
	// the model wants more rights. Under its own mode for an outer sandbox it would never ask.
	return []string{"-c", `default_permissions="gangway"`, "-c", `permissions.gangway={filesystem={":root"="write"},network={enabled=true}}`}
}

// codexNests reports whether Codex is to use its own sandbox. It is let off
// only where that was seen to fail inside Gangway's, which then holds alone.
func (s *session) codexNests(ctx context.Context, env []string) bool {
	switch s.Sandbox {
	case "", "none":
		return true
	case "landlock", "seatbelt": // The one forbids mounts, and the other does not nest.
		return false
	}
	process, err := s.launch(env, "sandbox", "-c", "sandbox_mode="+compact(s.codexMode()), "--", "/bin/sh", "-c", ":")
	if err != nil {
		return true
	}
	_ = process.Stdin.Close()
	exit := make(chan int, 1)
	go func() { _, _ = io.Copy(io.Discard, process.Stdout) }()
	go func() { _, _ = io.Copy(io.Discard, process.Stderr); exit <- process.Wait() }()
	select {
	case code := <-exit:
		return code == 0
	case <-ctx.Done():
	case <-time.After(nestingPatience):
	}
	return true
}
