package gateway

import (
	"testing"

	"gangway/internal/mcpserver"
	"gangway/internal/policy"
)

func TestVersionsOfAToolAreJoined(t *testing.T) {
	older := mcpserver.Tool{
		Name: "t", Description: "older", Effect: policy.Read, Idempotent: true, OutputSchema: []byte(`{"type":"object","required":["a"]}`),
		InputSchema: []byte(`{"type":"object","properties":{"z":{"type":"string","enum":["a","b"],"default":"a"},"n":{"type":"integer","minimum":1,"maximum":5},` +
			`"l":{"type":"array","items":{"type":"object"}},"x":{"type":"string"}},"required":["z","n"],"additionalProperties":false}`),
	}
	newer := mcpserver.Tool{
		Name: "t", Description: "newer", Effect: policy.Write, Destructive: true, OutputSchema: []byte(`{"type":"object","required":["b"]}`),
		InputSchema: []byte(`{"type":"object","properties":{"new":{"type":"boolean"},"z":{"type":"string","enum":["b","c"],"default":"c"},"n":{"type":"integer","minimum":1,"maximum":9},` +
			`"l":{"type":"array","items":{"type":"object","properties":{"k":{"type":"string"}}}},"x":{"type":"integer"}},"required":["new","z"],"additionalProperties":false}`),
	}
	bare := mcpserver.Tool{Name: "bare", InputSchema: []byte(`{"type":"object"}`)}
	joined := joinTools([][]mcpserver.Tool{{older}, {{Name: listMachinesName}, bare, newer}})
	if len(joined) != 2 {
		t.Fatalf("%+v", joined)
	}
	const machine = `{"type":"object","properties":{"machine":` + machineSchema
	for i, want := range []string{
		machine + `,"z":{"type":"string","enum":["a","b","c"]},"n":{"type":"integer","minimum":1},` +
			`"l":{"type":"array","items":{"type":"object","properties":{"k":{"type":"string"}}}},"x":{"type":"string"},"new":{"type":"boolean"}},` +
			`"required":["machine","z"],"additionalProperties":false}`,
		machine + `},"required":["machine"]}`,
	} {
		if got := string(joined[i].InputSchema); got != want {
			t.Errorf("got  %s\nwant %s", got, want)
		}
	}
	if got := joined[0]; got.Description != "older" || got.Effect != policy.Write || !got.Destructive || got.Idempotent || string(got.OutputSchema) != `{"type":"object"}` {
		t.Errorf("%+v", got)
	}
}
