//go:build hosts && unix

package shell

import (
	"os"
	"reflect"
	"strings"
	"testing"

	"gangway/e2e/harness"
	"gangway/internal/shell"
)

func TestFatalFindingsStartNothing(t *testing.T) {
	m := withPwsh(t)
	m.Write("a.cs", "old")
	s := m.Start()
	edit := `Stop-Process -Name nothing; $t = [IO.File]::ReadAllText('a.cs'); Set-Content a.cs $t.Replace('old', '` + strings.Repeat("n", 1200) + `')`
	for want, arguments := range map[string]args{
		"invalid_request/empty_command":               {"command": " "},
		"invalid_request/nul_character":               {"command": "touch ran\x00"},
		"invalid_request/missing_cwd":                 {"command": "./x", "cwd": "absent"},
		"invalid_request/invalid_cwd":                 {"command": "touch ran", "cwd": "a.cs"},
		"unavailable/unsupported_shell":               {"command": "touch ran", "shell": "powershell"},
		"not_found/missing_executable":                {"argv": []string{"nosuch"}},
		"not_found/missing_command":                   {"command": "nosuch && touch ran"},
		"not_found/missing_module_path":               {"command": "Import-Module ./Absent.psm1; touch ran", "shell": "pwsh"},
		"invalid_request/prefer_structured_file_edit": {"command": edit, "shell": "pwsh"},
	} {
		if refusal := s.Fails("run_command", arguments, want); refusal.SideEffectsStarted {
			t.Errorf("%s claims side effects", want)
		}
	}
	if jobs := s.OK("list_jobs", nil).JSON; jobs != `{"jobs":[]}` || m.Exists("ran") || m.Read("a.cs") != "old" {
		t.Errorf("something ran: %s", jobs)
	}
}

// The shells themselves say which words need no program.
func TestNoBuiltinIsRefused(t *testing.T) {
	m := newMachine(t)
	words := strings.Fields(run(m.Start(), "bash", "compgen -b -k").Stdout)
	if len(words) < 60 {
		t.Fatalf("bash listed only %q", words)
	}
	shells := shell.New(m.State, nil)
	for _, word := range words {
		if _, err := shells.Prepare(shell.Command{Shell: shell.Bash, Text: word + " a", Dir: m.Work, Env: []string{"PATH=" + m.Work}}); err != nil {
			t.Errorf("%s: %v", word, err)
		}
	}
}

func TestWhatWorksPassesPreflight(t *testing.T) {
	s := withPwsh(t).Start()
	for _, c := range [][2]string{
		{"bash", "greet() { echo ok; }; greet"},
		{"sh", "alias greet='echo ok'\ngreet"},
		{"bash", "printf '#!/bin/sh\\necho ok' >made && chmod +x made && ./made"},
		{"bash", "./late $(cp made late)"},
		{"bash", "nosuch 2>/dev/null || echo ok"},
		{"bash", "# nosuch \"\ntool=echo; $tool ok"},
		{"pwsh", "function nosuch.exe { 'ok' }; nosuch.exe # \""},
		{"pwsh", "Set-Content M.psm1 'function Get-It { \"ok\" }'; Import-Module ./M.psm1; Get-It"},
		{"pwsh", "Import-Module .\\M.psm1; 'ok' | ForEach-Object -Parallel { $_ }"},
	} {
		if j := run(s, c[0], c[1]); j.Stdout != "ok\n" || !reflect.DeepEqual(j.Report, shell.Report{}) {
			t.Errorf("%q: %+v", c, j)
		}
	}
}

func TestAPlanIsJudgedByWhatItWillFind(t *testing.T) {
	m := newMachine(t)
	s := m.Start()
	j := call(s, "start_job", args{
		"steps":         []args{{"command": "printf '#!/bin/sh\\necho ok' >made; chmod +x made"}, {"command": "./made"}, {"command": "cat absent"}},
		"finally_steps": []args{{"command": "./made"}, {"command": `echo "open`, "allow_failure": true}},
	})
	j = call(s, "read_job", args{"job_id": j.JobID})
	if j.Stdout != "ok\nok\n" || j.Classification.Code != shell.PathNotFound || len(j.Warnings) != 1 || ruleIDs(j.KnownIssues.Matched) != "quoting" {
		t.Errorf("%+v", j)
	}
	late := []args{{"command": "./late"}}
	s.Fails("start_job", args{"steps": late}, "not_found/missing_command")
	s.OK("cancel_job", args{"job_id": call(s, "start_job", args{"steps": late, "stage": true}).JobID})
	maker := call(s, "run_command", args{"command": "until [ -e go ]; do sleep 0.02; done; cp made late", "wait_ms": 0})
	j = call(s, "start_job", args{"steps": late, "depends_on": []string{maker.JobID}, "wait_ms": 0})
	m.Write("go", "")
	if j = call(s, "read_job", args{"job_id": j.JobID}); j.Stdout != "ok\n" {
		t.Errorf("after a dependency: %+v", j)
	}
}

