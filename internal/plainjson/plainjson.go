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
