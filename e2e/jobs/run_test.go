//go:build hosts && unix

package jobs

import (
	"bytes"
	"encoding/json"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"gangway/e2e/harness"
)

func TestQuickExit(t *testing.T) {
	m := newMachine(t)
	s := m.Start()
	first := run(s, "echo x; echo y >&2; exit 4")
	for _, j := range []result{first, read(s, first.JobID), read(m.Start(), first.JobID), call(s, "cancel_job", args{"job_id": first.JobID})} {
		expect(t, j, "failed", "x\n")
		if *j.ExitCode != 4 || j.Stderr != "y\n" || j.Sandbox == "" || j.Truncated || j.StdoutOffset != 2 {
			t.Fatalf("%+v", j)
		}
	}
	if j := run(s, "kill -SEGV $$"); *j.ExitCode != 139 || j.Signal != "SIGSEGV" {
		t.Fatalf("%+v", j)
	}
}

func TestWaitEndsAndTheJobGoesOn(t *testing.T) {
	m := newMachine(t)
	s := m.Start()
	expect(t, call(s, "run_command", args{"command": "echo now", "wait_ms": 120_000}), "succeeded", "now\n")
	j := call(s, "run_command", args{"command": untilGo + "; echo done", "wait_ms": 50})
	if expect(t, j, "running", ""); j.ExitCode != nil {
		t.Fatalf("%+v", j)
	}
	expect(t, call(m.Start(), "read_job", args{"job_id": j.JobID, "wait_ms": 50}), "running", "")
	m.Write("go", "")
	expect(t, call(s, "read_job", args{"job_id": j.JobID, "wait_ms": 120_000}), "succeeded", "done\n")
}

func TestWaysToNameACommand(t *testing.T) {
	m := newMachine(t)
	m.Write("sub é/tool", "#!/bin/sh\necho tool \"$@\"\n")
	harness.Check(t, os.Chmod(m.Path("sub é/tool"), 0o755))
	m.Configure("[commands.where]\nargv = ['sh', '-c', 'basename \"$PWD\"']\ncwd = 'sub é'\n[commands.slow]\nargv = ['sleep', '99']\ntimeout_seconds = 1\n")
	s := m.Start()
	large := strings.Repeat("x", 1<<20)
	for _, c := range []struct {
		arguments args
		want      string
	}{
		{args{"argv": []string{"printf", "%s|", "$HOME", "a b", ";", ""}}, "$HOME|a b|;||"},
		{args{"argv": []string{"./tool", "1"}, "cwd": "sub é"}, "tool 1\n"},
		{args{"argv": []string{"tool"}, "env": args{"PATH": m.Path("sub é")}}, "tool\n"},
		{args{"command": "[[ -n $BASH_VERSION ]] && echo bash"}, "bash\n"},
		{args{"command": `basename "$0"`, "shell": "sh"}, "sh\n"},
		{args{"command": "-x 2>/dev/null; echo $?"}, "127\n"},
		{args{"name": "where"}, "sub é\n"},
		{args{"command": `echo "$A"`, "env": args{"A": "b=c d"}}, "b=c d\n"},
		{args{"command": "cat", "stdin": "é\r\n\x00"}, "é\r\n\x00"},
		{args{"command": "wc -c | tr -d ' '", "stdin": large}, "1048576\n"},
		{args{"command": "echo unread", "stdin": large}, "unread\n"},
		{args{"command": "cat; [ -p /dev/stdin ] || echo no pipe"}, "no pipe\n"},
	} {
		expect(t, call(s, "run_command", c.arguments), "succeeded", c.want)
	}
	expect(t, call(s, "run_command", args{"name": "slow"}), "timed_out", "")
}

