//go:build hosts && unix

package shell

import (
	"encoding/json"
	"os"
	"runtime"
	"strings"
	"testing"

	"gangway/e2e/harness"
	"gangway/internal/health"
)

const awkward = `é 漢字 😀 "a  b" \" \\ ~q ~t {0} {{x}} $x %PATH% ` + "` ‘c’ “d” 'e'\t#\nline\\"

func TestTextArrivesUnharmed(t *testing.T) {
	m := withPwsh(t)
	m.Env = append(m.Env, "LANG=")
	s := m.Start()
	for name, text := range map[string]string{
		"sh": "cat <<'E'\n" + awkward + "\nE", "bash": "cat <<'E'\n" + awkward + "\nE", "pwsh": "@'\n" + awkward + "\n'@",
	} {
		if j := run(s, name, text); j.Stdout != awkward+"\n" || j.Stderr != "" || j.Warnings != nil {
			t.Errorf("%s: %+v", name, j)
		}
	}
	if j := run(s, "bash", `a=漢字; echo ${#a}`); j.Stdout != "2\n" {
		t.Errorf("with no locale, bash does not count in UTF-8: %+v", j)
	}
	if j := call(s, "run_command", args{"shell": "pwsh", "command": "$input | % { $_.Length }; '漢' | cat", "stdin": "é漢\nb\n"}); j.Stdout != "2\n1\n漢\n" {
		t.Errorf("stdin: %+v", j)
	}
}

func TestPowerShellEndings(t *testing.T) {
	for _, c := range []struct {
		text         string
		exit         int
		output, code string
	}{
		{"sh -c 'exit 7'", 7, "", "process_error"},
		{"sh -c 'echo a; exit 7' | Select-Object -Last 1 # why", 7, "a", "process_error"},
		{"sh -c 'exit 7' && echo no", 7, "", "process_error"},
		{"sh -c 'exit 7'; if ($LASTEXITCODE) { 'handled' }", 0, "handled", ""},
		{"sh -c 'echo a >&2'", 0, "a", "success_with_stderr"},
		{"[pscustomobject]@{Name='kept'}; sh -c 'exit 3'", 3, "kept", "process_error"},
		{"function f { sh -c 'exit 7' }; try { f } finally { 'tidy' }", 7, "tidy", "process_error"},
		{"sh -c 'exit 7' || 'handled'", 0, "handled", ""},
		{"seq 100000 | Select-Object -First 1", 0, "1", ""},
		{"exit 5", 5, "", "process_error"},
		{"throw 'up'", 1, "up", "process_error"},
		{"echo (1", 1, "Missing closing ')'", "process_error"},
		{"using namespace System.IO\nparam($a = 'x/y')\n[Path]::GetFileName($a)", 0, "y", ""},
		{"begin { 'named' } end { 'blocks' }", 0, "named\nblocks", ""},
		{"'early'; return; 'late'", 0, "early", ""},
		{"Read-Host name", 1, "NonInteractive", "process_error"},
		{"Get-Nothing", 1, "Get-Nothing", "command_not_found"},
		{"Get-Content absent.txt", 1, "absent.txt", "path_not_found"},
		{"Import-Module Absent", 1, "Absent", "module_not_found"},
		{`"$env:POWERSHELL_TELEMETRY_OPTOUT $env:POWERSHELL_UPDATECHECK"`, 0, "1 Off", ""},
	} {
		t.Run(c.text, func(t *testing.T) {
			m := withPwsh(t)
			m.Write("../home/.config/powershell/profile.ps1", "exit 99")
			j := run(m.Start(), "pwsh", c.text)
			if output := j.Stdout + j.Stderr; j.ExitCode != c.exit || !strings.Contains(output, c.output) ||
				string(j.Classification.Code) != c.code || strings.Contains(output, "\x1b") || strings.Contains(output, "gangway") {
				t.Errorf("%+v", j)
			}
		})
	}
}

func TestPowerShellStartsInEachSandbox(t *testing.T) {
	if runtime.GOOS != "linux" {
		harness.Lacking(t, "these sandboxes are Linux's")
	}
	harness.Need(t, "bwrap")
	for _, backend := range []string{"bubblewrap", "landlock"} {
		t.Run(backend, func(t *testing.T) {
			m := withPwsh(t)
			m.Configure("[sandbox]\nbackend = '" + backend + "'")
			reply := m.Start().OK("run_command", args{"shell": "pwsh", "command": "Set-Content made é"})
			if reply.Field("sandbox") != backend || reply.Field("status") != "succeeded" || reply.Field("stderr") != "" {
				t.Fatal(reply.JSON)
			}
			m.Expect("made", "é\n")
		})
	}
}

func TestShellsAreFrozenAndNeverFromAWorkspace(t *testing.T) {
	m := newMachine(t)
	planted := script(m, "bin/bash", "echo planted")
	later, linked := script(m, "../later/other", ""), script(m, "../linked/other", "")
	harness.Check(t, os.Symlink(m.Path("bin/bash"), linked+"/bash"))
	putFirstOnPath(m, "bin", planted, linked, later)
	s := m.Start()
	for _, when := range []string{"at start", "after another appeared"} {
		if j := run(s, "bash", "echo real"); j.Stdout != "real\n" {
			t.Errorf("%s: %+v", when, j)
		}
		script(m, "../later/bash", "echo later")
	}
	restarted := m.Start("--profile", "full")
	if j := run(restarted, "bash", "echo real"); j.Stdout != "later\n" {
		t.Errorf("after a restart: %+v", j)
	}
	harness.Check(t, os.Remove(later+"/bash"))
	restarted.Fails("run_command", args{"command": "true"}, "not_found/missing_executable")
}

func TestDoctorTriesEachShell(t *testing.T) {
	m := withPwsh(t)
	statuses := func() map[string]health.Status {
		var report health.Report
		harness.Check(t, json.Unmarshal([]byte(m.Gangway("doctor", "--json", "--profile", "full").Stdout), &report))
		found := map[string]health.Status{}
		for _, check := range report.Checks {
			found[check.Name] = check.Status
		}
		return found
	}
	if got := statuses(); got["shell:bash"] != health.OK || got["shell:sh"] != health.OK || got["shell:pwsh"] != health.OK {
		t.Errorf("sound shells: %v", got)
	}
	script(m, "../broken/bash", `shift; /bin/sh "$@"; exit 1`)
	putFirstOnPath(m, script(m, "../broken/sh", `/bin/sh "$@" | tr -cd '\n -~'; exit 7`))
	m.Write("../state/known-issues.json", "{")
	if got := statuses(); got["shell:bash"] != health.Fail || got["shell:sh"] != health.Warn || got["shell:rules"] != health.Warn {
		t.Errorf("one shell loses the exit code, and one loses accents: %v", got)
	}
}
