//go:build hosts

package chat_test

import (
	"strings"
	"testing"

	"gangway/e2e/harness"
)

func (o *office) join(front *harness.Front, name, role string) *office {
	o.gangway("account", "add", name, "--role", role)
	return o.through(o.m.Dial(front.URL, o.m.Token(name)))
}

func TestLesserCallersReachNoAgentTaskOrClaim(t *testing.T) {
	o := newOffice(t, noCooldowns, "ada")
	id := o.assign("ada", "T1", "src").ID
	for denial, lesser := range map[string]*harness.Server{
		"policy_denied":        o.m.Start("--profile", "agent", "--toolsets", "agents,chat"),
		"authorization_denied": o.join(o.m.Serve(chatFlags...), "op", "operator").Server,
	} {
		for tool, call := range map[string]args{"list_agents": {}, "read_agent_reply": {"name": "ada"}, "send_to_agent": {"name": "ada", "message": "x"}} {
			if reply := lesser.Call(tool, call); !reply.IsError || string(reply.Error.Code) != denial {
				t.Errorf("%s: %s", tool, reply.JSON)
			}
		}
		expect(t, lesser.Call("get_task", args{"task_id": id}).IsError, true)
		expect(t, lesser.Call("update_task", args{"task_id": id, "action": "cancel"}).IsError, true)
		expect(t, strings.Contains(lesser.OK("list_tasks", args{}).JSON, id), false)
		expectIn(t, lesser.Fails("claim_paths", args{"action": "claim", "holder": "chat:ada", "paths": strs{"src"}}, claimed).Message, "another caller")
		expectIn(t, lesser.OK("claim_paths", args{"action": "release", "holder": "chat:ada"}).JSON, `"claims":[{"path":"src"}]`)
	}
	expect(t, o.agent("ada").TaskID, id)
	o.expectRequests(2)
	expect(t, o.m.Start("--profile", "full").Call("list_agents", args{}).IsError, true)
}

func TestOwnersShareTheAgentsUntilOneIsRevoked(t *testing.T) {
	o := newOffice(t, longCooldowns, "ada", "bo")
	eve := o.join(o.m.Serve(chatFlags...), "eve", "owner")
	o.OK("claim_agent_paths", args{"name": "bo", "paths": strs{"docs", "lib"}})
	eve.OK("release_agent_paths", args{"name": "bo", "paths": strs{"lib"}})
	o.initialize("ada", "ok")
	eve.send("ada", "Too soon", "cooldown")
	eve.OK("assign_agent_task", args{"name": "ada", "objective": "Never sent", "write_scopes": strs{"src"}})
	o.Fails("assign_agent_task", args{"name": "ada", "objective": "Another"}, "conflict/agent_has_task")

	o.gangway("account", "disable", "eve")
	o.Fails("read_agent_reply", args{"name": "ada"}, "cancelled/message_withdrawn")
	expect(t, o.tasks(args{})[0].Status, "cancelled")
	o.expectClaims("chat:bo docs")
	o.expectRequests(1)
}

func TestARemoteMessageWaitsForApprovalAndAClaimDoesNot(t *testing.T) {
	o := newOffice(t, noCooldowns+"[approval]\nremote = [\"commands\"]\nwait_seconds = 0\n", "ada")
	eve := o.join(o.m.Serve(chatFlags...), "eve", "owner")
	for tool, call := range map[string]args{
		"initialize_agent": {}, "send_to_agent": {"message": "x"}, "assign_agent_task": {"objective": "x"}, "register_agent": {"instructions": "x"},
	} {
		call["name"] = "ada"
		eve.Fails(tool, call, "policy_denied/approval_pending")
	}
	eve.OK("claim_agent_paths", args{"name": "ada", "paths": strs{"src"}})
	eve.OK("release_agent_paths", args{"name": "ada"})
	o.expectRequests(0)
}

func TestAnAgentWorksThroughAGateway(t *testing.T) {
	o := newOffice(t, noCooldowns, "ada")
	gateway := harness.NewMachine(t).Gateway()
	gateway.Enrol("desk", o.m, chatFlags...)
	expect(t, o.through(gateway.Dial(gateway.Token("owner"))).send("ada", "Hello", "ok").Reply, "Re: Hello")
}
