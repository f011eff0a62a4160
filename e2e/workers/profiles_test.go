//go:build hosts && unix

package workers_test

import (
	"encoding/json"
	"fmt"
	"os"
	"strings"
	"testing"
	"unicode/utf16"

	"gangway/e2e/harness"
	"gangway/internal/worker"
)

func listed(t *testing.T, m *harness.Machine, flags ...string) (byID map[string]worker.Summary, defaultID string) {
	t.Helper()
	out := m.Gangway(append([]string{"profiles", "--json"}, flags...)...)
	var listing worker.Listing
	if err := json.Unmarshal([]byte(out.Stdout), &listing); err != nil || out.Exit != 0 {
		t.Fatalf("%v: %+v", err, out)
	}
	byID = map[string]worker.Summary{}
	for _, p := range listing.Profiles {
		byID[p.ID] = p
	}
	return byID, listing.DefaultProfile
}

func TestBuiltInProfilesFollowWhatIsInstalled(t *testing.T) {
	t.Parallel()
	m := bare(t)
	m.Env = append(m.Env, "ANTHROPIC_API_KEY=never-shown")
	writeProgram(m, "../bin/claude", fmt.Sprintf(`echo "$* $ANTHROPIC_API_KEY" >>%q; echo '2.1.3 (Claude Code)'`, m.Path("../calls")))
	writeProgram(m, "../bin/gemini", "exit 127")
	s := m.Start("--toolsets", "agents")
	s.OK("server_info", nil)
	if m.Exists("../calls") {
		t.Fatal("start-up ran a CLI")
	}
	s.OK("list_worker_profiles", nil)
	reply := s.OK("list_worker_profiles", nil)
	m.Expect("../calls", "--version \n")
	mustContain(t, reply.JSON,
		`"id":"codex","adapter":"codex-app-server","default":false,"available":false`,
		`"id":"claude","adapter":"claude","default":true,"available":true,"version":"2.1.3","abilities":["approvals","questions","steering","continuation"]`,
		"`gemini --version` exits with code 127")
	if strings.Contains(reply.JSON, m.Dir) {
		t.Fatalf("a host path shows: %s", reply.JSON)
	}

	writeProgram(m, "../bin/codex", "echo codex-cli 0.9.1")
	if profiles, defaultID := listed(t, m); defaultID != "codex" || profiles["codex"].Version != "0.9.1" || len(profiles) != 3 {
		t.Fatalf("%s, %+v", defaultID, profiles)
	}
	mustContain(t, m.Gangway("profiles").Stdout, "codex *", m.Path("../bin/codex"))
	mustContain(t, m.Gangway("doctor", "--toolsets", "agents").Stdout, "Tasks can go to: codex, claude.", "warn  worker:gemini")
}

func TestListingRunsNoProgramThatACallerWrote(t *testing.T) {
	t.Parallel()
	m := bare(t)
	trace := fmt.Sprintf("touch %q", m.Path("../ran"))
	writeProgram(m, "bin/codex", trace)
	writeProgram(m, "linked", trace)
	writeProgram(m, "../own/worker", trace)
	harness.Check(t, os.Symlink(m.Path("linked"), m.Path("../bin/claude")))
	m.Write("../own/manifest.yaml", manifestWith("command: ./worker"))
	m.Write("../own/profiles.yaml", genericProfiles(m.Path("../own/manifest.yaml")))
	m.Env = append(m.Env, "PATH="+m.Path("bin")+":"+m.Path("../bin"))
	profiles, _ := listed(t, m, "--worker-profiles", m.Path("../own/profiles.yaml"))
	if profiles["codex"].Available || !profiles["claude"].Available || !profiles["own"].Available || m.Exists("../ran") {
		t.Fatalf("ran: %v, %+v", m.Exists("../ran"), profiles)
	}
}

func TestTheFileComesFromFlagVariableOrKey(t *testing.T) {
	t.Parallel()
	m := bare(t)
	for _, id := range []string{"key", "variable", "flag"} {
		m.Write("../"+id+".yaml", header+"builtins: false\nprofiles: {"+id+": {adapter: claude}}\n")
	}
	expect := func(want string, flags ...string) {
		t.Helper()
		if profiles, defaultID := listed(t, m, flags...); defaultID != want || len(profiles) != 1 {
			t.Fatalf("want only %s, got %s of %+v", want, defaultID, profiles)
		}
	}
	m.Configure(`worker_profiles = "key.yaml"`)
	expect("key")
	m.Env = append(m.Env, "ENGINEERING_MCP_WORKER_PROFILES="+m.Path("../variable.yaml"))
	expect("variable")
	expect("flag", "--worker-profiles", m.Path("../flag.yaml"))
	mustContain(t, m.Gangway("profiles", "--worker-profiles", "../flag.yaml").Stderr, "absolute path")
	mustContain(t, m.Gangway("setup", "--print").Stdout, "--worker-profiles", m.Path("../variable.yaml"))
}

