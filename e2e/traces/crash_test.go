//go:build hosts

package traces_test

import (
	"strings"
	"testing"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"gangway/e2e/harness"
)

func TestACrashMarksOnlyWhatItLost(t *testing.T) {
	t.Parallel()
	m := harness.NewMachine(t)
	m.CancelJobsAtEnd()
	doomed, living := m.Start(toolsets), m.Start(toolsets)
	claim := func(holder string) args { return args{"action": "claim", "holder": holder, "paths": []string{holder}} }
	doomed.OK("claim_paths", claim("ann"))
	living.OK("claim_paths", claim("bob"))
	m.Gangway("call", toolsets, "claim_paths", `{"action":"claim","holder":"cy","paths":["cy"]}`)
	id := doomed.OK("run_command", args{"command": "until [ -e go ]; do sleep 0.02; done", "wait_ms": 0}).Field("job_id")
	go func() {
		_, _ = doomed.CallTool(t.Context(), &mcp.CallToolParams{Name: "read_job", Arguments: args{"job_id": id}})
	}()
	await(living, 1, args{"tool": "read_job"})
	crash(doomed)

	await(living, 1, args{"type": "tool.interrupted"})
	now := look(living)
	expect(t, []any{now.Running, now.Leases, story(now.Interrupted)}, "[[{job running}] [{claim stale} {claim held} {claim held}] tool.interrupted/interrupted]")
	expect(t, story(events(living, args{"status": "stale"})), "lease.stale/stale")
	// Its holder may have outlived the server, so the claim stands until that renews it or it expires.
	living.Fails("claim_paths", args{"action": "claim", "holder": "bob", "paths": []string{"ann"}}, "conflict/path_claimed")
	if before, after := living.OK("claim_paths", args{"action": "list"}).JSON, living.OK("claim_paths", claim("ann")).JSON; !strings.Contains(before, "stale") || strings.Contains(after, "stale") {
		t.Error(before, after)
	}

	m.Write("go", "")
	job := await(living, 2, args{"job_id": id})
	expect(t, story(job), "job.started/running job.finished/succeeded")
	expectChild(t, events(living, args{"tool": "run_command"})[0], job...)
	expect(t, m.Gangway("events", "verify").Exit, "0")
}

func TestADeadSupervisorLeavesItsWaitStale(t *testing.T) {
	t.Parallel()
	m := harness.NewMachine(t).Delegating("").Talking()
	s := m.Start(toolsets)
	id := s.Begin(`use Bash '{"command":"make"}'`, args{"worker_profile": "talker"})
	m.KillSupervisor(s.Await(id).Run.JobID)
	await(s, 1, args{"type": "task.blocked"})
	await(s, 2, args{"type": "lease"})
	expect(t, story(events(s, args{"type": "approval"})), "approval.requested/waiting approval.resolved/stale")
	expect(t, story(events(s, args{"type": "run"})), "run.started/running run.finished/interrupted")
	expect(t, story(events(s, args{"type": "lease"})), "lease.held/held lease.stale/stale")
	now := look(s)
	expect(t, []any{now.Running, now.Waiting, now.Leases}, "[[] [{blocked blocked}] []]")
}

func TestATaskWhoseClaimerDiedWaitsForAPerson(t *testing.T) {
	t.Parallel()
	m := harness.NewMachine(t).Delegating("")
	owner, junior := m.Start(toolsets), m.Start("--task-role", "junior")
	junior.OK("claim_task", args{"task_id": owner.Begin("", args{"start": false})})
	expect(t, look(owner).Summary["running_tasks"], "1")
	crash(junior)
	harness.Eventually(t, "the claim is given up", func() bool { return look(owner).Summary["running_tasks"] == 0 })
	expect(t, look(owner).Waiting, "[{claim stale}]")
}

func TestAClaimExpiresOnce(t *testing.T) {
	t.Parallel()
	s := harness.NewMachine(t).Start(toolsets)
	s.OK("claim_paths", args{"action": "claim", "paths": []string{"src"}, "ttl_seconds": 1})
	await(s, 2, args{"type": "lease"})
	claim := events(s, args{"type": "lease"})
	expect(t, story(claim), "lease.held/held lease.expired/expired")
	expectChild(t, events(s, args{"tool": "claim_paths"})[0], claim...)
}
