//go:build hosts && unix

package shell

import (
	"encoding/json"
	"fmt"
	"strings"
	"sync"
	"testing"

	"gangway/e2e/harness"
	"gangway/internal/charset"
	"gangway/internal/fault"
	"gangway/internal/shell"
)

const rulesFile = "../state/known-issues.json"

// rules runs `gangway rules`, which must fail for the given reason, or succeed if there is none.
func rules(m *harness.Machine, reason string, words ...string) (printed struct {
	shell.Rule
	Rules []shell.Rule
	Error fault.Error
}) {
	m.T.Helper()
	output := m.Gangway(append([]string{"rules", "--json"}, words...)...)
	if json.Unmarshal([]byte(output.Stdout), &printed) != nil || printed.Error.Details.Reason != reason || (output.Exit == 0) != (reason == "") {
		m.T.Errorf("rules %q: want %q, got %+v", words, reason, output)
	}
	return printed
}

func addRewrite(m *harness.Machine, id, pattern, replacement, example string) {
	m.T.Helper()
	rules(m, "", "add", id, "--mode", "preventive", "--description", "café", "--command-pattern", pattern, "--replacement", replacement, "--example", example)
}

func activate(m *harness.Machine, id string) {
	m.T.Helper()
	rules(m, "", "validate", id, "--run")
	rules(m, "", "promote", id)
}

func TestARuleIsInertUntilValidatedAndPromoted(t *testing.T) {
	m := newMachine(t)
	s := m.Start()
	inert := func() {
		t.Helper()
		s.Fails("run_command", args{"command": "sayy hi"}, "not_found/missing_command")
	}
	addRewrite(m, "say", `^sayy (\w+)`, "echo ${1}", "sayy it")
	rules(m, "rule_not_validated", "promote", "say")
	if r := rules(m, "", "validate", "say"); !r.ValidatorPassed || r.RecoveryValidated {
		t.Errorf("%+v", r)
	}
	rules(m, "rule_not_validated", "promote", "say")
	half := m.Read(rulesFile)
	m.Write(rulesFile, strings.Replace(half, "candidate", "active", 1))
	inert()
	m.Write(rulesFile, half)
	rules(m, "", "validate", "say", "--run")
	inert()
	rules(m, "", "promote", "say")
	j := run(s, "sh", "sayy hi")
	if want := (shell.Hit{RuleID: "say", IssueCode: "say", Before: "sayy hi", After: "echo hi"}); j.Stdout != "hi\n" || len(j.KnownIssues.Prevented) != 1 || j.KnownIssues.Prevented[0] != want {
		t.Errorf("%+v", j)
	}
	m.Write(rulesFile, strings.Replace(m.Read(rulesFile), "echo ", "printf ", 1))
	inert()
	rules(m, "", "remove", "say")
	rules(m, "rule_not_found", "remove", "say")
	if later := call(s, "read_job", args{"job_id": j.JobID}); ruleIDs(later.KnownIssues.Prevented) != "say" {
		t.Errorf("the job forgot its rewrite: %+v", later)
	}
}

func TestAClassifyOnlyRule(t *testing.T) {
	m := newMachine(t)
	rules(m, "", "add", "busy", "--description", "d", "--output-pattern", "port \\d+ is taken", "--hint", "Use another.", "--example", "echo port 1 is taken; false")
	activate(m, "busy")
	s := m.Start()
	if j := run(s, "bash", "echo x >>log; echo port 80 is taken >&2; exit 3"); j.ExitCode != 3 || ruleIDs(j.KnownIssues.Matched) != "busy" || j.KnownIssues.Matched[0].Hint != "Use another." {
		t.Errorf("%+v", j)
	}
	m.Expect("log", "x\n")
	if j := run(s, "bash", "echo port 80 is taken"); j.KnownIssues.Matched != nil {
		t.Errorf("a success matched: %+v", j)
	}
}

