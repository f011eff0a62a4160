//go:build hosts

package hosts_test

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"gangway/e2e/harness"
	"gangway/e2e/hosts/model"
	"gangway/e2e/hosts/offline"
	"gangway/internal/agent"
)

// withCodex is a machine for tasks that has the real CLIs on its PATH, and no settings or login for them.
func withCodex(t *testing.T) *harness.Machine {
	node(t)
	m := newMachine(t).Delegating("")
	m.Env = append(m.Env, "PATH="+filepath.Dir(installed(t, ".bin/codex"))+string(os.PathListSeparator)+os.Getenv("PATH"))
	return m
}

// writesGreeting is a model that insists on its name, and writes one file.
func writesGreeting(name string) model.Script {
	return func(turn model.Turn) (model.Step, error) {
		if !strings.Contains(turn.Request, `"model":"`+name+`"`) {
			return model.Step{}, fmt.Errorf("the model is not %s: %.200s", name, turn.Request)
		} else if len(turn.Results) > 0 {
			return model.Step{Say: "Written."}, nil
		}
		return codexCLI("", agent.Codex, "").shell("echo hello >greeting"), nil
	}
}

func expectChanged(s *harness.Server, profile, want string) {
	s.Machine.T.Helper()
	task := s.Ends(s.Task("create_task", harness.Args{"goal": "Greet.", "worker_profile": profile, "start": true}).Task.ID, "completed")
	if got := strings.Join(task.Task.Evidence.RunnerObserved.ChangedFiles, " "); got != want {
		s.Machine.T.Fatalf("%q changed %q: %s", profile, got, task.JSON)
	}
}

func TestTheLocalModelExample(t *testing.T) {
	offline.Run(t, func() {
		m := withCodex(t)
		example, err := os.ReadFile(filepath.Join(harness.Root(), "examples", "workers", "local-model.yaml"))
		harness.Check(t, err)
		api := model.Start(t, writesGreeting("qwen/qwen3-coder-30b"))
		m.Write("../local.yaml", strings.Replace(string(example), "http://127.0.0.1:1234", api.URL, 1))
		m.Write("../home/.codex/config.toml", "[analytics]\nenabled = false\n[feedback]\nenabled = false\n")
		s := m.Start("--worker-profiles", m.Path("../local.yaml"))
		expectChanged(s, "", "greeting")
		expectChanged(s, "local-unattended", "greeting")
		expectChanged(s, "local-reviewer", "")
	})
}

func TestLunaProfilesRunRealCodex(t *testing.T) {
	offline.Run(t, func() {
		m := withCodex(t)
		cli := codexCLI("", agent.CodexExec, `model = "another"`)
		cli.configure(m, model.Start(t, writesGreeting("gpt-5.6-luna")).URL)
		cli.logIn(m)
		expectChanged(m.Start(), "codex-luna", "greeting")
		m.Write("../old.yaml", "schema: engineering-worker-profiles/1\nprofiles:\n  codex-luna: {adapter: codex-exec-luna}\n  plain: {adapter: codex}\n")
		s := m.Start("--worker-profiles", m.Path("../old.yaml"))
		expectChanged(s, "", "greeting")
		expectChanged(s, "plain", "greeting")
	})
}

func TestBuiltInProfilesShowTheRealVersions(t *testing.T) {
	offline.Run(t, func() {
		m := withCodex(t)
		var listing struct {
			Profiles []struct{ ID, Version string }
		}
		m.Start().OK("list_worker_profiles", nil).Decode(&listing)
		packages := map[string]string{"codex": "@openai/codex", "claude": "@anthropic-ai/claude-code", "gemini": "@google/gemini-cli"}
		for _, profile := range listing.Profiles {
			if name, builtIn := packages[profile.ID]; builtIn {
				description, err := os.ReadFile(installed(t, name+"/package.json"))
				if err != nil || !strings.Contains(string(description), `"version": "`+profile.Version+`"`) {
					t.Errorf("%+v is not the version of %s (%v)", profile, name, err)
				}
				delete(packages, profile.ID)
			}
		}
		if len(packages) > 0 || m.Exists("../home/.codex") || m.Exists("../home/.gemini") || m.Exists("../home/.claude") {
			t.Errorf("not listed: %v, or the home was written to", packages)
		}
	})
}
