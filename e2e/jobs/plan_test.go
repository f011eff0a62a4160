//go:build hosts && unix

package jobs

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"gangway/e2e/harness"
)

type stepResult struct {
	Name, Status, Reason string
	ExitCode             *int    `json:"exit_code"`
	StdoutRange          []int64 `json:"stdout_range"`
}

type planResult struct {
	result
	Steps         []stepResult
	Finally       []stepResult `json:"finally_steps"`
	CleanupFailed bool         `json:"cleanup_failed"`
	WaitingFor    []string     `json:"waiting_for"`
}

// shape is a plan's status and reason, with the statuses of its steps and finally steps.
func (p planResult) shape() string {
	statuses := func(steps []stepResult) (found []string) {
		for _, step := range steps {
			found = append(found, step.Status)
		}
		return found
	}
	return fmt.Sprintf("%s %v %v", strings.TrimSuffix(p.Status+"/"+p.Reason, "/"), statuses(p.Steps), statuses(p.Finally))
}

func steps(commands ...string) (list []args) {
	for _, command := range commands {
		list = append(list, args{"command": command})
	}
	return list
}

func callPlan(s *harness.Server, tool string, arguments args) planResult {
	s.Machine.T.Helper()
	return callFor[planResult](s, tool, arguments)
}

func submit(s *harness.Server, plan args) planResult {
	s.Machine.T.Helper()
	return callPlan(s, "start_job", plan)
}

// ended waits for a plan, and checks its shape.
func ended(s *harness.Server, id, shape string) planResult {
	s.Machine.T.Helper()
	p := callPlan(s, "read_job", args{"job_id": id})
	if p.shape() != shape {
		s.Machine.T.Fatalf("want %s, got %s in %.900v", shape, p.shape(), p)
	}
	return p
}

func awaitShape(s *harness.Server, id, shape string) {
	s.Machine.T.Helper()
	harness.Eventually(s.Machine.T, "the plan is "+shape, func() bool {
		return callPlan(s, "read_job", args{"job_id": id, "wait_ms": 0}).shape() == shape
	})
}

func TestStepsRunInTurn(t *testing.T) {
	m := newMachine(t)
	m.Configure("[commands.greet]\nargv = ['echo', 'hello']\n")
	m.Write("sub/file", "in sub\n")
	s := m.Start()
	p := ended(s, submit(s, args{"steps": []args{
		{"name": "greet"},
		{"name": "look", "argv": []string{"cat", "file", "-"}, "cwd": "sub", "stdin": "fed\n"},
		{"command": "echo $A; exit 3", "env": args{"A": "set"}, "allow_failure": true},
		{"command": "echo noise; echo noise >&2", "capture_output": "discard"},
		{"command": "sleep 99", "timeout_seconds": 1, "allow_failure": true},
	}}).JobID, "succeeded [succeeded succeeded failed succeeded timed_out] []")
	expect(t, p.result, "succeeded", "hello\nin sub\nfed\nset\n")
	look := p.Steps[1]
	if *p.ExitCode != 0 || *p.Steps[2].ExitCode != 3 || p.Stderr != "" || look.Name != "look" || p.Stdout[look.StdoutRange[0]:look.StdoutRange[1]] != "in sub\nfed\n" {
		t.Fatalf("%+v", p)
	}
}

func TestFinallyStepsAlwaysGetATry(t *testing.T) {
	for name, c := range map[string]struct {
		work   args
		cancel bool
		shape  string
		exit   string
	}{
		"success":      {args{"command": "true"}, false, "failed/cleanup_failed [succeeded succeeded]", "5"},
		"failure":      {args{"command": "exit 4"}, false, "failed [failed skipped]", "4"},
		"no program":   {args{"argv": []string{"./absent"}}, false, "failed/start_failed [failed skipped]", ""},
		"timeout":      {args{"command": "sleep 99", "timeout_seconds": 1}, false, "timed_out [timed_out skipped]", ""},
		"cancellation": {args{"command": "touch ready; sleep 99", "allow_failure": true}, true, "cancelled [cancelled skipped]", ""},
	} {
		t.Run(name, func(t *testing.T) {
			m := newMachine(t)
			s := m.Start()
			id := submit(s, args{
				"steps":         []args{{"command": "true"}, c.work, {"command": "true"}},
				"finally_steps": []args{{"command": "exit 5"}, {"command": "echo $A", "env": args{"A": "cleaned"}}},
			}).JobID
			if c.cancel {
				awaitFile(m, "ready")
				s.OK("cancel_job", args{"job_id": id})
			}
			p := ended(s, id, strings.Replace(c.shape, "[", "[succeeded ", 1)+" [failed succeeded]")
			exit := ""
			if p.ExitCode != nil {
				exit = fmt.Sprint(*p.ExitCode)
			}
			if p.Stdout != "cleaned\n" || !p.CleanupFailed || exit != c.exit {
				t.Fatalf("%+v", p)
			}
		})
	}
}

