package compat_test

import (
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"testing"

	"gangway/e2e/harness"
	"gangway/internal/config"
)

type listedTool struct {
	Name                                   string
	Annotations, InputSchema, OutputSchema traits
}

func (s surface) addTool(subject string, tool listedTool) {
	s[subject] = traits{"structured": tool.OutputSchema != nil}
	// A hint that is left out has the value that MCP gives it.
	for hint, value := range (traits{"readOnlyHint": false, "destructiveHint": true, "idempotentHint": false, "openWorldHint": true}) {
		if given, ok := tool.Annotations[hint]; ok {
			value = given
		}
		s[subject][hint] = value
	}
	s.addSchema(subject+" input", tool.InputSchema, true, false)
	if tool.OutputSchema != nil {
		s.addSchema(subject+" output", tool.OutputSchema, false, false)
	}
}

// addSchema takes a keyword that it does not know for a limit on an input, or a guarantee of an output.
func (s surface) addSchema(subject string, schema traits, input, required bool) {
	own := traits{}
	rules := own
	if input {
		rules = traits{}
	}
	if required {
		rules["required"] = true
	}
	for keyword, value := range schema {
		inner, nests := value.(traits)
		switch {
		case keyword == "description" || keyword == "title" || keyword == "required":
		case keyword == "properties":
			needed, _ := schema["required"].([]any)
			for name, property := range inner {
				described, _ := property.(traits) // The schema true admits anything.
				s.addSchema(subject+"."+name, described, input, slices.Contains(needed, any(name)))
			}
		case keyword == "items" && nests:
			s.addSchema(subject+".[]", inner, input, false)
		case keyword == "additionalProperties" && nests:
			s.addSchema(subject+".*", inner, input, false)
		case keyword == "type" || keyword == "default":
			own[keyword] = value
		case keyword == "enum" && !input:
			own[includes] = value
		default:
			rules[keyword] = value
		}
	}
	if input && len(rules) > 0 {
		own[accepts] = rules
	}
	s[subject] = own
}

// offer records the names in a listing, and the tools that no earlier listing had.
func (s surface) offer(t *testing.T, to string, listing []byte) {
	t.Helper()
	var listed struct{ Tools []listedTool }
	if err := json.Unmarshal(listing, &listed); err != nil || len(listed.Tools) == 0 {
		t.Fatalf("%s lists %.300s (%v)", to, listing, err)
	}
	var names []string
	for _, tool := range listed.Tools {
		if names = append(names, tool.Name); s[tool.Name] == nil {
			s.addTool(tool.Name, tool)
		}
	}
	s["offered by "+to] = traits{includes: slices.Sorted(slices.Values(names))}
}

func TestTools(t *testing.T) {
	t.Parallel()
	m, s := harness.NewMachine(t), surface{}
	list := func(flags ...string) []byte {
		return []byte(m.Gangway(append([]string{"tools", "--json"}, flags...)...).Stdout)
	}
	every := strings.Join(config.Toolsets(), ",")
	for _, profile := range []string{"full", "agent", "edit", "review"} {
		s.offer(t, "profile "+profile, list("--profile", profile, "--toolsets", every))
	}
	s.offer(t, "default", list())
	for _, toolset := range config.Toolsets() {
		s.offer(t, "toolset "+toolset, list("--profile", "full", "--toolsets", toolset))
	}
	for _, role := range []string{"junior", "principal"} {
		s.offer(t, "role "+role, list("--task-role", role))
	}

	api := httptest.NewServer(http.NotFoundHandler())
	defer api.Close()
	m.Configure(fmt.Sprintf("[plugins.a3_2]\ndefinition = 'a3_2'\nurl = %[1]q\n[plugins.mail]\ndefinition = 'mail'\nurl = %[1]q\n", api.URL))
	s.offer(t, "shipped plugins", list("--profile", "full"))

	gateway := harness.NewMachine(t).Gateway()
	gateway.Enrol("one", harness.NewMachine(t))
	gateway.Enrol("two", harness.NewMachine(t))
	fleet, err := gateway.Dial(gateway.Token("owner")).ListTools(t.Context(), nil)
	harness.Check(t, err)
	listing, err := json.Marshal(fleet)
	harness.Check(t, err)
	s.offer(t, "a fleet", listing)
	keeps(t, "tools", s)
}