func TestRefusalsStartNothing(t *testing.T) {
	m := newMachine(t)
	m.Write("file", "")
	harness.Check(t, os.Symlink(m.Home, m.Path("out")))
	s := m.Start()
	const touch = "touch ran"
	for _, c := range []struct {
		arguments args
		want      string
	}{
		{args{}, "invalid_request/empty_command"},
		{args{"command": " \n"}, "invalid_request/empty_command"},
		{args{"argv": []string{""}}, "invalid_request/empty_command"},
		{args{"command": touch, "argv": []string{"true"}}, "invalid_request/conflicting_arguments"},
		{args{"argv": []string{"true"}, "shell": "sh"}, "invalid_request/conflicting_arguments"},
		{args{"command": touch, "shell": "fish"}, "invalid_request/invalid_choice"},
		{args{"command": touch, "shell": "cmd"}, "unavailable/unsupported_shell"},
		{args{"name": "test"}, "not_found/command_not_registered"},
		{args{"argv": []string{"touch ran"}}, "not_found/missing_executable"},
		{args{"argv": []string{m.Path("file")}}, "not_found/missing_executable"},
		{args{"command": touch, "cwd": "absent"}, "invalid_request/missing_cwd"},
		{args{"command": touch, "cwd": "file"}, "invalid_request/invalid_cwd"},
		{args{"command": touch, "cwd": ".."}, "path_boundary/outside_workspace"},
		{args{"command": touch, "cwd": "out"}, "path_boundary/symbolic_link"},
		{args{"command": touch + "\x00"}, "invalid_request/nul_character"},
		{args{"command": touch, "env": args{"A": "\x00"}}, "invalid_request/nul_character"},
		{args{"command": touch, "env": args{"A=B": "c"}}, "invalid_request/invalid_env"},
		{args{"command": touch + " #" + strings.Repeat("x", 128<<10)}, "limit_exceeded/command_limit"},
		{args{"command": touch, "timeout_seconds": 0}, "invalid_request/out_of_range"},
		{args{"command": touch, "idempotency_key": strings.Repeat("k", 257)}, "invalid_request/out_of_range"},
	} {
		if s.Fails("run_command", c.arguments, c.want).SideEffectsStarted {
			t.Errorf("%s claims side effects", c.want)
		}
	}
	if jobs := list(s, nil).Jobs; len(jobs) > 0 || m.Exists("ran") {
		t.Fatalf("something ran: %+v", jobs)
	}
}

func TestProgramThatCannotStart(t *testing.T) {
	m := newMachine(t)
	harness.Check(t, os.WriteFile(m.Path("junk"), []byte{0, 1, 2}, 0o755))
	j := call(m.Start(), "run_command", args{"argv": []string{"./junk"}})
	if j.Status != "failed" || j.Reason != "start_failed" || j.ExitCode != nil || !strings.Contains(j.Note, "start") || strings.Contains(j.Note, m.Dir) {
		t.Fatalf("%+v", j)
	}
}

func TestScriptsThatCannotStartSayWhy(t *testing.T) {
	m := newMachine(t)
	s := m.Start()
	for script, want := range map[string]string{"#!/bin/sh\r\n": "CRLF", "#!/absent\n": "interpreter", "\ufeff#!/bin/sh\n": "begins with #!"} {
		m.Write("script", script)
		// Another process saves it, because one forked while it is open here would make it "busy".
		expect(t, run(s, "cp script runnable; chmod +x runnable"), "succeeded", "")
		if j := call(s, "run_command", args{"argv": []string{"./runnable"}}); !strings.Contains(j.Note, want) {
			t.Errorf("%q: %+v", script, j)
		}
	}
	if hint := s.Fails("run_command", args{"argv": []string{"./script"}}, "not_found/missing_executable").Hint; !strings.Contains(hint, "chmod") {
		t.Error(hint)
	}
}

func TestExitCodeIsNullUntilThereIsOne(t *testing.T) {
	s := newMachine(t).Start()
	id := start(s, untilGo)
	for _, reply := range []string{
		s.OK("read_job", args{"job_id": id, "wait_ms": 0}).JSON,
		s.OK("cancel_job", args{"job_id": id}).JSON,
		s.OK("list_jobs", nil).JSON,
	} {
		if !strings.Contains(reply, `"exit_code":null`) {
			t.Error(reply)
		}
	}
}

func TestServerWithNoPath(t *testing.T) {
	m := newMachine(t)
	m.Env = append(m.Env, "PATH=")
	expect(t, call(m.Start(), "run_command", args{"argv": []string{"env", "echo", "found"}}), "succeeded", "found\n")
}

func TestEnvironment(t *testing.T) {
	m := newMachine(t)
	kept := []string{"https_proxy=http://me:pw@proxy.invalid", "SSL_CERT_FILE=/certs", "GOFLAGS=-mod=mod", "GOPROXY=https://go.invalid/@v"}
	secret := []string{"API_TOKEN=t0ken", "SSH_AUTH_SOCK=/agent", "PIP_INDEX_URL=https://me:pw@pip.invalid/simple"}
	m.Env = append(append(m.Env, kept...), secret...)
	m.Env = append(m.Env, "LATIN=\xe9")
	full := m.Start("--profile", "full")
	clean, inherited := run(m.Start(), "env").Stdout, run(full, "env").Stdout
	for _, entry := range kept {
		if !strings.Contains(clean, entry+"\n") {
			t.Errorf("agent lacks %s", entry)
		}
	}
	for _, entry := range secret {
		if strings.Contains(clean, entry) || !strings.Contains(inherited, entry+"\n") {
			t.Errorf("%s must reach full alone", entry)
		}
	}
	expect(t, run(full, `printf %s "$LATIN" | od -An -tx1 | tr -d ' \n'`), "succeeded", "e9")
}