func TestTemporaryFiles(t *testing.T) {
	m := newMachine(t)
	s := m.Start()
	p := ended(s, submit(s, args{
		"temporary_files": []args{{"name": "run.sh", "content": "#!/bin/sh\nwc -c < \"$1\" | tr -d ' '", "executable": true}, {"name": "data", "content": "ephemeral"}},
		"steps": []args{
			{"argv": []string{"{{temp:run.sh}}", "{{temp:data}}"}},
			{"command": `echo "{{.Template}}" > "$OUT"; test "{{job:workspace}}" = "$PWD"`, "env": args{"OUT": "{{job:runtime}}/made"}},
		},
		"finally_steps": steps(`cat "{{job:runtime}}/made"; echo "{{job:runtime}}" > where`),
	}).JobID, "succeeded [succeeded succeeded] [succeeded]")
	expect(t, p.result, "succeeded", "9\n{{.Template}}\n")
	if _, err := os.Stat(strings.TrimSpace(m.Read("where"))); err == nil {
		t.Fatal("the temporary files are still there")
	}
	m.ExpectNotStored("ephemeral")
	expect(t, run(s, "echo '{{job:runtime}}'"), "succeeded", "{{job:runtime}}\n")
}

func TestBadPlansStartNothing(t *testing.T) {
	m := newMachine(t)
	m.Write("file", "")
	m.Write("../other/file", "")
	s := m.Start("--workspace", m.Work, "--workspace", m.Path("../other"))
	owners := run(m.Start("--profile", "full"), "true").JobID
	then := func(step args) args { return args{"steps": []args{{"command": "touch ran"}, step}} }
	with := func(key string, value any) args { return args{"steps": steps("touch ran"), key: value} }
	for _, c := range []struct {
		plan args
		want string
	}{
		{args{"steps": []args{}}, "invalid_request/missing_argument"},
		{args{"steps": steps(make([]string, 33)...)}, "invalid_request/out_of_range"},
		{args{"steps": []args{{"argv": []string{"no-such-program"}}}, "finally_steps": steps("touch ran")}, "not_found/missing_executable"},
		{then(args{}), "invalid_request/empty_command"},
		{then(args{"argv": []string{""}}), "invalid_request/empty_command"},
		{then(args{"argv": []string{"true"}, "command": "true"}), "invalid_request/conflicting_arguments"},
		{then(args{"name": "unregistered"}), "not_found/command_not_registered"},
		{then(args{"command": "true", "cwd": "absent"}), "invalid_request/missing_cwd"},
		{then(args{"command": "true", "cwd": "file"}), "invalid_request/invalid_cwd"},
		{then(args{"command": "true", "cwd": m.Path("../other")}), "invalid_request/invalid_cwd"},
		{then(args{"command": "true", "cwd": "../home"}), "path_boundary/outside_workspace"},
		{then(args{"command": "true", "timeout_seconds": 0}), "invalid_request/out_of_range"},
		{then(args{"command": "cat {{temp:absent}}"}), "invalid_request/unknown_placeholder"},
		{then(args{"command": "true", "env": args{"A": "{{job:typo}}"}}), "invalid_request/unknown_placeholder"},
		{with("finally_steps", []args{{"command": "true", "cwd": "absent"}}), "invalid_request/missing_cwd"},
		{with("finally_steps", []args{{"command": "true", "timeout": 1}}), "invalid_request/unknown_argument"},
		{with("finally_steps", []args{{"command": "true", "allow_failure": "yes"}}), "invalid_request/wrong_type"},
		{with("temporary_files", []args{{"name": "../up"}}), "invalid_request/invalid_temporary_file"},
		{with("temporary_files", []args{{"name": ".."}}), "invalid_request/invalid_temporary_file"},
		{with("temporary_files", []args{{"name": "a"}, {"name": "A"}}), "invalid_request/invalid_temporary_file"},
		{with("temporary_files", []args{{"name": "a", "content": strings.Repeat("x", 8<<20+1)}}), "limit_exceeded/temporary_files_limit"},
		{with("depends_on", []string{"job_aaaaaaaaaaaaaaaa"}), "not_found/job_not_found"},
		{with("depends_on", []string{owners}), "authorization_denied/job_authority"},
	} {
		if e := s.Fails("start_job", c.plan, c.want); e.SideEffectsStarted {
			t.Errorf("%+v", e)
		}
	}
	if spools, _ := filepath.Glob(spoolFile(m, "job_*", "manifest.json")); m.Exists("ran") || len(spools) != 1 || len(list(s, nil).Jobs) != 0 {
		t.Fatalf("something started: %v", spools)
	}
}

