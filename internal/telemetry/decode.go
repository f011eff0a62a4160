package telemetry

import (
	"bytes"
	"encoding/json"
	"fmt"
)

// A tree takes many times the memory of its JSON, so these bound how much becomes one.
const (
	maxTreeBytes = 512 << 10
	maxTopFields = 1000
)

// decodeObject is not ok for anything but an object or null. Of a large object,
// it keeps the first fields, and only the size of a list or object that is too large.
func decodeObject(encoded []byte) (fields map[string]any, ok bool) {
	if len(encoded) <= maxTreeBytes {
		ok = decode(encoded, &fields)
		return fields, ok
	}
	decoder := json.NewDecoder(bytes.NewReader(encoded))
	if open, _ := decoder.Token(); open != json.Delim('{') {
		return nil, false
	}
	fields = map[string]any{}
	for room := maxTreeBytes; decoder.More() && len(fields) < maxTopFields; {
		name, err := decoder.Token()
		var raw json.RawMessage
		if err != nil || decoder.Decode(&raw) != nil {
			return nil, false
		}
		var value any = fmt.Sprintf("… [%d bytes]", len(raw))
		if raw[0] != '[' && raw[0] != '{' {
			decode(raw, &value)
		} else if len(raw) <= room {
			room -= len(raw)
			decode(raw, &value)
		}
		fields[fmt.Sprint(name)] = value
	}
	return fields, true
}

func decode(encoded []byte, into any) (ok bool) {
	decoder := json.NewDecoder(bytes.NewReader(encoded))
	decoder.UseNumber()
	return decoder.Decode(into) == nil
}
