// Package plainjson encodes JSON that no page will embed.
package plainjson

import (
	"bytes"
	"encoding/json"
)

// Marshal returns one line that leaves <, > and & alone. Their escapes would
// cost a model tokens, and hide the text from a search.
func Marshal(value any) (json.RawMessage, error) {
	var out bytes.Buffer
	encoder := json.NewEncoder(&out)
	encoder.SetEscapeHTML(false)
	if err := encoder.Encode(value); err != nil {
		return nil, err
	}
	return bytes.TrimSuffix(out.Bytes(), []byte("\n")), nil
}

// Size is the length of what Marshal returns, for a budget. It is 0 for a value
// that cannot be encoded, which then fails the reply that holds it.
func Size(value any) int {
	encoded, _ := Marshal(value)
	return len(encoded)
}
