//go:build hosts && unix

package secrets_test

import (
	"crypto/sha256"
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"unicode/utf16"

	"gangway/e2e/harness"
)

const masked = "[resource:token]"

var asVariable = map[string]string{"TOKEN": "token"}

func expectOutput(t testing.TB, reply *harness.Reply, stdout string) {
	t.Helper()
	if reply.Field("status") != "succeeded" || reply.Field("stdout") != stdout {
		t.Errorf("want %q, got %s", stdout, reply.JSON)
	}
}

// digest is what git hash-object, which every machine here has, prints for a text.
func digest(text string) string {
	return fmt.Sprintf("%x\n", sha256.Sum256(fmt.Appendf(nil, "blob %d\x00%s", len(text), text)))
}

func (m machine) expectOnlyKept(text string) {
	m.T.Helper()
	for _, name := range m.holders(text) {
		if !strings.HasPrefix(name, "/resources/value-") {
			m.T.Errorf("%s holds the value", name)
		}
	}
}

func TestAValueArrivesTheSameHoweverItWasSaved(t *testing.T) {
	wide := "\xff\xfe"
	for _, unit := range utf16.Encode([]rune(token + "\r\n")) {
		wide += string([]byte{byte(unit), byte(unit >> 8)})
	}
	m := newMachine(t)
	m.Git("init", "--object-format=sha256")
	s := m.Start()
	const hash = `printf %s "$TOKEN" | git hash-object --stdin; git hash-object --stdin; git hash-object --stdin <"{{resource:token}}"`
	for _, saved := range []string{token + "\n", token + "\r\n", token + "\r", token + "\n\n \n", "\xef\xbb\xbf" + token + "\r\n", wide} {
		m.resource("", "", "add", "token", m.private("../token", saved), "--replace", "--grant", "agent")
		expectOutput(t, s.OK("run_command", args{"command": hash, "env_resources": asVariable, "stdin_resource": "token"}),
			digest(token)+digest(token+"\n")+digest(token+"\n"))
	}
	m.keep("token", "first\r\nsecond", "--replace")
	expectOutput(t, s.OK("run_command", args{"command": hash, "env_resources": asVariable, "stdin_resource": "token"}),
		digest("first\nsecond")+digest("first\nsecond\n")+digest("first\nsecond\n"))
	m.keep("token", " as is\r\n", "--replace", "--binary")
	expectOutput(t, s.OK("run_command", args{"command": hash, "env_resources": asVariable, "stdin_resource": "token"}), strings.Repeat(digest(" as is\r\n"), 3))
	const exact = "\xff\xfe\x00\r\n\x1b[m\x80binary"
	m.keep("bytes", exact, "--binary")
	expectOutput(t, s.OK("run_command", args{"command": `git hash-object --stdin; cat "$F"`, "env": args{"F": "{{resource:bytes}}"}, "stdin_resource": "bytes"}),
		digest(exact)+"[resource:bytes]")
	s.Fails("run_command", args{"command": "true", "env_resources": args{"V": "bytes"}}, "invalid_request/resource_not_text")
}

func TestOutputIsMaskedBeforeTheDisk(t *testing.T) {
	m := newMachine(t)
	m.keep("token", token+"\n")
	s := m.Start("--log-level", "debug")
	for command, want := range map[string]string{
		`echo "<$TOKEN>"`:                                             "<" + masked + ">\n",
		`echo "$TOKEN" | base64 | fold -w 7`:                          masked + "\n",
		`printf %s "$TOKEN" | base64 | tr +/ -_`:                      masked + "\n",
		`printf 'me:%s' "$TOKEN" | base64`:                            "bWU6" + masked + "\n",
		`printf %s "$TOKEN" | od -An -tx1 | tr a-f A-F | tr -d ' \n'`: masked,
		`printf %s "${TOKEN:0:9}"; sleep 0.3; echo "${TOKEN:9}"`:      masked + "\n",
		`printf %s "${TOKEN:0:9}"`:                                    token[:10],
	} {
		expectOutput(t, s.OK("run_command", args{"command": command, "env_resources": asVariable, "idempotency_key": command}), want)
	}
	if reply := s.OK("run_command", args{"command": "cat >&2", "stdin_resource": "token"}); reply.Field("stderr") != masked+"\n" {
		t.Error(reply.JSON)
	}
	expectOutput(t, s.OK("start_job", args{"wait_ms": 30000,
		"steps":         []args{{"argv": []string{"cp", "{{resource:token}}", "{{job:runtime}}/copy"}}},
		"finally_steps": []args{{"argv": []string{"cat", "{{job:runtime}}/copy"}}},
	}), masked+"\n")
	harness.Check(t, s.Close())
	m.expectOnlyKept(token)
}

