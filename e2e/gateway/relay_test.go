//go:build hosts && unix

package gateway_test

import (
	"context"
	"encoding/json"
	"net/http"
	"strings"
	"testing"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"gangway/e2e/harness"
)

// twoWays runs a test on one gateway, and on one of a cluster whose other gateway holds the links.
// The test joins its machines to holder, and calls through front.
func twoWays(t *testing.T, test func(t *testing.T, holder, front *harness.Gateway)) {
	t.Parallel()
	t.Run("alone", func(t *testing.T) {
		g := newGateway(t)
		test(t, g, g)
	})
	t.Run("through another", func(t *testing.T) {
		t.Parallel()
		holder, front := pair(t)
		test(t, holder, front)
	})
}

func TestLargeCallsAndResultsCross(t *testing.T) {
	twoWays(t, func(t *testing.T, holder, front *harness.Gateway) {
		m := join(holder, "a").Machine
		join(holder, "b")
		s, text := front.Dial(front.Token("owner")), strings.Repeat("é <&> \"machine\"\n", 250_000)
		s.OK("write_file", args{"machine": "a", "path": "large", "content": text})
		m.Expect("large", text)
		if got := s.OK("read_file", args{"machine": "a", "path": "large", "max_bytes": 5 << 20}).Text; got != text {
			t.Errorf("%d of %d bytes came back", len(got), len(text))
		}
	})
}

func TestProgressAndCancellationCross(t *testing.T) {
	twoWays(t, func(t *testing.T, holder, front *harness.Gateway) {
		m, notices := join(holder, "a").Machine, make(chan string, 16)
		s := front.DialAs(front.Token("owner"), "2025-11-25", &mcp.ClientOptions{
			ProgressNotificationHandler: func(_ context.Context, notice *mcp.ProgressNotificationClientRequest) {
				notices <- notice.Params.Message
			},
		})
		ctx, cancel := context.WithCancel(t.Context())
		defer cancel()
		call := &mcp.CallToolParams{Name: "run_command", Arguments: args{"command": hold, "wait_ms": 50_000}}
		call.SetProgressToken("p")
		result := inBackground(ctx, s, call)
		awaitStart(m)
		select {
		case notice := <-notices:
			harness.Contains(t, notice, "Still working")
		case got := <-result:
			t.Fatalf("no notice came before %s", got)
		}
		cancel()
		awaitJobs(m, 1, "cancelled")
	})
}

func TestFormsCross(t *testing.T) {
	const question = `use AskUserQuestion '{"questions":[{"question":"Which store?","options":[{"label":"SQLite"},{"label":"Files"}]}]}'; echo "$answer" >answer`
	twoWays(t, func(t *testing.T, holder, front *harness.Gateway) {
		holder.Enrol("a", harness.NewMachine(t).Delegating("").Talking())
		join(holder, "b")
		for _, revision := range []string{"2025-11-25", current} {
			s := front.DialAs(front.Token("owner"), revision, &mcp.ClientOptions{
				ElicitationHandler: func(context.Context, *mcp.ElicitRequest) (*mcp.ElicitResult, error) {
					return &mcp.ElicitResult{Action: "accept", Content: args{"q1": "o2"}}, nil
				},
			})
			id := s.Begin(question, args{"machine": "a", "worker_profile": "talker"})
			task := s.Task("get_task", args{"machine": "a", "task_id": id, "wait_ms": 50_000})
			harness.Contains(t, task.Task.Status, "completed")
			harness.Contains(t, (&harness.Machine{T: t, Work: task.Task.Worktree}).Read("answer"), `:"Files"`)
		}
	})
}

func TestResourcesCross(t *testing.T) {
	twoWays(t, func(t *testing.T, holder, front *harness.Gateway) {
		join(holder, "a").Machine.Write("blob", "\x00\x01\x02")
		s := front.Dial(front.Token("owner"))
		read := func(uri string) string {
			result, err := s.ReadResource(t.Context(), &mcp.ReadResourceParams{URI: uri})
			if err != nil {
				return err.Error()
			}
			return encoded(result.Contents)
		}
		listing := func() string {
			result, err := s.ListResources(t.Context(), nil)
			harness.Check(t, err)
			return encoded(result.Resources)
		}
		harness.Contains(t, listing(), `"gangway://work/name"`)
		harness.Contains(t, read("gangway://work/name"), `"text":"a"`)

		join(holder, "b")
		harness.Contains(t, listing(), `"gangway://a.work/name"`, `"gangway://b.work/name"`)
		harness.Contains(t, read("gangway://b.work/name"), `"text":"b"`)
		harness.Contains(t, read("gangway://work/name"), "gangway://MACHINE.WORKSPACE/PATH")
		harness.Contains(t, read("gangway://c.work/name"), "no machine called")
		harness.Contains(t, encoded(s.OK("read_file", args{"machine": "a", "path": "blob"}).Content), `"gangway://a.work/blob"`)
	})
}

