package moving_test

import (
	"encoding/json"
	"io/fs"
	"os"
	"path/filepath"
	"reflect"
	"strings"
	"testing"

	"gangway/e2e/harness"
	"gangway/internal/transfer"
)

const configFile = "../home/.config/gangway/config.toml"

// newMachine has the default configuration file in one place on every system.
func newMachine(t *testing.T) *harness.Machine {
	m := harness.NewMachine(t)
	m.Env = append(m.Env, "GANGWAY_CONFIG="+m.Path(configFile))
	return m
}

func ok(m *harness.Machine, args ...string) string {
	m.T.Helper()
	output := m.Gangway(args...)
	if output.Exit != 0 {
		m.T.Fatalf("%v: %+v", args, output)
	}
	return output.Stdout
}

func refused(m *harness.Machine, args ...string) string {
	m.T.Helper()
	output := m.Gangway(args...)
	if output.Exit != 1 {
		m.T.Fatalf("%v: %+v", args, output)
	}
	return output.Stdout + output.Stderr
}

func expectAll(t *testing.T, text string, wanted ...string) {
	t.Helper()
	for _, want := range wanted {
		if !strings.Contains(text, want) {
			t.Errorf("no %q in:\n%s", want, text)
		}
	}
}

func filesUnder(t *testing.T, dir string) map[string]string {
	files := map[string]string{}
	harness.Check(t, filepath.WalkDir(dir, func(path string, entry fs.DirEntry, err error) error {
		if files[path] = ""; err == nil && entry.Type().IsRegular() {
			content, _ := os.ReadFile(path)
			files[path] = string(content)
		}
		return err
	}))
	return files
}

// Each planted secret holds "hush", or is one of the tokens that only its form gives away.
const (
	hexToken   = "9f8e7d6c5b4a39281706f5e4d3c2b1a0"
	ownersFile = `# The old key was hush-comment.
profile = "full"
state_dir = "elsewhere"
worker_profiles = "~/agents/profiles.yaml"
instructions = "Réponds en français. Log in with hush-resource."

[workspaces.zebra]
path = 'HOME/src/zébra'
deny = ["secrets/**", "token=*"]

[workspaces.apple]
path = "../../src/apple"

[commands.deny]
argv = ["deploy", "--api-key", "hush-flag", "--password=hush-joined", "DB_LOGIN=hush-assigned", "-H", "X-Team: hush-header", "` + hexToken + `",
  "postgres://me:a/?hush-url@db.invalid/x", "-phush1", "--dsn-of=me:hush-bare@tcp(db)/x", "me:hush@2@/x", "npm:tool@2", "git@a.invalid:b", "http://a.invalid:80/@b",
  "--max-tokens", "4000", "claude-sonnet-4-5-20250929", '--out=HOME/out', '{"apiKey":"hush-json"}']

[sandbox]
env = ["CI", "RUST_LOG=info", "NPM=hush-sandbox"]

[plugins.local]
command = ["node", 'HOME/bin/server.js']
env = { LOG_LEVEL = "debug", PLAIN = "hush-env", HTTPS_PROXY = "me:hush-proxy@proxy.invalid:8080", KEPT = "{{resource:mine}}" }

[plugins.far]
url = "https://far.invalid/s/` + hexToken + `/mcp?key=hush-query&lang=fr"
headers = { Authorization = "Bearer hush-bearer", Accept = "text/plain" }

[plugins.api]
definition = "~/agents/api.toml"
`
	definitionFile = `version = 1
url = "https://api.invalid"
headers = { X-Client = "hush-definition" }
[tools.find]
description = "Find one."
request = "GET /items/{id}"
arguments.id = { type = "integer", minimum = 1, default = 3 }
query = { api_key = "hush-constant", again = "{id}" }
`
	profilesFile = `schema: engineering-worker-profiles/1
profiles:
  notes:
    adapter: generic-cli
    manifest: ~/agents/generic/manifest.yaml
    env: {API_VERSION: 1.10, VENDOR_KEY: hush-worker}
`
)