func TestCodexLunaIsTheDefaultOfAnOldFile(t *testing.T) {
	t.Parallel()
	m := bare(t)
	m.Write("../p.yaml", header+"profiles:\n  other: {adapter: codex}\n  codex-luna: {adapter: codex-exec-luna, description: Luna}\n")
	profiles, defaultID := listed(t, m, "--worker-profiles", m.Path("../p.yaml"))
	if defaultID != "codex-luna" || profiles["other"].Model != "gpt-5.6-luna" || profiles["codex-luna"].Adapter != "codex-exec-luna" {
		t.Fatalf("%s, %+v", defaultID, profiles)
	}
}

func TestFilesAsPeopleSaveThem(t *testing.T) {
	t.Parallel()
	yaml := "# é\n" + header + "profiles:\n  own:\n    adapter: claude\n    description: Zoë 🙂\n"
	wide := []byte{0xff, 0xfe}
	for _, unit := range utf16.Encode([]rune(yaml)) {
		wide = append(wide, byte(unit), byte(unit>>8))
	}
	m := bare(t)
	for name, text := range map[string]string{
		"BOM and CRLF": "\ufeff" + strings.ReplaceAll(yaml, "\n", "\r\n"), "UTF-16": string(wide), "markers": "---\n" + yaml + "---\n",
		"JSON": "\ufeff{\n\t\"schema\": \"engineering-worker-profiles\\/1\",\n\t\"profiles\": {\"own\": {\"adapter\": \"claude\", \"description\": \"Zo\\u00eb \\ud83d\\ude42\"}}}",
	} {
		m.Write("../mes agents é.yaml", text)
		if profiles, _ := listed(t, m, "--worker-profiles", m.Path("../mes agents é.yaml")); profiles["own"].Description != "Zoë 🙂" {
			t.Errorf("%s: %+v", name, profiles["own"])
		}
	}
}

func TestADefectStopsStartUp(t *testing.T) {
	t.Parallel()
	m := bare(t)
	m.Write("../bad-manifest.yaml", manifestWith("arguments: ['${goal}']"))
	one := func(fields string) string { return header + "profiles:\n  a: {" + fields + "}\n" }
	for text, want := range map[string]string{
		"":                                   "is empty",
		"profiles: [":                        "is not YAML",
		"- a":                                "top level: must be a mapping",
		"profiles: {}":                       "schema: is missing",
		header:                               "profiles: is missing",
		"schema: other/2\nprofiles: {}":      ":1: schema: must be",
		header + "profiles: {}\ndefault: a":  `:3: default: unknown key`,
		header + "profiles: {}\n---\na: b":   "after its first YAML document",
		header + strings.Repeat("#", 300000): "larger than 256 KiB",
		header + "profiles: {'a b': {adapter: claude}}":                   "profiles.a b: an id has",
		header + "profiles: {a: {adapter: claude}, a: {adapter: claude}}": "profiles.a: is there twice",
		one("adapter: claude") + "default_profile: b":                     "default_profile: names no profile",
		one("adapter: grok"):                                                ":3: profiles.a.adapter: must be",
		one("adapter: claude, models: x"):                                   `profiles.a.models: unknown key; the nearest valid key is "model"`,
		one("adapter: claude, model: 4.10"):                                 "profiles.a.model: must be text",
		one("adapter: claude, read_only: no"):                               "profiles.a.read_only: must be true or false",
		one("adapter: claude, sandbox: none"):                               "profiles.a.sandbox: unknown key",
		one("adapter: claude, pass_env: ['*']"):                             "profiles.a.pass_env[0]",
		one("adapter: claude, login_files: [key]"):                          "profiles.a.login_files[0]: must be an absolute path",
		one("adapter: acp"):                                                 "profiles.a.command: is missing",
		one("adapter: generic-cli"):                                         "profiles.a.manifest: is missing",
		one("adapter: generic-cli, manifest: own.yaml"):                     "profiles.a.manifest: must be an absolute path",
		one("adapter: codex-exec, arguments: [-s, danger-full-access]"):     "profiles.a.arguments[1]: would turn off",
		one("adapter: claude, arguments: [--dangerously-skip-permissions]"): "profiles.a.arguments[0]: would turn off",
		genericProfiles(m.Path("../absent.yaml")):                           "absent.yaml: cannot be read",
		genericProfiles(m.Path("../bad-manifest.yaml")):                     "bad-manifest.yaml:10: arguments[0]: ${goal} is not",
	} {
		m.Write("../p.yaml", text)
		out := m.Gangway("stdio", "--worker-profiles", m.Path("../p.yaml"))
		if out.Exit != 1 || !strings.Contains(out.Stderr, m.Path("../p.yaml")) || !strings.Contains(out.Stderr, want) {
			t.Errorf("%.100q: want %q, got %+v", text, want, out)
		}
	}
	doctor := m.Gangway("doctor", "--worker-profiles", m.Path("../p.yaml"))
	if mustContain(t, doctor.Stdout, "The worker profiles are defective", m.Path("../p.yaml"), "ok    git"); doctor.Exit != 1 {
		t.Fatal("the doctor passed a defect")
	}
}

