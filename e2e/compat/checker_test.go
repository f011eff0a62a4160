package compat_test

import (
	"encoding/json"
	"path/filepath"
	"strings"
	"testing"

	"gangway/e2e/harness"
)

const sampleTool = `{"name":"t","description":"Old words","annotations":{"readOnlyHint":true},
"inputSchema":{"type":"object","required":["path"],"properties":{
	"path":{"type":"string"},
	"mode":{"type":"string","enum":["a","b"],"default":"a"},
	"count":{"type":"integer","minimum":1,"maximum":9},
	"edits":{"type":"array","items":{"type":"object","properties":{"old":{"type":"string"}}}}}},
"outputSchema":{"type":"object","required":["id"],"properties":{"id":{"type":"string"},"state":{"type":"string","enum":["x","y"]}}}}`

// edited is the surface of the sample tool, after a replacement in its text.
func edited(t *testing.T, old, replacement string) surface {
	t.Helper()
	if !strings.Contains(sampleTool, old) {
		t.Fatalf("the sample has no %s", old)
	}
	var tool listedTool
	harness.Check(t, json.Unmarshal([]byte(strings.Replace(sampleTool, old, replacement, 1)), &tool))
	s := surface{}
	s.addTool("t", tool)
	return s
}

func TestTheCheckerTellsBreaksFromAdditions(t *testing.T) {
	t.Parallel()
	for _, c := range []struct{ old, replacement, problem string }{
		{`Old words`, `New words`, ""},
		{`"path":{`, `"more":{"type":"string"},"path":{`, ""},
		{`"path":{`, `"more":{"type":"object","required":["x"],"properties":{"x":{"type":"string"}}},"path":{`, ""},
		{`"required":["path"],`, ``, ""},
		{`["a","b"]`, `["c","b","a"]`, ""},
		{`"enum":["a","b"],`, ``, ""},
		{`"minimum":1,"maximum":9`, `"minimum":0`, ""},
		{`"maximum":9`, `"maximum":10`, ""},
		{`["id"],"properties":{`, `["id","more"],"properties":{"more":{"type":"string"},`, ""},
		{`["x","y"]`, `["x","y","z"]`, ""},

		{`"path":{`, `"file":{`, "t input.path is gone"},
		{`"old":{`, `"older":{`, "t input.edits.[].old is gone"},
		{`"integer"`, `"string"`, "t input.count: type was integer"},
		{`["path"]`, `["path","mode"]`, "t input.mode: required is narrowed"},
		{`["path"],"properties":{`, `["path","more"],"properties":{"more":{"type":"string"},`, "t input.more is new, and required"},
		{`"properties":{"old"`, `"required":["new"],"properties":{"new":{},"old"`, "t input.edits.[].new is new, and required"},
		{`["a","b"]`, `["a","c"]`, "t input.mode: enum is narrowed"},
		{`"path":{`, `"path":{"enum":["a"],`, "t input.path: enum is narrowed"},
		{`"path":{`, `"path":{"pattern":"^a",`, "t input.path: pattern is narrowed"},
		{`"items":{`, `"maxItems":5,"items":{`, "t input.edits: maxItems is narrowed"},
		{`"items":{`, `"items":{"additionalProperties":false,`, "additionalProperties is narrowed"},
		{`"minimum":1`, `"minimum":2`, "minimum is narrowed"},
		{`"maximum":9`, `"maximum":8`, "maximum is narrowed"},
		{`"default":"a"`, `"default":"b"`, "default was a"},
		{`,"default":"a"`, ``, "default was a"},
		{`"readOnlyHint":true`, `"readOnlyHint":false`, "readOnlyHint was true"},
		{`"id":{`, `"key":{`, "t output.id is gone"},
		{`"id":{"type":"string"`, `"id":{"type":["string","null"]`, "t output.id: type was string"},
		{`"required":["id"],`, ``, "t output.id: required was true"},
		{`["x","y"]`, `["x"]`, "t output.state: includes was"},
		{`"outputSchema"`, `"other"`, "structured was true"},
	} {
		path := filepath.Join(t.TempDir(), "snapshot.json")
		harness.Check(t, hold(path, edited(t, "", ""), true))
		for _, rewrite := range []bool{false, true, false} {
			err := hold(path, edited(t, c.old, c.replacement), rewrite)
			if (err == nil) != (c.problem == "") || err != nil && !strings.Contains(err.Error(), c.problem) {
				t.Errorf("%s for %s, rewriting %v: got %v, want %q", c.replacement, c.old, rewrite, err, c.problem)
			}
		}
	}
}

func TestOnlyAnUpdateMakesAnAdditionAPromise(t *testing.T) {
	t.Parallel()
	path := filepath.Join(t.TempDir(), "snapshot.json")
	first, second := edited(t, "", ""), edited(t, `"maximum":9`, `"maximum":10`)
	if hold(path, first, false) == nil {
		t.Error("a missing snapshot passed")
	}
	harness.Check(t, hold(path, first, true))
	harness.Check(t, hold(path, second, false))
	harness.Check(t, hold(path, first, false))
	harness.Check(t, hold(path, second, true))
	if hold(path, first, true) == nil {
		t.Error("an update took a promise back")
	}
}
