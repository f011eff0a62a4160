package tool

import (
	"context"
	"encoding/json"
	"strings"
	"testing"

	"github.com/santhosh-tekuri/jsonschema/v6"

	"gangway/internal/fault"
	"gangway/internal/plainjson"
)

type sampleItem struct {
	Text string `json:"text" required:"true"`
	Deep bool   `json:"deep,omitempty" default:"true"`
}

type sample struct {
	Path  string            `json:"path" required:"true"`
	Mode  string            `json:"mode,omitempty" enum:"a|b" default:"a"`
	Count int               `json:"count,omitempty" default:"5" min:"0" max:"9"`
	Size  *int64            `json:"size,omitempty"`
	Share float64           `json:"share,omitempty"`
	Items []sampleItem      `json:"items,omitempty" max:"2"`
	Env   map[string]string `json:"env,omitempty"`
}

func echo() *Tool {
	return Structured(Spec{}, func(_ context.Context, _ *Call, in sample) (sample, error) { return in, nil })
}

var acceptedArguments = map[string]string{
	`{"path":""}`:                               `{"path":"","mode":"a","count":5}`,
	`{"path":"<é>","mode":"b","count":0}`:       `{"path":"<é>","mode":"b"}`,
	`{"path":"","count":9.0,"size":0}`:          `{"path":"","mode":"a","count":9,"size":0}`,
	`{"path":"","count":0,"share":0.5}`:         `{"path":"","mode":"a","share":0.5}`,
	`{"path":"","count":0,"env":{"A":"1"}}`:     `{"path":"","mode":"a","env":{"A":"1"}}`,
	`{"path":"","items":[{"text":"t"}]}`:        `{"path":"","mode":"a","count":5,"items":[{"text":"t","deep":true}]}`,
	`{"path":"","count":null,"size":null}`:      `{"path":"","mode":"a","count":5}`,
	`{"path":"\ud83d\ude00\\ud83d\ufffd"}`:      `{"path":"😀\\ud83d�","mode":"a","count":5}`,
	`{"path":"","items":[],"mode":null}`:        `{"path":"","mode":"a","count":5}`,
	`{"path":"","count":0,"size":-9e15}`:        `{"path":"","mode":"a","size":-9000000000000000}`,
	`{"path":"","count":1,"env":{},"size":1e3}`: `{"path":"","mode":"a","count":1,"size":1000}`,
}

func TestAcceptedArguments(t *testing.T) {
	for arguments, want := range acceptedArguments {
		handle, err := echo().Bind(json.RawMessage(arguments))
		if err != nil {
			t.Errorf("%s: %v", arguments, err)
			continue
		}
		if result, err := handle(t.Context(), nil); err != nil || string(result.Facts) != want {
			t.Errorf("%s: got %s, %v; want %s", arguments, result.Facts, err, want)
		}
	}
}

var refusedArguments = []struct{ arguments, reason, words string }{
	{``, "missing_argument", "path"},
	{`null`, "missing_argument", "path"},
	{`{"path":null}`, "missing_argument", "path"},
	{`{"path":"","items":[{}]}`, "missing_argument", "items[0].text"},
	{`{"pth":""}`, "unknown_argument", "nearest is path"},
	{`{"Path":""}`, "unknown_argument", "nearest is path"},
	{`{"path":"","items":[{"text":""},{"txt":""}]}`, "unknown_argument", "items[1].txt"},
	{`{"` + strings.Repeat("x", 1<<20) + `":1}`, "unknown_argument", "xxx"},
	{`[]`, "wrong_type", "arguments must be of type object"},
	{`{"path":1}`, "wrong_type", "path must be of type string"},
	{`{"path":[]}`, "wrong_type", "path must be of type string"},
	{`{"path":"","count":"1"}`, "wrong_type", "count must be of type integer"},
	{`{"path":"","count":1.5}`, "wrong_type", "count"},
	{`{"path":"","items":{}}`, "wrong_type", "items must be of type array"},
	{`{"path":"","items":[null]}`, "wrong_type", "items[0]"},
	{`{"path":"","items":[{"text":"","deep":"yes"}]}`, "wrong_type", "items[0].deep"},
	{`{"path":"","env":{"A":1}}`, "wrong_type", "env.A"},
	{`{"path":"","mode":"c"}`, "invalid_choice", "a, b"},
	{`{"path":"","count":-1}`, "out_of_range", "at least 0"},
	{`{"path":"","count":10}`, "out_of_range", "at most 9"},
	{`{"path":"","size":1e30}`, "out_of_range", "size"},
	{`{"path":"","items":[{},{},{}]}`, "out_of_range", "at most 2"},
	{`{"path":`, "invalid_json", "JSON"},
	{"{\"path\":\"caf\xe9\"}", "invalid_json", "UTF-8"},
}

func TestRefusedArguments(t *testing.T) {
	for _, c := range refusedArguments {
		_, err := echo().Bind(json.RawMessage(c.arguments))
		if err == nil {
			t.Errorf("%.60s was accepted", c.arguments)
			continue
		}
		got := fault.From(err)
		if text := got.Message + " " + got.Hint; got.Code != fault.InvalidRequest || got.Details.Reason != c.reason || !strings.Contains(text, c.words) || len(text) > 300 {
			t.Errorf("%.60s: got %s, %.300s; want %s, %q", c.arguments, got.Details.Reason, text, c.reason, c.words)
		}
	}
}

func validator(t *testing.T, schema *Schema) func(document string) error {
	t.Helper()
	encoded, err := plainjson.Marshal(schema)
	if err != nil {
		t.Fatal(err)
	}
	parse := func(text string) any {
		value, err := jsonschema.UnmarshalJSON(strings.NewReader(text))
		if err != nil {
			t.Fatal(err)
		}
		return value
	}
	compiler := jsonschema.NewCompiler()
	if err := compiler.AddResource("urn:schema", parse(string(encoded))); err != nil {
		t.Fatal(err)
	}
	compiled := compiler.MustCompile("urn:schema")
	return func(document string) error { return compiled.Validate(parse(document)) }
}

// The checks are a little more lenient about null, and stricter about huge numbers.
func TestTheListedSchemaAgreesWithTheChecks(t *testing.T) {
	validate := validator(t, echo().InputSchema())
	for arguments := range acceptedArguments {
		if err := validate(arguments); err != nil && !strings.Contains(arguments, "null") {
			t.Errorf("%s: %v", arguments, err)
		}
	}
	for _, c := range refusedArguments {
		if c.arguments != "" && c.reason != "invalid_json" && c.words != "size" && validate(c.arguments) == nil {
			t.Errorf("the schema admits %.60s", c.arguments)
		}
	}
}

func TestTheOutputSchemaAdmitsErrorsAndNotices(t *testing.T) {
	validate := validator(t, echo().OutputSchema())
	failure := Failure(fault.New(fault.Conflict, "why", "No."))
	for _, result := range []Result{failure, failure.WithNotice(`"n"`), Result{Facts: json.RawMessage(`{}`)}.WithNotice("n")} {
		if err := validate(string(result.Facts)); err != nil {
			t.Errorf("%s: %v", result.Facts, err)
		}
	}
}
