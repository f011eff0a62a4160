package link

import (
	"context"
	"crypto/ed25519"
	"crypto/rand"
	"encoding/json"
	"log/slog"
	"maps"
	"slices"
	"sync"
	"time"

	"gangway/internal/dispatch"
	"gangway/internal/fault"
	"gangway/internal/policy"
)

const reasonStranger = "gateway_key"

// login is an account in one of its epochs.
type login struct {
	Account string `json:"account"`
	Epoch   uint64 `json:"epoch"`
}

type loginState int

const (
	// A login is unknown again once it is refused.
	unknown loginState = iota
	asking
	confirmed
)

// verifier decides which calls a machine takes. It outlasts each link.
type verifier struct {
	folder *folder
	revoke func(context.Context, policy.Revocation) error
	log    *slog.Logger

	mu        sync.Mutex
	enrolment enrolment
	guard     replayGuard
	logins    map[login]loginState
	// revoked logins may still have work running.
	revoked []login
}

func newVerifier(f *folder, e enrolment, revoke func(context.Context, policy.Revocation) error, log *slog.Logger) *verifier {
	v := &verifier{folder: f, enrolment: e, revoke: revoke, log: log, logins: map[login]loginState{}, revoked: e.Revoked}
	v.guard.latest, v.guard.rememberUntil = f.latest(), f.setLatest
	for _, l := range e.Logins {
		v.logins[l] = confirmed
	}
	return v
}

// admit asks the gateway before it refuses for a key, a time or an account that it may not know yet.
func (v *verifier) admit(ctx context.Context, a *asker, call []byte, head callHead, request *dispatch.Request, arrived time.Time) error {
	if !await(ctx, a.ready) {
		return unconfirmed()
	}
	signed := digest(forCall, call[ed25519.SignatureSize:])
	doubt, err := v.check(signed, call[:ed25519.SignatureSize], head, arrived)
	if doubt && await(ctx, a.ask()) {
		_, err = v.check(signed, call[:ed25519.SignatureSize], head, arrived)
	}
	if err != nil {
		v.log.Warn("a call was refused", "reason", fault.From(err).Details.Reason, "error", err)
		return err
	}
	// Whatever a gateway signs, its caller is nobody at this machine.
	if request.Caller.Remote = true; head.Caller.Account == "" || head.Caller.Account == policy.LocalAccount {
		return fault.New(fault.AuthorizationDenied, "local_account", "A gateway cannot call as the machine's own user.").WithHint("Log in with an account.")
	}
	return v.confirm(ctx, a, login{head.Caller.Account, head.Caller.Epoch})
}

func (v *verifier) check(signed, signature []byte, head callHead, arrived time.Time) (doubt bool, err error) {
	v.mu.Lock()
	key := v.enrolment.Key
	v.mu.Unlock()
	if !verify(key, signed, signature) {
		return true, fault.New(fault.AuthenticationFailed, "bad_signature", "The call does not bear the gateway's signature.").
			WithHint("Send it again: the key may just have been rotated.").WithRetry(true)
	}
	v.mu.Lock()
	defer v.mu.Unlock()
	if head.Machine != v.enrolment.Machine.ID {
		return false, fault.New(fault.AuthenticationFailed, "wrong_machine", "The call was signed for another machine.").WithHint("Check list_machines.")
	}
	if !v.guard.timely(head, arrived) {
		return true, fault.New(fault.Timeout, "call_expired", "The call reached the machine too long after it was signed.").
			WithHint("Send it again. If that fails too, the gateways' clocks disagree.")
	}
	return false, v.guard.spend(head)
}

// confirm has a login on record before its first call runs, so that a later revocation finds it.
func (v *verifier) confirm(ctx context.Context, a *asker, l login) error {
	v.mu.Lock()
	v.logins[l] = max(v.logins[l], asking)
	state := v.stateOf(l)
	v.mu.Unlock()
	if state == confirmed {
		return nil
	}
	await(ctx, a.ask())
	v.mu.Lock()
	defer v.mu.Unlock()
	switch v.stateOf(l) {
	case confirmed:
		return nil
	case asking:
		return unconfirmed()
	default:
		return fault.New(fault.AuthorizationDenied, "access_revoked", "This account's access to the machine was changed or taken away.").
			WithHint("Log in again, or ask the owner.")
	}
}