func TestAJobUsesAKey(t *testing.T) {
	m := newMachine(t)
	harness.Need(t, "ssh-keygen")
	public := m.Gangway("resource", "generate-ssh-key", "deploy", "--grant", "agent").Stdout
	s := m.Start()
	expectOutput(t, s.OK("run_command", args{"argv": []string{"ssh-keygen", "-y", "-f", "{{resource:deploy}}"}}), public)
	expectOutput(t, s.OK("run_command", args{"command": "cat '{{resource:deploy}}'; sed -n '4s/^/> /p' '{{resource:deploy}}'"}), "[resource:deploy]\n> [resource:deploy]\n")
	id := s.OK("run_command", args{"command": "cat {{resource:deploy}}; base64 <{{resource:deploy}}", "interactive": true}).Field("job_id")
	expectOutput(t, s.OK("read_job", args{"job_id": id, "stdout_offset": 0}), "[resource:deploy]\n[resource:deploy]\n")
	m.expectOnlyKept("OPENSSH PRIVATE KEY")
}

func TestRefusalsStartNothing(t *testing.T) {
	m := newMachine(t)
	m.keep("token", token)
	m.resource("", token, "add", "owners")
	m.keep("elsewhere", token, "--in", m.Home)
	m.keep("large", strings.Repeat("0123456789abcdef", 8<<10))
	m.resource("", "", "add", "changed", m.private("../changed", token), "--grant", "agent")
	m.private("../changed", "another")
	s := m.Start()
	for _, c := range []struct {
		want string
		step args
	}{
		{"not_found/resource_not_found", args{"env_resources": args{"V": "tokn"}}},
		{"not_found/resource_not_found", args{"env": args{"V": "{{resource:missing}}"}}},
		{"invalid_request/invalid_resource_name", args{"stdin_resource": token}},
		{"policy_denied/resource_not_granted", args{"stdin_resource": "owners"}},
		{"policy_denied/resource_not_granted", args{"stdin_resource": "elsewhere"}},
		{"integrity_error/resource_changed", args{"stdin_resource": "changed"}},
		{"invalid_request/invalid_env", args{"env_resources": args{"A=B": "token"}}},
		{"invalid_request/conflicting_arguments", args{"stdin": "x", "stdin_resource": "token"}},
		{"invalid_request/conflicting_arguments", args{"env": args{"TOKEN": "x"}, "env_resources": asVariable}},
		{"limit_exceeded/command_limit", args{"env_resources": args{"V": "large"}}},
		{"limit_exceeded/resource_limit", args{"stdin_resource": "large", "env_resources": asVariable}},
	} {
		c.step["command"] = "touch ran"
		refusal := s.Fails("run_command", c.step, c.want)
		s.Fails("start_job", args{"steps": []args{{"command": "touch ran"}}, "finally_steps": []args{c.step}}, c.want)
		if text := fmt.Sprint(*refusal); refusal.SideEffectsStarted || strings.Contains(text, token) || c.want[0] == 'n' && strings.Contains(text, "owners") {
			t.Error(text)
		}
	}
	if jobs := s.OK("list_jobs", nil).JSON; m.Exists("ran") || strings.Contains(jobs, "job_id") {
		t.Fatal(jobs)
	}
	expectOutput(t, s.OK("run_command", args{"argv": []string{"cat"}, "stdin_resource": "large"}), "[resource:large]")
	expectOutput(t, m.Start("--profile", "full").OK("run_command", args{"argv": []string{"cat"}, "stdin_resource": "owners"}), "[resource:owners]")
	m.resource("", "", "grant", "elsewhere", "agent", "--in", m.Dir)
	expectOutput(t, s.OK("run_command", args{"argv": []string{"cat"}, "stdin_resource": "elsewhere"}), "[resource:elsewhere]")
}

