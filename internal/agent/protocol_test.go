package agent

import (
	"context"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"unicode/utf8"

	"gangway/internal/fault"
)

func TestBrokenProgramsGetCodedErrors(t *testing.T) {
	prints := func(text string, stays bool) func(*peer) {
		return func(p *peer) {
			p.play = func(line string, say func(string)) bool {
				if line == "" {
					say(text)
				}
				return stays
			}
		}
	}
	for name, test := range map[string]struct {
		spoil           func(*peer)
		reason, message string
	}{
		"missing":       {func(p *peer) { p.brief.Profile.Program += "-gone" }, ReasonMissing, `"peer"`},
		"prose":         {prints("Usage: other [options]", false), ReasonProtocol, "Usage: other"},
		"half a line":   {prints(`{"type":"resu`, false), ReasonProtocol, "resu"},
		"no result":     {prints(`{"type":"unknown"}`, false), ReasonProtocol, "without a result"},
		"endless prose": {prints(strings.Repeat("more\n", 100), true), ReasonProtocol, "more"},
		"endless line":  {prints(strings.Repeat("x", maxLineBytes+1), true), ReasonTooLarge, "8 MiB"},
		"crash": {func(p *peer) {
			prints("", false)(p)
			p.brief.Env = []string{"SOME_KEY=hunter2hunter2"}
			p.exitCode, p.stderr = 3, strings.Repeat("noise\n", 5000)+"panic in "+p.brief.Dir+" with hunter2hunter2\n"
		}, ReasonProcess, "panic in <workdir> with <SOME_KEY>"},
	} {
		for _, adapter := range []string{Codex, CodexExec, Claude, ACP} {
			t.Run(name+"/"+adapter, func(t *testing.T) {
				synctest.Test(t, func(t *testing.T) {
					p := newPeer(t, adapter)
					test.spoil(p)
					_, err := p.run()
					if coded := fault.From(err); coded.Details.Reason != test.reason || !strings.Contains(coded.Message, test.message) || coded.Hint == "" {
						t.Errorf("got %+v", *coded)
					}
				})
			})
		}
	}
}

func TestSilentProgramIsGivenUpOn(t *testing.T) {
	for _, adapter := range []string{Codex, Claude, ACP} {
		synctest.Test(t, func(t *testing.T) {
			p := newPeer(t, adapter)
			p.play = func(string, func(string)) bool { return true }
			if _, err := p.run(); !fault.Is(err, fault.ProtocolError) {
				t.Errorf("%s: got %v", adapter, err)
			}
		})
	}
}

func TestCodexSecretQuestionIsRefused(t *testing.T) {
	p := newPeer(t, Codex)
	p.play = rpcPeer("A launcher's banner.", `{"id":0,"method":"item/tool/requestUserInput","params":{"questions":[`+
		`{"id":"pin","question":"Your PIN?","isSecret":true},{"id":"name","question":"Your name?"}]}}`)
	p.answer = func(context.Context, Request) Answer {
		return Answer{Answers: []Reply{{QuestionID: "q1", Text: "Ada"}}}
	}
	result, err := p.run()
	if want := `{"name":{"answers":["Ada"]},"pin":{"answers":["` + noSecrets + `"]}}`; err != nil || !strings.Contains(result.Text, want) {
		t.Errorf("Codex got %s (%v)", result.Text, err)
	}
	if asked := p.requests[0].Questions; len(asked) != 1 || asked[0].Prompt != "Your name?" {
		t.Errorf("the host got %+v", asked)
	}
}

func TestCodexGetsOnlyThePermissionsGranted(t *testing.T) {
	for want, answer := range map[string]Answer{
		`{"fileSystem":{"write":["/data"]},"network":{"enabled":true}}`: {Decision: ApproveOnce},
		`{"network":{"enabled":true}}`:                                  {Decision: ApproveSession, GrantedPermissionIDs: []string{"network"}},
		`{}`:                                                            {Decision: Deny},
	} {
		p := newPeer(t, Codex)
		p.play = rpcPeer(`{"id":0,"method":"item/permissions/requestApproval","params":{"permissions":{"fileSystem":{"write":["/data"]},"network":{"enabled":true}}}}`)
		p.answer = func(context.Context, Request) Answer { return answer }
		if result, err := p.run(); err != nil || !strings.Contains(result.Text, `"permissions":`+want) || !p.requests[0].LeavesSandbox {
			t.Errorf("after %+v Codex got %s (%v)", answer, result.Text, err)
		}
	}
}

