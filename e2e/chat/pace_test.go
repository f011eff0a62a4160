//go:build hosts

package chat_test

import (
	"net/http"
	"slices"
	"sync"
	"testing"
	"time"

	"gangway/e2e/harness"
)

func TestBothCooldownsHoldAcrossProcesses(t *testing.T) {
	o := newOffice(t, "cooldown_seconds = 600\nagent_cooldown_seconds = 1800\n", "ada", "bo")
	other := o.another()
	o.initialize("ada", "ok")
	o.expectWait(other.initialize("bo", "cooldown"), 10*time.Minute)
	o.expectWait(other.send("ada", "Too soon", "cooldown"), 30*time.Minute)
	expect(t, other.agent("bo").HeldBy, "cooldown")

	o.pass(10 * time.Minute)
	o.expectWait(o.send("ada", "Too soon", "cooldown"), 20*time.Minute)
	other.initialize("bo", "ok")
	o.pass(20 * time.Minute)
	o.send("ada", "Now", "ok")
	o.expectRequests(3)
}

func TestEachCooldownIs20SecondsByDefault(t *testing.T) {
	for _, off := range (strs{"cooldown_seconds", "agent_cooldown_seconds"}) {
		t.Run("without "+off, func(t *testing.T) {
			o := newOffice(t, off+" = 0\n", "ada")
			before := time.Now()
			o.initialize("ada", "ok")
			after, until := time.Now(), o.send("ada", "Too soon", "cooldown").Until
			if until.Before(before.Add(20*time.Second)) || until.After(after.Add(21*time.Second)) {
				t.Fatalf("sent at %v, and held until %v", before, until)
			}
		})
	}
}

func TestOfSendsAtOnceOnlyOneGoes(t *testing.T) {
	names := strs{"ada", "bo", "cy", "di"}
	o := newOffice(t, longCooldowns, names...)
	servers, statuses := []*office{o, o.another()}, make(strs, len(names))
	var all sync.WaitGroup
	for i, name := range names {
		all.Go(func() { statuses[i] = servers[i%2].Call("initialize_agent", args{"name": name}).Field("status") })
	}
	all.Wait()
	if slices.Sort(statuses); !slices.Equal(statuses, strs{"cooldown", "cooldown", "cooldown", "ok"}) {
		t.Fatal(statuses)
	}
	o.expectRequests(1)
}

func TestAnAcceptedMessageWaitsOutTheCooldownOfItsIntroduction(t *testing.T) {
	o := newOffice(t, longCooldowns, "ada")
	o.post("ada", "Hello")
	harness.Eventually(t, "ada is initialized", func() bool { return o.agent("ada").Initialized })
	o.message("read_agent_reply", args{"name": "ada", "wait_ms": 300}, "initializing")
	o.expectRequests(1)
	o.pass(10 * time.Minute)
	expect(t, o.reply("ada", "ok").Reply, "Re: Hello")
}

func TestRateLimitsHaltEveryoneForLongerEachTime(t *testing.T) {
	o := newOffice(t, noCooldowns, "ada", "bo")
	servers := []*office{o, o.another()}
	o.limit()
	for i, minutes := range []time.Duration{5, 10, 20, 30, 30} {
		o.expectWait(servers[i%2].initialize("ada", "rate_limited"), minutes*time.Minute)
		o.pass((minutes - 2) * time.Minute)
		o.expectWait(servers[1-i%2].send("bo", "Hello", "rate_limited"), 2*time.Minute)
		o.pass(2 * time.Minute)
		o.expectRequests(i + 1)
	}
	o.a32.OnSend(obliging)
	o.initialize("bo", "ok")
	o.limit()
	o.expectWait(o.send("bo", "Hello", "rate_limited"), 5*time.Minute)
	o.expectRequests(7)
}

func TestAServiceThatAsksForLongerGetsIt(t *testing.T) {
	o := newOffice(t, noCooldowns, "ada")
	for want, refusal := range map[time.Duration]answer{
		time.Hour:          {RetryAfter: "3600", RetryAfterSeconds: 10},
		2 * time.Hour:      {RetryAfter: "10", RetryAfterSeconds: 7200},
		7 * 24 * time.Hour: {RetryAfterSeconds: 1e300},
	} {
		refusal.Status = http.StatusTooManyRequests
		o.answerWith(refusal)
		o.expectWait(o.initialize("ada", "rate_limited"), want)
		o.pass(want)
	}
}

func TestMessagesLimitedTogetherTakeOneStepEvenWithNoServer(t *testing.T) {
	o := newOffice(t, noCooldowns, "ada", "bo")
	release := o.stall(func(_, _ string) answer { return answer{Status: http.StatusTooManyRequests} })
	o.post("ada", "Hello")
	o.post("bo", "Hello")
	o.awaitRequests(2)
	harness.Check(t, o.Close())
	release()
	o = o.another()
	o.expectWait(o.reply("ada", "rate_limited"), 5*time.Minute)
	o.expectWait(o.reply("bo", "rate_limited"), 5*time.Minute)
	o.expectWait(o.initialize("ada", "rate_limited"), 5*time.Minute)
	o.expectRequests(2)
}

func TestAnOlderSuccessDoesNotResetTheBackoff(t *testing.T) {
	o := newOffice(t, noCooldowns, "ada", "bo")
	o.initialize("ada", "ok")
	answered := make(chan struct{})
	release := sync.OnceFunc(func() { close(answered) })
	defer release()
	o.a32.OnSend(func(tabID, _ string) answer {
		if tabID == o.tabs["bo"] {
			return answer{Status: http.StatusTooManyRequests}
		}
		<-answered
		return answer{Text: "At last"}
	})
	o.post("ada", "Think hard")
	o.awaitRequests(2)
	o.initialize("bo", "rate_limited")
	release()
	o.reply("ada", "ok")
	o.pass(5 * time.Minute)
	o.expectWait(o.initialize("bo", "rate_limited"), 10*time.Minute)
}