func TestAdapterValidate(t *testing.T) {
	t.Parallel()
	m := bare(t)
	m.Write("m.yaml", manifestWith("capabilities: {any: [1, {thing: null}]}", "metadata: {written: 2026-01-01}"))
	if out := m.Gangway("adapter", "validate", "m.yaml", "--json"); out.Exit != 0 || out.Stdout != `{"ok":true,"errors":[]}`+"\n" {
		t.Fatalf("%+v", out)
	}
	for line, want := range map[string]string{
		"command":                      "command: is missing",
		"extra: 1":                     "extra: unknown key",
		"arguments: [--port, 80]":      "arguments[1]: must be text",
		"working_directory: '${HOME}'": "working_directory: ${HOME} is not",
		"protocol_mode: wrapped":       "protocol_mode: must be native or prompt-wrapper",
		"prompt: {transport: file, format: engineering-worker/1}": "prompt.argument: is missing",
		"result: {source: stdout, format: json}":                  "result.strategy: is missing",
		"result: {source: stdout, format: jsonl}":                 "result.final_event: is missing",
		"result: {source: file, format: json}":                    "result.path: is missing",
		"result: {source: file, format: json, path: '${goal}'}":   "result.path: ${goal} is not",
		"process: {shell: true, success_exit_codes: [0]}":         "process.shell: must be false",
		"process: {shell: false, success_exit_codes: [zero]}":     "process.success_exit_codes[0]: must be a whole number",
	} {
		m.Write("m.yaml", manifestWith(line))
		var report struct{ Errors []string }
		out := m.Gangway("adapter", "validate", "m.yaml", "--json")
		if json.Unmarshal([]byte(out.Stdout), &report) != nil || out.Exit != 1 || len(report.Errors) != 1 || !strings.Contains(report.Errors[0], want) {
			t.Errorf("%s: want %q alone, got %+v", line, want, out)
		}
	}
}

func TestAdapterProbe(t *testing.T) {
	t.Parallel()
	m := bare(t)
	m.Write("../own/m.yaml", manifestWith("command: ./worker", "arguments: [--start-the-model]"))
	if out := m.Gangway("adapter", "probe", "../own/m.yaml"); out.Exit != 1 || !strings.Contains(out.Stdout, "command: \"./worker\" is missing") {
		t.Fatalf("%+v", out)
	}
	writeProgram(m, "../own/worker", fmt.Sprintf(`echo "$*" >%q; echo worker v3.2`, m.Path("../calls")))
	mustContain(t, m.Gangway("adapter", "probe", "../own/m.yaml", "--json").Stdout, `"ok":true`, `"version":"3.2"`)
	m.Expect("../calls", "--version\n")
}

func TestCallersCannotChangeAWorkerInTheirWorkspace(t *testing.T) {
	t.Parallel()
	m := bare(t)
	files := map[string]string{
		"ops [1]/profiles.yaml": genericProfiles(m.Path("ops [1]/manifest.yaml")),
		"ops [1]/manifest.yaml": manifestWith(fmt.Sprintf("arguments: [%q]", m.Path("ops [1]/worker.sh"))),
		"ops [1]/worker.sh":     "exit 1\n",
	}
	for name, text := range files {
		m.Write(name, text)
	}
	m.Git("init")
	m.Git("add", ".")
	m.Git("commit", "-m", "Start")
	s := m.Start("--worker-profiles", m.Path("ops [1]/profiles.yaml"))
	for name := range files {
		want := "policy_denied/reserved_path"
		if strings.HasSuffix(name, ".sh") {
			want = "policy_denied/protected_path"
		}
		s.Fails("write_file", harness.Args{"path": name, "content": "x", "mode": "overwrite"}, want)
	}
	if reply := s.Call("manage_files", harness.Args{"action": "move", "path": "ops [1]", "destination": "aside"}); !reply.IsError {
		t.Fatalf("the folder moved: %s", reply.JSON)
	}
	s.OK("write_file", harness.Args{"path": "ops [1]/notes.md", "content": "x"})
	if reply := s.Call("run_command", harness.Args{"command": "git add -A && git status --short"}); !reply.IsError && reply.Field("stdout") != "A  \"ops [1]/notes.md\"\n" {
		t.Fatalf("git is disturbed: %s", reply.JSON)
	}
	// Where the sandbox cannot hold a command to this, it refuses to run one.
	reply := s.Call("run_command", harness.Args{"command": `for f in ops*/*; do echo x >>"$f"; rm "$f"; done; mv ops* aside`})
	if reply.Field("sandbox") != "none" {
		for name, text := range files {
			m.Expect(name, text)
		}
	}
	mustContain(t, m.Gangway("doctor", "--worker-profiles", m.Path("ops [1]/profiles.yaml")).Stdout, "warn  worker:files")
}
