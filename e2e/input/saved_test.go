package input_test

import (
	"fmt"
	"path"
	"regexp"
	"strings"
	"testing"

	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/charmap"
	"golang.org/x/text/encoding/unicode"

	"gangway/e2e/harness"
)

// written is a file that people write. Its text has "café" in double quotes once.
type written struct {
	name, text string
	// use prints "café" if the file was understood.
	use []string
	// tolerates are the slips that must work all the same, and skips those that mean nothing in its format.
	tolerates, skips string
}

var files = []written{
	{name: "config.toml", text: "[workspaces.w]\npath = 'gone'\n[commands.c]\nargv = [\"café\"]\n",
		use: []string{"export", "-", "--config", "config.toml"}, tolerates: "comma"},
	{name: "api.toml", text: "version = 1\nurl = 'http://api.invalid'\n[tools.t]\nrequest = 'GET /{a}'\ndescription = 'd'\narguments.a.enum = [\"café\"]\n",
		use: []string{"export", "-", "--config", "plugin.toml"}, tolerates: "comma", skips: "escape"},
	{name: "profiles.yaml", text: "schema: engineering-worker-profiles/1\nprofiles:\n  p:\n    adapter: claude\n    arguments: [\"café\"]\n",
		use: []string{"export", "-", "--config", "yaml.toml"}, tolerates: "comma"},
	{name: "profiles.json", text: "{\"schema\": \"engineering-worker-profiles/1\",\n\"profiles\": {\"p\": {\"adapter\": \"claude\",\n\"arguments\": [\"café\"]}}}\n",
		use: []string{"export", "-", "--config", "json.toml"}, tolerates: "comma"},
	{name: "manifest.yaml", text: "schema: engineering-cli-adapter/1\nid: m\nname: m\nadapter: generic-cli\ncommand: sh\narguments: [\"café\"]\nworking_directory: ${repo_root}\n" +
		"prompt: {transport: stdin, format: engineering-worker/1}\nresult: {source: stdout, format: json, strategy: last-json-object}\nprocess: {shell: false, success_exit_codes: [0]}\n",
		use: []string{"export", "-", "--config", "generic.toml"}, tolerates: "comma"},
	{name: "plan.json", text: "{\"steps\": [\n{\"argv\": [\"git\", \"rev-parse\", \"--sq-quote\", \"café\"]}\n]}\n",
		use: []string{"job", "submit", "plan.json", "--follow", "--profile", "full"}, skips: "escape"},
	{name: "../state/known-issues.json", text: "{\"version\": 1, \"rules\": [{\"rule_id\": \"r\", \"issue_code\": \"r\", \"status\": \"candidate\", \"mode\": \"classify_only\",\n" +
		"\"command_pattern\": \"a\", \"example\": \"a\", \"description\": \"café\"}]}\n", use: []string{"rules", "list"}, skips: "escape"},
	{name: "export.json", text: "{\"format\": \"gangway-export\", \"version\": 1,\n\"config\": {\"instructions\": \"café\"}}\n",
		use: []string{"import", "export.json"}, skips: "escape"},
	{name: "mcp.json", text: "{\"mcpServers\": {\n\"gangway\": {\"command\": \"café\"}}}\n",
		use: []string{"setup", "cursor", "--remove", "--file", "mcp.json"}, tolerates: "comma", skips: "escape ansi"},
	{name: "codex.toml", text: "[mcp_servers.gangway]\ncommand = 'x'\nargs = [\"café\"]\n",
		use: []string{"setup", "codex", "--remove", "--file", "codex.toml"}, tolerates: "comma", skips: "escape"},
	{name: ".agents/skills/s/SKILL.md", text: "---\nname: skill\ndescription: \"café\"\n---\nBody\n",
		use: []string{"call", "resolve_task_capabilities", `{"task":"skill"}`}, tolerates: "quotes", skips: "escape backslash comma ansi bare"},
	{name: "AGENTS.md", text: "# Rules\nSay \"café\".\n",
		use: []string{"call", "session_bootstrap"}, tolerates: "quotes", skips: "escape backslash comma ansi bare"},
}

