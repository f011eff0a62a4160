package gateway

import (
	"encoding/json"
	"reflect"
	"testing"
)

func FuzzObjectsKeepTheirMeaning(f *testing.F) {
	for _, seed := range []string{`{"b":1,"a":{"c":[null]},"b":"<é>"}`, `{"a":`, `[1]`} {
		f.Add([]byte(seed))
	}
	f.Fuzz(func(t *testing.T, encoded []byte) {
		o := parseObject(encoded)
		var got, want map[string]json.RawMessage
		if err := json.Unmarshal(o.encode(), &got); err != nil {
			t.Fatalf("%q becomes %q: %v", encoded, o.encode(), err)
		}
		if json.Unmarshal(encoded, &want) == nil && want != nil && !reflect.DeepEqual(got, want) {
			t.Fatalf("%q becomes %q", encoded, o.encode())
		}
	})
}