func TestWithdrawnRequestIsNotLeftPending(t *testing.T) {
	p := newPeer(t, Codex)
	p.play = rpcPeer(`{"id":0,"method":"item/commandExecution/requestApproval","params":{"command":"make"}}`,
		`{"method":"serverRequest/resolved","params":{"requestId":0}}`)
	p.answer = func(ctx context.Context, _ Request) Answer { <-ctx.Done(); return Answer{Decision: ApproveOnce} }
	if result, err := p.run(); err != nil || !strings.Contains(result.Text, "decline") {
		t.Errorf("Codex got %s (%v)", result.Text, err)
	}
}

func acpEdit(path string) string {
	return `{"jsonrpc":"2.0","id":"ask","method":"session/request_permission","params":{"sessionId":"session","toolCall":{"toolCallId":"call","kind":"edit","locations":[{"path":` + compact(path) +
		`}]},"options":[{"optionId":"forever","name":"Always","kind":"allow_always"},{"optionId":"once","name":"Once","kind":"allow_once"}]}}`
}

func TestACPSurvivesABurstAndNeverAllowsForever(t *testing.T) {
	p := newPeer(t, ACP)
	p.play = rpcPeer(append(slices.Repeat([]string{acpChunk("é")}, 5000), acpEdit(filepath.Join(p.brief.UserHome, "notes")))...)
	p.answer = func(context.Context, Request) Answer { return Answer{Decision: ApproveSession} }
	result, err := p.run()
	if err != nil || !strings.Contains(result.Text, `"optionId":"once"`) || p.events[1].Text != strings.Repeat("é", 5000) {
		t.Errorf("the agent got %s (%v)", result.Text, err)
	}
	if asked := p.requests[0]; !asked.LeavesSandbox || asked.FileChanges[0].Path != outside+" "+filepath.Join("~", "notes") {
		t.Errorf("the host got %+v", asked)
	}
}

func TestRequestsAreBounded(t *testing.T) {
	long := "x" + strings.Repeat("é", 1<<20)
	s := newSession(Brief{Dir: t.TempDir()}, nil)
	for _, request := range []Request{
		{Title: long, Reason: long, Command: long, Cwd: long, ToolInput: long},
		{Title: long, Reason: long, FileChanges: slices.Repeat([]FileChange{{long[:5001], long}}, 100)},
	} {
		shown := s.displayed(request)
		if text := compact(shown); len(text) > 64<<10 || !shown.Truncated || strings.ContainsRune(text, utf8.RuneError) || strings.Contains(text, `\ufffd`) {
			t.Errorf("%d bytes, truncated: %v", len(text), shown.Truncated)
		}
	}
}

func TestAnswerMustFitItsRequest(t *testing.T) {
	approval := Request{Kind: KindApproval, AvailableDecisions: []Decision{ApproveOnce, Deny}, Permissions: []Permission{{ID: "network"}}}
	question := Request{Kind: KindQuestion, Questions: []Question{{ID: "q1", Options: []Option{{ID: "o1"}, {ID: "o2"}}}, {ID: "q2", AllowFreeText: true}}}
	replies := func(first Reply) Answer { return Answer{Answers: []Reply{first, {QuestionID: "q2", Text: "Yes."}}} }
	for i, test := range []struct {
		request Request
		answer  Answer
		fits    bool
	}{
		{approval, Answer{Decision: ApproveOnce, GrantedPermissionIDs: []string{"network"}}, true},
		{approval, Answer{Decision: ApproveSession}, false},
		{approval, Answer{Decision: ApproveOnce, GrantedPermissionIDs: []string{"disk"}}, false},
		{question, replies(Reply{QuestionID: "q1", SelectedOptionIDs: []string{"o2"}}), true},
		{question, Answer{Decision: ApproveOnce}, false},
		{question, replies(Reply{QuestionID: "q2", Text: "Twice."}), false},
		{question, replies(Reply{QuestionID: "q1"}), false},
		{question, replies(Reply{QuestionID: "q1", Text: "Text."}), false},
		{question, replies(Reply{QuestionID: "q1", SelectedOptionIDs: []string{"o1", "o2"}}), false},
		{question, replies(Reply{QuestionID: "q1", SelectedOptionIDs: []string{"o3"}}), false},
	} {
		if err := test.request.Check(test.answer); (err == nil) != test.fits {
			t.Errorf("%d: got %v", i, err)
		}
	}
}
