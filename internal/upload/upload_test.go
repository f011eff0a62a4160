package upload

import (
	"net/http"
	"net/http/httptest"
	"net/url"
	"strings"
	"testing"
	"time"

	"gangway/internal/fault"
	"gangway/internal/platform/outbound"
)

// These addresses are only judged. Nothing is sent to them.
func TestHostRules(t *testing.T) {
	f := New([]string{"Files.example", "*.cdn.example", "nas.example:8443", "[2001:db8::1]:8443"})
	for want, addresses := range map[bool]string{
		true: "https://files.example/a https://FILES.example:443/a https://a.b.cdn.example/ https://nas.example:8443/a https://[2001:db8::1]:8443/",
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

func TestAFailureNamesItsCause(t *testing.T) {
	stalling := httptest.NewTLSServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.URL.Path == "/body" {
			w.(http.Flusher).Flush()
		}
		<-r.Context().Done()
	}))
	defer stalling.Close()
	impatient := stalling.Client()
	impatient.Timeout = 200 * time.Millisecond
	for _, c := range []struct {
		web        *http.Client
		path, want string
	}{{outbound.Client(timeout, nil), "/", "private address"}, {impatient, "/", "more than 200ms"}, {impatient, "/body", "more than 200ms"}} {
		f := Fetcher{hosts: []string{stalling.Listener.Addr().String()}, web: c.web}
		if _, err := f.Fetch(t.Context(), stalling.URL+c.path, 1); err == nil || !strings.Contains(fault.From(err).Message, c.want) {
			t.Errorf("%s: want %q, got %v", c.path, c.want, err)
		}
	}
}
