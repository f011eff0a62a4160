package lease

import "context"

// Admit lets this process go on writing under the lease, for a worker whose tools it serves.
func (h *Held) Admit() { h.leases.admitted.Store(h.Token, true) }

// Revoke ends a holder's leases that no job stands behind, even while their process lives.
func (l *Leases) Revoke(ctx context.Context, holder string) error {
	leases, err := l.ledger.Leases(ctx, false)
	for _, lease := range leases {
		if err == nil && lease.Holder == holder && lease.Job == "" {
			err = l.drop(ctx, lease.Token, revoked)
		}
	}
	return err
}
