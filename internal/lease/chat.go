package lease

import "context"

// ChatHolder is the name under which a chat agent holds claims.
func ChatHolder(agent string) string { return "chat:" + agent }

// UnclaimAll ends a holder's claims in every workspace, and counts them.
func (l *Leases) UnclaimAll(ctx context.Context, holder string) (count int, err error) {
	err = l.edit(ctx, true, func(e *edit) error {
		for _, claim := range e.Present {
			if claim.Holder != holder {
				continue
			}
			if err := e.drop(claim.Token, released); err != nil {
				return err
			}
			count++
		}
		return nil
	})
	return count, err
}
