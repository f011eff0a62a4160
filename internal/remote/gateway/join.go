package gateway

import (
	"bytes"
	"encoding/json"
	"slices"

	"gangway/internal/mcpserver"
)

const (
	machineArgument = "machine"
	machineSchema   = `{"type":"string","description":"From list_machines"}`
	// maxSchemaDepth keeps the work of joining in step with the size of a schema.
	maxSchemaDepth = 8
)

// joinTools lists each tool that any machine has, with a schema that admits
// what any of them takes and the most cautious of their annotations. The
// machine that is called checks the arguments. Earlier offers give the wording.
func joinTools(offers [][]mcpserver.Tool) []mcpserver.Tool {
	var joined []mcpserver.Tool
	at := map[string]int{}
	for _, t := range slices.Concat(offers...) {
		if i, known := at[t.Name]; known {
			joined[i] = joinTool(joined[i], t)
		} else if t.Name != listMachinesName {
			at[t.Name], joined = len(joined), append(joined, t)
		}
	}
	for i := range joined {
		joined[i].InputSchema = withMachine(joined[i].InputSchema)
	}
	return joined
}

func joinTool(t, other mcpserver.Tool) mcpserver.Tool {
	if other.Effect.Needs().Includes(t.Effect.Needs()) {
		t.Effect = other.Effect
	}
	t.Destructive, t.OpenWorld, t.Idempotent = t.Destructive || other.Destructive, t.OpenWorld || other.OpenWorld, t.Idempotent && other.Idempotent
	t.InputSchema = widen(t.InputSchema, other.InputSchema, maxSchemaDepth)
	// It tells a host how to fill an argument that only some machines take.
	if t.Meta == nil {
		t.Meta = other.Meta
	}
	// Clients check results against the output schema, so it may promise only what all keep.
	if t.OutputSchema == nil || other.OutputSchema == nil {
		t.OutputSchema = nil
	} else if !bytes.Equal(t.OutputSchema, other.OutputSchema) {
		t.OutputSchema = json.RawMessage(`{"type":"object"}`)
	}
	return t
}

// widen keeps the constraints that two schemas agree on. Hosts take only one
// type for a value, so where the types differ the first schema stands.
func widen(first, second json.RawMessage, depth int) json.RawMessage {
	if depth == 0 || bytes.Equal(first, second) {
		return first
	}
	a, b := parseObject(first), parseObject(second)
	if len(a.names) == 0 || !bytes.Equal(a.values["type"], b.values["type"]) {
		return first
	}
	var wide object
	for _, keyword := range a.names {
		ours, theirs := a.values[keyword], b.values[keyword]
		switch {
		case keyword == "description" || bytes.Equal(ours, theirs):
			wide.set(keyword, ours)
		case keyword == "properties":
			wide.set(keyword, widenProperties(ours, theirs, depth))
		case keyword == "items":
			wide.set(keyword, widen(ours, theirs, depth-1))
		case keyword == "enum" && theirs != nil:
			wide.setList(keyword, slices.Concat(parseList(ours), without(parseList(theirs), parseList(ours))))
		case keyword == "required":
			wide.setList(keyword, without(parseList(ours), without(parseList(ours), parseList(theirs))))
		}
	}
	if a.values["properties"] == nil && b.values["properties"] != nil {
		wide.set("properties", b.values["properties"])
	}
	return wide.encode()
}

func widenProperties(first, second json.RawMessage, depth int) json.RawMessage {
	all, more := parseObject(first), parseObject(second)
	for _, name := range more.names {
		if known := all.values[name]; known != nil {
			all.set(name, widen(known, more.values[name], depth-1))
		} else {
			all.set(name, more.values[name])
		}
	}
	return all.encode()
}

func withMachine(input json.RawMessage) json.RawMessage {
	schema := parseObject(input)
	own := parseObject(schema.values["properties"])
	alias := aliasOfMachine(input)
	var properties object
	properties.set(machineArgument, json.RawMessage(machineSchema))
	for _, name := range own.names {
		if name == machineArgument {
			properties.set(alias, own.values[name])
		} else {
			properties.set(name, own.values[name])
		}
	}
	schema.set("properties", properties.encode())
	machine := []json.RawMessage{json.RawMessage(`"` + machineArgument + `"`)}
	required := parseList(schema.values["required"])
	others := without(required, machine)
	if alias != "" && len(others) < len(required) {
		others = append(others, json.RawMessage(`"`+alias+`"`))
	}
	schema.setList("required", slices.Concat(machine, others))
	return schema.encode()
}
