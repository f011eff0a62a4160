//go:build hosts

package traces_test

import (
	"strings"
	"testing"

	"gangway/e2e/harness"
)

func TestJobsAndChangesInheritTheirCall(t *testing.T) {
	harness.OnEveryTransport(t, func(t *testing.T, via harness.Transport) {
		m := harness.NewMachine(t)
		m.Configure(`toolsets = ["files", "jobs", "telemetry"]`)
		s := via.Open(m, via.Revision, nil)
		// A later command finds a supervisor waiting, which was started before its trace.
		for range 3 {
			reply := s.OK("run_command", args{"command": `printf %s "$TRACEPARENT"`})
			job := await(s, 2, args{"job_id": reply.Field("job_id")})
			expect(t, story(job), "job.started/running job.finished/succeeded")
			expectChild(t, events(s, args{"trace_id": job[0].TraceID, "type": "tool.completed"})[0], job...)
			expect(t, reply.Field("stdout"), job[0].traceparent())
		}
		expect(t, s.OK("run_command", args{"command": `printf %s "$TRACEPARENT"`, "env": args{"TRACEPARENT": "mine"}}).Field("stdout"), "mine")

		id := s.OK("write_file", args{"path": "note", "content": "x"}).Field("change_id")
		s.OK("undo_change", args{"change_id": id})
		changes := events(s, args{"type": "change"})
		expect(t, story(changes), "change.applied/applied change.applied/applied")
		expectChild(t, events(s, args{"tool": "write_file"})[0], changes[0])
		expectChild(t, events(s, args{"tool": "undo_change"})[0], changes[1])
		if !strings.Contains(string(changes[1].Data), `"undoes":"`+id) {
			t.Errorf("%s", changes[1].Data)
		}
	})
}

func TestADraftKeepsItsTraceUntilTheOwnerStartsIt(t *testing.T) {
	t.Parallel()
	m := harness.NewMachine(t)
	s := m.Start(toolsets)
	id := s.OK("start_job", args{"stage": true, "steps": []args{{"argv": []string{"printenv", "TRACEPARENT"}}}}).Field("job_id")
	now := look(s)
	expect(t, []any{now.Waiting, now.Running, now.Health.Total}, "[[{draft staged}] [] 0]")
	m.Gangway("job", "start", id)
	stdout := s.OK("read_job", args{"job_id": id}).Field("stdout")
	job := await(s, 3, args{"job_id": id})
	expectChild(t, events(s, args{"tool": "start_job"})[0], job...)
	expect(t, stdout, job[0].traceparent()+"\n")
}

func TestATaskIsOneTraceWhoeverLooksAtIt(t *testing.T) {
	t.Parallel()
	m := harness.NewMachine(t).Delegating("").Talking()
	s, other := m.Start(toolsets), m.Start(toolsets)
	id := s.Begin(`use Bash '{"command":"make"}'; use Bash '{"command":"rm"}'; printf %s "$TRACEPARENT" >parent`, args{"worker_profile": "talker"})
	for _, decision := range []string{"approve_once", "deny"} {
		request := other.Await(id).Run.PendingRequest.ID
		now := look(s)
		expect(t, []any{now.Summary["running_tasks"], now.Summary["running_jobs"], now.Waiting, now.Leases}, "[1 0 [{approval waiting}] [{writer held}]]")
		other.OK("respond_to_approval", args{"task_id": id, "request_id": request, "decision": decision})
	}
	other.Ends(id, "completed")
	expect(t, look(s).Waiting, "[{merge completed}]")
	s.OK("merge_task", args{"task_id": id})
	look(other)

	call := events(s, args{"tool": "create_task"})[0]
	of := func(family string) []event { return events(s, args{"type": family, "trace_id": call.TraceID}) }
	task, run, job, lease := of("task"), of("run"), of("job"), of("lease")
	expect(t, []int{len(task), len(run), len(job), len(lease), len(of("approval"))}, "[4 2 2 2 4]")
	expectChild(t, call, task...)
	expectChild(t, task[0], run...)
	expectChild(t, run[0], job...)
	expectChild(t, run[0], lease...)
	m.Expect("parent", job[0].traceparent())
	for _, status := range []string{"approved", "denied"} {
		ended := events(s, args{"type": "approval.resolved", "status": status})[0]
		for _, asked := range of("approval.requested") {
			if asked.RequestID == ended.RequestID {
				expectChild(t, run[0], asked, ended)
			}
		}
	}
	merge := events(s, args{"tool": "merge_task"})[0]
	expectChild(t, merge, events(s, args{"type": "job.finished", "trace_id": merge.TraceID})[0])
	expect(t, look(s).Health.Total, "0")
}

func TestALaterRunBelongsToTheCallThatStartedIt(t *testing.T) {
	t.Parallel()
	s := harness.NewMachine(t).Delegating("").Talking().Start(toolsets)
	id := s.Begin(`use Bash '{"command":"make"}'`, args{"worker_profile": "talker", "start": false})
	s.OK("delegate_task", args{"task_id": id})
	s.Await(id)
	s.OK("update_task", args{"task_id": id, "action": "cancel"})
	task, run := events(s, args{"type": "task"}), events(s, args{"type": "run"})
	expect(t, story(task), "task.created/ready task.running/running task.cancelled/cancelled")
	expect(t, story(run), "run.started/running run.finished/cancelled")
	expect(t, story(events(s, args{"type": "approval"})), "approval.requested/waiting approval.resolved/stale")
	expectChild(t, events(s, args{"tool": "create_task"})[0], task...)
	expectChild(t, events(s, args{"tool": "delegate_task"})[0], run...)
}

func TestRemoteApprovalsAreInTheTraceOfTheirCall(t *testing.T) {
	t.Parallel()
	const pending = "policy_denied/approval_pending"
	dial := func(toml string) *harness.Server {
		m := harness.NewMachine(t)
		m.Configure("[approval]\nremote = [\"writes\"]\nwait_seconds = 0\n" + toml)
		s := m.Dial(m.Serve(toolsets).URL, m.Token("owner"))
		s.Fails("write_file", args{"path": "note", "content": "x"}, pending)
		return s
	}
	s := dial("")
	expect(t, look(s).Waiting, "[{approval waiting}]")
	s.Machine.Gangway("approve", events(s, args{"type": "approval"})[0].RequestID)
	asked := events(s, args{"type": "approval"})
	expect(t, story(asked), "approval.requested/waiting approval.resolved/approved")
	expectChild(t, events(s, args{"tool": "write_file"})[0], asked...)

	s = dial("expiry_seconds = 1\n")
	asked = await(s, 2, args{"type": "approval"})
	expect(t, story(asked), "approval.requested/waiting approval.resolved/expired")
	expect(t, s.Machine.Gangway("approve", asked[0].RequestID).Exit, "1")
}
