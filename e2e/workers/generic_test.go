//go:build hosts && unix

package workers_test

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"reflect"
	"strings"
	"testing"

	"gangway/e2e/harness"
)

// done is a valid result.
const done = `{"protocol":"engineering-worker/1","outcome":"completed","summary":"All done.","changed_files":[],"validation":[],"known_limitations":[],"exit_code":0}`

// own serves one worker, whose script is named by its absolute path before the other arguments.
func own(m *harness.Machine, script, arguments string, manifest []string, profile ...string) *harness.Server {
	m.Write("../scripts/worker.sh", "done='"+done+"'\n"+script+"\n")
	m.Write("../own/manifest.yaml", manifestWith(append(manifest, fmt.Sprintf("arguments: [%q, %s]", m.Path("../scripts/worker.sh"), arguments))...))
	m.Write("../own/profiles.yaml", genericProfiles(m.Path("../own/manifest.yaml"), profile...))
	return m.Start("--worker-profiles", m.Path("../own/profiles.yaml"))
}

func begin(s *harness.Server) string {
	return s.Task("create_task", harness.Args{"goal": "Do it.", "start": true}).Task.ID
}

func inTree(t *testing.T, task harness.Task, name string) string {
	t.Helper()
	content, err := os.ReadFile(filepath.Join(task.Task.Worktree, name))
	harness.Check(t, err)
	return string(content)
}

func TestEveryTransportSourceAndMode(t *testing.T) {
	t.Parallel()
	prompts := map[string]struct{ line, script string }{
		"stdin": {"prompt: {transport: stdin, format: engineering-worker/1}", "cat >seen"},
		"file":  {"prompt: {transport: file, format: engineering-worker/1, argument: --request}", `[ "$3 $4" = "--request $1/request.json" ] && cat - "$4" >seen`},
	}
	results := map[string]struct{ line, script string }{
		"json": {"result: {source: stdout, format: json, strategy: last-json-object}", `echo '{"early":1}'; printf 'log: %s\r\n{broken\nbye' "$done"`},
		"jsonl": {"result: {source: stdout, format: jsonl, final_event: {field: type, equals: end}}",
			`echo '{"type":"end"}'; echo '{"type":"end",'"${done#?}"; echo '{"type":"usage"}'`},
		"file": {"result: {source: file, format: json, path: '${run_dir}/out.json'}", `echo '{}'; echo "$done" | sed 's/,/,\
/g' >"$1/out.json"`},
	}
	for transport, prompt := range prompts {
		for source, result := range results {
			for _, mode := range []string{"native", "prompt-wrapper"} {
				t.Run(transport+" "+source+" "+mode, func(t *testing.T) {
					t.Parallel()
					s := own(harness.NewMachine(t).Delegating(""), prompt.script+"\n"+result.script, "'${run_dir}', unused",
						[]string{prompt.line, result.line, "protocol_mode: " + mode})
					task := s.Ends(begin(s), "completed")
					mustContain(t, task.JSON, "All done.")
					instructions, request, _ := strings.Cut(inTree(t, task, "seen"), `{"protocol"`)
					if wrapped := transport == "stdin" && mode != "native"; wrapped != (instructions != "") || !json.Valid([]byte(`{"protocol"`+request)) {
						t.Fatalf("the worker got %q, then %q", instructions, request)
					}
				})
			}
		}
	}
}

