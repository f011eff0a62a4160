//go:build hosts

package hosts_test

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/gofrs/flock"

	"gangway/e2e/harness"
	"gangway/e2e/hosts/model"
	"gangway/internal/agent"
)

// These tests go through the built binary. Each CLI is found on PATH as a
// built-in profile, and takes its model and key from the user's own settings.

var builtIn = named("codex", "claude", "gemini")

// delegator is a server whose user has one agent CLI set up.
type delegator struct {
	*harness.Server
	*harness.Machine
	cli agentCLI
}

func newDelegator(t *testing.T, cli agentCLI, script model.Script, toml string) delegator {
	m := newAgentMachine(t, cli, script, toml)
	// Only a caller under the full profile may let an agent leave its own sandbox.
	return delegator{m.Start("--profile", "full"), m, cli}
}

func newAgentMachine(t *testing.T, cli agentCLI, script model.Script, toml string) *harness.Machine {
	m := newMachine(t)
	m.Env = append(m.Env, "PATH="+strings.Join([]string{filepath.Dir(installed(t, cli.program)), filepath.Dir(node(t)), os.Getenv("PATH")}, string(os.PathListSeparator)))
	cli.configure(m, model.Start(t, script).URL)
	cli.logIn(m)
	m.Configure("toolsets = ['files', 'jobs', 'agents']\n" + toml)
	m.Write("mark.sh", "echo $1 >> marks\n")
	m.Git("init")
	m.Git("add", ".")
	m.Git("commit", "-m", "Start")
	m.CancelJobsAtEnd()
	return m
}

func (d delegator) begin(args harness.Args) string {
	d.T.Helper()
	args["start"], args["worker_profile"] = true, d.cli.name
	return d.Task("create_task", args).Task.ID
}

// pending waits for a request, and returns its id and payload.
func (d delegator) pending(id, kind string) (string, agent.Request) {
	d.T.Helper()
	task := d.Await(id)
	if task.Run.PendingRequest == nil || task.Run.Status != "waiting_for_"+kind {
		d.T.Fatalf("no %s is pending: %s\n%s", kind, task.JSON, d.events(id))
	}
	var request agent.Request
	payload, err := json.Marshal(task.Run.PendingRequest.Payload)
	harness.Check(d.T, err)
	harness.Check(d.T, json.Unmarshal(payload, &request))
	return task.Run.PendingRequest.ID, request
}

func (d delegator) events(id string) string {
	reply := d.OK("read_task_output", harness.Args{"task_id": id})
	return reply.Text + reply.JSON
}

func (d delegator) merge(id string) {
	d.T.Helper()
	d.Ends(id, "completed")
	d.OK("merge_task", harness.Args{"task_id": id})
}

func TestRealAgentsTaskIsVerifiedMergedAndFollowedUp(t *testing.T) {
	for _, backend := range []string{"bubblewrap", "landlock"} {
		t.Run(backend, func(t *testing.T) {
			eachAgent(t, builtIn, func(t *testing.T, cli agentCLI) {
				first := []model.Step{cli.write("docs/hello.txt", "hello\n"), cli.shell("ls docs"), {Say: "I greeted the marigold."}}
				d := newDelegator(t, cli, func(turn model.Turn) (model.Step, error) {
					if !strings.Contains(turn.Request, "Now say goodbye") {
						return expecting(inOrder(first...), "- Use no capitals", "- Intent: Welcome guests", "- Open question: Which language")(turn)
					}
					return expecting(inOrder(first[0], first[1], cli.write("docs/bye.txt", "bye\n"), done()), "greeted the marigold")(turn)
				}, fmt.Sprintf("[sandbox]\nbackend = %q\n[commands.greets]\nargv = ['grep', '-q', 'hello', 'docs/hello.txt']\n", backend))
				settings := d.Read("../home/" + cli.settings)

				id := d.begin(harness.Args{"goal": "Say hello.", "allowed_scope": []string{"docs"}, "checks": []string{"greets"},
					"background": harness.Args{"constraints": []string{"Use no capitals"}, "parent_intent": "Welcome guests", "open_questions": []string{"Which language"}}})
				evidence := d.Ends(id, "completed").Task.Evidence
				if seen := evidence.RunnerObserved; !slices.Equal(seen.ChangedFiles, []string{"docs/hello.txt"}) || seen.Checks[0].Status != "passed" || evidence.ServerAuthoritative["sandbox"] != backend {
					t.Errorf("the evidence is %+v", evidence)
				}
				if events := d.events(id); !strings.Contains(events, "file_change.completed") || !strings.Contains(events, "command.completed") || strings.Contains(events, `"failed"`) || strings.Contains(events, d.Dir) {
					t.Errorf("the events are %s", events)
				}
				if result := d.OK("read_task_output", harness.Args{"task_id": id, "kind": "result"}); result.Text != "I greeted the marigold." {
					t.Errorf("the result is %q", result.Text)
				}
				d.merge(id)
				d.Expect("docs/hello.txt", "hello\n")

				d.merge(d.begin(harness.Args{"goal": "Now say goodbye.", "continue_from_task_id": id}))
				d.Expect("docs/bye.txt", "bye\n")
				if count, status := d.Git("rev-list", "--count", "HEAD"), d.Git("status", "--porcelain"); count != "3\n" || status != "" {
					t.Errorf("there are %q commits, and the tree is %q", count, status)
				}
				d.Expect("../home/"+cli.settings, settings)
				expectNoKeyIn(t, d.Dir)
			})
		})
	}
}

