//go:build hosts && unix

package runs

import (
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"gangway/e2e/harness"
)

const askToBuild = `use Bash '{"command":"make"}'; echo "$answer" >>answers; `

func TestApprovalSurvivesARestartAndTakesOneAnswer(t *testing.T) {
	m := newMachine(t, "")
	s := m.Start()
	id := talk(s, askToBuild+`use Bash '{"command":"make install"}'; echo "$answer" >>answers`)
	first, payload := pending(s, id)
	if payload["command_display"] != "make" {
		t.Fatal(payload)
	}
	harness.Check(t, s.Process.Process.Kill())

	s = m.Start()
	if again, _ := pending(s, id); again != first {
		t.Fatalf("%s became %s", first, again)
	}
	s.Fails("respond_to_approval", decision(id, "req_aaaaaaaaaaaaaaaa", "deny"), "not_found/request_not_found")
	s.Fails("respond_to_approval", decision(id, "../manifest.json", "deny"), "not_found/request_not_found")
	s.Fails("reply_to_task", args{"task_id": id, "message": "yes"}, "conflict/request_pending")
	s.OK("respond_to_approval", decision(id, first, "approve_once"))
	s.Fails("respond_to_approval", decision(id, first, "deny"), "conflict/request_already_resolved")
	second, _ := pending(s, id)
	s.OK("respond_to_approval", decision(id, second, "deny"))

	answers := strings.Split(inTree(t, s.Ends(id, "completed"), "answers"), "\n")
	if !strings.Contains(answers[0], `"allow"`) || !strings.Contains(answers[1], `"deny"`) {
		t.Fatal(answers)
	}
	s.Fails("respond_to_approval", decision(id, second, "approve_once"), "conflict/request_already_resolved")
	expectEvents(s, id, "task.started", "approval.requested", "approval.resolved", "approval.requested", "approval.resolved", "task.verifying", "task.completed")
}

func TestOneOfManyAnswersAtOnceIsTaken(t *testing.T) {
	m := newMachine(t, "")
	servers := []*harness.Server{m.Start(), m.Start()}
	id := talk(servers[0], askToBuild)
	request, _ := pending(servers[0], id)
	var taken atomic.Int32
	var answering sync.WaitGroup
	for i := range 8 {
		answering.Go(func() {
			if reply := servers[i%2].Call("respond_to_approval", decision(id, request, "approve_once")); !reply.IsError {
				taken.Add(1)
			} else if reply.Error.Details.Reason != "request_already_resolved" {
				t.Error(reply.JSON)
			}
		})
	}
	if answering.Wait(); taken.Load() != 1 {
		t.Fatalf("%d answers were taken", taken.Load())
	}
	servers[1].Ends(id, "completed")
}

func TestRequestsAreShownOneAtATimeAndMayBeWithdrawn(t *testing.T) {
	s := newMachine(t, "").Start()
	id := talk(s, `ask Bash '{"command":"one"}'; ask Bash '{"command":"two"}'; read -r a; read -r b
ask Bash '{"command":"three"}'; until [ -e go ]; do sleep 0.02; done
echo '{"type":"control_cancel_request","request_id":"r3"}'; sleep 99`)
	for range 2 {
		request, _ := pending(s, id)
		s.OK("respond_to_approval", decision(id, request, "approve_once"))
	}
	request, _ := pending(s, id)
	s.Machine.Finish(s.Machine.Command("touch", s.Await(id).Task.Worktree+"/go"))
	harness.Eventually(t, "the request is withdrawn", func() bool { return s.Task("get_task", args{"task_id": id}).Run.PendingRequest == nil })
	s.Fails("respond_to_approval", decision(id, request, "approve_once"), "conflict/request_stale")
	expectEvents(s, id, "approval.requested", "approval.resolved", "approval.requested", "approval.resolved", "approval.requested", "interaction.stale")
}

func TestRequestExpires(t *testing.T) {
	s := newMachine(t, "[agents]\nrequest_seconds = 2").Start()
	id := talk(s, work+`use Bash '{"command":"make"}'`)
	request, _ := pending(s, id)
	harness.Eventually(t, "the run ends", func() bool { return s.Task("get_task", args{"task_id": id}).Task.Status != "running" })
	expectKept(t, s.Ends(id, "blocked/decision_required/request_expired"))
	s.Fails("respond_to_approval", decision(id, request, "approve_once"), "conflict/request_expired")
	expectEvents(s, id, "approval.requested", "interaction.expired", "task.blocked")
}

