package oauth

import (
	"strings"
	"testing"
)

func FuzzRedirectsDifferOnlyInALoopbackPort(f *testing.F) {
	f.Add("http://127.0.0.1/cb", "http://127.0.0.1:5000/cb")
	f.Add("http://[::1]:1/cb?a=b", "http://[::1]:2/cb?a=b")
	f.Add("https://app.example/cb", "https://app.example:8443/cb")
	s := &Server{}
	f.Fuzz(func(t *testing.T, registered, asked string) {
		a, err := s.parseRedirect(registered)
		if err != nil {
			return
		}
		if targets := formTargets(a); strings.ContainsAny(targets, ";,'\"\r\n") {
			t.Fatalf("%q adds to the security policy: %q", registered, targets)
		}
		b, err := s.parseRedirect(asked)
		if err == nil && sameRedirect(registered, asked) && (a.Scheme != b.Scheme || a.Hostname() != b.Hostname() || a.RequestURI() != b.RequestURI() || a.Port() != b.Port() && !isLoopback(a)) {
			t.Fatalf("%q passes for %q", asked, registered)
		}
	})
}
