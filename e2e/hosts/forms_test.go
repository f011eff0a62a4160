//go:build hosts && unix

package hosts_test

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"gangway/e2e/harness"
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
