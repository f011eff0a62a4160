//go:build hosts

package oauth_test

import (
	"strings"
	"sync"
	"testing"
	"time"
)

// together runs n requests at once.
func together(n int, request func(i int) response) []response {
	responses := make([]response, n)
	var group sync.WaitGroup
	for i := range n {
		group.Go(func() { responses[i] = request(i) })
	}
	group.Wait()
	return responses
}

func withStatus(responses []response, status int) (chosen []response) {
	for _, r := range responses {
		if r.StatusCode == status {
			chosen = append(chosen, r)
		}
	}
	return chosen
}

func TestRefreshRaceAcrossProcesses(t *testing.T) {
	t.Parallel()
	const grace = 4 * time.Second
	s := newSite(t, "refresh_grace_seconds = 4")
	sites := []*site{s, s.twin()}
	a := s.register(nil)
	race := func(tokens response) []response {
		five := together(5, func(i int) response { return a.at(sites[i%2]).refresh(tokens) })
		for i, r := range five {
			sites[(i+1)%2].accepts(r.expect(200))
		}
		return five
	}
	first := a.signIn()
	five, calm, forked := race(first), race(a.signIn()), race(a.signIn())
	next := a.refresh(forked[0]).expect(200)
	time.Sleep(grace + 100*time.Millisecond)

	a.at(sites[1]).refresh(first).refused(400, "invalid_grant")
	for _, r := range five {
		s.rejects(r.field("access_token"))
		a.refresh(r).refused(400, "invalid_grant")
	}
	// The client may keep any one of the five, but only one.
	s.accepts(a.refresh(calm[3]).expect(200))
	a.refresh(forked[1]).refused(400, "invalid_grant")
	s.rejects(next.field("access_token"))
}

func TestCodeRaceHasOneWinnerAtMost(t *testing.T) {
	s := newSite(t, "")
	sites := []*site{s, s.twin()}
	a := s.register(nil)
	code := a.code()
	responses := together(8, func(i int) response { return a.at(sites[i%2]).redeem(code) })
	if len(withStatus(responses, 200)) != 1 || len(withStatus(responses, 400)) != 7 {
		t.Fatalf("%d of 8 got tokens", len(withStatus(responses, 200)))
	}
	s.rejects(withStatus(responses, 200)[0].field("access_token"))
}

func TestOnlyARealRefreshTokenRevokes(t *testing.T) {
	s := newSite(t, "refresh_grace_seconds = 0")
	a := s.register(nil)
	first := a.signIn()
	last := first
	for range 70 { // More than a grant keeps.
		last = a.refresh(last).expect(200)
	}
	s.register(nil).refresh(first).refused(400, "invalid_grant")
	access := last.field("access_token")
	for _, token := range []string{access, strings.Replace(access, "gwa_", "gwr_", 1)} {
		a.refresh(response{json: fields{"refresh_token": token}}).refused(400, "invalid_grant")
	}
	s.accepts(last)
	a.refresh(first).refused(400, "invalid_grant")
	s.rejects(access)
}

func TestRefreshAfterARestart(t *testing.T) {
	t.Parallel()
	s := newSite(t, "access_seconds = 3\ncode_seconds = 3")
	a := s.register(nil)
	tokens, code := a.signIn(), a.code()
	s.kill()
	time.Sleep(3 * time.Second)
	s = s.twin()
	s.rejects(tokens.field("access_token"))
	s.accepts(a.at(s).refresh(tokens).expect(200))
	a.at(s).redeem(code).refused(400, "invalid_grant")
}

func TestRefreshLifetimes(t *testing.T) {
	t.Parallel()
	a := newSite(t, "refresh_idle_seconds = 4\nrefresh_total_seconds = 7").register(nil)
	idle, busy := a.signIn(), a.signIn()
	began := time.Now()
	at := func(milliseconds time.Duration) { time.Sleep(time.Until(began.Add(milliseconds * time.Millisecond))) }
	at(2000)
	busy = a.refresh(busy).expect(200)
	at(4100)
	busy = a.refresh(busy).expect(200)
	a.refresh(idle).refused(400, "invalid_grant")
	at(7100)
	a.refresh(busy).refused(400, "invalid_grant")
}