func TestOnlyFullMayAllowLeavingTheSandbox(t *testing.T) {
	m := newMachine(t, "")
	s := m.Start()
	const leave = `use Bash '{"command":"make","dangerouslyDisableSandbox":true}'; `
	id := talk(s, leave+leave)
	request, _ := pending(s, id)
	for _, approval := range []string{"approve_once", "approve_session"} {
		if reply := s.Call("respond_to_approval", decision(id, request, approval)); !reply.IsError {
			t.Fatalf("%s was taken: %s", approval, reply.JSON)
		}
	}
	s.Fails("respond_to_approval", decision(id, request, "approve_once"), "authorization_denied/leaves_sandbox")
	m.Start("--profile", "full").OK("respond_to_approval", decision(id, request, "approve_once"))
	request, _ = pending(s, id)
	s.OK("respond_to_approval", decision(id, request, "deny"))
	s.Ends(id, "completed")
}

func TestCancellingDecision(t *testing.T) {
	s := newMachine(t, "").Start()
	id := talk(s, `echo work >work.txt; use Bash '{"command":"make"}'; finish "Done anyway"`)
	request, _ := pending(s, id)
	s.OK("respond_to_approval", decision(id, request, "cancel_task"))
	expectKept(t, s.Ends(id, "cancelled"))
}

func TestQuestion(t *testing.T) {
	s := newMachine(t, "").Start()
	id := talk(s, `use AskUserQuestion '{"questions":[{"question":"Which?","options":[{"label":"Left"},{"label":"Right"}]}]}'; echo "$answer" >answer`)
	request, payload := pending(s, id)
	question := payload["questions"].([]any)[0].(map[string]any)
	right := question["options"].([]any)[1].(map[string]any)["option_id"]
	reply := func(option any) args {
		return args{"task_id": id, "request_id": request, "answers": []args{{"question_id": question["question_id"], "selected_option_ids": []any{option}}}}
	}
	s.Fails("reply_to_task", reply("sideways"), "invalid_request/invalid_question_answer")
	s.Fails("respond_to_approval", decision(id, request, "approve_once"), "invalid_request/invalid_question_answer")
	s.OK("reply_to_task", reply(right))
	if answer := inTree(t, s.Ends(id, "completed"), "answer"); !strings.Contains(answer, `"Which?":"Right"`) {
		t.Fatal(answer)
	}
	expectEvents(s, id, "question.requested", "question.answered")
}

func TestHugeRequestIsCutToFitAReply(t *testing.T) {
	s := newMachine(t, "").Start()
	// Short enough for the adapter, but six times as long in JSON.
	id := talk(s, `use Bash "{\"command\":\"make $(yes '\u0001' | head -n 15000 | tr -d '\n')\"}"`)
	request, payload := pending(s, id)
	if size := len(s.Await(id).JSON); size > 40<<10 || payload["truncated"] != true {
		t.Fatalf("%d bytes: %.500v", size, payload)
	}
	s.OK("respond_to_approval", decision(id, request, "deny"))
	s.Ends(id, "completed")
}

func TestSteering(t *testing.T) {
	s := newMachine(t, "").Start()
	id := talk(s, `say ready; hear; printf %s "$heard" >heard`)
	awaitEvent(s, id, "ready")
	s.Fails("reply_to_task", args{"task_id": id, "message": strings.Repeat("x", 64<<10+1)}, "limit_exceeded/message_too_large")
	s.OK("reply_to_task", args{"task_id": id, "message": "Use tabs é"})
	if heard := inTree(t, s.Ends(id, "completed"), "heard"); !strings.Contains(heard, `"Use tabs é"`) {
		t.Fatal(heard)
	}
	expectEvents(s, id, "agent.message", "user.message", "task.completed")
	s.Fails("reply_to_task", args{"task_id": id, "message": "More"}, "conflict/task_not_active")

	deaf := s.Begin("hold", nil)
	s.Held(deaf)
	s.Fails("reply_to_task", args{"task_id": deaf, "message": "More"}, "conflict/steering_unsupported")
}