func TestWarningsAndBuiltInRules(t *testing.T) {
	m := withPwsh(t)
	m.Write("a b/file", "")
	s := m.Start()
	for _, c := range []struct{ shell, text, warning, matched string }{
		{"bash", `echo "open`, "unbalanced_double_quote", "quoting"},
		{"pwsh", `echo "open`, "unbalanced_double_quote", "quoting"},
		{"pwsh", "echo %PATH%", "cmd_syntax_in_powershell", "shell-mix-up"},
		{"pwsh", "Import-Module NoSuchModule", "module_not_found", "missing-module"},
		{"pwsh", "Set-Content example.md 'a'.Replace('a', 'b')", "powershell_inline_patch_risk", "inline-patch"},
	} {
		if j := run(s, c.shell, c.text); len(j.Warnings) != 1 || j.Warnings[0].Code != c.warning || ruleIDs(j.KnownIssues.Matched) != c.matched {
			t.Errorf("%+v: %+v", c, j)
		}
	}
	if j := run(s, "pwsh", "echo --format=%h%an%ad%n"); j.Warnings != nil {
		t.Errorf("git's placeholders are no variables: %+v", j)
	}
	if reply := s.OK("run_command", args{"command": "'a b/file'"}); !strings.Contains(reply.JSON, `"bash: `) || strings.Contains(reply.JSON, `"note"`) {
		t.Errorf("a file that is not executable is no matter for the sandbox: %s", reply.JSON)
	}
	if j := run(s, "bash", "sleep 3600 &"); ruleIDs(j.KnownIssues.Matched) != "orphans" {
		t.Errorf("%+v", j)
	}
	j := run(s, "pwsh", `cd /d "a b"; (Get-ChildItem).Name`)
	if hits := j.KnownIssues.Prevented; j.Stdout != "file\n" || j.Warnings != nil || ruleIDs(hits) != "cd-drive" ||
		!strings.HasPrefix(hits[0].Before, `cd /d "a b"`) || !strings.HasPrefix(hits[0].After, "Set-Location -LiteralPath 'a b'") {
		t.Errorf("%+v", j)
	}
}

func TestClassesAreStoredWithTheJob(t *testing.T) {
	m := newMachine(t)
	s, other := m.Start(), m.Start()
	for want, arguments := range map[shell.Classification]args{
		{}: {"command": "echo 'x: command not found'"},
		{Code: shell.SuccessWithStderr, Confidence: shell.High}:        {"command": "echo a >&2"},
		{Code: shell.CommandNotFound, Confidence: shell.High}:          {"command": "seq 100000 >&2; nosuch"},
		{Code: shell.PathNotFound, Confidence: shell.Medium}:           {"argv": []string{"cat", "absent"}},
		{Code: shell.ProcessError, Confidence: shell.High}:             {"command": "cat absent; seq 100000 >&2; false"},
		{Code: shell.Timeout, Confidence: shell.High, Retryable: true}: {"command": "sleep 3600", "timeout_seconds": 1},
	} {
		first := call(s, "run_command", arguments)
		s.OK("list_jobs", args{}) // The reply went ahead of the ledger, which any look brings up to date.
		harness.Check(t, os.RemoveAll(m.State+"/jobs/"+first.JobID))
		if later := call(other, "read_job", args{"job_id": first.JobID}); first.Classification != want || !reflect.DeepEqual(first.Report, later.Report) {
			t.Errorf("%v: first %+v, later %+v", arguments, first.Report, later.Report)
		}
	}
}

func TestRecovery(t *testing.T) {
	m := withPwsh(t)
	putFirstOnPath(m, script(m, "../it's here/uv", `echo "$*" >>log`))
	s, lost := m.Start("--profile", "full"), args{"PATH": "/usr/bin:/bin"}
	if _, err := os.Stat("/usr/bin/uv"); err == nil {
		lost["PATH"] = m.Work
	}
	for _, name := range []string{"bash", "pwsh"} {
		request := args{"shell": name, "command": "uv 'in " + name + "'", "env": lost, "idempotency_key": name}
		first, again := call(s, "run_command", request), call(s, "run_command", request)
		if steps := first.Recovery.Steps; first.Status != "succeeded" || first.Recovery.RetryCount != 1 || len(steps) != 1 || !steps[0].Validated ||
			!again.Replayed || !reflect.DeepEqual(first.Report, again.Report) {
			t.Errorf("%s: %+v, then %+v", name, first, again)
		}
	}
	if j := call(s, "run_command", args{"command": "echo once >>log; uv late", "env": lost}); j.ExitCode != 127 || j.Recovery.RetryCount != 0 {
		t.Errorf("after something ran: %+v", j)
	}
	s.Fails("run_command", args{"command": "uv a && uv b", "env": lost}, "not_found/missing_command")
	m.Expect("log", "in bash\nin pwsh\nonce\n")
}

func TestAKeyFindsItsJobThoughPreflightWouldNowRefuse(t *testing.T) {
	m := newMachine(t)
	script(m, "once", `rm "$0"`)
	s, request := m.Start(), args{"command": "./once", "idempotency_key": "k"}
	if first, again := call(s, "run_command", request), call(s, "run_command", request); first.Status != "succeeded" || again.JobID != first.JobID {
		t.Errorf("%+v, then %+v", first, again)
	}
	s.Fails("run_command", args{"command": "./once"}, "not_found/missing_command")
}