func TestGoTestRunsInTheCleanEnvironment(t *testing.T) {
	m := newMachine(t)
	cache := m.Command(harness.Need(t, "go"), "env", "GOCACHE")
	cache.Dir, cache.Env = harness.Root(), os.Environ()
	m.Env = append(m.Env, "GOCACHE="+strings.TrimSpace(m.Finish(cache).Stdout), "CGO_ENABLED=0")
	m.Configure("[sandbox]\nbackend = 'none'") // e2e/sandbox runs it inside each back end.
	m.Write("go.mod", "module m\n")
	m.Write("m_test.go", "package m\nimport \"testing\"\nfunc TestM(t *testing.T) { t.Fatal(\"seeded\") }\n")
	s := m.Start()
	j := run(s, "go telemetry off && go test ./...")
	for j.Status == "running" {
		j = read(s, j.JobID)
	}
	if j.Status != "failed" || !strings.Contains(j.Stdout, "m_test.go:3: seeded") {
		t.Fatalf("%+v", j)
	}
}

func TestEnvAndStdinNeverReachTheDisk(t *testing.T) {
	m := newMachine(t)
	m.Env = append(m.Env, "INHERITED=hush-inherited")
	s := m.Start("--profile", "full")
	j := call(s, "run_command", args{
		"command": `echo "$INHERITED $GIVEN $(cat)" > seen; touch ready; ` + untilGo,
		"env":     args{"GIVEN": "hush-given"}, "stdin": "hush-stdin", "idempotency_key": "hush-key", "wait_ms": 0,
	})
	search := func() {
		harness.Check(t, filepath.WalkDir(m.State, func(path string, entry fs.DirEntry, err error) error {
			if content, _ := os.ReadFile(path); err == nil && entry.Type().IsRegular() && bytes.Contains(content, []byte("hush")) {
				t.Errorf("%s holds a secret", path)
			}
			return err
		}))
	}
	awaitFile(m, "ready")
	m.Expect("seen", "hush-inherited hush-given hush-stdin\n")
	search()
	m.Write("go", "")
	expect(t, read(s, j.JobID), "succeeded", "")
	search()
}

func TestLimitedWorkspacesRefuseCommandsWithoutASandbox(t *testing.T) {
	m := newMachine(t)
	m.Write("frozen/a", "")
	m.Write("notes/a", "")
	m.Configure("[sandbox]\nbackend = 'none'\n[workspaces.work]\npath = 'work'\n[workspaces.frozen]\npath = 'work/frozen'\nread_only = true\n" +
		"[workspaces.notes]\npath = 'work/notes'\nwritable = ['*.md']\n")
	s := m.Start()
	s.Fails("run_command", args{"command": "true", "workspace": "frozen"}, "policy_denied/workspace_read_only")
	s.Fails("run_command", args{"command": "true", "cwd": "frozen"}, "policy_denied/workspace_read_only")
	s.Fails("run_command", args{"command": "true", "workspace": "notes"}, "policy_denied/not_writable")
	expect(t, run(s, "true"), "succeeded", "")
	expect(t, call(m.Start("--profile", "full"), "run_command", args{"command": "ls", "workspace": "frozen"}), "succeeded", "a\n")
}

func TestDescriptionsFitTheirBudget(t *testing.T) {
	s := newMachine(t).Start("--toolsets", "jobs")
	tools, err := s.ListTools(t.Context(), nil)
	harness.Check(t, err)
	budgets := map[string]int{"run_command": 1600, "start_job": 2000, "read_job": 600, "write_job": 600, "cancel_job": 300, "list_jobs": 500}
	for _, tool := range tools.Tools {
		encoded, err := json.Marshal(args{"name": tool.Name, "description": tool.Description, "inputSchema": tool.InputSchema})
		harness.Check(t, err)
		if budget, ours := budgets[tool.Name]; ours && len(encoded) > budget {
			t.Errorf("%s takes %d bytes, over %d", tool.Name, len(encoded), budget)
		}
		delete(budgets, tool.Name)
	}
	if len(budgets) > 0 {
		t.Fatalf("not listed: %v", budgets)
	}
}
