package plugin

import (
	"encoding/json"
	"strings"
	"testing"

	"github.com/google/jsonschema-go/jsonschema"
)

func TestSchemasThatAHostWouldRejectAreRefused(t *testing.T) {
	property := func(schema string) string { return `{"type":"object","properties":{"a":` + schema + `}}` }
	for _, schema := range []string{
		``, `null`, `{}`, `{"Type":"object"}`, `{"type":"object","required":"a"}`,
		property(`true`), property(`null`), property(`{"minimum":"1"}`), property(`{"anyOf":[{"type":"int"}]}`),
		property(`{"$ref":"#/$defs/none"}`), property(`{"$ref":"other.json"}`),
		property(strings.Repeat(`{"items":`, 100) + `{}` + strings.Repeat(`}`, 100)),
		property(`{"description":"` + strings.Repeat("x", maxSchemaBytes) + `"}`),
	} {
		if _, err := compile(json.RawMessage(schema)); err == nil {
			t.Errorf("%.100s was taken", schema)
		}
	}
}

func TestArgumentsAreCheckedNoMoreStrictlyThanTheirSchemaSays(t *testing.T) {
	const schema = `{"$schema":"http://json-schema.org/draft-07/schema#","type":"object","additionalProperties":false,"properties":{
		"mail":{"type":"string","pattern":"^(?!\\.)"}, "code":{"type":"string","pattern":"^[a-z]+$"}, "id":{"type":"integer"},
		"maybe":{"type":["string","null"]}, "open":{"type":"string","nullable":true}, "tree":{"$ref":"#"},
		"pair":{"type":"array","prefixItems":[{"type":"string"}],"items":{"type":"number"}},
		"tags":{"type":"object","patternProperties":{"^x":{}},"additionalProperties":false}}}`
	m := &Mounted{checker: func() (*jsonschema.Resolved, error) { return compile(json.RawMessage(schema)) }}
	for arguments, want := range map[string]string{
		``:                                `{}`,
		`{"mail":"<a>","id":null}`:        `{"mail":"<a>"}`,
		`{"id":9007199254740993}`:         `{"id":9007199254740993}`,
		`{"id":"x","id":1}`:               `{"id":1}`,
		`{"maybe":null,"open":null}`:      `{"maybe":null,"open":null}`,
		`{"pair":["a",1],"tags":{"x":1}}`: `{"pair":["a",1],"tags":{"x":1}}`,
		`{"tree":{"tree":{}}}`:            `{"tree":{"tree":{}}}`,
		`{"code":"A"}`:                    ``,
		`{"id":1.5}`:                      ``,
		`{"other":1}`:                     ``,
		`[]`:                              ``,
		"{\"mail\":\"\xff\"}":             ``,
	} {
		if sent, err := m.Check(json.RawMessage(arguments)); string(sent) != want || (err == nil) != (want != "") {
			t.Errorf("%s became %s: %v", arguments, sent, err)
		}
	}
}
