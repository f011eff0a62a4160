package store

import (
	"context"
	"crypto/sha256"
	"database/sql"
	"encoding/binary"
	"encoding/hex"
	"encoding/json"
	"errors"
	"fmt"
)

// Link is a place in the chain. Whoever keeps one can later prove that nothing up to it was rewritten.
type Link struct {
	Sequence int64  `json:"sequence"`
	Hash     string `json:"hash"`
}

// chainHash is defined in docs/telemetry.md, and is a stored format.
func chainHash(previous string, e *Event) [sha256.Size]byte {
	encoded := appendText(make([]byte, 0, 1024), previous)
	for _, number := range e.numbers() {
		encoded = binary.BigEndian.AppendUint64(encoded, uint64(number))
	}
	for _, text := range e.texts() {
		encoded = appendText(encoded, *text)
	}
	return sha256.Sum256(appendText(encoded, e.Data))
}

func appendText[T ~string | ~[]byte](encoded []byte, text T) []byte {
	return append(binary.BigEndian.AppendUint64(encoded, uint64(len(text))), text...)
}

func hashAfter(previous string, e *Event) string {
	hash := chainHash(previous, e)
	return hex.EncodeToString(hash[:])
}

type chainState struct {
	head               Link
	unchained, pruning int64
}

func readChain(ctx context.Context, tx *sql.Tx) (c chainState, err error) {
	err = tx.QueryRowContext(ctx, `SELECT head_seq, lower(hex(head_hash)), unchained_seq, pruning_seq FROM event_chain`).
		Scan(&c.head.Sequence, &c.head.Hash, &c.unchained, &c.pruning)
	return c, err
}

// Verdict is what a check of the chain found.
type Verdict struct {
	// Problem is the first one found, or "" if the chain is whole.
	Problem string `json:"problem,omitempty"`
	// Events were checked. Unchained ones date from a version that kept no chain.
	Events    int `json:"events"`
	Unchained int `json:"unchained"`
	// PrunedThrough is the last sequence that retention has reached.
	PrunedThrough int64 `json:"pruned_through"`
	Head          Link  `json:"head"`
}

// walker checks events in the order of their sequence.
type walker struct {
	Verdict
	chain chainState
	// start is the latest pruning, where the walk begins.
	start pruning
	kept  string
	last  Link
}

func newWalker(ctx context.Context, tx *sql.Tx) (*walker, error) {
	chain, err := readChain(ctx, tx)
	w := &walker{chain: chain}
	if err == nil && chain.pruning > 0 {
		var data []byte
		err = tx.QueryRowContext(ctx, `SELECT data FROM events WHERE seq = ?`, chain.pruning).Scan(&data)
		if errors.Is(err, sql.ErrNoRows) || err == nil && json.Unmarshal(data, &w.start) != nil {
			w.found("Event %d, which recorded the last pruning, is missing or was changed.", chain.pruning)
			err = nil
		}
	}
	w.last, w.Head, w.PrunedThrough = w.start.Through, chain.head, w.start.Through.Sequence
	return w, err
}

func (w *walker) found(format string, args ...any) {
	if w.Problem == "" {
		w.Problem = fmt.Sprintf(format, args...)
	}
}

func (w *walker) step(e *Event) {
	if e.Sequence <= w.start.Through.Sequence {
		w.kept = hashAfter(w.kept, e)
		w.Events++
		return
	}
	w.checkKept()
	if e.Sequence != w.last.Sequence+1 {
		w.found("Events %d to %d are missing.", w.last.Sequence+1, e.Sequence-1)
	}
	if e.Sequence <= w.chain.unchained && e.Hash == "" {
		w.Unchained++
	} else if w.Events++; hashAfter(w.last.Hash, e) != e.Hash {
		w.found("Event %d was changed.", e.Sequence)
	}
	w.last = Link{e.Sequence, e.Hash}
}

func (w *walker) checkKept() {
	if w.kept != w.start.Kept {
		w.found("An event up to %d, kept because its work was active, is missing or was changed.", w.start.Through.Sequence)
	}
}

// VerifyEvents checks the whole chain as it stands at one moment, and that it passes through each anchor.
// Other processes can write meanwhile.
func (l *Ledger) VerifyEvents(ctx context.Context, anchors ...Link) (verdict Verdict, err error) {
	err = l.read(ctx, func(db *sql.DB) error {
		tx, err := db.BeginTx(ctx, &sql.TxOptions{ReadOnly: true})
		if err != nil {
			return err
		}
		defer func() { _ = tx.Rollback() }() // Nothing was written.
		w, err := newWalker(ctx, tx)
		if err != nil {
			return err
		}
		hashes := map[int64]string{w.last.Sequence: w.last.Hash}
		err = eachEvent(ctx, tx, func(e *Event) bool {
			w.step(e)
			if e.Type == EventsPruned && e.Severity == Error {
				var p pruning
				_ = json.Unmarshal(e.Data, &p) // The hash vouches for it.
				w.found("Event %d records damage to events that have since been pruned: %s", e.Sequence, p.Problem)
			}
			for _, anchor := range anchors {
				if anchor.Sequence == e.Sequence && e.Sequence > w.PrunedThrough {
					hashes[e.Sequence] = e.Hash
				}
			}
			return w.Problem == ""
		})
		if w.checkKept(); w.last != w.Head {
			w.found("The chain should end at event %d, but its end is missing or was changed.", w.Head.Sequence)
		}
		for _, anchor := range anchors {
			if anchor.Sequence < w.PrunedThrough {
				w.found("Event %d has been pruned, so it can no longer serve as an anchor.", anchor.Sequence)
			} else if hash, there := hashes[anchor.Sequence]; !there || hash != anchor.Hash {
				w.found("The chain does not pass through the anchor at event %d.", anchor.Sequence)
			}
		}
		verdict = w.Verdict
		return err
	})
	return verdict, err
}

// eachEvent visits events from the oldest, until visit returns false.
func eachEvent(ctx context.Context, tx *sql.Tx, visit func(*Event) bool) error {
	rows, err := tx.QueryContext(ctx, selectEvents+` ORDER BY seq`)
	if err != nil {
		return err
	}
	defer rows.Close()
	for rows.Next() {
		e, err := scanEvent(rows)
		if err != nil || !visit(&e) {
			return err
		}
	}
	return rows.Err()
}