func TestTheRequestAndTheVariables(t *testing.T) {
	t.Parallel()
	m := harness.NewMachine(t)
	m.Write("sub/keep", "")
	m.Delegating("[commands.ok]\nargv = ['true']\n")
	m.Env = append(m.Env, "OWN_TOKEN=passed-on-1234", "OTHER_TOKEN=held-back-1234")
	m.Write("../home/.own/login", "logged in\n")
	m.Write("../data/table", "a table\n")
	s := own(m, `cat >request; printf '%s\n' "$@" "$FIXED" "${#OWN_TOKEN}:$OTHER_TOKEN" >argv
cat ~/.own/login `+m.Path("../data/table")+` >files; echo refreshed >~/.own/login; echo "$done"; exit 3`,
		"'${repo_root}', '${task_id}+${dispatch_run_id}', '${profile}/${model}', 'a b;$HOME'",
		[]string{"working_directory: '${repo_root}/sub'", "process: {shell: false, success_exit_codes: [0, 3]}"},
		"model: '${task_id}'", "env: {FIXED: 1.10}", "pass_env: [OWN_*]", "login_files: [~/.own/login]", fmt.Sprintf("readable: [%q]", m.Path("../data")))
	m.Write("../own/manifest.yaml", "frozen at start-up")
	const goal = "Make <b> & \"é\"\n${run_dir}"
	task := s.Ends(s.Task("create_task", harness.Args{
		"goal": goal, "forbidden_scope": []string{"docs"}, "acceptance_criteria": []string{"It works"}, "checks": []string{"ok"}, "start": true,
		"background": harness.Args{"constraints": []string{"No new files"}},
	}).Task.ID, "completed")

	var request map[string]any
	harness.Check(t, json.Unmarshal([]byte(inTree(t, task, "sub/request")), &request))
	if want := (map[string]any{
		"protocol": "engineering-worker/1", "request_id": task.Run.ID, "worker": map[string]any{"role": "JUNIOR"},
		"repository": map[string]any{"root": task.Task.Worktree, "base_commit": strings.TrimSpace(m.Git("rev-parse", "HEAD"))},
		"task": map[string]any{
			"id": task.Task.ID, "type": "IMPLEMENTATION", "goal": goal, "allowed_scope": []any{"."}, "forbidden_scope": []any{"docs"},
			"acceptance_criteria": []any{"It works", "No new files"}, "validation_requirements": []any{"true"}, "context_files": []any{}, "knowledge_refs": []any{},
		},
	}); !reflect.DeepEqual(request, want) {
		t.Errorf("got  %v\nwant %v", request, want)
	}
	if got, want := inTree(t, task, "sub/argv"), fmt.Sprintf("%s\n%s+%s\n/${task_id}\na b;$HOME\n1.10\n14:\n", task.Task.Worktree, task.Task.ID, task.Run.ID); got != want {
		t.Errorf("got %q, want %q", got, want)
	}
	mustContain(t, inTree(t, task, "sub/files"), "logged in\na table\n")
	m.Expect("../home/.own/login", "refreshed\n")
}

func TestAWorkerRunsFromWhereItLies(t *testing.T) {
	t.Parallel()
	for name, folder := range map[string]string{
		"its own folder": "../own", "around the workspace": "..", "the workspace": "ops", "the configuration's": "../home/.config/gangway",
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			m := harness.NewMachine(t)
			writeProgram(m, folder+"/worker", `cat `+m.Path(".env")+` `+m.Path("../home/diary")+` >seen; . "${0%/*}/library.sh"`)
			m.Write(folder+"/library.sh", "echo '"+done+"'\n")
			m.Write(folder+"/manifest.yaml", manifestWith("command: ./worker"))
			m.Write(folder+"/profiles.yaml", genericProfiles(m.Path(folder+"/manifest.yaml")))
			m.Delegating("").Write(".env", "private")
			m.Write("../home/diary", "private")
			s := m.Start("--worker-profiles", m.Path(folder+"/profiles.yaml"))
			task := s.Ends(begin(s), "completed")
			if seen := inTree(t, task, "seen"); seen != "" && task.Task.Evidence.ServerAuthoritative["sandbox"] != "none" {
				t.Fatalf("the worker read %q", seen)
			}
		})
	}
}

func TestALinkInTheWorkspaceShowsAWorkerNothing(t *testing.T) {
	t.Parallel()
	m := harness.NewMachine(t).Delegating("")
	m.Write("../private/diary", "private")
	s := own(m, `cat "$1" "$2/diary" `+m.Path("../private/diary")+` >seen; echo "$done"`, fmt.Sprintf("%q, %q", m.Path("settings"), m.Path("data")), nil,
		fmt.Sprintf("readable: [%q], login_files: [%q]", m.Path("data"), m.Path("login")))
	s.Fails("write_file", harness.Args{"path": "settings", "content": "x"}, "policy_denied/protected_path")
	for link, target := range map[string]string{"settings": "../private/diary", "data": "../private", "login": "../private/diary"} {
		harness.Check(t, os.Symlink(target, m.Path(link)))
	}
	task := s.Ends(begin(s), "completed")
	if seen := inTree(t, task, "seen"); seen != "" && task.Task.Evidence.ServerAuthoritative["sandbox"] != "none" {
		t.Fatalf("the worker read %q", seen)
	}
}

func TestAResultFileOutsideTheRunsFolder(t *testing.T) {
	t.Parallel()
	for _, told := range []bool{true, false} {
		m := harness.NewMachine(t).Delegating("")
		path := m.Path("../out/${task_id}.json")
		argument, script := "'--out="+path+"'", `echo "$done" >"${1#--out=}"`
		if !told {
			m.Write("../out/keep", "")
			m.Write("../config.toml", m.Read("../config.toml")+fmt.Sprintf("[sandbox]\nwrite = [%q]\n", m.Path("../out")))
			argument, script = "'${task_id}'", `echo "$done" >`+m.Path("../out")+`/$1.json`
		}
		s := own(m, script, argument, []string{fmt.Sprintf("result: {source: file, format: json, path: %q}", path)})
		s.Ends(begin(s), "completed")
	}
}

