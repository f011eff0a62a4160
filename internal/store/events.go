package store

import (
	"context"
	"crypto/sha256"
	"database/sql"
	"encoding/hex"
	"encoding/json"
	"strings"
	"time"

	"gangway/internal/ident"
	"gangway/internal/policy"
)

// The types of a call's events. Every call has one that ends it. ToolStarted
// comes first only if the call may change something, or takes a while.
const (
	ToolStarted     = "tool.started"
	ToolCompleted   = "tool.completed"
	ToolFailed      = "tool.failed"
	ToolCancelled   = "tool.cancelled"
	ToolInterrupted = "tool.interrupted"
)

// Severity says how much attention an event deserves.
type Severity string

// The severities, from the least.
const (
	Info    Severity = "info"
	Warning Severity = "warning"
	Error   Severity = "error"
)

// Event is one entry of the audit trail.
type Event struct {
	ID       string `json:"event_id"`
	Sequence int64  `json:"sequence"`
	// Time is when it happened, which for an event with a Duration is the end.
	Time time.Time `json:"timestamp"`
	// Type is a family and what happened, such as "job.started".
	Type string `json:"type"`
	// Source is the transport of a call, or else the part of Gangway that saw it happen.
	Source   string   `json:"source"`
	Severity Severity `json:"severity"`
	// BootID names the process that recorded the event.
	BootID string `json:"boot_id,omitempty"`
	ident.Span
	TaskID  string `json:"task_id,omitempty"`
	JobID   string `json:"job_id,omitempty"`
	AgentID string `json:"agent_id,omitempty"`
	// RequestID names a request for approval or for an answer.
	RequestID string `json:"request_id,omitempty"`
	Tool      string `json:"tool,omitempty"`
	// Authority decides who may see the event.
	policy.Authority
	Status   string        `json:"status,omitempty"`
	Duration time.Duration `json:"duration_ns,omitempty"`
	// Data is a JSON object, masked and cut.
	Data json.RawMessage `json:"data"`
	Hash string          `json:"hash,omitempty"`

	// WasStarted says, of an end that is to be stored, that a [ToolStarted] came before it.
	WasStarted bool `json:"-"`
}

// EndsCall reports whether e is the last event of a tool call.
func (e *Event) EndsCall() bool { return e.Type != ToolStarted && strings.HasPrefix(e.Type, "tool.") }

// StartedAt is when the work that e reports on began.
func (e *Event) StartedAt() time.Time { return e.Time.Add(-e.Duration) }

const (
	eventColumns = `seq, time_us, duration_us, id, type, source, severity, boot_id, run_id, trace_id, span_id, parent_span_id,
		task_id, job_id, agent_id, request_id, tool, account, profile, workspace, status, data, hash`
	selectEvents = `SELECT ` + eventColumns + ` FROM events`
	textColumns  = 18
)

// numbers and texts are the fields in the order of their columns, which is also the order in which they are hashed.
func (e *Event) numbers() [3]int64 {
	return [...]int64{e.Sequence, e.Time.UnixMicro(), e.Duration.Microseconds()}
}

func (e *Event) texts() [textColumns]*string {
	return [...]*string{
		&e.ID, &e.Type, &e.Source, (*string)(&e.Severity), &e.BootID, &e.RunID, &e.TraceID, &e.SpanID, &e.ParentSpanID,
		&e.TaskID, &e.JobID, &e.AgentID, &e.RequestID, &e.Tool, &e.Account, (*string)(&e.Profile), &e.Workspace, &e.Status,
	}
}

func scanEvent(rows *sql.Rows) (Event, error) {
	var e Event
	var at, micros int64
	var hash []byte
	targets := append(make([]any, 0, textColumns+5), &e.Sequence, &at, &micros)
	for _, text := range e.texts() {
		targets = append(targets, text)
	}
	err := rows.Scan(append(targets, (*[]byte)(&e.Data), &hash)...)
	e.Time, e.Duration, e.Hash = time.UnixMicro(at), time.Duration(micros)*time.Microsecond, hex.EncodeToString(hash)
	return e, err
}

// AppendEvents adds events to the chain, all or none, and sets their Sequence and Hash.
// A [ToolInterrupted] for a call that has already ended is left out, and gets no Sequence.
func (l *Ledger) AppendEvents(ctx context.Context, events ...Event) error {
	return l.write(ctx, survivesCrash, func(tx *sql.Tx) error { return appendEvents(ctx, tx, events) })
}

func appendEvents(ctx context.Context, tx *sql.Tx, events []Event) error {
	chain, err := readChain(ctx, tx)
	if err != nil {
		return err
	}
	hashes := make([][sha256.Size]byte, len(events))
	for i := range events {
		e := &events[i]
		e.Sequence = chain.head.Sequence + 1
		if wanted, err := trackCall(ctx, tx, e); err != nil {
			return err
		} else if !wanted {
			e.Sequence = 0
			continue
		}
		if len(e.Data) == 0 {
			e.Data = json.RawMessage("{}")
		}
		hashes[i] = chainHash(chain.head.Hash, e)
		e.Hash = hex.EncodeToString(hashes[i][:])
		chain.head = Link{e.Sequence, e.Hash}
	}
	if _, err := tx.ExecContext(ctx, `INSERT INTO events (`+eventColumns+`) VALUES (?`+strings.Repeat(", ?", textColumns+4)+`)`, eventRows(events, hashes)); err != nil {
		return err
	}
	if _, err := tx.ExecContext(ctx, `UPDATE event_chain SET head_seq = ?, head_hash = unhex(?)`, chain.head.Sequence, chain.head.Hash); err != nil {
		return err
	}
	return countCalls(ctx, tx, events)
}

// eventRows leaves out the events that have no place in the chain.
func eventRows(events []Event, hashes [][sha256.Size]byte) manyRows {
	return func(yield func([]cell) bool) {
		var row []cell
		for i := range events {
			e := &events[i]
			row = row[:0]
			for _, number := range e.numbers() {
				row = append(row, cell{kind: numberCell, number: number})
			}
			for _, text := range e.texts() {
				row = append(row, cell{kind: textCell, bytes: *text})
			}
			row = append(row, cell{kind: textCell, bytes: string(e.Data)}, cell{kind: blobCell, bytes: string(hashes[i][:])})
			if e.Sequence != 0 && !yield(row) {
				return
			}
		}
	}
}

func trackCall(ctx context.Context, tx *sql.Tx, e *Event) (wanted bool, err error) {
	switch {
	case e.Type == ToolStarted:
		_, err = tx.ExecContext(ctx, `INSERT OR REPLACE INTO running_calls VALUES (?, ?)`, e.RunID, e.Sequence)
	case e.WasStarted:
		result, err := tx.ExecContext(ctx, `DELETE FROM running_calls WHERE run_id = ?`, e.RunID)
		if err != nil {
			return false, err
		}
		ended, err := result.RowsAffected()
		return ended > 0 || e.Type != ToolInterrupted, err
	}
	return true, err
}