func TestRealAgentsApprovalsReachTheHost(t *testing.T) {
	eachAgent(t, builtIn, func(t *testing.T, cli agentCLI) {
		mark := func(name string) model.Step { return cli.risky("sh mark.sh " + name) }
		d := newDelegator(t, cli, inOrder(mark("once"), mark("denied"), mark("run"), mark("run"), done()), "")
		decide := func(id, name, decision string) {
			t.Helper()
			request, asked := d.pending(id, "approval")
			if !strings.Contains(asked.Command, "sh mark.sh "+name) {
				t.Fatalf("the request is %+v, want the command for %s", asked, name)
			}
			d.OK("respond_to_approval", harness.Args{"task_id": id, "request_id": request, "decision": decision})
		}
		id := d.begin(harness.Args{"goal": "Leave marks."})
		decide(id, "once", "approve_once")
		decide(id, "denied", "deny")
		decide(id, "run", "approve_session")
		d.merge(id)
		d.Expect("marks", "once\nrun\nrun\n")

		id = d.begin(harness.Args{"goal": "Leave more marks."})
		decide(id, "once", "cancel_task")
		marks, err := os.ReadFile(filepath.Join(d.Ends(id, "cancelled").Task.Worktree, "marks"))
		if string(marks) != "once\nrun\nrun\n" {
			t.Errorf("the cancelled task left %q (%v)", marks, err)
		}
	})
}

func TestRealAgentsQuestionsReachTheHost(t *testing.T) {
	eachAgent(t, named("codex", "claude"), func(t *testing.T, cli agentCLI) {
		d := newDelegator(t, cli, expecting(inOrder(cli.question, cli.write("colour.txt", "teal\n"), done()), "but paler"), "")
		id := d.begin(harness.Args{"goal": "Pick a colour."})
		_, asked := d.pending(id, "question")
		d.OK("reply_to_task", harness.Args{"task_id": id, "answers": pickTeal(asked).Answers})
		d.merge(id)
		d.Expect("colour.txt", "teal\n")
	})
}

func TestRealAgentsAreSteered(t *testing.T) {
	eachAgent(t, builtIn, func(t *testing.T, cli agentCLI) {
		asked, release := make(chan struct{}), make(chan struct{})
		d := newDelegator(t, cli, untilSteered(cli, asked, release), "")
		id := d.begin(harness.Args{"goal": "Pick a colour."})
		select {
		case <-asked:
		case <-time.After(2 * time.Minute):
			t.Fatalf("the model was never asked: %s", d.events(id))
		}
		reply := d.Call("reply_to_task", harness.Args{"task_id": id, "message": "Make it teal."})
		close(release)
		if reply.IsError == cli.abilities(t).Steering {
			t.Fatalf("the reply is %s", reply.JSON)
		}
		if d.Ends(id, "completed"); !reply.IsError {
			d.merge(id)
			d.Expect("colour.txt", "teal\n")
		}
	})
}

func TestRealAgentsCommandsEndWithTheTask(t *testing.T) {
	eachAgent(t, builtIn, func(t *testing.T, cli agentCLI) {
		// The lock is free once no process of the command is left.
		d := newDelegator(t, cli, inOrder(cli.risky("flock held sleep 600"), done()), "")
		id := d.begin(harness.Args{"goal": "Wait."})
		request, _ := d.pending(id, "approval")
		worktree := d.Task("respond_to_approval", harness.Args{"task_id": id, "request_id": request, "decision": "approve_once"}).Task.Worktree
		isFree := func() bool {
			lock := flock.New(filepath.Join(worktree, "held"))
			defer lock.Close()
			free, err := lock.TryLock()
			harness.Check(t, err)
			return free
		}
		harness.Eventually(t, "the command runs", func() bool { return !isFree() })
		d.OK("update_task", harness.Args{"task_id": id, "action": "cancel"})
		d.Ends(id, "cancelled")
		harness.Eventually(t, "the command has ended", isFree)
	})
}

func TestRealAgentsUseTheUsersLogin(t *testing.T) {
	logins := map[string][2]string{
		"codex":  {".codex/auth.json", `{"auth_mode": "apikey", "OPENAI_API_KEY": "dummy-login"}`},
		"claude": {".claude/.credentials.json", `{"claudeAiOauth": {"accessToken": "dummy-login", "expiresAt": 99999999999999, "scopes": ["user:inference"]}}`},
		"gemini": {".gemini/.env", "GEMINI_API_KEY=\"dummy-login\"\r\n"},
	}
	eachAgent(t, builtIn, func(t *testing.T, cli agentCLI) {
		cli.keyName = "UNUSED"
		d := newDelegator(t, cli, func(turn model.Turn) (model.Step, error) {
			if !strings.Contains(fmt.Sprint(turn.Header), "dummy-login") {
				return model.Step{}, fmt.Errorf("the headers are %v", turn.Header)
			}
			return done(), nil
		}, "")
		if cli.name == "codex" {
			needOpenAILogin(d.Machine)
		}
		if task := d.Await(d.begin(harness.Args{"goal": "Say so."})); task.Run.ErrorCode != agent.ReasonLoggedOut {
			t.Fatalf("with no login the task is %s", task.JSON)
		}
		d.Write("../home/"+logins[cli.name][0], logins[cli.name][1])
		d.Ends(d.begin(harness.Args{"goal": "Say so."}), "completed")
	})
}
