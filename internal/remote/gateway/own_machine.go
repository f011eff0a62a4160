package gateway

import (
	"bytes"
	"context"
	"encoding/json"

	"gangway/internal/dispatch"
	"gangway/internal/mcpserver"
)

// aliasOfMachine is the name that a plugin's own machine argument has where
// machine chooses among several. It is empty for a tool with no such argument.
func aliasOfMachine(input json.RawMessage) (alias string) {
	properties := parseObject(parseObject(input).values["properties"])
	for name := machineArgument; properties.values[name] != nil; name = alias {
		alias = "tool_" + name
	}
	return alias
}

// meansOwnMachine reports whether the machine argument of a call to a sole machine is the tool's own.
func (g *Gateway) meansOwnMachine(ctx context.Context, request dispatch.Request, arguments object) bool {
	// The index knows the catalogue, so this reads no record.
	alias := ""
	for hash := range g.index.summary(holderOf(request.Caller)).catalogues {
		alias = aliasOfMachine(g.declared(ctx, hash, request.Tool).InputSchema)
	}
	return alias != "" && arguments.values[alias] == nil
}

// restoreMachine gives a tool's own machine argument its name back.
func restoreMachine(t mcpserver.Tool, encoded json.RawMessage) json.RawMessage {
	if !bytes.Contains(encoded, []byte(`tool_`+machineArgument+`"`)) {
		return encoded
	}
	alias, arguments := aliasOfMachine(t.InputSchema), parseObject(encoded)
	if alias == "" || arguments.values[alias] == nil {
		return encoded
	}
	arguments.set(machineArgument, arguments.values[alias])
	arguments.remove(alias)
	return arguments.encode()
}
