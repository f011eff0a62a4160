package frame_test

import (
	"cmp"
	"fmt"
	"io/fs"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"gangway/e2e/harness"
	"gangway/e2e/harness/a32mock"
	"gangway/internal/fault"
)

const everyToolset = "files,git,jobs,context,agents,browser,desktop,chat,telemetry,admin"

var profiles = []string{"review", "edit", "agent", "full"}

// everyTool holds working calls, in an order that lets all succeed, and the weakest
// profile that may make each. A tool with no row is still held to its declaration.
var everyTool = []struct {
	name, needs string
	arguments   args
}{
	{"read_file", "review", args{"path": "file"}},
	{"read_files", "review", args{"paths": []string{"file"}}},
	{"list_files", "review", args{}},
	{"search_text", "review", args{"query": "one"}},
	{"write_file", "edit", args{"path": "new", "content": "x"}},
	{"edit_file", "edit", args{"path": "file", "edits": []args{{"old_text": "one", "new_text": "two"}}}},
	{"apply_patch", "edit", args{"patch": "--- a/file\n+++ b/file\n@@ -1 +1 @@\n-two\n+three\n"}},
	{"manage_files", "edit", args{"action": "mkdir", "path": "folder"}},
	{"undo_change", "edit", args{"change_id": nil}},
	{"git_status", "review", args{}},
	{"git_diff", "review", args{}},
	{"git_log", "review", args{}},
	{"git_show", "review", args{"revision": "HEAD"}},
	{"git_stage", "edit", args{"paths": []string{"file"}}},
	{"git_commit", "edit", args{"message": "Count on"}},
	{"git_switch", "edit", args{"branch": "topic", "create": true}},
	{"git_init", "edit", args{"path": "inner"}},
	{"start_job", "agent", args{"steps": []args{{"argv": []string{"git", "--version"}}}, "idempotency_key": "once", "wait_ms": 30_000}},
	{"read_job", "agent", args{"job_id": nil}},
	{"run_command", "agent", args{"argv": []string{"git", "stripspace"}, "keep_stdin": true, "wait_ms": 0}},
	{"write_job", "agent", args{"job_id": nil, "close_stdin": true}},
	{"cancel_job", "agent", args{"job_id": nil}},
	{"list_jobs", "agent", args{}},
	{"project_overview", "review", args{}},
	{"session_bootstrap", "review", args{}},
	{"resolve_task_capabilities", "review", args{"task": "release it"}},
	{"load_local_skill", "review", args{"skill": "release"}},
	{"server_info", "review", args{}},
	{"diagnose_runtime", "review", args{}},
	{"list_worker_profiles", "agent", args{}},
	{"claim_paths", "edit", args{"action": "list"}},
	{"create_task", "agent", args{"goal": harness.Goal(`use Bash '{"command":"make"}'; hear; : >made`), "worker_profile": "talker"}},
	{"delegate_task", "agent", args{"task_id": nil, "wait_ms": 50_000}},
	{"get_task", "agent", args{"task_id": nil}},
	{"list_tasks", "agent", args{}},
	{"read_task_output", "agent", args{"task_id": nil, "kind": "diff"}},
	{"respond_to_approval", "agent", args{"task_id": nil, "request_id": nil, "decision": "deny"}},
	{"reply_to_task", "agent", args{"task_id": nil, "message": "Go on"}},
	{"merge_task", "agent", args{"task_id": nil}},
	{"update_task", "agent", args{"task_id": nil, "action": "close"}},
	{"computer_observe", "full", args{"surface": "browser"}},
	{"computer_act", "full", args{"surface": "application", "snapshot_id": "none", "action": "activate"}},
	{"computer_apps", "full", args{"action": "activate"}},
	{"computer_input", "full", args{"action": "move"}},
	{"computer_ring", "full", args{"action": "status"}},
	{"browser_status", "full", args{}},
	{"browser_tabs", "full", args{"action": "list"}},
	{"browser_read", "full", args{"tab_id": "t1"}},
	{"browser_screenshot", "full", args{"tab_id": "t1"}},
	{"browser_act", "full", args{"tab_id": "t1", "action": "reload"}},
	{"browser_wait", "full", args{"tab_id": "t1", "load_state": "load"}},
	{"runtime_snapshot", "review", args{}},
	{"runtime_recent_events", "review", args{}},
	{"register_agent", "full", args{"name": "ada", "role": "Tester", "tab_id": a32mock.FirstTab}},
	{"list_agents", "full", args{}},
	{"initialize_agent", "full", args{"name": "ada"}},
	{"send_to_agent", "full", args{"name": "ada", "message": "Hello"}},
	{"assign_agent_task", "full", args{"name": "ada", "objective": "Count"}},
	{"read_agent_reply", "full", args{"name": "ada"}},
	{"claim_agent_paths", "full", args{"name": "ada", "paths": []string{"file"}}},
	{"list_agent_path_claims", "full", args{}},
	{"release_agent_paths", "full", args{"name": "ada"}},
	{"list_agent_tasks", "full", args{}},
	{"complete_agent_task", "full", args{"name": "ada", "task_id": nil}},
	{"unregister_agent", "full", args{"name": "ada"}},
	{"generate_ssh_key_resource", "full", args{"name": "deploy"}},
	{"list_local_resources", "full", args{}},
	{"restart_server", "full", args{"dry_run": true}},
	{"get_restart_status", "full", args{}},
}

