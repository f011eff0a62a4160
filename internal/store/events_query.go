package store

import (
	"cmp"
	"context"
	"database/sql"
	"strings"
	"time"

	"gangway/internal/policy"
)

const defaultEventLimit = 100

// EventFilter picks events. A field that is not set picks all.
type EventFilter struct {
	// After and Before bound the sequence, and exclude themselves. A page's last event gives the next page's bound.
	After, Before int64
	// Oldest puts the oldest first, in place of the newest.
	Oldest bool
	// Limit is 100 if not set.
	Limit int

	// Type is a whole type, or a family such as "job".
	Type string
	// Calls picks one event for each call: its end, or its start while it runs.
	Calls bool
	// Uncorrelated picks the events that belong to no trace.
	Uncorrelated bool

	TraceID, RunID, TaskID, JobID string
	Tool, Account, Status         string
	Since                         time.Time
	// Text is looked for in the type, tool, ids and data, whatever the case of ASCII letters. No index serves it.
	Text string
	// Visible, if set, says whose events the reader may see. It may use the ledger.
	Visible func(policy.Authority) bool
}

// Events returns one page of events.
func (l *Ledger) Events(ctx context.Context, f EventFilter) ([]Event, error) {
	limit := cmp.Or(max(0, f.Limit), defaultEventLimit)
	var found []Event
	for size := limit; ; size = max(limit, 1000) {
		query, args := f.query(size)
		page, err := collect(ctx, l, scanEvent, query, args...)
		if err != nil || f.Visible == nil {
			return page, err
		}
		for _, e := range page {
			if f.Visible(e.Authority) {
				if found = append(found, e); len(found) == limit {
					return found, nil
				}
			}
		}
		switch {
		case len(page) < size:
			return found, nil
		case f.Oldest:
			f.After = page[size-1].Sequence
		default:
			f.Before = page[size-1].Sequence
		}
	}
}

func (f EventFilter) query(limit int) (query string, args []any) {
	terms := []string{"seq > ?"}
	args = []any{f.After}
	where := func(wanted bool, term string, values ...any) {
		if wanted {
			terms, args = append(terms, term), append(args, values...)
		}
	}
	where(f.Before > 0, "seq < ?", f.Before)
	// SQLite uses a partial index only if the query repeats its condition. The first
	// column here that is set is the narrowest, and a + keeps it from using the others.
	indexed := false
	for _, c := range []struct{ column, value, unindexed string }{
		{"run_id", f.RunID, ""}, {"job_id", f.JobID, ""}, {"task_id", f.TaskID, ""}, {"trace_id", f.TraceID, ""},
		{"status", f.Status, string(CallSucceeded)}, {"type", f.wholeType(), ToolCompleted}, {"tool", f.Tool, ""}, {"account", f.Account, policy.LocalAccount},
	} {
		switch {
		case c.value == "":
		case indexed || c.value == c.unindexed:
			where(true, "+"+c.column+" = ?", c.value)
		default:
			where(true, c.column+" = ? AND "+c.column+" != '"+c.unindexed+"'", c.value)
			indexed = true
		}
	}
	family := strings.TrimRight(f.Type, ".*")
	switch {
	case family == "" || f.wholeType() != "":
	case indexed || family == "tool":
		where(true, "+type > ? AND +type < ?", family+".", family+"/")
	default:
		where(true, "seq IN (SELECT seq FROM events WHERE type > ? AND type < ? AND type != 'tool.completed')", family+".", family+"/")
	}
	where(f.Calls, "+type GLOB 'tool.*' AND (+type != 'tool.started' OR +seq IN (SELECT seq FROM running_calls))")
	where(f.Uncorrelated, "trace_id = ''")
	where(!f.Since.IsZero(), "time_us >= ?", f.Since.UnixMicro())
	where(f.Text != "", `concat_ws(' ', type, tool, run_id, trace_id, task_id, job_id, agent_id, request_id, data) LIKE ? ESCAPE '\'`, likePattern(f.Text))
	order := " ORDER BY seq DESC LIMIT ?"
	if f.Oldest {
		order = " ORDER BY seq LIMIT ?"
	}
	return selectEvents + " WHERE " + strings.Join(terms, " AND ") + order, append(args, limit)
}

func (f EventFilter) wholeType() string {
	if !strings.Contains(strings.TrimRight(f.Type, ".*"), ".") {
		return ""
	}
	return f.Type
}

// likePattern finds text as JSON spells it.
func likePattern(text string) string {
	return "%" + strings.NewReplacer(`\`, `\\\\`, `"`, `\\"`, "%", `\%`, "_", `\_`).Replace(text) + "%"
}

// LastSequence is that of the newest event, or 0. It is cheap enough to poll.
func (l *Ledger) LastSequence(ctx context.Context) (sequence int64, err error) {
	err = l.read(ctx, func(db *sql.DB) error {
		return db.QueryRowContext(ctx, `SELECT head_seq FROM event_chain`).Scan(&sequence)
	})
	return sequence, err
}

// EventTools returns the names of the tools that have events, in order.
func (l *Ledger) EventTools(ctx context.Context) ([]string, error) {
	// Each step leaps to the next name in the index.
	return collect(ctx, l, func(rows *sql.Rows) (name string, err error) {
		err = rows.Scan(&name)
		return name, err
	},
		`WITH RECURSIVE tools(name) AS (SELECT '' UNION ALL
			SELECT (SELECT min(tool) FROM events WHERE tool > name) FROM tools WHERE name IS NOT NULL LIMIT 1000)
		SELECT name FROM tools WHERE name != ''`)
}
