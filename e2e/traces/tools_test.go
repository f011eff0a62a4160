//go:build hosts

package traces_test

import (
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	"gangway/e2e/harness"
	"gangway/internal/overview"
	"gangway/internal/policy"
	"gangway/internal/store"
	"gangway/internal/tool"
)

func everything(s *harness.Server) string {
	return s.OK("runtime_snapshot", args{}).JSON + s.OK("runtime_recent_events", args{}).JSON
}

func TestACallerSeesOnlyWhatItCovers(t *testing.T) {
	t.Parallel()
	m := harness.NewMachine(t)
	m.CancelJobsAtEnd()
	m.Write("../elsewhere/file", "")
	front := m.Serve(toolsets, "--profile=full")
	m.Gangway("account", "add", "ada", "--role", "operator")
	callers := map[string]*harness.Server{
		"remote":    m.Dial(front.URL, m.Token("ada")),
		"local":     m.Start(toolsets),
		"elsewhere": m.Start(toolsets, "--workspace", m.Path("../elsewhere")),
		"full":      m.Start(toolsets, "--profile=full"),
	}
	for name, s := range callers {
		mark := "mark-" + name
		s.OK("run_command", args{"command": "sleep 600 # " + mark, "wait_ms": 0})
		s.OK("claim_paths", args{"action": "claim", "paths": []string{mark}})
		s.Fails("read_job", args{"job_id": mark}, "not_found/job_not_found")
		look(s)
	}
	callers["reviewer"] = m.Start(toolsets, "--profile=review")
	for name, s := range callers {
		seen, want := everything(s), 1
		for other := range callers {
			if may := other != "reviewer" && (other == name || name == "full"); strings.Contains(seen, "mark-"+other) != may {
				t.Errorf("%s, of %s: %s", name, other, seen)
			}
		}
		switch name {
		case "full":
			want = 4
		case "reviewer":
			want = 0
		}
		if now := look(s); now.Health.Total != want || now.Summary["running_jobs"] != want || len(now.Leases) != want || strings.Contains(seen, m.State) || strings.Contains(seen, m.Work) {
			t.Errorf("%s: %s", name, seen)
		}
	}
}

func TestHealthCountsRetainedCommands(t *testing.T) {
	t.Parallel()
	m := harness.NewMachine(t)
	m.CancelJobsAtEnd()
	s := m.Start(toolsets)
	s.OK("run_command", args{"argv": []string{"true"}})
	expect(t, look(s).Health.SuccessRate, "100")
	s.OK("run_command", args{"command": "exit 3", "shell": "sh"})
	s.OK("run_command", args{"command": "sleep 600", "shell": "sh", "timeout_seconds": 1})
	id := s.OK("run_command", args{"argv": []string{"sleep", "600"}, "wait_ms": 0}).Field("job_id")
	expect(t, look(s).Health.Running, "1")
	s.OK("cancel_job", args{"job_id": id})
	h := look(m.Start(toolsets)).Health
	expect(t, []any{h.Total, h.Running, h.Success, h.Failed, h.Cancelled, h.SuccessRate, h.Timeouts, h.ProcessTreesTerminated}, "[4 0 1 2 1 33.3 1 2]")
	expect(t, []any{h.ByShell, h.Classifications}, "[[{none 2} {sh 2}] [{cancelled 1} {process_error 1} {success 1} {timeout 1}]]")
	expect(t, look(s).Health, fmt.Sprint(h))
}

