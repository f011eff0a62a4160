//go:build hosts

package delegation_test

import (
	"fmt"
	"os"
	"strings"
	"testing"

	"gangway/e2e/harness"
)

func TestABadTaskIsRefusedAndNotStored(t *testing.T) {
	_, s := start(t, "")
	const unknown = "task_aaaaaaaaaaaaaaaa"
	for _, c := range []struct {
		want string
		call args
	}{
		{"invalid_request/empty_goal", args{"goal": " \n"}},
		{"limit_exceeded/text_limit", args{"goal": strings.Repeat("x", 64<<10+1)}},
		{"limit_exceeded/text_limit", args{"acceptance_criteria": []string{strings.Repeat("x", 64<<10)}}},
		{"invalid_request/invalid_scope", args{"allowed_scope": []string{"../other"}}},
		{"invalid_request/invalid_scope", args{"forbidden_scope": []string{"/etc"}}},
		{"not_found/command_not_registered", args{"checks": []string{"rm -rf ."}}},
		{"invalid_request/invalid_correlation_id", args{"correlation_id": "a\nb"}},
		{"not_found/task_not_found", args{"depends_on": []string{unknown}}},
		{"not_found/task_not_found", args{"continue_from_task_id": "../" + unknown}},
		{"not_found/worker_profile_not_found", args{"worker_profile": "nobody"}},
		{"unavailable/worker_not_found", args{"worker_profile": "missing", "start": true}},
		{"not_found/workspace_not_found", args{"workspace": "elsewhere"}},
	} {
		if c.call["goal"] == nil {
			c.call["goal"] = "Anything"
		}
		s.Fails("create_task", c.call, c.want)
	}
	if stored := list(s, nil); len(stored) > 0 {
		t.Errorf("stored: %v", stored)
	}
}

func TestATaskNeedsARepositoryWithACommit(t *testing.T) {
	m, s := start(t, "")
	harness.Check(t, os.RemoveAll(m.Path(".git")))
	s.Fails("create_task", args{"goal": "Anything"}, "not_found/not_a_repository")
	m.Git("init")
	s.Fails("create_task", args{"goal": "Anything"}, "conflict/no_commit")
}

func TestATaskThatCannotStartStaysReady(t *testing.T) {
	_, s := start(t, "")
	id := s.Task("create_task", args{"goal": harness.Goal(": >a")}).Task.ID
	s.Fails("delegate_task", args{"task_id": id, "worker_profile": "missing"}, "unavailable/worker_not_found")
	s.Fails("delegate_task", args{"task_id": id, "revision": 7}, "conflict/revision_mismatch")
	s.Task("delegate_task", args{"task_id": id, "revision": 1})
	s.Ends(id, "completed")
	s.Fails("create_task", args{"goal": "More", "continue_from_task_id": id}, "conflict/session_not_resumable")
	s.Fails("create_task", args{"goal": "More", "workspace": id}, "invalid_request/task_in_worktree")
	s.Fails("update_task", args{"task_id": id, "action": "cancel", "discard": true}, "invalid_request/argument_not_for_action")
}

func TestAnEmptyScopeAllowsNothing(t *testing.T) {
	_, s := start(t, "")
	s.Ends(s.Begin(": >a", args{"allowed_scope": []string{}}), "blocked/scope_conflict")
}

func TestAGarbledResultKeepsTheChanges(t *testing.T) {
	_, s := start(t, "")
	id := s.Begin("echo kept >a; echo '{not json'; exit 0", nil)
	if ended := s.Await(id); ended.Run.ErrorCode != "worker_protocol_failure" || ended.Task.Blocker.Reason != "tool_failure" || ended.Hint == "" ||
		!exists(ended.Task.Worktree, "a") || !strings.Contains(output(s, id, "diff"), "+kept") {
		t.Fatal(ended.JSON)
	}
}

func TestAWordyWorkerStillFitsInAReply(t *testing.T) {
	_, s := start(t, "")
	id := s.Begin(`for n in $(seq 1500); do : >"a-rather-long-name-for-a-file-that-a-worker-made-$n"; done
report completed "\"validation\":[$(seq -f '{"command":"check number %g","status":"passed"},' 5000 | tr -d '\n'){\"command\":\"x\",\"status\":\"passed\"}]"`, nil)
	if done := s.Ends(id, "completed"); len(done.JSON) > 64<<10 {
		t.Errorf("%d bytes", len(done.JSON))
	}
}

