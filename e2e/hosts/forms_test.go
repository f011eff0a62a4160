//go:build hosts && unix

package hosts_test

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"gangway/e2e/harness"
	"gangway/e2e/hosts/model"
	"gangway/e2e/hosts/offline"
)

func TestTypeScriptClientsShowForms(t *testing.T) {
	installed(t, "@modelcontextprotocol/client")
	m := newMachine(t).Delegating("").Talking()
	goal := harness.Goal(`use Bash '{"command":"make install","dangerouslyDisableSandbox":true}'
case $answer in *'"allow"'*) ;; *) exit 1;; esac
use AskUserQuestion '{"questions":[{"question":"Which stores?","multiSelect":true,"options":[{"label":"SQLite"},{"label":"Files"}]}]}'
case $answer in *'"Which stores?":"Files"'*) ;; *) exit 1;; esac`)
	script := filepath.Join(harness.Root(), "e2e", "hosts", "clients", "forms.js")
	// Reading the script makes go test's cache depend on it.
	_, err := os.ReadFile(script)
	harness.Check(t, err)
	if report := run(m, node(t), "--test-reporter=tap", script, harness.Binary(t), goal).Stdout; !strings.Contains(report, "# pass 2") {
		t.Fatal(report)
	}
}

// Both hosts declare elicitation even when nobody is there to see a form.
func TestAnUnattendedHostAnswersWithTheTools(t *testing.T) {
	for name, host := range map[string]func(*testing.T, *harness.Machine, *model.API) string{"codex": codex(`model = "scripted"`, setUp), "claude-code": claudeCode(setUp)} {
		t.Run(name, func(t *testing.T) {
			offline.Run(t, func() {
				m := newMachine(t).Delegating("").Talking()
				s := m.Start()
				id := s.Begin(`use WebFetch '{"url":"docs"}'; case $answer in *'"allow"'*) ;; *) exit 1;; esac`, harness.Args{"worker_profile": "talker"})
				host(t, m, model.Start(t, func(turn model.Turn) (model.Step, error) {
					step := model.Step{Server: "gangway", Tool: "get_task", Input: map[string]any{"task_id": id, "wait_ms": 50_000}}
					switch {
					case !strings.Contains(turn.Request, "Stop if:"):
						return step, errors.New("the five labels did not reach the model")
					case len(turn.Results) == 0:
						return step, nil
					case len(turn.Results) > 1:
						return model.Step{Say: "Done."}, nil
					}
					request := regexp.MustCompile(`req_\w+`).FindString(turn.Results[0])
					if request == "" {
						return step, fmt.Errorf("no request is pending in %s", turn.Results[0])
					}
					step.Tool, step.Input = "respond_to_approval", map[string]any{"task_id": id, "request_id": request, "decision": "approve_once"}
					return step, nil
				}))
				s.Ends(id, "completed")
			})
		})
	}
}