// refusedByHandler are the calls that would need a display to succeed, and how each handler answers instead.
var refusedByHandler = map[string]string{
	"computer_observe": "invalid_request/missing_argument",
	"computer_act":     "conflict/snapshot_missing_or_expired",
	"computer_apps":    "invalid_request/missing_argument",
	"computer_input":   "invalid_request/missing_argument",
}

var idField = regexp.MustCompile(`"(change_id|job_id|task_id|request_id)":"(\w+)"`)

// footprint changes whenever anything in the workspace does, .git included.
func footprint(m *harness.Machine) string {
	var entries strings.Builder
	harness.Check(m.T, filepath.Walk(m.Work, func(path string, info fs.FileInfo, err error) error {
		if err == nil {
			fmt.Fprintln(&entries, path, info.Size(), info.ModTime())
		}
		return err
	}))
	return entries.String()
}

func TestEveryToolUnderEveryProfile(t *testing.T) {
	for rank, profile := range profiles {
		t.Run(profile, func(t *testing.T) {
			tryEveryTool(machineForEveryTool(t).Start("--profile", profile, "--toolsets", everyToolset), rank, rank)
		})
	}
}

func TestEveryToolForEveryRoleUnderEveryProfile(t *testing.T) {
	harness.Slow(t)
	for ceiling, profile := range profiles {
		for rank, role := range []string{"reviewer", "editor", "operator", "owner"} {
			t.Run(role+" under "+profile, func(t *testing.T) {
				t.Parallel()
				m := machineForEveryTool(t)
				front := m.Serve("--profile", profile, "--toolsets", everyToolset)
				m.Gangway("account", "add", "ada", "--role", role)
				tryEveryTool(m.Dial(front.URL, m.Token("ada")), rank, ceiling)
			})
		}
	}
}

func machineForEveryTool(t *testing.T) *harness.Machine {
	m := harness.NewMachine(t)
	m.Write("file", "one\n")
	m.Write(".agents/skills/release/SKILL.md", "---\nname: release\ndescription: Cut a release\n---\nTag it.\n")
	m.Git("init")
	m.Git("add", ".")
	m.Git("commit", "-m", "Start")
	m.Write("inner/file", "")
	tabs := a32mock.New(t)
	tabs.OpenTab()
	return m.Delegating(fmt.Sprintf("[chat]\nendpoint = %q\ncooldown_seconds = 0\nagent_cooldown_seconds = 0\n", tabs.URL)).Talking()
}

