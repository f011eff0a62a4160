//go:build hosts

package hosted_test

import (
	"context"
	"strings"
	"testing"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"gangway/e2e/harness"
	"gangway/e2e/harness/cable"
)

func TestDelegationSurvivesALostReply(t *testing.T) {
	t.Parallel()
	m := harness.NewMachine(t).Delegating("")
	front := m.Serve()
	token, wire := m.Token("owner"), cable.To(t, front.Listen)
	direct, lossy := m.Dial(front.URL, token), m.Dial("http://"+wire.Addr()+"/mcp", token)
	create := args{"goal": harness.Goal("echo once >>log.txt"), "start": true, "idempotency_key": "k"}
	tasks := func() int { return strings.Count(direct.OK("list_tasks", args{}).JSON, `"task_id"`) }

	wire.StallReplies()
	ctx, giveUp := context.WithCancel(t.Context())
	defer giveUp()
	lost := make(chan error)
	go func() {
		_, err := lossy.CallTool(ctx, &mcp.CallToolParams{Name: "create_task", Arguments: create})
		lost <- err
	}()
	harness.Eventually(t, "the task exists", func() bool { return tasks() > 0 })
	wire.Reset()
	wire.Resume()
	if <-lost == nil {
		t.Fatal("the reply arrived")
	}
	id := direct.Task("create_task", create).Task.ID
	direct.Ends(id, "completed")
	direct.OK("merge_task", args{"task_id": id})
	direct.OK("merge_task", args{"task_id": id})
	m.Expect("log.txt", "once\n")
	if commits := m.Git("rev-list", "--count", "HEAD"); tasks() != 1 || commits != "2\n" {
		t.Errorf("%d tasks and %s commits", tasks(), commits)
	}
}

func TestAPlanLaunchesOneRun(t *testing.T) {
	t.Parallel()
	m := harness.NewMachine(t).Delegating("")
	owner := m.Start()
	id := owner.Task("create_task", args{"goal": harness.Goal("echo x >a")}).Task.ID
	client := func(flags ...string) *harness.Server {
		return m.Connect(m.Command(harness.Binary(t), append([]string{"c2c-client", "--contract-version", "engineering-c2c/1", "--repo", m.Work}, flags...)...))
	}
	plan := func(state string, revision int, command, profile string) args {
		return args{
			"plan_message":          args{"protocol_version": "engineering-c2c/1", "message_id": "m", "task_id": id, "sender_role": "OWNER", "state": state, "expected_revision": revision},
			"acceptance_command_id": "a", "delegation_command_id": command, "worker_profile_id": profile,
		}
	}
	s := client()
	if tools := listed(s); len(tools) != 1 || tools["execute_c2c_plan"] == nil {
		t.Fatalf("the tools are %v", tools)
	}
	if taught := s.InitializeResult().Instructions; taught != "" {
		t.Errorf("the instructions are about other tools: %s", taught)
	}
	failsAt := func(s *harness.Server, stage, name string, arguments args) {
		t.Helper()
		if reply := s.Call(name, arguments); !reply.IsError || reply.Field("stage") != stage || reply.Fields["ok"] != false {
			t.Errorf("want a failure at %s, got %s", stage, reply.JSON)
		}
	}
	failsAt(s, "input", "get_task", args{"task_id": id})
	failsAt(s, "input", "execute_c2c_plan", plan("DONE", 1, "d", "scripted"))
	failsAt(s, "input", "execute_c2c_plan", plan("PLAN", 1, "d", ""))
	failsAt(s, "evaluation", "execute_c2c_plan", plan("PLAN", 7, "d", "scripted"))
	failsAt(client("--profile", "edit"), "acceptance", "execute_c2c_plan", plan("PLAN", 1, "d", "scripted"))
	failsAt(s, "delegation", "execute_c2c_plan", plan("PLAN", 1, "d", "unknown"))

	first := s.Task("execute_c2c_plan", plan("PLAN", 1, "d", "scripted"))
	done := owner.Ends(id, "completed")
	again := client().Task("execute_c2c_plan", plan("PLAN", 1, "d", "scripted"))
	if first.Fields["ok"] != true || first.Run.ID != done.Run.ID || again.Run.ID != done.Run.ID || again.Task.Revision != done.Task.Revision {
		t.Errorf("first %s, then %s", first.JSON, again.JSON)
	}
	failsAt(s, "acceptance", "execute_c2c_plan", plan("PLAN", 1, "d", "reader"))
	failsAt(s, "evaluation", "execute_c2c_plan", plan("PLAN", 1, "other", "scripted"))
}
