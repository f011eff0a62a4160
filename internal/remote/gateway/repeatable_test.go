package gateway

import (
	"encoding/json"
	"testing"

	"gangway/internal/mcpserver"
	"gangway/internal/policy"
	"gangway/internal/tool"
)

func TestAPluginCannotDeclareItsWriteSafeToRepeat(t *testing.T) {
	var declared mcpserver.Tool
	declared.Effect, declared.InputSchema = policy.Write, json.RawMessage(`{"properties":{"idempotency_key":{"type":"string"}}}`)
	arguments := json.RawMessage(`{"idempotency_key":"k"}`)
	if !repeatable(declared, arguments) {
		t.Error("the key of one of Gangway's own tools does not count")
	}
	if declared.Toolset = tool.Plugins; repeatable(declared, arguments) {
		t.Error("a plugin's key counts")
	}
}
