//go:build hosts

package chat_test

import (
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/http/cookiejar"
	"strings"
	"sync"
	"testing"
	"time"

	"gangway/e2e/harness"
)

func TestATaskIsDispatchedInTheBackgroundAndEndedOnce(t *testing.T) {
	o := newOffice(t, noCooldowns, "ada", "bo")
	o.m.Write("app/main.go", "")
	o.OK("register_agent", args{"name": "ada", "instructions": "Never push."})
	release := o.stall(obliging)
	order := args{
		"name": "ada", "task_id": "T1", "objective": "Fix the parser", "working_path": "app",
		"read_scopes": strs{"../README.md"}, "write_scopes": strs{"parser", "main.go"}, "acceptance_criteria": strs{"Tests pass"},
	}
	given := o.task("assign_agent_task", order)
	o.awaitRequests(1)
	expect(t, o.task("assign_agent_task", order), task{ID: given.ID, Name: "ada", Status: "assigned", Dispatch: "initializing"})
	release()
	o.reply("ada", "ok")
	expect(t, o.task("assign_agent_task", order).Dispatch, "dispatched")
	o.expectRequests(2)
	expectIn(t, o.heard("ada")[1], given.ID, "Never push.", "Fix the parser", o.m.Path("app"), "- README.md", "- app/parser\n- app/main.go", "- Tests pass")
	o.expectClaims("chat:ada app/main.go", "chat:ada app/parser")

	o.Fails("assign_agent_task", args{"name": "ada", "objective": "Something else"}, "conflict/agent_has_task")
	o.Fails("assign_agent_task", args{"name": "ada", "task_id": "T1", "objective": "Something else"}, "conflict/task_id_used")
	o.Fails("assign_agent_task", args{"name": "bo", "task_id": "T1"}, "conflict/task_assigned")
	o.Fails("complete_agent_task", args{"name": "bo", "task_id": "T1"}, "not_found/task_not_found")
	for range 2 {
		ended := o.task("complete_agent_task", args{"name": "ada", "task_id": "T1", "summary": "Fixed."})
		expect(t, ended, task{ID: given.ID, Name: "ada", Status: "completed", Summary: "Fixed.", Dispatch: "dispatched"})
	}
	o.expectClaims()
	o.Fails("complete_agent_task", args{"name": "ada", "task_id": given.ID, "status": "blocked"}, "conflict/illegal_transition")
	o.Fails("assign_agent_task", order, "conflict/task_id_used")

	next := o.assign("ada", "T2", "app")
	o.OK("complete_agent_task", args{"name": "ada", "task_id": "T1"})
	o.expectClaims("chat:ada app")
	expect(t, o.tasks(args{"status": "completed"})[0].ID, given.ID)
	page := o.OK("list_agent_tasks", args{"limit": 1})
	expectIn(t, page.JSON, next.ID)
	expect(t, o.tasks(args{"cursor": page.Fields["next_cursor"]})[0].ID, given.ID)
	o.assign("bo", "T3")
	expect(t, len(o.tasks(args{"name": "ada"})), 2)
}

func TestARefusedOrderLeavesNothing(t *testing.T) {
	o := newOffice(t, noCooldowns, "ada")
	for want, order := range map[string]args{
		"invalid_request/missing_argument": {"objective": ""},
		"invalid_request/empty_goal":       {"objective": " "},
		"invalid_request/invalid_scope":    {"objective": "x", "write_scopes": strs{"src", "*.go"}},
		"path_boundary/outside_workspace":  {"objective": "x", "write_scopes": strs{"src", "../home"}},
		"invalid_request/not_a_directory":  {"objective": "x", "working_path": "README.md"},
		"not_found/path_not_found":         {"objective": "x", "working_path": "mistyped"},
		"conflict/wrong_task_type":         {"task_id": o.Task("create_task", args{"goal": "x"}).Task.ID},
	} {
		order["name"] = "ada"
		o.Fails("assign_agent_task", order, want)
	}
	expect(t, len(o.tasks(args{})), 0)
	o.expectClaims()
	o.expectRequests(0)
}

func TestTwoServersCannotGiveOneAgentTwoTasks(t *testing.T) {
	o := newOffice(t, noCooldowns, "ada")
	servers := []*office{o, o.another()}
	var all sync.WaitGroup
	for i, scope := range (strs{"a", "b", "c", "d"}) {
		all.Go(func() {
			servers[i%2].Call("assign_agent_task", args{"name": "ada", "objective": scope, "write_scopes": strs{scope}})
		})
	}
	all.Wait()
	o.reply("ada", "ok")
	expect(t, len(o.tasks(args{})), 1)
	expect(t, o.OK("list_agent_path_claims", args{}).Fields["count"], any(1.0))
	o.expectRequests(2)
}