func TestABadWorkerIsBlockedAndKeepsItsChanges(t *testing.T) {
	t.Parallel()
	const garbled, file = "blocked/tool_failure/worker_protocol_failure", "result: {source: file, format: json, path: '${run_dir}/out.json'}"
	for name, c := range map[string]struct{ script, line, want, says string }{
		"exit":     {`echo "$done"; echo out of credit >&2; exit 7`, "", "blocked/tool_failure/worker_process_failed", "code 7: out of credit"},
		"prose":    {"echo I did it", "", garbled, "no JSON object"},
		"echo":     {"cat", "", garbled, "repeats the request"},
		"no file":  {`echo "$done"`, file, garbled, "no regular file"},
		"link":     {`echo "$done" >real; ln -s "$PWD/real" "$1/out.json"`, file, garbled, "no regular file"},
		"fifo":     {`mkfifo "$1/out.json"`, file, garbled, "no regular file"},
		"gives up": {`echo "$done" | sed 's/"completed"/"blocked","blocked_reason":"Which API?","blocker_classification":"DECISION_REQUIRED"/'`, "", "blocked/decision_required", "Which API?"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			s := own(harness.NewMachine(t).Delegating(""), "echo kept >work; "+c.script, "'${run_dir}'", []string{c.line})
			task := s.Ends(begin(s), c.want)
			mustContain(t, task.JSON, c.says)
			mustContain(t, inTree(t, task, "work"), "kept")
		})
	}
}

func TestAnEarlierRunsResultFileDoesNotCount(t *testing.T) {
	t.Parallel()
	s := own(harness.NewMachine(t).Delegating(""), `[ -e out.json ] || echo "$done" >out.json`, "", []string{"result: {source: file, format: json, path: out.json}"})
	id := s.Ends(begin(s), "completed").Task.ID
	s.OK("update_task", harness.Args{"task_id": id, "action": "resume", "start": true})
	mustContain(t, s.Ends(id, "blocked/tool_failure/worker_protocol_failure").JSON, "earlier run")
}

func TestAWorkerOfTheRepositoryGetsFeedback(t *testing.T) {
	t.Parallel()
	m := harness.NewMachine(t)
	writeProgram(m, "tools/worker", "cat >seen; echo '"+done+"'")
	m.Delegating("").Write("../own/manifest.yaml", manifestWith("command: tools/worker"))
	m.Write("../own/profiles.yaml", genericProfiles(m.Path("../own/manifest.yaml")))
	s := m.Start("--worker-profiles", m.Path("../own/profiles.yaml"))
	id := s.Ends(begin(s), "completed").Task.ID
	s.OK("update_task", harness.Args{"task_id": id, "action": "resume", "start": true, "feedback": "Shorter, please."})
	mustContain(t, inTree(t, s.Ends(id, "completed"), "seen"), `"goal":"Do it."`, "Shorter, please.")
}

func TestAProfileThatCannotRunIsRefused(t *testing.T) {
	t.Parallel()
	s := harness.NewMachine(t).Delegating("").Start()
	s.Fails("create_task", harness.Args{"goal": "x", "start": true, "worker_profile": "/bin/sh"}, "not_found/worker_profile_not_found")
	s.Fails("create_task", harness.Args{"goal": "x", "start": true, "worker_profile": "missing"}, "unavailable/worker_not_found")
}

func TestExamples(t *testing.T) {
	t.Parallel()
	m := bare(t).Delegating("")
	folder := m.Path("../home/gangway-workers")
	harness.Check(t, os.CopyFS(folder, os.DirFS(filepath.Join(harness.Root(), "examples", "workers"))))
	// This stands in for DSH, of which it has only the command line.
	writeProgram(m, "../bin/dsh", `printf '%s\n' "$#" "$@" >seen; echo '`+done+`'`)
	for file, id := range map[string]string{"local-model.yaml": "local", "qwen-code.yaml": "qwen", "kimi-code.yaml": "kimi"} {
		if _, defaultID := listed(t, m, "--worker-profiles", filepath.Join(folder, file)); defaultID != id {
			t.Errorf("%s: the default is %q", file, defaultID)
		}
	}
	s := m.Start("--worker-profiles", filepath.Join(folder, "generic/profiles.yaml"))
	mustContain(t, inTree(t, s.Ends(begin(s), "completed"), "REQUEST.json"), "Do it.")
	s = m.Start("--worker-profiles", filepath.Join(folder, "dsh/profiles.yaml"))
	mustContain(t, inTree(t, s.Ends(begin(s), "completed"), "seen"), "3\n--profile\nheadless\nCarry out", "Do it.")
}
