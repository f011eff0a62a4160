package jsontext

import (
	"encoding/json"
	"strings"
	"testing"
	"unicode/utf8"
)

func FuzzOnlyWhatIsWrongIsBlamed(f *testing.F) {
	for _, seed := range []string{"", "{\"a\":[1,\r\n]}", `{“a”:1}`, `"C:\src"`, "\"\xe9\"", `{"a":"é"}`} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		wrong := Check(text)
		if valid := utf8.ValidString(text) && json.Valid([]byte(text)); valid != (wrong == nil) || !valid && (wrong.Line < 1 || wrong.Line > 1+strings.Count(text, "\n")) {
			t.Fatalf("%q: %v", text, wrong)
		}
	})
}
