package task

import (
	"cmp"
	"context"
	"math"
	"slices"

	"gangway/internal/store"
)

const listBatch = 200

// Query selects tasks. A field left empty admits all.
type Query struct {
	// Visible is nil for the person at the terminal, who sees everything.
	Visible  func(Task) bool
	Statuses []Status
	// Cursor is what an earlier listing returned.
	Cursor int64
	Limit  int
}

// List returns tasks as they stand now, newest first, and the cursor of the next page if there is one.
func (e *Engine) List(ctx context.Context, q Query) (found []Task, next int64, err error) {
	e.pruneIfDue(ctx)
	var stored []string
	for _, status := range q.Statuses {
		// A run may have ended since the ledger last heard of it.
		stored = append(stored, string(status), string(Running))
	}
	for cursor := cmp.Or(q.Cursor, math.MaxInt64); ; {
		rows, err := e.Ledger.TasksBefore(ctx, cursor, listBatch, stored...)
		if err != nil {
			return nil, 0, err
		}
		for _, row := range rows {
			cursor = row.Seq
			t, err := decode(row)
			if err == nil && q.Visible != nil && !q.Visible(t) {
				continue
			}
			if err == nil {
				t, err = e.observe(ctx, t)
			}
			switch {
			case ctx.Err() != nil:
				return nil, 0, ctx.Err()
			case err != nil:
				// One task that cannot be read must not hide the others.
				e.Log.Warn("a task cannot be read", "task", row.ID, "error", err)
			}
			if t.ID == "" || len(q.Statuses) > 0 && !slices.Contains(q.Statuses, t.Status) {
				continue
			}
			if q.Limit > 0 && len(found) == q.Limit {
				return found, found[q.Limit-1].seq, nil
			}
			found = append(found, t)
		}
		if len(rows) < listBatch {
			return found, 0, nil
		}
	}
}

// stored returns the tasks that the ledger has with one of the statuses, or all.
func (e *Engine) stored(ctx context.Context, statuses ...Status) ([]Task, error) {
	names := make([]string, len(statuses))
	for i, status := range statuses {
		names[i] = string(status)
	}
	return readable(e.Ledger.TasksBefore(ctx, math.MaxInt64, math.MaxInt, names...))
}

// Outstanding returns every caller's tasks whose work is still to be done, merged or cleared away.
func (e *Engine) Outstanding(ctx context.Context) ([]Task, error) {
	e.pruneIfDue(ctx)
	found, err := readable(e.Ledger.PendingTasks(ctx))
	for i, t := range found {
		found[i], _ = e.observe(ctx, t) // One whose run cannot be read stays as the ledger has it.
	}
	return slices.DeleteFunc(found, func(t Task) bool { return !t.open() && t.Kept == "" }), err
}

// readable skips damaged rows.
func readable(rows []store.Task, err error) (found []Task, _ error) {
	for _, row := range rows {
		if t, err := decode(row); err == nil {
			found = append(found, t)
		}
	}
	return found, err
}
