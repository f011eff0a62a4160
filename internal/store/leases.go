package store

import (
	"context"
	"database/sql"
	"time"

	"gangway/internal/ident"
	"gangway/internal/policy"
)

// Lease is a hold on a folder or a file.
type Lease struct {
	// Token grows with each lease, and is never used twice.
	Token int64
	// Advisory leases stop no write.
	Advisory bool
	// Path is absolute, and covers all that is below it.
	Path   string
	Holder string
	// Job, if set, keeps the lease for as long as any of its processes may run.
	Job string
	// HandedOver says that the job was seen to start.
	HandedOver bool
	CallID     string
	Span       ident.Span
	// BootID is the process that made a claim, until that ends. Stale says that it died.
	BootID string
	Stale  bool
	policy.Authority
	// ExpiresAt is zero for a lease that time does not end.
	CreatedAt, ExpiresAt time.Time
}

const leaseColumns = `token, advisory, path, holder, job_id, handed_over, call_id, account, profile, workspace, created_at, expires_at, span, boot_id, stale`

const selectLeases = `SELECT ` + leaseColumns + ` FROM leases WHERE advisory = ? AND (expires_at IS NULL OR expires_at > ?) ORDER BY token`

func scanLease(rows *sql.Rows) (Lease, error) {
	var l Lease
	var created int64
	var expires sql.NullInt64
	err := rows.Scan(&l.Token, &l.Advisory, &l.Path, &l.Holder, &l.Job, &l.HandedOver, &l.CallID, &l.Account, &l.Profile, &l.Workspace, &created, &expires,
		(*spanColumn)(&l.Span), &l.BootID, &l.Stale)
	if l.CreatedAt = time.UnixMilli(created); expires.Valid {
		l.ExpiresAt = time.UnixMilli(expires.Int64)
	}
	return l, err
}

// Leases lists the unexpired leases of one kind, oldest first.
func (l *Ledger) Leases(ctx context.Context, advisory bool) ([]Lease, error) {
	return collect(ctx, l, scanLease, selectLeases, advisory, time.Now().UnixMilli())
}

// LeaseEdit changes leases inside one transaction.
type LeaseEdit struct {
	// Present are the unexpired leases of the kind that is being edited.
	Present []Lease
	// Expired are those that this edit has dropped for their age.
	Expired []Lease
	ctx     context.Context
	tx      *sql.Tx
}

// EditLeases runs edit while no other process can change a lease. An error undoes all that it did.
func (l *Ledger) EditLeases(ctx context.Context, advisory bool, edit func(LeaseEdit) error) error {
	return l.write(ctx, survivesPowerLoss, func(tx *sql.Tx) (err error) {
		now := time.Now().UnixMilli()
		e := LeaseEdit{ctx: ctx, tx: tx}
		if e.Expired, err = leasesIn(ctx, tx, `DELETE FROM leases WHERE expires_at <= ? RETURNING `+leaseColumns, now); err != nil {
			return err
		}
		if e.Present, err = leasesIn(ctx, tx, selectLeases, advisory, now); err != nil {
			return err
		}
		return edit(e)
	})
}

func leasesIn(ctx context.Context, tx *sql.Tx, query string, args ...any) (found []Lease, err error) {
	rows, err := tx.QueryContext(ctx, query, args...)
	if err != nil {
		return nil, err
	}
	defer rows.Close()
	for rows.Next() {
		lease, err := scanLease(rows)
		if err != nil {
			return nil, err
		}
		found = append(found, lease)
	}
	return found, rows.Err()
}

// HasExpiredLeases reports whether an edit would find any.
func (l *Ledger) HasExpiredLeases(ctx context.Context) (has bool, err error) {
	err = l.read(ctx, func(db *sql.DB) error {
		return db.QueryRowContext(ctx, `SELECT EXISTS (SELECT 1 FROM leases WHERE expires_at <= ?)`, time.Now().UnixMilli()).Scan(&has)
	})
	return has, err
}

// Disown parts a process from its claims, which last until they expire. They are stale if it died.
func (e LeaseEdit) Disown(bootID string, died bool) ([]Lease, error) {
	return leasesIn(e.ctx, e.tx, `UPDATE leases SET boot_id = '', stale = ? WHERE boot_id = ? RETURNING `+leaseColumns, died, bootID)
}

// Add records a lease and returns its token.
func (e LeaseEdit) Add(l Lease) (token int64, err error) {
	err = e.tx.QueryRowContext(e.ctx, `
		INSERT INTO leases (advisory, path, holder, job_id, call_id, account, profile, workspace, created_at, expires_at, span, boot_id)
		VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?) RETURNING token`,
		l.Advisory, l.Path, l.Holder, l.Job, l.CallID, l.Account, l.Profile, l.Workspace, time.Now().UnixMilli(),
		sql.NullInt64{Int64: l.ExpiresAt.UnixMilli(), Valid: !l.ExpiresAt.IsZero()}, spanColumn(l.Span), l.BootID).Scan(&token)
	return token, err
}

// HandOver notes that a lease's job has started.
func (e LeaseEdit) HandOver(token int64) error {
	_, err := e.tx.ExecContext(e.ctx, `UPDATE leases SET handed_over = 1 WHERE token = ?`, token)
	return err
}

// Drop ends a lease. It goes by the token, so that a late release cannot end a later lease.
func (e LeaseEdit) Drop(token int64) error {
	_, err := e.tx.ExecContext(e.ctx, `DELETE FROM leases WHERE token = ?`, token)
	return err
}
