package store

import (
	"context"
	"database/sql"
	"strings"

	"gangway/internal/policy"
)

// Task is the row of one task. Record is JSON that only the task engine reads.
type Task struct {
	// Seq orders tasks by their creation, and is never used twice.
	Seq int64
	ID  string
	policy.Authority
	// KeyHash and RequestHash are empty for a task with no idempotency key.
	KeyHash, RequestHash string
	Status               string
	Revision             int
	// Pending says that its work is still to be done, merged or cleared away.
	Pending bool
	Record  string
}

// TaskRevision is all that one step of a task writes.
type TaskRevision struct {
	Task
	Receipt string
	// RunID, if set, names the run whose record is Run.
	RunID, Run string
}

const selectTasks = `SELECT seq, id, account, profile, workspace, key_hash, request_hash, status, revision, is_pending, record FROM tasks `

func scanTask(rows *sql.Rows) (t Task, err error) {
	err = rows.Scan(&t.Seq, &t.ID, &t.Account, &t.Profile, &t.Workspace, &t.KeyHash, &t.RequestHash, &t.Status, &t.Revision, &t.Pending, &t.Record)
	return t, err
}

// AddTask records a task, unless another has its key under the same authority.
func (l *Ledger) AddTask(ctx context.Context, r TaskRevision) (added bool, err error) {
	return l.writeRevision(ctx, r, `
		INSERT INTO tasks (id, account, profile, workspace, key_hash, request_hash, status, revision, is_pending, record)
		VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?) ON CONFLICT DO NOTHING`,
		r.ID, r.Account, r.Profile, r.Workspace, r.KeyHash, r.RequestHash, r.Status, r.Revision, r.Pending, r.Record)
}

// ReviseTask stores a revision, provided that the task is at the one before.
func (l *Ledger) ReviseTask(ctx context.Context, r TaskRevision) (revised bool, err error) {
	return l.writeRevision(ctx, r, `UPDATE tasks SET status = ?, revision = ?, is_pending = ?, record = ? WHERE id = ? AND revision = ?`,
		r.Status, r.Revision, r.Pending, r.Record, r.ID, r.Revision-1)
}

// AmendTask replaces a task's record, provided that it is still at that revision.
func (l *Ledger) AmendTask(ctx context.Context, t Task) (amended bool, err error) {
	return l.writeRevision(ctx, TaskRevision{}, `UPDATE tasks SET is_pending = ?, record = ? WHERE id = ? AND revision = ?`,
		t.Pending, t.Record, t.ID, t.Revision)
}

// AmendTaskRun replaces the record of a run.
func (l *Ledger) AmendTaskRun(ctx context.Context, id, record string) error {
	_, err := l.writeRevision(ctx, TaskRevision{}, `UPDATE task_runs SET record = ? WHERE id = ?`, record, id)
	return err
}

func (l *Ledger) writeRevision(ctx context.Context, r TaskRevision, statement string, args ...any) (written bool, err error) {
	err = l.write(ctx, survivesPowerLoss, func(tx *sql.Tx) error {
		result, err := tx.ExecContext(ctx, statement, args...)
		if err != nil {
			return err
		}
		rows, err := result.RowsAffected()
		if written = rows == 1; err != nil || !written || r.Receipt == "" {
			return err
		}
		if _, err = tx.ExecContext(ctx, `INSERT INTO task_receipts VALUES (?, ?, ?)`, r.ID, r.Revision, r.Receipt); err != nil || r.RunID == "" {
			return err
		}
		_, err = tx.ExecContext(ctx, `INSERT INTO task_runs (id, task_id, record) VALUES (?, ?, ?)
			ON CONFLICT (id) DO UPDATE SET record = excluded.record`, r.RunID, r.ID, r.Run)
		return err
	})
	return written, err
}

// Task returns one task, or ErrNotFound.
func (l *Ledger) Task(ctx context.Context, id string) (Task, error) {
	return only(collect(ctx, l, scanTask, selectTasks+`WHERE id = ?`, id))
}

// TaskByKey returns the task that holds a key under an authority, or ErrNotFound.
func (l *Ledger) TaskByKey(ctx context.Context, keyHash string, under policy.Authority) (Task, error) {
	return only(collect(ctx, l, scanTask, selectTasks+`WHERE key_hash != '' AND key_hash = ? AND account = ? AND profile = ? AND workspace = ?`,
		keyHash, under.Account, under.Profile, under.Workspace))
}

// TasksBefore returns the latest tasks with a lower Seq, newest first. With
// statuses, it returns only those that have one of them.
func (l *Ledger) TasksBefore(ctx context.Context, seq int64, limit int, statuses ...string) ([]Task, error) {
	where, args := `WHERE seq < ?`, []any{seq}
	if len(statuses) > 0 {
		where += ` AND status IN (?` + strings.Repeat(`, ?`, len(statuses)-1) + `)`
	}
	for _, status := range statuses {
		args = append(args, status)
	}
	return collect(ctx, l, scanTask, selectTasks+where+` ORDER BY seq DESC LIMIT ?`, append(args, limit)...)
}

// PendingTasks returns those that are pending, newest first.
func (l *Ledger) PendingTasks(ctx context.Context) ([]Task, error) {
	return collect(ctx, l, scanTask, selectTasks+`WHERE is_pending ORDER BY seq DESC`)
}

// TaskRuns returns the records of a task's runs, oldest first.
func (l *Ledger) TaskRuns(ctx context.Context, id string) ([]string, error) {
	return collect(ctx, l, scanRecord, `SELECT record FROM task_runs WHERE task_id = ? ORDER BY seq`, id)
}

// TaskReceipts returns a task's receipts, oldest first.
func (l *Ledger) TaskReceipts(ctx context.Context, id string) ([]string, error) {
	return collect(ctx, l, scanRecord, `SELECT record FROM task_receipts WHERE task_id = ? ORDER BY revision`, id)
}

func scanRecord(rows *sql.Rows) (record string, err error) {
	err = rows.Scan(&record)
	return record, err
}

// DropTask forgets a task with its runs and receipts, and frees its key.
func (l *Ledger) DropTask(ctx context.Context, id string) error {
	return l.write(ctx, survivesCrash, func(tx *sql.Tx) error {
		_, err := tx.ExecContext(ctx, `DELETE FROM tasks WHERE id = ?`, id)
		return err
	})
}

// only is the row of a query for one, or ErrNotFound.
func only[T any](found []T, err error) (row T, _ error) {
	switch {
	case err != nil:
		return row, err
	case len(found) == 0:
		return row, ErrNotFound
	}
	return found[0], nil
}