// companions name the files that are not read for their own sake.
var companions = map[string]string{
	"plugin.toml": "plugins.api.definition = 'api.toml'", "yaml.toml": "worker_profiles = 'profiles.yaml'", "json.toml": "worker_profiles = 'profiles.json'",
	"generic.toml": "worker_profiles = 'generic.yaml'",
	"generic.yaml": "{schema: engineering-worker-profiles/1, profiles: {p: {adapter: generic-cli, manifest: ~/../work/manifest.yaml}}}",
}

func encoded(e encoding.Encoding) func(string) string {
	return func(text string) string {
		saved, _ := e.NewEncoder().String(strings.ReplaceAll(text, "\n", "\r\n"))
		return saved
	}
}

func replacing(pairs ...string) func(string) string { return strings.NewReplacer(pairs...).Replace }

// ways are how a file gets saved. One with a cause may be refused for it.
var ways = map[string]struct {
	save  func(string) string
	cause string
}{
	"notepad":    {save: encoded(unicode.UTF8BOM)},
	"powershell": {save: encoded(unicode.UTF16(unicode.LittleEndian, unicode.UseBOM))},
	"big-endian": {save: encoded(unicode.UTF16(unicode.BigEndian, unicode.UseBOM))},
	"unended":    {save: strings.TrimSpace},
	"ansi":       {encoded(charmap.Windows1252), "UTF-8"},
	"bare":       {encoded(unicode.UTF16(unicode.LittleEndian, unicode.IgnoreBOM)), "UTF-16 without a byte order mark"},
	"quotes":     {replacing(`"café"`, "“café”"), "quotes"},
	"backslash":  {replacing("café", `C:\src\café`), "backslash|Windows path"},
	"escape":     {replacing("café", `C:\temp\new`), "backslash"},
	"comma":      {replacing(`"café"`, `"café",`), "comma"},
}

func TestFilesAsPeopleSaveThem(t *testing.T) {
	harness.Need(t, "git")
	for _, file := range files {
		t.Run(path.Base(file.name), func(t *testing.T) {
			t.Parallel()
			m := harness.NewMachine(t)
			for name, text := range companions {
				m.Write(name, text)
			}
			before, _, _ := strings.Cut(file.text, "café")
			for name, way := range ways {
				if strings.Contains(file.skips, name) {
					continue
				}
				m.Write(file.name, way.save(file.text))
				output := m.Gangway(file.use...)
				if way.cause == "" || strings.Contains(file.tolerates, name) {
					if output.Exit != 0 || !strings.Contains(output.Stdout, "café") {
						t.Errorf("%s: %+v", name, output)
					}
					continue
				}
				line := 1 + strings.Count(before, "\n")
				if name == "bare" {
					line = 1
				}
				expectCauses(t, name, output, regexp.QuoteMeta(path.Base(file.name)), fmt.Sprintf(`(:|[Ll]ine )%d\b`, line), way.cause)
			}
		})
	}
}

func expectCauses(t *testing.T, way string, output harness.Output, patterns ...string) {
	t.Helper()
	for _, want := range patterns {
		if output.Exit != 1 || !regexp.MustCompile(want).MatchString(output.Stderr) {
			t.Errorf("%s: no %s in %+v", way, want, output)
		}
	}
}

func TestATokenFileAsPeopleSaveIt(t *testing.T) {
	t.Parallel()
	gateway := harness.NewMachine(t).Gateway()
	m := harness.NewMachine(t)
	m.Write("token", "“"+gateway.Admin("machine", "add", "quoted")+"”")
	if output := m.Gangway("connect", gateway.Origin, "--token-file", "token"); !strings.Contains(output.Stderr, `"token" does not hold a join token alone`) {
		t.Errorf("%+v", output)
	}
	for _, name := range []string{"notepad", "powershell"} {
		m := harness.NewMachine(t)
		m.Write("token", ways[name].save(gateway.Admin("machine", "add", name)+"\n"))
		gateway.Connect(m, "--token-file", "token")
	}
}
