package gateway

import (
	"bytes"
	"encoding/json"
	"slices"

	"gangway/internal/plainjson"
)

// object is a JSON object that keeps the order of its members, which models read as importance.
type object struct {
	names  []string
	values map[string]json.RawMessage
}

// parseObject gives an empty object for anything else.
func parseObject(encoded json.RawMessage) (o object) {
	decoder := json.NewDecoder(bytes.NewReader(encoded))
	if opening, _ := decoder.Token(); opening != json.Delim('{') {
		return o
	}
	for decoder.More() {
		token, _ := decoder.Token() // Decode then fails too.
		name, _ := token.(string)
		var value json.RawMessage
		if decoder.Decode(&value) != nil {
			return object{}
		}
		o.set(name, value)
	}
	return o
}

func (o *object) set(name string, value json.RawMessage) {
	if o.values == nil {
		o.values = map[string]json.RawMessage{}
	}
	if o.values[name] == nil {
		o.names = append(o.names, name)
	}
	o.values[name] = value
}

func (o *object) remove(name string) {
	o.names = slices.DeleteFunc(o.names, func(other string) bool { return other == name })
	delete(o.values, name)
}

// text is the value of a member that is a string, or "".
func (o *object) text(name string) (text string) {
	_ = json.Unmarshal(o.values[name], &text) // What is no string leaves it empty.
	return text
}

func (o *object) setList(name string, items []json.RawMessage) {
	if len(items) > 0 {
		encoded, _ := plainjson.Marshal(items) // They were decoded from JSON.
		o.set(name, encoded)
	}
}

func (o *object) encode() json.RawMessage {
	out := []byte{'{'}
	for i, name := range o.names {
		if i > 0 {
			out = append(out, ',')
		}
		quoted, _ := plainjson.Marshal(name) // A string always encodes.
		out = append(append(append(out, quoted...), ':'), o.values[name]...)
	}
	return append(out, '}')
}

func parseList(encoded json.RawMessage) (items []json.RawMessage) {
	_ = json.Unmarshal(encoded, &items) // What is no list has no items.
	return items
}

func without(items, unwanted []json.RawMessage) []json.RawMessage {
	drop := map[string]bool{}
	for _, item := range unwanted {
		drop[string(item)] = true
	}
	return slices.DeleteFunc(slices.Clone(items), func(item json.RawMessage) bool { return drop[string(item)] })
}
