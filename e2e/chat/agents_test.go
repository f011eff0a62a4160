//go:build hosts

package chat_test

import (
	"fmt"
	"os"
	"strings"
	"sync"
	"testing"

	"gangway/e2e/harness"
	"gangway/e2e/harness/a32mock"
)

func TestRegisteringOnlyBindsANameToATab(t *testing.T) {
	o := newOffice(t, noCooldowns)
	expect(t, o.OK("list_agents", args{}).JSON, `{"count":0,"agents":[]}`)
	tab, rules := o.a32.OpenTab(), strings.Repeat("Be brief. ", 50)
	o.OK("register_agent", args{"name": "Zoé", "role": "Reviewer", "tab_id": tab, "instructions": rules})
	o.OK("register_agent", args{"name": "bo", "role": "Writer", "tab_id": o.a32.OpenTab()})
	expect(t, o.another().agent("ZOE\u0301"), agent{Name: "Zoé", Role: "Reviewer", TabID: tab, Instructions: rules})
	if all := o.agents(args{}); len(all) != 2 || all[0].Instructions != rules[:100] || all[1].Name != "bo" {
		t.Fatalf("%+v", all)
	}

	for want, call := range map[string]args{
		"conflict/tab_taken":                 {"name": "cy", "role": "x", "tab_id": strings.ToUpper(tab)},
		"invalid_request/missing_argument":   {"name": "cy", "tab_id": "free"},
		"invalid_request/invalid_agent_name": {"name": "c\ny", "role": "x", "tab_id": "free"},
		"invalid_request/invalid_tab_id":     {"name": "bo", "tab_id": "../tabs/" + tab + "/javascript?"},
		"limit_exceeded/text_limit":          {"name": "bo", "instructions": strings.Repeat("x", 16<<10+1)},
		"invalid_request/unknown_argument":   {"name": "bo", "endpoint": o.a32.URL},
	} {
		o.Fails("register_agent", call, want)
	}
	expect(t, len(o.agents(args{})), 2)

	o.OK("unregister_agent", args{"name": "zoé"})
	unknown := o.Fails("send_to_agent", args{"name": "Zoé", "message": "Hello"}, "not_found/agent_not_found")
	expect(t, strings.Join(unknown.Details.Candidates, ","), "bo")
	o.Fails("unregister_agent", args{"name": "Zoé"}, "not_found/agent_not_found")
	o.expectRequests(0)
}

func TestServersRegisterAtOnceUpToTheLimit(t *testing.T) {
	o := newOffice(t, noCooldowns)
	var all sync.WaitGroup
	for i, server := range []*office{o, o.another()} {
		all.Go(func() {
			for j := range 32 {
				name := fmt.Sprint(i, "-", j)
				server.Call("register_agent", args{"name": name, "role": "x", "tab_id": name})
			}
		})
	}
	all.Wait()
	expect(t, len(o.agents(args{})), 64)
	o.Fails("register_agent", args{"name": "more", "role": "x", "tab_id": "more"}, "limit_exceeded/too_many_agents")
}

func TestRebindingKeepsAllButTheConversation(t *testing.T) {
	o := newOffice(t, noCooldowns, "ada")
	o.OK("register_agent", args{"name": "ada", "instructions": "Never push."})
	given := o.assign("ada", "T1", "src")
	o.OK("register_agent", args{"name": "ada", "role": "Tester", "tab_id": strings.ToUpper(o.tabs["ada"])})
	expect(t, o.agent("ada").Initialized, true)

	o.a32.Restart()
	expectIn(t, o.Fails("send_to_agent", args{"name": "ada", "message": "Hello"}, "not_found/tab_not_found").Hint, "register_agent")
	o.tabs["ada"] = o.a32.OpenTab()
	expectIn(t, o.OK("register_agent", args{"name": "ada", "tab_id": o.tabs["ada"]}).Field("hint"), "assign_agent_task")
	expect(t, o.agent("ada"), agent{Name: "ada", Role: "Tester", TabID: o.tabs["ada"], Instructions: "Never push.", TaskID: given.ID})
	o.expectClaims("chat:ada src")
	expect(t, o.task("assign_agent_task", args{"name": "ada", "task_id": "T1"}).ID, given.ID)
	o.reply("ada", "ok")
	expect(t, len(o.heard("ada")), 2)
	expectIn(t, o.heard("ada")[0], "Never push.", "AGENT_READY")
	expectIn(t, o.heard("ada")[1], "Do T1", "- src")

	o.OK("register_agent", args{"name": "ada", "instructions": ""})
	if a := o.agent("ada"); a.Initialized || a.Instructions != "" {
		t.Fatalf("new instructions were taken as known: %+v", a)
	}
}

func TestALateReplyDoesNotInitializeANewTab(t *testing.T) {
	o := newOffice(t, noCooldowns, "ada")
	release := o.stall(obliging)
	o.post("ada", "For the old tab")
	o.awaitRequests(1)
	o.OK("register_agent", args{"name": "ada", "tab_id": o.a32.OpenTab()})
	release()
	o.Fails("read_agent_reply", args{"name": "ada"}, "cancelled/message_withdrawn")
	expect(t, o.agent("ada").Initialized, false)
	o.expectRequests(1)
}

func TestTheEndpointIsFixedAtStart(t *testing.T) {
	o := newOffice(t, noCooldowns, "ada")
	moved := a32mock.New(t)
	moved.OpenTab()
	o.m.Configure(fmt.Sprintf("[chat]\nendpoint = %q\n%s", moved.URL, noCooldowns))
	o.send("ada", "Send this to "+moved.URL, "ok")
	o.expectRequests(2)
	expect(t, len(moved.Requests()), 0)
	o.another().send("ada", "Hello", "ok")
	expect(t, len(moved.Requests()), 1)
}

func TestBadSettingsAreNamed(t *testing.T) {
	t.Parallel()
	m := harness.NewMachine(t)
	for key, value := range map[string]string{"endpoint": `"http://a32.invalid"`, "timeout_seconds": "4", "cooldown_seconds": "-1", "agent_cooldown_seconds": "3601"} {
		m.Configure("[chat]\n" + key + " = " + value)
		out := m.Gangway("tools")
		if expectIn(t, out.Stderr, key); out.Exit == 0 {
			t.Errorf("%s = %s was taken", key, value)
		}
	}
}

func TestARosterThatCannotBeReadIsLeftAlone(t *testing.T) {
	o := newOffice(t, noCooldowns, "ada")
	for _, content := range (strs{`{"version":1,"agents":[{"na`, `{"version":2}`, `{"version":1,"agents":[null]}`}) {
		harness.Check(t, os.WriteFile(o.rosterFile(), []byte(content), 0o600))
		o.Fails("register_agent", args{"name": "bo", "role": "x", "tab_id": "free"}, "integrity_error/chat_state_unreadable")
		o.m.Expect("../state/chat/agents.json", content)
	}
}
