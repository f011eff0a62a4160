//go:build hosts && unix

package jobs

import (
	"context"
	"io"
	"strings"
	"testing"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"gangway/e2e/harness"
)

// escapees leave the session, lose their parent and shed their environment.
const escapees = `setsid sleep 99 & (env -i setsid sh -c 'echo > ready; exec sleep 99' &); `

func TestTimeoutEndsDescendants(t *testing.T) {
	harness.Need(t, "setsid")
	m := newMachine(t)
	anyAlive := track(m)
	j := call(m.Start(), "run_command", args{"command": tracked + "echo before; " + escapees + "sleep 99; touch after", "timeout_seconds": 1})
	if expect(t, j, "timed_out", "before\n"); anyAlive() || m.Exists("after") || j.ExitCode != nil {
		t.Fatalf("the command went on: %+v", j)
	}
}

func TestCancelFromAnotherServerEndsDescendants(t *testing.T) {
	harness.Need(t, "setsid")
	m := newMachine(t)
	anyAlive := track(m)
	s := m.Start()
	id := start(s, tracked+`(trap '' TERM; echo > deaf; sleep 99) & trap 'echo tidied; exit' TERM; `+escapees+"wait")
	awaitFile(m, "ready")
	awaitFile(m, "deaf")
	if !anyAlive() {
		t.Fatal("the tracker sees no process")
	}
	if expect(t, call(m.Start(), "cancel_job", args{"job_id": id}), "cancelled", "tidied\n"); anyAlive() {
		t.Fatal("a process is left")
	}
	expect(t, read(s, id), "cancelled", "tidied\n")
}

func TestCancelRightAfterTheStart(t *testing.T) {
	s := newMachine(t).Start()
	for range 5 {
		id := call(s, "run_command", args{"argv": []string{"sleep", "99"}, "wait_ms": 0}).JobID
		expect(t, call(s, "cancel_job", args{"job_id": id}), "cancelled", "")
	}
}

func TestBackgroundChildrenEndWithTheCommand(t *testing.T) {
	m := newMachine(t)
	anyAlive := track(m)
	j := run(m.Start(), tracked+"nohup sleep 99 & echo started")
	if expect(t, j, "succeeded", "started\n"); anyAlive() || !strings.Contains(j.Note, "Ended 1 background") {
		t.Fatalf("%+v", j)
	}
}

func TestSignallingItsOwnGroupSparesTheSupervisor(t *testing.T) {
	if j := run(newMachine(t).Start(), "kill -KILL 0"); j.Status != "failed" || j.Signal != "SIGKILL" {
		t.Fatalf("%+v", j)
	}
}

// request sends a call whose reply the test does not wait for.
func request(ctx context.Context, s *harness.Server, tool string, arguments args) {
	go func() { _, _ = s.CallTool(ctx, &mcp.CallToolParams{Name: tool, Arguments: arguments}) }()
}

func TestWithdrawingTheRequestStopsItsCommand(t *testing.T) {
	m := newMachine(t)
	anyAlive := track(m)
	s := m.Start()
	ctx, withdraw := context.WithCancel(t.Context())
	request(ctx, s, "run_command", args{"command": tracked + "touch ready; sleep 99"})
	awaitFile(m, "ready")
	withdraw()
	if expect(t, read(s, list(s, nil).Jobs[0].JobID), "cancelled", ""); anyAlive() {
		t.Fatal("a process is left")
	}
}

func TestWithdrawingAnotherRequestSparesTheCommand(t *testing.T) {
	m := newMachine(t)
	s := m.Start()
	id := call(s, "run_command", args{"command": untilGo, "idempotency_key": "k", "wait_ms": 0}).JobID
	db := ledger(m)
	recorded := func(want int, condition string) {
		harness.Eventually(t, "the calls are recorded", func() bool {
			var count int
			harness.Check(t, db.QueryRow("SELECT count(*) FROM calls WHERE "+condition).Scan(&count))
			return count == want
		})
	}
	ctx, withdraw := context.WithCancel(t.Context())
	request(ctx, s, "run_command", args{"command": untilGo, "idempotency_key": "k"})
	recorded(2, "tool = 'run_command'")
	withdraw()
	recorded(2, "status != 'running'")
	m.Write("go", "")
	expect(t, read(s, id), "succeeded", "")
}

func TestClosedConnectionEndsOnlyTheWait(t *testing.T) {
	m := newMachine(t)
	server := m.Command(harness.Binary(t), "stdio")
	var replies strings.Builder
	server.Stdout = &replies
	requests, err := server.StdinPipe()
	harness.Check(t, err)
	harness.Check(t, server.Start())
	_, err = io.WriteString(requests,
		`{"jsonrpc":"2.0","id":1,"method":"initialize","params":{"protocolVersion":"2025-06-18","capabilities":{},"clientInfo":{"name":"t","version":"1"}}}
{"jsonrpc":"2.0","method":"notifications/initialized"}
{"jsonrpc":"2.0","id":2,"method":"tools/call","params":{"name":"run_command","arguments":{"command":"touch ready; `+untilGo+`; echo done"}}}
`)
	harness.Check(t, err)
	awaitFile(m, "ready")
	harness.Check(t, requests.Close())
	if err := server.Wait(); err != nil || !strings.Contains(replies.String(), `"status":"running"`) {
		t.Fatalf("%v: %s", err, &replies)
	}
	s := m.Start()
	id := list(s, args{"active": true}).Jobs[0].JobID
	m.Write("go", "")
	expect(t, read(s, id), "succeeded", "done\n")
}
