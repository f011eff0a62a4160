package httpapi

import (
	"os"
	"path/filepath"
	"reflect"
	"strings"
	"testing"

	"golang.org/x/text/encoding/unicode"

	"gangway/internal/plugin"
)

const valid = "version = 1\n[tools.t]\ndescription = 'Café'\nrequest = 'POST /a/{id}'\narguments.id = {}\n"

func load(t *testing.T, text string) (plugin.Definition, error) {
	name := filepath.Join(t.TempDir(), "mön api.toml")
	if err := os.WriteFile(name, []byte(text), 0o600); err != nil {
		t.Fatal(err)
	}
	return Load(name)
}

func TestErrorsNameTheFileAndLine(t *testing.T) {
	with := func(from, to string) string { return strings.Replace(valid, from, to, 1) }
	argument := func(keys string) string { return with("{}", "{ "+keys+" }") }
	for _, c := range [][2]string{
		{"", ":1: version: must be 1"},
		{with("= 1", "= 2"), ":1: version"},
		{"version = 1", ":1: tools: needs"},
		{"profile = 'review'\n" + valid, `:1: unknown key "profile"`},
		{"url = 'ftp://example.com'\n" + valid, ":1: url"},
		{"headers.A = '{{resource:key}}'\n" + valid, "cannot name a resource"},
		{"url = 'https://notes.example/?key={{resource:key}}'\n" + valid, "cannot name a resource"},
		{"protocol = 'mcp'\n" + valid, ":3: tools.t: takes only read_only"},
		{valid + "oops", ":6: "},
		{valid + "Read_Only = true", `:6: unknown key "tools.t.Read_Only"`},
		{valid + "reply = 'xml'", ":6: tools.t.reply"},
		{valid + "list = 'all'", ":6: tools.t.list"},
		{valid + "timeout_seconds = -1", ":6: tools.t.timeout_seconds"},
		{valid + "headers.host = '{id}'", ":6: tools.t.headers.host: is set by Gangway"},
		{valid + "query.q = '{other}'", ":6: tools.t.query.q: {other} is not an argument"},
		{valid + "body.a = [{ b = '{other}' }]", ":6: tools.t.body: {other}"},
		{valid + "body.a = nan", ":6: tools.t.body: is not JSON"},
		{valid + "body = 1\nform.a = 'b'", ":7: tools.t.form"},
		{valid + "arguments.more = {}", ":6: tools.t.arguments.more: is never sent"},
		{with("description = 'Café'\n", ""), ":2: tools.t.description"},
		{with("tools.t", "tools.'a b'"), ":2: tools.a b: a name has"},
		{with("POST", "GET") + "body = 1", ":4: tools.t.request: GET takes no body"},
		{with("/a/", "{id}/"), ":4: tools.t.request: must be a method and a path"},
		{with("/a/", "/a?b="), ":4: tools.t.request: must have a plain path"},
		{with("/a/", "/%z/"), ":4: tools.t.request: must have a plain path"},
		{argument("optional = true"), ":4: tools.t.request: {id} is part of the path"},
		{argument("type = 'array'"), ":4: tools.t.request: {id} is an array"},
		{argument("type = 'int'"), ":5: tools.t.arguments.id.type"},
		{argument("pattern = '('"), ":5: tools.t.arguments.id.pattern"},
		{argument("minimum = 1"), ":5: tools.t.arguments.id.type"},
		{argument("enum = [1]"), ":5: tools.t.arguments.id.enum"},
		{argument("type = 'integer', maximum = 3, default = 4"), ":5: tools.t.arguments.id.default"},
		{argument("type = 'number', maximum = inf"), ":5: tools.t.arguments.id"},
		{argument("default = 2020-01-01"), ":5: tools.t.arguments.id.default"},
		{valid + strings.Repeat("#", 1<<20), "larger than 1 MiB"},
	} {
		if _, err := load(t, c[0]); err == nil || !strings.HasPrefix(err.Error(), "mön api.toml") || !strings.Contains(err.Error(), c[1]) {
			t.Errorf("%.200q: got %v, want %s", c[0], err, c[1])
		}
	}
}

func TestWhatIsNoDefinitionIsNamed(t *testing.T) {
	dir := t.TempDir()
	for name, want := range map[string]string{"male": "No definition called", dir: "not a regular file", filepath.Join(dir, "none.toml"): "none.toml cannot be read"} {
		if _, err := Load(name); err == nil || !strings.Contains(err.Error(), want) || strings.Contains(err.Error(), dir) {
			t.Errorf("%s: %v", name, err)
		}
	}
}

func TestAFileSavedOnWindowsGivesTheSameTools(t *testing.T) {
	toolsOf := func(text string) []plugin.Tool {
		described, err := load(t, text)
		if err != nil {
			t.Fatal(err)
		}
		source, err := described.Open(plugin.Endpoint{URL: "http://never.invalid"})
		if err != nil {
			t.Fatal(err)
		}
		tools, err := source.Tools(t.Context())
		if err != nil || len(tools) != 1 {
			t.Fatal(tools, err)
		}
		return tools
	}
	crlf := strings.ReplaceAll(valid, "\n", "\r\n")
	wide, _ := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(crlf)
	for _, text := range []string{"\uFEFF" + crlf, wide} {
		if got, want := toolsOf(text), toolsOf(valid); !reflect.DeepEqual(got, want) {
			t.Errorf("got %s, want %s", got, want)
		}
	}
}

// Loading connects to nothing.
func TestShippedDefinitionsLoad(t *testing.T) {
	want := map[string]string{"a3_2": "http://127.0.0.1:5139", "line": "http://127.0.0.1:3000/mcp", "mail": "http://127.0.0.1:8080"}
	for _, name := range shippedNames() {
		if described, err := Load(name); err != nil || described.Defaults.URL != want[name] {
			t.Errorf("%s: %+v, %v", name, described.Defaults, err)
		}
	}
}