func TestEveryEndFreesTheAgentAndItsClaims(t *testing.T) {
	o := newOffice(t, noCooldowns, "ada")
	for _, c := range []struct {
		tool, want string
		call       args
	}{
		{"complete_agent_task", "cancelled", args{"name": "ada", "status": "cancelled"}},
		{"complete_agent_task", "blocked", args{"name": "ada", "status": "blocked"}},
		{"update_task", "cancelled", args{"action": "cancel"}},
		{"update_task", "blocked", args{"action": "recover"}},
	} {
		c.call["task_id"] = o.assign("ada", c.tool+c.want, "src").ID
		o.OK("claim_agent_paths", args{"name": "ada", "paths": strs{"docs"}})
		o.OK(c.tool, c.call)
		expect(t, o.tasks(args{})[0].Status, c.want)
		expect(t, o.agent("ada").TaskID, "")
		o.expectClaims()
	}
}

func TestAnOrphanedTaskCanBeGivenToAnotherOrCancelled(t *testing.T) {
	o := newOffice(t, noCooldowns, "ada", "bo")
	given := o.assign("ada", "T1", "src")
	expect(t, o.OK("unregister_agent", args{"name": "ada"}).Field("orphaned_task_id"), given.ID)
	expect(t, o.tasks(args{"status": "orphaned"})[0].ID, given.ID)
	o.expectClaims()

	expect(t, o.task("assign_agent_task", args{"name": "bo", "task_id": given.ID}).Status, "assigned")
	o.reply("bo", "ok")
	expectIn(t, o.heard("bo")[1], "Do T1")
	o.expectClaims("chat:bo src")
	o.OK("unregister_agent", args{"name": "bo"})
	expect(t, o.task("complete_agent_task", args{"name": "bo", "task_id": "T1", "status": "cancelled"}).Status, "cancelled")
}

func TestAFailedDispatchIsSentAgainOnlyOnRequest(t *testing.T) {
	o := newOffice(t, noCooldowns, "ada")
	o.initialize("ada", "ok")
	o.limit()
	given := o.task("assign_agent_task", args{"name": "ada", "task_id": "T1", "objective": "Count"})
	o.reply("ada", "rate_limited")
	o.a32.OnSend(obliging)
	o.pass(time.Hour)
	expect(t, o.another().tasks(args{})[0], task{ID: given.ID, Name: "ada", Status: "assigned", Dispatch: "dispatch_failed", DispatchError: "rate_limited"})
	o.expectRequests(2)
	o.OK("assign_agent_task", args{"name": "ada", "task_id": "T1"})
	expectIn(t, o.reply("ada", "ok").Reply, "Count")
	o.expectRequests(3)
}

func TestADispatchWaitsForItsTurnUnlessItsTaskEnds(t *testing.T) {
	o := newOffice(t, longCooldowns, "ada")
	o.initialize("ada", "ok")
	expect(t, o.task("assign_agent_task", args{"name": "ada", "task_id": "T1", "objective": "Dropped"}).Dispatch, "pending")
	o.OK("complete_agent_task", args{"name": "ada", "task_id": "T1", "status": "cancelled"})
	o.OK("assign_agent_task", args{"name": "ada", "task_id": "T2", "objective": "Wanted"})
	o.message("read_agent_reply", args{"name": "ada", "wait_ms": 300}, "pending")
	o.expectRequests(1)
	o.pass(10 * time.Minute)
	expectIn(t, o.reply("ada", "ok").Reply, "Wanted")
	harness.Eventually(t, "the first is withdrawn", func() bool { return o.tasks(args{})[1].DispatchError == "message_withdrawn" })
	o.expectRequests(2)
}

