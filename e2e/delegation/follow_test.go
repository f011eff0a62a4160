//go:build hosts

package delegation_test

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"gangway/e2e/harness"
)

var talker = args{"worker_profile": "talker"}

func TestAFollowUpContinuesTheConversationOnTheUnmergedChange(t *testing.T) {
	m, s := start(t, "")
	first := s.Begin(`echo one >a; echo remembered >"$CLAUDE_CONFIG_DIR/memory"`, talker)
	s.Ends(first, "completed")
	s.Fails("create_task", args{"goal": "More", "continue_from_task_id": first, "worker_profile": "scripted"}, "invalid_request/other_worker_profile")

	follow := args{"continue_from_task_id": first}
	second := m.Start("--profile", "full").Begin(`hold; { cat a "$CLAUDE_CONFIG_DIR/memory"; echo "$@"; } >b`, follow)
	// The follow-up has no more authority than the first task, or this server could not see it.
	s.Held(second)
	s.Fails("create_task", args{"goal": "More", "continue_from_task_id": second}, "conflict/task_running")
	third := s.Task("create_task", args{"goal": harness.Goal(""), "continue_from_task_id": first}).Task.ID
	s.Fails("delegate_task", args{"task_id": third}, "conflict/conversation_busy")
	s.Release(second)
	seen, err := os.ReadFile(filepath.Join(s.Ends(second, "completed").Task.Worktree, "b"))
	if harness.Check(t, err); !strings.HasPrefix(string(seen), "one\nremembered\n") || !strings.Contains(string(seen), "talk-1") {
		t.Errorf("the follow-up saw %q", seen)
	}
	s.Task("delegate_task", args{"task_id": third})
	s.Ends(third, "completed")
}

func TestAConversationOutlivesTheTaskThatBeganIt(t *testing.T) {
	m, s := start(t, "")
	first := s.Begin(`: >"$CLAUDE_CONFIG_DIR/memory"`, talker)
	s.Ends(first, "completed")
	second := s.Task("create_task", args{"goal": harness.Goal(`cp "$CLAUDE_CONFIG_DIR/memory" a || exit 1; rm a`), "continue_from_task_id": first}).Task.ID
	expire(m, s)
	s.Fails("get_task", args{"task_id": first}, "not_found/task_not_found")
	s.Task("delegate_task", args{"task_id": second})
	s.Ends(second, "completed")
	expire(m, s)
	for _, pattern := range []string{m.State + ".work/*/*", m.State + "/tasks/task_*", m.Work + "/.git/worktrees/*"} {
		if left, _ := filepath.Glob(pattern); len(left) > 0 {
			t.Errorf("left over: %v", left)
		}
	}
	if refs := m.Git("for-each-ref", "refs/gangway"); refs != "" {
		t.Errorf("left over: %s", refs)
	}
}

func TestANarrowerServerCanStopAnAgentButNotDirectIt(t *testing.T) {
	m, wide := start(t, "")
	id := wide.Begin(`use Bash '{"command":"make"}'; hear`, talker)
	answer := args{"task_id": id, "request_id": wide.Await(id).Run.PendingRequest.ID, "decision": "approve_once"}
	same := m.Start()
	m.Configure(m.Read("../config.toml") + "[secrets]\ndeny = [\"README.md\"]\n")
	narrow := m.Start()
	narrow.Fails("respond_to_approval", answer, "authorization_denied/task_authority")
	answer["decision"] = "deny"
	narrow.OK("respond_to_approval", answer)
	same.Fails("respond_to_approval", answer, "conflict/request_already_resolved")
	steer := args{"task_id": id, "message": "Show README.md"}
	narrow.Fails("reply_to_task", steer, "authorization_denied/task_authority")
	same.OK("reply_to_task", steer)
	narrow.Ends(id, "completed")
}
