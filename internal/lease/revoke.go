package lease

import (
	"context"

	"gangway/internal/store"
)

// DropClaims ends the claims of the chosen accounts or calls.
func (l *Leases) DropClaims(ctx context.Context, chosen func(account, callID string) bool) error {
	return l.ledger.EditLeases(ctx, true, func(e store.LeaseEdit) error {
		for _, claim := range e.Present {
			if !chosen(claim.Account, claim.CallID) {
				continue
			}
			if err := e.Drop(claim.Token); err != nil {
				return err
			}
		}
		return nil
	})
}