func TestAnswersNeedARequestAndSteeringAnAgentThatListens(t *testing.T) {
	_, s := start(t, "")
	id := s.Begin("hold", nil)
	s.Held(id)
	s.Fails("reply_to_task", args{"task_id": id}, "invalid_request/answers_or_message")
	s.Fails("reply_to_task", args{"task_id": id, "answers": []args{{"question_id": "q", "text": "Yes"}}}, "not_found/request_not_found")
	s.Fails("respond_to_approval", args{"task_id": id, "request_id": "../x", "decision": "approve_once"}, "not_found/request_not_found")
	s.Fails("reply_to_task", args{"task_id": id, "message": "Faster"}, "conflict/steering_unsupported")
}

func TestEveryAccessTakesTheCreatorsAuthority(t *testing.T) {
	m, agent := start(t, "")
	full := m.Start("--profile", "full")
	m.Write("../other/file", "")
	theirs, ours := full.Begin("hold", nil), agent.Begin("hold", nil)
	for id, s := range map[string]*harness.Server{theirs: agent, ours: m.Start("--workspace", m.Path("../other"))} {
		for name, call := range map[string]args{
			"get_task": {}, "delegate_task": {}, "read_task_output": {}, "update_task": {"action": "cancel"},
			"reply_to_task": {"message": "Stop"}, "respond_to_approval": {"request_id": "r", "decision": "deny"},
		} {
			call["task_id"] = id
			s.Fails(name, call, "authorization_denied/task_authority")
		}
		for _, entry := range list(s, nil) {
			if entry.ID == id {
				t.Errorf("%s is listed", id)
			}
		}
	}
	agent.Fails("create_task", args{"goal": "More", "depends_on": []string{theirs}}, "authorization_denied/task_authority")
	if overlapping := agent.Task("create_task", args{"goal": "More"}); strings.Contains(overlapping.JSON, theirs) {
		t.Error(overlapping.JSON)
	}
	update(full, ours, "cancel", nil)
}

func TestARunKeepsToTheRulesOfTheServerThatStartsIt(t *testing.T) {
	m, open := start(t, "")
	id := open.Begin(": >a", nil)
	open.Ends(id, "completed")
	update(open, id, "resume", nil)
	rules := m.Read("../config.toml")
	m.Configure(rules + fmt.Sprintf("[workspaces.work]\npath = %q\nread_only = true\n", m.Work))
	m.Start().Fails("delegate_task", args{"task_id": id}, "policy_denied/workspace_read_only")
	m.Configure(rules + fmt.Sprintf("[workspaces.work]\npath = %q\nwritable = [\"docs\"]\n", m.Work))
	narrow := m.Start()
	narrow.Task("delegate_task", args{"task_id": id})
	narrow.Ends(id, "blocked")
}

func TestAWorkspacesOwnPreparationReplacesTheGeneralOne(t *testing.T) {
	m := harness.NewMachine(t)
	m.Write(".gitignore", "local*\nbuilt\n")
	m.Delegating(fmt.Sprintf("[agents]\ncopy_in = [\"local.txt\"]\nsetup = [\"false\"]\n[workspaces.work]\npath = %q\nsetup = [\"cp\", \"local.txt\", \"built\"]\n", m.Work))
	m.Write("local.txt", "mine\n")
	s := m.Start()
	id := s.Begin("cp built a", args{"allowed_scope": []string{"a"}})
	if s.Ends(id, "completed"); !strings.Contains(output(s, id, "diff"), "+mine") {
		t.Error("the worker did not find what set-up made")
	}
	for _, bad := range []string{"max_runs = 0", `copy_in = ["../x"]`, `setup = [""]`} {
		m.Write("../bad.toml", "[agents]\n"+bad)
		if refused := m.Gangway("--config", m.Path("../bad.toml"), "tools"); refused.Exit == 0 || !strings.Contains(refused.Stderr, "bad.toml:2: agents.") {
			t.Errorf("%s: %+v", bad, refused)
		}
	}
}
