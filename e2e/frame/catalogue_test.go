// Package frame_test covers what every tool hangs on: the catalogue, profiles,
// configuration and the ledger.
package frame_test

import (
	"bytes"
	"encoding/json"
	"strings"
	"testing"

	"github.com/modelcontextprotocol/go-sdk/mcp"
	"github.com/santhosh-tekuri/jsonschema/v6"

	"gangway/e2e/harness"
)

type args = harness.Args

func listTools(s *harness.Server) []*mcp.Tool {
	listed, err := s.ListTools(s.Machine.T.Context(), nil)
	harness.Check(s.Machine.T, err)
	return listed.Tools
}

func encode(t testing.TB, value any) []byte {
	encoded, err := json.Marshal(value)
	harness.Check(t, err)
	return encoded
}

func decode(t testing.TB, encoded []byte) any {
	value, err := jsonschema.UnmarshalJSON(bytes.NewReader(encoded))
	harness.Check(t, err)
	return value
}

// compile fails for a schema that is not valid under 2020-12.
func compile(t testing.TB, schema any) *jsonschema.Schema {
	t.Helper()
	compiler := jsonschema.NewCompiler()
	compiler.DefaultDraft(jsonschema.Draft2020)
	harness.Check(t, compiler.AddResource("tool.json", decode(t, encode(t, schema))))
	compiled, err := compiler.Compile("tool.json")
	harness.Check(t, err)
	if compiled.DraftVersion != 2020 {
		t.Fatalf("the schema declares draft %d", compiled.DraftVersion)
	}
	return compiled
}

func TestSchemasAreFlatAndCompile(t *testing.T) {
	for _, tool := range listTools(harness.NewMachine(t).Start("--profile", "full", "--toolsets", everyToolset)) {
		compile(t, tool.InputSchema)
		if tool.OutputSchema != nil {
			compile(t, tool.OutputSchema)
		}
		for _, banned := range []string{`"oneOf"`, `"anyOf"`, `"allOf"`, `"$ref"`, `"type":[`} {
			if bytes.Contains(encode(t, tool), []byte(banned)) {
				t.Errorf("%s uses %s", tool.Name, banned)
			}
		}
	}
}

func TestTheDefaultCatalogueIsSmall(t *testing.T) {
	for _, c := range []struct {
		flags                []string
		mostTools, mostBytes int
	}{
		{nil, 30, 20_000},
		{[]string{"--toolsets", "files,git,jobs,context,agents"}, 40, 28_000},
	} {
		tools := listTools(harness.NewMachine(t).Start(c.flags...))
		size := 0
		for _, tool := range tools {
			size += len(encode(t, args{"name": tool.Name, "description": tool.Description, "inputSchema": tool.InputSchema}))
		}
		t.Logf("%v: %d tools, %d bytes", c.flags, len(tools), size)
		if len(tools) > c.mostTools || size > c.mostBytes {
			t.Errorf("%v: over %d tools or %d bytes", c.flags, c.mostTools, c.mostBytes)
		}
	}
}

func TestToolsetsReplaceTheDefaultList(t *testing.T) {
	s := harness.NewMachine(t).Start("--toolsets", "git")
	for _, tool := range listTools(s) {
		if !strings.HasPrefix(tool.Name, "git_") && tool.Name != "server_info" && tool.Name != "diagnose_runtime" {
			t.Errorf("%s is listed", tool.Name)
		}
	}
	s.Fails("list_files", nil, "policy_denied/toolset_disabled")
	s.OK("server_info", nil)
}