func exported(t *testing.T) (from *harness.Machine, report string) {
	from = newMachine(t)
	from.Write(configFile, strings.ReplaceAll(ownersFile, "HOME", from.Home))
	from.Write("../home/agents/api.toml", definitionFile)
	from.Write("../home/agents/profiles.yaml", profilesFile)
	harness.Check(t, os.CopyFS(from.Path("../home/agents/generic"), os.DirFS(filepath.Join(harness.Root(), "examples/workers/generic"))))
	harness.Check(t, os.Chmod(from.Path("../home/agents/generic/worker.sh"), 0o755))
	add := from.Command(harness.Binary(t), "resource", "add", "mine")
	add.Stdin = strings.NewReader("hush-resource")
	if output := from.Finish(add); output.Exit != 0 {
		t.Fatalf("%+v", output)
	}
	ok(from, "rules", "add", "slow", "--description", "Slow", "--example", "curl -u me:hush-rule x", "--command-pattern", "^curl")
	return from, ok(from, "export")
}

func TestSettingsMoveWithoutTheirSecrets(t *testing.T) {
	t.Parallel()
	from, report := exported(t)
	export := from.Read("gangway-export.json")
	for _, private := range []string{"hush", hexToken, from.Home, "elsewhere"} {
		if strings.Contains(export+report, private) {
			t.Errorf("%q is in:\n%s%s", private, report, export)
		}
	}
	expectAll(t, report, "config.plugins.far.headers.Authorization: Run: gangway resource add plugin-far-authorization",
		"config.commands.deny.argv: Write it in place of LEFT-OUT", "Set VENDOR_KEY in the environment", "gangway resource add mine")
	expectAll(t, refused(from, "export"), "already exists")

	to := newMachine(t)
	file, before := from.Path("gangway-export.json"), filesUnder(t, to.Dir)
	for _, flags := range [][]string{{}, {"--yes", "--dry-run"}, {"--json"}} {
		if ok(to, append([]string{"import", file}, flags...)...); !reflect.DeepEqual(filesUnder(t, to.Dir), before) {
			t.Fatalf("%v changed something", flags)
		}
	}
	shown := ok(to, "import", file, "--yes")
	runs, rest, _ := strings.Cut(shown, "May widen")
	widens, rest, _ := strings.Cut(rest, "Other changes")
	expectAll(t, runs, `config.plugins.local.command = ["node",`, "config.commands.deny.argv", "worker.sh")
	expectAll(t, widens, `+ config.profile = "full"`, "config.plugins.far.url", "config.workspaces.apple.path", `pass_env = "VENDOR_KEY"`)
	expectAll(t, rest, "config.workspaces.zebra.deny", "not on this machine", filepath.Join(to.Home, "bin", "server.js"), "Imported.")

	written := to.Read(configFile)
	expectAll(t, written, "Réponds en français", "token=*", "a.invalid:80/@b", "npm:tool@2", "git@a.invalid:b", "4000", "claude-sonnet-4-5-20250929", "--out="+to.Home+"/out", "RUST_LOG=info", "'debug'",
		"{{resource:mine}}", "Bearer {{resource:plugin-far-authorization}}", "&lang=fr", "text/plain", to.Home+"/src/apple")
	if strings.Index(written, "zebra") > strings.Index(written, "apple") {
		t.Errorf("the default workspace changed:\n%s", written)
	}
	expectAll(t, ok(to, "rules", "list")+ok(to, "tools")+to.Gangway("profiles").Stdout, "slow", "api_find", "notes")
	expectAll(t, ok(to, "import", file, "--yes"), "already in place")

	var first, second transfer.Bundle
	harness.Check(t, json.Unmarshal([]byte(export), &first))
	harness.Check(t, json.Unmarshal([]byte(ok(to, "export", "-")), &second))
	if first.LeftOut, second.LeftOut = nil, nil; !reflect.DeepEqual(first, second) || !strings.Contains(export, `"1.10"`) {
		t.Errorf("%+v\ncame back as\n%+v", first, second)
	}
}

