//go:build hosts

package accounts_test

import (
	"strings"
	"testing"

	"gangway/e2e/harness"
)

// The table of e2e/frame lacks the tools that only --task-role turns on.
func TestClaimingForEveryRoleUnderEveryProfile(t *testing.T) {
	t.Parallel()
	m := harness.NewMachine(t).Delegating("")
	roles, tokens := []string{"reviewer", "editor", "operator", "owner"}, map[string]string{}
	for _, role := range roles {
		run(m, "account", "add", role, "--role", role)
		tokens[role] = m.Token(role)
	}
	const agent = 2
	for ceiling, profile := range []string{"review", "edit", "agent", "full"} {
		front := m.Serve("--profile", profile, "--task-role", "junior")
		for rank, role := range roles {
			want := "invalid_request" // Arguments are looked at only once the call is allowed.
			if ceiling < agent {
				want = "policy_denied"
			} else if rank < agent {
				want = "authorization_denied"
			}
			s := m.Dial(front.URL, tokens[role])
			for tool := range strings.FieldsSeq("claim_task claim_next_task inspect_claimable_task get_task report_result report_blocked") {
				if reply := s.Call(tool, args{"nonsense": true}); !reply.IsError || string(reply.Error.Code) != want {
					t.Errorf("%s as %s under %s: %s", tool, role, profile, reply.JSON)
				}
			}
		}
	}
}
