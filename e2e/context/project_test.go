// Package context tests the context tools, status and doctor through the built binary.
package context

import (
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"golang.org/x/text/encoding/unicode"

	"gangway/e2e/harness"
)

type args = harness.Args

type entry struct {
	Name, Path, Content, Description, Problem, Cwd string
	Argv                                           []string
	Truncated                                      bool
}

type survey struct {
	Instructions, Skills, Commands, Problems []entry
	Omitted                                  map[string]int
	Refresh                                  struct {
		Fingerprint string
		Unchanged   bool
	}
	Routes []struct {
		Route string
		Tools []string
	}
	Ambiguous bool
	Selected  *entry `json:"selected_skill"`
}

func look(s *harness.Server, tool string, call args) (found survey) {
	s.Machine.T.Helper()
	reply := s.OK(tool, call)
	if len(reply.JSON) > 64<<10 {
		s.Machine.T.Errorf("%s returned %d bytes", tool, len(reply.JSON))
	}
	reply.Decode(&found)
	return found
}

func column(entries []entry, field func(entry) string) string {
	var values []string
	for _, e := range entries {
		values = append(values, field(e))
	}
	return strings.Join(values, "|")
}

func path(e entry) string    { return e.Path }
func name(e entry) string    { return e.Name }
func content(e entry) string { return e.Content }
func line(e entry) string    { return e.Name + strings.Join(e.Argv, " ") }

func expect[T comparable](t *testing.T, what string, got, want T) {
	t.Helper()
	if got != want {
		t.Errorf("%s:\n got %.600v\nwant %.600v", what, fmt.Sprint(got), fmt.Sprint(want))
	}
}

func skill(name, description string) string {
	return fmt.Sprintf("---\nname: %s\ndescription: %s\n---\nSteps for %[1]s.\n", name, description)
}

func TestInstructionChain(t *testing.T) {
	m := harness.NewMachine(t)
	notepad, _ := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String("déep\r\n")
	for file, text := range map[string]string{
		"../AGENTS.md": "above", "../home/.codex/AGENTS.md": "personal", "AGENTS.md": "\xEF\xBB\xBFtop", "CLAUDE.md": "second choice",
		"a/AGENTS.md": "replaced", "a/AGENTS.override.md": "override", "a/b/AGENTS.override.md": " \n", "a/b/AGENTS.md": notepad,
		"a/b/c/CLAUDE.md": "fallback", "a/b/c/main.go": "", "other/AGENTS.md": "elsewhere",
	} {
		m.Write(file, text)
	}
	m.Configure(`instructions = "owner"`)
	s := m.Start()
	found := look(s, "session_bootstrap", args{"path": "a/b/c/main.go"})
	expect(t, "paths", column(found.Instructions, path), "(configuration)|AGENTS.md|a/AGENTS.override.md|a/b/AGENTS.md|a/b/c/CLAUDE.md")
	expect(t, "content", column(found.Instructions, content), "owner|top|override|déep\n|fallback")
	expect(t, "problems", len(found.Problems), 0)
	expect(t, "under full", column(look(m.Start("--profile", "full"), "session_bootstrap", nil).Instructions, content), "owner|personal|top")
	s.Fails("session_bootstrap", args{"path": ".."}, "path_boundary/outside_workspace")
	s.Fails("session_bootstrap", args{"path": "absent"}, "not_found/path_not_found")
}

