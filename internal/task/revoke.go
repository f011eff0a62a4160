package task

import (
	"context"
	"errors"

	"gangway/internal/policy"
)

// StopWork cancels the ready and running tasks of the chosen askers, stops
// their merges, and takes back what they claimed. All that was written stays.
func (e *Engine) StopWork(ctx context.Context, chosen func(Asker) bool) error {
	const note = "The account's access changed."
	by := Actor{Caller: policy.Caller{Account: policy.LocalAccount, Profile: policy.Full}}
	tasks, failures := readable(e.Ledger.PendingTasks(ctx))
	for _, t := range tasks {
		own := chosen(Asker{t.Authority.Account, t.CallID})
		claimed := t.Claim != nil && chosen(Asker{Account: t.Claim.Account})
		if !own && !claimed && !chosen(t.MergeAsker) {
			continue
		}
		t, err := e.hold(ctx, t.ID, func(t *Task) error {
			if !own && !chosen(t.MergeAsker) {
				return nil
			}
			return e.stopMerge(ctx, t)
		})
		switch {
		case err != nil:
		case own && (t.Status == Ready || t.Status == Running):
			_, err = e.Cancel(ctx, by, Ref{ID: t.ID}, note)
		case claimed && t.Claimed():
			_, err = e.Recover(ctx, by, Ref{ID: t.ID}, note)
		}
		failures = errors.Join(failures, err)
	}
	return failures
}
