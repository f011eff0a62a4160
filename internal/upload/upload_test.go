package upload

import (
	"net/url"
	"strings"
	"testing"
)

// These addresses are only judged. Nothing is sent to them.
func TestHostRules(t *testing.T) {
	f := New([]string{"Files.example", "*.cdn.example", "nas.example:8443"})
	for want, addresses := range map[bool]string{
		true: "https://files.example/a https://FILES.example:443/a https://a.b.cdn.example/ https://nas.example:8443/a",
		false: `http://files.example/a https://files.example:8443/ https://a.files.example/ https://cdn.example/ https://evilcdn.example/
			https://files.example.other.example/ https://files.example@other.example/ https://u@files.example/ https://nas.example/ file:///a`,
	} {
		for address := range strings.FieldsSeq(addresses) {
			parsed, err := url.Parse(address)
			if err != nil || (f.check(parsed) == nil) != want {
				t.Errorf("%s: allowed should be %v (%v)", address, want, err)
			}
		}
	}
}