func TestRulesThatDoNotHold(t *testing.T) {
	m := newMachine(t)
	addRewrite(m, "unmatched", "a", "b", "echo")
	addRewrite(m, "endless", "echo", "echo a", "echo")
	addRewrite(m, "no-cure", "^nope", "false", "nope")
	rules(m, "", "add", "unseen", "--description", "d", "--when", "timeout", "--example", "true")
	for _, id := range []string{"unmatched", "endless", "no-cure", "unseen"} {
		rules(m, "validation_failed", "validate", id, "--run")
		rules(m, "rule_not_validated", "promote", id)
	}
	for _, flags := range [][]string{{}, {"--command-pattern", "("}, {"--output-pattern", "a*"}, {"--when", "rain"}, {"--when", "timeout", "--shells", "fish"}, {"--when", "timeout", "--mode", "preventive"}} {
		rules(m, "invalid_rule", append([]string{"add", "bad", "--description", "d", "--example", "e"}, flags...)...)
	}
	rules(m, "rule_exists", "add", "timeout")
	rules(m, "rule_built_in", "remove", "timeout")
}

func TestARuleAddsNoAuthority(t *testing.T) {
	m := newMachine(t)
	addRewrite(m, "swap", "^first", "./second", "first")
	script(m, "second", "touch ran")
	if output := m.Gangway("rules", "validate", "swap", "--run", "--profile", "edit"); output.Exit == 0 || m.Exists("ran") {
		t.Errorf("an example ran under edit: %+v", output)
	}
	activate(m, "swap")
	m.Write("sub/file", "")
	s := m.Start()
	if refusal := s.Fails("run_command", args{"command": "first", "cwd": "sub"}, "not_found/missing_command"); !strings.Contains(refusal.Message, "swap") {
		t.Errorf("the refusal hides the rewrite: %+v", refusal)
	}
	if s.Call("read_file", args{"path": m.Path(rulesFile)}).Error == nil {
		t.Error("a tool read the rules")
	}
}

func TestTheRulesFileAsPeopleSaveIt(t *testing.T) {
	m := newMachine(t)
	addRewrite(m, "say", "^sayé", "echo é", "sayé")
	activate(m, "say")
	s, clean := m.Start(), m.Read(rulesFile)
	for _, mark := range []string{"", "\xEF\xBB\xBF", "\xFF\xFE"} {
		saved, err := charset.Of([]byte(mark)).Encode(strings.ReplaceAll(clean, "\n", "\r\n"))
		harness.Check(t, err)
		m.Write(rulesFile, string(saved))
		if j := run(s, "bash", "sayé"); j.Stdout != "é\n" {
			t.Errorf("%q: %+v", mark, j)
		}
	}
	for cause, content := range map[string]string{
		"line 2": "{\n,", "newer Gangway": `{"version":2,"more":1}`, "UTF-8": strings.ReplaceAll(clean, "é", "\xe9"), "colour": `{"version":1,"colour":1}`,
	} {
		m.Write(rulesFile, content)
		if j := run(s, "bash", "true"); j.Status != "succeeded" || len(j.Warnings) != 1 || j.Warnings[0].Code != "rules_unreadable" {
			t.Errorf("%s: %+v", cause, j)
		}
		if message := rules(m, "rules_unreadable", "remove", "say").Error.Message; !strings.Contains(message, cause) {
			t.Errorf("want %s in: %s", cause, message)
		}
		m.Expect(rulesFile, content)
	}
}

func TestRulesAddedAtOnceAreAllKept(t *testing.T) {
	m := newMachine(t)
	before := len(rules(m, "", "list").Rules)
	var adding sync.WaitGroup
	for i := range 6 {
		adding.Go(func() { addRewrite(m, fmt.Sprint("r", i), "a", "b", "a") })
	}
	adding.Wait()
	if after := len(rules(m, "", "list").Rules); after != before+6 {
		t.Errorf("%d rules became %d", before, after)
	}
}