func TestOnlyWhatTheCallerMaySeeAndUse(t *testing.T) {
	m := harness.NewMachine(t)
	for _, file := range []string{".env", "../outside.md", "a/b/keep", ".agents/skills/open/SECRET.pem"} {
		m.Write(file, "SECRET")
	}
	m.Write("package.json", `{"scripts":{"SECRET":"x"}}`)
	m.Write("go.mod", "module x\n")
	m.Write(".agents/skills/closed/SKILL.md", skill("SECRET", "SECRET"))
	m.Write(".agents/skills/open/SKILL.md", skill("open", "Open."))
	m.Write("../home/.agents/skills/mine/SKILL.md", skill("mine", "SECRET"))
	for link, target := range map[string]string{"AGENTS.md": ".env", "a/AGENTS.md": "../../outside.md", ".agents/skills/out": "../../../home/.agents/skills/mine"} {
		harness.Check(t, os.Symlink(target, m.Path(link)))
	}
	m.Configure("[workspaces.work]\npath = 'work'\ndeny = ['closed', 'package.json']\n[commands.ship]\nargv = ['ship', '--token=SECRET']\n")

	s := m.Start()
	for tool, call := range map[string]args{
		"session_bootstrap": {"path": "a/b"}, "project_overview": nil, "load_local_skill": {"skill": "open"},
		"resolve_task_capabilities": {"task": "secret ship open", "path": "a"}, "server_info": {"detail": "full"}, "diagnose_runtime": nil,
	} {
		if reply := s.OK(tool, call); strings.Contains(reply.JSON, "SECRET") || strings.Contains(reply.JSON, ".env") || strings.Contains(reply.JSON, "closed") {
			t.Errorf("%s shows too much: %s", tool, reply.JSON)
		}
	}
	found := look(s, "session_bootstrap", args{"path": "a"})
	expect(t, "links that leave", column(found.Problems, path), "a/AGENTS.md|.agents/skills/out")
	expect(t, "commands", column(found.Commands, line), "ship|go test ./...|go build ./...|go vet ./...")
	s.Fails("load_local_skill", args{"skill": ".agents/skills/closed"}, "not_found/skill_not_found")

	for _, flags := range [][]string{{"--profile", "edit"}, {"--toolsets", "context,files"}} {
		expect(t, fmt.Sprint("commands with ", flags), len(look(m.Start(flags...), "session_bootstrap", nil).Commands), 0)
	}
	expect(t, "full has personal skills", m.Start("--profile", "full").OK("load_local_skill", args{"skill": "mine"}).Field("content"), "Steps for mine.\n")
}

func TestBrokenFilesAreReported(t *testing.T) {
	m := harness.NewMachine(t)
	m.Write("AGENTS.md", "\x00\x01")
	m.Write("AGENTS.override.md/oops", "")
	m.Write("package.json", "{\n\"scripts\": {,}}")
	m.Write("pyproject.toml", "[tool")
	m.Write("Makefile", "check:\n\ttrue\n")
	m.Write(".agents/skills/colon/SKILL.md", skill("colon", "Use when: ever"))
	m.Write(".agents/skills/bare/SKILL.md", "Just text.\n")
	m.Write(".agents/skills/good/SKILL.md", skill("good", "Fine."))
	s := m.Start()
	found := look(s, "session_bootstrap", nil)
	expect(t, "problems", column(found.Problems, path), "AGENTS.override.md|AGENTS.md|.agents/skills/bare/SKILL.md|.agents/skills/colon/SKILL.md|package.json|pyproject.toml")
	expect(t, "the line in YAML", strings.Contains(found.Problems[3].Problem, "line 3"), true)
	expect(t, "the line in JSON", found.Problems[4].Problem, "It is not valid JSON near line 2.")
	expect(t, "commands", column(found.Commands, line), "make check")
	expect(t, "skills", column(found.Skills, name), "bare|colon|good")
	expect(t, "a broken skill loads", s.OK("load_local_skill", args{"skill": "colon"}).Field("content"), "Steps for colon.\n")
}