func TestAnImportBacksUpAndNamesTheLimitsThatItLifts(t *testing.T) {
	t.Parallel()
	m := newMachine(t)
	const old = "profile = 'review'\nstate_dir = 'mine'\n[sandbox]\nnetwork = false\nenv = ['KEY=hush']\n[secrets]\ndeny = ['*.tfvars']\n"
	m.Write(configFile, old)
	m.Write("export.json", `{"format":"gangway-export","version":1,"config":{"state_dir":"/theirs","instructions":"a\u001b[2Jb"}}`)
	var plan transfer.Plan
	printed := ok(m, "import", "export.json", "--yes", "--json")
	harness.Check(t, json.Unmarshal([]byte(printed), &plan))
	var lifted []string
	for _, c := range plan.Changes {
		if c.Removed && c.Effect == transfer.Widens {
			lifted = append(lifted, c.Key)
		}
	}
	backup, err := os.ReadFile(plan.Files[0].Backup)
	if err != nil || string(backup) != old || strings.Join(lifted, " ") != "config.profile config.sandbox.network config.secrets.deny" ||
		strings.Contains(printed, "hush") || len(plan.Displaced) != 1 {
		t.Errorf("%v: %s", err, printed)
	}
	expectAll(t, m.Read(configFile), "state_dir = 'mine'")
}

func TestABadExportChangesNothing(t *testing.T) {
	t.Parallel()
	m := newMachine(t)
	m.Write(configFile, "profile = 'review'\n")
	const head = `{"format":"gangway-export","version":1,`
	for text, want := range map[string]string{
		`{"format":"gangway-export","version":2,"more":1}`: "needs a newer Gangway",
		`{}`:                                  "not a file that gangway export wrote",
		head + "\n" + `"config":{`:            "line 2",
		head + `"config":{"profil":"full"}}`:  `unknown key "profil"`,
		head + `"config":{"workspaces":[1]}}`: "config.toml",
		head + `"config":{"plugins":{"../../x":{}}},"plugin_definitions":{"../../x":{}}}`:              "lead out",
		head + `"config":{},"worker_profiles":{"profiles":{"C:\\x":{}}},"manifests":{"C:\\x":{}}}`:     "lead out",
		head + `"config":{},"manifests":{"a":{}}}`:                                                     "belongs to no worker profile",
		head + `"config":{"plugins":{"a":{}}},"plugin_definitions":{"a":{"version":1}}}`:               "plugin-a.toml",
		head + `"config":{},"worker_profiles":{"schema":"other"}}`:                                     "worker-profiles.yaml",
		head + `"config":{},"known_issues":{"version":1,"rules":[{"rule_id":"a","status":"active"}]}}`: "known-issues.json",
	} {
		m.Write("export.json", text)
		before := filesUnder(t, m.Dir)
		if expectAll(t, refused(m, "import", "export.json", "--yes"), want, "Nothing was changed"); !reflect.DeepEqual(filesUnder(t, m.Dir), before) {
			t.Fatalf("%s changed something", text)
		}
	}
}

func TestAnImportThatFailsLateIsTakenBack(t *testing.T) {
	t.Parallel()
	from, _ := exported(t)
	to := newMachine(t)
	to.Write(configFile, "profile = 'review'\n")
	ok(to, "rules", "add", "own", "--description", "Own", "--example", "a", "--command-pattern", "a")
	// The configuration is written last, and one with a second name cannot be replaced.
	harness.Check(t, os.Link(to.Path(configFile), to.Path("twin")))
	home, rules := filesUnder(t, to.Home), to.Read("../state/known-issues.json")
	expectAll(t, refused(to, "import", from.Path("gangway-export.json"), "--yes"), "hard links", "Nothing was changed")
	if to.Expect("../state/known-issues.json", rules); !reflect.DeepEqual(filesUnder(t, to.Home), home) {
		t.Errorf("left behind: %v", filesUnder(t, to.Home))
	}
}