func TestAChatTaskIsATaskOfTheLedger(t *testing.T) {
	o := newOffice(t, noCooldowns, "ada")
	id := o.assign("ada", "T1", "src").ID
	expectIn(t, o.OK("get_task", args{"task_id": id, "wait_ms": 0}).JSON, `"status":"running"`, `"chat_agent":"ada"`, "complete_agent_task")
	expectIn(t, o.OK("list_tasks", args{}).JSON, id)
	expectIn(t, o.gangway("task", "show", id), "Chat agent", "ada")
	o.Fails("delegate_task", args{"task_id": id}, "conflict/illegal_transition")
	o.Fails("reply_to_task", args{"task_id": id, "message": "Hurry"}, "conflict/task_not_active")
	expectIn(t, o.m.Start("--profile", "full", "--toolsets", "telemetry").OK("runtime_snapshot", args{}).JSON, id, "chat:ada")
	after := o.Begin(": >after", args{"depends_on": strs{id}})

	o.OK("complete_agent_task", args{"name": "ada", "task_id": id})
	o.Ends(after, "completed")
	done := o.Task("get_task", args{"task_id": id})
	if done.Task.Status != "completed" || done.Task.Evidence.ServerAuthoritative != nil {
		t.Fatalf("an agent's word passes for evidence: %s", done.JSON)
	}
	// With no run there is nothing to read, merge or commit.
	o.Fails("read_task_output", args{"task_id": id, "kind": "result"}, "not_found/result_not_retrievable")
	o.Fails("merge_task", args{"task_id": id}, "conflict/wrong_task_type")
	o.Fails("update_task", args{"task_id": id, "action": "checkpoint"}, "conflict/wrong_task_type")
	expect(t, o.Task("update_task", args{"task_id": id, "action": "close"}).Task.Status, "closed")
}

func TestTheDashboardPromisesNoVerification(t *testing.T) {
	o := newOffice(t, noCooldowns, "ada")
	id := o.assign("ada", "T1", "src").ID
	dashboard := o.m.Command(harness.Binary(t), "dashboard", "--listen", "127.0.0.1:0")
	printed, err := dashboard.StdoutPipe()
	harness.Check(t, errors.Join(err, dashboard.Start()))
	defer func() { _, _ = dashboard.Process.Kill(), dashboard.Wait() }()
	var address string
	_, err = fmt.Fscan(printed, &address)
	jar, jarErr := cookiejar.New(nil)
	harness.Check(t, errors.Join(err, jarErr))
	get := func(address string) string {
		request, err := http.NewRequestWithContext(t.Context(), http.MethodGet, address, nil)
		harness.Check(t, err)
		response, err := (&http.Client{Jar: jar}).Do(request)
		harness.Check(t, err)
		defer response.Body.Close()
		page, err := io.ReadAll(response.Body)
		harness.Check(t, err)
		return string(page)
	}
	get(address)
	origin, _, _ := strings.Cut(address, "/dashboard")
	page := get(origin + "/dashboard/tasks/" + id)
	expectIn(t, page, "chat:ada", "Not verified")
	expect(t, strings.Contains(page, `id="evidence"`), false)
}

func TestAWorkerCanTakeOverABlockedTask(t *testing.T) {
	o := newOffice(t, noCooldowns, "ada")
	id := o.task("assign_agent_task", args{"name": "ada", "objective": harness.Goal("echo x >made"), "write_scopes": strs{"made"}}).ID
	o.OK("complete_agent_task", args{"name": "ada", "task_id": id, "status": "blocked"})
	o.OK("update_task", args{"task_id": id, "action": "resume", "start": true})
	o.Ends(id, "completed")
	o.m.Expect("made", "x\n")
	expect(t, len(o.tasks(args{})), 0)
}

func TestTheTaskItsClaimsAndItsDispatchShareTheCallsTrace(t *testing.T) {
	o := newOffice(t, noCooldowns, "ada")
	id := o.assign("ada", "T1", "src").ID
	o.another().OK("complete_agent_task", args{"name": "ada", "task_id": id})
	call := o.events(1, "--tool", "assign_agent_task")[0]
	byType := map[string]event{}
	all := o.events(8, "--trace", call.TraceID)
	for _, e := range all {
		byType[e.Type] = e
	}
	created := byType["task.created"]
	expect(t, len(all), 8)
	expect(t, created.AgentID, "chat:ada")
	expect(t, byType["dispatch.finished"].Status, "succeeded")
	for kind, parent := range map[string]string{
		"task.created": call.SpanID, "task.completed": call.SpanID, "lease.held": call.SpanID, "lease.released": call.SpanID,
		"dispatch.started": created.SpanID, "dispatch.finished": created.SpanID,
	} {
		if byType[kind].ParentID != parent {
			t.Errorf("%s is not below its cause: %+v", kind, all)
		}
	}
}