const untilGo = "until [ -e go ]; do sleep 0.02; done"

func TestAWaitingStepSeesLaterChanges(t *testing.T) {
	for reason, change := range map[string]func(machine){
		"resource_changed":     func(m machine) { m.private("../token", "another") },
		"resource_not_granted": func(m machine) { m.resource("", "", "grant", "token", "full") },
		"resource_not_found":   func(m machine) { m.resource("", "", "remove", "token") },
		"":                     func(m machine) { m.private("../token", "another"); m.resource("", "", "pin", "token") },
	} {
		m := newMachine(t)
		m.resource("", "", "add", "token", m.private("../token", token), "--grant", "agent")
		s := m.Start()
		id := s.OK("start_job", args{"steps": []args{{"command": untilGo}, {"command": "tee got", "stdin_resource": "token"}}}).Field("job_id")
		change(m)
		m.Write("go", "")
		reply := s.OK("read_job", args{"job_id": id})
		if reason == "" {
			expectOutput(t, reply, masked)
			m.Expect("got", "another")
		} else if reply.Field("status") != "failed" || !strings.Contains(reply.JSON, reason) || m.Exists("got") || strings.Contains(reply.JSON, m.Dir) {
			t.Errorf("%s: %s", reason, reply.JSON)
		}
	}
}

func TestALinkFromAnEarlierStepIsNotFollowed(t *testing.T) {
	m := newMachine(t)
	m.keep("token", token)
	expectOutput(t, m.Start().OK("start_job", args{"wait_ms": 30000, "steps": []args{
		{"argv": []string{"ln", "-sf", m.Path("../outside"), "{{resource:token}}"}},
		{"argv": []string{"cat", "{{resource:token}}"}},
	}}), masked)
	if m.Exists("../outside") {
		t.Fatal("the value was written through the link")
	}
}

// processes maps the id of every process to its arguments.
func processes(t testing.TB) map[int]string {
	m := harness.NewMachine(t)
	found := map[int]string{}
	for line := range strings.Lines(m.Finish(m.Command(harness.Need(t, "ps"), "-A", "-ww", "-o", "pid=,args=")).Stdout) {
		id, arguments, _ := strings.Cut(strings.TrimSpace(line), " ")
		pid, _ := strconv.Atoi(id)
		found[pid] = arguments
	}
	return found
}

func TestAJobsFileGoesWithItEvenInACrash(t *testing.T) {
	m := newMachine(t)
	m.keep("token", token)
	s := m.Start()
	id := s.OK("run_command", args{"command": `ls -l "{{resource:token}}" >mode; ` + untilGo, "env_resources": asVariable, "wait_ms": 0}).Field("job_id")
	harness.Eventually(t, "the command runs", func() bool { return m.Exists("mode") && m.Read("mode") != "" })
	if holders := m.holders(token); len(holders) != 2 || !strings.HasPrefix(m.Read("mode"), "-rw-------") {
		t.Fatal(holders, m.Read("mode"))
	}
	harness.Check(t, s.Close())
	for pid, arguments := range processes(t) {
		if strings.Contains(arguments, "Zq8-XyW") {
			t.Errorf("the value is in the arguments of %s", arguments)
		}
		if strings.HasSuffix(arguments, "supervise "+filepath.Join(m.State, "jobs", id)) {
			harness.Check(t, syscall.Kill(pid, syscall.SIGKILL))
		}
	}
	s = m.Start()
	if reply := s.OK("read_job", args{"job_id": id}); reply.Field("status") != "interrupted" {
		t.Fatal(reply.JSON)
	}
	m.expectOnlyKept(token)
	if _, err := os.Stat(filepath.Join(m.State, "jobs", id, "private")); err == nil {
		t.Error("the private folder is still there")
	}
}

func TestOneValueCannotFillAnyNumberOfVariables(t *testing.T) {
	m := newMachine(t)
	m.keep("big", strings.Repeat("x", 100<<10), "--grant", "agent")
	variables := args{}
	for i := range 11 {
		variables[strings.Repeat("V", 1+i)] = "big"
	}
	m.Start().Fails("run_command", args{"command": "true", "env_resources": variables}, "limit_exceeded/command_limit")
}
