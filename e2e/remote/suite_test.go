//go:build hosts && unix

package remote

import (
	"context"
	"encoding/json"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"gangway/e2e/harness"
)

type args = harness.Args

const untilGo = "touch started; until [ -e go ]; do sleep 0.02; done; echo done"

func newMachine(t *testing.T) *harness.Machine {
	m := harness.NewMachine(t)
	// A job of a remote account is not the terminal's to cancel, so let it end.
	t.Cleanup(func() {
		m.Write("go", "")
		harness.Eventually(t, "no job runs", func() bool {
			return !strings.Contains(m.Gangway("--profile", "full", "call", "list_jobs", `{"active":true}`).Stdout, "job_id")
		})
	})
	return m
}

func TestFilesGitAndResources(t *testing.T) {
	harness.OnEveryTransport(t, func(t *testing.T, via harness.Transport) {
		m := harness.NewMachine(t)
		m.Git("init")
		m.Write(".env", "KEY=1\n")
		s := via.Open(m, via.Revision, nil)
		harness.Contains(t, s.InitializeResult().Instructions, "five calls")

		s.OK("write_file", args{"path": "café.txt", "content": "one\r\n<two>\r\n"})
		edit := s.OK("edit_file", args{"path": "café.txt", "edits": []args{{"old_text": "one", "new_text": "uno"}}})
		harness.Contains(t, s.OK("search_text", args{"query": "uno"}).Text, "café.txt:1:uno")
		s.OK("undo_change", args{"change_id": edit.Field("change_id")})
		m.Expect("café.txt", "one\r\n<two>\r\n")
		commit := s.OK("git_commit", args{"message": "First", "paths": []string{"café.txt"}}).Field("commit")
		if head := m.Git("rev-parse", "HEAD"); commit == "" || !strings.HasPrefix(head, commit) {
			t.Errorf("the commit is %q, and HEAD %q", commit, head)
		}

		listed, err := s.ListResources(t.Context(), nil)
		harness.Check(t, err)
		read, err := s.ReadResource(t.Context(), &mcp.ReadResourceParams{URI: listed.Resources[len(listed.Resources)-1].URI})
		harness.Check(t, err)
		harness.Contains(t, read.Contents[0].Text, "one\r\n<two>\r\n")

		s.Fails("no_such_tool", nil, "not_found/unknown_tool")
		for want, arguments := range map[string]args{
			"invalid_request": {"file": "x"}, "not_found": {"path": "absent"}, "path_boundary": {"path": "../home/.gitconfig"}, "policy_denied": {"path": ".env"},
		} {
			if reply := s.Call("read_file", arguments); !reply.IsError || string(reply.Error.Code) != want {
				t.Errorf("want %s, got %s", want, reply.JSON)
			}
		}
	})
}

func TestLargeRequestsAndResults(t *testing.T) {
	harness.OnEveryTransport(t, func(t *testing.T, via harness.Transport) {
		m := harness.NewMachine(t)
		s := via.Open(m, via.Revision, nil)
		const line = "sixteen bytes é\n"
		text := strings.Repeat(line, 6<<20/len(line))
		s.OK("write_file", args{"path": "large.txt", "content": text})
		m.Expect("large.txt", text)
		for asked, most := range map[int]int{64 << 10: 64 << 10, 100 << 20: 5 << 20} {
			page := s.OK("read_file", args{"path": "large.txt", "max_bytes": asked})
			if size := len(page.Text); size > most || size < most*9/10 || !strings.HasPrefix(text, page.Text) || page.Fields["truncated"] != true {
				t.Errorf("asked for %d bytes, and got %d with %s", asked, size, page.JSON)
			}
		}
	})
}

func TestARequestPastTheLimitCostsOneError(t *testing.T) {
	content := strings.Repeat("x", 16<<20)
	harness.OnEveryTransport(t, func(t *testing.T, via harness.Transport) {
		m := harness.NewMachine(t)
		s := via.Open(m, via.Revision, nil)
		_, err := s.CallTool(t.Context(), &mcp.CallToolParams{Name: "write_file", Arguments: args{"path": "ran", "content": content}})
		if err == nil || m.Exists("ran") {
			t.Fatal("the call ran")
		}
		if strings.HasSuffix(via.Name, "sse") {
			// This client gives up its stream at any refused POST.
			harness.Contains(t, err.Error(), "413")
			return
		}
		harness.Contains(t, err.Error(), "16 MiB")
		s.OK("server_info", nil)
	})
}

