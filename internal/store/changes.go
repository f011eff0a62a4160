package store

import (
	"context"
	"database/sql"
	"time"

	"gangway/internal/ident"
	"gangway/internal/policy"
)

// ChangeStatus is how far a change to files got.
type ChangeStatus string

// A change that fails or is rolled back leaves no row.
const (
	// ChangeStaging has written nothing but spare files.
	ChangeStaging ChangeStatus = "staging"
	// ChangeSwapping has every spare file ready, and may have put some in place.
	ChangeSwapping ChangeStatus = "swapping"
	ChangeApplied  ChangeStatus = "applied"
	ChangeUndone   ChangeStatus = "undone"
)

// Finished reports whether the change was carried out in full.
func (s ChangeStatus) Finished() bool { return s == ChangeApplied || s == ChangeUndone }

// Change is one entry of the undo journal.
type Change struct {
	ID     string     `json:"change_id"`
	CallID string     `json:"call_id"`
	Span   ident.Span `json:"-"`
	Tool   string     `json:"tool"`
	policy.Authority
	Status ChangeStatus `json:"status"`
	// Undoes is the change that this one reverts, if any.
	Undoes      string    `json:"undoes,omitempty"`
	Undoable    bool      `json:"undoable"`
	Summary     string    `json:"summary"`
	StoredBytes int64     `json:"stored_bytes"`
	CreatedAt   time.Time `json:"created_at"`
}

// ChangeBody is the bulk of a change, in the journal's own format.
type ChangeBody struct{ Steps, Backup []byte }

// AddChange records a change before any of it is done.
func (l *Ledger) AddChange(ctx context.Context, c Change, body ChangeBody) error {
	return l.write(ctx, survivesPowerLoss, func(tx *sql.Tx) error {
		if _, err := tx.ExecContext(ctx, `INSERT INTO changes (`+changeColumns+`) VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)`,
			c.ID, c.CallID, c.Tool, c.Account, c.Profile, c.Workspace, c.Status, c.Undoes, c.Undoable, c.Summary,
			c.StoredBytes, c.CreatedAt.UnixMilli(), spanColumn(c.Span)); err != nil {
			return err
		}
		_, err := tx.ExecContext(ctx, `INSERT INTO change_bodies (id, steps, backup) VALUES (?, ?, ?)`, c.ID, body.Steps, body.Backup)
		return err
	})
}

// AdvanceChange sets a change's status. Applying an undo also marks what it
// undid, and what that had undone in turn.
func (l *Ledger) AdvanceChange(ctx context.Context, c Change, status ChangeStatus, flush bool) error {
	level := survivesCrash
	if flush {
		level = survivesPowerLoss
	}
	return l.write(ctx, level, func(tx *sql.Tx) error {
		_, err := tx.ExecContext(ctx, `UPDATE changes SET status = ? WHERE id = ?`, status, c.ID)
		if err != nil || status != ChangeApplied || c.Undoes == "" {
			return err
		}
		_, err = tx.ExecContext(ctx, `UPDATE changes SET status = iif(id = ?1, ?2, ?3)
			WHERE id IN (?1, (SELECT undoes FROM changes WHERE id = ?1))`, c.Undoes, ChangeUndone, ChangeApplied)
		return err
	})
}

// DropChange forgets a change.
func (l *Ledger) DropChange(ctx context.Context, id string) error {
	return l.write(ctx, survivesCrash, func(tx *sql.Tx) error {
		_, err := tx.ExecContext(ctx, `DELETE FROM changes WHERE id = ?`, id)
		return err
	})
}

// Change returns one change, or ErrNotFound.
func (l *Ledger) Change(ctx context.Context, id string) (Change, error) {
	return only(l.changesWhere(ctx, `id = ?`, id))
}

// ChangeBody returns the bulk of one change, or ErrNotFound.
func (l *Ledger) ChangeBody(ctx context.Context, id string) (ChangeBody, error) {
	var body ChangeBody
	err := l.read(ctx, func(db *sql.DB) error {
		return db.QueryRowContext(ctx, `SELECT steps, backup FROM change_bodies WHERE id = ?`, id).Scan(&body.Steps, &body.Backup)
	})
	return body, err
}

// RecentChanges returns the latest finished changes, newest first.
func (l *Ledger) RecentChanges(ctx context.Context, limit int) ([]Change, error) {
	return l.changesWhere(ctx, `+status IN (?, ?) ORDER BY seq DESC LIMIT ?`, ChangeApplied, ChangeUndone, limit)
}

// UnfinishedChanges returns the changes under way, or cut off by a crash.
func (l *Ledger) UnfinishedChanges(ctx context.Context) ([]Change, error) {
	return l.changesWhere(ctx, `status IN (?, ?)`, ChangeStaging, ChangeSwapping)
}

// ChangesBeyond returns the finished changes that do not fit a number, a total
// size and an age. The newest always fits.
func (l *Ledger) ChangesBeyond(ctx context.Context, count int, bytes int64, cutoff time.Time) ([]string, error) {
	var haveCount int
	var haveBytes int64
	if err := l.read(ctx, func(db *sql.DB) error {
		return db.QueryRowContext(ctx, `SELECT count(*), ifnull(sum(stored_bytes), 0) FROM changes`).Scan(&haveCount, &haveBytes)
	}); err != nil {
		return nil, err
	}
	var beyond []string
	for batch := 2; ; batch *= 2 {
		oldest, err := l.changesWhere(ctx, `+status IN (?, ?) ORDER BY seq LIMIT ? OFFSET ?`, ChangeApplied, ChangeUndone, batch, len(beyond))
		if err != nil || len(oldest) == 0 {
			return beyond, err
		}
		for _, c := range oldest {
			if haveCount == 1 || haveCount <= count && haveBytes <= bytes && c.CreatedAt.After(cutoff) {
				return beyond, nil
			}
			beyond, haveCount, haveBytes = append(beyond, c.ID), haveCount-1, haveBytes-c.StoredBytes
		}
	}
}

const changeColumns = `id, call_id, tool, account, profile, workspace, status, undoes, undoable, summary, stored_bytes, created_at, span`

func (l *Ledger) changesWhere(ctx context.Context, condition string, args ...any) ([]Change, error) {
	return collect(ctx, l, func(rows *sql.Rows) (Change, error) {
		var c Change
		var created int64
		err := rows.Scan(&c.ID, &c.CallID, &c.Tool, &c.Account, &c.Profile, &c.Workspace, &c.Status, &c.Undoes, &c.Undoable,
			&c.Summary, &c.StoredBytes, &created, (*spanColumn)(&c.Span))
		c.CreatedAt = time.UnixMilli(created)
		return c, err
	}, `SELECT `+changeColumns+` FROM changes WHERE `+condition, args...)
}
