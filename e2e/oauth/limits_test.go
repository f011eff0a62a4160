//go:build hosts

package oauth_test

import (
	"net/http"
	"strconv"
	"strings"
	"testing"
	"time"

	"gangway/e2e/harness"
)

func TestGuessingDoesNotKeepTheHolderOut(t *testing.T) {
	s := newSite(t, "max_failed_logins = 3")
	sites := []*site{s, s.twin()}
	form := s.register(nil).authorizeURL()
	var cookie string
	for range 5 { // Successes do not count.
		known := s.post(form, login(" "+strings.ToUpper(account), password)).expect(303).Cookies()[0]
		cookie = known.Name + "=" + known.Value
	}
	for _, name := range []string{account, "nobody"} {
		guesses := together(10, func(i int) response {
			return sites[i%2].post(form, login(name, "guess"), "X-Forwarded-For", "192.0.2."+strconv.Itoa(i))
		})
		if len(withStatus(guesses, 403)) != 3 || len(withStatus(guesses, 429)) != 7 {
			t.Fatalf("%s: %d of 10 guesses were tried", name, len(withStatus(guesses, 403)))
		}
	}
	s.post(form, login(strings.ToUpper(account), password)).stays(429, "Too many failed sign-ins")
	s.post(form, login(account, password), "Cookie", cookie+"0").expect(429)
	sites[1].post(form, login(account, password), "Cookie", cookie).outcome()
	for _, status := range []int{403, 403, 403, 429} {
		s.post(form, login(account, "guess"), "Cookie", cookie).expect(status)
	}
	s.withPassword("account", "rotate-password", account, "--password-stdin")
	s.post(form, login(account, password)).outcome()
}

func TestLimitsEndWhileTheyAreStillBeingHit(t *testing.T) {
	t.Parallel()
	s := newSite(t, "max_failed_logins = 1\nmax_registrations = 2\nlimit_seconds = 4")
	form := s.register(nil).authorizeURL()
	s.register(nil)
	s.tryRegister(nil).refused(429, "temporarily_unavailable")
	s.post(form, login(account, "guess")).expect(403)
	if wait, _ := strconv.Atoi(s.post(form, login(account, password)).expect(429).Header.Get("Retry-After")); wait < 1 || wait > 4 {
		t.Fatalf("Retry-After is %d", wait)
	}
	harness.Eventually(t, "the limit on sign-ins ends", func() bool {
		time.Sleep(200 * time.Millisecond)
		return s.post(form, login(account, password)).StatusCode == http.StatusSeeOther
	})
	s.register(nil)
}

func TestRegistrationsBehindAProxy(t *testing.T) {
	s := newSite(t, "max_registrations = 1")
	for _, sent := range []struct {
		chain  string
		status int
	}{
		{"192.0.2.1", 201},
		{"192.0.2.9, 192.0.2.1", 429}, // Only the last is the proxy's word.
		{"192.0.2.1:4000", 429},
		{"2001:db8::1", 201},
		{"2001:db8::2", 429},
		{"nonsense", 201},
		{"", 429},
		{"192.0.2.2", 201},
		{"192.0.2.3", 429}, // The limit on all of them.
	} {
		r := s.send(http.MethodPost, "/oauth/register", `{"redirect_uris":["`+callback+`"]}`, "X-Forwarded-For", sent.chain)
		if r.StatusCode != sent.status {
			t.Errorf("%q gave %d, want %d", sent.chain, r.StatusCode, sent.status)
		}
	}
}
