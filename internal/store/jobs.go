package store

import (
	"context"
	"database/sql"
	"time"

	"gangway/internal/ident"
	"gangway/internal/policy"
)

// Job is the record of one job.
type Job struct {
	// Seq orders jobs by their acceptance, and is never used twice.
	Seq    int64
	ID     string
	CallID string
	Span   ident.Span
	// TaskID is set for a run or a merge, and Shell for any other job.
	TaskID, Shell string
	policy.Authority
	Label string
	// Plan is false for a one-shot command.
	Plan bool
	// KeyHash and RequestHash are empty for a job with no idempotency key.
	KeyHash, RequestHash string
	CreatedAt            time.Time
	Status               string
	// Outcome is the job's outcome file, and empty until it has been taken in.
	Outcome     string
	FinishedAt  time.Time
	StoredBytes int64
	// Delivered says that a caller has been given the outcome.
	Delivered bool
}

const selectJobs = `SELECT seq, id, call_id, account, profile, workspace, label, key_hash, request_hash, created_at,
	status, coalesce(outcome, ''), coalesce(finished_at, 0), stored_bytes, delivered, is_plan, span, task_id, shell FROM jobs `

func scanJob(rows *sql.Rows) (Job, error) {
	var j Job
	var created, finished int64
	err := rows.Scan(&j.Seq, &j.ID, &j.CallID, &j.Account, &j.Profile, &j.Workspace, &j.Label, &j.KeyHash, &j.RequestHash, &created,
		&j.Status, &j.Outcome, &finished, &j.StoredBytes, &j.Delivered, &j.Plan, (*spanColumn)(&j.Span), &j.TaskID, &j.Shell)
	j.CreatedAt, j.FinishedAt = time.UnixMilli(created), time.UnixMilli(finished)
	return j, err
}

// AddJob records a job, unless another has its key under the same authority.
func (l *Ledger) AddJob(ctx context.Context, j Job) (added bool, err error) {
	level := survivesCrash
	if j.KeyHash != "" {
		// A key that a power cut erased would run its job a second time.
		level = survivesPowerLoss
	}
	err = l.write(ctx, level, func(tx *sql.Tx) error {
		result, err := tx.ExecContext(ctx, `
			INSERT INTO jobs (id, call_id, account, profile, workspace, label, key_hash, request_hash, created_at, status, is_plan, span, task_id, shell)
			VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?) ON CONFLICT DO NOTHING`,
			j.ID, j.CallID, j.Account, j.Profile, j.Workspace, j.Label, j.KeyHash, j.RequestHash, j.CreatedAt.UnixMilli(), j.Status, j.Plan,
			spanColumn(j.Span), j.TaskID, j.Shell)
		if err != nil {
			return err
		}
		rows, err := result.RowsAffected()
		added = rows == 1
		return err
	})
	return added, err
}

// Job returns one job, or ErrNotFound.
func (l *Ledger) Job(ctx context.Context, id string) (Job, error) {
	return l.oneJob(ctx, `WHERE id = ?`, id)
}

// JobByKey returns the job that holds a key under an authority, or ErrNotFound.
func (l *Ledger) JobByKey(ctx context.Context, keyHash string, under policy.Authority) (Job, error) {
	return l.oneJob(ctx, `WHERE key_hash != '' AND key_hash = ? AND account = ? AND profile = ? AND workspace = ?`,
		keyHash, under.Account, under.Profile, under.Workspace)
}

func (l *Ledger) oneJob(ctx context.Context, where string, args ...any) (Job, error) {
	return only(collect(ctx, l, scanJob, selectJobs+where, args...))
}

// JobsBefore returns the latest jobs with a lower Seq, newest first.
func (l *Ledger) JobsBefore(ctx context.Context, seq int64, onlyUnfinished bool, limit int) ([]Job, error) {
	where := `WHERE seq < ?`
	if onlyUnfinished {
		where += ` AND finished_at IS NULL`
	}
	return collect(ctx, l, scanJob, selectJobs+where+` ORDER BY seq DESC LIMIT ?`, seq, limit)
}

// FinishJob takes in a job's outcome. The first one stands. If all its processes
// have stopped, its leases end too, before retention can drop the proof of that.
func (l *Ledger) FinishJob(ctx context.Context, j Job, stopped bool) (first bool, released []Lease, err error) {
	err = l.write(ctx, survivesCrash, func(tx *sql.Tx) error {
		result, err := tx.ExecContext(ctx, `UPDATE jobs SET status = ?, outcome = ?, finished_at = ?, stored_bytes = ? WHERE finished_at IS NULL AND id = ?`,
			j.Status, j.Outcome, j.FinishedAt.UnixMilli(), j.StoredBytes, j.ID)
		if err != nil {
			return err
		}
		rows, err := result.RowsAffected()
		if first = rows == 1; err == nil && stopped {
			released, err = leasesIn(ctx, tx, `DELETE FROM leases WHERE job_id = ? RETURNING `+leaseColumns, j.ID)
		}
		return err
	})
	return first, released, err
}

// JobsStamp changes whenever a job is added, finished or dropped. It reads only indexes.
func (l *Ledger) JobsStamp(ctx context.Context) (stamp string, err error) {
	err = l.read(ctx, func(db *sql.DB) error {
		return db.QueryRowContext(ctx, `SELECT concat_ws(' ', (SELECT count(*) FROM jobs), (SELECT max(seq) FROM jobs),
			(SELECT count(*) FROM jobs WHERE finished_at IS NULL))`).Scan(&stamp)
	})
	return stamp, err
}

// MarkJobDelivered notes that a caller has been given a job's outcome.
func (l *Ledger) MarkJobDelivered(ctx context.Context, id string) error {
	return l.changeJobs(ctx, `UPDATE jobs SET delivered = 1 WHERE id = ?`, []string{id})
}

// MarkJobOutputDropped notes that jobs no longer take room on the disk.
func (l *Ledger) MarkJobOutputDropped(ctx context.Context, ids ...string) error {
	return l.changeJobs(ctx, `UPDATE jobs SET stored_bytes = 0 WHERE id = ?`, ids)
}

// DropJobs forgets jobs, and frees their keys.
func (l *Ledger) DropJobs(ctx context.Context, ids ...string) error {
	return l.changeJobs(ctx, `DELETE FROM jobs WHERE id = ?`, ids)
}

// changeJobs runs a statement for each id, which is its last parameter.
func (l *Ledger) changeJobs(ctx context.Context, statement string, ids []string, args ...any) error {
	return l.write(ctx, survivesCrash, func(tx *sql.Tx) error {
		for _, id := range ids {
			if _, err := tx.ExecContext(ctx, statement, append(args, id)...); err != nil {
				return err
			}
		}
		return nil
	})
}
