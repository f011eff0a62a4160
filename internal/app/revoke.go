package app

import (
	"context"
	"errors"
	"time"

	"gangway/internal/identity"
	"gangway/internal/policy"
	"gangway/internal/task"
)

// Revoke ends an account's calls in this process, and stops all its work on
// this machine. It bars no later call: that is for whoever authenticates it.
func (a *App) Revoke(ctx context.Context, revocation policy.Revocation) error {
	return errors.Join(
		a.Dispatcher.EndCalls(ctx, revocation),
		a.stopWork(ctx, func(account, _ string) bool { return account == revocation.Account }),
		a.Approvals.Withdraw(ctx, revocation.Account))
}

// SettleRevocations carries out those of this state directory's accounts that
// no process has finished, so one that was interrupted is not forgotten.
func (a *App) SettleRevocations(ctx context.Context) error {
	store := a.Ledger.Identity()
	stopped := identity.NewTable[uint64](store, "stopped")
	revocations, failures := identity.NewDirectory(store).Revocations(ctx)
	for _, revocation := range revocations {
		epoch, _, _ := stopped.Get(ctx, revocation.Account) // In doubt, the work is stopped again.
		if epoch >= revocation.Epoch {
			continue
		}
		err := a.Revoke(ctx, revocation)
		if err == nil {
			_, err = stopped.Put(ctx, revocation.Account, revocation.Epoch, identity.Any, time.Time{})
		}
		failures = errors.Join(failures, err)
	}
	return failures
}

func (a *App) stopWork(ctx context.Context, chosen func(account, callID string) bool) error {
	// Tasks go first, as they wind their own jobs down in good order.
	tasksFailure := a.Tasks.StopWork(ctx, func(by task.Asker) bool { return chosen(by.Account, by.CallID) })
	jobs, failures := a.Jobs.Active(ctx, nil)
	for _, j := range jobs {
		if chosen(j.Authority.Account, j.CallID) {
			// Finally steps are the account's commands too.
			_, err := a.Jobs.Abort(ctx, j)
			failures = errors.Join(failures, err)
		}
	}
	return errors.Join(tasksFailure, failures, a.Chat.StopWork(chosen), a.Leases.DropClaims(ctx, chosen))
}

// accounts tells dispatch of the changes that other processes make to this
// state directory's accounts. Those of a gateway's arrive through Revoke.
type accounts struct {
	app       *App
	directory *identity.Directory
}

func (s accounts) Revoked(ctx context.Context, caller policy.Caller) bool {
	revoked, err := s.directory.Revoked(ctx, caller)
	if err != nil {
		s.app.Log.Debug("an account could not be checked", "account", caller.Account, "error", err)
	}
	return revoked
}

func (s accounts) StopCall(ctx context.Context, id string) {
	if err := s.app.stopWork(ctx, func(_, callID string) bool { return callID == id }); err != nil {
		s.app.Log.Warn("the work of a revoked account was not stopped", "call", id, "error", err)
	}
}