func TestJobsProgressAndCancellation(t *testing.T) {
	harness.OnEveryTransport(t, func(t *testing.T, via harness.Transport) {
		m := newMachine(t)
		var notices atomic.Int32
		s := via.Open(m, via.Revision, &mcp.ClientOptions{
			ProgressNotificationHandler: func(context.Context, *mcp.ProgressNotificationClientRequest) { notices.Add(1) },
		})
		harness.Contains(t, s.OK("run_command", args{"command": "echo x; exit 4"}).JSON, `"exit_code":4`, `"stdout":"x\n"`)
		plan := args{"steps": []args{{"argv": []string{"sh", "-c", "echo once >>count"}}}, "idempotency_key": "k"}
		s.OK("start_job", plan)
		harness.Contains(t, s.OK("read_job", args{"job_id": s.OK("start_job", plan).Field("job_id")}).JSON, `"succeeded"`)
		m.Expect("count", "once\n")

		ctx, cancel := context.WithCancel(t.Context())
		defer cancel()
		params := &mcp.CallToolParams{Name: "run_command", Arguments: args{"command": untilGo, "wait_ms": 50_000}}
		params.SetProgressToken("p")
		go func() { _, _ = s.CallTool(ctx, params) }() // It is cancelled.
		harness.Eventually(t, "progress is reported", func() bool { return notices.Load() > 0 && m.Exists("started") })
		cancel()
		harness.Eventually(t, "the job is cancelled", func() bool { return strings.Contains(s.OK("list_jobs", nil).JSON, `"cancelled"`) })
	})
}

func TestDelegationAndForms(t *testing.T) {
	harness.OnEveryTransport(t, func(t *testing.T, via harness.Transport) {
		shown := make(chan string, 8)
		s := via.Open(harness.NewMachine(t).Delegating("").Talking(), via.Revision, &mcp.ClientOptions{
			ElicitationHandler: func(_ context.Context, form *mcp.ElicitRequest) (*mcp.ElicitResult, error) {
				shown <- form.Params.Message
				return &mcp.ElicitResult{Action: "accept", Content: args{"q1": "o2"}}, nil
			},
		})
		id := s.Begin(`use AskUserQuestion '{"questions":[{"question":"Which store?","options":[{"label":"SQLite"},{"label":"Files"}]}]}'
printf '%s\n' "$answer" >answer`, args{"worker_profile": "talker", "idempotency_key": "k"})
		s.Ends(id, "completed")
		harness.Contains(t, <-shown, "Which store?")
		harness.Contains(t, s.OK("read_file", args{"workspace": id, "path": "answer"}).Text, `?":"Files"`)
	})
}

type taskParams struct {
	mcp.ParamsBase
	TaskID string `json:"taskId"`
}

type taskResult struct {
	mcp.ResultBase
	Status string          `json:"status"`
	Result json.RawMessage `json:"result"`
}

func TestTasksAreAViewOfJobs(t *testing.T) {
	harness.OnEveryTransport(t, func(t *testing.T, via harness.Transport) {
		m := newMachine(t)
		declared := &mcp.ClientCapabilities{}
		declared.AddExtension("io.modelcontextprotocol/tasks", nil)
		s := via.Open(m, via.Revision, &mcp.ClientOptions{Capabilities: declared})
		harness.Check(t, mcp.AddSendingCustomMethod[*taskParams, *taskResult](s.Client, "tasks/get"))
		harness.Check(t, mcp.AddSendingCustomMethod[*taskParams, *taskResult](s.Client, "tasks/cancel"))
		id := s.OK("run_command", args{"command": untilGo, "wait_ms": 0}).Field("job_id")
		get := func() (*taskResult, error) {
			return mcp.CallCustomMethod[*taskParams, *taskResult](t.Context(), s.ClientSession, "tasks/get", &taskParams{TaskID: id})
		}
		task, err := get()
		if via.Revision != "2026-07-28" {
			if err == nil || !strings.Contains(err.Error(), "Tasks need MCP 2026-07-28") {
				t.Fatalf("an older client got %+v, %v", task, err)
			}
			return
		}
		harness.Check(t, err)
		harness.Contains(t, task.Status, "working")
		unwanted := s.OK("run_command", args{"command": untilGo, "wait_ms": 0}).Field("job_id")
		_, err = mcp.CallCustomMethod[*taskParams, *taskResult](t.Context(), s.ClientSession, "tasks/cancel", &taskParams{TaskID: unwanted})
		harness.Check(t, err)
		harness.Contains(t, s.OK("read_job", args{"job_id": unwanted}).JSON, `"cancelled"`)
		m.Write("go", "")
		harness.Eventually(t, "the task completes", func() bool {
			task, err = get()
			harness.Check(t, err)
			return task.Status == "completed"
		})
		harness.Contains(t, string(task.Result), `"stdout":"done\n"`)
	})
}
