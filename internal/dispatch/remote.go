package dispatch

import (
	"context"
	"errors"
	"sync"
	"time"

	"gangway/internal/fault"
	"gangway/internal/policy"
	"gangway/internal/tool"
)

// lookEvery is how soon a call in flight hears of a revocation by another process.
const lookEvery = 250 * time.Millisecond

var errRevoked = errors.Join(errors.New("the account was revoked"), tool.ErrWithdrawn)

// Accounts is what the machine knows of remote callers.
type Accounts interface {
	// Revoked reports whether the caller's account has changed since it logged in.
	Revoked(context.Context, policy.Caller) bool
	// StopCall stops what one call has started.
	StopCall(ctx context.Context, callID string)
}

// flight is a remote call under way.
type flight struct {
	caller policy.Caller
	cancel context.CancelCauseFunc
	landed chan struct{}
}

type flights struct {
	mu  sync.Mutex
	all map[*flight]bool
}

// EndCalls cancels the calls that a revocation covers, and waits for them to
// return, so that none starts work after the account's work was stopped.
func (d *Dispatcher) EndCalls(ctx context.Context, revocation policy.Revocation) error {
	var ended []*flight
	d.flights.mu.Lock()
	for f := range d.flights.all {
		if f.caller.Account == revocation.Account && f.caller.Epoch < revocation.Epoch {
			f.cancel(errRevoked)
			ended = append(ended, f)
		}
	}
	d.flights.mu.Unlock()
	for _, f := range ended {
		select {
		case <-f.landed:
		case <-ctx.Done():
			return ctx.Err()
		}
	}
	return nil
}

// asCaller runs a call, and ends a remote one whose account is revoked meanwhile.
func (d *Dispatcher) asCaller(ctx context.Context, request Request, call *tool.Call, run func(context.Context, Request) error) error {
	if !request.Caller.Remote {
		return run(ctx, request)
	}
	request.Local = false
	if d.Approval.holdsCommands() {
		// A form would let the caller answer an agent past the person here.
		request.MayAsk, request.Answer = false, nil
	}
	lasting := context.WithoutCancel(ctx)
	ctx, cancel := context.WithCancelCause(ctx)
	f := &flight{request.Caller, cancel, make(chan struct{})}
	d.flights.mu.Lock()
	d.flights.all[f] = true
	d.flights.mu.Unlock()
	defer func() {
		d.flights.mu.Lock()
		delete(d.flights.all, f)
		d.flights.mu.Unlock()
		cancel(nil)
		close(f.landed)
	}()
	// A quick call never starts the watcher.
	defer time.AfterFunc(lookEvery, func() { d.watch(lasting, f) }).Stop()

	err := run(ctx, request)
	mayHaveChanged := d.changes(request.Tool)
	// The revoking process may have looked for work just before this call started some.
	if !errors.Is(context.Cause(ctx), errRevoked) && (!mayHaveChanged || !d.revoked(lasting, f.caller)) {
		return err
	}
	ended := fault.New(fault.AuthenticationFailed, "account_revoked", "The account was changed during this call, which ended its work.").
		WithHint("Log in again, and check what was done before repeating it.")
	if mayHaveChanged && d.Accounts != nil {
		d.Accounts.StopCall(lasting, call.ID)
	}
	ended.SideEffectsStarted = mayHaveChanged
	return ended
}

func (d *Dispatcher) revoked(ctx context.Context, caller policy.Caller) bool {
	return d.Accounts != nil && d.Accounts.Revoked(ctx, caller)
}

func (d *Dispatcher) watch(ctx context.Context, f *flight) {
	for !d.revoked(ctx, f.caller) {
		select {
		case <-f.landed:
			return
		case <-time.After(lookEvery):
		}
	}
	f.cancel(errRevoked)
}
