//go:build hosts && unix

package gateway_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"gangway/e2e/harness"
)

func TestTheToolsFollowTheNumberOfMachines(t *testing.T) {
	g := newGateway(t)
	s := g.Dial(g.Token("owner"))
	g.Admin("machine", "add", "pending")
	if tools := toolsOf(s); len(tools) != 0 {
		t.Fatalf("with no machine: %s", encoded(tools))
	}
	local := toolsOf(join(g, "a").Machine.Start())
	asLocally := func() {
		t.Helper()
		if got := toolsOf(s); encoded(got) != encoded(local) {
			t.Fatalf("with one machine: %s", encoded(got))
		}
		reads(s, "a", args{})
		reads(s, "a", args{"machine": "a"})
	}
	asLocally()

	join(g, "b")
	tools := toolsOf(s)
	if len(tools) != len(local)+1 || tools["list_machines"] == nil {
		t.Fatalf("with two machines: %s", encoded(tools))
	}
	for name := range local {
		harness.Contains(t, encoded(tools[name].InputSchema), `"required":["machine"`, `"machine":{`)
	}
	reads(s, "a", args{"machine": "a"})
	reads(s, "b", args{"machine": "B"})
	if refusal := s.Fails("read_file", args{"path": "name"}, "invalid_request/machine_required"); !slices.Equal(refusal.Details.Candidates, []string{"a", "b"}) {
		t.Errorf("%+v", refusal)
	}
	s.Fails("read_file", args{"machine": 1, "path": "name"}, "invalid_request/wrong_type")
	s.Fails("read_file", args{"machine": "a", "path": "name", "mashine": "a"}, "invalid_request/unknown_argument")
	for _, name := range []string{"pending", "c", "a b\n", strings.Repeat("a", 5000)} {
		s.Fails("read_file", args{"machine": name, "path": "name"}, "not_found/unknown_machine")
	}

	g.Admin("machine", "remove", "b")
	asLocally()
}

func TestCataloguesAreJoinedAndKept(t *testing.T) {
	g := newGateway(t)
	files, git := join(g, "files", "--toolsets", "files"), join(g, "git", "--toolsets", "git")
	token := g.Token("owner")
	s := g.Dial(token)
	joined := toolsOf(s)
	if joined["write_file"] == nil || joined["git_status"] == nil || joined["run_command"] != nil {
		t.Fatal(encoded(joined))
	}
	s.Fails("read_file", args{"machine": "git", "path": "name"}, "policy_denied/toolset_disabled")

	files.Kill()
	git.Kill()
	harness.Eventually(t, "both are offline", func() bool { return !strings.Contains(s.OK("list_machines", nil).JSON, `"online":true`) })
	g.Kill()
	g = g.Restart()
	s = g.Dial(token)
	if got := toolsOf(s); encoded(got) != encoded(joined) {
		t.Fatalf("after a restart: %s", encoded(got))
	}
	if refusal := s.Fails("write_file", args{"machine": "files", "path": "new", "content": ""}, "unavailable/machine_offline"); !refusal.Retryable || refusal.SideEffectsStarted {
		t.Errorf("%+v", refusal)
	}

	g.Connect(files.Machine, "--toolsets", "jobs")
	if got := toolsOf(s); got["write_file"] != nil || got["git_status"] == nil || got["run_command"] == nil || files.Machine.Exists("new") {
		t.Fatalf("after a change of toolsets: %s", encoded(got))
	}
}

func TestMachinesComeBackAfterAGatewayIsKilled(t *testing.T) {
	g := newGateway(t)
	m, token := join(g, "a").Machine, g.Token("owner")
	job := g.Dial(token).OK("run_command", args{"command": hold, "wait_ms": 0}).Field("job_id")
	g.Kill()
	s := g.Restart().Dial(token)
	harness.Eventually(t, "the machine is back", func() bool { return !s.Call("server_info", nil).IsError })
	m.Write("go", "")
	harness.Contains(t, s.OK("read_job", args{"job_id": job}).JSON, `"succeeded"`)
}

func TestListMachinesIsPaged(t *testing.T) {
	g := newGateway(t)
	join(g, "desk", "--profile", "edit")
	want := []string{"desk"}
	for i := range 5 {
		want = append(want, fmt.Sprint("ci-", i))
		spend(g, g.Admin("machine", "add", want[i+1]), "credential")
	}
	slices.Sort(want)
	s := g.Dial(g.Token("owner"))
	for prefix, want := range map[string][]string{"": want, "CI": want[:5], "x": nil} {
		var got []string
		for after, more := "", true; more; {
			var page struct {
				Machines  []struct{ Name string }
				Total     int
				Truncated bool
				Next      struct{ After string }
			}
			s.OK("list_machines", args{"max_results": 2, "after": after, "prefix": prefix}).Decode(&page)
			for _, m := range page.Machines {
				got = append(got, m.Name)
			}
			if after, more = page.Next.After, page.Truncated; len(page.Machines) > 2 || page.Total != len(want) || len(got) > len(want) {
				t.Fatalf("%+v", page)
			}
		}
		if !slices.Equal(got, want) {
			t.Errorf("prefix %q: %q", prefix, got)
		}
	}
	harness.Contains(t, s.OK("list_machines", nil).JSON, `{"name":"ci-0","online":false}`, `"name":"desk","online":true`, `"profile":"edit","workspaces":["work"]`)
	s.Fails("list_machines", args{"max_results": 0}, "invalid_request/out_of_range")
}

func TestTheGatewayRunsNothingOnItsOwnHost(t *testing.T) {
	g := newGateway(t)
	g.Machine.Write("name", "gateway")
	s := g.Dial(g.Token("owner"))
	for name, arguments := range map[string]args{
		"read_file": {"path": "name"}, "run_command": {"command": hold}, "server_info": nil, "diagnose_runtime": nil,
	} {
		s.Fails(name, arguments, "unavailable/no_machine")
	}
	join(g, "a")
	s.Fails("read_file", args{"machine": "local", "path": "name"}, "not_found/unknown_machine")
	if !s.Call("read_file", args{"path": g.Machine.Path("name")}).IsError || g.Machine.Exists("started") {
		t.Error("the gateway's host was reached")
	}
}
