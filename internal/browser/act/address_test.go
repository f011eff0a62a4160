package act

import (
	"strings"
	"testing"

	"gangway/internal/fault"
)

func TestAddressCompletesWhatPeopleType(t *testing.T) {
	for typed, want := range map[string]string{
		"about:blank":              "about:blank",
		"\tHTTP://a.test/100%\n":   "http://a.test/100%",
		"a.test/x?y=1:2":           "https://a.test/x?y=1:2",
		"a.test:8443":              "https://a.test:8443",
		"localhost:3000/app":       "http://localhost:3000/app",
		"127.0.0.1":                "http://127.0.0.1",
		"[::1]:80/":                "http://[::1]:80/",
		"https://zoë.test/你好":      "https://zoë.test/你好",
		"javascript:1/alert(1)":    "https://javascript:1/alert(1)",
		"https://me:pw@a.test/#/x": "https://me:pw@a.test/#/x",
	} {
		if got, err := Address(typed); got != want || err != nil {
			t.Errorf("Address(%q) = %q, %v; want %q", typed, got, err, want)
		}
	}
}

func TestAddressRefusesAllButTheWeb(t *testing.T) {
	for reason, addresses := range map[string][]string{
		"url_scheme": {"javascript:alert(1)", " JavaScript:x", "java\nscript:x", "data:text/html,x", "file:///tmp/x", "view-source:http://a.test",
			"chrome://settings", "about:settings", "blob:http://a.test/1", `C:\x.html`},
		"invalid_url": {"", "http://", "http:a.test", "/tmp/x.html", "two words"},
		"url_limit":   {"https://a.test/" + strings.Repeat("x", maxAddressBytes)},
	} {
		for _, typed := range addresses {
			if got, err := Address(typed); err == nil || fault.From(err).Details.Reason != reason {
				t.Errorf("Address(%.40q) = %q, %v; want %s", typed, got, err, reason)
			}
		}
	}
}
