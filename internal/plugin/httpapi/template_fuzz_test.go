package httpapi

import (
	"net/url"
	"strings"
	"testing"
)

func FuzzAValueStaysInItsPlace(f *testing.F) {
	for _, seed := range []string{"a b", "../x", "%2e%2e", "{id}", "a?b=c#d", "é&key=1"} {
		f.Add(seed, "x {{id}} {id}")
	}
	s := &source{base: &url.URL{Scheme: "http", Host: "api.invalid", Path: "/v1", RawQuery: "key=k"}, definition: &definition{}}
	f.Fuzz(func(t *testing.T, value, template string) {
		if got, want := expand(template, func(string) string { return value }), expand(template, func(string) string { return "\x00" }); !strings.Contains(template, "\x00") && got != strings.ReplaceAll(want, "\x00", value) {
			t.Fatalf("%q is read as a template in %q", value, template)
		}
		target, err := s.target(operation{Request: "GET /items/{id}/text", Query: map[string]string{"q": "{id}"}}, values{"id": value})
		if err != nil {
			return
		}
		parsed, err := url.Parse(target)
		if err != nil || parsed.Host != "api.invalid" || parsed.JoinPath().Path != "/v1/items/"+value+"/text" || strings.Count(parsed.Path, "/") != 4 ||
			parsed.Query().Encode() != (url.Values{"key": {"k"}, "q": {value}}).Encode() {
			t.Fatalf("%q gives %q: %v", value, target, err)
		}
	})
}
