//go:build hosts

package httpapi_test

import (
	"encoding/json"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"gangway/e2e/harness"
)

const items = `
headers = { X-Client = "definition", X-Plan = "definition" }
[tools.get]
description = "Get"
request = "GET /items/{id}"
read_only = true
arguments.id = {}
[tools.export]
description = "Export"
request = "GET /items/export"
[tools.find]
description = "Find"
request = "GET /items"
query = { q = "name:{text}", tag = "{tags}", n = "{count}", tenant = "{text}" }
headers = { X-Note = "{note}", X-Plan = "{note}" }
arguments.text = { optional = true }
arguments.tags = { type = "array", optional = true, enum = ["a", "b&c"] }
arguments.count = { type = "integer", default = 20, minimum = 1 }
arguments.note = { optional = true }
[tools.add]
description = "Add"
request = "POST /items"
body = { name = "{name}", fixed = [1, "{{name}} { x }", "{size}"], more = { size = "{size}", data = "{data}" } }
arguments = { name = {}, size = { type = "integer", optional = true }, data = { type = "object", optional = true } }
[tools.form]
description = "Form"
request = "PUT /form"
form = { name = "{name}" }
arguments.name = {}
`

func TestArgumentsFillARequestAndStayText(t *testing.T) {
	t.Parallel()
	api := serve(t, answering("text/plain", "ok"))
	s := describe(t, items, api.URL+"/v1/?tenant=own", "headers.x-plan = 'owner'").Start()
	for _, c := range []struct {
		tool string
		args args
		want string
	}{
		{"get", args{"id": "é 5%?a=b#c:d@e"}, "GET /v1/items/%C3%A9%205%25%3Fa%3Db%23c%3Ad%40e?tenant=own"},
		{"find", nil, "GET /v1/items?n=20&tenant=own"},
		{"find", args{"text": "x y&n=1", "tags": []string{"a", "b&c"}, "count": json.Number("1e3")}, "GET /v1/items?n=1000&q=name%3Ax%20y%26n%3D1&tag=a&tag=b%26c&tenant=own"},
		{"add", args{"name": `{size}","x":"`}, `POST /v1/items?tenant=own {"fixed":[1,"{name} { x }"],"more":{},"name":"{size}\",\"x\":\""}`},
		{"add", args{"name": "", "size": json.Number("9007199254740993.0"), "data": args{"k": "{name}"}},
			`POST /v1/items?tenant=own {"fixed":[1,"{name} { x }",9007199254740993],"more":{"data":{"k":"{name}"},"size":9007199254740993},"name":""}`},
		{"form", args{"name": "a b&c=d"}, "PUT /v1/form?tenant=own name=a+b%26c%3Dd"},
	} {
		same(t, says(s, "api_"+c.tool, c.args), "ok")
		api.expect(t, c.want)
	}
	says(s, "api_find", args{"note": "mine"})
	_, header := api.take()
	same(t, fmt.Sprint(header["X-Note"], header["X-Plan"], header["X-Client"]), "[mine] [owner] [definition]")
	holds(t, header.Get("Traceparent"), "00-")
}

func TestBadValuesNeverLeave(t *testing.T) {
	t.Parallel()
	api := serve(t, answering("text/plain", "ok"))
	s := describe(t, items, api.URL).Start()
	for _, id := range []string{"", ".", "..", ".. ", "..;x", "a/b", `a\b`, "../form", "%2e%2E", "a%2Fb", "a%252fb", "a\r\nb", "a\x00", "export", "EXPORT"} {
		s.Fails("api_get", args{"id": id}, "invalid_request/invalid_path_value")
	}
	s.Fails("api_find", args{"note": "a\r\nX-Plan: b"}, "invalid_request/invalid_header_value")
	s.Fails("api_find", args{"text": strings.Repeat("x", 9000)}, "limit_exceeded/address_too_long")
	for _, bad := range []args{{"count": 0}, {"count": 1.5}, {"count": "1"}, {"tags": []string{"z"}}, {"other": 1}} {
		s.Fails("api_find", bad, "invalid_request/invalid_arguments")
	}
	s.Fails("api_get", nil, "invalid_request/invalid_arguments")
	api.expect(t, "")
}

func TestACredentialIsSentAndNeverShown(t *testing.T) {
	t.Parallel()
	const token = "planted/value+7731"
	api := serve(t, func(w http.ResponseWriter, r *http.Request) {
		if strings.HasSuffix(r.URL.Path, "refused") {
			w.WriteHeader(http.StatusUnauthorized)
		}
		sent := r.Header.Get("Authorization")
		fmt.Fprintln(w, "saw", sent, strings.ReplaceAll(sent, "/", `\/`), strings.ReplaceAll(sent, "+", `\u002B`))
	})
	m := describe(t, items, api.URL, "headers.Authorization = 'Bearer {{resource:key}}'")
	add := m.Command(harness.Binary(t), "resource", "add", "key")
	add.Stdin = strings.NewReader(token)
	same(t, m.Finish(add).Exit, 0)
	s := m.Start()
	for _, shown := range []string{
		says(s, "api_get", args{"id": "{{resource:key}}"}),
		s.Fails("api_get", args{"id": "refused"}, "authentication_failed/plugin_credentials").Message,
	} {
		holds(t, shown, "saw Bearer ")
		same(t, strings.Contains(shown, "planted"), false)
	}
	header := api.expect(t, "GET /items/%7B%7Bresource%3Akey%7D%7D\nGET /items/refused")
	same(t, header.Get("Authorization"), "Bearer "+token)
}

func TestTheManualsExampleWorksOnEveryWayIn(t *testing.T) {
	t.Parallel()
	manual, err := os.ReadFile(filepath.Join(harness.Root(), "docs", "plugins-http.md"))
	harness.Check(t, err)
	_, example, _ := strings.Cut(string(manual), "# notes.toml\nversion = 1\n")
	example, _, _ = strings.Cut(example, "```")
	api := serve(t, answering("application/json", `[{"id": 7}]`))
	m := describe(t, example, api.URL)
	holds(t, m.Gangway("call", "api_search", `{"text":"milk"}`).Stdout, `{"count":1,"notes":[{"id":7}]}`)
	api.expect(t, "GET /notes?limit=20&q=milk")

	says(m.Dial(m.Serve().URL, m.Token("owner")), "api_rename", args{"id": 7, "title": "Tea"})
	api.expect(t, `PATCH /notes/7 {"title":"Tea"}`)

	gateway := harness.NewMachine(t).Gateway()
	gateway.Enrol("desk", m, "--profile", "full")
	far := gateway.Dial(gateway.Token("owner"))
	harness.Eventually(t, "the gateway to list the tool", func() bool {
		for tool, err := range far.Tools(t.Context(), nil) {
			if err == nil && tool.Name == "api_search" {
				return true
			}
		}
		return false
	})
	holds(t, says(far, "api_search", args{"text": "tea"}), `"count":1`)
	api.expect(t, "GET /notes?limit=20&q=tea")
}

func TestABrokenDefinitionIsReportedWithItsLine(t *testing.T) {
	t.Parallel()
	s := describe(t, "[tools.get]\nreqest = 'GET /'\n", serve(t, http.NotFound).URL).Start()
	holds(t, s.Fails("api_get", nil, "unavailable/plugin_unavailable").Message, `api.toml:3: unknown key "tools.get.reqest"; the nearest valid key is "request"`)
	holds(t, s.OK("list_plugins", nil).JSON, "api.toml:3")
}
