package link

import (
	"bytes"
	"errors"
	"slices"
	"testing"
	"time"

	"gangway/internal/fault"
	"gangway/internal/policy"
)

func TestOnlyAFreshSignedCallRuns(t *testing.T) {
	bubble(t, func(t *testing.T) {
		f := newFleet(t)
		peer, _ := f.link()
		time.Sleep(4 * time.Minute)
		request := writeBy("ada", 1)
		call := f.keys.Sign(machineID, request)
		f.expect(peer, bytes.Replace(call, []byte(`"path":"a"`), []byte(`"path":"b"`), 1), "bad_signature")
		f.expect(peer, bytes.Replace(call, []byte(`"edit"`), []byte(`"full"`), 1), "bad_signature")
		f.expect(peer, NewKeyring().Sign(machineID, request), "bad_signature")
		f.expect(peer, encodeCall(callHead{Machine: machineID}, request), "bad_signature")
		f.expect(peer, call[:70], "bad_call")
		f.expect(peer, nil, "bad_call")
		f.expect(peer, f.keys.Sign("machine_b", request), "wrong_machine")
		f.expect(peer, f.keys.Sign(machineID, writeBy(policy.LocalAccount, 1)), "local_account")
		f.expect(peer, call, "")
		f.expect(peer, call, "call_replayed")
		for skew, want := range map[time.Duration]string{-125 * time.Second: "call_expired", -time.Minute: "", 55 * time.Second: "", 65 * time.Second: "call_expired"} {
			f.expect(peer, f.keys.signAt(time.Now().Add(skew), machineID, request), want)
		}
	})
}

func TestNoCallRunsAgainAfterARestart(t *testing.T) {
	bubble(t, func(t *testing.T) {
		f := newFleet(t)
		peer, served := f.link()
		// Its gateway's clock is ahead of the one that holds the link.
		call := f.keys.signAt(time.Now().Add(3*time.Second), machineID, writeBy("ada", 1))
		f.expect(peer, call, "")
		peer.Close()
		<-served
		peer, served = f.link()
		f.expect(peer, call, "call_replayed")
		peer.Close()
		<-served
		f.restart()
		peer, _ = f.link()
		f.expect(peer, call, "call_too_old")
		time.Sleep(4 * time.Second)
		f.expect(peer, f.keys.Sign(machineID, writeBy("ada", 1)), "")
	})
}

func TestTheGuardForgetsSafelyAndGoesByTheGatewaysClock(t *testing.T) {
	g := replayGuard{rememberUntil: func(int64) error { return nil }}
	callAt := func(issued int64) callHead {
		return callHead{Nonce: appendHeader(make([]byte, 7), 0, uint32(issued), 0), Issued: issued, Expires: issued + callLife.Microseconds()}
	}
	// This machine's own date is years off.
	start := time.Now().AddDate(5, 0, 0).UnixMicro()
	g.setClock(start)
	for i := range int64(3 * generationSize) {
		check(t, g.spend(callAt(start+i)))
	}
	if held := len(g.young.nonces) + len(g.old.nonces); held > 2*generationSize || !g.timely(callAt(start), time.Now()) {
		t.Fatalf("%d nonces are held, or the call is not timely", held)
	}
	for i := range int64(3 * generationSize) {
		if g.spend(callAt(start+i)) == nil {
			t.Fatalf("call %d ran twice", i)
		}
	}
	corrected := time.Now().UnixMicro()
	g.setClock(corrected)
	check(t, g.spend(callAt(corrected+maxSkew.Microseconds()+1)))
}

func TestAMachineFollowsRotatedKeys(t *testing.T) {
	bubble(t, func(t *testing.T) {
		f := newFleet(t)
		peer, served := f.link()
		first := f.keys
		// Nobody tells the machine of this one.
		f.change(func() { f.keys = f.keys.Rotate() })
		f.expect(peer, f.keys.Sign(machineID, writeBy("ada", 1)), "")
		f.expect(peer, first.Sign(machineID, writeBy("ada", 1)), "bad_signature")
		peer.Close()
		<-served

		f.change(func() { f.keys = f.keys.Rotate().Rotate() })
		f.restart()
		peer, served = f.link()
		f.expect(peer, f.keys.Sign(machineID, writeBy("ada", 1)), "")
		peer.Close()
		<-served

		// A retired key hands over to nobody.
		f.restart()
		f.change(func() { f.keys = first.Rotate() })
		_, served = f.link()
		if err := <-served; fault.From(err).Details.Reason != reasonStranger {
			t.Fatal(err)
		}
	})
}

func TestRevocationsStopWork(t *testing.T) {
	bubble(t, func(t *testing.T) {
		f := newFleet(t)
		expectRevoked := func(want ...policy.Revocation) {
			t.Helper()
			time.Sleep(time.Second)
			f.change(func() {
				if !slices.Equal(f.revoked, want) {
					t.Errorf("revoked %v, want %v", f.revoked, want)
				}
				f.revoked = nil
			})
		}
		peer, served := f.link()
		f.expect(peer, f.keys.Sign(machineID, writeBy("ada", 1)), "")
		f.expect(peer, f.keys.Sign(machineID, writeBy("bob", 1)), "")
		f.expect(peer, f.keys.Sign(machineID, writeBy("eve", 1)), "access_revoked")
		expectRevoked()

		f.change(func() { f.epochs["ada"] = 2 })
		peer.Changed()
		expectRevoked(policy.Revocation{Account: "ada", Epoch: 2})
		f.expect(peer, f.keys.Sign(machineID, writeBy("ada", 1)), "access_revoked")
		f.expect(peer, f.keys.Sign(machineID, writeBy("ada", 2)), "")

		// Records that cannot be read revoke nobody and cut no link.
		f.change(func() { f.broken = errors.New("no quorum") })
		peer.Changed()
		expectRevoked()
		f.expect(peer, f.keys.Sign(machineID, writeBy("ada", 2)), "")
		f.expect(peer, f.keys.Sign(machineID, writeBy("ada", 3)), "records")
		peer.Close()
		<-served

		f.change(func() { f.broken, f.epochs = nil, map[string]uint64{"ada": 2} })
		f.restart()
		peer, _ = f.link()
		expectRevoked(policy.Revocation{Account: "bob", Epoch: 2})
		f.change(func() { f.epochs["bob"] = 1 })
		f.expect(peer, f.keys.Sign(machineID, writeBy("bob", 1)), "")

		f.change(func() { f.broken = ErrUnknownMachine })
		peer.Changed()
		if <-peer.Done(); !errors.Is(peer.Err(), ErrUnknownMachine) {
			t.Error(peer.Err())
		}
	})
}

func TestANewLoginWaitsUntilTheOldOnesWorkIsStopped(t *testing.T) {
	bubble(t, func(t *testing.T) {
		f := newFleet(t)
		peer, _ := f.link()
		f.expect(peer, f.keys.Sign(machineID, writeBy("ada", 1)), "")
		f.change(func() { f.epochs["ada"] = 2 })
		f.expect(peer, f.keys.Sign(machineID, writeBy("ada", 2)), "")
		f.change(func() {
			if len(f.revoked) != 1 {
				t.Errorf("the call ran after %d revocations", len(f.revoked))
			}
		})
	})
}
