//go:build hosts

package chat_test

import (
	"fmt"
	"testing"
)

const claimed = "conflict/path_claimed"

func TestAClaimConflictsWithTheSamePathAParentOrAChild(t *testing.T) {
	o := newOffice(t, noCooldowns, "ada", "bo")
	o.OK("claim_agent_paths", args{"name": "ada", "paths": strs{"src/api", "docs"}})
	o.OK("claim_agent_paths", args{"name": "ADA", "paths": strs{"src/api"}})
	other := o.another()
	for _, path := range (strs{"src/api", "SRC/Api/", "src", "src/api/x.go", ".", "x/../docs", o.m.Path("docs")}) {
		expectIn(t, other.Fails("claim_agent_paths", args{"name": "bo", "paths": strs{"free", path}}, claimed).Message, "chat:ada")
	}
	other.Fails("assign_agent_task", args{"name": "bo", "objective": "x", "write_scopes": strs{"free", "src"}}, claimed)
	expect(t, len(o.tasks(args{})), 0)
	other.Fails("claim_agent_paths", args{"name": "bo", "paths": strs{}}, "invalid_request/missing_argument")
	other.OK("claim_agent_paths", args{"name": "bo", "paths": strs{"src/api2"}})
	o.expectClaims("chat:ada docs", "chat:ada src/api", "chat:bo src/api2")
	o.OK("write_file", args{"path": "docs/advisory", "content": "x"})

	expect(t, other.OK("release_agent_paths", args{"name": "ada", "paths": strs{"src"}}).JSON, `{"released":1}`)
	o.expectClaims("chat:ada docs", "chat:bo src/api2")
	o.OK("release_agent_paths", args{"name": "ada"})
	o.OK("unregister_agent", args{"name": "bo"})
	o.expectClaims()
	o.expectRequests(0)
}

func TestPathsStartFromTheTasksFolderInItsWorkspace(t *testing.T) {
	o := newOffice(t, noCooldowns, "ada", "bo")
	for _, name := range (strs{"app/x", "../site/app/x", "../archive/x"}) {
		o.m.Write(name, "")
	}
	o.m.Configure(fmt.Sprintf("[chat]\nendpoint = %q\n%s[workspaces.work]\npath = %q\n[workspaces.site]\npath = %q\n[workspaces.archive]\npath = %q\nread_only = true\n",
		o.a32.URL, noCooldowns, o.m.Work, o.m.Path("../site"), o.m.Path("../archive")))
	o = o.another()
	o.OK("assign_agent_task", args{"name": "ada", "task_id": "T1", "objective": "x", "workspace": "site", "working_path": "app"})
	expect(t, o.OK("claim_agent_paths", args{"name": "ada", "task_id": "T1", "paths": strs{"x"}}).JSON, `{"claimed":["app/x"]}`)
	o.Fails("claim_agent_paths", args{"name": "ada", "task_id": "T2", "paths": strs{"y"}}, "not_found/task_not_found")
	o.Fails("claim_agent_paths", args{"name": "bo", "workspace": "site", "paths": strs{"app"}}, claimed)
	o.OK("claim_agent_paths", args{"name": "bo", "paths": strs{"app"}})
	o.OK("claim_agent_paths", args{"name": "ada", "workspace": "work", "paths": strs{"z"}})
	o.OK("release_agent_paths", args{"name": "ada", "workspace": "work"})
	o.expectClaims("chat:bo app", "chat:ada app/x")

	o.Fails("assign_agent_task", args{"name": "bo", "objective": "x", "workspace": "archive", "write_scopes": strs{"x"}}, "policy_denied/workspace_read_only")
	o.OK("assign_agent_task", args{"name": "bo", "objective": "x", "workspace": "archive", "read_scopes": strs{"x"}})
}

func TestChatAgentsAndOtherWorkersSeeEachOther(t *testing.T) {
	o := newOffice(t, noCooldowns, "ada", "bo")
	o.OK("claim_paths", args{"action": "claim", "holder": "editor", "paths": strs{"docs"}})
	o.Fails("claim_agent_paths", args{"name": "ada", "paths": strs{"docs/a.md"}}, claimed)
	waiting := o.Task("create_task", args{"goal": "x", "allowed_scope": strs{"src", "lib"}}).Task.ID
	overlap := `"overlaps":[{"task_id":"` + waiting + `","paths":["%s"]}]`
	expectIn(t, o.OK("assign_agent_task", args{"name": "ada", "objective": "x", "write_scopes": strs{"src/api"}}).JSON, fmt.Sprintf(overlap, "src/api"))
	expectIn(t, o.OK("claim_agent_paths", args{"name": "bo", "paths": strs{"lib"}}).JSON, fmt.Sprintf(overlap, "lib"))

	o.Fails("claim_paths", args{"action": "claim", "holder": "editor", "paths": strs{"src"}}, claimed)
	expectIn(t, o.OK("create_task", args{"goal": "y", "allowed_scope": strs{"src"}}).JSON, `"holder":"chat:ada"`)
	o.expectClaims("editor docs", "chat:bo lib", "chat:ada src/api")
}

func TestNoAgentIsToldToWriteUnderAnInPlaceRun(t *testing.T) {
	o := newOffice(t, noCooldowns, "ada")
	running := o.Begin("hold", args{"isolation": "in_place"})
	o.Held(running)
	order := args{"name": "ada", "objective": "x", "write_scopes": strs{"src"}}
	o.Fails("assign_agent_task", order, "conflict/workspace_busy")
	o.Fails("claim_agent_paths", args{"name": "ada", "paths": strs{"src"}}, "conflict/workspace_busy")
	o.expectRequests(0)
	o.Release(running)
	o.Await(running)
	o.OK("assign_agent_task", order)
}
