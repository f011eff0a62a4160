package agent

import (
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"gangway/internal/fault"
)

func save(t *testing.T, path, content string) {
	t.Helper()
	if err := errors.Join(os.MkdirAll(filepath.Dir(path), 0o700), os.RemoveAll(path), os.WriteFile(path, []byte(content), 0o600)); err != nil {
		t.Fatal(err)
	}
}

func contentOf(path string) string {
	content, _ := os.ReadFile(path)
	return string(content)
}

func TestRefreshedLoginReachesTheUser(t *testing.T) {
	const old, fresh, usersOwn = `{"token":"old"}`, `{"token":"fresh"}`, `{"token":"the user's"}`
	for name, test := range map[string]struct {
		during func(private, users string)
		want   string
	}{
		"in place":     {func(private, _ string) { _ = os.WriteFile(private, []byte(fresh), 0o600) }, fresh},
		"replaced":     {func(private, _ string) { save(t, private, fresh) }, fresh},
		"half written": {func(private, _ string) { save(t, private, fresh[:5]) }, old},
		"logged out":   {func(private, _ string) { _ = os.Remove(private) }, old},
		"overtaken": {func(private, users string) {
			save(t, private, fresh)
			save(t, users, usersOwn)
			_ = os.Chtimes(users, time.Time{}, time.Now().Add(time.Minute))
		}, usersOwn},
	} {
		s := newSession(newPeer(t, Codex).brief, nil)
		users := filepath.Join(s.UserHome, ".codex", "auth.json")
		save(t, users, old)
		ready, err := s.furnishCodex()
		if err != nil {
			t.Fatal(err)
		}
		test.during(filepath.Join(s.Home, ".codex", "auth.json"), users)
		if ready.leave(); contentOf(users) != test.want {
			t.Errorf("%s: the user has %s", name, contentOf(users))
		}
	}
}

func TestLinksLeftInAHomeAreNotFollowed(t *testing.T) {
	for _, name := range []string{".codex", ".codex/config.toml"} {
		s := newSession(newPeer(t, Codex).brief, nil)
		users, link := filepath.Join(s.UserHome, ".codex", "config.toml"), filepath.Join(s.Home, name)
		save(t, users, "model = 'mine'\n")
		if err := errors.Join(os.MkdirAll(filepath.Dir(link), 0o700), os.Symlink(filepath.Join(s.UserHome, name), link)); err != nil {
			t.Fatal(err)
		}
		if ready, err := s.furnishCodex(); err == nil {
			ready.leave()
		}
		if contentOf(users) != "model = 'mine'\n" {
			t.Errorf("%s: the user's settings became %q", name, contentOf(users))
		}
	}
}

func TestCodexKeepsOnlyModelSettings(t *testing.T) {
	p := newPeer(t, Codex)
	p.brief.Profile.ProviderProfile = "local"
	folder := filepath.Join(p.brief.UserHome, "élsewhere")
	save(t, filepath.Join(folder, "config.toml"), "\ufeffmodel = 'big'\r\nnotify = ['beep']\r\nsandbox_mode = 'danger-full-access'\r\n"+
		"[model_providers.near]\r\nenv_key = 'NEAR_KEY'\r\n[model_providers.far]\r\nenv_key = 'FAR_KEY'\r\n[mcp_servers.x]\r\ncommand = 'beep'\r\n")
	save(t, filepath.Join(folder, "local.config.toml"), "model = 'small'\nmodel_provider = 'near'\n")

	p.brief.Env = Inherit(p.brief.Profile, p.brief.UserHome, []string{"CODEX_HOME=" + folder, "NEAR_KEY=1", "FAR_KEY=2", "GITHUB_TOKEN=3"}).Env
	if want := []string{"CODEX_HOME=" + folder, "NEAR_KEY=1"}; !slices.Equal(p.brief.Env, want) {
		t.Errorf("the agent inherits %q", p.brief.Env)
	}
	ready, err := newSession(p.brief, p).furnishCodex()
	if err != nil {
		t.Fatal(err)
	}
	ready.leave()
	if text := contentOf(filepath.Join(p.brief.Home, ".codex", "config.toml")); !strings.Contains(text, "model = 'small'") || mentions(text, "beep", "danger", "far_key") {
		t.Errorf("the agent's settings are %s", text)
	}

	p.brief.Profile.ProviderProfile = "typo"
	if _, err := p.run(); fault.From(err).Details.Reason != ReasonInvalidSettings {
		t.Errorf("an unknown profile gives %v", err)
	}
}

func TestClaudeInheritsNothingOfItsHost(t *testing.T) {
	home := t.TempDir()
	save(t, filepath.Join(home, ".claude", "settings.json"), "\ufeff{\"env\": {\r\n\"ANTHROPIC_MODEL\": \"mine\", \"API_TIMEOUT_MS\": 3000000}}\r\n")
	got := Inherit(Profile{Adapter: Claude}, home, []string{"CLAUDECODE=1", "CLAUDE_CODE_SSE_PORT=1", "AWS_SECRET_ACCESS_KEY=1", "ANTHROPIC_API_KEY=1"})
	if want := []string{"ANTHROPIC_API_KEY=1", "ANTHROPIC_MODEL=mine", "API_TIMEOUT_MS=3000000"}; !slices.Equal(got.Env, want) || len(got.Logins) > 0 {
		t.Errorf("got %+v", got)
	}
}

func TestMalformedSettingsAreNamed(t *testing.T) {
	for adapter, name := range map[string]string{Codex: ".codex/config.toml", Claude: ".claude/settings.json", ACP: ".gemini/settings.json"} {
		p := newPeer(t, adapter)
		p.brief.Profile.Args = []string{"gemini.js"}
		save(t, filepath.Join(p.brief.UserHome, name), "{ = hunter2")
		if _, err := p.run(); fault.From(err).Details.Reason != ReasonInvalidSettings || !strings.Contains(err.Error(), name) || mentions(err.Error(), "hunter2") {
			t.Errorf("%s: got %v", adapter, err)
		}
	}
}