// askWithTasks makes a raw request, as the Go SDK's client has no Tasks.
func askWithTasks(g *harness.Gateway, token, method, name string, params args) string {
	params["_meta"] = args{
		mcp.MetaKeyProtocolVersion:    current,
		mcp.MetaKeyClientCapabilities: args{"extensions": args{"io.modelcontextprotocol/tasks": args{}}},
	}
	_, reply := send(g, http.MethodPost, "/mcp", encoded(args{"jsonrpc": "2.0", "id": 1, "method": method, "params": params}), http.Header{
		"Authorization": {"Bearer " + token}, "Content-Type": {"application/json"}, "Accept": {"application/json, text/event-stream"},
		"Mcp-Protocol-Version": {current}, "Mcp-Method": {method}, "Mcp-Name": {name},
	})
	return reply[max(strings.Index(reply, "{"), 0):]
}

func TestTasksFindTheirMachine(t *testing.T) {
	twoWays(t, func(t *testing.T, holder, front *harness.Gateway) {
		token := front.Token("owner")
		begin := func(arguments args) string {
			arguments["command"] = hold + "; cat name"
			var reply struct{ Result struct{ TaskID string } }
			text := askWithTasks(holder, token, "tools/call", "run_command", args{"name": "run_command", "arguments": arguments})
			if json.Unmarshal([]byte(text), &reply) != nil || reply.Result.TaskID == "" {
				t.Fatal(text)
			}
			return reply.Result.TaskID
		}
		ask := func(token, method, id string) string {
			return askWithTasks(front, token, method, id, args{"taskId": id})
		}

		// The first task is older than the second machine.
		a := join(holder, "a").Machine
		first := begin(args{})
		b := join(holder, "b").Machine
		second := begin(args{"machine": "b"})
		harness.Contains(t, ask(token, "tasks/get", first), `"working"`)
		a.Write("go", "")
		harness.Eventually(t, "the task completes", func() bool { return strings.Contains(ask(token, "tasks/get", first), `"stdout":"a"`) })

		front.Admin("account", "add", "ada", "--role", "operator")
		front.Admin("machine", "grant", "a", "ada")
		front.Admin("machine", "grant", "b", "ada")
		harness.Contains(t, ask(front.Token("ada"), "tasks/cancel", second), "-32602")
		harness.Contains(t, ask(token, "tasks/get", "job_unknown"), "-32602")
		harness.Contains(t, ask(token, "tasks/cancel", second), `"complete"`)
		awaitJobs(b, 1, "cancelled")
	})
}

func TestALostReplyIsRetryableOnlyIfThatIsSafe(t *testing.T) {
	twoWays(t, func(t *testing.T, holder, front *harness.Gateway) {
		link, s := join(holder, "a"), front.Dial(front.Token("owner"))
		m := link.Machine
		keyed := args{"command": "echo once >>keyed; " + hold, "wait_ms": 50_000, "idempotency_key": "k"}
		withKey := inBackground(t.Context(), s, &mcp.CallToolParams{Name: "run_command", Arguments: keyed})
		without := inBackground(t.Context(), s, &mcp.CallToolParams{Name: "run_command", Arguments: args{"command": "echo once >>plain; " + hold, "wait_ms": 50_000}})
		harness.Eventually(t, "both have started", func() bool { return m.Exists("keyed") && m.Exists("plain") })
		link.Kill()
		harness.Contains(t, <-without, `"outcome_unknown"`, `"retryable":false`, `"side_effects_started":true`)
		harness.Contains(t, <-withKey, `"unavailable"`, `"retryable":true`)

		holder.Connect(m)
		m.Write("go", "")
		harness.Contains(t, s.OK("run_command", keyed).JSON, `"succeeded"`)
		awaitJobs(m, 2, "succeeded")
		m.Expect("started", "once\nonce\n")
	})
}
