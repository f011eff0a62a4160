package store

import (
	"context"
	"database/sql"
	"time"

	"gangway/internal/policy"
)

// CallStatus is how far a call got.
type CallStatus string

// A call whose process died becomes CallInterrupted once another process looks.
const (
	CallRunning     CallStatus = "running"
	CallSucceeded   CallStatus = "succeeded"
	CallFailed      CallStatus = "failed"
	CallCancelled   CallStatus = "cancelled"
	CallInterrupted CallStatus = "interrupted"
)

// Call sums up the latest event of one tool call.
type Call struct {
	ID        string `json:"call_id"`
	Tool      string `json:"tool"`
	Transport string `json:"transport"`
	policy.Authority
	Status     CallStatus    `json:"status"`
	ErrorCode  string        `json:"error_code,omitempty"`
	Reason     string        `json:"reason,omitempty"`
	StartedAt  time.Time     `json:"started_at"`
	Duration   time.Duration `json:"duration_ns"`
	ReplyBytes int           `json:"reply_bytes"`
}

// RecentCalls returns the latest calls, newest first by their start.
func (l *Ledger) RecentCalls(ctx context.Context, limit int) ([]Call, error) {
	return collect(ctx, l, func(rows *sql.Rows) (Call, error) {
		var c Call
		var started, micros int64
		err := rows.Scan(&c.ID, &c.Tool, &c.Transport, &c.Account, &c.Profile, &c.Workspace, &c.Status,
			&c.ErrorCode, &c.Reason, &started, &micros, &c.ReplyBytes)
		c.StartedAt, c.Duration = time.UnixMicro(started), time.Duration(micros)*time.Microsecond
		return c, err
	}, `SELECT id, tool, transport, account, profile, workspace, status, error_code, reason, started_us, duration_us, reply_bytes
		FROM (SELECT * FROM calls ORDER BY seq DESC LIMIT ?) ORDER BY started_us DESC`, limit)
}

// RunningCalls returns the [ToolStarted] event of each call that has not ended, oldest first.
func (l *Ledger) RunningCalls(ctx context.Context) ([]Event, error) {
	return collect(ctx, l, scanEvent, selectEvents+` WHERE seq IN (SELECT seq FROM running_calls) ORDER BY seq`)
}

// CallCount sums up the calls that ended in one period.
type CallCount struct {
	Start time.Time
	// Failed calls are among Calls. A cancelled one has not failed.
	Calls, Failed int
	// Duration is that of all the calls together.
	Duration time.Duration
}

// CallCounts counts everyone's calls since a time, oldest first, in periods of whole minutes
// that begin at that time. Empty periods are left out. The cost does not depend on the number of calls.
func (l *Ledger) CallCounts(ctx context.Context, since time.Time, period time.Duration) ([]CallCount, error) {
	return collect(ctx, l, func(rows *sql.Rows) (CallCount, error) {
		var c CallCount
		var minute, micros int64
		err := rows.Scan(&minute, &c.Calls, &c.Failed, &micros)
		c.Start, c.Duration = time.Unix(minute*60, 0), time.Duration(micros)*time.Microsecond
		return c, err
	}, `SELECT minute - (minute - ?1) % ?2 AS start, sum(calls), sum(failed), sum(duration_us)
		FROM call_counts WHERE minute >= ?1 GROUP BY start ORDER BY start`, since.Unix()/60, max(1, int64(period/time.Minute)))
}

func countCalls(ctx context.Context, tx *sql.Tx, events []Event) error {
	counts := map[int64]CallCount{}
	for i := range events {
		if e := &events[i]; e.Sequence > 0 && e.EndsCall() {
			c := counts[e.Time.Unix()/60]
			c.Calls, c.Duration = c.Calls+1, c.Duration+e.Duration
			if e.Type == ToolFailed || e.Type == ToolInterrupted {
				c.Failed++
			}
			counts[e.Time.Unix()/60] = c
		}
	}
	for minute, c := range counts {
		if _, err := tx.ExecContext(ctx, `INSERT INTO call_counts VALUES (?1, ?2, ?3, ?4)
			ON CONFLICT DO UPDATE SET calls = calls + ?2, failed = failed + ?3, duration_us = duration_us + ?4`,
			minute, c.Calls, c.Failed, c.Duration.Microseconds()); err != nil {
			return err
		}
	}
	return nil
}
