//go:build hosts && unix

package workers_test

import (
	"fmt"
	"os"
	"strings"
	"testing"

	"gangway/e2e/harness"
)

const header = "schema: engineering-worker-profiles/1\n"

// plainManifest reads stdin and answers on stdout. Tests replace parts of it.
const plainManifest = `schema: engineering-cli-adapter/1
id: own
name: Own worker
adapter: generic-cli
command: sh
arguments: []
working_directory: "${repo_root}"
prompt: {transport: stdin, format: engineering-worker/1}
result: {source: stdout, format: json, strategy: last-json-object}
process: {shell: false, success_exit_codes: [0]}
`

// manifestWith replaces or adds top-level lines. A bare key removes its line.
func manifestWith(lines ...string) string {
	var kept []string
	for old := range strings.Lines(plainManifest) {
		key, _, _ := strings.Cut(old, ":")
		if !strings.Contains("\n"+strings.Join(lines, ":\n")+":", "\n"+key+":") {
			kept = append(kept, old)
		}
	}
	for _, line := range lines {
		if strings.Contains(line, ":") {
			kept = append(kept, line+"\n")
		}
	}
	return strings.Join(kept, "")
}

func genericProfiles(manifest string, more ...string) string {
	return fmt.Sprintf("%sprofiles:\n  own: {adapter: generic-cli, manifest: %q, %s}\n", header, manifest, strings.Join(more, ", "))
}

func writeProgram(m *harness.Machine, name, script string) {
	m.T.Helper()
	m.Write(name, "#!/bin/sh\n"+script+"\n")
	harness.Check(m.T, os.Chmod(m.Path(name), 0o755))
}

// bare is a machine whose PATH has a few of the system's tools, and no coding agent but those that a test puts in ../bin.
func bare(t *testing.T) *harness.Machine {
	m := harness.NewMachine(t)
	harness.Check(t, os.MkdirAll(m.Path("../bin"), 0o755))
	for _, tool := range []string{"sh", "git", "cat", "touch", "rm", "mv"} {
		harness.Check(t, os.Symlink(harness.Need(t, tool), m.Path("../bin/"+tool)))
	}
	m.Env = append(m.Env, "PATH="+m.Path("../bin"))
	return m
}

func mustContain(t *testing.T, text string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if !strings.Contains(text, part) {
			t.Fatalf("%q is not in:\n%.3000s", part, text)
		}
	}
}