func TestRepliesStayBounded(t *testing.T) {
	harness.Slow(t)
	m := harness.NewMachine(t)
	m.Write("AGENTS.md", strings.Repeat("\x01é\"", 100_000))
	m.Write("a/AGENTS.md", "short")
	m.Write("a/b/AGENTS.md", strings.Repeat("a long rule\n", 100_000))
	var targets strings.Builder
	for n := range 600 {
		fmt.Fprintf(&targets, "deploy%d: ## deploy %s\n", n, strings.Repeat("x", 300))
		m.Write(fmt.Sprintf(".agents/skills/s%03d/SKILL.md", n), skill(fmt.Sprint("s", n), strings.Repeat("deploy ", 300)))
		m.Write(fmt.Sprintf("a/b/%0200d", n), "")
		m.Write(fmt.Sprintf("a/.agents/skills/deploy/%0200d", n), "")
	}
	m.Write("Makefile", targets.String())
	m.Write("a/.agents/skills/deploy/SKILL.md", skill("deploy", "Ship.")+strings.Repeat("\t\"step\"\n", 100_000))
	s := m.Start()
	found := look(s, "session_bootstrap", args{"path": "a/b"})
	expect(t, "cut", column(found.Instructions, func(e entry) string { return fmt.Sprint(e.Truncated) }), "true|false|true")
	expect(t, "skills are counted", len(found.Skills)+found.Omitted["skills"], 500)
	expect(t, "commands are counted", len(found.Commands)+found.Omitted["commands"], 200)
	expect(t, "selected", look(s, "resolve_task_capabilities", args{"task": "deploy", "path": "a/b", "max_skills": 50}).Selected.Truncated, true)
	for tool, call := range map[string]args{"project_overview": {"path": "a/b"}, "load_local_skill": {"skill": "deploy", "path": "a", "max_files": 500}} {
		var cut struct{ Omitted map[string]int }
		reply := s.OK(tool, call)
		reply.Decode(&cut)
		expect(t, tool, len(reply.JSON) <= 64<<10 && cut.Omitted["entries"]+cut.Omitted["files"] > 500, true)
	}
}

func tree(t *testing.T, dir string) string {
	var listing strings.Builder
	harness.Check(t, filepath.Walk(dir, func(path string, info fs.FileInfo, err error) error {
		if err == nil {
			fmt.Fprintln(&listing, path, info.Size(), info.ModTime())
		}
		return err
	}))
	return listing.String()
}

func TestOverviewRunsAndWritesNothing(t *testing.T) {
	m := harness.NewMachine(t)
	for n := range 45 {
		m.Write(fmt.Sprintf("file%02d", n), "one")
	}
	m.Write("Makefile", "RAN := $(shell touch ran)\ntest:\n\ttouch ran\n")
	m.Write(".gitattributes", "file* filter=planted\n")
	m.Write("AGENTS.md", "Rules.")
	m.Git("init")
	m.Git("add", ".")
	m.Git("commit", "-m", "First")
	m.Git("config", "core.fsmonitor", "touch ran; false")
	m.Git("config", "filter.planted.clean", "touch ran; cat")
	m.Write("file00", "two")
	before := tree(t, m.Work)

	s := m.Start("--profile", "full")
	var overview struct {
		Git struct {
			Branch  string
			Changes struct{ Unstaged int }
			Recent  []struct{ Subject string }
		}
		Counts             map[string]int
		Entries, Manifests []string
	}
	s.OK("project_overview", args{"detail": "summary"}).Decode(&overview)
	expect(t, "summary", fmt.Sprint(overview.Git, overview.Counts, len(overview.Entries), overview.Manifests), "{main {1} []} map[commands:1 entries:48 instructions:1 skills:0] 40 []")
	s.OK("project_overview", nil).Decode(&overview)
	expect(t, "full", fmt.Sprint(overview.Git, len(overview.Entries), overview.Manifests), "{main {1} [{First}]} 48 [Makefile]")
	s.OK("session_bootstrap", nil)
	s.OK("resolve_task_capabilities", args{"task": "run the tests"})
	s.OK("diagnose_runtime", nil)
	expect(t, "the workspace", tree(t, m.Work), before)
}

func TestListedCommandsRun(t *testing.T) {
	harness.Need(t, "go")
	m := harness.NewMachine(t)
	m.Write("sub dir/go.mod", "module x\n")
	m.Write("sub dir/x.go", "package x\n")
	s := m.Start()
	command := look(s, "session_bootstrap", args{"path": "sub dir"}).Commands[1]
	expect(t, line(command), s.OK("run_command", args{"argv": command.Argv, "cwd": command.Cwd}).Field("status"), "succeeded")
}