func TestHealthCountsRetriesAndKnownIssues(t *testing.T) {
	t.Parallel()
	m := harness.NewMachine(t)
	m.Write("../bin/uv", "#!/bin/sh\n")
	harness.Check(t, os.Chmod(m.Path("../bin/uv"), 0o755))
	m.Env = append(m.Env, "PATH="+m.Path("../bin")+string(os.PathListSeparator)+os.Getenv("PATH"))
	m.Gangway("rules", "add", "say", "--mode=preventive", "--description=A slip", "--command-pattern=^sayy ", "--replacement=echo ", "--example=sayy hi")
	m.Gangway("rules", "validate", "say", "--run")
	m.Gangway("rules", "promote", "say")
	s := m.Start(toolsets, "--profile=full")
	s.OK("run_command", args{"command": "sayy hi", "shell": "sh"})
	// The command's own PATH lacks a program that the server's has.
	s.OK("run_command", args{"command": "uv run", "shell": "sh", "env": args{"PATH": m.Work}})
	// The first success is the rule's example.
	h := look(m.Start(toolsets, "--profile=full")).Health
	expect(t, []any{h.Success, h.Recoveries, h.Retries, h.KnownIssuesPrevented}, "[3 1 1 1]")
	if !slices.Contains(h.KnownIssueRules, overview.Count{Name: "say", Count: 1}) {
		t.Errorf("%+v", h)
	}
}

func TestPlantedSecretsAreNotShown(t *testing.T) {
	t.Parallel()
	const variable, shaped = "quince-0451-medlar", "sloe-7719-damson"
	m := harness.NewMachine(t).Delegating("").Talking()
	s := m.Start(toolsets)
	s.OK("run_command", args{"command": "sleep 600 # " + variable + " password=" + shaped, "env": args{"API_TOKEN": variable}, "wait_ms": 0})
	goal := "password=" + shaped + " " + harness.Goal(`use Bash '{"command":"login --password `+shaped+`"}'`)
	s.Await(s.Begin("", args{"goal": goal, "worker_profile": "talker"}))
	seen := everything(s) + m.Gangway("events", "--json").Stdout
	if strings.Contains(seen, variable) || strings.Contains(seen, shaped) || !strings.Contains(seen, "login --password") {
		t.Error(seen)
	}
}

func TestRepliesAreBoundedAndPagesMissNothing(t *testing.T) {
	t.Parallel()
	m := harness.NewMachine(t)
	own := store.Event{Type: "seed.made", Time: time.Now(), Authority: policy.Authority{Account: "local", Profile: policy.Agent, Workspace: m.Work}}
	foreign := own
	foreign.Profile, own.Data = policy.Full, fmt.Appendf(nil, `{"text":%q}`, strings.Repeat("x", 4000))
	ledger := store.New(m.State)
	seeds := slices.Concat(slices.Repeat([]store.Event{own}, 40), slices.Repeat([]store.Event{foreign}, 20_001))
	harness.Check(t, errors.Join(ledger.AppendEvents(t.Context(), seeds...), ledger.Close()))
	s, want := m.Start(toolsets), int64(40)
	for p, first := (page{}), true; first || p.Next > 0; first = false {
		reply := s.OK("runtime_recent_events", args{"type": "seed", "trace_id": "uncorrelated", "before": p.Next, "limit": 500})
		p = page{}
		reply.Decode(&p)
		if len(reply.JSON) > tool.DefaultReplyBytes || first && len(p.Events) > 0 {
			t.Fatalf("%d bytes, %d events", len(reply.JSON), len(p.Events))
		}
		for _, e := range p.Events {
			expect(t, []any{e.Sequence, e.TraceID}, fmt.Sprintf("[%d uncorrelated]", want))
			want--
		}
	}
	expect(t, want, "0")
	s.Fails("runtime_recent_events", args{"limit": 501}, "invalid_request/out_of_range")

	var paths []string
	for i := range 300 {
		paths = append(paths, fmt.Sprint(strings.Repeat("n", 100), i))
	}
	for some := range slices.Chunk(paths, 50) {
		s.OK("claim_paths", args{"action": "claim", "paths": some})
	}
	if now := look(s); !now.Truncated || now.Summary["leases"] != 300 || len(now.Leases) == 0 {
		t.Errorf("%+v", now)
	}
}