func TestKeyedPlanRunsOnceAndCannotAwaitItself(t *testing.T) {
	m := newMachine(t)
	s := m.Start()
	plan := args{"steps": steps("echo once >> runs"), "idempotency_key": "k", "wait_ms": 30_000}
	first := submit(s, plan)
	if again := submit(m.Start(), plan); !again.Replayed || again.JobID != first.JobID || again.Status != "succeeded" {
		t.Fatalf("%+v", again)
	}
	for name, other := range (args{"depends_on": []string{first.JobID}, "stage": true, "finally_steps": steps("true"), "steps": steps("true")}) {
		s.Fails("start_job", args{"steps": plan["steps"], "idempotency_key": "k", name: other}, "conflict/idempotency_key_reused")
	}
	m.Expect("runs", "once\n")
}

func TestLargestPlanFitsAReply(t *testing.T) {
	s := newMachine(t).Start()
	many := make([]args, 32)
	for i := range many {
		many[i] = args{"name": strings.Repeat("\x01", 999), "command": "yes | head -c 9000; yes | head -c 9000 >&2"}
	}
	if p := submit(s, args{"steps": many, "finally_steps": many[:16], "wait_ms": 50_000}); p.Status != "succeeded" || !p.Truncated || len(p.Steps) != 32 {
		t.Fatal(p.shape())
	}
}

func TestPathsStayText(t *testing.T) {
	m := newMachine(t)
	const odd = "a $(touch ran) é"
	m.Write(odd+"/file", "found\n")
	m.Env = append(m.Env, "GANGWAY_STATE_DIR="+filepath.Join(m.State, "my state"))
	s := m.Start("--workspace", "odd="+m.Path(odd))
	s.Fails("start_job", args{"steps": steps(`cat "{{job:workspace}}/file"`)}, "invalid_request/unquotable_placeholder")
	expect(t, submit(s, args{
		"temporary_files": []args{{"name": "f", "content": "spaced\n"}}, "wait_ms": 30_000,
		"steps": []args{{"command": `cat "$W/file" "{{temp:f}}"`, "env": args{"W": "{{job:workspace}}"}}},
	}).result, "succeeded", "found\nspaced\n")
}

func TestLaterStepsRunWhatEarlierOnesMake(t *testing.T) {
	s := newMachine(t).Start()
	expect(t, submit(s, args{
		"temporary_files": []args{{"name": "make", "content": "#!/bin/sh\nmkdir bin; echo 'echo made' > bin/made; chmod +x bin/made", "executable": true}},
		"steps":           []args{{"command": `"{{temp:make}}"`}, {"command": "cd bin && ./made"}, {"command": "made", "env": args{"PATH": "{{job:workspace}}/bin"}}},
		"finally_steps":   steps("bin/made"), "wait_ms": 30_000,
	}).result, "succeeded", "made\nmade\nmade\n")
}

func TestEachStepHasItsOwnLimitAndIsNamed(t *testing.T) {
	m := newMachine(t)
	server := m.Command(harness.Binary(t), "stdio", "--profile", "full")
	server.Env = append(server.Env, "LARGE="+strings.Repeat("x", 100<<10))
	s := m.Connect(server)
	many := slices.Repeat(steps("true"), 12)
	expect(t, read(s, submit(s, args{"steps": many}).JobID), "succeeded", "")
	refusal := s.Fails("start_job", args{"steps": many, "finally_steps": []args{many[0], {"command": "true", "cwd": "absent"}}}, "invalid_request/missing_cwd")
	expectText(t, refusal.Message, "finally_steps[1]: ")
	// Each of these fits, but a supervisor would not read a manifest of them all.
	long := args{"argv": append([]string{"true"}, slices.Repeat([]string{strings.Repeat("x", 100<<10)}, 5)...)}
	s.Fails("start_job", args{"steps": slices.Repeat([]args{long}, 20)}, "limit_exceeded/command_limit")
}
