//go:build hosts

package accounts_test

import (
	"encoding/json"
	"strings"
	"testing"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"gangway/e2e/harness"
	"gangway/internal/identity"
	"gangway/internal/store"
)

// later sends a call, and returns the wait for its reply's text.
func later(s *harness.Server, name string, arguments args) func() string {
	reply := make(chan string, 1)
	go func() {
		result, err := s.CallTool(s.Machine.T.Context(), &mcp.CallToolParams{Name: name, Arguments: arguments})
		if err != nil {
			reply <- err.Error()
			return
		}
		reply <- result.Content[0].(*mcp.TextContent).Text
	}()
	return func() string { return <-reply }
}

func sleep(s *harness.Server) string {
	return s.OK("run_command", args{"argv": []string{"sleep", "600"}, "wait_ms": 0}).Field("job_id")
}

// local calls a tool as the person at the machine, who sees everything.
func local(m *harness.Machine, name string, arguments args) string {
	m.T.Helper()
	encoded, err := json.Marshal(arguments)
	harness.Check(m.T, err)
	return run(m, "--profile", "full", "call", name, string(encoded))
}

func wantJob(m *harness.Machine, id, status string) {
	m.T.Helper()
	if job := local(m, "read_job", args{"job_id": id, "wait_ms": 0}); !strings.Contains(job, `"status":"`+status+`"`) {
		m.T.Errorf("want %s, got %s", status, job)
	}
}

func TestEveryChangeEndsTokensCallsAndJobs(t *testing.T) {
	m := harness.NewMachine(t)
	m.CancelJobsAtEnd()
	front := m.Serve()
	bystander := sleep(m.Dial(front.URL, m.Token("owner")))
	for _, line := range []string{"account role a editor", "account disable b", "account rotate-password c", "account remove d", "rotate-secrets"} {
		name, words := "e", strings.Fields(line)
		if len(words) > 2 {
			name = words[2]
		}
		s := join(m, front, name, "operator")
		token, job := m.Token(name), sleep(s)
		waiting := later(s, "run_command", args{"command": ": >" + name + "; sleep 600", "wait_ms": 50_000})
		harness.Eventually(t, "the command runs", func() bool { return m.Exists(name) })
		wantJob(m, bystander, "running")
		if said := run(m, words...); !strings.Contains(said, "tokens") {
			t.Errorf("%s does not tell of the tokens: %s", line, said)
		}
		if works(t, front, token) {
			t.Errorf("%s: the token still works", line)
		}
		wantJob(m, job, "cancelled")
		if reply := waiting(); !strings.Contains(reply, `"account_revoked"`) {
			t.Errorf("%s: the call got %s", line, reply)
		}
	}
	if active := local(m, "list_jobs", args{"active": true}); strings.Contains(active, "job_id") {
		t.Errorf("still running: %s", active)
	}
	run(m, "account", "enable", "b")
	job := sleep(m.Dial(front.URL, m.Token("b")))
	run(m, "account", "list")
	wantJob(m, job, "running")
}

func TestWorkStopsWithNoServerRunning(t *testing.T) {
	m := harness.NewMachine(t).Delegating("")
	front := m.Serve()
	s := join(m, front, "ada", "operator")
	running, ready := s.Begin("hold", nil), s.Begin("true", args{"start": false})
	s.Held(running)
	plan := s.OK("start_job", args{
		"steps": []args{{"argv": []string{"sh", "-c", ": >begun; sleep 600"}}}, "finally_steps": []args{{"argv": []string{"touch", "finally"}}}, "idempotency_key": "k",
	}).Field("job_id")
	draft := s.OK("start_job", args{"steps": []args{{"argv": []string{"true"}}}, "stage": true, "idempotency_key": "l"}).Field("job_id")
	s.OK("claim_paths", args{"action": "claim", "paths": []string{"docs"}})
	harness.Eventually(t, "the plan runs", func() bool { return m.Exists("begun") })
	harness.Check(t, front.Stop())

	run(m, "account", "disable", "ada")
	wantJob(m, plan, "cancelled")
	wantJob(m, draft, "cancelled")
	owner := m.Start("--profile", "full")
	owner.Ends(running, "cancelled")
	owner.Ends(ready, "cancelled")
	if claims := owner.OK("claim_paths", args{"action": "list"}).JSON; strings.Contains(claims, "docs") || m.Exists("finally") {
		t.Errorf("claims: %s; a finally step ran: %v", claims, m.Exists("finally"))
	}
}

func TestAMergeStopsWithItsAccount(t *testing.T) {
	m := harness.NewMachine(t).Delegating("[commands.check]\nargv = [\"sh\", \"-c\", \"! test -e moved || sleep 600\"]\n")
	s := join(m, m.Serve(), "ada", "operator")
	id := s.Begin(": >made", args{"checks": []string{"check"}})
	s.Ends(id, "completed")
	m.Write("moved", "")
	m.Git("add", "moved")
	m.Git("commit", "-m", "Move on")
	merging := later(s, "merge_task", args{"task_id": id})
	active := func() bool { return strings.Contains(local(m, "list_jobs", args{"active": true}), "merge of") }
	harness.Eventually(t, "the merge runs", active)
	run(m, "account", "disable", "ada")
	if reply := merging(); active() || m.Exists("made") || !strings.Contains(reply, "account_revoked") {
		t.Errorf("the merge went on: %s", reply)
	}
	m.Start("--profile", "full").Ends(id, "completed")
}

func TestAClaimedTaskIsTakenBack(t *testing.T) {
	m := harness.NewMachine(t).Delegating("")
	creator := m.Start()
	id := creator.Begin("true", args{"start": false})
	join(m, m.Serve("--profile", "full", "--task-role", "junior"), "ada", "owner").OK("claim_next_task", args{})
	run(m, "account", "disable", "ada")
	creator.Ends(id, "blocked")
}

func TestAnInterruptedRevocationIsFinished(t *testing.T) {
	m := harness.NewMachine(t)
	m.CancelJobsAtEnd()
	job := sleep(join(m, m.Serve(), "ada", "operator"))
	ledger := store.New(m.State)
	defer ledger.Close()
	_, err := identity.NewDirectory(ledger.Identity()).SetDisabled(t.Context(), "ada", true)
	harness.Check(t, err)
	m.Serve()
	wantJob(m, job, "cancelled")
}
