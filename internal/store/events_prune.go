package store

import (
	"context"
	"database/sql"
	"encoding/json"
	"time"

	"gangway/internal/ident"
	"gangway/internal/policy"
)

// EventsPruned is the type of the event that accounts for dropped ones.
const EventsPruned = "events.pruned"

const (
	// pruneBatch keeps the ledger's lock brief however long the history is.
	pruneBatch = 4096
	// pruneSlack gathers old events, so that pruning is itself a rare event.
	pruneSlack = time.Hour
)

// pruning is the data of an [EventsPruned]. It lets the chain be checked from Through on.
type pruning struct {
	Through Link `json:"through"`
	// Kept chains the events up to Through that stay.
	Kept    string `json:"kept,omitempty"`
	Dropped int    `json:"dropped"`
	// Problem is damage that was found on the way, which pruning would otherwise hide.
	Problem string `json:"problem,omitempty"`
}

// activeWork lists the calls, jobs and tasks whose events must stay.
const activeWork = `
	SELECT run_id FROM running_calls
	UNION SELECT id FROM jobs WHERE finished_at IS NULL
	UNION SELECT call_id FROM jobs WHERE finished_at IS NULL
	UNION SELECT call_id FROM leases WHERE expires_at IS NULL OR expires_at > unixepoch() * 1000
	UNION SELECT id FROM tasks WHERE is_pending
	UNION SELECT run_id FROM events WHERE task_id != '' AND task_id IN (SELECT id FROM tasks WHERE is_pending)`

// PruneEvents drops a few thousand events from before a time, but none of work
// that is still active. It reports whether more may be due.
func (l *Ledger) PruneEvents(ctx context.Context, cutoff time.Time, bootID string) (more bool, err error) {
	err = l.write(ctx, survivesCrash, func(tx *sql.Tx) error {
		var oldest int64
		if err := tx.QueryRowContext(ctx, `SELECT coalesce((SELECT time_us FROM events ORDER BY seq LIMIT 1), 0)`).Scan(&oldest); err != nil {
			return err
		}
		if at := time.UnixMicro(oldest); at.After(cutoff) && at.Before(time.Now()) {
			return nil
		}
		record, dropped, err := planPruning(ctx, tx, cutoff)
		if more = len(dropped) >= pruneBatch; err != nil || len(dropped) == 0 {
			return err
		}
		list, _ := json.Marshal(dropped) // Numbers.
		if _, err := tx.ExecContext(ctx, `DELETE FROM events WHERE seq IN (SELECT value FROM json_each(?))`, string(list)); err != nil {
			return err
		}
		if _, err := tx.ExecContext(ctx, `DELETE FROM call_counts WHERE minute < ?`, cutoff.Unix()/60); err != nil {
			return err
		}
		e := Event{
			ID: ident.New("evt"), Time: time.Now(), Type: EventsPruned, Source: "events", Severity: Info, BootID: bootID,
			Authority: policy.Authority{Account: policy.LocalAccount, Profile: policy.Full},
		}
		if record.Problem != "" {
			e.Severity = Error
		}
		e.Data, _ = json.Marshal(record) // Text and numbers.
		if err := appendEvents(ctx, tx, []Event{e}); err != nil {
			return err
		}
		_, err = tx.ExecContext(ctx, `UPDATE event_chain SET pruning_seq = head_seq`)
		return err
	})
	return more, err
}

func planPruning(ctx context.Context, tx *sql.Tx, cutoff time.Time) (record pruning, dropped []int64, err error) {
	active, err := activeIDs(ctx, tx)
	if err != nil {
		return record, nil, err
	}
	w, err := newWalker(ctx, tx)
	if err != nil {
		return record, nil, err
	}
	// An event from the future, by a clock that was wrong, must not hold up those after it.
	future, due := time.Now().Add(24*time.Hour), false
	err = eachEvent(ctx, tx, func(e *Event) bool {
		old := e.Time.Before(cutoff)
		if e.Sequence > w.PrunedThrough && (len(dropped) >= pruneBatch || !old && e.Time.Before(future)) {
			return false
		}
		w.step(e)
		if !old || active[e.RunID] || active[e.JobID] || active[e.TaskID] {
			record.Kept = hashAfter(record.Kept, e)
		} else {
			dropped, due = append(dropped, e.Sequence), due || e.Time.Before(cutoff.Add(-pruneSlack))
		}
		return true
	})
	if !due {
		return record, nil, err
	}
	w.checkKept()
	record.Through, record.Dropped, record.Problem = w.last, len(dropped), w.Problem
	return record, dropped, err
}

func activeIDs(ctx context.Context, tx *sql.Tx) (map[string]bool, error) {
	rows, err := tx.QueryContext(ctx, activeWork)
	if err != nil {
		return nil, err
	}
	defer rows.Close()
	active := map[string]bool{}
	for rows.Next() {
		var id string
		if err := rows.Scan(&id); err != nil {
			return nil, err
		}
		active[id] = id != ""
	}
	return active, rows.Err()
}
