package lease

import "context"

// DropClaims ends the claims of the chosen accounts or calls.
func (l *Leases) DropClaims(ctx context.Context, chosen func(account, callID string) bool) error {
	return l.edit(ctx, true, func(e *edit) error {
		for _, claim := range e.Present {
			if !chosen(claim.Account, claim.CallID) {
				continue
			}
			if err := e.drop(claim.Token, revoked); err != nil {
				return err
			}
		}
		return nil
	})
}