// stateOf holds a new login back while its account's old work is being stopped, which would take the new with it.
func (v *verifier) stateOf(l login) loginState {
	if slices.ContainsFunc(v.revoked, func(old login) bool { return old.Account == l.Account }) {
		return min(v.logins[l], asking)
	}
	return v.logins[l]
}

func unconfirmed() *fault.Error {
	return fault.New(fault.Unavailable, "records", "The machine could not confirm the call with its gateway.").WithHint("Send it again in a moment.")
}

func (v *verifier) question() (question, []login) {
	v.mu.Lock()
	defer v.mu.Unlock()
	asked, logins := question{Challenge: rand.Text()}, slices.Collect(maps.Keys(v.logins))
	for _, l := range logins {
		asked.Accounts = append(asked.Accounts, l.Account)
	}
	slices.Sort(asked.Accounts)
	asked.Accounts = slices.Compact(asked.Accounts)
	return asked, logins
}

// learn takes in the answer to a question about these logins.
func (v *verifier) learn(answer []byte, asked question, logins []login) error {
	v.mu.Lock()
	defer v.mu.Unlock()
	var told standing
	signature, body := answer[:min(len(answer), ed25519.SignatureSize)], answer[min(len(answer), ed25519.SignatureSize):]
	if json.Unmarshal(body, &told) != nil {
		return violation("the answer is malformed")
	}
	key := follow(v.enrolment.Key, told.Handovers)
	if !verify(key, digest(forStanding, body), signature) || told.Machine != v.enrolment.Machine.ID || told.Challenge != asked.Challenge {
		return fault.New(fault.AuthenticationFailed, reasonStranger, "The gateway does not hold the key that this machine enrolled with.").
			WithHint("Check the URL. If the gateway lost its state, enrol again with a new join token.")
	}
	changed := !key.Equal(v.enrolment.Key)
	v.enrolment.Key = key
	v.guard.setClock(told.Clock)
	for _, l := range logins {
		epoch, allowed := told.Epochs[l.Account]
		was := v.logins[l]
		if allowed && epoch <= l.Epoch {
			v.logins[l], changed = confirmed, changed || was != confirmed
			continue
		}
		if delete(v.logins, l); was == confirmed {
			v.revoked, changed = append(v.revoked, l), true
		}
	}
	if changed {
		v.save()
	}
	return nil
}

// stopRevoked reports whether no revoked login has work left.
func (v *verifier) stopRevoked(ctx context.Context) bool {
	v.mu.Lock()
	revoked := slices.Clone(v.revoked)
	v.mu.Unlock()
	stopped := slices.DeleteFunc(revoked, func(l login) bool {
		err := v.revoke(ctx, policy.Revocation{Account: l.Account, Epoch: l.Epoch + 1})
		if err != nil {
			v.log.Warn("the work of a revoked account was not stopped", "account", l.Account, "error", err)
		} else {
			v.log.Info("stopped the work of a revoked account", "account", l.Account)
		}
		return err != nil
	})
	v.mu.Lock()
	defer v.mu.Unlock()
	if len(stopped) > 0 {
		v.revoked = slices.DeleteFunc(v.revoked, func(l login) bool { return slices.Contains(stopped, l) })
		v.save()
	}
	return len(v.revoked) == 0
}

// save may fail, as on a full disk, and all still holds until a restart.
func (v *verifier) save() {
	v.enrolment.Logins, v.enrolment.Revoked = nil, v.revoked
	for l, state := range v.logins {
		if state == confirmed {
			v.enrolment.Logins = append(v.enrolment.Logins, l)
		}
	}
	if err := v.folder.write(enrolmentFile, v.enrolment); err != nil {
		v.log.Warn("the link's state was not saved", "error", err)
	}
}
