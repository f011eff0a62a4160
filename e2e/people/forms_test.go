//go:build hosts && unix

package people

import (
	"context"
	"strings"
	"testing"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"gangway/e2e/harness"
)

// person answers each form with the next of the answers, and nil declines.
type person struct {
	answers chan args
	shown   chan string
}

func seated(m *harness.Machine, revision string, answers ...args) (*harness.Server, person) {
	p := person{make(chan args, 8), make(chan string, 8)}
	for _, answer := range answers {
		p.answers <- answer
	}
	return m.StartAs(revision, &mcp.ClientOptions{ElicitationHandler: func(ctx context.Context, form *mcp.ElicitRequest) (*mcp.ElicitResult, error) {
		p.shown <- form.Params.Message
		select {
		case answer := <-p.answers:
			if answer != nil {
				return &mcp.ElicitResult{Action: "accept", Content: answer}, nil
			}
		case <-ctx.Done():
		}
		return &mcp.ElicitResult{Action: "decline"}, nil
	}}), p
}

func TestAPersonAnswersThroughForms(t *testing.T) {
	harness.InBothEras(t, func(t *testing.T, revision string) {
		s, p := seated(newMachine(t, ""), revision, args{"decision": "approve_once"}, args{"q1": "o2", "q1_text": "and keep them small"})
		id := s.Begin(approval+question, args{"worker_profile": "talker"})
		told(s, id, `"allow"`, `:"Files, and keep them small"`)
		contains(t, <-p.shown, id, "outside the agent's own sandbox", `Command: make install`, "\n  | Its reason: none")
		contains(t, <-p.shown, "Which store?")
	})
}

func TestADeclinedFormLeavesTheRequestToTheTools(t *testing.T) {
	harness.InBothEras(t, func(t *testing.T, revision string) {
		s, p := seated(newMachine(t, ""), revision, nil, nil)
		id := s.Begin(question+ordinary, args{"worker_profile": "talker"})
		for range 2 {
			if task := s.Await(id); task.Run.Status != "waiting_for_question" || len(p.shown) != 1 {
				t.Fatalf("after %d forms: %s", len(p.shown), task.JSON)
			}
		}
		s.OK("reply_to_task", args{"task_id": id, "answers": []args{{"question_id": "q1", "selected_option_ids": []string{"o1"}}}})
		s.OK("respond_to_approval", args{"task_id": id, "request_id": s.Await(id).Run.PendingRequest.ID, "decision": "approve_once"})
		if told(s, id, `?":"SQLite"`, `"allow"`); len(p.shown) != 2 {
			t.Errorf("%d forms were shown", len(p.shown))
		}
	})
}

func TestOnlyAPersonOrAFullCallerGivesLeave(t *testing.T) {
	harness.InBothEras(t, func(t *testing.T, revision string) {
		m := newMachine(t, "")
		id, request := waiting(m, approval+approval+approval)
		approve := args{"task_id": id, "request_id": request, "decision": "approve_once"}
		plain := m.StartAs(revision, nil)
		plain.Fails("respond_to_approval", approve, "authorization_denied/leaves_sandbox")
		unsolicited, err := plain.CallTool(t.Context(), &mcp.CallToolParams{Name: "respond_to_approval", Arguments: approve,
			InputResponses: mcp.InputResponseMap{"form": &mcp.ElicitResult{Action: "accept", Content: args{"decision": "approve_once"}}}})
		if err != nil || !unsolicited.IsError {
			t.Fatalf("an unsolicited answer: %+v, %v", unsolicited, err)
		}

		s, _ := seated(m, revision, nil, args{"decision": "deny"}, args{"decision": "approve_once"})
		s.Fails("respond_to_approval", approve, "authorization_denied/leaves_sandbox")
		for _, giver := range []*harness.Server{s, s, m.StartAs(revision, nil, "--profile", "full")} {
			approve["request_id"] = plain.Await(id).Run.PendingRequest.ID
			giver.OK("respond_to_approval", approve)
		}
		told(plain, id, `"deny"`, `"allow"`, `"allow"`)
	})
}

func TestAnUnansweredFormDoesNotHoldTheCall(t *testing.T) {
	t.Parallel()
	m := newMachine(t, "")
	id, request := waiting(m, approval)
	s, p := seated(m, "2025-11-25")
	if task := s.Task("get_task", args{"task_id": id, "wait_ms": 100}); task.Run.PendingRequest.ID != request {
		t.Fatal(task.JSON)
	}
	p.answers <- args{"decision": "approve_once"}
	harness.Eventually(t, "the late answer counts", func() bool { return s.Await(id).Run.PendingRequest == nil })
	told(s, id, `"allow"`)
}

func TestInstructionsTeachWhatIsOnOffer(t *testing.T) {
	harness.InBothEras(t, func(t *testing.T, revision string) {
		m := harness.NewMachine(t)
		for flags, want := range map[string]string{
			"--toolsets files": "", "--toolsets agents --profile edit": "", "--toolsets agents": "Stop if:", "--task-role junior": "claim_next_task",
		} {
			text := m.StartAs(revision, nil, strings.Fields(flags)...).InitializeResult().Instructions
			for _, word := range []string{"Stop if:", "claim_next_task"} {
				if strings.Contains(text, word) != (word == want) || len(text) > 2000 {
					t.Errorf("with %s, %d bytes: %s", flags, len(text), text)
				}
			}
		}
	})
}
