//go:build hosts && unix

package people

import (
	"regexp"
	"strings"
	"testing"

	"gangway/e2e/harness"
)

// said runs a command, checks its exit status, and returns all that it printed.
func said(m *harness.Machine, exit int, words ...string) string {
	m.T.Helper()
	out := m.Gangway(words...)
	if out.Exit != exit {
		m.T.Fatalf("%q: %+v", words, out)
	}
	return out.Stdout + out.Stderr
}

func TestHelpIsGrouped(t *testing.T) {
	help := said(harness.NewMachine(t), 0, "--help")
	if !regexp.MustCompile(`Get started:\n(  .*\n)*  setup `).MatchString(help) || strings.Contains(help, "Additional Commands") {
		t.Fatal(help)
	}
}

func TestCallTakesPairs(t *testing.T) {
	m := harness.NewMachine(t)
	said(m, 0, "call", "write_file", "path=404", `content={"a": "b=é"}`)
	m.Expect("404", `{"a": "b=é"}`)
	said(m, 0, "call", "edit_file", "path=404", `edits={"old_text":"a","new_text":"c"}`, `edits=[{"old_text":"b","new_text":"d"}]`)
	m.Expect("404", `{"c": "d=é"}`)
	m.Write("[id].txt", "one\ntwo\n")
	contains(t, said(m, 0, "call", "read_files", "paths=404", "paths=[id].txt"), "d=é", "two")
	if got := said(m, 0, "call", "read_file", "path=[id].txt", "start_line=2", "line_numbers=true"); !strings.HasPrefix(strings.TrimSpace(got), "2") || strings.Contains(got, "one") {
		t.Error(got)
	}
	for want, words := range map[string][]string{
		"start_line":       {"read_file", "path=404", "start_line=two"},
		"unknown_argument": {"read_file", "pth=404"},
		"unknown_tool":     {"read", "path=404"},
		"given twice":      {"read_file", "path=404", "path=405"},
		"not NAME=VALUE":   {"read_file", `{"path":`, `"404"}`},
		"not UTF-8":        {"write_file", "path=x", "content=\xe9"},
	} {
		contains(t, said(m, 1, append([]string{"call"}, words...)...), want)
	}
}

func TestToolsDescribesOne(t *testing.T) {
	m := harness.NewMachine(t)
	if got := said(m, 0, "tools", "edit_file"); !regexp.MustCompile(`edits\[\]\.old_text +string +Required`).MatchString(got) {
		t.Error(got)
	}
	contains(t, said(m, 0, "tools", "create_task"), "Toolset: agents", "worktree, in_place")
	contains(t, said(m, 1, "tools", "grep"), "unknown_tool")
}

func TestTheStartOfAnIDIsEnough(t *testing.T) {
	m := harness.NewMachine(t)
	s := m.Start()
	job := s.OK("run_command", args{"command": "echo found"}).Field("job_id")
	contains(t, said(m, 0, "job", "read", job[:9]), "found")
	contains(t, said(m, 1, "job", "read", "job_"), "job_not_found")

	// Of 33 ids, two share the first of their 32 characters.
	first, shared, last := map[string]bool{}, "", ""
	for shared == "" {
		last = s.OK("write_file", args{"path": "log", "content": "x", "mode": "append"}).Field("change_id")
		if first[last[:5]] {
			shared = last[:5]
		}
		first[last[:5]] = true
	}
	before := m.Read("log")
	contains(t, said(m, 1, "undo", shared), "ambiguous_change")
	contains(t, said(m, 1, "undo", "chg_"), "change_not_found")
	said(m, 0, "undo", last[4:12])
	m.Expect("log", before[1:])
}

func TestABlockedTaskOffersItsDiffOnlyIfItHasOne(t *testing.T) {
	m := newMachine(t, "")
	s := m.Start()
	for work, next := range map[string]string{"true": "resume", "echo a >made.txt": "diff"} {
		id := s.Begin(work+`; report blocked '"validation":[],"blocked_reason":"Stuck."'`, nil)
		s.Ends(id, "blocked")
		contains(t, said(m, 0, "task", "show", id), "Next: gangway task "+next+" "+id)
	}
}

func TestTaskCommandsSpeakToTheOwner(t *testing.T) {
	m := newMachine(t, "")
	contains(t, said(m, 1, "task", "create", "Anything", "--check", "test"), "You can add a [commands.NAME] table to /", "config.toml")
	id := strings.TrimSpace(m.Gangway("task", "create", "Anything", "--start=false").Stdout)
	contains(t, said(m, 1, "task", "close", id), "`gangway task cancel`")
}
