package harness

import (
	"encoding/base64"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
)

const holdFunction = "hold() { : >held; until [ -e released ]; do sleep 0.02; done; rm held released; }\n"

// workerScript runs the shell text that [Goal] packed. Unless that text
// exits, it then reports success. The text may use:
//
//	$request             the engineering-worker/1 request
//	hold                 waits for [Server.Release]
//	report OUTCOME MORE  prints a result with more JSON members, and exits
const workerScript = holdFunction + `request=$(cat)
report() {
  printf '{"protocol":"engineering-worker/1","outcome":"%s","summary":"Done.","changed_files":[],"known_limitations":[],"exit_code":0,%s}\n' "$1" "$2"
  exit 0
}
eval "$(printf %s "$request" | sed -n 's/.*script:\([A-Za-z0-9+\/=]*\).*/\1/p' | base64 -d)"
report completed '"validation":[]'
`

// Goal is the goal that makes the scripted worker run shell text in its tree.
func Goal(script string) string { return "script:" + base64.StdEncoding.EncodeToString([]byte(script)) }

// Delegating prepares a machine for tasks: a repository with a commit, the
// agents toolset, and the scripted worker as the default profile. Its other
// profiles are "reader", which is read-only, and "missing", which has no program.
// toml is more configuration.
func (m *Machine) Delegating(toml string) *Machine {
	m.T.Helper()
	for name, program := range map[string]string{"scripted": Need(m.T, "sh"), "missing": "no-such-agent"} {
		// JSON is YAML too.
		manifest, err := json.Marshal(Args{
			"schema": "engineering-cli-adapter/1", "id": name, "name": name, "adapter": "generic-cli",
			"command": program, "arguments": []string{"-c", workerScript}, "working_directory": "${repo_root}",
			"prompt":  Args{"transport": "stdin", "format": "engineering-worker/1"},
			"result":  Args{"source": "stdout", "format": "json", "strategy": "last-json-object"},
			"process": Args{"shell": false, "success_exit_codes": []int{0}},
		})
		Check(m.T, err)
		m.Write("../workers/"+name+".yaml", string(manifest))
	}
	m.Write("../workers/profiles.yaml", fmt.Sprintf(`schema: engineering-worker-profiles/1
default_profile: scripted
profiles:
  scripted: {adapter: generic-cli, manifest: %[1]q}
  reader: {adapter: generic-cli, manifest: %[1]q, read_only: true}
  missing: {adapter: generic-cli, manifest: %[2]q}
`, m.Path("../workers/scripted.yaml"), m.Path("../workers/missing.yaml")))
	m.Configure(fmt.Sprintf("toolsets = [\"files\", \"git\", \"jobs\", \"context\", \"agents\"]\nworker_profiles = %q\n%s", m.Path("../workers/profiles.yaml"), toml))
	if !m.Exists(".git") {
		m.Write("README.md", "Start\n")
		m.Git("init")
		m.Git("add", ".")
		m.Git("commit", "-m", "Start")
	}
	m.CancelJobsAtEnd()
	return m
}

// Task is the contract's Task, as a client decodes it.
type Task struct {
	// JSON and Fields are those of the [Reply].
	JSON   string         `json:"-"`
	Fields map[string]any `json:"-"`

	Task struct {
		ID           string `json:"task_id"`
		Status       string
		Revision     int
		Worktree     string
		MergedCommit string `json:"merged_commit"`
		Blocker      struct{ Reason, Summary string }
		Evidence     struct {
			WorkerReported map[string]any `json:"worker_reported"`
			RunnerObserved struct {
				ChangedFiles  []string `json:"changed_files"`
				RejectedFiles []string `json:"rejected_files"`
				Checks        []struct {
					Name, Status string
					ExitCode     *int `json:"exit_code"`
				}
			} `json:"runner_observed"`
			ServerAuthoritative map[string]any `json:"server_authoritative"`
		}
	}
	Run struct {
		ID             string `json:"run_id"`
		JobID          string `json:"job_id"`
		Status         string
		ErrorCode      string `json:"error_code"`
		PendingRequest *struct {
			ID      string `json:"request_id"`
			Kind    string
			Payload map[string]any
		} `json:"pending_request"`
	}
	Receipt map[string]any
	Hint    string
}

// Task calls a tool that must answer with a task.
func (s *Server) Task(name string, args Args) Task {
	s.Machine.T.Helper()
	reply := s.OK(name, args)
	task := Task{JSON: reply.JSON, Fields: reply.Fields}
	reply.Decode(&task)
	return task
}

// Begin creates and starts a task for the scripted worker, and returns its id. more may be nil.
func (s *Server) Begin(script string, more Args) string {
	s.Machine.T.Helper()
	args := Args{"goal": Goal(script), "start": true}
	for name, value := range more {
		args[name] = value
	}
	return s.Task("create_task", args).Task.ID
}

// Await waits until a task stops running, or has a pending request.
func (s *Server) Await(id string) (task Task) {
	s.Machine.T.Helper()
	// On a busy machine, or under the race detector, one wait may not be enough.
	for range 3 {
		if task = s.Task("get_task", Args{"task_id": id, "wait_ms": 50_000}); task.Task.Status != "running" || task.Run.PendingRequest != nil {
			break
		}
	}
	return task
}

// Ends waits for a task, which must then stand as want: its status, followed by
// as much of "/blocker's reason/run's error code" as matters.
func (s *Server) Ends(id, want string) Task {
	s.Machine.T.Helper()
	task := s.Await(id)
	got, wanted := []string{task.Task.Status, task.Task.Blocker.Reason, task.Run.ErrorCode}, strings.Split(want, "/")
	if !slices.Equal(got[:len(wanted)], wanted) {
		s.Machine.T.Fatalf("want %s, got %s", want, task.JSON)
	}
	return task
}

// Held waits until a task's scripted worker has reached hold, and returns the folder where it works.
func (s *Server) Held(id string) (dir string) {
	s.Machine.T.Helper()
	Eventually(s.Machine.T, id+" holds", func() bool {
		task := s.Task("get_task", Args{"task_id": id, "wait_ms": 20})
		if dir = task.Task.Worktree; task.Task.Status != "running" {
			s.Machine.T.Fatalf("the task does not hold: %s", task.JSON)
		} else if dir == "" {
			dir = s.Machine.Work
		}
		_, err := os.Stat(filepath.Join(dir, "held"))
		return err == nil
	})
	return dir
}

// Release lets a task's scripted worker go on from hold.
func (s *Server) Release(id string) {
	s.Machine.T.Helper()
	Check(s.Machine.T, os.WriteFile(filepath.Join(s.Held(id), "released"), nil, 0o644))
}
