//go:build hosts && unix

package gateway_test

import (
	"strings"
	"testing"

	"gangway/e2e/harness"
)

func TestAnUngrantedMachineLooksUnknown(t *testing.T) {
	g := newGateway(t)
	join(g, "mine", "--toolsets", "files")
	join(g, "hidden")
	g.Admin("account", "add", "ada", "--role", "editor")
	s := g.Dial(g.Token("ada"))
	s.Fails("read_file", args{"path": "name"}, "unavailable/no_machine")

	g.Admin("machine", "grant", "mine", "ada")
	reads(s, "mine", args{})
	if tools := toolsOf(s); tools["write_file"] == nil || tools["git_status"] != nil || tools["list_machines"] != nil {
		t.Errorf("another machine shows in the tools: %s", encoded(tools))
	}
	refusal := func(name string) string {
		return strings.ReplaceAll(s.Call("read_file", args{"machine": name, "path": "name"}).JSON, name, "NAME")
	}
	if refusal("hidden") != refusal("absent") || strings.Contains(s.OK("list_machines", nil).JSON, "hidden") {
		t.Errorf("%s\n%s", refusal("hidden"), refusal("absent"))
	}

	g.Admin("machine", "grant", "hidden", "ada")
	reads(s, "hidden", args{"machine": "hidden"})
	s.Fails("run_command", args{"machine": "hidden", "command": "true"}, "authorization_denied/role")

	// A new account of that name inherits no grant.
	g.Admin("account", "remove", "ada")
	g.Admin("account", "add", "ada", "--role", "editor")
	g.Dial(g.Token("ada")).Fails("read_file", args{"machine": "mine", "path": "name"}, "not_found/unknown_machine")
	if grants := onRecord(g, "mine").Grants; len(grants) != 0 {
		t.Errorf("%q", grants)
	}
}

func TestAWithdrawnGrantStopsThatAccountsWorkThere(t *testing.T) {
	g := newGateway(t)
	a, b := join(g, "a"), join(g, "b")
	g.Admin("account", "add", "ada", "--role", "operator")
	g.Admin("machine", "grant", "a", "ada")
	g.Admin("machine", "grant", "b", "ada")
	ada, owner := g.Dial(g.Token("ada")), g.Dial(g.Token("owner"))
	start := func(s *harness.Server, machine string) args {
		return args{"machine": machine, "wait_ms": 0, "job_id": s.OK("run_command", args{"machine": machine, "command": hold, "wait_ms": 0}).Field("job_id")}
	}
	start(ada, "a")
	elsewhere, owners := start(ada, "b"), start(owner, "a")

	g.Admin("machine", "revoke", "a", "ada")
	ada.Fails("read_file", args{"machine": "a", "path": "name"}, "not_found/unknown_machine")
	awaitJobs(a.Machine, 1, "cancelled")
	for s, job := range map[*harness.Server]args{ada: elsewhere, owner: owners} {
		if status := s.OK("read_job", job).Field("status"); status != "running" && status != "queued" {
			t.Errorf("%v is %s", job, status)
		}
	}

	// A machine that was away hears of it when it comes back.
	b.Kill()
	g.Admin("machine", "revoke", "b", "ada")
	g.Connect(b.Machine)
	awaitJobs(b.Machine, 1, "cancelled")

	g.Admin("machine", "grant", "a", "ada")
	harness.Contains(t, ada.OK("run_command", args{"command": "echo again"}).JSON, "again", `"succeeded"`)
}

func TestAChangedAccountsWorkStopsOnEveryMachine(t *testing.T) {
	g := newGateway(t)
	machines := map[string]*harness.Machine{"a": join(g, "a").Machine, "b": join(g, "b").Machine}
	g.Admin("account", "add", "ada", "--role", "owner")
	s := g.Dial(g.Token("ada"))
	for name := range machines {
		s.OK("run_command", args{"machine": name, "command": hold, "wait_ms": 0})
	}
	g.Admin("account", "disable", "ada")
	for _, m := range machines {
		awaitJobs(m, 1, "cancelled")
	}
}
