//go:build hosts

package leases_test

import (
	"fmt"
	"strings"
	"testing"

	"gangway/e2e/harness"
)

type args = harness.Args

func claimsIn(reply *harness.Reply) string {
	var out struct {
		Claims []struct{ Path, Holder string }
	}
	reply.Decode(&out)
	return fmt.Sprint(out.Claims)
}

func claim(holder string, paths ...string) args {
	return args{"action": "claim", "holder": holder, "paths": paths}
}

func TestClaimsConflictAcrossServersAndStopNoWrite(t *testing.T) {
	t.Parallel()
	m := harness.NewMachine(t).Delegating("")
	m.Write("src/a.go", "a")
	first, second, inner := m.Start(), m.Start(), m.Start("--workspace", m.Path("src"))
	first.OK("claim_paths", claim("ann", "src/api/", "README.md"))
	for _, path := range []string{"src/api", "src", ".", "src/api/x.go", "SRC/Api/x.go", "./src/../README.md"} {
		if e := second.Fails("claim_paths", claim("bob", "free", path), "conflict/path_claimed"); !strings.Contains(e.Message, "ann") {
			t.Fatal(e.Message)
		}
	}
	inner.Fails("claim_paths", claim("bob", "api/x.go"), "conflict/path_claimed")
	second.OK("write_file", args{"path": "src/api/x.go", "content": "x"})
	second.OK("claim_paths", claim("bob", "src/api2"))
	// Another holder's claim is not the caller's to release.
	if got := claimsIn(second.OK("claim_paths", args{"action": "release", "holder": "bob", "paths": []string{"README.md"}})); got != "[{README.md ann} {src/api ann} {src/api2 bob}]" {
		t.Fatal(got)
	}
	if got := claimsIn(inner.OK("claim_paths", args{"action": "list"})); got != "[{api } {api2 }]" {
		t.Fatal(got)
	}
	second.OK("claim_paths", claim("ann", "README.md"))
	if reply := first.OK("claim_paths", args{"action": "release", "holder": "ann"}); claimsIn(reply) != "[{src/api2 bob}]" || reply.Fields["released"] != 2.0 {
		t.Fatal(reply.JSON)
	}
}

func TestUnnamedServersAreDifferentHoldersAndClaimsExpire(t *testing.T) {
	t.Parallel()
	m := harness.NewMachine(t).Delegating("")
	first, second := m.Start(), m.Start()
	wanted := args{"action": "claim", "paths": []string{"a"}}
	first.OK("claim_paths", wanted)
	second.Fails("claim_paths", wanted, "conflict/path_claimed")
	first.OK("claim_paths", args{"action": "claim", "paths": []string{"a"}, "ttl_seconds": 1})
	harness.Eventually(t, "the claim expires", func() bool { return !second.Call("claim_paths", wanted).IsError })
}

func TestClaimsKeepToTheCallersAuthority(t *testing.T) {
	t.Parallel()
	m := harness.NewMachine(t).Delegating("")
	m.Start("--profile", "full").OK("claim_paths", claim("owner", "a", ".env"))
	s := m.Start()
	if got := claimsIn(s.OK("claim_paths", args{"action": "release", "holder": "owner"})); got != "[{a }]" {
		t.Fatal(got)
	}
	s.Fails("claim_paths", claim("owner", "a"), "conflict/path_claimed")
	s.Fails("claim_paths", claim("x", "../elsewhere"), "path_boundary/outside_workspace")
	s.Fails("claim_paths", args{"action": "claim"}, "invalid_request/missing_argument")
	many := make([]string, 299)
	for i := range many {
		many[i] = fmt.Sprint(strings.Repeat("long/", 60), i)
	}
	s.Fails("claim_paths", claim("x", many...), "limit_exceeded/too_many_claims")
	if reply := s.OK("claim_paths", claim("x", many[1:]...)); reply.Fields["truncated"] != true {
		t.Fatalf("%.200s", reply.JSON)
	}
}

func TestClaimsAndTasksAreToldOfEachOther(t *testing.T) {
	t.Parallel()
	s := harness.NewMachine(t).Delegating("").Start()
	s.OK("claim_paths", claim("ann", "src/a.go"))
	task := s.Task("create_task", args{"goal": "Tidy", "allowed_scope": []string{"src"}})
	if !strings.Contains(task.JSON, `"holder":"ann"`) {
		t.Fatal(task.JSON)
	}
	for path, told := range map[string]bool{"src/b.go": true, "docs": false} {
		if reply := s.OK("claim_paths", claim("bob", path)); strings.Contains(reply.JSON, task.Task.ID) != told {
			t.Fatal(reply.JSON)
		}
	}
}