// tryEveryTool takes the caller's role and the machine's profile as places in profiles.
func tryEveryTool(s *harness.Server, role, profile int) {
	listed := map[string]*mcp.Tool{}
	for _, tool := range listTools(s) {
		listed[tool.Name] = tool
	}
	// An argument left nil takes the latest result field of its name.
	latest := map[string]string{}
	for _, c := range everyTool {
		call := args{}
		for name, value := range c.arguments {
			if call[name] = value; value == nil {
				call[name] = cmp.Or(latest[name], "none")
			}
		}
		var denial fault.Code
		if needs := slices.Index(profiles, c.needs); needs > profile {
			denial = fault.PolicyDenied
		} else if needs > role {
			denial = fault.AuthorizationDenied
		}
		if denial == "" && c.name == "merge_task" {
			s.Ends(latest["task_id"], "completed")
		}
		if overStdio := s.Process != nil; overStdio && denial == "" && c.name == "restart_server" {
			s.Fails(c.name, call, "unavailable/not_restartable")
			delete(listed, c.name)
			continue
		}
		if refusal, refused := refusedByHandler[c.name]; refused && denial == "" && listed[c.name] != nil {
			s.Fails(c.name, call, refusal)
			delete(listed, c.name)
			continue
		}
		if denial == "" && call["tab_id"] == "t1" { // e2e/browser has the real tabs.
			s.Fails(c.name, call, "not_found/tab_not_found")
			delete(listed, c.name)
			continue
		}
		reply := tryTool(s, c.name, call, listed[c.name], denial)
		for _, id := range idField.FindAllStringSubmatch(reply.JSON, -1) {
			latest[id[1]] = id[2]
		}
		delete(listed, c.name)
	}
	for name := range listed {
		s.Fails(name, args{"nonsense": true}, "invalid_request/unknown_argument")
	}
}

func tryTool(s *harness.Server, name string, call args, listing *mcp.Tool, denial fault.Code) *harness.Reply {
	t, allowed := s.Machine.T, denial == ""
	t.Helper()
	before := footprint(s.Machine)
	reply := s.Call(name, call)
	if (listing != nil) != allowed || reply.IsError == allowed || !allowed && reply.Error.Code != denial {
		t.Fatalf("%s: allowed %v, listed %v, reply %s", name, allowed, listing != nil, reply.JSON)
	}
	if (!allowed || listing.Annotations.ReadOnlyHint) && footprint(s.Machine) != before {
		t.Errorf("%s changed the workspace", name)
	}
	if !allowed {
		return reply
	}
	if (listing.OutputSchema != nil) != (reply.StructuredContent != nil) {
		t.Fatalf("%s: an output schema and a structured result must go together", name)
	}
	refusal := s.Call(name, args{"nonsense": true})
	if !refusal.IsError || refusal.Error.Code != "invalid_request" {
		t.Errorf("%s took an unknown argument: %s", name, refusal.JSON)
	}
	if listing.OutputSchema != nil {
		for _, result := range []string{reply.JSON, refusal.JSON} {
			harness.Check(t, compile(t, listing.OutputSchema).Validate(decode(t, []byte(result))))
		}
	}
	return reply
}

// checkDeclarations needs no row for a tool: each profile must list just those that the
// reference says it may call, and refuse the others.
func checkDeclarations(m *harness.Machine, binary string) {
	reference := m.Finish(m.Command(binary, "tools", "--markdown", "--profile", "full")).Stdout
	declared := regexp.MustCompile("(?s)\n### (\\w+)\n.*?\nEffect: \\w+\\. Needs the `(\\w+)` profile").FindAllStringSubmatch(reference, -1)
	if len(declared) < len(everyTool) {
		m.T.Fatalf("the reference has only %d tools", len(declared))
	}
	for rank, profile := range profiles {
		s := m.Connect(m.Command(binary, "stdio", "--profile", profile, "--toolsets", everyToolset))
		listed := listTools(s)
		for _, d := range declared {
			name, allowed := d[1], slices.Index(profiles, d[2]) <= rank
			at := slices.IndexFunc(listed, func(tool *mcp.Tool) bool { return tool.Name == name })
			if allowed != (at >= 0) || allowed && profile == "review" && !listed[at].Annotations.ReadOnlyHint {
				m.T.Errorf("%s needs %s, and is wrongly listed or left out under %s", name, d[2], profile)
			}
			if !allowed {
				s.Fails(name, nil, "policy_denied/profile")
			}
		}
	}
}

func TestEveryToolKeepsToItsDeclaration(t *testing.T) {
	checkDeclarations(harness.NewMachine(t), harness.Binary(t))
}

func TestOnlyFullReachesSecretsAndTheRestOfTheMachine(t *testing.T) {
	m := harness.NewMachine(t)
	m.Write("../outside", "x")
	m.Write(".env", "x")
	m.Write(".env.example", "x")
	for _, profile := range profiles {
		s := m.Start("--profile", profile)
		s.OK("read_file", args{"path": ".env.example"})
		for _, path := range []string{m.Path("../outside"), ".env"} {
			if reply := s.Call("read_file", args{"path": path}); reply.IsError != (profile != "full") {
				t.Errorf("%s reading %s: %s", profile, path, reply.JSON)
			}
		}
	}
}
