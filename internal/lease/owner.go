package lease

import (
	"context"
	"time"

	"gangway/internal/fault"
	"gangway/internal/job"
	"gangway/internal/policy"
	"gangway/internal/telemetry"
)

// Standing is a lease as the owner sees it.
type Standing struct {
	Token  int64     `json:"token"`
	Holder string    `json:"holder"`
	Path   string    `json:"path"`
	Job    string    `json:"job_id,omitempty"`
	Since  time.Time `json:"since"`
	// Doubt is empty while the holder is seen to run.
	Doubt string `json:"doubt,omitempty"`

	Span      telemetry.Span   `json:"-"`
	Authority policy.Authority `json:"-"`
}

// List returns the leases that stop writes, and ends those whose holders have stopped.
func (l *Leases) List(ctx context.Context) ([]Standing, error) {
	leases, err := l.ledger.Leases(ctx, false)
	list := []Standing{}
	for _, lease := range leases {
		if presence, why := l.presence(ctx, lease); presence == job.Present || presence == job.InDoubt {
			list = append(list, Standing{lease.Token, lease.Holder, lease.Path, lease.Job, lease.CreatedAt, why, lease.Span, lease.Authority})
		} else if err := l.drop(ctx, lease.Token, telemetry.Stale); err != nil {
			return nil, err
		}
	}
	return list, err
}

// Clear ends a holder's leases that are in doubt, on the owner's word that its processes have gone.
func (l *Leases) Clear(ctx context.Context, holder string) error {
	list, err := l.List(ctx)
	if err != nil {
		return err
	}
	err = fault.New(fault.NotFound, "lease_not_found", "%.64q holds no lease.", holder).WithHint("`gangway lease list` shows those that stop writes.")
	for _, lease := range list {
		if lease.Holder != holder {
			continue
		}
		if lease.Doubt == "" {
			return fault.New(fault.Conflict, "workspace_busy", "%s is still running.", holder).WithHint("End it with `gangway task cancel %s`.", holder)
		}
		if err = l.drop(ctx, lease.Token, revoked); err != nil {
			break
		}
	}
	return err
}
